//! Loads of a table's rows that lie along the innermost loop. The address of each row is computed once,
//! and its elements are copied together.

use smallvec::{SmallVec, smallvec};

use super::gather::{Tile, by_size, gather, load};
use super::schedule::Schedule;
use super::stack::Space;
use crate::plan::gather::SHORTEST_ROW;
use crate::plan::{Nest, Step, Value};
use crate::simd::{self, Run};

/// The processor can't foresee the rows, so this many bytes at the start of each are asked for early.
const PREFETCHED_BYTES: usize = 512;
const CACHE_LINE: usize = 64;
/// How many rows ahead that happens.
const AHEAD: usize = 8;

/// For what a step's values are needed.
#[derive(Clone, Copy, Default)]
struct Need {
    rows: bool,
    elements: bool,
}

/// One thread's values of the steps that lead to such rows, for a tile.
pub(super) struct TableRows {
    needs: SmallVec<[Need; 16]>,
    /// Whether a step gives the addresses of whole rows.
    is_row: SmallVec<[bool; 16]>,
    values: Space,
    runs: SmallVec<[Run; 16]>,
    /// The elements of a row.
    width: usize,
}

impl TableRows {
    /// `None` if the program loads no such rows.
    #[inline]
    pub(super) fn new(schedule: &Schedule<'_>, nest: &Nest) -> Option<Box<Self>> {
        let has_table = nest.walks.iter().any(|walk| walk.source.is_table());
        (has_table && nest.rank > 1).then(|| Self::find(schedule, nest))?
    }

    fn find(schedule: &Schedule<'_>, nest: &Nest) -> Option<Box<Self>> {
        let (program, inner) = (schedule.program, nest.rank - 1);
        let (steps, loops) = (&program.steps, nest.changing_loops(program));
        let stays = |value: Value| loops[usize::from(value)] >> inner & 1 == 0;
        let mut is_row = SmallVec::<[bool; 16]>::new();
        for step in steps {
            is_row.push(match (*step, step.as_displacement()) {
                (Step::Input(number, _), _) => {
                    let walk = &nest.walks[usize::from(number)];
                    walk.source.is_table() && walk.strides[inner] == 1
                }
                (_, Some([index, step, start])) => {
                    stays(index) && stays(step) && is_row[usize::from(start)]
                }
                _ => false,
            });
        }
        let mut needs: SmallVec<[Need; 16]> = smallvec![Need::default(); steps.len()];
        (program.results.iter()).for_each(|&result| needs[usize::from(result)].elements = true);
        for (position, step) in steps.iter().enumerate().rev() {
            needs[position].elements |= matches!(step, Step::Fold(..) | Step::Scalar(..));
            let Need { rows, elements } = needs[position];
            for argument in step.arguments().iter().map(|&value| usize::from(value)) {
                let loads_rows = matches!(step, Step::Load(..)) && is_row[argument];
                needs[argument].rows |= rows || loads_rows;
                needs[argument].elements |= elements && !loads_rows;
            }
        }
        let width = nest.extents[inner];
        (width >= SHORTEST_ROW && needs.iter().any(|need| need.rows)).then(|| {
            Box::new(Self {
                runs: smallvec![Run::at(std::ptr::null()); steps.len()],
                values: Space::default(),
                needs,
                is_row,
                width,
            })
        })
    }

    /// Whether the last step loads rows, and is all that goes element by element.
    pub(super) fn only_copies(&self, steps: &[Step]) -> bool {
        let mut needed = (0..steps.len())
            .filter(|&it| self.needs[it].elements && !matches!(steps[it], Step::Scalar(..)));
        needed.next() == Some(steps.len() - 1) && matches!(steps.last(), Some(Step::Load(..)))
    }

    /// The rows that a tile touches, as a tile of the outer loops. Also gives the tile itself, as one
    /// run if it is one.
    fn touched(&self, tile: Tile) -> (Tile, Tile) {
        let tile = if tile.is_run() {
            Tile::run(tile.first, tile.len())
        } else {
            tile
        };
        let rows = Tile {
            first: tile.first / self.width,
            columns: (tile.first % self.width + tile.columns).div_ceil(self.width),
            rows: tile.rows,
            pitch: tile.pitch / self.width,
        };
        (rows, tile)
    }

    /// Computes the addresses of the rows that a tile touches.
    ///
    /// # Safety
    /// The schedule and the nest are its own, the inputs are valid, and the tile lies in the nest.
    pub(super) unsafe fn locate(&mut self, schedule: &Schedule<'_>, nest: &Nest, tile: Tile) {
        let (rows, _) = self.touched(tile);
        let (len, outer) = (rows.len(), &nest.extents[..nest.rank - 1]);
        let pitch = len * size_of::<u64>();
        let values = self.values.at(0, self.needs.len() * pitch);
        for (position, step) in schedule.program.steps.iter().enumerate() {
            let buffer = values.wrapping_add(position * pitch);
            let of = |value: Value| self.runs[usize::from(value)];
            let mut run = Run::at(buffer);
            // SAFETY: each step has room for a value of each row, which is that of the row's first
            // element. Its arguments are earlier steps of the right types.
            unsafe {
                match *step {
                    _ if !self.needs[position].rows => {}
                    Step::Scalar(..) => run = schedule.scalar(schedule.slots[position].into()),
                    Step::Input(number, _) => {
                        gather(&nest.walks[usize::from(number)], outer, rows, buffer)
                    }
                    Step::Call(function, arguments) => {
                        (function.apply)(&arguments.map(of), buffer, len)
                    }
                    Step::Load(dtype, addresses) => {
                        by_size!(dtype.size(), load(of(addresses).start, buffer, len))
                    }
                    Step::Fold(..) => unreachable!("a fold changes along every loop"),
                }
            }
            self.runs[position] = run;
        }
    }

    /// Does a step's work for the tile that was located, unless that has to go element by element.
    /// Returns whether it did.
    ///
    /// # Safety
    /// As for [`Self::locate`], and `buffer` holds the step's values for the tile.
    pub(super) unsafe fn evaluate(
        &self,
        (position, step): (usize, &Step),
        tile: Tile,
        mut buffer: *mut u8,
    ) -> bool {
        let (size, addresses) = match *step {
            Step::Load(dtype, it)
                if self.needs[position].elements && self.is_row[usize::from(it)] =>
            {
                (dtype.size(), self.runs[usize::from(it)].start)
            }
            _ => return !self.needs[position].elements,
        };
        let (rows, tile) = self.touched(tile);
        // SAFETY: `locate` put down an address for each row.
        let addresses = unsafe { std::slice::from_raw_parts(addresses.cast::<u64>(), rows.len()) };
        let skipped = tile.first % self.width;
        let prefetch = |&address: &u64| {
            let bytes = (self.width.min(tile.columns) * size).min(PREFETCHED_BYTES);
            let first = address as usize + if rows.columns == 1 { skipped * size } else { 0 };
            (first..first + bytes)
                .step_by(CACHE_LINE)
                .for_each(|at| simd::prefetch(at as *const u8));
        };
        addresses.iter().take(AHEAD).for_each(prefetch);
        let mut ahead = addresses.iter().skip(AHEAD);
        for run in addresses.chunks(rows.columns) {
            let (mut column, mut left) = (skipped, tile.columns);
            for &address in run {
                ahead.next().into_iter().for_each(prefetch);
                let count = left.min(self.width - column);
                // SAFETY: these are elements of the row, and the buffer holds the tile.
                unsafe {
                    buffer.copy_from_nonoverlapping(
                        (address as *const u8).add(column * size),
                        count * size,
                    );
                    buffer = buffer.add(count * size);
                }
                (column, left) = (0, left - count);
            }
        }
        true
    }
}
