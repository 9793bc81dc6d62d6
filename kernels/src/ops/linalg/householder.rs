//! A QR factorisation by Householder's reflections. A lane holds `N` rows of a column.

use super::memory::{Board, Matrix, sign};
use super::{Field, Kernel, MOST_LANES, Part, Task, WIDEST, line};
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// Reads a real matrix of up to `N` columns, of which each part takes a row for each lane. It writes that
/// part's Q in the same place of a second matrix, and its R after those of earlier parts in a third.
///
/// It has a multiple of `N` lanes, and only with `N` of 32 more than that. Elements are at most about 1.
pub struct Householder;

/// A reflection is `I - weight * v vᵀ`.
#[derive(Clone, Copy)]
struct Column<P, const N: usize> {
    values: [P; N],
    /// In a column's first lane: the first element of v, the weight, and the diagonal of R.
    head: P,
    weight: P,
    diagonal: P,
}

/// With four partial sums, which a GPU's pipeline and a CPU's vector both take at once.
#[inline(always)]
fn dot<P: Part, const N: usize>(a: [P; N], b: [P; N]) -> P {
    let mut sums = [P::NOTHING; 4];
    repeat::<N>(inlined!(
        |nth| sums[nth % 4] = a[nth].fma(b[nth], sums[nth % 4])
    ));
    (sums[0] + sums[2]) + (sums[1] + sums[3])
}

struct Reflecting<P, const N: usize> {
    team: Team<Column<P, N>>,
    lanes: u32,
    /// The step's v, a partial sum for each lane, and the weight.
    vector: Board<P>,
    sums: Board<P>,
    weight: Board<P>,
}

/// Each requires that the board has room, and that all lanes call it.
impl<P: Part, const N: usize> Reflecting<P, N> {
    /// A lane's first row, and its column.
    #[inline(always)]
    fn place(lane: u32) -> (u32, u32) {
        (lane & !(N as u32 - 1), lane % N as u32)
    }

    /// The sum of a column's partial sums.
    #[inline(always)]
    unsafe fn total(sums: Board<P>, lanes: u32, column: u32) -> P {
        let mut total = P::NOTHING;
        repeat::<{ MOST_LANES / WIDEST }>(inlined!(|nth| {
            if nth == 0 || (N == WIDEST && ((nth * N) as u32) < lanes) {
                // SAFETY: each of the column's lanes has written one.
                total = total + unsafe { sums.get((nth * N) as u32 + column) };
            }
        }));
        total
    }

    /// Reflects the columns from `first` on by what the board holds.
    #[inline(always)]
    unsafe fn reflect(&mut self, first: u32) {
        let Self {
            lanes,
            vector,
            sums,
            weight,
            ..
        } = *self;
        // SAFETY: each lane writes its own sum, a phase before it is read.
        unsafe {
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                if column >= first {
                    sums.set(lane, dot(vector.line(row), own.values));
                }
            }));
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                if column >= first {
                    let (factor, v) = (
                        weight.get(0) * Self::total(sums, lanes, column),
                        vector.line::<N>(row),
                    );
                    own.values = line(inlined!(|nth| own.values[nth].less_product(factor, v[nth])));
                }
            }));
        }
    }

    /// Finds the reflection that clears column `step` below its diagonal, and applies it to the later ones.
    #[inline(always)]
    unsafe fn clear(&mut self, step: u32) {
        let Self {
            lanes,
            vector,
            sums,
            weight,
            ..
        } = *self;
        // SAFETY: the column's lanes write their own rows and sums. Then only its first uses the board.
        unsafe {
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                if column == step {
                    let tail: [P; N] = line(inlined!(|nth| if row + nth as u32 > step {
                        own.values[nth]
                    } else {
                        P::NOTHING
                    }));
                    repeat::<N>(inlined!(|nth| own.head = if nth as u32 == step {
                        own.values[nth]
                    } else {
                        own.head
                    }));
                    vector.set_line(row, tail);
                    sums.set(lane, dot(tail, tail));
                }
            }));
            self.team.each(inlined!(|lane, own| {
                if lane == step {
                    let (first, tail) = (own.head, Self::total(sums, lanes, step));
                    own.diagonal = first;
                    if tail >= P::LEAST_SQUARE {
                        own.diagonal = -sign(first) * first.fma(first, tail).root();
                        own.head = first - own.diagonal;
                        own.weight = P::constant(-1.0) / (own.diagonal * own.head);
                    }
                    vector.set(step, own.head);
                    weight.set(0, own.weight);
                }
            }));
            self.reflect(step + 1);
        }
    }

    /// Makes column `step` that of the identity, and applies its reflection to it and the later ones.
    #[inline(always)]
    unsafe fn restore(&mut self, step: u32) {
        let Self { vector, weight, .. } = *self;
        // SAFETY: the column's lanes write their own rows.
        unsafe {
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                if column == step {
                    vector.set_line::<N>(
                        row,
                        line(inlined!(|nth| if row + nth as u32 > step {
                            own.values[nth]
                        } else {
                            P::NOTHING
                        })),
                    );
                    own.values = line(inlined!(|nth| P::constant(if row + nth as u32 == step {
                        1.0
                    } else {
                        0.0
                    })));
                }
                if lane == step {
                    vector.set(step, own.head);
                    weight.set(0, own.weight);
                }
            }));
            self.reflect(step);
        }
    }

    #[inline(always)]
    unsafe fn run(&mut self, [source, q, r]: [Matrix; 3]) {
        // SAFETY: each lane reads and writes its own elements.
        unsafe {
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                own.values = line(inlined!(|nth| source.get(row + nth as u32, column)));
            }));
            for step in 0..source.columns {
                self.clear(step);
            }
            self.team.each(inlined!(|lane, own| {
                repeat::<N>(inlined!(|row| {
                    let below = if row as u32 == lane {
                        own.diagonal
                    } else {
                        P::NOTHING
                    };
                    r.set(
                        row as u32,
                        lane,
                        if (row as u32) < lane {
                            own.values[row]
                        } else {
                            below
                        },
                    );
                }));
            }));
            for step in (0..source.columns).rev() {
                self.restore(step);
            }
            self.team.each(inlined!(|lane, own| {
                let (row, column) = Self::place(lane);
                repeat::<N>(inlined!(|nth| q.set(
                    row + nth as u32,
                    column,
                    own.values[nth]
                )));
            }));
        }
    }
}

impl Kernel for Householder {
    const NAME: &'static str = "householder";

    fn board_len(_: usize, lanes: usize) -> usize {
        2 * lanes + 1
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([source, q, r, _], first, zero) =
            (task.matrices, task.part * seat.lanes, F::Real::NOTHING);
        let r = Matrix {
            rows: source.columns,
            ..r.below(task.part * source.columns)
        };
        let (board, lanes) = (Board::of(seat), seat.lanes);
        // SAFETY: the seat is the team's, and these rows of the results are the part's.
        unsafe {
            let team = Team::new(
                seat,
                Column {
                    values: [zero; N],
                    head: zero,
                    weight: zero,
                    diagonal: zero,
                },
            );
            let (sums, weight) = (board.from(lanes), board.from(2 * lanes));
            Reflecting {
                team,
                lanes,
                vector: board,
                sums,
                weight,
            }
            .run([source.below(first), q.below(first), r]);
        }
    }
}
