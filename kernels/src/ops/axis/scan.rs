//! The kernel of running sums.
//!
//! A block goes up the tree of its chunk. On the way down, each thread adds the subtrees on its left
//! to the sum before the chunk, from the largest. Elements past the end of a line are never on the
//! left of one that exists, so they may have any value.

use core::array::from_fn;

use super::collectives::{in_block, in_warp};
use super::grid::{ByEdge, Chunk, Cursor, Grid};
use super::partial::{Partial, Tree};
use crate::arch::wire::wired;

/// The longest run of a thread that has one line. Longer ones would each touch too many cache lines.
pub const RUN_ALONG: usize = 4;
/// The longest run of a thread whose lines lie side by side. With 16, three columns lose a fifth.
pub const RUN_ACROSS: usize = 8;
/// The most turns of such a thread.
pub const TURNS_ACROSS: usize = 2;

/// How many of a thread's turns are stored at once, for sums of `size` bytes. More would spill.
pub const fn turns_at_once(turns: usize, size: usize) -> usize {
    if turns < 16 / size { turns } else { 16 / size }
}

/// What a scan takes besides its grid.
#[derive(Clone, Copy)]
pub(super) struct Options {
    /// Whether a sum includes its own element.
    inclusive: bool,
    /// The first word of shared memory for [`in_block`].
    slot: u32,
    /// [`BlockShape::turn_step`](super::BlockShape::turn_step), as a value that the assembler can't
    /// see. It would keep the addresses of the loads for the stores.
    turn_step: u32,
}
wired!(Options {
    inclusive,
    slot,
    turn_step
});

/// `load` gives the thread's runs, padded with identities. `carry` gives the sum before a chunk, and
/// is told the chunk's total. `store` takes the sums of `AT_ONCE` turns at a time.
///
/// `nothing` is the identity, as a value that the compilers can't see.
///
/// # Safety
/// Every thread of the block makes this call, and shared memory has the words that
/// [`in_block`] needs.
#[inline(always)]
pub(super) unsafe fn scan<
    P: Partial,
    const RUN: usize,
    const TURNS: usize,
    const AT_ONCE: usize,
>(
    (grid, options, nothing): (Grid, Options, P),
    load: ByEdge<impl Fn(Cursor) -> [[P; RUN]; TURNS], impl Fn(Cursor) -> [[P; RUN]; TURNS]>,
    carry: impl Fn((Chunk, P)) -> P,
    store: ByEdge<impl Fn((Cursor, [[P; RUN]; AT_ONCE])), impl Fn((Cursor, [[P; RUN]; AT_ONCE]))>,
) {
    let (thread, shape) = (grid.thread(), grid.shape);
    let runs = load.call(thread, thread.cursor(0));

    let of_runs = runs.map(|run| Tree::over(run).total());
    let turns = Tree::over(in_warp(shape, of_runs, false).total);
    // SAFETY: all threads come here, and the words from the slot on are for this call.
    let warps = unsafe { in_block(shape, turns.total(), options.slot) };
    let before_turns = turns.prefixes(warps.prefix(carry((thread.chunk(), warps.total))));

    // A block waits for most of its life, so its speed is the data that its registers hold. So the
    // subtrees within a warp are not kept meanwhile, but computed again, a few turns at a time.
    // Adding `nothing` stops the compilers from keeping them anyway.
    for first in (0..TURNS / AT_ONCE).map(|group| group * AT_ONCE) {
        let runs: [[P; RUN]; AT_ONCE] = from_fn(|turn| runs[first + turn]);
        let disguised = |run: [P; RUN]| {
            from_fn(|i| {
                if i % 2 == 0 {
                    run[i].join(nothing)
                } else {
                    run[i]
                }
            })
        };
        let trees: [Tree<P, RUN>; AT_ONCE] = runs.map(|run| Tree::over(disguised(run)));
        let before_runs = in_warp(shape, trees.map(Tree::total), false)
            .prefix(from_fn(|turn| before_turns[first + turn]));
        let sums = from_fn(|turn| {
            let before = trees[turn].prefixes(before_runs[turn]);
            if options.inclusive {
                before.join(runs[turn])
            } else {
                before
            }
        });
        store.call(
            thread,
            (thread.cursor(first as u32 * options.turn_step), sums),
        );
    }
}
