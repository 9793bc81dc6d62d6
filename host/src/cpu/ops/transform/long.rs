//! Lines that don't fit the cache. Each is a matrix, and crosses memory twice.
//!
//! The early steps join only points of one column, so a thread runs them all on a band of columns. It leaves
//! those transposed, in bands of rows. The later steps join only points of one row.

use std::ops::Range;

use super::planes::{Form, Planes, fine_columns};
use super::sides::Side;
use super::{Numbers, Work, try_share};
use crate::Result;
use crate::cpu::gather::Tile;
use crate::plan::MAX_LOOPS;
use crate::plan::transform::Step;
use crate::simd::CHUNK;
use crate::simd::transform::{Ahead, MOST_LANES};
use crate::sys::allocation::HostBuffer;

/// The most lines of a band. A tile has at least that many elements, and half as many fill any vector.
const BAND: usize = CHUNK;

pub(super) struct Long<'w> {
    work: &'w Work<'w>,
    /// The number of early steps.
    early: usize,
    rows: usize,
    columns: usize,
    /// The columns that lie in one round of the first tables. No band leaves those.
    round: usize,
    /// Those of the input's whole rows, and of the output's whole columns.
    sides: [Side<'w>; 2],
}

/// One of the even bands that cover `len` lines, counting on through further runs of `len`.
fn band(nth: usize, len: usize) -> Range<usize> {
    let count = len.div_ceil(BAND);
    nth * len / count..(nth + 1) * len / count
}

impl<'w> Long<'w> {
    /// The lines have at least 2^13 points, so that both sides of the matrix fill a vector.
    /// `None` if the nest has no room for another loop.
    pub(super) fn new(work: &'w Work<'w>) -> Option<Self> {
        let (plan, len) = (work.plan, work.plan.steps.len());
        let (early, rows) = (work.steps.iter().map(|step| step.0.done).enumerate())
            .min_by_key(|&(_, done)| done.max(len / done))?;
        let columns = len / rows;
        (plan.nest.rank < MAX_LOOPS).then(|| Self {
            sides: [
                Side::in_rows(plan, 0, columns),
                Side::in_rows(plan, 1, rows),
            ],
            round: fine_columns(&work.steps[0].0).min(columns),
            work,
            early,
            rows,
            columns,
        })
    }

    /// # Safety
    /// The plan is sound, and no other thread has these lines.
    pub(super) unsafe fn run(&self, lines: Numbers<'_>, is_shared: bool) -> Result<()> {
        let size = self.work.plan.steps.dtype.size();
        let counts = [
            self.columns / self.round * self.round.div_ceil(BAND),
            self.rows.div_ceil(BAND),
        ];
        let memory = HostBuffer::new(2 * counts[1] * self.plane(), false)?;
        let (between, per_point) = (memory.address(), size * (4 + self.work.steps.len() / 2));
        let for_bands =
            |count: usize, points: usize, worker: &(dyn Fn(Numbers<'_>) -> Result<()> + Sync)| {
                match is_shared {
                    true => try_share(count, per_point * points, worker),
                    false => worker(&mut (0..count)),
                }
            };
        for line in lines {
            // SAFETY: no other thread has these bands. All of the line is read before any of it is written.
            unsafe {
                for_bands(counts[0], BAND * self.rows, &|bands| {
                    self.run_early(line, bands, between)
                })?;
                for_bands(counts[1], BAND * self.columns, &|bands| {
                    self.run_late(line, bands, between)
                })?;
            }
        }
        Ok(())
    }

    /// The bytes of each plane of a band of rows.
    fn plane(&self) -> usize {
        Planes::bytes(BAND * self.columns, self.work.plan.steps.dtype.size())
    }

    /// The tiles of a band in a line that has only its first `points`: of the whole rows, and of the next.
    fn tiles(line: usize, points: usize, pitch: usize, band: &Range<usize>) -> [Tile; 2] {
        let rows = points / pitch;
        let (first, left) = (
            rows * pitch + band.start,
            (points % pitch).saturating_sub(band.start),
        );
        [
            Tile {
                first: line * rows * pitch + band.start,
                columns: band.len(),
                rows,
                pitch,
            },
            Tile::run(line * points + first, left.min(band.len())),
        ]
    }

    /// # Safety
    /// The plan is sound, no other thread has these bands of columns, and `between` has room for all bands of rows.
    unsafe fn run_early(&self, line: usize, bands: Numbers<'_>, between: usize) -> Result<()> {
        let Work { plan, kernels, .. } = *self.work;
        let (size, plane) = (plan.steps.dtype.size(), self.plane());
        let mut planes = Planes::new(BAND * self.rows, size)?;
        let mut sides = [&self.sides[0], &self.work.sides[0]].map(|side| (side, side.evaluator()));
        for own in bands.map(|nth| band(nth, self.round)) {
            let (first, count, pitch, mut filled) = (own.start, own.len(), self.columns, 0);
            // SAFETY: the tiles are in the nests, and the planes have room for them. Each band of rows has its
            // own place for these columns.
            unsafe {
                for ((side, evaluator), tile) in sides
                    .iter_mut()
                    .zip(Self::tiles(line, plan.given, pitch, &own))
                {
                    side.run(evaluator, tile, planes.parts(filled));
                    filled += tile.len();
                }
                planes.zero(filled..count * self.rows);
                for step in &self.work.steps[..self.early] {
                    planes.step(
                        step,
                        (plan.table, [planes.idle(); 2]),
                        Form::Columns {
                            first,
                            count,
                            pitch,
                        },
                    );
                }
                for nth in 0..self.rows.div_ceil(BAND) {
                    let rows = band(nth, self.rows);
                    let to = between + 2 * nth * plane + first * rows.len() * size;
                    planes.transpose_to([to, to + plane], rows, count, kernels);
                }
            }
        }
        Ok(())
    }

    /// # Safety
    /// The plan is sound, no other thread has these bands of rows, and `between` holds them.
    unsafe fn run_late(&self, line: usize, bands: Numbers<'_>, between: usize) -> Result<()> {
        let (plan, plane) = (self.work.plan, self.plane());
        let (size, steps) = (plan.steps.dtype.size(), &self.work.steps[self.early..]);
        let (mut planes, rate) = (
            Planes::new(BAND * self.columns, size)?,
            (size * MOST_LANES).div_ceil(steps.len()),
        );
        let mut sides = [&self.sides[1], &self.work.sides[1]].map(|side| (side, side.evaluator()));
        for nth in bands {
            let (own, mut stored) = (band(nth, self.rows), 0);
            planes.hold(between + 2 * nth * plane);
            let mut ahead = [2, 3].map(|next| Ahead {
                start: between + (2 * nth + next) * plane,
                rate,
            });
            // SAFETY: the planes hold the band, whose rows are lines of their own. The tiles are in the nests.
            unsafe {
                for &(step, kernel) in steps {
                    let step = (
                        Step {
                            done: step.done / self.rows,
                            ..step
                        },
                        kernel,
                    );
                    planes.step(&step, (plan.table, ahead), Form::Turned(own.len()));
                    ahead = ahead.map(|next| next.after(own.len() * self.columns));
                }
                for ((side, evaluator), tile) in sides
                    .iter_mut()
                    .zip(Self::tiles(line, plan.kept, self.rows, &own))
                {
                    side.run(evaluator, tile, planes.parts(stored));
                    stored += tile.len();
                }
            }
        }
        Ok(())
    }
}
