//! Passes along lines.

mod compact;
mod fold;
mod histogram;
mod leaves;
mod reader;
mod scan;
mod several;
mod sweep;
mod transposed;

pub(crate) use fold::finish_states;
pub(crate) use scan::states_before;

use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::Tile;
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::{AxisPlan, AxisWork, Nest};

/// Runs the pass to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn axis(plan: &AxisPlan<'_>) {
    // SAFETY: each of these requires a sound plan in host memory, as this function does, and gets
    // the work that it is for.
    unsafe {
        match plan.work {
            AxisWork::Reduce { reducer, finish } => fold::reduce(plan, reducer, finish),
            AxisWork::ReduceEach { reducers, finishes } => {
                several::reduce_each(plan, reducers, finishes)
            }
            AxisWork::Scan { reducer, finish } => scan::scan(plan, reducer, finish),
            AxisWork::Compact => compact::compact(plan),
            AxisWork::Pack { .. } => unreachable!("only a GPU packs before it has counted"),
            AxisWork::Histogram { bins, finish } => histogram::count(plan, bins, finish),
            AxisWork::Store => store_whole_lines(plan),
        }
    }
}

/// # Safety
/// As for [`axis`].
unsafe fn store_whole_lines(plan: &AxisPlan<'_>) {
    let (count, len) = (plan.lines.count(), plan.lines.len());
    let schedule = Schedule::new(plan.program, plan.scalars).for_lines_of(len);
    let per_tile = longest_tile(&schedule) / len;
    pool::share(
        count.div_ceil(per_tile),
        per_tile * len * schedule.work_per_element(&plan.lines.nest),
        &|claims| {
            let mut evaluator = Evaluator::new(&schedule, &plan.lines.nest);
            for first in claims.flatten().map(|tile| tile * per_tile) {
                let tile = Tile::run(first * len, per_tile.min(count - first) * len);
                // SAFETY: the plan is sound, the tile is whole lines of its nest, and no other
                // thread has it.
                unsafe { evaluator.store(tile) };
            }
        },
    );
}

/// The nest of a finishing program: the first `rank` loops of `nest`, over one output alone.
fn finishing_nest(nest: &Nest, rank: usize, output: usize) -> Nest {
    Nest {
        rank,
        extents: nest.extents,
        walks: [nest.outputs()[output]; 3].into_iter().collect(),
        inputs: 2,
    }
}
