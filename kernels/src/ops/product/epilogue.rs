//! Takes a tile's sums from shared memory to the formula. The loop is rolled, so that the formula
//! is compiled once, whatever the tile's size.

use super::tile::{Tile, split};
use crate::arch::current::rolled;
use crate::arch::wire::wired;

/// Rows of sums in shared memory, and how threads share them.
#[derive(Clone, Copy)]
pub(super) struct Epilogue {
    /// The bytes of a sum, and those from one row to the next.
    pub(super) size: u32,
    pub(super) pitch: u32,
    /// The neighbours in a row that a thread takes, and the threads that cover a row.
    pub(super) lanes: u32,
    pub(super) threads_across: u32,
    /// The rows that a thread takes in one call of the hole.
    pub(super) rows_at_once: u32,
    pub(super) threads: u32,
}

wired!(Epilogue {
    size,
    pitch,
    lanes,
    threads_across,
    rows_at_once,
    threads
});

/// The first of the sums that a thread takes at once.
#[derive(Clone, Copy)]
pub(super) struct Piece {
    batch: u32,
    row: u64,
    column: u64,
    /// The tile's rows from this one on.
    rows_left: u32,
    address: u32,
}

wired!(Piece {
    batch,
    row,
    column,
    rows_left,
    address
});

impl Epilogue {
    /// The share of `thread` in the sums of `tile`, which lie from `address`.
    #[inline(always)]
    pub(super) fn run(self, tile: Tile, address: u32, thread: u32, store: impl Fn(Piece)) {
        let ([rows, columns], mut piece) = (tile.extents, thread);
        loop {
            let (down, across) = split(piece, self.threads_across);
            let (row, column) = (down * self.rows_at_once, across * self.lanes);
            if row >= rows {
                break;
            }
            if column < columns {
                store(Piece {
                    batch: tile.batch,
                    row: tile.start[0] + u64::from(row),
                    column: tile.start[1] + u64::from(column),
                    rows_left: rows - row,
                    address: address + row * self.pitch + column * self.size,
                });
            }
            piece = rolled(piece + self.threads);
        }
    }
}
