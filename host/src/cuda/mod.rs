//! The GPU back end: chooses a launch for a plan, joins its kernel from templates, and runs it.
//!
//! Without the `cuda` feature, `absent.rs` stands in for this module.

mod codegen;
mod driver;
mod ops;
#[cfg(test)]
mod ptxas;
mod runtime;
#[cfg(test)]
mod test_gpu;

use std::sync::Arc;

pub(crate) use driver::{
    Buffer, Entered, Event, Gpu, Graph, Lease, Pinned, Recorder, Registration, StagingSlot, Stream,
    staging_bytes, wake_at,
};
pub(crate) use ops::GpuPlan;
pub(crate) use ops::axis::{continue_scan, fold_to_states};
pub(crate) use ops::kernel::Loaded;
pub(crate) use ops::map::map_dense;

use crate::plan::Usage;
use crate::{ErrorKind, Result};

/// Unaligned loads read whole words, so allocations end on one.
const WORD: usize = 4;

/// Every buffer comes from here, so that scratch that is merely kept never stands in its way.
fn new_buffer(on: &Entered<'_>, bytes: usize) -> Result<Buffer> {
    match Buffer::new(on, bytes) {
        Err(error)
            if error.kind() == ErrorKind::OutOfMemory && runtime::scratch::release_scratch() =>
        {
            Buffer::new(on, bytes)
        }
        result => result,
    }
}

pub(crate) fn allocate(stream: &Arc<Stream>, bytes: usize, zeroed: bool) -> Result<Buffer> {
    let on = stream.enter()?;
    let padded = bytes.next_multiple_of(WORD);
    let buffer = new_buffer(&on, padded)?;
    // The padding is read and dropped, but unwritten it would show in a caller's `initcheck`.
    let first = if zeroed { 0 } else { bytes };
    if first < padded {
        buffer.order(&on, Usage::Write)?;
        // SAFETY: the buffer is new, and this long.
        unsafe { on.zero_unrecorded(buffer.address() + first as u64, padded - first)? };
    }
    Ok(buffer)
}

/// Zeroed, page-locked host memory.
pub(crate) fn allocate_pinned(gpu: &'static Gpu, bytes: usize) -> Result<Pinned> {
    let pinned = Pinned::new(gpu, bytes.max(1).next_multiple_of(WORD))?;
    // SAFETY: the memory is new, and at least this long.
    unsafe { (pinned.address() as *mut u8).write_bytes(0, bytes) };
    Ok(pinned)
}

/// Gives back all memory of `gpu` that no array is using.
pub(crate) fn trim(gpu: &Gpu) -> Result<()> {
    Gpu::check_process()?;
    runtime::scratch::release_scratch();
    driver::trim_staging(gpu);
    gpu.trim()
}
