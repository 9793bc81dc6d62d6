//! Device memory for what one launch hands to the next. It is kept, so that loops don't allocate.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::cuda::driver::{Buffer, Entered};
use crate::cuda::new_buffer;
use crate::plan::Usage;
use crate::{ErrorKind, Result};

/// Enough for any reduction to a few results, and the size of every buffer that is kept.
const KEPT_BYTES: usize = 1 << 20;
/// Buffers kept in all. Each pass of each stream needs one.
const KEPT: usize = 16;

/// Each with the id of its stream, as sharing one would make streams wait for each other. The
/// latest to be used is last.
static SPARE: Mutex<Vec<(u64, Buffer)>> = Mutex::new(Vec::new());

fn spare() -> MutexGuard<'static, Vec<(u64, Buffer)>> {
    SPARE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Frees the memory that is kept, and says whether there was any.
pub(in crate::cuda) fn release_scratch() -> bool {
    let released = std::mem::take(&mut *spare());
    !released.is_empty()
}

/// Runs `body` with the address of `bytes` bytes, which last for the work that it queues.
pub(super) fn with_scratch(
    on: &Entered<'_>,
    bytes: usize,
    zeroed: bool,
    body: &mut dyn FnMut(usize) -> Result<()>,
) -> Result<()> {
    let (stream, mut keep) = (on.stream().id(), bytes <= KEPT_BYTES && !on.is_recording());
    let kept = {
        let mut spare = spare();
        let found = spare.iter().rposition(|&(user, _)| keep && user == stream);
        found.map(|found| spare.remove(found).1)
    };
    let buffer = match kept
        .map(Ok)
        .or_else(|| keep.then(|| Buffer::new(on, KEPT_BYTES)))
    {
        Some(Ok(buffer)) => buffer,
        Some(Err(error)) if error.kind() != ErrorKind::OutOfMemory => return Err(error),
        // With memory short, it takes no more than it needs.
        _ => {
            keep = false;
            new_buffer(on, bytes)?
        }
    };
    buffer.order(on, Usage::Write)?;
    if zeroed {
        // SAFETY: the buffer is ours, and at least this long.
        unsafe { on.zero(buffer.address(), bytes) }?;
    }
    let result = body(buffer.address() as usize);
    if keep {
        let mut spare = spare();
        spare.push((stream, buffer));
        let oldest = (spare.len() > KEPT).then(|| spare.remove(0));
        drop(spare);
        drop(oldest);
    } else {
        buffer.release_after_use();
    }
    result
}
