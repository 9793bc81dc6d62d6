//! Householder's reduction of a square to a band: a symmetric one to three diagonals, and any other to two.
//!
//! A *step* is a [`Reflect`], which clears one row, and a [`Project`] of the later rows. The change that it makes to
//! those is put off to the next pass over them. A matrix that is not symmetric takes turns with its transpose.
//!
//! Both kernels take the square, and *vectors*: four rows of zeros, and then two for each step, which start as zeros.
//! The first of those gets the v of its reflection `I - v vᵀ`, and the second the square times v. All rows are as
//! [`Matrix::four`] requires, and elements are at most about 1. The options are the step, and whether it is symmetric.

use super::memory::{Board, Matrix, sign};
use super::{Field, Kernel, Part, Task, line};
use crate::arch::Ieee;
use crate::arch::team::{Seat, Team};
use crate::ops::transform::Lanes;

/// Finds a step's v. In the step's column of a third matrix, it writes the element on the diagonal, if the square
/// is symmetric, and below that the one that the reflection leaves.
pub struct Reflect;

/// Each part brings one of the later rows up to date, and multiplies it by the step's v.
pub struct Project;

#[derive(Clone, Copy)]
struct Step {
    square: Matrix,
    /// From the rows of the step before last on.
    vectors: Matrix,
    is_symmetric: bool,
    /// The row that it clears, and the first column that it changes.
    row: u32,
    first: u32,
}

/// Rows of [`Step::vectors`].
const LAST_V: u32 = 2;
const LAST_PRODUCT: u32 = 3;
const V: u32 = 4;
const PRODUCT: u32 = 5;

/// Each requires that the task is as the module states.
impl Step {
    #[inline(always)]
    fn of(task: &Task) -> Self {
        let (step, is_symmetric) = (task.options[0], task.options[1] != 0);
        let halved = u32::from(!is_symmetric);
        Self {
            square: task.matrices[0],
            vectors: task.matrices[1].below(2 * step),
            is_symmetric,
            row: step >> halved,
            first: (step + 1) >> halved,
        }
    }

    /// Calls `visit` with the first column of each four that a lane takes.
    #[inline(always)]
    fn for_columns(self, lane: u32, lanes: u32, mut visit: impl FnMut(u32)) {
        let mut column = (self.row & !3) + 4 * lane;
        while column < self.square.columns {
            visit(column);
            column += 4 * lanes;
        }
    }

    /// The row of the v of the last step on this same square.
    #[inline(always)]
    fn own_v(self) -> u32 {
        if self.is_symmetric { LAST_V } else { 0 }
    }

    /// What a row still has to subtract of two vectors.
    #[inline(always)]
    unsafe fn shares<P: Part>(self, row: u32) -> [P; 2] {
        // SAFETY: earlier steps wrote them.
        unsafe {
            [
                self.vectors.get(self.own_v() + 1, row),
                self.vectors.get(LAST_V, row),
            ]
        }
    }

    /// Four elements of the square, brought up to date.
    #[inline(always)]
    unsafe fn current<P: Part>(self, old: [P; 4], column: u32, shares: [P; 2]) -> [P; 4] {
        // SAFETY: earlier steps wrote them, or this lane.
        let (v, product): ([P; 4], [P; 4]) = unsafe {
            (
                self.vectors.four(self.own_v(), column),
                self.vectors.four(LAST_PRODUCT, column),
            )
        };
        line(inlined!(|nth| old[nth]
            .less_product(shares[0], v[nth])
            .less_product(shares[1], product[nth])))
    }
}

#[inline(always)]
fn with_products<P: Part>(sums: [P; 4], a: [P; 4], b: [P; 4]) -> [P; 4] {
    line(inlined!(|nth| a[nth].fma(b[nth], sums[nth])))
}

/// Adds up four numbers of each lane, as a tree.
///
/// # Safety
/// They are the first on the board. No lane writes the first four before all have ended another phase.
#[inline(always)]
unsafe fn total<P: Part, S: Copy>(team: &Team<S>, seat: Seat) -> P {
    let (board, mut half) = (Board::<[P; 4]>::of(seat), seat.lanes / 2);
    // SAFETY: a lane writes what only it reads in that phase.
    unsafe {
        while half > 0 {
            team.deal(
                half,
                inlined!(|nth| {
                    let (own, other) = (board.get(nth), board.get(nth + half));
                    board.set(nth, line(inlined!(|part| own[part] + other[part])));
                }),
            );
            half /= 2;
        }
        let [a, b, c, d] = board.get(0);
        (a + c) + (b + d)
    }
}

impl Kernel for Reflect {
    const NAME: &'static str = "reflect";
    const SIZES: usize = 4;

    fn board_len(_: usize, lanes: usize) -> usize {
        4 * lanes + 1
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let (step, band, zero) = (Step::of(task), task.matrices[2], F::Real::NOTHING);
        let Step {
            square,
            vectors,
            row,
            first,
            ..
        } = step;
        let (sums, head) = (
            Board::<[F::Real; 4]>::of(seat),
            Board::<F::Real>::of(seat).from(4 * seat.lanes),
        );
        // SAFETY: a lane writes only its own columns, and reads those of others a phase before.
        unsafe {
            let (mut team, mut shares) = (Team::new(seat, ()), step.shares::<F::Real>(row));
            // A reflection on both sides also changes the product.
            let mut overlap = zero;
            if step.is_symmetric {
                team.each(inlined!(|lane, ()| {
                    let mut own = [zero; 4];
                    step.for_columns(
                        lane,
                        seat.lanes,
                        inlined!(|column| {
                            own = with_products(
                                own,
                                vectors.four(LAST_V, column),
                                vectors.four(LAST_PRODUCT, column),
                            );
                        }),
                    );
                    sums.set(lane, own);
                }));
                overlap = total::<F::Real, ()>(&team, seat) * F::Real::constant(0.5);
                shares[0] = shares[0].less_product(overlap, shares[1]);
                // All have read the total before the board is used again.
                team.deal(0, |_| {});
            }
            team.each(inlined!(|lane, ()| {
                let mut squares = [zero; 4];
                step.for_columns(
                    lane,
                    seat.lanes,
                    inlined!(|column| {
                        let [old, v, product]: [[F::Real; 4]; 3] = [
                            square.four(row, column),
                            vectors.four(LAST_V, column),
                            vectors.four(LAST_PRODUCT, column),
                        ];
                        vectors.set_four(
                            LAST_PRODUCT,
                            column,
                            line(inlined!(|nth| product[nth].less_product(overlap, v[nth]))),
                        );
                        let own = step.current(old, column, shares);
                        let tail = line(inlined!(|nth| {
                            match column + nth as u32 {
                                at if at == first => head.set(0, own[nth]),
                                at if at == row && step.is_symmetric => band.set(0, row, own[nth]),
                                _ => {}
                            }
                            if column + nth as u32 > first {
                                own[nth]
                            } else {
                                zero
                            }
                        }));
                        vectors.set_four(V, column, tail);
                        squares = with_products(squares, tail, tail);
                    }),
                );
                sums.set(lane, squares);
            }));
            let tail = total::<F::Real, ()>(&team, seat);
            let head = if first < square.rows {
                head.get(0)
            } else {
                zero
            };
            let (mut left, mut scale) = (head, zero);
            if tail >= F::Real::LEAST_SQUARE {
                left = -sign(head) * head.fma(head, tail).root();
                scale = F::Real::constant(1.0) / (left * (left - head)).root();
            }
            team.each(inlined!(|lane, ()| {
                step.for_columns(
                    lane,
                    seat.lanes,
                    inlined!(|column| {
                        let tail = vectors.four::<F::Real>(V, column);
                        let v = line(inlined!(|nth| scale
                            * if column + nth as u32 == first {
                                head - left
                            } else {
                                tail[nth]
                            }));
                        vectors.set_four(V, column, v);
                    }),
                );
                if lane == 0 {
                    band.set(1, task.options[0], left);
                }
            }));
        }
    }
}

#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
fn update_and_multiply<P: Part>(
    row: &mut [P],
    [a, b, v]: [&[P]; 3],
    shares: [P; 2],
    sums: &mut [P],
) {
    for (((own, sum), (&a, &b)), &v) in row.iter_mut().zip(sums).zip(a.iter().zip(b)).zip(v) {
        *own = own.less_product(shares[0], a).less_product(shares[1], b);
        *sum = own.fma(v, *sum);
    }
}

impl Kernel for Project {
    const NAME: &'static str = "project";
    const SIZES: usize = 4;

    fn board_len(_: usize, lanes: usize) -> usize {
        4 * lanes
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let step = Step::of(task);
        let (
            Step {
                square, vectors, ..
            },
            row,
        ) = (step, step.row + 1 + task.part);
        // SAFETY: the row and its product are the part's, and a lane takes only its own columns.
        unsafe {
            let (mut team, shares) = (Team::new(seat, ()), step.shares::<F::Real>(row));
            team.each(inlined!(|lane, ()| {
                let mut sums = [F::Real::NOTHING; 4];
                step.for_columns(
                    lane,
                    seat.lanes,
                    inlined!(|column| {
                        let (own, v) = (
                            step.current(square.four(row, column), column, shares),
                            vectors.four(V, column),
                        );
                        square.set_four(row, column, own);
                        sums = with_products(sums, own, v);
                    }),
                );
                Board::of(seat).set(lane, sums);
            }));
            let product = total::<F::Real, ()>(&team, seat);
            team.deal(1, inlined!(|_| vectors.set(PRODUCT, row, product)));
        }
    }

    #[cfg(not(target_arch = "nvptx64"))]
    #[inline(always)]
    unsafe fn run_on_cpu<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let step = Step::of(task);
        let (
            Step {
                square, vectors, ..
            },
            row,
            first,
        ) = (step, step.row + 1 + task.part, step.row & !3);
        let (count, zero) = (4 * seat.lanes as usize, F::Real::NOTHING);
        // SAFETY: the row and its product are the part's, and the board has a sum for each of a lane's four.
        unsafe {
            let (shares, own) = (
                step.shares::<F::Real>(row),
                &mut *square.rest_of_row::<F::Real>(row, first),
            );
            let given = [step.own_v(), LAST_PRODUCT, V]
                .map(inlined!(|row| &*vectors.rest_of_row::<F::Real>(row, first)));
            let sums = core::slice::from_raw_parts_mut(seat.board as *mut F::Real, count);
            sums.fill(zero);
            for (nth, own) in own.chunks_mut(count).enumerate() {
                update_and_multiply(
                    own,
                    given.map(inlined!(|all| &all[nth * count..])),
                    shares,
                    sums,
                );
            }
            vectors.set(
                PRODUCT,
                row,
                total::<F::Real, ()>(&Team::new(seat, ()), seat),
            );
        }
    }
}
