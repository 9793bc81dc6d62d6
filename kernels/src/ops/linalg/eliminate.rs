//! Gaussian elimination. A lane holds a row.

use super::memory::{Board, of_index, sign};
use super::{Field, Kernel, Task, advanced, line};
use crate::arch::gpu::opaque;
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;
use crate::scalar::cast;

/// Picks as many pivot rows as there are columns, by partial pivoting among a row for each lane.
///
/// It reads a matrix of up to `N` columns, and a list of its rows, which stands for all if it is empty.
/// Each part takes the next rows of that. It writes the list of its pivots after those of earlier parts,
/// and if there is a matrix for that, their L and U.
///
/// With option 0 it does not pivot, but first moves each pivot 1 further from 0.
pub struct Eliminate;

/// In place of a row's position among the pivots.
const FREE: u32 = u32::MAX - 1;
const ABSENT: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Row<F, const N: usize> {
    /// From the step's column on, and then the finished ones.
    values: [F; N],
    index: u32,
    position: u32,
}

/// Above 0, and in the order of the extents, with NaN on top. The low byte is left free.
#[inline(always)]
fn merit<F: Field>(value: F) -> u64 {
    let extent: f64 = cast(value.extent());
    let bits = if extent.is_nan() {
        u64::MAX >> 1
    } else {
        extent.to_bits()
    };
    (bits.div_ceil(1 << 9) + 1) << 8
}

impl Kernel for Eliminate {
    const NAME: &'static str = "eliminate";

    fn board_len(size: usize, _: usize) -> usize {
        size
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([source, listed, pivots, factors], is_shifted) = (task.matrices, task.options[0] != 0);
        let (board, pivots) = (
            Board::<F>::of(seat),
            pivots.below(task.part * source.columns),
        );
        // SAFETY: one lane writes the board, a phase before it is read. Each pivot has its own position.
        unsafe {
            let mut team = Team::new(
                seat,
                Row {
                    values: [F::NOTHING; N],
                    index: 0,
                    position: ABSENT,
                },
            );
            team.each(inlined!(|lane, row| {
                row.index = match task.part * seat.lanes + lane {
                    nth if listed.rows == 0 => nth,
                    nth if nth < listed.rows => listed.index::<F>(nth),
                    _ => source.rows,
                };
                row.values = line(inlined!(|nth| source.get(row.index, nth as u32)));
                row.position = if row.index < source.rows {
                    FREE
                } else {
                    ABSENT
                };
                if lane < source.columns {
                    pivots.set(lane, 0, of_index::<F>(source.rows));
                }
            }));
            // Unrolled, it would take seconds to assemble.
            for step in 0..opaque(N as u32) {
                let best = team.highest(inlined!(|lane, row| match (row.position, is_shifted) {
                    (FREE, false) if step < source.columns =>
                        merit(row.values[0]) | u64::from(255 - lane),
                    (FREE, true) if step < source.columns => u64::from(511 - lane),
                    _ => 0,
                }));
                team.each(inlined!(|lane, row| {
                    if best != 0 && lane == 255 - u32::from(best as u8) {
                        row.position = step;
                        if is_shifted {
                            let pivot = row.values[0].to_parts()[0];
                            row.values[0] = F::of_real(pivot + sign(pivot));
                        }
                        let is_left = |nth: usize| step < (N - nth) as u32;
                        board.set_line::<N>(
                            0,
                            line(inlined!(|nth| if is_left(nth) {
                                row.values[nth]
                            } else {
                                F::NOTHING
                            })),
                        );
                    }
                }));
                team.each(inlined!(|_, row| {
                    let (pivot, first) = (board.line::<N>(0), row.values[0]);
                    let is_free = (row.position == FREE) & (best != 0);
                    let factor = if is_free {
                        first.over_pivot(pivot[0])
                    } else {
                        F::NOTHING
                    };
                    row.values = advanced(
                        row.values,
                        factor,
                        pivot,
                        if is_free { factor } else { first },
                    );
                }));
            }
            team.each(inlined!(|_, row| {
                if row.position < FREE {
                    pivots.set(row.position, 0, of_index::<F>(row.index));
                    repeat::<N>(inlined!(|nth| factors.set(
                        row.position,
                        nth as u32,
                        row.values[nth]
                    )));
                }
            }));
        }
    }
}
