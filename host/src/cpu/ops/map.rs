//! Elementwise passes.

use std::cmp::Reverse;

use smallvec::SmallVec;

use super::{pixels, take};
use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::Tile;
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::{MAX_LOOPS, MapPlan, Nest, Source};
use crate::simd::CHUNK;

/// So few rows of a tile are long. They go one at a time, straight to the output, while the input
/// that they share stays in the cache.
const FEW_ROWS: usize = 4;

/// Cuts a nest into tiles, seeing it as a matrix of `height` by `width` elements.
struct Tiling {
    width: usize,
    height: usize,
    columns: usize,
    rows: usize,
}

impl Tiling {
    /// Tiles of at most `tile_len` elements that follow the output.
    fn in_order(nest: &Nest, tile_len: usize) -> Self {
        let (_, unit, width) = inner_loops(nest, tile_len / 2 + 1);
        Self {
            width,
            height: nest.len() / width,
            columns: whole_units(unit, width, tile_len),
            rows: 1,
        }
    }

    /// If an input's neighbours in memory lie in outer loops, puts those loops in its order. Tiles
    /// then have about as many rows as columns, so that both sides use whole cache lines.
    fn transposing(nest: &mut Nest, tile_len: usize) -> Option<Self> {
        let side = 1 << (tile_len.ilog2() / 2);
        let (split, unit, width) = inner_loops(nest, side);
        let inputs = nest.walks[..nest.inputs].iter();
        let (strides, neighbours) = inputs
            .filter(|walk| walk.source != Source::Counter)
            .map(|walk| {
                let strides = walk.strides.map(isize::unsigned_abs);
                let nearer =
                    (0..split).filter(|&axis| (1..strides[split]).contains(&strides[axis]));
                (strides, nearer.map(|axis| nest.extents[axis]).product())
            })
            .find(|&(_, neighbours): &(_, usize)| neighbours > 1)?;
        let mut order: SmallVec<[usize; MAX_LOOPS]> = (0..nest.rank).collect();
        order[..split].sort_by_key(|&axis| Reverse(strides[axis].wrapping_sub(1)));
        nest.reorder(&order);
        let columns = whole_units(unit, width, tile_len / neighbours.min(side));
        Some(Self {
            width,
            height: nest.len() / width,
            columns,
            rows: tile_len / columns,
        })
    }

    fn across(&self) -> usize {
        self.width.div_ceil(self.columns)
    }

    fn count(&self) -> usize {
        self.across() * self.height.div_ceil(self.rows)
    }

    fn tile(&self, number: usize) -> Tile {
        let (row, column) = (
            number / self.across() * self.rows,
            number % self.across() * self.columns,
        );
        Tile {
            first: row * self.width + column,
            columns: self.columns.min(self.width - column),
            rows: self.rows.min(self.height - row),
            pitch: self.width,
        }
    }
}

/// The fewest innermost loops that have `least` elements, or else all: the outermost of them, the
/// elements of one of its turns, and those of all its turns.
fn inner_loops(nest: &Nest, least: usize) -> (usize, usize, usize) {
    let (mut axis, mut unit) = (nest.rank - 1, 1);
    while axis > 0 && unit * nest.extents[axis] < least {
        unit *= nest.extents[axis];
        axis -= 1;
    }
    (axis, unit, unit * nest.extents[axis])
}

/// All of `width`, or else a multiple of `unit` up to `most`, in whole chunks if that can be.
fn whole_units(unit: usize, width: usize, most: usize) -> usize {
    if width <= most {
        return width;
    }
    let chunks = unit << CHUNK.ilog2().saturating_sub(unit.trailing_zeros());
    most - most % if chunks <= most { chunks } else { unit }
}

/// Runs the pass to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn map(plan: MapPlan<'_>) {
    // SAFETY: the plan is sound, and in host memory.
    if unsafe { take::run_if_it_is_one(&plan) || pixels::run_if_it_is_one(&plan) } {
        return;
    }
    let MapPlan {
        program,
        scalars,
        mut nest,
    } = plan;
    let schedule = Schedule::new(program, scalars).for_map_of(&nest);
    let tile_len = longest_tile(&schedule);
    let tiling = (nest.rank > 1)
        .then(|| Tiling::transposing(&mut nest, tile_len))
        .flatten()
        .unwrap_or_else(|| Tiling::in_order(&nest, tile_len));
    let work = tiling.rows * tiling.columns * schedule.work_per_element(&nest);
    pool::share(tiling.count(), work, &|claims| {
        let mut evaluator = Evaluator::new(&schedule, &nest);
        for number in claims.flatten() {
            let tile = tiling.tile(number);
            let height = if tile.rows <= FEW_ROWS { 1 } else { tile.rows };
            for row in (0..tile.rows).step_by(height) {
                let first = tile.first + row * tile.pitch;
                // SAFETY: the plan is sound, the tile lies in its nest, and no other thread has it.
                unsafe {
                    evaluator.store(Tile {
                        first,
                        rows: height,
                        ..tile
                    })
                };
            }
        }
    });
}
