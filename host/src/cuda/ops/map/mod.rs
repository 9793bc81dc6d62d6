//! Elementwise passes.

mod dense;
mod geometry;
mod kernel;
mod patch;
#[cfg(test)]
mod tests;

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::launch;
use crate::plan::MapPlan;
pub(crate) use dense::map_dense;
use geometry::MapLaunch;

impl GpuPlan for MapPlan<'_> {
    unsafe fn queue(mut self, on: &Entered<'_>) -> Result<()> {
        let cache_bytes = on.stream().gpu().cache_bytes;
        MapLaunch::for_each(&mut self, cache_bytes, &mut |launch| {
            // SAFETY: the launch touches only the plan's addresses, which outlast the work.
            unsafe { launch::start(on, launch) }
        })
    }
}
