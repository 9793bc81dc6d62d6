//! Work that needs its arrays whole: sorts, selections, searches, scatters, the steps of factorisations, and
//! the filters, resizes and warps of images.

use crate::Result;
use crate::cuda::{Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::check_same_device;
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::memory::device::Device;
use crate::memory::storage::Strided;

/// Why none of these goes through a GPU in chunks.
pub(crate) const UNSTREAMED: &str = "it needs all of its elements at once";

/// The CPU's code for a plan. The caller names it, as only it knows the types.
pub(crate) type OnCpu<P> = unsafe fn(&P) -> Result<()>;

/// Runs one of the plans of [`crate::plan::order`], [`crate::plan::linalg`] or [`crate::plan::image`].
///
/// # Safety
/// The plan reads only `reads` and `writes`, and writes only the latter, of which there is at least one.
/// It keeps the promises of its type, and `on_cpu` is for its elements.
pub(crate) unsafe fn run<'a, P: GpuPlan + Clone + Send + Sync + 'static>(
    (plan, on_cpu): (P, OnCpu<P>),
    reads: &'a [&'a Strided<'a>],
    writes: &'a [Output<'a>],
) -> Result<()> {
    let device = writes[0].view().device();
    let mut views = reads
        .iter()
        .copied()
        .chain(writes.iter().map(|out| out.view()));
    views.try_for_each(|view| check_same_device(view.device(), device))?;
    operation::run(Whole {
        device,
        reads,
        writes,
        plan,
        on_cpu,
    })
}

struct Whole<'a, P> {
    device: &'a Device,
    reads: &'a [&'a Strided<'a>],
    writes: &'a [Output<'a>],
    plan: P,
    on_cpu: OnCpu<P>,
}

// SAFETY: `run` requires a sound plan of these views, and has checked their device.
unsafe impl<'a, P: GpuPlan + Clone + Send + Sync + 'static> Operation<'a> for Whole<'a, P> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.reads.iter().copied()
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.writes.iter().map(|out| out.view())
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which the host may use.
        unsafe { (self.on_cpu)(&self.plan) }
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err(UNSTREAMED)
    }

    fn keep(self) -> HostStep {
        let (device, plan, on_cpu) = (self.device.clone(), self.plan, self.on_cpu);
        Box::new(move || {
            operation::run(Whole {
                device: &device,
                reads: &[],
                writes: &[],
                plan: plan.clone(),
                on_cpu,
            })
        })
    }
}
