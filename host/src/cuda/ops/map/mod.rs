//! Elementwise passes.

mod concatenate;
mod dense;
mod flat;
mod geometry;
mod kernel;
mod launch;
mod patch;
mod pattern;
mod stencil;
#[cfg(test)]
mod tests;

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::queue::{OnStream, Queue};
use crate::plan::MapPlan;
pub(crate) use dense::map_dense;
use launch::MapLaunch;

impl GpuPlan for MapPlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the queue gets only this plan's launch, and the plan holds until that has run.
        run(&unsafe { OnStream::new(on) }, self)
    }
}

pub(super) fn run(queue: &impl Queue, mut plan: MapPlan<'_>) -> Result<()> {
    queue.start(&MapLaunch::new(&mut plan, queue.cache_bytes()))
}
