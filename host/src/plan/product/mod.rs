//! A matrix product, with a formula of each of its elements.

mod arrange;
mod operands;
mod panels;
#[cfg(test)]
mod tests;

use std::ops::Range;

use ironwarp_kernels::scalar::DType;

pub(crate) use operands::Operand;
pub(crate) use panels::Panels;

use super::layout::MAX_RANK;
use super::{Nest, Program, Reducer, Walk};

/// The terms in each run of a sum that is cut. This is part of the results' bits.
pub(crate) const RUN: usize = ironwarp_kernels::ops::product::RUN as usize;

/// The runs that a sum of `depth` products of `dtype` is cut into.
pub(crate) fn runs(dtype: DType, depth: usize) -> usize {
    // Tensor cores get through a run so quickly that storing its sums would show.
    let longest_uncut = if dtype.size() <= 2 { 4 * RUN } else { RUN };
    match depth <= longest_uncut {
        true => 1,
        false => depth.div_ceil(RUN),
    }
}

/// One operand of a product.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Factor {
    /// Leads to the first term of each sum.
    pub(crate) walk: Walk,
    /// From one term to the next, in elements.
    pub(crate) depth_stride: isize,
    /// Only a GPU's plan has one, if it [takes that](Gap::suits).
    pub(crate) gap: Option<Gap>,
}

/// After each so many terms, the next lies some elements further, as in the rows of an image's patch.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Gap {
    pub(crate) every: usize,
    pub(crate) elements: isize,
}

impl Gap {
    /// Whether some tile's stages never span it, in sums of `depth` such terms.
    pub(crate) fn suits(self, dtype: DType, depth: usize) -> bool {
        self.every.is_multiple_of(16) && dtype.size() >= 4 && runs(dtype, depth) == 1
    }
}

/// What becomes of a product's results in place of being stored: those of each row are folded.
#[derive(Clone, Copy)]
pub(crate) struct Folding<'p> {
    pub(crate) reducer: &'static Reducer,
    /// As in an [`AxisWork`](super::AxisWork).
    pub(crate) finish: &'p Program,
}

/// A product for a GPU, whose output does not move along the columns, and gets the result of each row.
pub(crate) struct FoldedPlan<'p>(pub(crate) ProductPlan<'p>, pub(crate) Folding<'p>);

impl FoldedPlan<'_> {
    /// The bytes of the sums that one thread folds.
    pub(crate) const GROUP_BYTES: usize = 128;

    /// Whether there is a kernel for it that pays.
    pub(crate) fn suits(&self) -> bool {
        const MOST_COST: usize = 64;
        let Self(plan, Folding { reducer, .. }) = self;
        plan.dtype().size() >= 4
            && plan.runs() == 1
            && plan.nest.rank <= MAX_RANK
            && plan.columns().min(plan.rows()) * plan.dtype().size() >= Self::GROUP_BYTES
            && plan.program.cost() <= MOST_COST
            && !reducer.counts
    }
}

/// For each turn of the nest, a sum of products goes into the program as its input 0, and the
/// program's one result goes to the nest's output.
///
/// The nest's last two loops are the rows and the columns, and any before them are batches. The
/// first factor does not move along the columns, nor the second along the rows. The first walk only
/// gives the type of the sums: its address and strides are 0. That type is the factors', or `f32`
/// for 16-bit floats, or `i32` for `i8`.
///
/// A sum of floats is a chain of fused multiply-adds that starts at +0, in `f32` for 16-bit floats.
/// If it is cut into several [`runs`], loop 0 is a batch that counts them, along which neither
/// factor moves. Each run then has a chain and a result of its own.
///
/// A plan is *sound* if it is so as a [`MapPlan`](super::MapPlan), `depth` is not 0, and the factors
/// have one type and share no memory with the output. The program has no folds.
#[derive(Clone)]
pub(crate) struct ProductPlan<'p> {
    pub(crate) factors: [Factor; 2],
    /// The terms of a whole sum, which BLAS calls k.
    pub(crate) depth: usize,
    pub(crate) program: &'p Program,
    pub(crate) scalars: &'p [u64],
    pub(crate) nest: Nest,
}

impl ProductPlan<'_> {
    /// The type of the factors.
    pub(crate) fn dtype(&self) -> DType {
        self.factors[0].walk.source.dtype()
    }

    /// The type in which the program takes the sums.
    pub(crate) fn sum_dtype(&self) -> DType {
        self.nest.walks[0].source.dtype()
    }

    /// The extents of the loops before the rows.
    pub(crate) fn batches(&self) -> &[usize] {
        &self.nest.extents[..self.nest.rank - 2]
    }

    pub(crate) fn rows(&self) -> usize {
        self.nest.extents[self.nest.rank - 2]
    }

    pub(crate) fn columns(&self) -> usize {
        self.nest.extents[self.nest.rank - 1]
    }

    pub(crate) fn runs(&self) -> usize {
        runs(self.dtype(), self.depth)
    }

    /// The terms of one run. The first is the short one, so that a kernel pads only before a chain
    /// starts: a product of zeros at its end would turn -0 into +0.
    pub(crate) fn terms(&self, run: usize) -> Range<usize> {
        let end = self.depth - (self.runs() - 1 - run) * RUN;
        (if run == 0 { 0 } else { end - RUN })..end
    }

    /// Exchanges the rows with the columns, and so the factors. No sum changes.
    pub(crate) fn transpose(&mut self) {
        let (rows, columns) = (self.nest.rank - 2, self.nest.rank - 1);
        self.nest.move_axis(columns, rows);
        self.factors.reverse();
        for factor in &mut self.factors {
            factor.walk.strides.swap(rows, columns);
        }
    }
}
