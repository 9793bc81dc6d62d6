//! Explains the failures that follow a hardware trap, which every later call then has.

use std::fmt;
use std::sync::{Arc, Mutex};

use cust::sys::CUresult::*;

/// The codes that the driver documents as leaving the process in an inconsistent state.
const FATAL: [u32; 9] = [
    CUDA_ERROR_ILLEGAL_ADDRESS as u32,
    CUDA_ERROR_LAUNCH_TIMEOUT as u32,
    CUDA_ERROR_ASSERT as u32,
    CUDA_ERROR_HARDWARE_STACK_ERROR as u32,
    CUDA_ERROR_ILLEGAL_INSTRUCTION as u32,
    CUDA_ERROR_MISALIGNED_ADDRESS as u32,
    CUDA_ERROR_INVALID_ADDRESS_SPACE as u32,
    CUDA_ERROR_INVALID_PC as u32,
    CUDA_ERROR_LAUNCH_FAILED as u32,
];

/// It is only a hint, so nobody waits for its lock.
static LATEST: Mutex<Option<Arc<str>>> = Mutex::new(None);

/// Notes the launch of a user's kernel, the likeliest cause of a trap.
#[inline]
pub(crate) fn note_user_kernel(name: &Arc<str>) {
    if let Ok(mut latest) = LATEST.try_lock()
        && !latest
            .as_ref()
            .is_some_and(|known| Arc::ptr_eq(known, name))
    {
        *latest = Some(Arc::clone(name));
    }
}

/// Writes what a failure with this code means for the process, if it comes from a trap.
pub(super) fn explain(code: u32, f: &mut fmt::Formatter<'_>) -> fmt::Result {
    if !FATAL.contains(&code) {
        return Ok(());
    }
    f.write_str(
        ". A kernel hit a hardware trap, which destroyed this GPU's context for every library \
         in the process; only a new process can use it again",
    )?;
    match LATEST.try_lock().ok().and_then(|latest| latest.clone()) {
        Some(name) => write!(f, ". The last of your kernels to be launched was {name}"),
        None => Ok(()),
    }
}
