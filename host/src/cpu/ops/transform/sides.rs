//! The formulas on either side of a transform, between their operands and the planes.

use ironwarp_kernels::functions::{FirstHalf, JoinHalves, SecondHalf};
use ironwarp_kernels::scalar::DType;

use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::{Place, Tile};
use crate::cpu::schedule::Schedule;
use crate::plan::transform::TransformPlan;
use crate::plan::{Function, Nest, Program, Source, Step, Value, Walk};
use crate::simd::Panel;
use crate::simd::copy::{Loop, by_size, copy};
use crate::simd::transform::{join, split};

pub(super) struct Side<'p> {
    schedule: Schedule<'p>,
    nest: Nest,
    tile_len: usize,
    /// Of a part.
    size: usize,
    is_first: bool,
    /// If the formula only copies complex numbers whose parts are neighbours, the walk of their real parts.
    pairs: Option<Walk>,
}

impl<'p> Side<'p> {
    /// The first or the second. If it is `across`, the planes have neighbouring lines side by side.
    pub(super) fn new(plan: &TransformPlan<'p>, nth: usize, is_across: bool) -> Self {
        let mut nest = plan.side(nth);
        if is_across {
            nest.move_axis(plan.axis(), plan.axis() - 1);
        } else {
            nest.merge(0..nest.rank);
        }
        Self::over(plan, nth, nest)
    }

    /// The same, where each line is as many whole rows of `pitch` points as it has.
    pub(super) fn in_rows(plan: &TransformPlan<'p>, nth: usize, pitch: usize) -> Self {
        let (mut nest, axis) = (plan.side(nth), plan.axis());
        nest.extents[axis] /= pitch;
        nest.push_loop(pitch);
        for Walk { strides, .. } in &mut nest.walks {
            (strides[axis], strides[axis + 1]) = (strides[axis] * pitch as isize, strides[axis]);
        }
        Self::over(plan, nth, nest)
    }

    fn over(plan: &TransformPlan<'p>, nth: usize, nest: Nest) -> Self {
        let schedule = Schedule::new(plan.programs[nth], plan.scalars);
        let parts = [loaded_parts, stored_parts][nth](schedule.program, &nest);
        let are_pairs = |[re, im]: &[Walk; 2]| {
            [re.source, im.source] == [Source::Memory(plan.steps.dtype); 2]
                && (re.address + re.source.size(), re.strides) == (im.address, im.strides)
        };
        Self {
            pairs: parts.filter(are_pairs).map(|[re, _]| re),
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

    /// Where the tile's rows lie, if the formula only copies them and they are packed complex numbers.
    pub(super) fn pairs(&self, tile: Tile) -> Option<Panel> {
        let (walk, extents) = (self.pairs.as_ref()?, self.nest.extents());
        Place::of(tile.first, extents).panel(walk, extents, tile, 2)
    }

    /// Computes the points of `whole` into the planes at `parts`, or stores them from there.
    ///
    /// # Safety
    /// The plan is sound, no other thread has these elements of the nest, and the planes have room for them.
    /// `whole` has one row, or rows that each fit a tile. `evaluator` is this side's.
    pub(super) unsafe fn run(
        &self,
        evaluator: &mut Evaluator<'_>,
        whole: Tile,
        parts: [*mut u8; 2],
    ) {
        if whole.len() == 0 {
            return;
        } else if let Some(pairs) = self.pairs(whole) {
            let copy = match (self.is_first, self.size) {
                (true, 4) => split::<u32>,
                (true, _) => split::<u64>,
                (false, 4) => join::<u32>,
                (false, _) => join::<u64>,
            };
            // SAFETY: that is the tile in the operand, and the planes have room for it.
            return unsafe { copy(pairs, parts, [whole.rows, whole.columns]) };
        }
        let (count, unit) = match whole.rows {
            1 => (whole.columns, 1),
            rows => (rows, whole.columns),
        };
        let most = self.tile_len / unit;
        for start in (0..count).step_by(most) {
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
            unsafe {
                self.run_tile(
                    evaluator,
                    tile,
                    parts.map(|part| part.add(start * unit * self.size)),
                )
            };
        }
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

/// One part of each `Complex<f32>` of a walk over words.
fn half(words: &Walk, nth: usize) -> Option<Walk> {
    matches!(words.source, Source::Memory(_)).then(|| Walk {
        source: Source::Memory(DType::F32),
        address: words.address + 4 * nth,
        strides: words.strides.map(|stride| stride.wrapping_mul(2)),
    })
}

/// Where the results of a first formula lie, if it only loads them.
fn loaded_parts(program: &Program, nest: &Nest) -> Option<[Walk; 2]> {
    let input = |value: Value| match program.steps[usize::from(value)] {
        Step::Input(number, _) => Some(nest.walks[usize::from(number)]),
        _ => None,
    };
    let halves = [
        Function::of::<FirstHalf<u64>>(),
        Function::of::<SecondHalf<u64>>(),
    ];
    let part = |value: Value| match program.steps[usize::from(value)] {
        Step::Call(function, [words, ..]) => half(
            &input(words)?,
            halves.iter().position(|&own| own == function)?,
        ),
        _ => input(value),
    };
    Some([part(program.results[0])?, part(program.results[1])?])
}

/// Where the parts go, if a second formula only stores them.
fn stored_parts(program: &Program, nest: &Nest) -> Option<[Walk; 2]> {
    match (&program.steps[..], &program.results[..], nest.outputs()) {
        ([Step::Input(0, _), Step::Input(1, _)], [0, 1], &[re, im]) => Some([re, im]),
        (
            [
                Step::Input(0, _),
                Step::Input(1, _),
                Step::Call(function, [0, 1, _]),
            ],
            [2],
            [words],
        ) if *function == Function::of::<JoinHalves<u64>>() => {
            Some([half(words, 0)?, half(words, 1)?])
        }
        _ => None,
    }
}
