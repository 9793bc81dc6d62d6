//! Each family of operations, on a GPU.

pub(crate) mod axis;
mod image;
pub(crate) mod kernel;
mod linalg;
pub(crate) mod map;
mod order;
mod product;
mod transform;

use crate::Result;
use crate::cuda::driver::Entered;

/// A plan that a GPU can run. The stand-in for this back end implements it for every type, so a new
/// family needs no entry there.
pub(crate) trait GpuPlan {
    /// Queues the work.
    ///
    /// # Safety
    /// The plan is sound until the stream has run it, and its addresses are on this GPU.
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()>;
}
