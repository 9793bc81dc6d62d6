//! Cuts a product into blocks for the caches and the threads, and decides what to pack.

use std::ops::Range;

use super::problem::{FAR_TERMS, L1, Problem};
use super::tiling::interleaves;
use crate::simd::product::{INTERLEAVED, TILE_ROWS};

/// With no more rows, B is read too few times to repay packing. It is streamed: a pass takes a few of
/// its rows, and follows them a long way.
const FEW_ROWS: usize = 4 * TILE_ROWS;
/// The fewest terms of a pass. On an AMD EPYC, streaming 16 rows of B at once is a quarter slower. With
/// several tiles of rows it is doubled all the same, as each pass loads and stores their sums.
const LEAST_PASS: usize = 8;
/// The most bytes in a row of a block.
const LONGEST_ROW: usize = 8 << 10;
/// The most bytes of sums that a block keeps outside the output.
const MOST_SUMS: usize = 1 << 20;

/// The part of the result that a thread takes at once. If it has several matrices, it has all of each.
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
        let (kernels, [rows, columns]) = (problem.method.kernels, problem.extents);
        let matrices = matrices_at_once(problem);
        let [height, width] = match (matrices, threads) {
            (1, 1) => largest_block(problem),
            (1, _) => shared_block(problem, threads),
            _ => [rows, columns],
        };
        let is_streamed = height <= FEW_ROWS && problem.b_has_rows();
        let panels = [a_panel(problem), b_panel(problem, width, is_streamed)];

        // A pass is as long as the caches allow: B's part takes the L2 cache, and a band a quarter more.
        let (a_room, [a, b]) = (kernels.cache / 4, problem.factors);
        let a_bytes_per_term = match panels[0] {
            None => a.term.unsigned_abs().clamp(1, FAR_TERMS),
            Some(1) => problem.tile_rows() * kernels.size,
            // A band that is read across its rows needs many of them, to use whole cache lines.
            Some(_) => 8 * TILE_ROWS * kernels.size,
        };
        let b_terms = match panels[1] {
            None if !is_streamed => problem.depth,
            None => L1 / b.term.unsigned_abs().clamp(1, width * kernels.size),
            Some(panel) => {
                let room = if is_streamed { L1 } else { kernels.cache };
                room / (matrices * width.next_multiple_of(panel) * kernels.size)
            }
        };
        let most_terms = b_terms.min(a_room / a_bytes_per_term);
        let pass = even_part(
            problem.depth,
            most_terms,
            LEAST_PASS * height.div_ceil(TILE_ROWS).min(2),
        );
        let band = match matrices {
            1 => even_part(
                height,
                a_room / (pass.max(width) * kernels.size),
                problem.tile_rows(),
            ),
            _ => height,
        };
        let (whole, block) = ([problem.batch, rows, columns], [matrices, height, width]);
        Self {
            whole,
            block,
            counts: [0, 1, 2].map(|axis| whole[axis].div_ceil(block[axis])),
            outer_batches: problem.outer_batches,
            pass,
            band,
            kept_rows: match pass < problem.depth {
                _ if problem.sums_in_output() => 0,
                true => height,
                false => band,
            },
            panels,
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

/// A block has as many small matrices as fit the L1 cache, and at least those of one tile.
fn matrices_at_once(problem: &Problem<'_>) -> usize {
    let (kernels, [rows, columns]) = (problem.method.kernels, problem.extents);
    let elements = ((rows + columns).saturating_mul(problem.depth)).saturating_add(rows * columns);
    let mut matrices = (L1 / elements.saturating_mul(kernels.size)).max(1);
    if interleaves(kernels, [rows, columns, problem.depth]) {
        matrices = matrices.next_multiple_of(INTERLEAVED);
    }
    matrices.min(problem.batch)
}

/// The rows and columns of a block for one thread.
fn largest_block(problem: &Problem<'_>) -> [usize; 2] {
    let (kernels, [rows, columns]) = (problem.method.kernels, problem.extents);
    // B's part is about square. Beside few rows of A it is wider, as reading B then takes much of the
    // time, and long rows are quicker to read.
    let room = kernels.cache / kernels.size;
    let mut terms = problem.depth.min(1 << room.ilog2().div_ceil(2));
    if problem.b_has_rows() {
        terms = terms.min(rows);
    }
    let widest = (room / terms).min(LONGEST_ROW / kernels.size);
    let width = even_part(columns, widest, kernels.tile_columns());
    match problem.sums_in_output() {
        true => [rows, width],
        false => [
            even_part(
                rows,
                MOST_SUMS / (width * kernels.size),
                problem.tile_rows(),
            ),
            width,
        ],
    }
}

/// The same for the blocks with which `threads` finish first. Each block packs for itself, as threads
/// come and go, and can't wait for each other.
fn shared_block(problem: &Problem<'_>, threads: usize) -> [usize; 2] {
    let (kernels, [rows, columns]) = (problem.method.kernels, problem.extents);
    // Times are in sixteenths of a cycle for each term. These bring in a row of A and a column of B.
    let per_row = kernels.size * if problem.a_is_far() { 4 } else { 1 };
    let per_column = kernels.size * if problem.b_has_rows() { 2 } else { 4 };
    let [tallest, mut width] = largest_block(problem);
    let mut best = (usize::MAX, [tallest, width]);
    loop {
        let across = problem.outer_batches * problem.batch * columns.div_ceil(width);
        for blocks_each in [1, 2, 4, 8] {
            let down = (blocks_each * threads / across).max(1);
            let share = rows.div_ceil(down).next_multiple_of(problem.tile_rows());
            let height = even_part(rows, share.min(tallest), problem.tile_rows());
            let turns = (across * rows.div_ceil(height)).div_ceil(threads);
            let time = height * (8 * problem.vectors(width) + per_row) + (width + 32) * per_column;
            // Threads differ in speed, so the last ends about half a block after the others.
            best = best.min((time.saturating_mul(2 * turns + 1), [height, width]));
        }
        if width <= kernels.tile_columns() || across >= 8 * threads {
            return best.1;
        }
        width = even_part(columns, width / 2, kernels.tile_columns());
    }
}

/// A is packed only if it must be, and then keeps the order that it has in memory.
fn a_panel(problem: &Problem<'_>) -> Option<usize> {
    let ([rows, _], [a, _]) = (problem.extents, problem.factors);
    let has_rows = a.term.unsigned_abs() <= a.line.unsigned_abs();
    (problem.method.widen.is_some() || problem.a_is_far())
        .then(|| if has_rows { 1 } else { rows.min(TILE_ROWS) })
}

/// B is packed in the columns of whole tiles, unless it is narrower or streamed.
fn b_panel(problem: &Problem<'_>, width: usize, is_streamed: bool) -> Option<usize> {
    let kernels = problem.method.kernels;
    let lanes = kernels.narrowest().columns;
    let is_ready = is_streamed || problem.b_has_rows() && problem.b_is_near();
    (problem.method.widen.is_some() || !is_ready).then(|| match width < lanes || is_streamed {
        true => width,
        false => kernels.tile_columns().min(problem.vectors(width) * lanes),
    })
}

/// The length of the fewest even parts of `len` that have at most `most` elements, in whole `units`.
/// It is at least one unit, or else all of `len`.
fn even_part(len: usize, most: usize, unit: usize) -> usize {
    if len <= most {
        return len;
    }
    let parts = len.div_ceil((most - most % unit).max(unit));
    len.div_ceil(parts).next_multiple_of(unit).min(len)
}
