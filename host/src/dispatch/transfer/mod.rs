//! Copies between views, on one device or across two.

#[cfg(feature = "cuda")]
mod across;
#[cfg(feature = "cuda")]
mod staged;

use crate::Result;
use crate::dispatch::job::Job;
use crate::memory::storage::{HOST, Strided};

/// Copies `from` to `to`, which has the same shape and type. Host memory is done with on return,
/// unless it is that of a pinned array.
///
/// # Safety
/// The caller has `to` to itself.
pub(crate) unsafe fn copy(from: &Strided<'_>, to: &Strided<'_>) -> Result<()> {
    #[cfg(feature = "cuda")]
    if from.device() != to.device() {
        crate::dispatch::capture::refuse("copying between devices")?;
        // SAFETY: the caller's promise.
        return unsafe { across::copy(from, to) };
    }
    // A copy within the host is never worth a GPU, and is not work that a caller can send there.
    let to = &if to.device().is_gpu() {
        *to
    } else {
        to.on(HOST.device())
    };
    let mut job = Job::default();
    let value = job.input(from);
    // SAFETY: the caller's promise.
    unsafe { job.store(&[(value, to)]) }
}
