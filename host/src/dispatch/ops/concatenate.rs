//! Concatenation.

use crate::cuda::{Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::dispatch::transfer;
use crate::memory::device::Device;
use crate::memory::storage::{HOST, Strided};
use crate::plan::{ConcatenatePlan, Part, Program};
use crate::{Result, cpu};

/// Copies `parts` one after another along `axis` of `out`.
///
/// # Safety
/// `out` is contiguous. The parts have its type, its device and its other extents, their extents
/// along `axis` add up to its own, and none shares memory with it.
pub(crate) unsafe fn concatenate<'a>(
    axis: usize,
    parts: &'a [&'a Strided<'a>],
    out: Output<'a>,
) -> Result<()> {
    let shape = out.layout.shape();
    let inside: usize = shape[axis + 1..].iter().product();
    let mut plan = ConcatenatePlan {
        dtype: out.source.dtype(),
        output: out.address,
        rows: shape[..axis].iter().product(),
        columns: shape[axis] * inside,
        parts: Vec::with_capacity(parts.len()),
    };
    let mut start = 0;
    for &part in parts.iter().filter(|part| part.layout.len() > 0) {
        let (extent, axes) = (part.layout.shape()[axis], part.layout.axes());
        let down = merged_stride(axes.clone().take(axis));
        if let (Some(down), Some(along)) = (down, merged_stride(axes.skip(axis)))
            && !plan.dtype.is_complex()
        {
            plan.parts.push(Part {
                address: part.address,
                strides: [down, along],
                columns: extent * inside,
                start: start * inside,
            });
        } else {
            let place = out.part(out.layout.slice(axis, start..start + extent)?);
            // SAFETY: these are some of the distinct elements of `out`.
            transfer::copy(part, unsafe { Output::new(&place) })?;
        }
        start += extent;
    }
    if plan.dtype.is_complex() {
        return Ok(());
    }
    // A copy within the host is never worth a GPU.
    let device = Some(out.view().device()).filter(|device| device.is_gpu());
    operation::run(Concatenate {
        device: device.unwrap_or(HOST.device()),
        parts,
        out: Some(out),
        plan,
    })
}

/// The stride that walks these `(extent, stride)` axes as one, if there is any.
fn merged_stride(axes: impl Iterator<Item = (usize, isize)>) -> Option<isize> {
    let mut axes = axes.filter(|&(extent, _)| extent > 1);
    let (_, outermost) = axes.next().unwrap_or_default();
    axes.try_fold(outermost, |outer, (extent, stride)| {
        (stride.checked_mul(extent as isize) == Some(outer)).then_some(stride)
    })
}

struct Concatenate<'a> {
    device: &'a Device,
    parts: &'a [&'a Strided<'a>],
    out: Option<Output<'a>>,
    plan: ConcatenatePlan,
}

// SAFETY: `concatenate` made the plan of these views, which it requires to be on the device and to
// fit together. An `Output` may be written.
unsafe impl<'a> Operation<'a> for Concatenate<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.parts.iter().copied()
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.out.map(Output::view).into_iter()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        let copying = Program::copying([self.plan.dtype]);
        for part in &self.plan.parts {
            // SAFETY: the plan's addresses are those of the operands, which the host may use.
            unsafe { cpu::ops::map::map(self.plan.copy_of(part, &copying)) };
        }
        Ok(())
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { (&self.plan).queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err("it only copies")
    }

    fn keep(self) -> HostStep {
        let (device, plan) = (self.device.clone(), self.plan);
        Box::new(move || {
            operation::run(Concatenate {
                device: &device,
                parts: &[],
                out: None,
                plan: plan.clone(),
            })
        })
    }
}
