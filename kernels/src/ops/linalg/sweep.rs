//! Forward substitution for a few right-hand sides. A lane holds a row.

use super::memory::Board;
use super::{Field, Kernel, Task, line};
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// [`Substitute`](super::Substitute), with a lane for each row of the triangle, and a part for each side.
///
/// The fourth matrix is a list of the sides' rows to take, which stands for all if it is empty.
pub struct Sweep;

impl Kernel for Sweep {
    const NAME: &'static str = "sweep";
    const SIZES: usize = 4 | 16;

    fn board_len(_: usize, lanes: usize) -> usize {
        lanes
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([triangle, sides, solutions, listed], [is_unit, is_conjugate, _]) =
            (task.matrices, task.options);
        let known = Board::<F>::of(seat);
        // SAFETY: a lane shows its unknown a phase before it is read. All sides are read before any is written.
        unsafe {
            let mut team = Team::new(seat, (F::NOTHING, [F::NOTHING; N]));
            team.each(inlined!(|lane, (own, _)| {
                let row = if lane < listed.rows {
                    listed.index::<F>(lane)
                } else {
                    lane
                };
                *own = sides.get(row, task.part);
            }));
            for first in (0..triangle.rows).step_by(N) {
                team.each(inlined!(|lane, (_, row)| {
                    if lane >= first {
                        *row = line(inlined!(|nth| {
                            let value = triangle.get_if::<F>(
                                first + nth as u32 <= lane,
                                lane,
                                first + nth as u32,
                            );
                            if is_conjugate != 0 {
                                value.mirrored()
                            } else {
                                value
                            }
                        }));
                    }
                }));
                repeat::<N>(inlined!(|nth| {
                    let step = first + nth as u32;
                    team.only(
                        step,
                        inlined!(|(own, row)| {
                            if is_unit == 0 {
                                *own = own.over_pivot(row[nth]);
                            }
                            known.set(step, *own);
                        }),
                    );
                    team.after(
                        step,
                        inlined!(|(own, row)| *own = own.less_product(known.get(step), row[nth])),
                    );
                }));
            }
            team.each(inlined!(
                |lane, (own, _)| solutions.set(lane, task.part, *own)
            ));
        }
    }
}
