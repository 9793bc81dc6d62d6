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
use crate::plan::{MapPlan, Nest, Program};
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

/// Stores a `program` whose only scalar is 0. The last walk of `nest`, whose loops are in any order, is the output.
pub(super) fn store(queue: &impl Queue, program: &Program, mut nest: Nest) -> Result<()> {
    nest.inputs = nest.walks.len() - 1;
    nest.follow_output();
    let scalars = &[0];
    run(
        queue,
        MapPlan {
            program,
            scalars,
            nest,
        },
    )
}
