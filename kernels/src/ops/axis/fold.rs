//! The kernel of reductions: a block folds one chunk of each of its lines.

use core::cell::Cell;
use core::mem::MaybeUninit;

use super::collectives::{in_block, in_warp};
use super::grid::{ByEdge, Chunk, Cursor, Grid};
use super::partial::Partial;
use crate::arch::gpu;

/// log2 of the most turns that a thread takes.
pub const TURN_BITS: u32 = 4;

/// `load` gives the state of the run at a cursor, and `store` takes that of the chunk. The turns are
/// a power of two. In a chunk that is inside, all runs stand for equally many elements.
///
/// # Safety
/// Every thread of the block makes this call, and shared memory has the words that
/// [`in_block`] needs from 0 on.
#[inline(always)]
pub(super) unsafe fn fold<P: Partial>(
    grid: Grid,
    load: ByEdge<impl Fn(Cursor) -> P, impl Fn(Cursor) -> P>,
    store: impl Fn((Chunk, P)),
) {
    let (thread, shape) = (grid.thread(), grid.shape);
    let turns = Turns {
        done: Cell::new(0),
        all: grid.turns,
    };
    let state = if P::ANY_ORDER {
        // Where the order is free, a warp's threads meet once and not in every turn.
        let mut state = P::IDENTITY;
        while turns.done.get() < turns.all {
            state = state.join(load.call(thread, thread.cursor(turns.take() * shape.turn_step())));
        }
        in_warp(shape, state, false).total
    } else {
        turns.tree(
            #[inline(always)]
            |turn| {
                let cursor = thread.cursor(turn * shape.turn_step());
                match thread.is_inside {
                    true => in_warp(shape, load.0(cursor), true).total,
                    false => in_warp(shape, load.1(cursor), false).total,
                }
            },
        )
    };
    // SAFETY: all threads come here, and nothing else uses shared memory.
    let total = unsafe { in_block(shape, state, 0) }.total;
    store((thread.chunk_if_first(), total));
}

struct Turns {
    done: Cell<u32>,
    all: u32,
}

impl Turns {
    /// The number of the next turn.
    #[inline(always)]
    fn take(&self) -> u32 {
        self.done.replace(gpu::opaque(self.done.get() + 1))
    }

    /// The tree over all turns. It is a loop for each level, so the code of a turn stands once.
    #[inline(always)]
    fn tree<P: Partial>(&self, turn: impl Fn(u32) -> P) -> P {
        const _: () = assert!(TURN_BITS == 4);
        let one = || turn(self.take());
        self.pair(8, || self.pair(4, || self.pair(2, || self.pair(1, one))))
    }

    /// Joins two subtrees of `len` turns each, unless the first takes all that there are.
    #[inline(always)]
    fn pair<P: Partial>(&self, len: u32, subtree: impl Fn() -> P) -> P {
        let mut left = MaybeUninit::<P>::uninit();
        loop {
            let mut state = subtree();
            if self.done.get() & len == 0 && self.all > len {
                // SAFETY: a pair starts at a multiple of twice `len`, so this is its second subtree.
                state = unsafe { left.assume_init() }.join(state);
            }
            left.write(state);
            // With one exit, at the end, the assembler doesn't copy the body to rotate the loop.
            if gpu::opaque(self.done.get() & (self.all - 1)) & len == 0 {
                return state;
            }
        }
    }
}
