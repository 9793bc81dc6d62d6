//! Runs a product of host data on a GPU, panel by panel.
//!
//! A product reads each element many times, so unlike a pass in chunks it has its operands copied to
//! the GPU's memory. A part that the next panel also needs stays there.

use super::routes::Traffic;
use super::streaming;
use crate::cuda::{Gpu, GpuPlan, Lease};
use crate::dispatch::output::Output;
use crate::dispatch::{order, transfer};
use crate::memory::device::{Backend, Device};
use crate::memory::storage::{HOST, Storage, Strided};
use crate::plan::layout::{Layout, MAX_RANK};
use crate::plan::{Operand, Panels, ProductPlan, Source};
use crate::{ErrorKind, Result};

/// The GPU's memory that the operands of a panel may take. If that much is not free, the panels
/// shrink, down to the second.
const MOST_BYTES: usize = 1 << 30;
const LEAST_BYTES: usize = 1 << 20;

/// One grid of panels, or two if the sums are very long.
fn grids<'p>(plan: &ProductPlan<'p>, bytes: usize) -> impl Iterator<Item = Panels<'p>> {
    let fits = move |panel: &ProductPlan<'_>| {
        let sizes = panel.operands().map(|operand| operand.bytes());
        sizes.fold(0, usize::saturating_add) <= bytes
    };
    let (first, others) = plan.with_short_sums();
    // A plan's loop over its runs stays whole.
    let grid = move |plan: ProductPlan<'p>| {
        let first_cut = usize::from(plan.runs() > 1);
        Panels::new(plan, (first_cut, MAX_RANK), fits)
    };
    [first].into_iter().chain(others).map(grid)
}

/// The bytes that the product would move. With no `gpu`, nothing is pinned.
pub(super) fn traffic(gpu: Option<&Gpu>, plan: &ProductPlan<'_>) -> Traffic {
    let mut traffic = Traffic {
        takes_turns: true,
        ..Traffic::default()
    };
    for panels in grids(plan, MOST_BYTES) {
        let operands: Vec<_> = panels.get(0).operands().collect();
        for (nth, operand) in operands.iter().enumerate() {
            let bytes = operand
                .bytes()
                .saturating_mul(panels.visits(operand.number));
            let link = match nth + 1 < operands.len() {
                true => &mut traffic.up,
                false => &mut traffic.down,
            };
            *link = link.saturating_add(bytes);
            if streaming::pinned(gpu, operand.address..operand.address + 1).is_none() {
                traffic.staged = traffic.staged.saturating_add(bytes);
            }
        }
    }
    traffic
}

/// A product, and memory on a GPU for each operand of its largest panel.
pub(crate) struct Room<'p> {
    grids: Vec<Panels<'p>>,
    buffers: Vec<Storage>,
}

impl<'p> Room<'p> {
    /// It writes nothing.
    pub(crate) fn new(gpu: &'static Gpu, plan: &ProductPlan<'p>) -> Result<Self> {
        assert!(!plan.program.has_loads(), "a GPU can't load from the host");
        // A stream of its own, so that it waits for no other work.
        let (device, mut bytes) = (Device::leasing(Lease::new(gpu)?), MOST_BYTES);
        loop {
            match Self::within(&device, plan, bytes) {
                Err(error) if error.kind() == ErrorKind::OutOfMemory && bytes > LEAST_BYTES => {
                    bytes /= 4;
                }
                room => return room,
            }
        }
    }

    fn within(device: &Device, plan: &ProductPlan<'p>, bytes: usize) -> Result<Self> {
        let grids: Vec<_> = grids(plan, bytes).collect();
        let firsts: Vec<_> = grids.iter().map(|panels| panels.get(0)).collect();
        let buffer = |(nth, operand): (usize, Operand)| {
            let parts = firsts.iter().filter_map(|panel| panel.operands().nth(nth));
            let len = parts.map(|part| part.len()).fold(1, usize::max);
            Storage::new(device, &Layout::vector(len), operand.dtype, false)
        };
        let buffers = plan.operands().enumerate().map(buffer);
        Ok(Self {
            buffers: buffers.collect::<Result<_>>()?,
            grids,
        })
    }

    /// Runs the product to its end.
    ///
    /// # Safety
    /// Its plan is sound, and the host may use its memory.
    pub(crate) unsafe fn run(self) -> Result<()> {
        let Backend::Cuda(stream) = self.buffers[0].device().backend() else {
            unreachable!("the buffers are on a GPU");
        };
        let mut held = vec![None; self.buffers.len()];
        for mut panel in self.grids.iter().flat_map(Panels::iter) {
            let operands: Vec<_> = panel.operands().collect();
            let mut views = Vec::new();
            for (operand, buffer) in operands.iter().zip(&self.buffers) {
                panel.relocate(operand, buffer.address());
                views.push(both_views(operand, buffer)?);
            }
            let ((to, result), inputs) = views.split_last().expect("there is an output");
            for (((from, copy), operand), held) in inputs.iter().zip(operands).zip(&mut held) {
                if held.as_ref() != Some(&operand) {
                    // SAFETY: the buffer is ours, and has room for the largest panel.
                    transfer::copy(from, unsafe { Output::new(copy) })?;
                    *held = Some(operand);
                }
            }
            let on = order::enter(stream, inputs.iter().map(|(_, copy)| copy), [result])?;
            // SAFETY: the panel's addresses are those of the buffers, which are ordered on the stream.
            unsafe { (&panel).queue(&on)? };
            drop(on);
            // SAFETY: these are some elements of the plan's output.
            transfer::copy(result, unsafe { Output::new(to) })?;
        }
        Ok(())
    }
}

/// An operand in the host's memory, and packed in `buffer`.
fn both_views<'a>(operand: &Operand, buffer: &'a Storage) -> Result<(Strided<'a>, Strided<'a>)> {
    let axes = operand.axes.iter();
    let (shape, strides): (Vec<_>, Vec<_>) = axes.map(|&(_, extent, step)| (extent, step)).unzip();
    let source = Source::Memory(operand.dtype);
    let on_host = Strided {
        address: operand.address,
        ..Strided::of(&HOST, source, Layout::strided(&shape, &strides)?)
    };
    Ok((
        on_host,
        Strided::of(buffer, source, Layout::packed(&shape)?),
    ))
}
