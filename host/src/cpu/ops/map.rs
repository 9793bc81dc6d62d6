//! Elementwise passes.

use crate::cpu::evaluate::Evaluator;
use crate::cpu::gather::Tile;
use crate::cpu::pool;
use crate::cpu::schedule::Schedule;
use crate::plan::{MapPlan, Nest};

/// The columns of a transposing tile. With as many rows, both sides use whole cache lines.
const TRANSPOSED_COLUMNS: usize = 32;
/// Shorter rows are not worth a tile each.
const SHORTEST_ROW: usize = 128;

/// Cuts a nest into tiles, seeing it as a matrix of `height` by `width` elements.
struct Tiling {
    width: usize,
    height: usize,
    columns: usize,
    rows: usize,
}

impl Tiling {
    fn new(nest: &Nest, tile_len: usize, transposed: bool) -> Self {
        let inner = nest.extents[nest.rank - 1];
        let (width, columns, rows) = if transposed && inner > TRANSPOSED_COLUMNS {
            (inner, TRANSPOSED_COLUMNS, tile_len / TRANSPOSED_COLUMNS)
        } else if inner >= SHORTEST_ROW {
            (inner, tile_len.min(inner), 1)
        } else {
            (nest.len(), tile_len.min(nest.len()), 1)
        };
        Self {
            width,
            height: nest.len() / width,
            columns,
            rows,
        }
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

/// Runs the pass to its end.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(crate) unsafe fn map(plan: MapPlan<'_>) {
    let MapPlan {
        program,
        scalars,
        mut nest,
    } = plan;
    let transposed = nest.transposed_axis();
    if let Some(axis) = transposed {
        nest.move_axis(axis, nest.rank - 2);
    }
    let schedule = Schedule::new(program, scalars).for_map_of(&nest);
    let tiling = Tiling::new(&nest, schedule.tile_len(), transposed.is_some());
    let work = tiling.rows * tiling.columns * schedule.work_per_element(&nest);
    pool::share(tiling.count(), work, &|claims| {
        let mut evaluator = Evaluator::new(&schedule, &nest);
        for number in claims.flatten() {
            // SAFETY: the plan is sound, the tile lies in its nest, and no other thread has it.
            unsafe { evaluator.store(tiling.tile(number)) };
        }
    });
}
