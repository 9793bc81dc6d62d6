//! Formulas with folds, such as softmax: threads hold whole lines in registers, fold them and go on.
//!
//! The formula decides how many folds there are and where, so it is the kernel, as in a map. It
//! calls the block's reductions as templates.

use super::block::{Block, CACHE_LINE_THREADS, Pass, dividing, state_words};
use super::holes::{Edge, Pieces};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{self, Joiner, Reg, Request, State, Tree, WIDEST};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Reducer;

/// The turns that a thread should have before a line gets more threads.
const TURNS: usize = 4;

#[derive(Hash)]
struct Rows;

pub(super) fn run(queue: &impl Queue, pass: Pass<'_>) -> Result<()> {
    let (lines, nest) = (pass.lines, &pass.lines.nest);
    let one_piece = dividing(nest.extents[nest.rank - 1], WIDEST / pass.element_size());
    let block = Block::along_line(pass, one_piece, false).fitted(lines, TURNS, CACHE_LINE_THREADS);
    let turns = block.turns_for_line(lines);
    queue.start(&(&Tiling::new(pass, block, turns), Rows))
}

/// The result of the line, in all of its threads. The reducer commutes, and uses no index.
fn fold_line(
    tiling: &Tiling<'_>,
    joiner: &mut impl Joiner,
    reducer: &Reducer,
    pieces: &Pieces,
    items: &[Reg],
) -> Reg {
    let (tree, shape) = (&Tree::new(reducer), &tiling.shape()[..]);
    let lift = |&item| tree.call(joiner, "lift", &[item, Reg::of(0), Reg::of(0)]);
    let states: Vec<State> = items.iter().map(lift).collect();
    // Where the order is free, all of a thread's turns are joined before the warp's threads meet.
    let parts = if reducer.any_order { 1 } else { tiling.turns };
    let by_part = (pieces.patches.chunks(pieces.patches.len() / parts))
        .zip(states.chunks(states.len() / parts));
    let in_warp = |(patches, states)| {
        let own = Tiling::fold_pieces(joiner, tree, patches, states);
        tree.call(joiner, "in_warp", &[shape, &own].concat())
    };
    let of_parts: Vec<State> = by_part.map(in_warp).collect();
    let of_warp = tree.fold(joiner, &of_parts);
    let slot = joiner.reserve_shared(tiling.block.shape.shared_words(state_words(reducer) as u32));
    let total = tree.call(joiner, "in_block", &[shape, &[slot], &of_warp].concat());
    tree.call(joiner, "finish", &total)[0]
}

impl AxisKernel for Rows {
    const NAME: &'static str = "rows";
    const LOOPS: bool = false;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let grid = tiling.grid::<Self>(joiner, None);
        let cursor = joiner.call("axis_first_cursor", &grid);
        let pieces = tiling.pieces(joiner, &cursor, tiling.turns, Edge::BetweenPieces);
        let live: Vec<Reg> = pieces.live().collect();
        let results =
            codegen::evaluate(
                joiner,
                tiling.pass.program,
                &live,
                |joiner, request| match request {
                    Request::Input(input) => tiling.load(joiner, input, &pieces),
                    Request::Fold(reducer, items) => {
                        vec![fold_line(tiling, joiner, reducer, &pieces, items); items.len()]
                    }
                },
            );
        tiling.store(joiner, 0, &pieces, &results[0]);
    }
}
