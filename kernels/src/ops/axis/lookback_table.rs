//! Where the blocks of a one-pass scan post their totals.
//!
//! Level 0 has the total of each chunk of a line, level 1 that of each 32 chunks, and so on. A
//! block reads at most 31 entries of each level, and always the same ones. So, unlike with a
//! look-back that stops at the first finished prefix, its additions don't depend on timing.

use super::WARP;

/// log2 of the entries of one level that make one of the next.
pub const FAN_BITS: u32 = WARP.ilog2();

/// The levels that a line of this many chunks needs.
#[inline(always)]
pub fn levels(chunks: u32) -> u32 {
    (u32::BITS - (chunks - 1).leading_zeros()).div_ceil(FAN_BITS)
}

/// The entries of a line below `level`.
#[inline(always)]
pub fn level_start(chunks: u32, level: u32) -> u32 {
    let (mut start, mut entries) = (0, chunks);
    for _ in 0..level {
        start += entries;
        entries >>= FAN_BITS;
    }
    start
}

/// The entries of a line, with room for a total that nobody reads.
#[inline(always)]
pub fn entries(chunks: u32) -> u32 {
    level_start(chunks, levels(chunks)) + 1
}
