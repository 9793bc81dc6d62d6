//! The kernel of running sums.
//!
//! It goes up the tree, keeping each subtree that lies beside its own. On the way down, those on
//! the left are added to the sum before the chunk, from the largest. Elements past the end of a
//! line are never on the left of one that exists, so they need no mask.

use std::ops::Range;

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::axis::lookback_table::{self, FAN_BITS};
use smallvec::smallvec;

use super::block::state_words;
use super::geometry::{AxisLaunch, Carry, Scanned};
use super::thread::{Edge, Pieces, Thread};
use crate::cuda::codegen::{self, Arg, Joiner, Ptx, Reg, State, Tree};
use crate::plan::Reducer;

/// The bytes before the table's entries, which hold the counter of tickets.
pub(super) const TABLE_START: usize = 128;

/// With more registers a thread, only one block would fit a multiprocessor. Programs of up to the
/// light cost can do with that many. Others may spill, which pays only where blocks wait for each
/// other and sums take one word.
const REGISTERS: usize = 128;
const LIGHT_COST: usize = 16;
const TURNS_AT_ONCE: usize = 4;

pub(super) fn arguments(
    launch: &AxisLaunch<'_>,
    reducer: &Reducer,
    named: &mut impl FnMut(&'static str, usize),
) {
    named("tickets", launch.extra);
    named("table", launch.extra + TABLE_START);
    named("table_step", table_bytes_per_line(launch, reducer));
    named("chunks", launch.chunks);
    // As arguments, these keep the compiler from reusing values that it should drop.
    named("turn_step", launch.form.shape.turn_step() as usize);
    reducer
        .fields()
        .for_each(|(_, identity)| named("nothing", identity as usize));
}

pub(super) fn table_bytes_per_line(launch: &AxisLaunch<'_>, reducer: &Reducer) -> usize {
    // A launch with more chunks than this is refused.
    lookback_table::entries(launch.chunks.min(i32::MAX as usize) as u32) as usize
        * 2
        * reducer.item.size()
}

impl AxisLaunch<'_> {
    pub(super) fn join_scan(
        &self,
        ptx: &mut Ptx,
        reducer: &Reducer,
        carry: Carry,
        output: Scanned<'_>,
    ) {
        let thread = if carry == Carry::LookBack {
            let slot = ptx.reserve_scratch(4);
            let block = ptx.call("ticket", &[ptx.named("tickets"), slot])[0];
            self.locate(ptx, block)
        } else {
            self.locate_block(ptx)
        };
        let tree = Tree::new(reducer);
        let is_light = !self.form.shape.across_first && self.pass.program.cost() <= LIGHT_COST;
        if is_light || (carry == Carry::LookBack && state_words(reducer) == 1) {
            ptx.register_limit = Some(REGISTERS);
        }
        self.for_edges(ptx, &thread, &mut |ptx, edge| {
            self.scan_chunk(ptx, &tree, &thread, edge, (carry, output))
        });
    }

    fn scan_chunk(
        &self,
        ptx: &mut Ptx,
        tree: &Tree,
        thread: &Thread,
        edge: Edge,
        (carry, output): (Carry, Scanned<'_>),
    ) {
        let (width, (in_warp, in_block)) = (self.form.width, self.levels());
        let pieces = self.pieces(ptx, thread, thread.first, self.turns, edge);
        let results = self.evaluate(ptx, &pieces);
        let items: Vec<State> = results[0].iter().map(|&item| smallvec![item]).collect();

        // In these lists, as in `items`, the thread's lines alternate.
        let per_turn = items.len() / self.turns;
        let runs: Vec<Vec<State>> = items
            .chunks(per_turn)
            .flat_map(|turn| (0..width).map(|line| self.of_line(turn, line)))
            .collect();
        let up_the_warp = |ptx: &mut Ptx, runs: &[Vec<State>]| {
            let mut totals: Vec<State> = runs.iter().map(|run| tree.fold(ptx, run)).collect();
            let beside = self.join_levels(ptx, tree, &mut totals, in_warp.clone());
            (totals, beside)
        };
        let (of_warp, _) = up_the_warp(ptx, &runs);
        let mut totals: Vec<State> = (0..width)
            .map(|line| tree.fold(ptx, &self.of_line(&of_warp, line)))
            .collect();
        let beside_in_block = self.join_levels(ptx, tree, &mut totals, in_block.clone());
        let totals: Vec<Reg> = totals.iter().map(|total| total[0]).collect();
        if let Scanned::Total = output {
            let place = self.chunk_patch(ptx, thread);
            return self.store(ptx, 0, &place, &totals);
        }

        let mut before = self.before_chunk(ptx, tree, thread, carry, totals[0]);
        add_left(ptx, tree, thread, &mut before, &beside_in_block, in_block);
        let by_line = (0..width)
            .map(|line| tree.prefixes(ptx, before[line].clone(), &self.of_line(&of_warp, line)));
        let mut before = alternate(&by_line.collect::<Vec<_>>());

        // A block waits for most of its life, so its speed is the data that its registers hold.
        // The warp's subtrees are computed again, a few turns at a time, and not kept meanwhile.
        let at_once = self.turns.min(TURNS_AT_ONCE);
        for (group, before) in before.chunks_mut(at_once * width).enumerate() {
            let runs: Vec<_> = runs[group * before.len()..][..before.len()]
                .iter()
                .map(|run| disguised(ptx, tree, run))
                .collect();
            let (_, beside) = up_the_warp(ptx, &runs);
            add_left(ptx, tree, thread, before, &beside, in_warp.clone());
            let by_run: Vec<Vec<State>> = runs
                .iter()
                .zip(&*before)
                .map(|(run, before)| tree.prefixes(ptx, before.clone(), run))
                .collect();
            let before: Vec<Reg> = by_run
                .chunks(width)
                .flat_map(alternate)
                .map(|before| before[0])
                .collect();
            let results: Vec<&[Reg]> = results
                .iter()
                .map(|values| &values[group * before.len()..][..before.len()])
                .collect();
            let first = ptx.advance(
                thread.first,
                Reg::of(group * at_once),
                ptx.named("turn_step"),
            );
            let pieces = self.pieces(ptx, thread, first, at_once, edge);
            match output {
                Scanned::Running(finish) => {
                    let sums: Vec<Reg> = before
                        .iter()
                        .zip(results[0])
                        .map(|(&before, &item)| tree.call(ptx, "join", &[before, item])[0])
                        .collect();
                    self.finish(ptx, finish, &pieces, &sums);
                }
                Scanned::Compacted => self.compact(ptx, &pieces, &before, &results),
                _ => self.store(ptx, 0, &pieces, &before),
            }
        }
    }

    /// For each of the thread's lines.
    fn before_chunk(
        &self,
        ptx: &mut Ptx,
        tree: &Tree,
        thread: &Thread,
        carry: Carry,
        total: Reg,
    ) -> Vec<State> {
        match carry {
            Carry::None => vec![tree.identity(); self.form.width],
            Carry::Given => {
                let mut place = self.chunk_patch(ptx, thread);
                place.patches[0].live = thread.place.live;
                let given = self.load(ptx, self.pass.lines.nest.inputs - 1, &place);
                given.into_iter().map(|before| smallvec![before]).collect()
            }
            Carry::LookBack => {
                assert_eq!(
                    self.form.shape.across_bits(),
                    0,
                    "a block that looks back has one line"
                );
                let table = ptx.advance(ptx.named("table"), thread.line, ptx.named("table_step"));
                let slot = ptx.reserve_scratch(2 * (FAN_BITS * THREADS / WARP) as usize);
                vec![tree.call(
                    ptx,
                    "look_back",
                    &[table, ptx.named("chunks"), thread.chunk, total, slot],
                )]
            }
        }
    }

    fn compact(&self, ptx: &mut Ptx, pieces: &Pieces, before: &[Reg], results: &[&[Reg]]) {
        let output = self.pass.lines.nest.inputs;
        let size = self.form.operands.forms[output].source.size();
        for (element, exists) in pieces.live().enumerate() {
            let chosen = ptx.call("Cast_u64_bool", &[results[0][element]])[0];
            let live = ptx.call("BitAnd_bool", &[chosen, exists])[0];
            let address = ptx.advance(
                ptx.argument(Arg::Address(output)),
                before[element],
                Reg::of(size),
            );
            codegen::store(ptx, live, address, size, &[results[1][element]]);
        }
    }
}

/// The same values, though the compiler can't tell. It would hold on to their sums otherwise.
fn disguised(ptx: &mut Ptx, tree: &Tree, run: &[State]) -> Vec<State> {
    let nothing = smallvec![ptx.named("nothing")];
    let disguise = |(nth, state): (usize, &State)| {
        if nth % 2 == 0 {
            tree.join(ptx, state, &nothing)
        } else {
            state.clone()
        }
    };
    run.iter().enumerate().map(disguise).collect()
}

/// Adds to each of `before` the subtrees of `levels` that lie to the thread's left.
fn add_left(
    ptx: &mut Ptx,
    tree: &Tree,
    thread: &Thread,
    before: &mut [State],
    beside: &[Vec<State>],
    levels: Range<u32>,
) {
    for (level, beside) in levels.zip(beside).rev() {
        let is_left = ptx.call("has_bit", &[thread.along, Reg::of(level as usize)])[0];
        for (before, subtree) in before.iter_mut().zip(beside) {
            let left = tree.only_if(ptx, is_left, subtree);
            *before = tree.join(ptx, before, &left);
        }
    }
}

/// The first of each list, then the second of each, and so on.
fn alternate(lists: &[Vec<State>]) -> Vec<State> {
    (0..lists[0].len())
        .flat_map(|i| lists.iter().map(move |list| list[i].clone()))
        .collect()
}
