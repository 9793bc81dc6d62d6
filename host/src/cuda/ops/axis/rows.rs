//! Formulas with folds, such as softmax: threads hold whole lines in registers, fold them and go on.
//!
//! The formula decides how many folds there are and where, so it is the kernel, as in a map. It
//! calls the block's reductions as templates.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::axis::rows::CLUSTER;

use super::block::{Block, CACHE_LINE_THREADS, Pass};
use super::holes::{Edge, Pieces, masked};
use super::tiling::{AxisKernel, Tiling};
use crate::Result;
use crate::cuda::codegen::{self, Joiner, Reg, Request, State, Tree, WIDEST};
use crate::cuda::runtime::queue::Queue;
use crate::plan::{Reducer, Step, longest_folded_line};

/// The turns of wide accesses that a thread should have before a line gets more threads. A formula
/// with more than two folds gets twice as many, to pay for its threads' meetings.
const TURNS: usize = 4;
/// The same in elements, for narrow accesses.
const ELEMENTS: usize = 32;
/// With such accesses, a line gets up to a warp of threads as soon as each has this many turns.
/// Its first four come sooner, as each store would otherwise fill too little of a sector.
const NARROW_TURNS: usize = 8;
/// A fitted kernel has one of this many numbers of turns, up to each power of two.
const STEPS: usize = 32;
/// With more registers a thread, only one block would fit a multiprocessor.
const REGISTERS: usize = 128;

#[derive(Hash)]
struct Rows {
    /// The turns that are known to lack no element.
    whole_turns: usize,
    /// The blocks of a line. More than one are a cluster.
    blocks: usize,
}

fn folds(pass: Pass<'_>) -> usize {
    let is_fold = |step: &&Step| matches!(step, Step::Fold(..));
    pass.program.steps.iter().filter(is_fold).count()
}

pub(super) fn run(queue: &impl Queue, pass: Pass<'_>) -> Result<()> {
    if let Some(block) = Block::tiny_lines(pass, WIDEST) {
        return queue.start(&(
            &Tiling::new(pass, block, 1),
            Rows {
                whole_turns: 1,
                blocks: 1,
            },
        ));
    }
    let (lines, size) = (pass.lines, pass.element_size());
    let one_piece = pass.piece(lines.nest.rank - 1, WIDEST / size);
    let block = Block::along_line(pass, one_piece, false);
    let runs = lines.len().div_ceil(block.run()).next_power_of_two();
    let (turns, least) = if pass.is_small {
        // At most as many turns as threads, so that each level of the turns has a bit of the lanes.
        let most = if block.run() == 1 { 16 } else { TURNS };
        let turns = [16, 4, 1]
            .into_iter()
            .find(|&turns| turns <= most && turns * turns <= runs);
        (turns.unwrap_or(1), 1)
    } else if block.run() * size == WIDEST {
        (TURNS << usize::from(folds(pass) > 2), CACHE_LINE_THREADS)
    } else {
        (
            ELEMENTS / block.run(),
            (runs / NARROW_TURNS)
                .max(runs.min(16) / 4)
                .clamp(1, WARP as usize),
        )
    };
    let mut block = block.fitted(lines, turns, least);
    if runs <= turns * THREADS as usize {
        block = block.flexible_for(pass);
    }
    let blocks = match lines.len() <= longest_folded_line(false) {
        true => 1,
        false => (runs * block.run() / (ELEMENTS * THREADS as usize)).clamp(2, CLUSTER),
    };

    let turn_step = blocks * block.turn_len();
    let needed = lines.len().div_ceil(turn_step);
    let all = needed.next_power_of_two();
    let step = if pass.is_small {
        all
    } else {
        all.div_ceil(STEPS)
    };
    let turns = needed.next_multiple_of(step);
    let tiling = Tiling {
        turn_step,
        chunks: blocks,
        ..Tiling::new(pass, block, turns)
    };
    queue.start(&(
        &tiling,
        Rows {
            whole_turns: (turns - step).max(all / 2),
            blocks,
        },
    ))
}

/// The result of a line, in all of its threads, from a state for each turn. The reducer commutes.
/// `joins` counts those between blocks.
fn fold_line(
    tiling: &Tiling<'_>,
    joiner: &mut impl Joiner,
    (reducer, joins): (&Reducer, &mut usize),
    mut states: Vec<State>,
) -> Reg {
    let (tree, block, along_bits) = (&Tree::new(reducer), tiling.block, tiling.shape(joiner)[0]);
    // Where the order is free, a thread's turns are joined before the threads meet.
    if reducer.any_order {
        states = vec![tree.fold(joiner, &states)];
    }
    let mut paired = 0;
    while states.len() > 1 && paired < block.shape.warp_bits() as usize {
        let join = |pair: &[State]| {
            let odd = pair.get(1).cloned().unwrap_or_else(|| tree.identity());
            tree.call(
                joiner,
                "join_lanes_of_two",
                &[&[Reg::of(paired)], &pair[0][..], &odd].concat(),
            )
        };
        states = states.chunks(2).map(join).collect();
        paired += 1;
    }
    let words = THREADS * reducer.words() as u32;
    let has_warps = block.flexible || block.shape.along_bits > WARP.ilog2();
    let over_threads = |mut state: State| {
        state = tree.call(
            joiner,
            "join_lanes",
            &[&[Reg::of(paired), along_bits], &state[..]].concat(),
        );
        if has_warps {
            let slot = joiner.reserve_shared(words);
            state = tree.call(
                joiner,
                "join_warps",
                &[&[along_bits, slot], &state[..]].concat(),
            );
        }
        if tiling.chunks > 1 {
            let inputs = [
                Reg::of(tiling.chunks),
                Reg::of(*joins),
                joiner.reserve_shared(words),
            ];
            state = tree.call(joiner, "join_blocks", &[&inputs, &state[..]].concat());
            *joins += 1;
        }
        tree.call(
            joiner,
            "join_lanes",
            &[&[0, paired].map(Reg::of), &state[..]].concat(),
        )
    };
    let states: Vec<State> = states.into_iter().map(over_threads).collect();
    let total = tree.fold(joiner, &states);
    tree.call(joiner, "finish", &total)[0]
}

/// For each of a thread's `items`, the result of its line.
fn fold(
    tiling: &Tiling<'_>,
    joiner: &mut impl Joiner,
    (reducer, joins): (&Reducer, &mut usize),
    (pieces, items): (&Pieces, &[Reg]),
) -> Vec<Reg> {
    let (tree, width) = (&Tree::new(reducer), tiling.block.width);
    let of_line = |line| {
        let states = tiling.fold_each(joiner, (reducer, true), (pieces, &[items.to_vec()]), line);
        let states = masked(joiner, tree, pieces, &states);
        let by_turn = states.chunks(states.len() / tiling.turns);
        let states = by_turn.map(|states| tree.fold(joiner, states)).collect();
        fold_line(tiling, joiner, (reducer, joins), states)
    };
    let results: Vec<Reg> = (0..width).map(of_line).collect();
    results.repeat(items.len() / width)
}

impl AxisKernel for Rows {
    const NAME: &'static str = "rows";
    const LOOPS: bool = false;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let mut joins = 0;
        if self.blocks > 1 {
            let most = folds(tiling.pass) * tiling.turns.div_ceil(WARP as usize);
            joiner.form_clusters(self.blocks);
            joiner.reserve_shared(2 * most as u32);
            joiner.call("axis_open_cluster", &[Reg::of(most)]);
        }
        // The assembler would go past the limit here, and uses all that it allows elsewhere.
        let words = tiling.turns * tiling.block.run() * tiling.pass.element_size().div_ceil(4);
        if folds(tiling.pass) > 2 && (49..=64).contains(&words) {
            joiner.limit_registers(REGISTERS);
        }
        let grid = tiling.grid::<Self>(joiner, None);
        let cursor = joiner.call("axis_first_cursor", &grid);
        let mut pieces = tiling.pieces(joiner, &cursor, tiling.turns, Edge::BetweenPieces);
        // A thread past the last line has the first, which it may read but must not write.
        let whole = pieces.0.len() / tiling.turns * self.whole_turns;
        let has_line = pieces.0[0].patch.live;
        pieces.0[..whole]
            .iter_mut()
            .for_each(|piece| piece.patch.live = Reg::TRUE);

        let live: Vec<Reg> = pieces.live().collect();
        let supply = |joiner: &mut _, request: Request<'_>| match request {
            Request::Input(input) => tiling.load(joiner, input, &pieces),
            Request::Fold(reducer, items) => {
                fold(tiling, joiner, (reducer, &mut joins), (&pieces, items))
            }
        };
        let results = codegen::evaluate(joiner, tiling.pass.program, &live, supply);
        pieces.0[..whole]
            .iter_mut()
            .for_each(|piece| piece.patch.live = has_line);
        tiling.store(joiner, 0, &pieces, &results[0]);
    }
}
