//! A program's results over tiles of any size, left in place where they are an input's elements.

use crate::cpu::evaluate::{Evaluator, longest_tile};
use crate::cpu::gather::{Place, Tile, gather};
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::Space;
use crate::plan::{Nest, Program, Step, Walk};
use crate::simd::Panel;

/// The input that a result is, if it is one.
pub(super) fn input_of<'n>(program: &Program, result: usize, nest: &'n Nest) -> Option<&'n Walk> {
    match program.steps[usize::from(program.results[result])] {
        Step::Input(number, _) => Some(&nest.walks[usize::from(number)]),
        _ => None,
    }
}

/// One thread's reader of one result.
pub(super) struct Reader<'s> {
    schedule: &'s Schedule<'s>,
    nest: &'s Nest,
    result: usize,
    evaluator: Option<Evaluator<'s>>,
    space: Space,
}

impl<'s> Reader<'s> {
    pub(super) fn new(schedule: &'s Schedule<'s>, nest: &'s Nest, result: usize) -> Self {
        Self {
            schedule,
            nest,
            result,
            evaluator: None,
            space: Space::default(),
        }
    }

    /// The tile's rows where they lie, if the elements of each are `stride` apart there.
    pub(super) fn in_place(&self, tile: Tile, stride: isize) -> Option<Panel> {
        let (walk, extents) = (
            input_of(self.schedule.program, self.result, self.nest)?,
            self.nest.extents(),
        );
        Place::of(tile.first, extents).panel(walk, extents, tile, stride)
    }

    /// The tile's rows, which last until the next read.
    ///
    /// # Safety
    /// The nest's inputs are valid, and the tile lies in it.
    pub(super) unsafe fn read(&mut self, tile: Tile) -> Panel {
        if let Some(panel) = self.in_place(tile, 1) {
            return panel;
        }
        let (schedule, nest) = (self.schedule, self.nest);
        let size = (schedule.program).size_of(schedule.program.results[self.result]);
        let buffer = self.space.at(0, tile.len() * size);
        let panel = Panel::packed(buffer, tile.columns * size);
        if let Some(walk) = input_of(schedule.program, self.result, nest) {
            // SAFETY: the walk is valid over the tile, and the buffer holds it.
            unsafe { gather(walk, nest.extents(), tile, buffer) };
            return panel;
        }
        let evaluator = (self.evaluator).get_or_insert_with(|| Evaluator::new(schedule, nest));
        let tile = match tile.is_run() {
            true => Tile::run(tile.first, tile.len()),
            false => tile,
        };
        // Long rows go one at a time, so that the program reads its inputs in place.
        let most = match evaluator.only_copies_rows() {
            // So that many rows are on their way from memory at once.
            true => 8 * tile.len(),
            false => longest_tile(schedule),
        };
        let height = if 8 * tile.columns <= most {
            most / tile.columns
        } else {
            1
        };
        for row in (0..tile.rows).step_by(height) {
            for column in (0..tile.columns).step_by(most) {
                let part = Tile {
                    first: tile.first + row * tile.pitch + column,
                    columns: most.min(tile.columns - column),
                    rows: height.min(tile.rows - row),
                    ..tile
                };
                let place = Place::of(part.first, nest.extents());
                // SAFETY: the part lies in the tile and is short enough, and the buffer has its room.
                unsafe {
                    let out = buffer.add((row * tile.columns + column) * size);
                    evaluator.evaluate(part, &place, Some(out));
                    let values = evaluator.result(self.result).start;
                    if values != out {
                        out.copy_from_nonoverlapping(values, part.len() * size);
                    }
                }
            }
        }
        panel
    }
}
