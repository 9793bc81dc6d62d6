//! Which tile of the results a block computes.

use crate::arch::Ieee;
use crate::arch::wire::wired;
use crate::ops::Divisor;

/// The terms in each run of a sum that is cut. This is part of the results' bits.
pub const RUN: u32 = 8192;
/// Tiles go down this many rows of them before the next column, so that the blocks that run at once
/// cover a square, and share their factors in the L2 cache.
pub const GROUP: u32 = 16;

/// A batch of matrices, cut into tiles.
#[derive(Clone, Copy)]
pub(super) struct Tiling {
    pub(super) rows: u64,
    pub(super) columns: u64,
    /// The rows and the columns of a tile.
    pub(super) height: u32,
    pub(super) width: u32,
    /// The terms of the first run, and the matrices that belong to it. The others are whole runs.
    pub(super) first_depth: u32,
    pub(super) first_batches: u32,
    /// The tiles of a matrix and of a [`GROUP`], and the rows of them that no whole group has.
    per_matrix: Divisor,
    per_group: Divisor,
    rows_over: Divisor,
    whole_groups: u32,
    /// Whether only the tiles on and below the diagonal exist. They then go row by row.
    is_triangle: bool,
}

wired!(Tiling {
    rows,
    columns,
    height,
    width,
    first_depth,
    first_batches,
    per_matrix,
    per_group,
    rows_over,
    whole_groups,
    is_triangle
});

#[derive(Clone, Copy)]
pub(super) struct Tile {
    pub(super) batch: u32,
    /// Its first row and column.
    pub(super) start: [u64; 2],
    /// The rows and the columns of it that exist.
    pub(super) extents: [u32; 2],
    pub(super) depth: u32,
}

/// By a constant of the kernel, with no check for zero, which would be a branch.
#[inline(always)]
pub(super) fn split(number: u32, divisor: u32) -> (u32, u32) {
    let quotient = number / divisor.max(1);
    (quotient, number - quotient * divisor)
}

impl Tiling {
    /// The row and the column of a matrix's tile.
    #[inline(always)]
    fn place(self, number: u64) -> [u32; 2] {
        if self.is_triangle {
            let row = ((f64::from(number as u32) * 8.0 + 1.0).root() as u32 - 1) / 2;
            return [row, number as u32 - row * (row + 1) / 2];
        }
        let (group, number) = self.per_group.split_short(number);
        let (column, row) = match (group as u32) < self.whole_groups {
            true => (number / u64::from(GROUP), number % u64::from(GROUP)),
            false => self.rows_over.split_short(number),
        };
        [GROUP * group as u32 + row as u32, column as u32]
    }

    /// There are fewer than 2^31 tiles.
    #[inline(always)]
    pub(super) fn tile(self, number: u32) -> Tile {
        let (batch, number) = self.per_matrix.split_short(number.into());
        let (batch, [row, column]) = (batch as u32, self.place(number));
        let row = u64::from(row) * u64::from(self.height);
        let column = u64::from(column) * u64::from(self.width);
        Tile {
            batch,
            start: [row, column],
            extents: [
                (self.rows - row).min(self.height.into()) as u32,
                (self.columns - column).min(self.width.into()) as u32,
            ],
            depth: if batch < self.first_batches {
                self.first_depth
            } else {
                RUN
            },
        }
    }
}
