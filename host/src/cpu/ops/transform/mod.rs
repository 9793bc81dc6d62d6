//! Fourier transforms. A thread takes a group of lines, and all threads share a long one.

mod long;
mod planes;
mod sides;

use std::sync::OnceLock;

use ironwarp_kernels::scalar::Scalar;
use long::Long;
use planes::{Form, Planes, fine_columns};
use sides::Side;
use smallvec::SmallVec;

use crate::Result;
use crate::cpu::gather::Tile;
use crate::cpu::pool;
use crate::plan::transform::{Step, TransformPlan};
use crate::simd::CHUNK;
use crate::simd::transform::{Ahead, Kernel, Kernels, MOST_LANES, Rows};

/// The points of a group of short lines. Its planes stay in the L1 cache.
const GROUP: usize = 1024;
/// The most points that a thread keeps to itself.
const MOST_POINTS: usize = 1 << 18;
/// From this many bytes in a plane of one line, four of those crowd the L2 cache.
const LARGE_PLANE: usize = 1 << 18;
/// A line of this many points pays for the calls that it takes by itself.
const LONG_LINE: usize = 512;

/// Runs the transform to its end.
///
/// # Safety
/// The plan is sound, its addresses are host memory, and its parts are of type `T`.
pub(crate) unsafe fn transform<T: Scalar>(plan: &TransformPlan<'_>) -> Result<()> {
    let best = Kernels::available::<T>()
        .next()
        .expect("the portable ones run anywhere");
    // SAFETY: the plan is sound, and this processor has the kernels for its type.
    unsafe { transform_with(plan, best) }
}

/// # Safety
/// As for [`transform`], with kernels that it could have chosen.
pub(crate) unsafe fn transform_with(plan: &TransformPlan<'_>, kernels: Kernels) -> Result<()> {
    let work = Work::new(plan, kernels);
    let (len, size) = (plan.steps.len(), plan.steps.dtype.size());
    let groups = plan.lines() / work.row * work.row.div_ceil(work.group);
    let per_group = work.group * len * size * (4 + work.steps.len());
    if len * size >= LARGE_PLANE
        && !work.is_across
        && let Some(long) = Long::new(&work)
    {
        // SAFETY: the plan is sound, and no other thread has these lines.
        let run = |lines: Numbers<'_>, is_shared| unsafe { long.run(lines, is_shared) };
        let (lines, per_line) = (plan.lines(), per_group / work.group);
        return match len > MOST_POINTS || lines < pool::threads_for(per_line) {
            true => run(&mut (0..lines), true),
            false => try_share(lines, per_line, &|lines| run(lines, false)),
        };
    }
    // SAFETY: the plan is sound, and no other thread has these groups.
    try_share(groups, per_group, &|groups| unsafe { work.run(groups) })
}

type Numbers<'n> = &'n mut dyn Iterator<Item = usize>;

/// [`pool::share`] for a worker that may fail.
fn try_share(
    items: usize,
    work_per_item: usize,
    worker: &(dyn Fn(Numbers<'_>) -> Result<()> + Sync),
) -> Result<()> {
    let failure = OnceLock::new();
    pool::share(items, work_per_item, &|claims| {
        if let Err(error) = worker(&mut claims.flatten()) {
            drop(failure.set(error));
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

struct Work<'p> {
    plan: &'p TransformPlan<'p>,
    sides: [Side<'p>; 2],
    steps: SmallVec<[(Step, Kernel); 4]>,
    /// The steps before the transposition.
    turn: usize,
    /// The lines of a group, and those that are cut into groups.
    group: usize,
    row: usize,
    is_across: bool,
    kernels: Kernels,
}

impl<'p> Work<'p> {
    fn new(plan: &'p TransformPlan<'p>, kernels: Kernels) -> Self {
        let (steps, len, lanes) = (plan.steps.list(), plan.steps.len(), kernels.lanes);
        let inner = plan.nest.extents[plan.axis() - 1];
        let group = (GROUP / len).next_multiple_of(lanes).max(lanes);
        let fits = group * len <= MOST_POINTS;
        let is_across = fits && 2 * inner >= lanes && plan.runs_across(&plan.nest.outputs()[0]);
        let turn = (steps.iter())
            .take_while(|step| step.done < lanes && step.rest >= lanes)
            .count();
        let fills_vectors = steps.get(turn).is_none_or(|step| step.done >= lanes);
        let (group, row) = if is_across {
            // A tile has at least a chunk, and so a row of the group.
            (group.min(CHUNK).min(inner), inner)
        } else if fits && 2 * plan.lines() >= lanes && (len < LONG_LINE || !fills_vectors) {
            (group.min(plan.lines()), plan.lines())
        } else {
            (1, plan.lines())
        };
        Self {
            sides: [0, 1].map(|nth| Side::new(plan, nth, is_across)),
            steps: (steps
                .iter()
                .map(|&step| (step, (kernels.of_radix)(step.radix))))
            .collect(),
            turn: if group == 1 { turn } else { 0 },
            plan,
            group,
            row,
            is_across,
            kernels,
        }
    }

    /// # Safety
    /// The plan is sound, and no other thread has these groups.
    unsafe fn run(&self, groups: Numbers<'_>) -> Result<()> {
        let (plan, len, size) = (
            self.plan,
            self.plan.steps.len(),
            self.plan.steps.dtype.size(),
        );
        let mut planes = Planes::new(self.group * len, size)?;
        let rates = [plan.given, plan.kept]
            .map(|points| (2 * size * MOST_LANES * points).div_ceil(len * self.steps.len()));
        let [mut before, mut after] = self.sides.each_ref().map(Side::evaluator);
        let per_row = self.row.div_ceil(self.group);
        for number in groups {
            let (row, first) = (number / per_row, number % per_row * self.group);
            let lines = self.group.min(self.row - first);
            let tile = |points: usize| match self.is_across {
                true => Tile {
                    first: row * points * self.row + first,
                    columns: lines,
                    rows: points,
                    pitch: self.row,
                },
                false => Tile::run(first * points, lines * points),
            };
            let apart = if self.is_across { 1 } else { lines };
            // Transposing lines of pairs also takes those apart, or puts them together.
            let pairs = |nth: usize, points: usize| {
                let transpose = (self.kernels.transpose)
                    .filter(|_| apart.min(2 * points) >= self.kernels.lanes)?;
                let start = self.sides[nth].pairs(tile(points))?.start.cast_mut();
                Some((transpose, Rows::even(start, 2 * points * size)))
            };
            // The next group's input and this one's output arrive evenly during the steps.
            let mut ahead = [0, 1].map(|nth| {
                let number = [(first + lines) * plan.given, first * plan.kept][nth];
                let start = (!self.is_across)
                    .then(|| self.sides[nth].stream(number))
                    .flatten();
                start.map_or(planes.idle(), |start| Ahead {
                    start,
                    rate: rates[nth],
                })
            });
            // One step asks for only every other cache line of each, so it takes all of the input instead.
            if self.steps.len() == 1 {
                ahead[1] = Ahead {
                    start: ahead[0].start + 64,
                    ..ahead[0]
                };
            }
            // SAFETY: the lines are in the nest, and the planes have room for them. All of their inputs
            // are read before any output is written.
            unsafe {
                if let Some((transpose, from)) = pairs(0, plan.given) {
                    transpose(from, planes.by_turns(lines), [lines, 2 * plan.given]);
                } else {
                    self.sides[0].run(&mut before, tile(plan.given), planes.parts(0));
                    planes.transpose(apart, plan.given, self.kernels);
                }
                planes.zero(plan.given * lines..len * lines);
                for (nth, step) in self.steps.iter().enumerate() {
                    if nth == self.turn {
                        planes.transpose(step.0.done, len / step.0.done, self.kernels);
                    }
                    let form = match fine_columns(&step.0) {
                        count if nth < self.turn => Form::Columns {
                            first: 0,
                            count,
                            pitch: count,
                        },
                        _ => Form::Turned(lines),
                    };
                    planes.step(step, (plan.table, ahead), form);
                    ahead = ahead.map(|own| own.after(len * lines));
                }
                if let Some((transpose, to)) = pairs(1, plan.kept) {
                    transpose(planes.by_turns(lines), to, [2 * plan.kept, lines]);
                } else {
                    planes.transpose(plan.kept, apart, self.kernels);
                    self.sides[1].run(&mut after, tile(plan.kept), planes.parts(0));
                }
            }
        }
        Ok(())
    }
}
