//! Cholesky's factorisation. A lane holds a column.

use super::memory::Board;
use super::{Field, Kernel, Task, advanced, line, pitch};
use crate::arch::Ieee;
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;
use crate::ops::transform::Lanes;

/// Reads the lower triangle of a square of up to `N`, and writes its factor, which may replace it. A pivot
/// that is not positive stays on the diagonal. It has `N` lanes.
pub struct Cholesky;

impl Kernel for Cholesky {
    const NAME: &'static str = "cholesky";

    fn board_len(size: usize, _: usize) -> usize {
        size * pitch(size)
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let [source, factor, ..] = task.matrices;
        // Each column from its diagonal down, before it is scaled.
        let column = |nth: u32| Board::<F>::of(seat).from(nth * pitch(N) as u32);
        // SAFETY: a lane writes its own column on the board, a phase before it is read, and its own of the factor.
        unsafe {
            let mut team = Team::new(seat, [F::NOTHING; N]);
            team.each(inlined!(|lane, own| *own = line(inlined!(
                |row| source.get_if(row as u32 >= lane, row as u32, lane)
            ))));
            for step in 0..source.rows {
                team.each(inlined!(|lane, own| {
                    if lane == step {
                        column(step).set_line(0, *own);
                    }
                }));
                team.each(inlined!(|lane, own| {
                    if lane > step {
                        let first = column(step).line::<N>(0);
                        let ([re, im], pivot) = (
                            column(step).get(lane - step).to_parts(),
                            first[0].to_parts()[0],
                        );
                        *own = advanced(
                            *own,
                            F::of_parts([re / pivot, -im / pivot]),
                            first,
                            F::NOTHING,
                        );
                    }
                }));
            }
            team.each(inlined!(|lane, own| {
                let pivot = own[0].to_parts()[0];
                let root = if pivot > F::Real::NOTHING {
                    pivot.root()
                } else {
                    pivot
                };
                let scale = F::Real::constant(1.0) / root;
                repeat::<N>(inlined!(|row| {
                    let value = match (row as u32).checked_sub(lane) {
                        Some(0) => F::of_real(root),
                        Some(down) if lane < source.rows => column(lane).get(down).scaled(scale),
                        _ => F::NOTHING,
                    };
                    factor.set(row as u32, lane, value);
                }));
            }));
        }
    }
}
