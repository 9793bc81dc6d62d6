//! Cuts a product into blocks for the caches and the threads, and decides what to pack.

use std::ops::Range;

use super::method::Method;
use super::tiling::interleaves;
use crate::plan::product::RUN;
use crate::plan::{ProductPlan, Step};
use crate::simd::product::{INTERLEAVED, TILE_ROWS};

/// The bytes that stay in any L1 cache. An operand that spans no more is read where it lies.
const L1: usize = 32 << 10;
/// With no more rows, B is read too few times to repay packing. It is streamed: a pass takes a few of
/// its rows, and follows them a long way.
const FEW_ROWS: usize = 4 * TILE_ROWS;
/// The fewest terms of such a pass. Each pass loads and stores the sums.
const LEAST_PASS: usize = 16;
/// The most bytes in a row of a block.
const LONGEST_ROW: usize = 8 << 10;
/// The most bytes of sums that a block keeps outside the output.
const MOST_SUMS: usize = 1 << 20;
/// Terms of A that lie more bytes apart than this share few sets of a cache, and are packed.
const FAR_TERMS: usize = 512;

/// A factor's strides, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    /// Along the innermost batch.
    pub(super) batch: isize,
    /// To the next row of A, or column of B.
    pub(super) line: isize,
    pub(super) term: isize,
}

/// The sizes and strides that decide how a product is done.
#[derive(Clone, Copy)]
pub(super) struct Problem<'m> {
    pub(super) method: &'m Method,
    /// The turns of the innermost batch, and of all those outside it.
    batch: usize,
    outer_batches: usize,
    /// The rows and the columns.
    extents: [usize; 2],
    /// The terms of the longest run.
    depth: usize,
    /// The bytes of a factor's element.
    pub(super) size: usize,
    pub(super) factors: [Strides; 2],
    /// Whether the output is contiguous along each of `extents`.
    is_contiguous: [bool; 2],
    /// Whether the output takes the microkernels' sums unchanged.
    is_plain: bool,
    /// For each element, in the pool's terms.
    epilogue_work: usize,
}

impl<'m> Problem<'m> {
    pub(super) fn of(plan: &ProductPlan<'_>, method: &'m Method) -> Self {
        let (rows, size) = (plan.nest.rank - 2, plan.dtype().size());
        let (&batch, outer) = plan.batches().split_last().unwrap_or((&1, &[]));
        let is_cut = plan.runs() > 1;
        let strides = |side: usize| {
            let factor = &plan.factors[side];
            let term = factor.depth_stride * size as isize;
            Strides {
                batch: match rows {
                    0 => 0,
                    1 if is_cut => term * RUN as isize,
                    _ => factor.walk.step(rows - 1),
                },
                line: factor.walk.step(rows + side),
                term,
            }
        };
        let (extents, output) = ([plan.rows(), plan.columns()], &plan.nest.outputs()[0]);
        Self {
            method,
            batch,
            outer_batches: outer.iter().product(),
            extents,
            depth: if is_cut { RUN } else { plan.depth },
            size,
            factors: [strides(0), strides(1)],
            is_contiguous: [0, 1].map(|i| output.strides[rows + i] == 1 || extents[i] == 1),
            is_plain: method.narrow.is_none() && matches!(*plan.program.steps, [Step::Input(0, _)]),
            epilogue_work: plan.nest.bytes_per_element() + plan.program.cost() / 2,
        }
    }

    /// Whether the microkernels work in the output itself, so that there is no epilogue.
    pub(super) fn sums_in_output(&self) -> bool {
        self.is_plain && self.is_contiguous[1]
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
        let vectors = self.vectors(columns);
        let per_term = (rows.saturating_mul(vectors))
            .saturating_add(if self.b_has_rows() { 0 } else { 2 * columns })
            .saturating_add(if self.a_is_far() { rows } else { 0 });
        let scattered = if self.is_contiguous[1] { 0 } else { rows };
        (per_term.saturating_mul(self.depth)).saturating_add(scattered.saturating_mul(2 * columns))
    }

    /// All of the work, in the pool's terms. A vector's multiply-add takes as long as six bytes.
    pub(super) fn work(&self) -> usize {
        let [rows, columns] = self.extents;
        let per_term = 6 * rows * self.vectors(columns) + (rows + columns) * self.size;
        (per_term.saturating_mul(self.depth))
            .saturating_add((rows * columns).saturating_mul(self.epilogue_work))
            .saturating_mul(self.batch * self.outer_batches)
    }

    fn vectors(&self, columns: usize) -> usize {
        let lanes = self.method.kernels.narrowest().columns;
        (columns + lanes - 1) >> lanes.trailing_zeros()
    }

    /// Whether B's rows are contiguous.
    fn b_has_rows(&self) -> bool {
        self.factors[1].line == self.size as isize || self.extents[1] == 1
    }

    fn a_is_far(&self) -> bool {
        let term = self.factors[0].term.unsigned_abs();
        term > FAR_TERMS && term.saturating_mul(self.depth) > L1
    }

    /// The rows and columns of the blocks with which `threads` finish first, within `largest`.
    fn shared_block(&self, largest: [usize; 2], groups: usize, threads: usize) -> [usize; 2] {
        let ([rows, columns], kernels) = (self.extents, self.method.kernels);
        // In sixteenths of a cycle for each term, to bring in a row of A and a column of B.
        let per_row = kernels.size * if self.a_is_far() { 4 } else { 1 };
        let per_column = kernels.size * if self.b_has_rows() { 2 } else { 4 };
        let (mut best, mut width) = ((usize::MAX, largest), largest[1]);
        loop {
            let strips = groups * columns.div_ceil(width);
            for rounds in [1, 2, 4, 8] {
                let most = rows.div_ceil((rounds * threads / strips).max(1));
                let height = even_part(rows, most.clamp(1, largest[0]), TILE_ROWS);
                let turns = (strips * rows.div_ceil(height)).div_ceil(threads);
                let each = height * (8 * self.vectors(width) + per_row) + (width + 32) * per_column;
                // Threads differ in speed, so the last ends about half a block after the others.
                best = best.min((each.saturating_mul(2 * turns + 1), [height, width]));
            }
            if width <= kernels.tile_columns() || strips >= 8 * threads {
                return best.1;
            }
            width = even_part(columns, width / 2, kernels.tile_columns());
        }
    }
}

/// The length of the fewest even parts of `len` that have at most `most` elements, in whole `units`.
/// That is rounded up to one unit, and down to `len`.
fn even_part(len: usize, most: usize, unit: usize) -> usize {
    if len <= most {
        return len;
    }
    let parts = len.div_ceil((most - most % unit).max(unit));
    len.div_ceil(parts).next_multiple_of(unit).min(len)
}

/// The part of the result that a thread takes at once.
#[derive(Clone)]
pub(super) struct Block {
    /// The number of the first matrix among all, and how many there are.
    pub(super) first: usize,
    pub(super) matrices: usize,
    pub(super) rows: Range<usize>,
    pub(super) columns: Range<usize>,
}

pub(super) struct Blocking {
    /// The batch, the rows and the columns: their whole extents, a block's, and the blocks along each.
    whole: [usize; 3],
    pub(super) block: [usize; 3],
    counts: [usize; 3],
    outer_batches: usize,
    /// The terms of a pass.
    pub(super) pass: usize,
    /// The rows that are packed, multiplied and finished together.
    pub(super) band: usize,
    /// The rows of sums that are kept outside the output.
    pub(super) kept_rows: usize,
    /// For each factor that is packed, the rows of A or columns of B in a panel.
    pub(super) panels: [Option<usize>; 2],
}

impl Blocking {
    pub(super) fn of(problem: &Problem<'_>, threads: usize) -> Self {
        let (kernels, depth) = (problem.method.kernels, problem.depth);
        let ([rows, columns], [a, b]) = (problem.extents, problem.factors);
        let (widens, lanes) = (problem.method.widen.is_some(), kernels.narrowest().columns);
        let in_elements = |bytes: usize| bytes >> kernels.size.trailing_zeros();
        let (l1, b_room) = (in_elements(L1), in_elements(kernels.cache));
        let a_room = b_room / 4;

        let elements = (rows + columns).saturating_mul(depth);
        let mut matrices = (l1 / elements.saturating_add(rows * columns)).max(1);
        if interleaves(kernels, [rows, columns, depth]) {
            matrices = matrices.next_multiple_of(INTERLEAVED);
        }
        matrices = matrices.min(problem.batch);
        let groups = problem.batch.div_ceil(matrices);

        // A part of B is about square, unless it is streamed or the sums are short.
        let is_streamed = |rows| rows <= FEW_ROWS && problem.b_has_rows();
        let mut widest = in_elements(LONGEST_ROW);
        if !is_streamed(rows) {
            widest = widest.min(b_room / depth.min(1 << b_room.ilog2().div_ceil(2)));
        }
        let mut width = even_part(columns, widest, kernels.tile_columns());
        let mut height = match problem.sums_in_output() {
            true => rows,
            false => even_part(rows, in_elements(MOST_SUMS) / width, TILE_ROWS),
        };
        if threads > 1 && matrices == 1 {
            let groups = groups * problem.outer_batches;
            [height, width] = problem.shared_block([height, width], groups, threads);
        }

        let (a_term, b_term) = (a.term.unsigned_abs(), b.term.unsigned_abs());
        let a_panel = match a_term <= a.line.unsigned_abs() || rows == 1 {
            _ if !widens && !problem.a_is_far() => None,
            true => Some(1),
            false => Some(rows.min(TILE_ROWS)),
        };
        let b_is_near = is_streamed(height) || b_term.saturating_mul(depth) <= L1;
        let b_panel =
            (widens || !problem.b_has_rows() || !b_is_near).then(|| match width < lanes {
                true => width,
                false => kernels.tile_columns().min(problem.vectors(width) * lanes),
            });

        // The elements of cache that a term takes. A band that is read across its rows needs more of
        // those, to use whole lines of the cache.
        let a_per_term = match a_panel {
            None => in_elements(a_term.min(FAR_TERMS)),
            Some(1) => TILE_ROWS,
            Some(_) => 8 * TILE_ROWS,
        };
        let (b_per_term, b_room) = match b_panel {
            None => (in_elements(b_term), l1),
            Some(panel) if is_streamed(height) => (width.next_multiple_of(panel), l1),
            Some(panel) => (width.next_multiple_of(panel), b_room),
        };
        let a_terms = a_room / a_per_term.max(1);
        let b_terms = b_room / (matrices * b_per_term).max(1);
        let pass = even_part(depth, a_terms.min(b_terms), LEAST_PASS);
        let band = match matrices {
            1 => even_part(height, a_room / pass.max(width), TILE_ROWS),
            _ => height,
        };
        Self {
            whole: [problem.batch, rows, columns],
            block: [matrices, height, width],
            counts: [groups, rows.div_ceil(height), columns.div_ceil(width)],
            outer_batches: problem.outer_batches,
            pass,
            band,
            kept_rows: match pass < depth {
                _ if problem.sums_in_output() => 0,
                true => height,
                false => band,
            },
            panels: [a_panel, b_panel],
        }
    }

    pub(super) fn count(&self) -> usize {
        self.outer_batches * self.counts.iter().product::<usize>()
    }

    /// Neighbours in this order need the same part of B.
    pub(super) fn block(&self, mut number: usize) -> Block {
        let mut next = |axis: usize| {
            let start = number % self.counts[axis] * self.block[axis];
            number /= self.counts[axis];
            start..self.whole[axis].min(start + self.block[axis])
        };
        let (rows, columns, batch) = (next(1), next(2), next(0));
        Block {
            first: number * self.whole[0] + batch.start,
            matrices: batch.len(),
            rows,
            columns,
        }
    }
}
