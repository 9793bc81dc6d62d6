//! Fourier transforms. A thread takes a group of lines, and all threads share a long one.

mod planes;
mod sides;

use std::ops::Range;
use std::sync::OnceLock;

use ironwarp_kernels::scalar::Scalar;
use planes::Planes;
use sides::Side;
use smallvec::SmallVec;

use crate::Result;
use crate::cpu::gather::Tile;
use crate::cpu::pool;
use crate::plan::transform::{Step, TransformPlan};
use crate::simd::CHUNK;
use crate::simd::transform::{Kernel, Kernels};

/// The points of a group of short lines. Its planes stay in the L1 cache.
const GROUP: usize = 1024;
/// The most points that a thread has planes for.
const MOST_POINTS: usize = 1 << 18;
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
    if len > MOST_POINTS || len > MOST_POINTS / 4 && groups < pool::threads_for(per_group) {
        // SAFETY: the plan is sound.
        return unsafe { work.run(&mut std::iter::once(0..groups), true) };
    }
    let failure = OnceLock::new();
    pool::share(groups, per_group, &|mut claims| {
        // SAFETY: the plan is sound, and no other thread has these groups.
        if let Err(error) = unsafe { work.run(&mut claims, false) } {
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
    unsafe fn run(
        &self,
        groups: &mut dyn Iterator<Item = Range<usize>>,
        is_shared: bool,
    ) -> Result<()> {
        let (plan, len) = (self.plan, self.plan.steps.len());
        let mut planes = Planes::new(self.group * len, plan.steps.dtype.size(), is_shared)?;
        let [mut before, mut after] = self.sides.each_ref().map(Side::evaluator);
        let per_row = self.row.div_ceil(self.group);
        for number in groups.flatten() {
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
            // SAFETY: the lines are in the nest, and the planes have room for them. All of their inputs
            // are read before any output is written.
            unsafe {
                self.sides[0].run(&mut before, tile(plan.given), &planes);
                planes.transpose(apart, plan.given, self.kernels);
                planes.zero(plan.given * lines..len * lines);
                // The next group's input and this one's output arrive during the steps.
                for (nth, step) in self.steps.iter().enumerate() {
                    if nth == self.turn {
                        planes.transpose(step.0.done, len / step.0.done, self.kernels);
                    }
                    let ahead = match nth {
                        _ if self.is_across || is_shared => None,
                        0 => self.sides[0].stream((first + lines) * plan.given),
                        1 => self.sides[1].stream(first * plan.kept),
                        _ => None,
                    };
                    let ahead = ahead.unwrap_or(planes.parts(0)[0].addr());
                    planes.step(step, (plan.table, ahead), lines, nth >= self.turn);
                }
                planes.transpose(plan.kept, apart, self.kernels);
                self.sides[1].run(&mut after, tile(plan.kept), &planes);
            }
        }
        Ok(())
    }
}
