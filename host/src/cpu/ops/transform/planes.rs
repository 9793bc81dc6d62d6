//! Lines as planes of real and imaginary parts, which go back and forth between two buffers.
//!
//! This is Stockham's order, in two forms. While a line's remaining points are the longer side, they lie
//! side by side. After one transposition its finished frequencies do, and other lines' beside those.

use std::ops::Range;

use crate::Result;
use crate::plan::transform::{Step, Table};
use crate::simd::copy::{Loop, by_size, copy};
use crate::simd::transform::{Ahead, Butterflies, Kernel, Kernels, MOST_LANES, Rows};
use crate::sys::allocation::HostBuffer;

/// What planes hold during a step.
#[derive(Clone, Copy)]
pub(super) enum Form {
    /// Of one line, `count` points from `first` on in each row of `pitch`. They fill a vector, and lie in one
    /// round of the first table's columns.
    Columns {
        first: usize,
        count: usize,
        pitch: usize,
    },
    /// This many lines, after the transposition.
    Turned(usize),
}

pub(super) struct Planes {
    memory: HostBuffer,
    /// The real parts that hold the lines, and the other buffer's.
    held: usize,
    spare: usize,
    /// In bytes.
    plane: usize,
    size: usize,
}

impl Planes {
    /// The bytes of a plane for `points` whose parts have `size` bytes.
    pub(super) fn bytes(points: usize, size: usize) -> usize {
        // A kernel may run a vector past the end. The rest keeps the planes out of each other's cache sets.
        ((points + MOST_LANES) * size).next_multiple_of(64) + 256
    }

    pub(super) fn new(points: usize, size: usize) -> Result<Self> {
        let plane = Self::bytes(points, size);
        let memory = HostBuffer::new(4 * plane, true)?;
        Ok(Self {
            held: memory.address(),
            spare: memory.address() + 2 * plane,
            memory,
            plane,
            size,
        })
    }

    /// Takes two planes at `address` as the buffer that holds the lines.
    pub(super) fn hold(&mut self, address: usize) {
        (self.held, self.spare) = (address, self.memory.address());
    }

    /// The two parts of a point.
    pub(super) fn parts(&self, point: usize) -> [*mut u8; 2] {
        [0, self.plane].map(|part| (self.held + part + point * self.size) as *mut u8)
    }

    /// # Safety
    /// The planes have room for these.
    pub(super) unsafe fn zero(&mut self, points: Range<usize>) {
        for part in self.parts(points.start) {
            // SAFETY: they are in the planes.
            unsafe { part.write_bytes(0, points.len() * self.size) };
        }
    }

    /// # Safety
    /// The planes hold a matrix of this shape, and this processor has the kernels.
    pub(super) unsafe fn transpose(&mut self, rows: usize, columns: usize, kernels: Kernels) {
        if rows == 1 || columns == 1 {
            return;
        }
        let to = [self.spare, self.spare + self.plane];
        // SAFETY: the other buffer has as much room.
        unsafe { self.transpose_to(to, 0..rows, columns, kernels) };
        std::mem::swap(&mut self.held, &mut self.spare);
    }

    /// Writes the transpose of some `rows` to two planes, with no gaps.
    ///
    /// # Safety
    /// These planes hold the rows, the others have room, and this processor has the kernels.
    pub(super) unsafe fn transpose_to(
        &self,
        to: [usize; 2],
        rows: Range<usize>,
        columns: usize,
        kernels: Kernels,
    ) {
        let (from, rows) = (self.parts(rows.start * columns), rows.len());
        let down = Loop {
            count: rows,
            from: columns as isize,
            to: 1,
        };
        let across = Loop {
            count: columns,
            from: 1,
            to: rows as isize,
        };
        let [long, short] = if rows > columns {
            [down, across]
        } else {
            [across, down]
        };
        let (size, transpose) = (
            self.size,
            kernels.transpose.filter(|_| short.count >= kernels.lanes),
        );
        for (from, to) in from.into_iter().zip(to.map(|to| to as *mut u8)) {
            // SAFETY: both sides have the matrix.
            unsafe {
                match transpose {
                    Some(transpose) => transpose(
                        Rows::even(from, columns * size),
                        Rows::even(to, rows * size),
                        [rows, columns],
                    ),
                    None => by_size!(size, copy(&mut [long, short], from, to)),
                }
            }
        }
    }

    /// The rows of both planes by turns, where they have `lines` side by side.
    pub(super) fn by_turns(&self, lines: usize) -> Rows {
        Rows {
            start: self.held as *mut u8,
            steps: [self.plane, lines * self.size],
        }
    }

    /// Nothing to load.
    pub(super) fn idle(&self) -> Ahead {
        Ahead {
            start: self.held,
            rate: 0,
        }
    }

    /// Runs one step, while what is `ahead` starts to load.
    ///
    /// # Safety
    /// The planes hold `form`, `table` is the address of the steps' tables, and `kernel` is for this
    /// step and this processor.
    pub(super) unsafe fn step(
        &mut self,
        (step, kernel): &(Step, Kernel),
        (table, ahead): (usize, [Ahead; 2]),
        form: Form,
    ) {
        let Step {
            radix,
            done,
            rest,
            tables,
        } = *step;
        let (size, fine) = (self.size, fine_columns(step));
        let at = |own: Table, part: usize| (table + (own.start + part) * size) as *const u8;
        // A run is `count` butterflies that lie side by side. Each side has its first point, and the points to the next.
        let run =
            |nth: usize, count: usize, from: [usize; 2], to: [usize; 2], columns: [usize; 2]| {
                let butterflies = Butterflies {
                    count,
                    from: ((self.held + from[0] * size) as *const u8, from[1] * size),
                    to: ((self.spare + to[0] * size) as *mut u8, to[1] * size),
                    plane: self.plane,
                    fine: tables[0].map(|own| (at(own, columns[0]), fine * size)),
                    coarse: tables[1].map(|own| at(own, columns[1] * 2 * (radix - 1))),
                    has_own_columns: matches!(form, Form::Columns { .. }),
                    ahead: ahead.map(|own| own.after(radix * nth * count)),
                };
                // SAFETY: the butterflies are in the planes. Turned runs may be shorter than a vector, and each
                // overwrites what the last wrote past its end.
                unsafe { kernel(&butterflies) };
            };
        match form {
            Form::Columns {
                first,
                count,
                pitch,
            } => {
                let rows = rest / pitch;
                for row in 0..rows {
                    let place = row * pitch + first;
                    for earlier in 0..done {
                        let nth = earlier * rows + row;
                        let from = [(earlier * radix * rows + row) * count, rows * count];
                        run(
                            nth,
                            count,
                            from,
                            [nth * count, done * rows * count],
                            [place % fine, place / fine],
                        );
                    }
                }
            }
            Form::Turned(lines) => {
                let count = done * lines;
                for coarse in 0..rest / fine {
                    for column in 0..fine {
                        let nth = coarse * fine + column;
                        run(
                            nth,
                            count,
                            [nth * count, rest * count],
                            [nth * radix * count, count],
                            [column, coarse],
                        );
                    }
                }
            }
        }
        std::mem::swap(&mut self.held, &mut self.spare);
    }
}

/// The columns of a step's first table.
pub(super) fn fine_columns(step: &Step) -> usize {
    step.tables[0].map_or(1, |table| table.columns)
}
