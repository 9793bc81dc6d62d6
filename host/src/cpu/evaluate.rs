//! Runs a program over one tile at a time, a step at a time.

use std::mem::MaybeUninit;

use smallvec::{SmallVec, smallvec};

use super::broadcast::Cycle;
use super::gather::{Place, Tile, by_size, gather, load, scatter};
use super::line_values::LineValues;
use super::schedule::{ChunkSpace, Schedule};
use super::table_rows::TableRows;
use crate::plan::{Nest, Program, Step, Value};
use crate::simd::copy::{Loop, copy};
use crate::simd::{CHUNK, Run};

/// The most elements that [`Evaluator::evaluate`] takes. Buffers are made for the widest type, so
/// they hold more of narrow ones. Many buffers are left half empty, to stay in the L1 cache, unless
/// the steps of each line need a longer tile to pay for their calls.
pub(super) fn longest_tile(schedule: &Schedule<'_>) -> usize {
    let sizes = schedule
        .program
        .steps
        .iter()
        .map(|step| step.dtype().size());
    let has_short_lines = (2..schedule.tile_len()).contains(&schedule.line);
    let bytes = if schedule.buffers <= 3 || has_short_lines {
        8
    } else {
        4
    };
    schedule.tile_len() * (bytes / sizes.max().unwrap_or(bytes)).max(1)
}

/// One thread's buffers.
pub(super) struct Evaluator<'s> {
    schedule: &'s Schedule<'s>,
    nest: &'s Nest,
    scratch: Box<[MaybeUninit<ChunkSpace>]>,
    chunks_per_buffer: usize,
    runs: SmallVec<[Run; 16]>,
    /// By the number of the input. They are made at the first tile that needs one.
    cycles: Option<Vec<Option<Cycle>>>,
    lines: Option<LineValues>,
    table_rows: Option<Box<TableRows>>,
    /// In a finishing program, the values of its first inputs.
    provided: SmallVec<[*const u8; 2]>,
}

impl<'s> Evaluator<'s> {
    pub(super) fn new(schedule: &'s Schedule<'s>, nest: &'s Nest) -> Self {
        let chunks_per_buffer = schedule.tile_len().min(nest.len()).div_ceil(CHUNK);
        Self {
            schedule,
            nest,
            scratch: Box::new_uninit_slice(schedule.buffers * chunks_per_buffer),
            chunks_per_buffer,
            runs: smallvec![Run::at(std::ptr::null()); schedule.program.steps.len()],
            cycles: None,
            lines: LineValues::new(schedule),
            table_rows: TableRows::new(schedule, nest),
            provided: SmallVec::new(),
        }
    }

    /// Whether the program copies a table's rows and no more. It then needs no buffer but `last`.
    pub(super) fn only_copies_rows(&self) -> bool {
        (self.table_rows.as_ref())
            .is_some_and(|rows| rows.only_copies(&self.schedule.program.steps))
    }

    /// Computes every step for a tile that starts at `place`. If the last step has to write its
    /// values, it writes them to `last` where that is given.
    ///
    /// # Safety
    /// The nest's inputs are valid, the tile lies in the nest and is at most
    /// [`longest_tile`] long, and `last` holds it. If the program [only copies
    /// rows](Self::only_copies_rows) to `last`, the tile may be longer.
    pub(super) unsafe fn evaluate(&mut self, tile: Tile, place: &Place, last: Option<*mut u8>) {
        let (schedule, nest, len) = (self.schedule, self.nest, tile.len());
        let steps = &schedule.program.steps;
        let scratch = self.scratch.as_mut_ptr();
        // With two outputs, storing the first could overwrite an input that goes to the second.
        let may_borrow = nest.outputs().len() <= 1;
        if let Some(rows) = &mut self.table_rows {
            // SAFETY: the inputs are valid, and the tile lies in the nest.
            unsafe { rows.locate(schedule, nest, tile) };
        }
        for (position, step) in steps.iter().enumerate() {
            let slot = usize::from(schedule.slots[position]);
            let buffer = match last {
                Some(last) if position + 1 == steps.len() => last,
                _ => scratch.wrapping_add(slot * self.chunks_per_buffer).cast(),
            };
            let mut run = Run::at(buffer);
            // SAFETY: the inputs are valid over the tile. A buffer holds any tile, and arguments
            // are earlier steps of the right types.
            unsafe {
                if let Some(rows) = &self.table_rows
                    && rows.evaluate((position, step), tile, buffer)
                {
                    self.runs[position] = run;
                    continue;
                }
                if let Some(lines) = (self.lines.as_mut()).filter(|lines| lines.has(position)) {
                    self.runs[position] = lines.evaluate((position, step), &self.runs, len, buffer);
                    continue;
                }
                match *step {
                    Step::Scalar(..) => run = schedule.scalar(slot),
                    Step::Input(number, _) if usize::from(number) < self.provided.len() => {
                        run.start = self.provided[usize::from(number)];
                    }
                    Step::Input(number, _) => {
                        let walk = &nest.walks[usize::from(number)];
                        let direct = place.direct(walk, nest.extents(), tile);
                        match direct.filter(|_| may_borrow) {
                            Some(direct) => run.start = direct,
                            None => run = self.fetch(position, number.into(), tile, place, buffer),
                        }
                    }
                    Step::Call(function, arguments) => {
                        (function.apply)(&arguments.map(|value| self.run(value)), buffer, len);
                    }
                    Step::Load(dtype, addresses) => {
                        by_size!(dtype.size(), load(self.run(addresses).start, buffer, len));
                    }
                    Step::Fold(..) => unreachable!("a fold is of a line"),
                }
            }
            self.runs[position] = run;
        }
    }

    /// The values of an input that is not one piece of memory, for the step at `position`.
    ///
    /// # Safety
    /// As for [`Self::evaluate`], and `buffer` is the step's.
    unsafe fn fetch(
        &mut self,
        position: usize,
        number: usize,
        tile: Tile,
        place: &Place,
        buffer: *mut u8,
    ) -> Run {
        let (schedule, nest) = (self.schedule, self.nest);
        let walk = &nest.walks[number];
        // SAFETY: the inputs are valid over the nest. The buffer holds the tile, and so a chunk.
        unsafe {
            if tile.is_run() && tile.len() > CHUNK && walk.strides[..nest.rank].contains(&0) {
                if let Some(from) = place.evenly(walk, nest.extents(), tile.len(), 0)
                    && only_functions_read(schedule.program, position as Value)
                {
                    let chunk = Loop {
                        count: CHUNK,
                        from: 0,
                        to: 1,
                    };
                    by_size!(walk.source.size(), copy(&mut [chunk], from, buffer));
                    return Run {
                        start: buffer,
                        repeats: true,
                    };
                }
                let cycles = self.cycles.get_or_insert_with(|| {
                    // The walk of values that are provided leads nowhere.
                    let cycle = |(number, walk)| match number < self.provided.len() {
                        true => None,
                        false => Cycle::new(walk, nest, longest_tile(schedule)),
                    };
                    (0..).zip(&nest.walks[..nest.inputs]).map(cycle).collect()
                });
                if let Some(cycle) = &mut cycles[number] {
                    return Run::at(cycle.from(tile.first));
                }
            }
            gather(walk, nest.extents(), tile, buffer);
        }
        Run::at(buffer)
    }

    fn run(&self, value: Value) -> Run {
        self.runs[usize::from(value)]
    }

    /// The values of a result for the last tile.
    pub(super) fn result(&self, number: usize) -> Run {
        self.run(self.schedule.program.results[number])
    }

    /// Computes a tile, and stores each result in its output.
    ///
    /// # Safety
    /// As for [`Self::evaluate`]. The outputs are valid, and no other thread has this tile.
    pub(super) unsafe fn store(&mut self, tile: Tile) {
        let (program, nest) = (self.schedule.program, self.nest);
        let place = Place::of(tile.first, nest.extents());
        let ends_in_result =
            matches!(*program.results, [only] if usize::from(only) + 1 == program.steps.len());
        let direct = place
            .direct(&nest.outputs()[0], nest.extents(), tile)
            .filter(|_| ends_in_result);
        // SAFETY: the inputs are valid over the tile, and `direct` is the output's room for it.
        unsafe { self.evaluate(tile, &place, direct) };
        for (number, output) in nest.outputs().iter().enumerate() {
            let values = self.result(number);
            if direct != Some(values.start.cast_mut()) {
                // SAFETY: `values` holds the tile, and no other thread writes that part of this
                // output.
                unsafe { scatter(values, output, nest.extents(), tile) };
            }
        }
    }

    /// [`Self::store`] for a finishing program, given the reducer's `results` for the tile.
    ///
    /// # Safety
    /// As for [`Self::store`], and `results` holds the tile.
    pub(super) unsafe fn finish(&mut self, results: *const u8, tile: Tile) {
        // SAFETY: the two functions have the same requirements.
        unsafe { self.finish_parts(&[results], tile) }
    }

    /// [`Self::finish`] for a program whose first inputs are all given.
    ///
    /// # Safety
    /// As for that, of each.
    #[inline]
    pub(super) unsafe fn finish_parts(&mut self, results: &[*const u8], tile: Tile) {
        self.provided = SmallVec::from_slice(results);
        // SAFETY: `results` holds the tile, and the other conditions are those of this function.
        unsafe { self.store(tile) }
    }
}

/// Whether `value` may be a [`Run`] that repeats.
fn only_functions_read(program: &Program, value: Value) -> bool {
    let needs_all =
        |step: &Step| matches!(*step, Step::Load(_, it) | Step::Fold(_, it) if it == value);
    !program.results.contains(&value) && !program.steps.iter().any(needs_all)
}
