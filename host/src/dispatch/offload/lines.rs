//! Runs a transform of host data on a GPU, some lines at a time. As for a product, they are copied to its memory.

use super::routes::Traffic;
use super::streaming;
use crate::cuda::{Gpu, GpuPlan, Lease};
use crate::dispatch::output::Output;
use crate::dispatch::{order, transfer};
use crate::memory::device::{Backend, Device};
use crate::memory::storage::{HOST, Storage, Strided};
use crate::plan::Source;
use crate::plan::layout::Layout;
use crate::plan::transform::TransformPlan;
use crate::{ErrorKind, Result};

/// The points that are on the GPU at a time, unless one line has more.
const MOST_POINTS: usize = 1 << 24;

/// An operand in memory: its number, the loops that it moves along, and its elements.
struct Operand {
    number: usize,
    loops: Vec<usize>,
    on_host: Strided<'static>,
}

fn operands(plan: &TransformPlan<'_>) -> impl Iterator<Item = Operand> {
    let stand_ins = plan.loaded..plan.loaded + 2;
    let walks = plan.nest.walks.iter().enumerate();
    let walks = walks.filter(move |(number, walk)| {
        walk.source != Source::Counter && !stand_ins.contains(number)
    });
    walks.map(|(number, walk)| {
        let mut extents = plan.nest.extents;
        extents[plan.axis()] = plan.points_of(number);
        let loops = Vec::from_iter((0..plan.nest.rank).filter(|&axis| walk.strides[axis] != 0));
        let (shape, strides): (Vec<_>, Vec<_>) = loops
            .iter()
            .map(|&axis| (extents[axis], walk.strides[axis]))
            .unzip();
        let layout = Layout::strided(&shape, &strides).expect("these are some elements of a view");
        let on_host = Strided {
            address: walk.address,
            ..Strided::of(&HOST, walk.source, layout)
        };
        Operand {
            number,
            loops,
            on_host,
        }
    })
}

/// The bytes that the transform would move. With no `gpu`, nothing is pinned.
pub(super) fn traffic(gpu: Option<&Gpu>, plan: &TransformPlan<'_>) -> Traffic {
    let mut traffic = Traffic {
        takes_turns: true,
        ..Traffic::default()
    };
    for Operand {
        number, on_host, ..
    } in operands(plan)
    {
        let bytes = on_host.layout.len().saturating_mul(on_host.source.size());
        let link = if number < plan.nest.inputs {
            &mut traffic.up
        } else {
            &mut traffic.down
        };
        *link = link.saturating_add(bytes);
        if streaming::pinned(gpu, on_host.address..on_host.address + 1).is_none() {
            traffic.staged = traffic.staged.saturating_add(bytes);
        }
    }
    traffic
}

/// Runs the transform to its end. Lines that the GPU has no room for go to `fallback`, if there is one.
///
/// # Safety
/// The plan is sound and loads nothing, the host may use its memory, and `fallback` is the CPU's code for it.
pub(crate) unsafe fn run(
    gpu: &'static Gpu,
    plan: &TransformPlan<'_>,
    fallback: Option<unsafe fn(&TransformPlan<'_>) -> Result<()>>,
) -> Result<()> {
    // A stream of its own, so that it waits for no other work.
    let device = Device::leasing(Lease::new(gpu)?);
    // SAFETY: a panel is some of the plan's lines. One that lacks memory has written nothing.
    for_each_panel(plan, 0, &|panel| unsafe {
        match (run_panel(&device, panel), fallback) {
            (Err(error), Some(on_cpu)) if error.kind() == ErrorKind::OutOfMemory => on_cpu(panel),
            (result, _) => result,
        }
    })
}

/// The loops before `axis` have one turn each.
fn for_each_panel(
    plan: &TransformPlan<'_>,
    axis: usize,
    visit: &dyn Fn(&TransformPlan<'_>) -> Result<()>,
) -> Result<()> {
    if axis == plan.axis() || plan.nest.len() <= MOST_POINTS {
        return visit(plan);
    }
    let extent = plan.nest.extents[axis];
    let most = (MOST_POINTS / (plan.nest.len() / extent)).max(1);
    (0..extent).step_by(most).try_for_each(|first| {
        let mut panel = plan.clone();
        panel.nest.extents[axis] = most.min(extent - first);
        panel
            .nest
            .walks
            .iter_mut()
            .for_each(|walk| walk.skip(axis, first));
        for_each_panel(&panel, axis + 1, visit)
    })
}

/// # Safety
/// As for [`run`].
unsafe fn run_panel(device: &Device, plan: &TransformPlan<'_>) -> Result<()> {
    let Backend::Cuda(stream) = device.backend() else {
        unreachable!("the device is a GPU");
    };
    let table = Strided {
        address: plan.table,
        ..Strided::of(
            &HOST,
            Source::Memory(plan.steps.dtype),
            Layout::vector(plan.steps.table_len()),
        )
    };
    let operands = Vec::from_iter(operands(plan));
    let on_host = Vec::from_iter(
        [table]
            .into_iter()
            .chain(operands.iter().map(|operand| operand.on_host)),
    );
    let buffer = |view: &Strided<'_>| {
        let layout = Layout::packed(view.layout.shape())?;
        Ok((
            Storage::new(device, &layout, view.source.dtype(), false)?,
            view.source,
            layout,
        ))
    };
    let buffers = on_host.iter().map(buffer).collect::<Result<Vec<_>>>()?;
    let copies = Vec::from_iter(
        buffers
            .iter()
            .map(|(storage, source, layout)| Strided::of(storage, *source, *layout)),
    );
    let mut panel = plan.clone();
    panel.table = copies[0].address;
    for (operand, copy) in operands.iter().zip(&copies[1..]) {
        let walk = &mut panel.nest.walks[operand.number];
        walk.address = copy.address;
        for (&axis, &stride) in operand.loops.iter().zip(copy.layout.strides()) {
            walk.strides[axis] = stride;
        }
    }
    let (inputs, results) = copies.split_at(copies.len() - plan.nest.outputs().len());
    // SAFETY: the buffers are ours, and are ordered on the stream. The last views are the plan's outputs.
    unsafe {
        (on_host.iter().zip(inputs))
            .try_for_each(|(from, to)| transfer::copy(from, Output::new(to)))?;
        (&panel).queue(&order::enter(stream, inputs, results)?)?;
        (results.iter().zip(&on_host[inputs.len()..]))
            .try_for_each(|(from, to)| transfer::copy(from, Output::new(to)))
    }
}
