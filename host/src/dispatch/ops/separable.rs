//! Separable filters.

use ironwarp_kernels::ops::separable::Extension;

use crate::cuda::{Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::{check_same_device, walk};
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::output::Output;
use crate::memory::device::Device;
use crate::memory::storage::Strided;
use crate::plan::{FilterFunctions, MAX_TAPS, SeparablePlan};
use crate::{Result, cpu};

/// Filters `source` into `out`. The other arguments are those of a [`SeparablePlan`].
///
/// # Safety
/// Both views are the pixels of images of one shape, with the types that `functions` take and give.
pub(crate) unsafe fn separable(
    source: &Strided<'_>,
    out: Output<'_>,
    [across, down]: [&[u64]; 2],
    (extension, constant): (Extension, Option<u64>),
    functions: FilterFunctions,
) -> Result<()> {
    assert!(
        [across, down]
            .iter()
            .all(|taps| (1..=MAX_TAPS).contains(&taps.len()))
    );
    check_same_device(source.device(), out.device())?;
    if out.layout.len() == 0 {
        return Ok(());
    }
    let shape = out.layout.shape();
    let plan = &SeparablePlan {
        source: walk(source, shape)?,
        output: walk(&out, shape)?,
        height: shape[0],
        width: shape[1],
        channels: shape[2],
        across,
        down,
        extension,
        constant,
        functions,
    };
    let (device, images) = (out.view().device(), Some((source, out.view())));
    operation::run(Separable {
        device,
        images,
        plan,
    })
}

struct Separable<'a> {
    device: &'a Device,
    /// The source and the output.
    images: Option<(&'a Strided<'a>, &'a Strided<'a>)>,
    plan: &'a SeparablePlan<'a>,
}

// SAFETY: `separable` made the plan of two images on this device, of which the second is an `Output`.
unsafe impl<'a> Operation<'a> for Separable<'a> {
    fn device(&self) -> &'a Device {
        self.device
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.images.map(|(source, _)| source).into_iter()
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.images.map(|(_, out)| out).into_iter()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        // SAFETY: the plan's addresses are those of the images, which the host may use.
        unsafe { cpu::ops::separable::separable(self.plan) };
        Ok(())
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the images, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err("it reads each pixel's neighbours")
    }

    fn keep(self) -> HostStep {
        let (across, down) = (self.plan.across.to_vec(), self.plan.down.to_vec());
        let (device, plan) = (self.device.clone(), self.plan.with_taps(&[], &[]));
        Box::new(move || {
            let plan = &plan.with_taps(&across, &down);
            operation::run(Separable {
                device: &device,
                images: None,
                plan,
            })
        })
    }
}
