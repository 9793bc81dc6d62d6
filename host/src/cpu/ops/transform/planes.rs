//! Lines as planes of real and imaginary parts, which go back and forth between two buffers.
//!
//! This is Stockham's order, in two forms. While a line's remaining points are the longer side, they lie
//! side by side. After one transposition its finished frequencies do, and other lines' beside those.

use std::ops::Range;

use crate::Result;
use crate::cpu::pool;
use crate::plan::transform::{Step, Table};
use crate::simd::copy::{Loop, by_size, copy};
use crate::simd::transform::{Butterflies, Kernel, Kernels, MOST_LANES};
use crate::sys::allocation::HostBuffer;

/// The butterflies of a run that one thread takes at a time, where several share a line.
const PIECE: usize = 1024;

pub(super) struct Planes {
    _memory: HostBuffer,
    /// The real parts that hold the lines, and the other buffer's.
    held: usize,
    spare: usize,
    /// In bytes.
    plane: usize,
    size: usize,
    /// Whether all threads work on them.
    pub(super) is_shared: bool,
}

impl Planes {
    /// Room for `points` whose parts have `size` bytes.
    pub(super) fn new(points: usize, size: usize, is_shared: bool) -> Result<Self> {
        // A kernel may run a vector past the end. The rest keeps the planes out of each other's cache sets.
        let plane = ((points + MOST_LANES) * size).next_multiple_of(64) + 256;
        let memory = HostBuffer::new(4 * plane, true)?;
        Ok(Self {
            held: memory.address(),
            spare: memory.address() + 2 * plane,
            _memory: memory,
            plane,
            size,
            is_shared,
        })
    }

    /// The two parts of a point.
    pub(super) fn parts(&self, point: usize) -> [*mut u8; 2] {
        [0, self.plane].map(|part| (self.held + part + point * self.size) as *mut u8)
    }

    /// Calls `work` with ranges that cover `0..items`, each of which has about this many points.
    fn for_each(&self, items: usize, points: usize, work: impl Fn(Range<usize>) + Sync) {
        match self.is_shared {
            true => pool::share(items, 4 * self.size * points, &|claims| {
                claims.for_each(&work)
            }),
            false => work(0..items),
        }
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
        let (long, short) = if rows > columns {
            (down, across)
        } else {
            (across, down)
        };
        let (side, size) = (kernels.lanes, self.size);
        let square = kernels.square.filter(|_| short.count >= side);
        // The last band takes the rest, so that its last square can overlap the one before.
        let bands = (long.count / MOST_LANES).max(1);
        self.for_each(bands, MOST_LANES * short.count, |own| {
            let first = own.start * MOST_LANES;
            let count = if own.end == bands {
                long.count
            } else {
                own.end * MOST_LANES
            } - first;
            let starts = |count: usize| {
                (0..count)
                    .step_by(side)
                    .map(move |start| start.min(count - side))
            };
            for part in [0, self.plane] {
                let at = |along: usize, across: usize| {
                    let offset = |of_long: isize, of_short: isize| {
                        part + ((first + along) * of_long as usize + across * of_short as usize)
                            * size
                    };
                    (
                        (self.held + offset(long.from, short.from)) as *const u8,
                        (self.spare + offset(long.to, short.to)) as *mut u8,
                    )
                };
                let Some(square) = square else {
                    let (from, to) = at(0, 0);
                    // SAFETY: the bands are in the matrix, and no other thread has them.
                    unsafe { by_size!(size, copy(&mut [Loop { count, ..long }, short], from, to)) };
                    continue;
                };
                for along in starts(count) {
                    for (from, to) in starts(short.count).map(|across| at(along, across)) {
                        // SAFETY: the square is in those bands.
                        unsafe { square((from, columns * size), (to, rows * size)) };
                    }
                }
            }
        });
        std::mem::swap(&mut self.held, &mut self.spare);
    }

    /// Runs one step over `lines` lines. Unless `is_turned`, there is one, and `rest` fills a vector.
    /// Meanwhile, as many bytes as the lines have start to load from `ahead`.
    ///
    /// # Safety
    /// The planes hold the lines, `table` is the address of the steps' tables, and `kernel` is for this
    /// step and this processor.
    pub(super) unsafe fn step(
        &mut self,
        (step, kernel): &(Step, Kernel),
        (table, ahead): (usize, usize),
        lines: usize,
        is_turned: bool,
    ) {
        let (
            size,
            Step {
                radix,
                done,
                rest,
                tables,
            },
        ) = (self.size, *step);
        let (width, fine) = (done * lines, tables[0].map_or(1, |table| table.columns));
        // Each run is some butterflies that lie side by side.
        let (runs, count, from_step, to_step) = match is_turned {
            true => (rest, width, rest * width, width),
            false => (done * rest / fine, fine, rest, done * rest),
        };
        let pieces = if self.is_shared {
            (count / PIECE).max(1)
        } else {
            1
        };
        let (mut piece, per_row) = (count / pieces, if is_turned { fine } else { rest / fine });
        if pieces > 1 {
            piece -= piece % MOST_LANES;
        }
        self.for_each(runs * pieces, radix * piece, |items| {
            let (mut run, mut nth) = (items.start / pieces, items.start % pieces);
            let (mut row, mut column) = (run / per_row, run % per_row);
            for _ in items {
                let first = nth * piece;
                let (from, to, columns) = match is_turned {
                    true => (run * width, run * radix * width, [column, row]),
                    false => (row * radix * rest + column * fine, run * fine, [0, column]),
                };
                let at = |own: Table, part: usize| (table + (own.start + part) * size) as *const u8;
                let butterflies = Butterflies {
                    count: if nth + 1 == pieces {
                        count - first
                    } else {
                        piece
                    },
                    from: (
                        (self.held + (from + first) * size) as *const u8,
                        from_step * size,
                    ),
                    to: (
                        (self.spare + (to + first) * size) as *mut u8,
                        to_step * size,
                    ),
                    plane: self.plane,
                    fine: tables[0].map(|own| (at(own, columns[0]), fine * size)),
                    coarse: tables[1].map(|own| at(own, columns[1] * 2 * (radix - 1))),
                    has_own_columns: !is_turned,
                    ahead: (ahead + 2 * size * radix * (run * count + first)) as *const u8,
                };
                // SAFETY: the butterflies are in the planes, and no other thread has them. Runs that are
                // shorter than a vector are one thread's, and each overwrites what the last wrote past its end.
                unsafe { kernel(&butterflies) };
                nth += 1;
                if nth == pieces {
                    (run, nth, column) = (run + 1, 0, column + 1);
                    if column == per_row {
                        (row, column) = (row + 1, 0);
                    }
                }
            }
        });
        std::mem::swap(&mut self.held, &mut self.spare);
    }
}
