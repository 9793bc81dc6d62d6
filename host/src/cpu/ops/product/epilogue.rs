//! Runs a product's program on finished sums, while they are in the cache.

use std::ops::Range;

use super::blocking::Block;
use super::method::{Conversion, Method};
use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::Tile;
use crate::cpu::schedule::Schedule;
use crate::plan::ProductPlan;

/// A row of this many sums is a tile by itself, so that the program reads and writes it in place.
const LONG_ROW: usize = 256;

pub(super) struct Epilogue<'s> {
    plan: &'s ProductPlan<'s>,
    evaluator: Evaluator<'s>,
    tile_len: usize,
    narrow: Option<Conversion>,
}

impl<'s> Epilogue<'s> {
    pub(super) fn new(
        schedule: &'s Schedule<'s>,
        plan: &'s ProductPlan<'s>,
        method: &Method,
    ) -> Self {
        Self {
            plan,
            evaluator: Evaluator::new(schedule, &plan.nest),
            tile_len: longest_tile(schedule),
            narrow: method.narrow,
        }
    }

    /// Stores the results for a `band` of the block's rows.
    ///
    /// # Safety
    /// The plan is sound, no other thread has the block, and `sums` holds the band's with no gaps.
    pub(super) unsafe fn finish(&mut self, sums: *mut u8, block: &Block, band: Range<usize>) {
        let (pitch, size) = (self.plan.columns(), self.plan.sum_dtype().size());
        let first = (block.first * self.plan.rows() + band.start) * pitch + block.columns.start;
        let (mut rows, mut columns) = (block.matrices * band.len(), block.columns.len());
        if let Some(narrow) = self.narrow {
            // SAFETY: there are that many sums.
            unsafe { narrow.run(sums, sums, rows * columns) };
        }
        let output = &self.plan.nest.outputs()[0];
        let has_rows = output.strides[self.plan.nest.rank - 1] == 1;
        let mut height = (self.tile_len / columns).max(1);
        if columns == pitch && (has_rows || pitch == 1) {
            (rows, columns, height) = (1, rows * columns, 1);
        } else if has_rows && columns >= LONG_ROW {
            height = 1;
        }
        for row in (0..rows).step_by(height) {
            for column in (0..columns).step_by(self.tile_len) {
                let tile = Tile {
                    first: first + row * pitch + column,
                    columns: self.tile_len.min(columns - column),
                    rows: height.min(rows - row),
                    pitch,
                };
                // SAFETY: the tile lies in the block. It has one row or whole ones, so its sums are
                // contiguous.
                unsafe { (self.evaluator).finish(sums.add((row * columns + column) * size), tile) };
            }
        }
    }
}
