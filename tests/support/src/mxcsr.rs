//! The floating-point mode of an x86-64 thread.

use std::arch::asm;

/// MXCSR with subnormal results flushed, and subnormal operands read as zero.
pub const FLUSHING: u32 = 0x9fc0;
pub const DEFAULT: u32 = 0x1f80;
const STICKY_FLAGS: u32 = 0x3f;

/// Sets this thread's mode, and returns the old one.
pub fn swap_mode(new: u32) -> u32 {
    let mut old = 0u32;
    // SAFETY: both are valid modes, and the test does no arithmetic of its own in between.
    unsafe { asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &raw mut old, in(reg) &raw const new) };
    old & !STICKY_FLAGS
}
