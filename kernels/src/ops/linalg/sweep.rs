//! Forward substitution for a few right-hand sides. A lane holds a row.

use super::field::{Pivot, Reciprocal};
use super::memory::Board;
use super::share::Share;
use super::{Field, Kernel, Task, line, pitch};
use crate::arch::gpu::opaque;
use crate::arch::team::{Seat, Team};
use crate::ops::axis::WARP;
use crate::ops::repeat;
use crate::ops::transform::Lanes;

/// [`Substitute`](super::Substitute), with a lane for each row of the triangle, and a part for each side.
/// One lane finds `N` unknowns at a time, and then each takes those out of its row.
///
/// The fourth matrix is a list of the sides' rows to take, which stands for all if it is empty.
pub struct Sweep;

/// # Safety
/// The task's matrices are valid, here and below.
#[inline(always)]
unsafe fn side_of<F: Field>(task: &Task, row: u32) -> F {
    let [_, sides, _, listed] = task.matrices;
    // SAFETY: they are valid.
    unsafe {
        let row = if row < listed.rows {
            listed.index::<F>(row)
        } else {
            row
        };
        sides.get(row, task.part)
    }
}

/// An element of the triangle as it counts.
#[inline(always)]
fn counted<F: Field>(task: &Task, element: F) -> F {
    if task.options[1] != 0 {
        element.mirrored()
    } else {
        element
    }
}

#[inline(always)]
unsafe fn reciprocal_of<F: Field>(task: &Task, row: u32) -> Reciprocal<F> {
    let is_unit = task.options[0] != 0;
    // SAFETY: the triangle is valid.
    let element = counted(task, unsafe { task.matrices[0].get_if(!is_unit, row, row) });
    Reciprocal::of(Pivot::new(if is_unit {
        F::of_real(F::Real::constant(1.0))
    } else {
        element
    }))
}

/// A lane's share of `N` columns from `first` on, below the diagonal.
#[inline(always)]
unsafe fn fetch<F: Field, const N: usize>(task: &Task, share: Share, first: u32) -> [F; N] {
    let (rows, elements) = (
        task.matrices[0].rows,
        share.within(task.matrices[0], [0, first]),
    );
    line(inlined!(|nth| {
        let (row, column) = share.at(nth);
        // SAFETY: the element is read only if it is in the triangle.
        counted(task, unsafe {
            elements.get_if((first + column < row) & (row < rows), 0, nth as u32)
        })
    }))
}

impl Kernel for Sweep {
    const NAME: &'static str = "sweep";
    const SIZES: usize = 4 | 16;

    fn board_len(size: usize, lanes: usize) -> usize {
        5 * size + lanes * pitch(size)
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let [triangle, _, solutions, _] = task.matrices;
        // Made anew in each phase, or its places would all wait in registers.
        let share = |lane: u32| Share::of::<N>(triangle, seat, opaque(lane));
        let (width, known) = (N as u32, Board::<F>::of(seat));
        let (divisors, pitch) = (known.from(width), pitch(N) as u32);
        let panel = |row: u32| known.from(5 * width + row * pitch);
        // Whether the lane's warp has rows from `first` on.
        let is_busy = |lane: u32, first: u32| (lane | (WARP - 1)) >= first;
        // SAFETY: each element of the board has one writer in a phase, and is read in later ones. All sides are
        // read before any is written.
        unsafe {
            let mut team = Team::new(seat, (F::NOTHING, [F::NOTHING; 4], [F::NOTHING; N]));
            team.each(inlined!(|lane, (own, divisor, next)| {
                (*own, *next) = (side_of(task, lane), fetch(task, share(lane), 0));
                let Reciprocal([a, b, c]) = reciprocal_of(task, lane);
                *divisor = [a, b, c, c];
            }));
            for first in (0..triangle.rows).step_by(N) {
                team.each(inlined!(|lane, (own, divisor, next)| {
                    if is_busy(lane, first) {
                        let share = share(lane);
                        repeat::<N>(inlined!(
                            |nth| panel(0).set(share.place(nth, pitch), next[nth])
                        ));
                    }
                    if lane.wrapping_sub(first) < width {
                        known.set(lane - first, *own);
                        divisors.set_line(4 * (lane - first), *divisor);
                    }
                }));
                team.each(inlined!(|lane, (_, _, next)| {
                    if first + width < triangle.rows && is_busy(lane, first + width) {
                        *next = fetch(task, share(lane), first + width);
                    }
                    if lane != 0 {
                        return;
                    }
                    let mut unknowns = known.line::<N>(0);
                    repeat::<N>(inlined!(|row| {
                        let (factors, mut own) =
                            (panel(first + row as u32).line::<N>(0), unknowns[row]);
                        repeat::<N>(inlined!(|nth| if nth < row {
                            own = own.less_product(unknowns[nth], factors[nth]);
                        }));
                        let [a, b, c, _] = divisors.line(4 * row as u32);
                        unknowns[row] = Reciprocal([a, b, c]).times(own);
                    }));
                    known.set_line(0, unknowns);
                }));
                team.each(inlined!(|lane, (own, ..)| {
                    if lane >= first + width {
                        let (unknowns, factors) = (known.line::<N>(0), panel(lane).line::<N>(0));
                        repeat::<N>(inlined!(
                            |nth| *own = own.less_product(unknowns[nth], factors[nth])
                        ));
                    } else if lane >= first {
                        solutions.set(lane, task.part, known.get(lane - first));
                    }
                }));
            }
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let (rows, solutions) = (task.matrices[0].rows, task.matrices[2]);
        // SAFETY: this part's side is read before it is written.
        unsafe {
            let rest = crate::arch::team::room(seat, rows as usize, F::NOTHING);
            (0..rows).for_each(|row| rest[row as usize] = side_of(task, row));
            // A few columns at a time, so that the chains of several rows overlap.
            for first in (0..rows).step_by(N) {
                for row in first..rows {
                    let mut own = rest[row as usize];
                    for column in first..row.min(first + N as u32) {
                        own = own.less_product(
                            rest[column as usize],
                            counted(task, task.matrices[0].get(row, column)),
                        );
                    }
                    if row < first + N as u32 {
                        own = reciprocal_of(task, row).times(own);
                        solutions.set(row, task.part, own);
                    }
                    rest[row as usize] = own;
                }
            }
        }
    }
}
