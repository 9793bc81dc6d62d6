//! Elementwise passes.

mod dense;
mod geometry;
mod kernel;
mod patch;
#[cfg(test)]
mod tests;

use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::launch;
use crate::plan::MapPlan;
pub(crate) use dense::map_dense;
use geometry::MapLaunch;

/// Queues the pass.
///
/// # Safety
/// The plan's addresses are on this GPU, and its promises hold until the stream has run it.
pub(crate) unsafe fn map(on: &Entered<'_>, mut plan: MapPlan<'_>) -> Result<()> {
    // SAFETY: the caller's promise.
    MapLaunch::for_each(
        &mut plan,
        on.stream().gpu().cache_bytes,
        &mut |launch| unsafe { launch::start(on, launch) },
    )
}
