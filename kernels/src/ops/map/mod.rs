//! The grid of an elementwise kernel.
//!
//! Each row is a body of whole, aligned patches, which take wide accesses, and a rim: the few
//! elements before and after them. The rim has its own blocks, with one element per thread, so the
//! body's threads never check for an edge.

#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod templates;

use super::THREADS;

/// How a launch's threads are shared out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MapGrid {
    /// Elements in the rim.
    pub rim: u64,
    /// Patches in the body.
    pub patches: u64,
    /// Patches per thread.
    pub unroll: u32,
}

impl MapGrid {
    #[inline(always)]
    fn rim_blocks(self) -> u32 {
        ((self.rim + u64::from(THREADS - 1)) / u64::from(THREADS)) as u32
    }

    /// Blocks to launch.
    pub fn blocks(self) -> u64 {
        self.rim.div_ceil(THREADS.into()) + self.patches.div_ceil((THREADS * self.unroll).into())
    }

    /// Gives one thread its work: an element of the rim, or a patch and those that [`nth_patch`]
    /// derives from it, or nothing.
    #[inline(always)]
    pub fn run(self, block: u32, thread: u32, rim: impl FnOnce(u64), patches: impl FnOnce(u64)) {
        let index = |block: u32, span: u32| u64::from(block) * u64::from(span) + u64::from(thread);
        if let Some(block) = block.checked_sub(self.rim_blocks()) {
            let first = index(block, THREADS * self.unroll);
            if first < self.patches {
                patches(first);
            }
        } else if index(block, THREADS) < self.rim {
            rim(index(block, THREADS));
        }
    }
}

/// A thread's `nth` patch, and whether it exists. One that doesn't stands in for the first, so
/// that only its stores need a check.
#[inline(always)]
pub fn nth_patch(first: u64, nth: u32, patches: u64) -> (u64, bool) {
    let patch = first + u64::from(nth * THREADS);
    if patch < patches {
        (patch, true)
    } else {
        (first, false)
    }
}

/// Elements before the first one of a row that is aligned for `lanes` elements of `size` bytes.
#[inline(always)]
pub fn head_of_row(address: u64, size: u32, lanes: u32) -> u64 {
    (((address as u32).wrapping_neg() >> size.trailing_zeros()) & (lanes - 1)).into()
}

/// The column of a row's `nth` rim element, where the body is `width` wide and starts at `head`.
#[inline(always)]
pub fn rim_column(nth: u64, head: u64, width: u64) -> u64 {
    if nth < head { nth } else { nth + width }
}

/// The shape of a block that covers a rectangle of patches, for transposing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TileShape {
    /// log2 of its rows of patches.
    pub row_bits: u32,
    /// log2 of the neighbouring threads that share a row.
    pub run_bits: u32,
}

impl TileShape {
    const BITS: u32 = THREADS.ilog2();

    /// Its rows and columns of patches.
    #[inline(always)]
    pub fn extents(self) -> (u64, u64) {
        (1 << self.row_bits, 1 << (Self::BITS - self.row_bits))
    }

    /// The tile that a patch index falls in, and the row and column there.
    #[inline(always)]
    pub fn locate(self, patch: u64) -> (u64, u64, u64) {
        let low = |value: u32, bits: u32| value & ((1 << bits) - 1);
        let thread = low(patch as u32, Self::BITS);
        let row = low(thread >> self.run_bits, self.row_bits);
        let run = thread >> (self.run_bits + self.row_bits);
        let column = run << self.run_bits | low(thread, self.run_bits);
        (patch >> Self::BITS, row.into(), column.into())
    }
}

/// `index` if it is below `limit` and `live`. Otherwise a stand-in, as for [`nth_patch`].
#[inline(always)]
pub fn within(index: u64, limit: u64, live: bool) -> (u64, bool) {
    (index.min(limit - 1), live & (index < limit))
}
