//! The kernel of reductions: a block folds one chunk of each of its lines.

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
    let (mut state, mut subtrees) = (
        P::IDENTITY,
        Subtrees([MaybeUninit::uninit(); TURN_BITS as usize]),
    );
    let mut turn = 0;
    while turn < grid.turns {
        let cursor = thread.cursor(turn * shape.turn_step());
        state = if P::ANY_ORDER {
            state.join(load.call(thread, cursor))
        } else {
            let of_warp = match thread.is_inside {
                true => in_warp(shape, load.0(cursor), true).total,
                false => in_warp(shape, load.1(cursor), false).total,
            };
            // SAFETY: the turns are counted from 0, and each comes here.
            unsafe { subtrees.push(turn, of_warp) }
        };
        turn = gpu::opaque(turn + 1);
    }
    // Where the order is free, a warp's threads meet once and not in every turn.
    if P::ANY_ORDER {
        state = in_warp(shape, state, false).total;
    }
    // SAFETY: all threads come here, and nothing else uses shared memory.
    let total = unsafe { in_block(shape, state, 0) }.total;
    store((thread.chunk_if_first(), total));
}

/// As in counting in binary, a finished subtree waits at its level for its right-hand neighbour.
struct Subtrees<P: Copy>([MaybeUninit<P>; TURN_BITS as usize]);

impl<P: Partial> Subtrees<P> {
    /// Adds the state of a turn, and returns the largest subtree that ends with it.
    ///
    /// # Safety
    /// All earlier turns have been added, in order.
    #[inline(always)]
    unsafe fn push(&mut self, turn: u32, mut state: P) -> P {
        // Written out, as the compiler would turn a loop that breaks into indexing of local memory.
        macro_rules! carry {
            ($($level:literal)*) => {$(
                if turn >> $level & 1 == 0 {
                    self.0[$level].write(state);
                    // A side effect keeps this a branch. As selects, it takes twice the registers.
                    gpu::opaque(0);
                    return state;
                }
                // SAFETY: the turn with this bit clear and the lower ones set came before, and wrote it.
                state = unsafe { self.0[$level].assume_init() }.join(state);
            )*};
        }
        const _: () = assert!(TURN_BITS == 4);
        carry!(0 1 2 3);
        state
    }
}
