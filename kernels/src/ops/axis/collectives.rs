//! The levels of a line's tree that lie between threads: within a warp, and between warps.
//!
//! At each level a thread joins its partial result with that of the thread whose index differs in
//! one bit. The thread whose bit is clear has them in the right order. The other gets the same
//! result only if the reducer commutes.

use super::grid::{BlockShape, WARP};
use super::partial::Partial;
use crate::arch::gpu::{self, shared};
use crate::ops::{THREADS, thread};
use crate::warp;

const WARP_BITS: usize = WARP.ilog2() as usize;
const BLOCK_BITS: usize = THREADS.ilog2() as usize - WARP_BITS;

/// What a thread has learnt from the `N` bits of its index from `first_bit` on.
pub(super) struct Levels<P, const N: usize> {
    pub(super) total: P,
    /// The other side's subtree at each level.
    siblings: [P; N],
    shape: BlockShape,
    first_bit: u32,
}

impl<P: Partial, const N: usize> Levels<P, N> {
    #[inline(always)]
    fn climb(shape: BlockShape, first_bit: u32, own: P, mut swap: impl FnMut(P, u32) -> P) -> Self {
        let (mut total, mut siblings) = (own, [own.identity(); N]);
        for (sibling, bit) in siblings.iter_mut().zip(first_bit..) {
            if shape.is_along(bit) {
                *sibling = swap(total, 1 << bit);
                total = total.join(*sibling);
            }
        }
        Self {
            total,
            siblings,
            shape,
            first_bit,
        }
    }

    /// `before` joined with the subtrees to the thread's left, from the largest.
    #[inline(always)]
    pub(super) fn prefix(&self, mut before: P) -> P {
        let nothing = before.identity();
        for level in (0..N).rev() {
            let bit = self.first_bit + level as u32;
            if self.shape.is_along(bit) {
                let is_left = thread() >> bit & 1 == 1;
                before = before.join(if is_left {
                    self.siblings[level]
                } else {
                    nothing
                });
            }
        }
        before
    }
}

/// Joins the threads of a line within each warp. Every thread of the warp calls it.
///
/// Threads with `equal_shares` of elements don't exchange their counts, which then stay constants.
#[inline(always)]
pub(super) fn in_warp<P: Partial>(
    shape: BlockShape,
    own: P,
    equal_shares: bool,
) -> Levels<P, WARP_BITS> {
    Levels::climb(
        shape,
        0,
        own,
        #[inline(always)]
        |total, mask| {
            total.map_words(!equal_shares, &mut |word| {
                warp::shuffle_xor(word, mask as usize)
            })
        },
    )
}

/// Joins the warps of a line. Each level has words of its own, so it takes one barrier and not two.
///
/// # Safety
/// Every thread of the block makes this call. The [`BlockShape::shared_words`] from `slot` on are its
/// alone.
#[inline(always)]
pub(super) unsafe fn in_block<P: Partial>(
    shape: BlockShape,
    own: P,
    mut slot: u32,
) -> Levels<P, BLOCK_BITS> {
    Levels::climb(
        shape,
        WARP_BITS as u32,
        own,
        #[inline(always)]
        |total, mask| {
            let mut written = slot;
            total.map_words(true, &mut |word| {
                // SAFETY: the word is among those from `slot` on, and only this thread writes it.
                unsafe { shared::store(written + thread(), word) };
                written += THREADS;
                word
            });
            // SAFETY: all threads have the same shape, and so take the same levels.
            unsafe { gpu::barrier() };
            total.map_words(true, &mut |_| {
                slot += THREADS;
                // SAFETY: the other thread wrote it before the barrier, and nothing writes it again.
                unsafe { shared::load(slot - THREADS + (thread() ^ mask)) }
            })
        },
    )
}
