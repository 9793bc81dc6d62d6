//! The formulas on either side of a transform, between their operands and the planes.

use std::ops::Range;

use super::planes::Planes;
use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::{Place, Tile};
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::transform::TransformPlan;
use crate::plan::{Nest, Source, Walk};
use crate::simd::copy::{Loop, by_size, copy};

pub(super) struct Side<'p> {
    schedule: Schedule<'p>,
    nest: Nest,
    tile_len: usize,
    /// Of a part.
    size: usize,
    is_first: bool,
}

impl<'p> Side<'p> {
    /// The first or the second. If it is `across`, the planes have neighbouring lines side by side.
    pub(super) fn new(plan: &TransformPlan<'p>, nth: usize, is_across: bool) -> Self {
        let (schedule, mut nest) = (
            Schedule::new(plan.programs[nth], plan.scalars),
            plan.side(nth),
        );
        if is_across {
            nest.move_axis(plan.axis(), plan.axis() - 1);
        } else {
            nest.merge(0..nest.rank);
        }
        Self {
            tile_len: longest_tile(&schedule),
            size: plan.steps.dtype.size(),
            is_first: nth == 0,
            schedule,
            nest,
        }
    }

    pub(super) fn evaluator(&self) -> Evaluator<'_> {
        Evaluator::new(&self.schedule, &self.nest)
    }

    /// The address of the element with this number in the operand that has most of the traffic, if that
    /// lies along the lines.
    pub(super) fn stream(&self, number: usize) -> Option<usize> {
        let is_along = |walk: &&Walk| {
            walk.source != Source::Counter && matches!(walk.strides[self.nest.rank - 1], 1 | 2)
        };
        let walks = &self.nest.walks[if self.is_first { 0 } else { self.nest.inputs }..];
        let walk = walks
            .iter()
            .find(is_along)
            .filter(|_| number < self.nest.len())?;
        Some(Place::of(number, self.nest.extents()).address(walk, self.nest.rank))
    }

    /// Computes the points of `whole` into the planes, or stores them from there.
    ///
    /// # Safety
    /// The plan is sound, no other thread has these elements of the nest, and the planes have room for them.
    /// `whole` has one row, or rows that each fit a tile. `evaluator` is this side's.
    pub(super) unsafe fn run(&self, evaluator: &mut Evaluator<'_>, whole: Tile, planes: &Planes) {
        let (count, unit) = match whole.rows {
            1 => (whole.columns, 1),
            rows => (rows, whole.columns),
        };
        let most = self.tile_len / unit;
        let visit = |evaluator: &mut Evaluator<'_>, tiles: Range<usize>| {
            for start in tiles.map(|nth| nth * most) {
                let (len, first) = (most.min(count - start), whole.first);
                let tile = match whole.rows {
                    1 => Tile::run(first + start, len),
                    _ => Tile {
                        first: first + start * whole.pitch,
                        rows: len,
                        ..whole
                    },
                };
                // SAFETY: the tile is a part of `whole`, and lies there in the planes.
                unsafe { self.run_tile(evaluator, tile, planes.parts(start * unit)) };
            }
        };
        if !planes.is_shared {
            return visit(evaluator, 0..count.div_ceil(most));
        }
        let work = self.tile_len * self.schedule.work_per_element(&self.nest);
        pool::share(count.div_ceil(most), work, &|claims| {
            let mut evaluator = self.evaluator();
            claims.for_each(|tiles| visit(&mut evaluator, tiles));
        });
    }

    /// # Safety
    /// As for [`Self::run`], of a tile that is at `parts`.
    unsafe fn run_tile(&self, evaluator: &mut Evaluator<'_>, tile: Tile, parts: [*mut u8; 2]) {
        // SAFETY: the operands are valid over the tile, and both planes hold it.
        unsafe {
            if !self.is_first {
                return evaluator.finish_parts(&parts.map(<*mut u8>::cast_const), tile);
            }
            let program = self.schedule.program;
            let is_last = |&result: &u16| usize::from(result) + 1 == program.steps.len();
            let last = program
                .results
                .iter()
                .position(is_last)
                .map(|nth| parts[nth]);
            evaluator.evaluate(tile, &Place::of(tile.first, self.nest.extents()), last);
            for (nth, part) in parts.into_iter().enumerate() {
                let values = evaluator.result(nth);
                if values.start != part {
                    let along = Loop {
                        count: tile.len(),
                        from: isize::from(!values.repeats),
                        to: 1,
                    };
                    by_size!(self.size, copy(&mut [along], values.start, part));
                }
            }
        }
    }
}
