//! Moves pivot rows to the top. A lane takes one of them, in a few columns.

use super::memory::Board;
use super::{Field, Kernel, Task, WIDEST, line};
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// Reads a list of distinct rows and a square of that size, and changes a matrix. Those rows come first, and
/// the ones that they displace fill the gaps. From the column that option 0 gives, the square goes on top.
///
/// It has 32 lanes, and a part takes `N` columns.
pub struct Exchange;

impl Kernel for Exchange {
    const NAME: &'static str = "exchange";
    const SIZES: usize = 8;

    fn board_len(_: usize, _: usize) -> usize {
        WIDEST
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let [listed, square, matrix, _] = task.matrices;
        // Where each of the first rows goes, if it is listed.
        let (targets, count, first) = (Board::<u32>::of(seat), listed.rows, task.part * N as u32);
        // SAFETY: the rows are distinct, so each element has one writer. All are read a phase before that.
        unsafe {
            let mut team = Team::new(seat, (0, [[F::NOTHING; N]; 2]));
            team.each(inlined!(|lane, (row, _)| {
                *row = if lane < count {
                    listed.index::<F>(lane)
                } else {
                    u32::MAX
                };
                targets.set(lane, u32::MAX);
            }));
            team.each(inlined!(|lane, (row, _)| {
                if *row < count {
                    targets.set(*row, lane);
                }
            }));
            team.each(inlined!(|lane, (row, [rising, falling])| {
                // The rows that only move among the first form a chain, which ends at one that leaves.
                let mut displaced = lane;
                while *row >= count && targets.get(displaced) != u32::MAX {
                    displaced = targets.get(displaced);
                }
                *rising = line(inlined!(|nth| {
                    let column = first + nth as u32;
                    match column.wrapping_sub(task.options[0]) {
                        own if own < count => square.get(lane, own),
                        _ => matrix.get(*row, column),
                    }
                }));
                *falling = line(inlined!(|nth| matrix.get(displaced, first + nth as u32)));
            }));
            team.each(inlined!(|lane, (row, [rising, falling])| {
                let (top, gap) = (
                    if lane < count { lane } else { u32::MAX },
                    if *row < count { u32::MAX } else { *row },
                );
                repeat::<N>(inlined!(|nth| {
                    matrix.set(top, first + nth as u32, rising[nth]);
                    matrix.set(gap, first + nth as u32, falling[nth]);
                }));
            }));
        }
    }
}
