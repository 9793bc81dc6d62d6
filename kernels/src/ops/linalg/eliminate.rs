//! Gaussian elimination. A lane holds a row.

use super::memory::{Board, Matrix, of_index, sign};
use super::{Field, Kernel, Task, advanced, line};
use crate::arch::gpu::opaque;
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;
use crate::scalar::Stored;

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

/// The `nth` listed row, or one past the last row.
///
/// # Safety
/// The list is valid.
#[inline(always)]
unsafe fn row_of<F: Field>(source: Matrix, listed: Matrix, nth: u32) -> u32 {
    match nth {
        _ if listed.rows == 0 => nth,
        // SAFETY: the list is valid.
        _ if nth < listed.rows => unsafe { listed.index::<F>(nth) },
        _ => source.rows,
    }
}

/// Above 0, and in the order of the extents' first 24 bits, with NaN on top. The low byte is left free.
#[inline(always)]
fn merit<F: Field>(value: F) -> u32 {
    let (extent, dropped) = (value.extent(), 8 * size_of::<F::Real>() - 24);
    let bits = match extent >= F::Real::NOTHING {
        true => extent.to_register().div_ceil(1 << dropped) as u32,
        false => 1 << 23,
    };
    (bits + 1) << 8
}

/// Shows the first `len` of `values`, where the board's later elements are already 0. Up to three more go
/// with the last vector and are cleared again, which is far less work than a choice for each.
///
/// # Safety
/// The board has room for those, and is this lane's.
#[inline(always)]
unsafe fn show<F: Field, const N: usize>(board: Board<F>, values: [F; N], len: u32) {
    // SAFETY: they exist.
    unsafe {
        repeat::<N>(inlined!(|first| {
            if first % 4 == 0 && (first as u32) < len {
                board.set_line::<4>(
                    first as u32,
                    line(inlined!(|nth| values[(first + nth) % N])),
                );
            }
        }));
        repeat::<3>(inlined!(|nth| board.set(len + nth as u32, F::NOTHING)));
    }
}

impl Kernel for Eliminate {
    const NAME: &'static str = "eliminate";

    fn board_len(size: usize, _: usize) -> usize {
        size + 3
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
                row.index = row_of::<F>(source, listed, task.part * seat.lanes + lane);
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
                    (FREE, false) if step < source.columns => merit(row.values[0]) | (255 - lane),
                    (FREE, true) if step < source.columns => 511 - lane,
                    _ => 0,
                }));
                team.each(inlined!(|lane, row| {
                    if best != 0 && lane == 255 - u32::from(best as u8) {
                        row.position = step;
                        if is_shifted {
                            let pivot = row.values[0].to_parts()[0];
                            row.values[0] = F::of_real(pivot + sign(pivot));
                        }
                        show(board, row.values, N as u32 - step);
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

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([source, listed, pivots, factors], lanes) = (task.matrices, seat.lanes as usize);
        let pivots = pivots.below(task.part * source.columns);
        // SAFETY: the requirements are those of `run`, and the same elements are read and written.
        unsafe {
            if N < super::WIDEST || task.options[0] != 0 {
                return Self::run::<F, N>(task, seat);
            }
            let index =
                |lane: usize| row_of::<F>(source, listed, task.part * seat.lanes + lane as u32);
            let (shares, columns) =
                crate::arch::team::room(seat, (N + 1) * lanes, F::NOTHING).split_at_mut(lanes);
            let mut positions = [ABSENT; super::MOST_LANES];
            let positions = &mut positions[..lanes];
            for (lane, position) in positions.iter_mut().enumerate() {
                let row = index(lane);
                *position = if row < source.rows { FREE } else { ABSENT };
                for (nth, column) in columns.chunks_mut(lanes).enumerate() {
                    column[lane] = source.get(row, nth as u32);
                }
            }
            for step in 0..N {
                let (mut best, own) = (0, step * lanes..(step + 1) * lanes);
                for (lane, (&value, &position)) in
                    columns[own.clone()].iter().zip(&*positions).enumerate()
                {
                    let is_free = (position == FREE) & (step < source.columns as usize);
                    best = best.max(if is_free {
                        merit(value) | (255 - lane as u32)
                    } else {
                        0
                    });
                }
                let mut pivot = [F::NOTHING; N];
                if best != 0 {
                    let lane = 255 - usize::from(best as u8);
                    positions[lane] = step as u32;
                    (step..N).for_each(|nth| pivot[nth] = columns[nth * lanes + lane]);
                }
                for ((share, value), &position) in
                    shares.iter_mut().zip(&mut columns[own]).zip(&*positions)
                {
                    let (is_free, factor) = (
                        (position == FREE) & (best != 0),
                        value.over_pivot(pivot[step]),
                    );
                    (*share, *value) = if is_free {
                        (factor, factor)
                    } else {
                        (F::NOTHING, *value)
                    };
                }
                for (nth, column) in columns.chunks_mut(lanes).enumerate() {
                    if nth != step {
                        for (value, &share) in column.iter_mut().zip(&*shares) {
                            *value = value.less_product(share, pivot[nth]);
                        }
                    }
                }
            }
            (0..source.columns).for_each(|nth| pivots.set(nth, 0, of_index::<F>(source.rows)));
            for (lane, &position) in positions.iter().enumerate().filter(|own| *own.1 < FREE) {
                pivots.set(position, 0, of_index::<F>(index(lane)));
                (0..N)
                    .for_each(|nth| factors.set(position, nth as u32, columns[nth * lanes + lane]));
            }
        }
    }
}
