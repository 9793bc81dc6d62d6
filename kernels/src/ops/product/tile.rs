//! Which tile of the results a block computes.

use crate::arch::wire::wired;

/// The terms in each run of a sum that is cut. This is part of the results' bits.
pub const RUN: u32 = 8192;
/// Tiles go down this many rows of them before the next column, so that the blocks that run at once
/// cover a square, and share their factors in the L2 cache.
const GROUP: u32 = 16;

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
}

wired!(Tiling {
    rows,
    columns,
    height,
    width,
    first_depth,
    first_batches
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

/// With no check for zero, which would be a branch.
#[inline(always)]
pub(super) fn split(number: u32, divisor: u32) -> (u32, u32) {
    let quotient = number / divisor.max(1);
    (quotient, number - quotient * divisor)
}

impl Tiling {
    /// The sides of a tile are powers of two, and there are fewer than 2^31 tiles.
    #[inline(always)]
    pub(super) fn tile(self, number: u32) -> Tile {
        let count = |len: u64, side: u32| ((len - 1) >> side.trailing_zeros()) as u32 + 1;
        let down = count(self.rows, self.height);
        let across = count(self.columns, self.width);
        let (batch, number) = split(number, down * across);
        let (group, number) = split(number, GROUP.min(down) * across);
        let (column, row) = split(number, GROUP.min(down - GROUP * group));
        let row = u64::from(GROUP * group + row) * u64::from(self.height);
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
