//! A determinant, from the factors of an elimination.

use super::{Field, Kernel, Task};
use crate::arch::team::{Seat, Team};
use crate::ops::transform::Lanes;

/// Reads L and U, and the order of their rows. It writes a row of a number and the power of two that it stands
/// for, so that no product overflows. It has one lane.
pub struct Determinant;

/// `value` within 2^16 of 1 unless it is 0 or not finite, and `exponent` changed to make up for that.
#[inline(always)]
fn normalised<F: Field>(mut value: F, exponent: &mut f64) -> F {
    let (far, near) = (
        F::Real::constant(65_536.0),
        F::Real::constant(1.0 / 65_536.0),
    );
    let is_finite = value
        .to_parts()
        .iter()
        .all(|part| part.extent() < F::Real::constant(f64::INFINITY));
    while is_finite && value.extent() > far {
        (value, *exponent) = (value.scaled(near), *exponent + 16.0);
    }
    while value.extent() < near && value.extent() > F::Real::NOTHING {
        (value, *exponent) = (value.scaled(far), *exponent - 16.0);
    }
    value
}

impl Kernel for Determinant {
    const NAME: &'static str = "determinant";
    const SIZES: usize = 4;

    fn board_len(_: usize, _: usize) -> usize {
        0
    }

    #[inline(always)]
    unsafe fn run<F: Field, const N: usize>(task: &Task, seat: Seat) {
        let [factors, order, result, _] = task.matrices;
        // SAFETY: the one lane has the result to itself. The order has each row once, so its cycles end.
        unsafe {
            Team::new(seat, ()).each(inlined!(|_, ()| {
                let (mut product, mut exponent) = (F::of_real(F::Real::constant(1.0)), 0.0);
                for row in 0..factors.rows {
                    let pivot = normalised(factors.get::<F>(row, row), &mut exponent);
                    // A cycle takes an exchange for each row but its lowest.
                    let mut next = order.index::<F>(row);
                    while next > row {
                        next = order.index::<F>(next);
                    }
                    let negated =
                        pivot.scaled(F::Real::constant(if next == row { -1.0 } else { 1.0 }));
                    product = normalised(F::NOTHING.less_product(product, negated), &mut exponent);
                }
                result.set(0, 0, product);
                result.set(0, 1, F::of_real(F::Real::constant(exponent)));
            }));
        }
    }
}
