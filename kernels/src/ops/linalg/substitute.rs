//! Forward substitution. A lane holds a right-hand side.

use super::memory::Board;
use super::{Field, Kernel, Task, advanced, line, pitch};
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// Reads the lower triangle of a square of up to `N`, and right-hand sides. It writes the solutions, which
/// may replace those. It has at least `N` lanes, and each part takes a column for each.
///
/// With option 0 the diagonal counts as 1, and with option 1 the triangle is conjugated.
pub struct Substitute;

impl Kernel for Substitute {
    const NAME: &'static str = "substitute";

    fn board_len(size: usize, _: usize) -> usize {
        size * pitch(size)
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([triangle, sides, solutions, _], [is_unit, is_conjugate, _]) =
            (task.matrices, task.options);
        // Each column from its diagonal down.
        let (board, pitch, size) = (Board::<F>::of(seat), pitch(N) as u32, N as u32);
        // So that neighbouring lanes read neighbours.
        let takes_row = triangle.steps[1].unsigned_abs() < triangle.steps[2].unsigned_abs();
        let lines = if takes_row {
            triangle
        } else {
            triangle.transposed()
        };
        // SAFETY: each element of the board has one writer, a phase before it is read. A lane has read its
        // column before it writes that.
        unsafe {
            let mut team = Team::new(seat, ());
            team.each(inlined!(|lane, ()| {
                if lane >= size {
                    return;
                }
                let place = |nth: usize| {
                    if takes_row {
                        (lane, nth as u32)
                    } else {
                        (nth as u32, lane)
                    }
                };
                let own: [F; N] = line(inlined!(|nth| lines.get_if(
                    place(nth).0 >= place(nth).1,
                    lane,
                    nth as u32
                )));
                repeat::<N>(inlined!(|nth| {
                    let ((row, column), value) = (place(nth), own[nth]);
                    board.set(
                        column * pitch + (size + row - column) % size,
                        if is_conjugate != 0 {
                            value.mirrored()
                        } else {
                            value
                        },
                    );
                }));
            }));
            team.each(inlined!(|lane, ()| {
                let column = task.part * seat.lanes + lane;
                if column >= sides.columns {
                    return;
                }
                let mut own: [F; N] = line(inlined!(|row| sides.get(row as u32, column)));
                for row in 0..triangle.rows {
                    let below = board.line::<N>(row * pitch);
                    let unknown = if is_unit != 0 {
                        own[0]
                    } else {
                        own[0].over_pivot(below[0])
                    };
                    solutions.set(row, column, unknown);
                    own = advanced(own, unknown, below, F::NOTHING);
                }
            }));
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, seat: Seat) {
        const AT_ONCE: usize = 16;
        let ([triangle, sides, solutions, _], [is_unit, is_conjugate, _]) =
            (task.matrices, task.options);
        let (first, mut known) = (task.part * seat.lanes, [[F::NOTHING; AT_ONCE]; N]);
        // SAFETY: these columns are the part's, and each element is read before it is written.
        unsafe {
            let elements = crate::arch::team::room(seat, N * N, F::NOTHING);
            for (row, elements) in (0..triangle.rows).zip(elements.chunks_mut(N)) {
                for (column, element) in (0..=row).zip(elements) {
                    let value = triangle.get::<F>(row, column);
                    *element = if is_conjugate != 0 {
                        value.mirrored()
                    } else {
                        value
                    };
                }
            }
            let end = sides.columns.min(first + seat.lanes);
            for first in (first..end).step_by(AT_ONCE) {
                let columns = first..end.min(first + AT_ONCE as u32);
                for (row, elements) in elements.chunks(N).take(triangle.rows as usize).enumerate() {
                    sides.read_run(row as u32, columns.clone(), &mut known[row]);
                    let mut own = known[row];
                    for (earlier, &element) in known[..row].iter().zip(elements) {
                        own = line(inlined!(|nth| own[nth].less_product(earlier[nth], element)));
                    }
                    if is_unit == 0 {
                        own = line(inlined!(|nth| own[nth].over_pivot(elements[row])));
                    }
                    known[row] = own;
                    solutions.write_run(row as u32, columns.clone(), &known[row]);
                }
            }
        }
    }
}
