//! The eigenvalues and vectors of `diag(poles) + z zᵀ`, by Gu and Eisenstat's method (1995). A lane takes one.
//!
//! Nothing is deflated, so that shapes don't depend on values. Instead each pole lies [`NUDGE`] times its index
//! higher, which keeps equal ones apart, and no square of z counts as less than [`LEAST_WEIGHT`]. Both changes are
//! far below the rounding of a matrix whose largest element is about 1.

use super::memory::{Matrix, sign};
use super::{Field, Kernel, Part, Task, line};
use crate::arch::Ieee;
use crate::arch::team::{Seat, Team};
use crate::ops::repeat;

/// Changes a table of `f64` with [`Secular::ROWS`] rows, as `Matrix::four` requires them. The first two are the poles,
/// which are multiples of [`Secular::GRID`], and z. Option 0 is how many there are, and each part takes one for each lane.
///
/// Option 1 is the stage. Stage 0 writes a row of `f64` with the eigenvalue next above each pole. Stage 1 finds the z
/// for which those are exact. Stage 2 writes their vectors as the columns of a real square.
pub struct Secular;

impl Secular {
    /// Those of the table.
    pub const ROWS: usize = 6;
    /// Poles that differ do so by more than any nudge.
    pub const GRID: f64 = 1.0 / (1u128 << 64) as f64;
}

const NUDGE: f64 = Secular::GRID / (1 << 24) as f64;
const LEAST_WEIGHT: f64 = NUDGE * NUDGE;
/// No root is nearer to a pole.
const LEAST_DISTANCE: f64 = LEAST_WEIGHT * LEAST_WEIGHT;

/// Rows of the table. A root has three, in the order of [`Point`].
const POLES: u32 = 0;
const Z: u32 = 1;
const ROOTS: u32 = 2;
const EXACT_Z: u32 = 5;

/// A number as a distance from its nearest pole, so that its distance from any pole is accurate.
#[derive(Clone, Copy)]
struct Point {
    pole: f64,
    index: f64,
    beyond: f64,
}

impl Point {
    /// `self` less a pole.
    #[inline(always)]
    fn above(self, other: Self) -> f64 {
        (self.index - other.index).fma(NUDGE, self.pole - other.pole) + self.beyond
    }
}

#[inline(always)]
fn weight(z: f64) -> f64 {
    if z * z > LEAST_WEIGHT {
        z * z
    } else {
        LEAST_WEIGHT
    }
}

#[inline(always)]
fn sum([a, b, c, d]: [f64; 4]) -> f64 {
    (a + c) + (b + d)
}

/// Each method requires that the table is valid, and that earlier stages wrote what it reads.
#[derive(Clone, Copy)]
struct Table {
    rows: Matrix,
    len: u32,
}

impl Table {
    #[inline(always)]
    unsafe fn pole(self, nth: u32) -> Point {
        Point {
            // SAFETY: the table is valid.
            pole: unsafe { self.rows.get(POLES, nth) },
            index: nth.into(),
            beyond: 0.0,
        }
    }

    #[inline(always)]
    unsafe fn root(self, nth: u32) -> Point {
        // SAFETY: the table is valid.
        let [pole, index, beyond] =
            [0, 1, 2].map(inlined!(|row| unsafe { self.rows.get(ROOTS + row, nth) }));
        Point {
            pole,
            index,
            beyond,
        }
    }

    /// Calls `visit` with each pole and its number in `row`, and which of four partial results it belongs to.
    #[inline(always)]
    unsafe fn for_poles(self, row: u32, mut visit: impl FnMut(usize, Point, f64)) {
        let mut first = 0;
        while first < self.len {
            // SAFETY: the table is valid.
            let (poles, numbers) =
                unsafe { (self.rows.four(POLES, first), self.rows.four(row, first)) };
            let pole = |nth: usize| Point {
                pole: poles[nth],
                index: f64::from(first) + nth as f64,
                beyond: 0.0,
            };
            if first + 4 <= self.len {
                repeat::<4>(inlined!(|nth| visit(nth, pole(nth), numbers[nth])));
            } else {
                repeat::<3>(inlined!(|nth| if first + (nth as u32) < self.len {
                    visit(nth, pole(nth), numbers[nth])
                }));
            }
            first += 4;
        }
    }

    /// The magnitudes of the secular function's terms at `at`, and of their slopes: first of the poles below it.
    #[inline(always)]
    unsafe fn terms(self, at: Point) -> [[f64; 2]; 2] {
        let mut sums = [[0.0; 4]; 4];
        for first in (0..self.len).step_by(4) {
            // SAFETY: the table is valid.
            let (poles, z) = unsafe { (self.rows.four(POLES, first), self.rows.four(Z, first)) };
            let reciprocals: [f64; 4] = line(inlined!(|nth| {
                let index = f64::from(first) + nth as f64;
                let reciprocal = 1.0
                    / at.above(Point {
                        pole: poles[nth],
                        index,
                        beyond: 0.0,
                    });
                core::hint::select_unpredictable(index < self.len.into(), reciprocal, 0.0)
            }));
            let terms: [f64; 4] = line(inlined!(|nth| weight(z[nth]) * reciprocals[nth]));
            let below: [f64; 4] = line(inlined!(|nth| if terms[nth] > 0.0 {
                terms[nth]
            } else {
                0.0
            }));
            sums = [
                line(inlined!(|nth| sums[0][nth] + below[nth])),
                line(inlined!(
                    |nth| below[nth].fma(reciprocals[nth], sums[1][nth])
                )),
                line(inlined!(|nth| sums[2][nth] + (below[nth] - terms[nth]))),
                line(inlined!(
                    |nth| (terms[nth] - below[nth]).fma(reciprocals[nth], sums[3][nth])
                )),
            ];
        }
        [[sum(sums[0]), sum(sums[1])], [sum(sums[2]), sum(sums[3])]]
    }

    /// The root next above a pole, by Li's "middle way" (1994). Later, every fourth step halves the floats that are left.
    #[inline(always)]
    unsafe fn solve(self, own: Point) -> Point {
        const UNGUARDED: u32 = 16;
        let (mut next, mut weights) = (
            Point {
                pole: f64::INFINITY,
                ..own
            },
            [0.0; 4],
        );
        // SAFETY: the table is valid.
        unsafe {
            self.for_poles(
                Z,
                inlined!(|nth, pole, z| {
                    // Two that are close together may be equally far away, once that is rounded.
                    if (pole.above(own) > 0.0) & (pole.above(next) < 0.0) {
                        next = pole;
                    }
                    weights[nth] += weight(z);
                }),
            );
            // No root is further above its pole than the sum of the weights.
            let reach = 2.0 * sum(weights);
            let gap = if next.pole < f64::INFINITY {
                next.above(own)
            } else {
                4.0 * reach
            };
            let mut distance = if reach < 0.5 * gap { reach } else { 0.5 * gap };
            let (mut origin, mut direction, mut low, mut high) =
                (own, 1.0, LEAST_DISTANCE, distance);
            for step in 0..UNGUARDED + 4 * u64::BITS {
                let [below, above] = self.terms(Point {
                    beyond: direction * distance,
                    ..origin
                });
                if step == 0 && 1.0 + above[0] < below[0] {
                    (origin, direction) = (next, -1.0);
                }
                let (near, far) = if direction > 0.0 {
                    (below, above)
                } else {
                    (above, below)
                };
                let value = direction - near[0] + far[0];
                (low, high) = if value < 0.0 {
                    (distance, high)
                } else {
                    (low, distance)
                };
                let floats_left = high.to_bits() - low.to_bits();
                if value.extent() <= 2.0 * f64::EPSILON * (1.0 + near[0] + far[0])
                    || floats_left <= 1
                {
                    break;
                }
                // The root of `constant - a / x + b / (gap - x)`, with the same value and slopes.
                let (a, b) = (near[1] * distance, far[1] * (gap - distance));
                let (constant, a, b) = (value + a - b, a * distance, b * (gap - distance));
                let (middle, rest) = (constant * gap + b + a, constant * gap + b - a);
                let root = rest.fma(rest, 4.0 * a * b).root();
                let guess = if middle > 0.0 {
                    2.0 * a * gap / (middle + root)
                } else {
                    (middle - root) / (2.0 * constant)
                };
                if guess == distance {
                    break;
                }
                let is_trusted =
                    (guess > low) & (guess < high) & ((step < UNGUARDED) | (step % 4 != 0));
                distance = if is_trusted {
                    guess
                } else {
                    f64::from_bits(low.to_bits() + floats_left / 2)
                };
            }
            Point {
                beyond: direction * distance,
                ..origin
            }
        }
    }

    /// Löwner's formula. Each root is over its own pole, so that the partial products stay in range.
    #[inline(always)]
    unsafe fn exact_weight(self, own: Point) -> f64 {
        let mut product = 1.0;
        for nth in 0..self.len {
            // SAFETY: the table is valid.
            let (root, pole) = unsafe { (self.root(nth), self.pole(nth)) };
            product *= root.above(own)
                / if pole.index == own.index {
                    1.0
                } else {
                    pole.above(own)
                };
        }
        product
    }

    /// Elements that can't matter become 0, so that products of them are not subnormal.
    #[inline(always)]
    unsafe fn write_vector<P: Part>(self, vectors: Matrix, column: u32) {
        // SAFETY: the table is valid, and the column is this lane's.
        unsafe {
            let (root, mut squares) = (self.root(column), [0.0; 4]);
            self.for_poles(
                EXACT_Z,
                inlined!(|nth, pole, z| {
                    let element = z / root.above(pole);
                    squares[nth] = element.fma(element, squares[nth]);
                }),
            );
            let length = sum(squares).root();
            self.for_poles(
                EXACT_Z,
                inlined!(|_, pole, z| {
                    let element = P::constant(z / (root.above(pole) * length));
                    let is_negligible = element.extent() < P::SPACING * P::constant(1.0 / 4096.0);
                    vectors.set(
                        pole.index as u32,
                        column,
                        if is_negligible { P::NOTHING } else { element },
                    );
                }),
            );
        }
    }
}

impl Kernel for Secular {
    const NAME: &'static str = "secular";
    const SIZES: usize = 4;

    fn board_len(_: usize, _: usize) -> usize {
        0
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let ([rows, result, ..], [len, stage, _]) = (task.matrices, task.options);
        let table = Table { rows, len };
        // SAFETY: a stage writes the lane's own column, in rows that it does not read.
        unsafe {
            Team::new(seat, ()).each(inlined!(|lane, ()| {
                let nth = task.part * seat.lanes + lane;
                match stage {
                    _ if nth >= len => {}
                    0 => {
                        let Point {
                            pole,
                            index,
                            beyond,
                        } = table.solve(table.pole(nth));
                        rows.set(ROOTS, nth, pole);
                        rows.set(ROOTS + 1, nth, index);
                        rows.set(ROOTS + 2, nth, beyond);
                        result.set(
                            0,
                            nth,
                            ((pole + beyond) / Self::GRID).round_to_even() * Self::GRID,
                        );
                    }
                    1 => {
                        let size = table.exact_weight(table.pole(nth)).root();
                        rows.set(EXACT_Z, nth, size * sign(rows.get::<f64>(Z, nth)));
                    }
                    _ => table.write_vector::<F::Real>(result, nth),
                }
            }));
        }
    }
}
