//! Covers a band of sums with the microkernels' tiles.

use crate::simd::product::{
    COLUMN_ROWS, INTERLEAVED, LONG_CHAIN, Microkernel, Microkernels, Operand, TILE_ROWS, Tiles,
};

/// The strides of a factor or of the sums, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Strides {
    /// Along the innermost batch.
    pub(super) batch: isize,
    /// To the next row of A or of the sums, or the next column of B.
    pub(super) line: isize,
    pub(super) term: isize,
}

/// Part of a factor or of the sums, in the microkernels' type.
#[derive(Clone, Copy)]
pub(super) struct Part {
    pub(super) start: *const u8,
    pub(super) strides: Strides,
    /// The bytes from one whole tile to the next.
    pub(super) tile: isize,
}

impl Part {
    /// One whose lines are evenly spaced, of which a whole tile has `lines`.
    pub(super) fn even(start: *const u8, strides: Strides, lines: usize) -> Self {
        let tile = strides.line * lines as isize;
        Self {
            start,
            strides,
            tile,
        }
    }
}

/// One pass over some rows of some matrices.
pub(super) struct Band {
    pub(super) a: Part,
    pub(super) b: Part,
    pub(super) sums: Part,
    pub(super) matrices: usize,
    pub(super) rows: usize,
    pub(super) columns: usize,
    pub(super) depth: usize,
    pub(super) resumes: bool,
    /// As in [`Tiles`].
    pub(super) ahead: isize,
}

/// A loop over tiles, with its strides in A, B and the sums.
#[derive(Clone, Copy)]
struct Sweep {
    count: usize,
    strides: [isize; 3],
}

impl Sweep {
    /// Where `turn` starts.
    fn skip(&self, starts: [*const u8; 3], turn: usize) -> [*const u8; 3] {
        [0, 1, 2].map(|i| starts[i].wrapping_offset(turn as isize * self.strides[i]))
    }
}

/// Whether one matrix has too few chains to keep the processor busy, so that a tile takes several.
pub(super) fn interleaves(kernels: &Microkernels, [rows, columns, depth]: [usize; 3]) -> bool {
    rows <= 2 && columns <= kernels.narrowest().columns && depth >= LONG_CHAIN
}

/// The microkernel that gives each lane a row, if it suits these sizes and A's terms are contiguous.
pub(super) fn matrix_vector(
    kernels: &Microkernels,
    [rows, columns, depth]: [usize; 3],
) -> Option<Microkernel> {
    (kernels.matrix_vector).filter(|_| rows >= COLUMN_ROWS && columns == 1 && depth >= LONG_CHAIN)
}

impl Band {
    /// # Safety
    /// The processor supports `kernels`, the parts are valid, and no other thread uses the sums.
    pub(super) unsafe fn multiply(&self, kernels: &Microkernels) {
        let (a, b, sums) = (self.a, self.b, self.sums);
        let sweep = |count, strides| Sweep { count, strides };
        let mut batch = sweep(self.matrices, [a, b, sums].map(|part| part.strides.batch));
        let mut starts = [a.start, b.start, sums.start];
        let next_row = [a.strides.line, 0, sums.strides.line];
        let (sizes, mut rows) = ([self.rows, self.columns, self.depth], self.rows);
        if batch.count >= INTERLEAVED && interleaves(kernels, sizes) {
            let apart = batch.strides.map(|stride| stride * INTERLEAVED as isize);
            let groups = sweep(batch.count / INTERLEAVED, apart);
            let sweeps = [sweep(1, [0; 3]), groups, sweep(self.rows, next_row)];
            // SAFETY: the tiles lie in the band.
            unsafe {
                self.run(
                    kernels.interleaved,
                    starts,
                    sweeps,
                    batch.strides,
                    self.columns,
                )
            };
            (starts, batch.count) = (groups.skip(starts, groups.count), batch.count % INTERLEAVED);
        }

        if let Some(kernel) = matrix_vector(kernels, sizes)
            && a.strides.term == kernels.size as isize
        {
            let down = sweep(
                rows / COLUMN_ROWS,
                next_row.map(|stride| stride * COLUMN_ROWS as isize),
            );
            // SAFETY: the tiles lie in the band, and A's terms are contiguous.
            unsafe { self.run(kernel, starts, [sweep(1, [0; 3]), batch, down], next_row, 1) };
            (starts, rows) = (down.skip(starts, down.count), rows % COLUMN_ROWS);
        }

        let down = sweep(rows / TILE_ROWS, [a.tile, 0, sums.tile]);
        let (last_rows, last_down) = (rows % TILE_ROWS, Sweep { count: 1, ..down });
        let whole = kernels.widths.iter().map(|width| (width, width.columns));
        let narrowest = kernels.narrowest();
        let ragged = (narrowest, self.columns & (narrowest.columns - 1));
        let mut left = self.columns;
        for (width, columns) in whole.chain([ragged]) {
            if batch.count == 0 || left == 0 || left < columns {
                continue;
            }
            let bytes = (columns * kernels.size) as isize;
            let is_widest = columns == kernels.tile_columns();
            let b_stride = if is_widest { b.tile } else { bytes };
            let across = sweep(left / columns, [0, b_stride, bytes]);
            // SAFETY: the tiles lie in the band.
            unsafe {
                if down.count > 0 {
                    let kernel = width.by_rows[TILE_ROWS - 1];
                    self.run(kernel, starts, [batch, down, across], next_row, columns);
                }
                if last_rows > 0 {
                    let (kernel, below) =
                        (width.by_rows[last_rows - 1], down.skip(starts, down.count));
                    self.run(kernel, below, [batch, last_down, across], next_row, columns);
                }
            }
            (starts, left) = (across.skip(starts, across.count), left % columns);
        }
    }

    /// Runs `kernel` on each tile that `sweeps` reach. Its own loop is the last one that is long.
    ///
    /// # Safety
    /// As for [`Self::multiply`], and the tiles lie in the band.
    unsafe fn run(
        &self,
        kernel: Microkernel,
        starts: [*const u8; 3],
        mut sweeps: [Sweep; 3],
        next_row: [isize; 3],
        columns: usize,
    ) {
        let long = if self.depth < LONG_CHAIN { 8 } else { 2 };
        let own = (0..3).max_by_key(|&i| sweeps[i].count.min(long));
        sweeps.swap(own.unwrap_or(2), 2);
        let [outer, middle, own] = sweeps;
        let terms = [self.a.strides.term, self.b.strides.term, 0];
        for i in 0..outer.count {
            for j in 0..middle.count {
                let starts = middle.skip(outer.skip(starts, i), j);
                let operand = |i: usize| Operand {
                    start: starts[i],
                    tile: own.strides[i],
                    row: next_row[i],
                    term: terms[i],
                };
                let tiles = Tiles {
                    a: operand(0),
                    b: operand(1),
                    sums: operand(2),
                    count: own.count,
                    columns,
                    depth: self.depth,
                    resumes: self.resumes,
                    ahead: self.ahead,
                };
                // SAFETY: the processor supports the kernel, and the tiles are valid and ours.
                unsafe { kernel(&tiles) };
            }
        }
    }
}
