//! The first launch of a float reduction of a transposed view, whose rows are not subtrees. Each
//! thread folds one whole run, which it loads as `ironwarp_kernels::ops::axis::rotated` explains.

use ironwarp_kernels::ops::{Divisor, THREADS};

use super::{Fold, Part};
use crate::Result;
use crate::cuda::codegen::{Joiner, Reg, State, Tree, floor_power_of_two};
use crate::cuda::ops::axis::block::{Block, Pass};
use crate::cuda::ops::axis::holes::{Edge, PLACE, Pieces};
use crate::cuda::ops::axis::tiling::{AxisKernel, Tiling};
use crate::cuda::runtime::queue::Queue;
use crate::plan::Reducer;

/// The shortest run and the longest. Each has a state, which is stored apart from its neighbours.
/// The shorter one compiles in half the time.
const RUNS: [usize; 2] = [32, 64];
/// A run has at least this many times the bytes of its state.
const RUN_PER_STATE: usize = 4;

#[derive(Hash)]
struct Rotated {
    reducer: &'static Reducer,
}

/// The elements from one step along the axis that is closest in memory to the next.
fn columns(pass: Pass<'_>) -> usize {
    let nest = &pass.lines.nest;
    let closest = pass.lines.closest_axis(pass.lines.kept..nest.rank);
    nest.extents()[closest + 1..].iter().product()
}

/// `None` if the pass is better off without.
pub(super) fn run(queue: &impl Queue, pass: Pass<'_>, fold: Fold<'_>) -> Option<Result<()>> {
    let (lines, reducer) = (pass.lines, fold.reducer);
    if reducer.indexes || pass.has_plain_lines() || lines.lie_side_by_side() || pass.is_brief() {
        return None;
    }
    let columns = columns(pass);
    let longest = RUNS[usize::from(!pass.is_small)];
    let run = floor_power_of_two(longest.min(columns).min(2 * pass.budget()));
    let states_are_small = run * pass.element_size() >= RUN_PER_STATE * 4 * reducer.words();
    // The launch for the last runs numbers its blocks as if each run had one.
    let can_number = ((lines.nest.len() / run) as u64) < Divisor::SHORT_LIMIT / 2;
    if run < RUNS[0] || !states_are_small || !can_number {
        return None;
    }
    let block = Block::along_line(pass, 1, false);
    let chunks = (lines.len() / columns * columns.div_ceil(run)).div_ceil(THREADS as usize);
    let mut by_run = block;
    by_run.shape.along_bits = run.ilog2();
    let whole = Tiling::new(pass, by_run, 1);
    Some(fold.through_states(queue, &whole, &mut |states| {
        let lines = &whole.lines_with(&[], states);
        if !lines.len().is_multiple_of(run) {
            queue.start(&(&whole.over(lines), Fold::of(Part::LastChunks, reducer)))?;
        }
        let tiling = Tiling::new(Pass { lines, ..pass }, block, run);
        queue.start(&(&Tiling { chunks, ..tiling }, Rotated { reducer }))
    }))
}

impl AxisKernel for Rotated {
    const NAME: &'static str = "rotated";
    const LOOPS: bool = false;

    fn join(&self, tiling: &Tiling<'_>, joiner: &mut impl Joiner) {
        let (tree, len) = (&Tree::new(self.reducer), Reg::of(tiling.turns));
        let grid = tiling.grid::<Self>(joiner, None);
        let place = joiner.call("axis_first_cursor", &grid);
        let sizes = [joiner.named("rows"), joiner.named("columns"), len];
        let run = joiner.call("axis_rotated_run", &[&place[..], &sizes].concat());

        let of_line = tiling.coordinates(joiner, run[0]);
        let element = |nth| {
            let cursor = joiner.call(
                "axis_rotated_element",
                &[&run[..], &[len, Reg::of(nth)]].concat(),
            );
            tiling.piece(joiner, &of_line, (&cursor, 0), 1, Edge::Inside)
        };
        let pieces = Pieces((0..tiling.turns).map(element).collect());
        let results = tiling.evaluate(joiner, &pieces);
        let mut states = tiling.fold_each(joiner, (self.reducer, true), (&pieces, &results), 0);

        // Each level is rotated by half as much as the one below.
        for level in 0..tiling.turns.ilog2() as usize {
            let is_odd = joiner.call(
                "axis_rotated_is_odd",
                &[&run[..], &[Reg::of(level)]].concat(),
            )[0];
            let pair = |first: usize| -> State {
                let [a, b, c] = [0, 1, 2].map(|nth| &states[(first + nth) % states.len()]);
                let (left, right) = (
                    tree.select(joiner, is_odd, b, a),
                    tree.select(joiner, is_odd, c, b),
                );
                tree.join(joiner, &left, &right)
            };
            states = (0..states.len()).step_by(2).map(pair).collect();
        }
        Fold::to_states(self.reducer).store(tiling, joiner, &run[..PLACE], &states[0]);
    }

    fn arguments(&self, tiling: &Tiling<'_>, named: &mut impl FnMut(&'static str, usize)) {
        let columns = columns(tiling.pass);
        named("rows", tiling.pass.lines.len() / columns);
        named("columns", columns);
    }
}
