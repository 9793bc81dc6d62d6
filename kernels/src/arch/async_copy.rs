//! Copies from global to shared memory that go on while the thread does: its own from sm_80, and
//! the copy engine's from sm_90.

use core::arch::asm;

use super::mbarrier::Mbarrier;

/// Starts to copy `BYTES` (4, 8 or 16), or unless `live`, to set them to zero.
///
/// # Safety
/// Both addresses are multiples of `BYTES`. If `live`, the bytes at `from` can be read. Nothing uses
/// those at `to` until the copy has been waited for.
#[inline(always)]
pub unsafe fn copy<const BYTES: u32>(live: bool, to: u32, from: u64) {
    macro_rules! copy {
        ($cache:literal) => {
            // SAFETY: it reads only if `live`, and nothing races with its write.
            unsafe {
                asm!(
                    concat!("cp.async.", $cache, ".shared.global [{}], [{}], {}, {};"),
                    in(reg32) to, in(reg64) from, const BYTES, in(reg32) if live { BYTES } else { 0 },
                    options(nostack),
                )
            }
        };
    }
    // Only the widest can go past the L1 cache.
    match BYTES {
        16 => copy!("cg"),
        _ => copy!("ca"),
    }
}

/// Makes a group of the thread's copies since the last one. It may be empty.
#[inline(always)]
pub fn commit() {
    // SAFETY: it touches no memory.
    unsafe { asm!("cp.async.commit_group;", options(nostack)) }
}

/// Waits for all but the thread's latest `PENDING` groups.
#[inline(always)]
pub fn wait<const PENDING: u32>() {
    // SAFETY: it touches no memory.
    unsafe { asm!("cp.async.wait_group {};", const PENDING, options(nostack)) }
}

/// The driver's description of an array of five axes, and of the boxes in which it is copied.
#[derive(Clone, Copy)]
pub struct TensorMap(u64);

impl TensorMap {
    /// One of those that the kernel's parameters start with.
    ///
    /// # Safety
    /// The kernel has that many, and its parameters are aligned to 64 bytes.
    #[inline(always)]
    pub unsafe fn parameter(number: u64) -> Self {
        let start: u64;
        // SAFETY: takes an address.
        unsafe {
            asm!("mov.u64 {0}, arguments; cvta.param.u64 {0}, {0};", out(reg64) start, options(pure, nomem, nostack));
        }
        Self(start + 128 * number)
    }

    /// Starts to copy the box whose first element is `at`, from the innermost axis. What lies
    /// outside the array is zero. `done` counts the bytes as they arrive.
    ///
    /// # Safety
    /// The array can be read. Nothing uses the box at `to` until `done` has been waited for.
    #[inline(always)]
    pub unsafe fn copy_box(self, to: u32, at: [i32; 5], done: Mbarrier) {
        // SAFETY: the engine reads only within the array, and nothing races with its write.
        unsafe {
            asm!(
                "cp.async.bulk.tensor.5d.shared::cluster.global.mbarrier::complete_tx::bytes [{}], [{}, {{{}, {}, {}, {}, {}}}], [{}];",
                in(reg32) to, in(reg64) self.0, in(reg32) at[0], in(reg32) at[1], in(reg32) at[2],
                in(reg32) at[3], in(reg32) at[4], in(reg32) done.0, options(nostack),
            );
        }
    }
}
