//! The memory that a product reads and writes, and how a packed copy can stand in for it.

use std::cmp::Reverse;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::{ProductPlan, RUN};
use crate::plan::{MAX_LOOPS, Source, Walk};

/// In place of a loop's number: along the terms of a sum.
const DEPTH: usize = MAX_LOOPS;
/// Any sum of this many runs is cut, whatever its type.
const SURELY_CUT: usize = 5;

/// The distinct elements of one operand.
#[derive(Clone, PartialEq)]
pub(crate) struct Operand {
    /// Which of the plan's walks it is: the factors come first, and then the nest's.
    pub(crate) number: usize,
    pub(crate) dtype: DType,
    pub(crate) address: usize,
    /// Each loop that it moves along, with its extent and stride. The longest stride is first.
    pub(crate) axes: SmallVec<[(usize, usize, isize); MAX_LOOPS]>,
}

impl Operand {
    pub(crate) fn len(&self) -> usize {
        (self.axes.iter()).fold(1, |len, &(_, extent, _)| len.saturating_mul(extent))
    }

    pub(crate) fn bytes(&self) -> usize {
        self.len().saturating_mul(self.dtype.size())
    }
}

impl ProductPlan<'_> {
    pub(super) fn walks(&self) -> impl Iterator<Item = &Walk> {
        let factors = self.factors.iter().map(|factor| &factor.walk);
        factors.chain(&self.nest.walks)
    }

    pub(super) fn walks_mut(&mut self) -> impl Iterator<Item = &mut Walk> {
        let factors = self.factors.iter_mut().map(|factor| &mut factor.walk);
        factors.chain(&mut self.nest.walks)
    }

    /// Those that are in memory. The output is last.
    pub(crate) fn operands(&self) -> impl Iterator<Item = Operand> {
        let sums = self.factors.len();
        let walks = self.walks().enumerate();
        let in_memory =
            walks.filter(move |(number, walk)| *number != sums && walk.source != Source::Counter);
        in_memory.map(|(number, walk)| {
            let loops = (self.nest.extents().iter().enumerate())
                .map(|(axis, &extent)| (axis, extent, walk.strides[axis]));
            let terms = (self.factors.get(number)).map(|own| (DEPTH, self.depth, own.depth_stride));
            let moves = |&(_, extent, stride): &(_, usize, isize)| extent > 1 && stride != 0;
            let mut axes: SmallVec<[_; MAX_LOOPS]> = loops.chain(terms).filter(moves).collect();
            axes.sort_unstable_by_key(|&(_, _, stride)| Reverse(stride.unsigned_abs()));
            Operand {
                number,
                dtype: walk.source.dtype(),
                address: walk.address,
                axes,
            }
        })
    }

    /// Uses the elements at `address` in place of `operand`. They are packed in the order of its axes.
    pub(crate) fn relocate(&mut self, operand: &Operand, address: usize) {
        let (mut strides, mut stride) = ([0; DEPTH + 1], 1);
        for &(axis, extent, _) in operand.axes.iter().rev() {
            strides[axis] = stride;
            stride *= extent as isize;
        }
        if let Some(factor) = self.factors.get_mut(operand.number) {
            factor.depth_stride = strides[DEPTH];
        }
        let walk = self.walks_mut().nth(operand.number).expect("it is ours");
        walk.address = address;
        walk.strides.copy_from_slice(&strides[..DEPTH]);
    }

    /// The same work, with sums of a bounded depth: at most a few runs, and then a plan whose loop 0
    /// is an ordinary batch of the others.
    pub(crate) fn with_short_sums(&self) -> (Self, Option<Self>) {
        if self.runs() <= SURELY_CUT {
            return (self.clone(), None);
        }
        let (mut first, mut others) = (self.clone(), self.clone());
        (first.depth, first.nest.extents[0]) = (self.terms(SURELY_CUT).start, SURELY_CUT);
        (others.depth, others.nest.extents[0]) = (RUN, self.runs() - SURELY_CUT);
        (others.nest.walks.iter_mut()).for_each(|walk| walk.skip(0, SURELY_CUT));
        for factor in &mut others.factors {
            factor.walk.strides[0] = factor.depth_stride;
            factor.walk.skip(0, first.depth);
            factor.walk.strides[0] *= RUN as isize;
        }
        (first, Some(others))
    }
}
