//! The kernel of reductions: a block folds one chunk of each of its lines.

use core::mem::MaybeUninit;

use super::collectives::{in_block, in_warp};
use super::grid::{ByEdge, Chunk, Cursor, Grid};
use super::partial::Partial;
use crate::arch::gpu;
use crate::warp;

/// log2 of the most turns that a thread takes.
pub const TURN_BITS: u32 = 4;

/// `load` gives the state of the run at a cursor, and `store` takes that of the chunk. The turns are
/// a power of two. In a warp's turn that is inside, all runs stand for equally many elements.
/// If it `checks_last`, the turn with a line's last element is not inside.
///
/// # Safety
/// Every thread of the block makes this call, and shared memory has the words that
/// [`in_block`] needs from 0 on.
#[inline(always)]
pub(super) unsafe fn fold<P: Partial>(
    (grid, checks_last, identity): (Grid, bool, P),
    load: ByEdge<impl Fn(Cursor) -> P, impl Fn(Cursor) -> P>,
    store: impl Fn((Chunk, P)),
) {
    let (thread, shape) = (grid.thread(), grid.shape);
    let (mut state, mut subtrees) = (
        identity,
        Subtrees([MaybeUninit::uninit(); TURN_BITS as usize]),
    );
    // From the warp's first thread, so that the assembler sees that its threads stay together.
    let remaining = match shape.along_bits {
        0 => thread.remaining_in_line,
        _ => warp::shuffle(thread.remaining_in_line, 0),
    };
    let unchecked = remaining.saturating_sub(checks_last.into());
    let (step, mut turn) = (shape.turn_step(), 0);
    loop {
        let (cursor, end) = (thread.cursor(turn * step), (turn + 1) * step);
        let is_inside = grid.has_inside & (end <= unchecked);
        // The assembler drops a loop of one turn only if it is told so outright.
        let is_last = (grid.turns == 1) | (turn + 1 == grid.turns) | (end >= remaining);
        state = if P::ANY_ORDER {
            state.join(match is_inside {
                true => load.0(cursor),
                false => load.1(cursor),
            })
        } else {
            let of_warp = match is_inside {
                true => in_warp(shape, load.0(cursor), true).total,
                false => in_warp(shape, load.1(cursor), false).total,
            };
            // SAFETY: the turns are counted from 0, and each comes here.
            unsafe { subtrees.push(turn, of_warp, is_last) }
        };
        if is_last {
            break;
        }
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

/// A key of up to 24 bits and its place in a run, as one number. The largest of those is the first
/// of the largest keys, and takes a third of the instructions to find.
#[inline(always)]
pub(super) fn tag(key: u32, nth: u32) -> u32 {
    key * 256 + (255 - nth)
}

/// The key and the place.
#[inline(always)]
pub(super) fn untag(tagged: u32) -> (u32, u64) {
    (tagged >> 8, (!tagged & 255).into())
}

/// As in counting in binary, a finished subtree waits at its level for its right-hand neighbour.
struct Subtrees<P: Copy>([MaybeUninit<P>; TURN_BITS as usize]);

impl<P: Partial> Subtrees<P> {
    /// Adds the state of a turn. If it is the last, this returns the state of all.
    ///
    /// # Safety
    /// All earlier turns have been added, in order.
    #[inline(always)]
    unsafe fn push(&mut self, turn: u32, mut state: P, is_last: bool) -> P {
        // Written out, as the compiler would turn a loop that breaks into indexing of local memory.
        macro_rules! carry {
            ($($level:literal)*) => {$(
                if turn >> $level & 1 == 1 {
                    // SAFETY: the turn with this bit clear and the lower ones set came before, and wrote it.
                    state = unsafe { self.0[$level].assume_init() }.join(state);
                } else if !is_last {
                    self.0[$level].write(state);
                    // A side effect keeps this a branch. As selects, it takes twice the registers.
                    gpu::opaque(0);
                    return state;
                }
            )*};
        }
        const _: () = assert!(TURN_BITS == 4);
        carry!(0 1 2 3);
        state
    }
}
