//! A pass in the order of the output's elements, with no regard to its rows.
//!
//! A patch is a few neighbours in that order. An operand that is laid out otherwise finds each
//! element by division, and relies on the L1 cache to merge the loads of neighbouring threads.

use ironwarp_kernels::ops::Divisor;
use ironwarp_kernels::ops::map::MapGrid;
use smallvec::SmallVec;

use super::patch::elements_in_flight;
use super::pattern::{CACHE_LINE, is_dense};
use crate::cuda::codegen::{self, Arg, Joiner, Reg, WIDEST, divisor_arguments};
use crate::plan::{MapPlan, Nest, Source, Walk};

/// The most lanes of a patch that lies in one row. More rows divide by it than by a wider one.
const ROW_LANES: usize = 4;
/// The bytes of a patch that crosses rows which lie far apart.
const SCATTERED_BYTES: usize = 4;

/// How an operand moves as the output's elements go by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Motion {
    Still,
    Dense,
    /// Strided, with one element for a patch.
    ByRow,
    Strided,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct FlatOperand {
    source: Source,
    pub(super) motion: Motion,
    /// Whether each patch is one aligned access.
    pub(super) whole: bool,
}

/// What a kernel assumes of a launch. Sizes, addresses and strides are not part of it.
#[derive(Debug, Hash)]
pub(super) struct FlatForm {
    rank: usize,
    lanes: usize,
    /// Whether no patch crosses the end of a row, so that one division serves all of it.
    pub(super) in_rows: bool,
    /// Whether indices or offsets need 64 bits.
    pub(super) long: bool,
    pub(super) operands: SmallVec<[FlatOperand; 6]>,
}

pub(super) struct FlatLaunch<'p> {
    pub(super) plan: &'p MapPlan<'p>,
    pub(super) form: FlatForm,
    pub(super) grid: MapGrid,
    /// Elements before the first patch.
    head: usize,
}

fn motion(nest: &Nest, walk: &Walk) -> Motion {
    if walk.strides[..nest.rank].iter().all(|&stride| stride == 0) {
        Motion::Still
    } else if is_dense(nest, walk) {
        Motion::Dense
    } else {
        Motion::Strided
    }
}

/// How many bytes an operand reaches below its first one, and in all.
fn reach(nest: &Nest, walk: &Walk) -> (usize, usize) {
    (0..nest.rank).fold((0, 0), |(below, all), axis| {
        let span = (nest.extents[axis] - 1).saturating_mul(walk.step(axis).unsigned_abs());
        let downward = if walk.step(axis) < 0 { span } else { 0 };
        (downward.wrapping_add(below), span.saturating_add(all))
    })
}

impl<'p> FlatLaunch<'p> {
    /// The nest follows its output. A thread takes at most `budget` elements.
    pub(super) fn new(plan: &'p MapPlan<'p>, budget: usize) -> Self {
        let (nest, len) = (&plan.nest, plan.nest.len());
        let (output, inner) = (&nest.outputs()[0], nest.rank - 1);
        let size = output.source.size();
        let widest = (WIDEST / size).clamp(1, budget);
        let row_lanes = widest.min(ROW_LANES);
        let is_aligned = |walk: &Walk, head: usize, lanes: usize| {
            walk.source != Source::Counter
                && (walk.address / walk.source.size() + head).is_multiple_of(lanes)
        };
        let has_aligned_rows = |walk: &Walk| {
            let fits = |&stride: &isize| (stride as usize).is_multiple_of(row_lanes);
            walk.strides[inner] == 1
                && is_aligned(walk, 0, row_lanes)
                && walk.strides[..inner].iter().all(fits)
        };
        let in_rows = row_lanes > 1
            && nest.extents[inner].is_multiple_of(row_lanes)
            && has_aligned_rows(output);
        // Where short rows lie far apart, wide patches would have each load of a warp touch many.
        let is_scattered = |walk: &Walk| {
            let row = nest.extents[inner] * walk.source.size();
            inner > 0
                && walk.strides[inner].abs() == 1
                && walk.step(inner - 1).unsigned_abs() > row + CACHE_LINE
                && row < CACHE_LINE
        };
        let is_scattered = plan.program.has_loads() || nest.walks.iter().any(is_scattered);
        let widest = widest.min(if is_scattered {
            SCATTERED_BYTES / size
        } else {
            widest
        });
        let (head, lanes) = match motion(nest, output) {
            _ if in_rows => (0, row_lanes),
            Motion::Dense if widest > 1 => {
                (output.address.wrapping_neg() % CACHE_LINE / size, widest)
            }
            _ => (0, 1),
        };
        let operand = |walk: &Walk| {
            let (motion, whole) = match motion(nest, walk) {
                Motion::Dense => (Motion::Dense, lanes > 1 && is_aligned(walk, head, lanes)),
                Motion::Strided if in_rows && walk.strides[inner] == 0 => (Motion::ByRow, false),
                motion => (motion, in_rows && has_aligned_rows(walk)),
            };
            FlatOperand {
                source: walk.source,
                motion,
                whole,
            }
        };
        let patches = len.saturating_sub(head) / lanes;
        let elements = elements_in_flight(nest).min(budget);
        let is_far = |walk: &Walk| reach(nest, walk).1 > u32::MAX as usize;
        Self {
            plan,
            form: FlatForm {
                rank: nest.rank,
                lanes,
                in_rows,
                long: len as u64 >= Divisor::SHORT_LIMIT || nest.walks.iter().any(is_far),
                operands: nest.walks.iter().map(operand).collect(),
            },
            grid: MapGrid {
                rim: (len - patches * lanes) as u64,
                patches: patches as u64,
                unroll: (elements / lanes).max(1) as u32,
            },
            head,
        }
    }

    /// An element's offset is the sum over the axes of how many steps have been taken along each,
    /// times what such a step adds to those of the axes inside. That needs no remainders. It counts
    /// from the operand's lowest address, so that it is never negative.
    pub(super) fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        let (nest, rank) = (&self.plan.nest, self.form.rank);
        argument(Arg::Named("head"), self.head as u64);
        argument(
            Arg::Named("width"),
            self.grid.patches * self.form.lanes as u64,
        );
        for axis in 0..rank - 1 {
            let inside = nest.extents()[axis + 1..].iter().product();
            divisor_arguments(argument, ("inside", axis), inside, self.form.long);
        }
        for (number, walk) in nest.walks.iter().enumerate() {
            let (below, _) = reach(nest, walk);
            argument(
                Arg::Address(number),
                walk.address.wrapping_sub(below) as u64,
            );
            if matches!(
                self.form.operands[number].motion,
                Motion::Still | Motion::Dense
            ) {
                continue;
            }
            argument(Arg::Step(number, rank), below as u64);
            let mut inner_sweep = 0;
            for axis in (0..rank).rev() {
                let added = walk.step(axis).wrapping_sub(inner_sweep);
                argument(Arg::Step(number, axis), added as u64);
                inner_sweep = walk.step(axis).wrapping_mul(nest.extents[axis] as isize);
            }
        }
        for (number, &scalar) in self.plan.scalars.iter().enumerate() {
            argument(Arg::Scalar(number), scalar);
        }
    }

    pub(super) fn join_rim(&self, joiner: &mut impl Joiner, element: Reg) {
        if self.form.lanes > 1 && !self.form.in_rows {
            let place = [element, joiner.named("head"), joiner.named("width")];
            let index = joiner.call("rim_column", &place)[0];
            let element = self.locate(joiner, index, 1);
            self.compute(joiner, &[(element, Reg::TRUE)]);
        }
    }

    /// `patches` has the number of each, and whether it exists.
    pub(super) fn join_patches(&self, joiner: &mut impl Joiner, patches: &[(Reg, Reg)]) {
        let lanes = self.form.lanes;
        let locate = |&(patch, live): &(Reg, Reg)| {
            let first = self.advance(joiner, joiner.named("head"), patch, Reg::of(lanes));
            (self.locate(joiner, first, lanes), live)
        };
        let patches: Vec<_> = patches.iter().map(locate).collect();
        self.compute(joiner, &patches);
    }

    fn advance(&self, joiner: &mut impl Joiner, base: Reg, index: Reg, step: Reg) -> Reg {
        if self.form.long || index == Reg::of(0) {
            return joiner.advance(base, index, step);
        }
        joiner.call("advance_short", &[base, index, step])[0]
    }

    /// The steps that lead to each of `lanes` elements, from the one with the index `first`.
    fn locate(&self, joiner: &mut impl Joiner, first: Reg, lanes: usize) -> Vec<Steps> {
        let divide = if self.form.long {
            "split_long"
        } else {
            "quotient_short"
        };
        let mut patch: Vec<Steps> = Vec::with_capacity(lanes);
        for lane in 0..lanes {
            let index = self.advance(joiner, first, Reg::of(lane), Reg::of(1));
            let outer = (0..self.form.rank - 1).map(|axis| match patch.first() {
                Some(first) if self.form.in_rows => first[axis],
                _ => {
                    let [value, magic, shift] = joiner.divisor(("inside", axis));
                    joiner.call(divide, &[index, value, magic, shift])[0]
                }
            });
            let steps = outer.chain([index]).collect();
            patch.push(steps);
        }
        patch
    }

    /// The address of each of an operand's accesses to a patch, and the elements of one.
    fn accesses(
        &self,
        joiner: &mut impl Joiner,
        operand: usize,
        patch: &[Steps],
    ) -> (Vec<Reg>, usize) {
        let (form, rank) = (self.form.operands[operand], self.form.rank);
        let count = if form.whole { patch.len() } else { 1 };
        let lowest = joiner.argument(Arg::Address(operand));
        let size = Reg::of(form.source.size());
        let address = |(lane, steps): (usize, &Steps)| match form.motion {
            Motion::Still => lowest,
            Motion::Dense => {
                let first = joiner.advance(lowest, patch[0][rank - 1], size);
                joiner.advance(first, Reg::of(lane), size)
            }
            Motion::ByRow | Motion::Strided => {
                let mut offset = joiner.argument(Arg::Step(operand, rank));
                for (axis, &taken) in steps.iter().enumerate() {
                    let added = joiner.argument(Arg::Step(operand, axis));
                    offset = self.advance(joiner, offset, taken, added);
                }
                joiner.call("offset", &[lowest, offset])[0]
            }
        };
        let firsts = patch.iter().enumerate().step_by(count);
        (firsts.map(address).collect(), count)
    }

    fn load(&self, joiner: &mut impl Joiner, input: usize, patch: &[Steps]) -> Vec<Reg> {
        let (addresses, count) = self.accesses(joiner, input, patch);
        let load = |address| match self.form.operands[input].source {
            Source::Memory(dtype) => codegen::load(joiner, Reg::TRUE, address, dtype.size(), count),
            source => codegen::addresses(joiner, source, (address, count), true),
        };
        addresses.into_iter().flat_map(load).collect()
    }

    /// Loads all, computes, and then stores. A patch that doesn't exist stands in for the first.
    fn compute(&self, joiner: &mut impl Joiner, patches: &[(Vec<Steps>, Reg)]) {
        let lanes = patches[0].0.len();
        let live = vec![Reg::TRUE; patches.len() * lanes];
        let results =
            codegen::evaluate_elementwise(joiner, self.plan.program, &live, |joiner, input| {
                let motion = self.form.operands[input].motion;
                if motion == Motion::Still {
                    return vec![self.load(joiner, input, &patches[0].0[..1])[0]; live.len()];
                }
                let load = |(patch, _): &(Vec<Steps>, Reg)| match motion {
                    Motion::ByRow => vec![self.load(joiner, input, &patch[..1])[0]; lanes],
                    _ => self.load(joiner, input, patch),
                };
                patches.iter().flat_map(load).collect()
            });
        for (output, values) in (self.plan.nest.inputs..).zip(results) {
            let size = self.form.operands[output].source.size();
            for ((patch, live), values) in patches.iter().zip(values.chunks(lanes)) {
                let (addresses, count) = self.accesses(joiner, output, patch);
                for (address, values) in addresses.into_iter().zip(values.chunks(count)) {
                    codegen::store(joiner, *live, address, size, values);
                }
            }
        }
    }
}

/// For each axis, how many steps along it come before an element. The last is the element's index.
type Steps = Vec<Reg>;
