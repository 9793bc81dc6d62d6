//! Maps that only load from `index * step + start`, as `take` does, without a pass for the addresses.

use std::slice;

use ironwarp_kernels::functions::MulAdd;

use crate::cpu::evaluate::Evaluator;
use crate::cpu::gather::{Place, Tile, by_size};
use crate::cpu::last_call::without_idle_cast;
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::{Function, MapPlan, Nest, Program, Source, Step, Value, Walk};
use crate::simd::copy::{Loop, copy_across_rows, copy_indexed, copy_rows};

/// A thread copies about this many bytes at a time.
const TASK_BYTES: usize = 1 << 16;

/// The parts of such a map.
struct Take<'p> {
    plan: &'p MapPlan<'p>,
    /// The program's first steps, of which the last gives the index.
    index: &'p [Step],
    /// In bytes.
    step: u64,
    /// The counter that gives each start.
    starts: Walk,
}

/// Runs the plan if it is such a map, and laid out as these loops need. Returns whether it did.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn run_if_it_is_one(plan: &MapPlan<'_>) -> bool {
    let Some(take) = Take::of(plan) else {
        return false;
    };
    let is_vector = plan.nest.rank == 1
        && take.starts.strides[0] == 0
        && plan.nest.outputs()[0].strides[0] == 1;
    // SAFETY: the plan is sound, and in host memory.
    unsafe {
        if is_vector {
            take.copy_elements();
            return true;
        }
        Rows::of(&take)
            .map(|rows| rows.copy(plan.scalars))
            .is_some()
    }
}

impl<'p> Take<'p> {
    fn of(plan: &'p MapPlan<'p>) -> Option<Self> {
        let [
            ref index @ ..,
            Step::Scalar(step, _),
            Step::Input(counter, _),
            Step::Call(function, arguments),
            Step::Load(_, address),
        ] = *plan.program.steps
        else {
            return None;
        };
        let (starts, next) = (&plan.nest.walks[usize::from(counter)], index.len() as Value);
        let is_take = function == Function::of::<MulAdd<u64>>()
            && arguments == [next.checked_sub(1)?, next, next + 1]
            && (address == next + 2 && *plan.program.results == [next + 3])
            && !matches!(starts.source, Source::Memory(_));
        is_take.then(|| Self {
            plan,
            index,
            step: plan.scalars[usize::from(step)],
            starts: starts.to_counter(),
        })
    }

    /// # Safety
    /// The plan is sound and in host memory. It has one loop, one start, and a contiguous output.
    unsafe fn copy_elements(&self) {
        let program = without_idle_cast(ending_in_result(self.index));
        let (schedule, nest) = (Schedule::new(&program, self.plan.scalars), &self.plan.nest);
        let (out, len, start, step) = (
            &nest.outputs()[0],
            schedule.tile_len(),
            self.starts.address,
            self.step,
        );
        pool::share(
            nest.len().div_ceil(len),
            len * schedule.work_per_element(nest),
            &|claims| {
                let mut evaluator = Evaluator::new(&schedule, nest);
                for first in claims.flatten().map(|number| number * len) {
                    let (tile, place) = (
                        Tile::run(first, len.min(nest.len() - first)),
                        Place::of(first, nest.extents()),
                    );
                    // SAFETY: the plan is sound, so each address is valid. No other thread has this tile.
                    unsafe {
                        evaluator.evaluate(tile, &place, None);
                        let indices =
                            slice::from_raw_parts(evaluator.result(0).start.cast(), tile.len());
                        let to = place.address(out, 1) as *mut u8;
                        by_size!(out.source.size(), copy_indexed(indices, start, step, to));
                    }
                }
            },
        );
    }
}

fn ending_in_result(steps: &[Step]) -> Program {
    Program {
        steps: steps.into(),
        results: [steps.len() as Value - 1].into_iter().collect(),
    }
}

/// The elements along a loop in which the index stays are a row. Their addresses move in even steps,
/// so only the first is computed.
struct Rows {
    /// Gives the address of each row.
    program: Program,
    /// The plan's, without that loop.
    nest: Nest,
    columns: Loop,
}

impl Rows {
    /// `None` unless the index stays in one of the two innermost loops.
    fn of(take: &Take<'_>) -> Option<Self> {
        let (steps, nest, starts) = (&take.plan.program.steps, &take.plan.nest, take.starts);
        let size = nest.outputs()[0].source.size() as isize;
        let axis = (nest.rank.checked_sub(2)?..nest.rank).rfind(|&axis| {
            let stays = |step: &Step| match *step {
                Step::Input(number, _) => nest.walks[usize::from(number)].strides[axis] == 0,
                _ => true,
            };
            starts.strides[axis] % size == 0 && take.index.iter().all(stays)
        })?;
        let program = ending_in_result(&steps[..steps.len() - 1]);
        let columns = Loop {
            count: nest.extents[axis],
            from: starts.strides[axis] / size,
            to: nest.outputs()[0].strides[axis],
        };
        let mut nest = nest.clone();
        nest.move_axis(axis, nest.rank - 1);
        nest.rank -= 1;
        Some(Self {
            program,
            nest,
            columns,
        })
    }

    /// # Safety
    /// The plan is sound, and its addresses are host memory.
    unsafe fn copy(&self, scalars: &[u64]) {
        let (nest, out, columns) = (&self.nest, &self.nest.outputs()[0], self.columns);
        let schedule = Schedule::new(&self.program, scalars);
        let (size, inner) = (out.source.size(), nest.rank - 1);
        let (run, pitch) = (nest.extents[inner], out.strides[inner]);
        // A task is long in the direction in which the output is contiguous.
        let (is_along, len) = (columns.to < pitch, TASK_BYTES / size);
        let most = if is_along { len / columns.count } else { len };
        let height = most.clamp(1, schedule.tile_len()).min(nest.len());
        let width = (len / height).min(columns.count);
        let (down, across) = (nest.len().div_ceil(height), columns.count.div_ceil(width));
        let work = height * (2 * width * size + schedule.work_per_element(nest));
        pool::share(down * across, work, &|claims| {
            let mut evaluator = Evaluator::new(&schedule, nest);
            for task in claims.flatten() {
                let (mut first, column) = (task % down * height, task / down * width);
                let tile = Tile::run(first, height.min(nest.len() - first));
                let columns = Loop {
                    count: width.min(columns.count - column),
                    ..columns
                };
                // SAFETY: the plan is sound, so each address is that of a row. No other thread has
                // these parts of the output's rows, which are evenly spaced within one loop.
                unsafe {
                    evaluator.evaluate(tile, &Place::of(first, nest.extents()), None);
                    let mut left =
                        slice::from_raw_parts(evaluator.result(0).start.cast(), tile.len());
                    while !left.is_empty() {
                        let (rows, rest) = left.split_at(left.len().min(run - first % run));
                        let to =
                            Place::of(first, nest.extents()).address(out, nest.rank) as *mut u8;
                        if is_along {
                            by_size!(size, copy_rows(rows, (to, pitch), column, columns));
                        } else {
                            by_size!(size, copy_across_rows(rows, (to, pitch), column, columns));
                        }
                        (first, left) = (first + rows.len(), rest);
                    }
                }
            }
        });
    }
}
