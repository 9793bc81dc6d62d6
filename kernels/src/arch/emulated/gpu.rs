//! The GPU instructions of the library's own kernels, for tests that run those on the CPU's executor
//! of blocks. Blocks run one after another there, and addresses are the host's.

use core::sync::atomic::{AtomicU64, Ordering};

/// # Safety
/// `address` is that of an aligned `u64` which can be written, and all accesses to it are atomic.
#[inline]
unsafe fn atomic<'a>(address: u64) -> &'a AtomicU64 {
    // SAFETY: these are the conditions of `from_ptr`.
    unsafe { AtomicU64::from_ptr(core::ptr::with_exposed_provenance_mut(address as usize)) }
}

/// Waits for the block's threads.
///
/// # Safety
/// Every thread of the block reaches this same call.
#[inline]
#[track_caller]
pub unsafe fn barrier() {
    crate::thread::sync_threads();
}

/// The value at `address`. An earlier block must have set it, as no other runs meanwhile.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn wait_for(address: u64) -> u64 {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    let value = unsafe { atomic(address) }.load(Ordering::Relaxed);
    assert_ne!(value, 0, "a wait for a value that no earlier block wrote");
    value
}

/// Writes a value for later blocks.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn store_relaxed(address: u64, value: u64) {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    unsafe { atomic(address) }.store(value, Ordering::Relaxed);
}

/// Adds to a counter, and returns what it was.
///
/// # Safety
/// `address` is aligned, and can be written.
#[inline]
pub unsafe fn fetch_add(address: u64, amount: u64) -> u64 {
    // SAFETY: it is aligned and writable, and kernels access such words only through this module.
    unsafe { atomic(address) }.fetch_add(amount, Ordering::Relaxed)
}

/// The block's shared memory, as words. The executor checks each index, so these are `unsafe` only to
/// match the GPU's.
pub mod shared {
    use crate::shared::dynamic;

    /// Reads a word.
    #[inline]
    #[track_caller]
    pub unsafe fn load(index: u32) -> u32 {
        dynamic().get(index as usize)
    }

    /// Writes a word.
    #[inline]
    #[track_caller]
    pub unsafe fn store(index: u32, word: u32) {
        dynamic().set(index as usize, word);
    }

    /// Adds one.
    #[inline]
    #[track_caller]
    pub unsafe fn increment(index: u32) {
        dynamic().fetch_add(index as usize, 1u32);
    }
}

/// `value`.
#[inline]
pub fn opaque(value: u32) -> u32 {
    value
}
