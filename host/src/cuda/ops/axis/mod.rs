//! Passes along lines. Their kernels are in `ironwarp_kernels::ops::axis`. Each module here chooses
//! the variant and the grid of one, and fills its holes.

mod batches;
mod block;
mod compact;
mod fold;
mod histogram;
mod holes;
mod reused;
mod rows;
mod scan;
#[cfg(test)]
mod tests;
mod tiling;

use super::GpuPlan;
use crate::Result;
use crate::cuda::codegen::WIDEST;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::queue::{OnStream, Queue};
use crate::plan::{AxisPlan, AxisWork, Folding, Lines, Program, Reducer, Walk};
use block::Pass;

impl GpuPlan for &AxisPlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
        run(&unsafe { OnStream::new(on) }, Pass::of(self), self.work)
    }
}

/// Queues a reduction that stops short of its result: the outputs get the numbers of each line's
/// state, as [`Reducer::fields`] lists them.
///
/// # Safety
/// As for [`GpuPlan::queue`].
pub(crate) unsafe fn fold_to_states(
    on: &Entered<'_>,
    plan: &AxisPlan<'_>,
    reducer: &'static Reducer,
) -> Result<()> {
    // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
    fold::run(&unsafe { OnStream::new(on) }, Pass::of(plan), reducer, None)
}

/// Queues a scan of an aligned subtree of a longer line. `start` has the state before it.
///
/// # Safety
/// As for [`GpuPlan::queue`], which holds for `start` too.
pub(crate) unsafe fn continue_scan(
    on: &Entered<'_>,
    plan: &AxisPlan<'_>,
    start: Walk,
) -> Result<()> {
    let AxisWork::Scan { reducer, finish } = plan.work else {
        unreachable!("the plan is a scan's");
    };
    // SAFETY: the queue gets only this plan's launches, and the plan holds until they have run.
    let queue = unsafe { OnStream::new(on) };
    scan::run_from(&queue, Pass::of(plan), (reducer, start), Some(finish))
}

/// Folds lines whose inputs are the numbers of states, each of an aligned subtree.
pub(super) fn finish_states(
    queue: &impl Queue,
    lines: &Lines,
    scalars: &[u64],
    folding: Folding<'_>,
) -> Result<()> {
    let program = &Program::copying(folding.reducer.fields().map(|(dtype, _)| dtype));
    fold::of_states(queue, Pass::new(program, scalars, lines), folding)
}

fn run(queue: &impl Queue, mut pass: Pass<'_>, work: AxisWork<'_>) -> Result<()> {
    let folds = matches!(work, AxisWork::Reduce { .. } | AxisWork::ReduceEach { .. });
    pass.prefers_across = folds && reused::is_of_pairs(pass);
    if let Some(input) = reused::scattered_input(pass) {
        return reused::with_packed(queue, pass, input, &|packed| run(queue, packed, work));
    }
    // Threads take several tiny lines, so the few that are left over get a small pass of their own.
    let count = pass.lines.count();
    let most = count - count % WIDEST;
    if pass.has_tiny_lines() && pass.lines.kept == 1 && 0 < most && most < count {
        let [lines, rest] = &[0..most, most..count].map(|range| pass.lines.part(range));
        run(queue, Pass { lines, ..pass }, work)?;
        return run(queue, pass.later(pass.program, rest), work);
    }
    match work {
        AxisWork::Reduce { reducer, finish } => fold::run(queue, pass, reducer, Some(finish)),
        AxisWork::ReduceEach { reducers, finishes } => {
            fold::run_each(queue, pass, reducers, finishes)
        }
        AxisWork::Scan { reducer, finish } => scan::run(queue, pass, reducer, Some(finish)),
        AxisWork::Compact => unreachable!("a GPU packs before it has counted"),
        AxisWork::Pack { room, one_in } => compact::run(queue, pass, room, one_in),
        AxisWork::Store => rows::run(queue, pass),
        AxisWork::Histogram { bins, finish } => histogram::run(queue, pass, bins, finish),
    }
}
