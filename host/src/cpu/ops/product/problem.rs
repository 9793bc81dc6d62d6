//! The sizes and strides that decide how a product is done, and what they cost.

use super::method::Method;
use super::tiling::{Strides, matrix_vector};
use crate::plan::product::RUN;
use crate::plan::{ProductPlan, Step, Walk};
use crate::simd::product::{COLUMN_ROWS, TILE_ROWS};

/// The bytes that stay in any L1 cache. An operand that spans no more is read where it lies.
pub(super) const L1: usize = 32 << 10;
/// Terms of A that lie more bytes apart than this share few sets of a cache, and are packed.
pub(super) const FAR_TERMS: usize = 512;

#[derive(Clone, Copy)]
pub(super) struct Problem<'m> {
    pub(super) method: &'m Method,
    /// The turns of the innermost batch, and of all those outside it.
    pub(super) batch: usize,
    pub(super) outer_batches: usize,
    /// The rows and the columns.
    pub(super) extents: [usize; 2],
    /// The terms of the longest run.
    pub(super) depth: usize,
    /// The bytes of a factor's element.
    pub(super) size: usize,
    pub(super) factors: [Strides; 2],
    pub(super) output: Strides,
    /// Whether the output is contiguous along each of `extents`.
    is_contiguous: [bool; 2],
    /// Whether the output takes the microkernels' sums unchanged.
    is_plain: bool,
    /// For each element, in the pool's terms.
    epilogue_work: usize,
}

impl<'m> Problem<'m> {
    pub(super) fn of(plan: &ProductPlan<'_>, method: &'m Method) -> Self {
        let (nest, size, is_cut) = (&plan.nest, plan.dtype().size(), plan.runs() > 1);
        let (rows, output) = (nest.rank - 2, &nest.outputs()[0]);
        let (&batch, outer) = plan.batches().split_last().unwrap_or((&1, &[]));
        // A loop of one turn may have any stride, and counts as contiguous.
        let stride = |turns: usize, stride: isize| if turns == 1 { 1 } else { stride };
        let strides = |walk: &Walk, axis: usize, depth_stride: isize| {
            let size = walk.source.size() as isize;
            let term = size * stride(plan.depth, depth_stride);
            let to_next_run = if is_cut && rows == 1 { term } else { 0 } * RUN as isize;
            Strides {
                batch: size * stride(batch, walk.strides[rows.saturating_sub(1)]) + to_next_run,
                line: size * stride(nest.extents[axis], walk.strides[axis]),
                term,
            }
        };
        let ([a, b], extents) = (&plan.factors, [plan.rows(), plan.columns()]);
        let is_contiguous = |i: usize| stride(extents[i], output.strides[rows + i]) == 1;
        Self {
            method,
            batch,
            outer_batches: outer.iter().product(),
            extents,
            depth: if is_cut { RUN } else { plan.depth },
            size,
            factors: [
                strides(&a.walk, rows, a.depth_stride),
                strides(&b.walk, rows + 1, b.depth_stride),
            ],
            output: strides(output, rows, 0),
            is_contiguous: [is_contiguous(0), is_contiguous(1)],
            is_plain: method.narrow.is_none() && matches!(*plan.program.steps, [Step::Input(0, _)]),
            epilogue_work: nest.bytes_per_element() + plan.program.cost() / 2,
        }
    }

    /// Whether the microkernels work in the output itself, so that there is no epilogue.
    ///
    /// A few long rows take many short passes. Those are faster in scratch, where the sums are aligned.
    pub(super) fn sums_in_output(&self) -> bool {
        let [rows, columns] = self.extents;
        let has_short_passes = (2..=128).contains(&rows) && columns.min(self.depth) >= 512;
        self.is_plain && self.is_contiguous[1] && !has_short_passes
    }

    /// Whether the microkernels can take the operands as they lie, with no loss if those are small.
    pub(super) fn needs_no_scratch(&self) -> bool {
        self.method.widen.is_none()
            && self.sums_in_output()
            && (self.b_has_rows() && self.b_is_near() && !self.a_is_far())
    }

    /// Vectors lie along the columns, which should be many, and contiguous in B and in the output.
    pub(super) fn is_faster_transposed(&self) -> bool {
        let mut transposed = *self;
        transposed.extents.reverse();
        transposed.factors.reverse();
        transposed.is_contiguous.reverse();
        transposed.half_cycles() < self.half_cycles()
    }

    /// About how long one matrix takes. Moving an element across its rows takes half a cycle or more.
    fn half_cycles(&self) -> usize {
        let [rows, columns] = self.extents;
        let per_term = rows * self.vectors(columns)
            + if self.b_has_rows() { 0 } else { 2 * columns }
            + if self.a_is_far() { rows } else { 0 };
        let scattered = if self.is_contiguous[1] { 0 } else { rows };
        (per_term.saturating_mul(self.depth)).saturating_add(scattered * 2 * columns)
    }

    /// All of the work, in the pool's terms. A vector's multiply-add takes as long as six bytes.
    pub(super) fn work(&self) -> usize {
        let [rows, columns] = self.extents;
        let per_term = 6 * rows * self.vectors(columns) + (rows + columns) * self.size;
        (per_term.saturating_mul(self.depth))
            .saturating_add((rows * columns).saturating_mul(self.epilogue_work))
            .saturating_mul(self.batch * self.outer_batches)
    }

    /// The rows of a whole tile.
    pub(super) fn tile_rows(&self) -> usize {
        let [rows, columns] = self.extents;
        match matrix_vector(self.method.kernels, [rows, columns, self.depth]) {
            Some(_) if self.factors[0].term == self.size as isize => COLUMN_ROWS,
            _ => TILE_ROWS,
        }
    }

    /// The vectors that hold this many columns.
    pub(super) fn vectors(&self, columns: usize) -> usize {
        let lanes = self.method.kernels.narrowest().columns;
        (columns + lanes - 1) >> lanes.trailing_zeros()
    }

    /// Whether B's rows are contiguous.
    pub(super) fn b_has_rows(&self) -> bool {
        self.factors[1].line == self.size as isize
    }

    /// Whether B's terms span no more than the L1 cache.
    pub(super) fn b_is_near(&self) -> bool {
        (self.factors[1].term.unsigned_abs()).saturating_mul(self.depth) <= L1
    }

    /// Whether A's terms lie too far apart to be read in place.
    pub(super) fn a_is_far(&self) -> bool {
        let term = self.factors[0].term.unsigned_abs();
        term > FAR_TERMS && term.saturating_mul(self.depth) > L1
    }
}
