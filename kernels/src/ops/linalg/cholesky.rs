//! Cholesky's factorisation of a narrow panel. A lane holds a row.

use super::field::Pivot;
use super::memory::Board;
use super::share::Share;
use super::{Field, Kernel, Task, advanced, line, pitch};
use crate::arch::Ieee;
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;
use crate::ops::transform::Lanes;

/// Reads up to `N` columns from their diagonal down, and writes those of the factor to another matrix. A pivot
/// that is not positive stays on the diagonal.
///
/// Each part factors the first `N` rows, and as many of the others as option 0 says. On a GPU it has a lane for each.
pub struct Cholesky;

/// An element over its column's pivot.
#[inline(always)]
fn multiplier<F: Field>(element: F, pivot: Pivot<F::Real>) -> F {
    let [re, im] = element.to_parts();
    F::of_parts([pivot.divide(re), pivot.divide(im)])
}

/// What goes on the diagonal, and what the rest of the column is multiplied by.
#[inline(always)]
fn root_and_scale<F: Field>(pivot: F::Real) -> [F::Real; 2] {
    let root = if pivot > F::Real::NOTHING {
        pivot.root()
    } else {
        pivot
    };
    [root, F::Real::constant(1.0) / root]
}

/// An element of the factor.
#[inline(always)]
fn finished<F: Field>(element: F, (row, column): (u32, u32), [root, scale]: [F::Real; 2]) -> F {
    let on_or_above = if row == column {
        F::of_real(root)
    } else {
        F::NOTHING
    };
    if row > column {
        element.scaled(scale)
    } else {
        on_or_above
    }
}

impl Kernel for Cholesky {
    const NAME: &'static str = "cholesky";

    fn board_len(size: usize, lanes: usize) -> usize {
        size * (pitch(lanes) + 2)
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([source, factor, ..], width) = (task.matrices, N as u32);
        let board = Board::<F>::of(seat);
        // On the way in, the rows. Then each column from its diagonal down, conjugated, before it is scaled.
        let given = |row: u32| board.from(row * (width + 1));
        let column = |nth: u32| board.from(nth * pitch(seat.lanes as usize) as u32);
        let roots = |nth: u32| column(width).retyped::<F::Real>().from(2 * nth);
        // The rows past the square are a warp's own, and lie so much further down in the matrices.
        let skipped = |lane: u32| {
            if lane < width {
                0
            } else {
                task.part * task.options[0]
            }
        };
        let exists = |lane: u32, (row, column): (u32, u32)| {
            (row + skipped(lane) < source.rows) & (column < source.columns)
        };
        // SAFETY: each element of the board has one writer in a phase, and is read in later ones. Each row of the
        // factor has one part that writes it.
        unsafe {
            let mut team = Team::new(seat, [F::NOTHING; N]);
            team.each(inlined!(|lane, own| {
                let share = Share::of::<N>(source, seat, lane);
                let elements = share.within(source, [skipped(lane), 0]);
                *own = line(inlined!(|nth| {
                    let (row, column) = share.at(nth);
                    elements.get_if(exists(lane, (row, column)) & (row >= column), 0, nth as u32)
                }));
                repeat::<N>(inlined!(
                    |nth| board.set(share.place(nth, width + 1), own[nth])
                ));
            }));
            team.each(inlined!(
                |lane, own| *own = line(inlined!(|nth| given(lane).get(nth as u32)))
            ));
            for step in 0..source.columns {
                team.each(inlined!(|lane, own| {
                    column(step).set(
                        lane.wrapping_sub(step) & (seat.lanes - 1),
                        own[0].mirrored(),
                    );
                }));
                team.after(
                    step,
                    inlined!(|own| {
                        let first = column(step).line::<N>(0);
                        let pivot = Pivot::new(first[0].to_parts()[0]);
                        *own = advanced(*own, multiplier(own[0], pivot), first, F::NOTHING);
                    }),
                );
            }
            team.each(inlined!(|lane, own| {
                if lane < source.columns {
                    let [root, scale] = root_and_scale::<F>(own[0].to_parts()[0]);
                    roots(lane).set(0, root);
                    roots(lane).set(1, scale);
                }
            }));
            team.each(inlined!(|lane, _| {
                let share = Share::of::<N>(factor, seat, lane);
                let elements = share.within(factor, [skipped(lane), 0]);
                repeat::<N>(inlined!(|nth| {
                    let (row, own) = share.at(nth);
                    let element = column(own).get(row.saturating_sub(own)).mirrored();
                    let value = finished(element, (row, own), roots(own).line(0));
                    let is_ours = (lane >= width) | (task.part == 0);
                    elements.set_if(exists(lane, (row, own)) & is_ours, (0, nth as u32), value);
                }));
            }));
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, _: Seat) {
        const AT_ONCE: usize = 16;
        let ([source, factor, ..], [share, ..]) = (task.matrices, task.options);
        let (top, first) = (source.rows.min(N as u32), N as u32 + task.part * share);
        let (mut square, mut multipliers) = ([[F::NOTHING; N]; N], [[F::NOTHING; AT_ONCE]; N]);
        let mut pivots = [(Pivot([F::Real::NOTHING; 3]), [F::Real::NOTHING; 2]); N];
        for rows in [0..top, first..source.rows.min(first + share)] {
            for start in rows.clone().step_by(AT_ONCE) {
                let rows = start..rows.end.min(start + AT_ONCE as u32);
                for column in 0..source.columns {
                    let (nth, mut own) = (column as usize, [F::NOTHING; AT_ONCE]);
                    if column < rows.end {
                        // SAFETY: the rows exist.
                        unsafe { source.transposed().read_run(column, rows.clone(), &mut own) };
                        for (earlier, &element) in multipliers[..nth].iter().zip(&square[nth]) {
                            own =
                                line(inlined!(|row| own[row].less_product(earlier[row], element)));
                        }
                        for (row, element) in (start..rows.end.min(top)).zip(own) {
                            square[row as usize][nth] = element.mirrored();
                        }
                        if rows.contains(&column) {
                            let pivot = square[nth][nth].to_parts()[0];
                            pivots[nth] = (Pivot::new(pivot), root_and_scale::<F>(pivot));
                        }
                        multipliers[nth] =
                            line(inlined!(|row| multiplier(own[row], pivots[nth].0)));
                    }
                    if start >= top || task.part == 0 {
                        let place = |row: usize| (start + row as u32, column);
                        own = line(inlined!(|row| finished(
                            own[row],
                            place(row),
                            pivots[nth].1
                        )));
                        // SAFETY: the rows exist, and are this part's.
                        unsafe { factor.transposed().write_run(column, rows.clone(), &own) };
                    }
                }
            }
        }
    }
}
