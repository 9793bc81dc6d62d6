//! A forward Fourier transform of complex numbers along one loop, with a formula on either side.

mod steps;

use std::cmp::Reverse;

use smallvec::SmallVec;
pub(crate) use steps::{Step, Steps, Table};

use super::{Nest, Program, Walk};

/// The most points of a line, whose positions then fit 32 bits.
pub(crate) const LONGEST_LINE: usize = 1 << 31;

/// It is *sound* on the terms of a [`MapPlan`](super::MapPlan), where the first program's inputs are valid
/// for the `given` points and all other operands for the `kept` ones.
#[derive(Clone)]
pub(crate) struct TransformPlan<'p> {
    /// The first gives the two parts of a point. In the second, inputs 0 and 1 are those of a result.
    pub(crate) programs: [&'p Program; 2],
    pub(crate) scalars: &'p [u64],
    /// At least one loop over lines, and then one along them. It has the inputs of both programs.
    pub(crate) nest: Nest,
    /// How many of those are the first program's.
    pub(crate) loaded: usize,
    /// The points of a line that are not 0, and the results that are stored.
    pub(crate) given: usize,
    pub(crate) kept: usize,
    pub(crate) steps: &'p Steps,
    /// The address of their tables.
    pub(crate) table: usize,
}

impl TransformPlan<'_> {
    /// Puts the loops over lines in the order of the output, in as few as possible.
    pub(crate) fn arranged(mut self) -> Self {
        let (axis, strides) = (self.axis(), self.nest.outputs()[0].strides);
        let mut order: SmallVec<[usize; 9]> = (0..=axis).collect();
        order[..axis].sort_by_key(|&own| Reverse(strides[own].unsigned_abs()));
        self.nest.reorder(&order);
        self.nest.merge(0..axis);
        self
    }

    /// The loop along a line.
    pub(crate) fn axis(&self) -> usize {
        self.nest.rank - 1
    }

    pub(crate) fn lines(&self) -> usize {
        self.nest.extents[..self.axis()].iter().product()
    }

    /// Whether neighbouring lines lie closer in `walk` than the points of one do.
    pub(crate) fn runs_across(&self, walk: &Walk) -> bool {
        let [across, along] =
            [self.axis() - 1, self.axis()].map(|own| walk.strides[own].unsigned_abs());
        (1..along).contains(&across)
    }

    /// The points of a line that the operand with this number has.
    pub(crate) fn points_of(&self, operand: usize) -> usize {
        if operand < self.loaded {
            self.given
        } else {
            self.kept
        }
    }

    /// The nest of one of the two programs.
    pub(crate) fn side(&self, nth: usize) -> Nest {
        let mut nest = self.nest.clone();
        nest.extents[self.axis()] = [self.given, self.kept][nth];
        if nth == 0 {
            nest.walks.truncate(self.loaded);
            nest.inputs = self.loaded;
        } else {
            nest.walks.drain(..self.loaded);
            nest.inputs -= self.loaded;
        }
        nest
    }
}
