//! Transforms of up to 32 points, in registers.

use core::ops::{Add, Mul, Neg, Sub};

use super::roots::roots;
use crate::arch::Ieee;
use crate::ops::repeat;

/// A float, or a vector of them. Each operation is rounded once.
pub trait Lanes:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Neg<Output = Self>
{
    /// The nearest value, in every lane.
    fn constant(value: f64) -> Self;
    /// `self * factor + addend`.
    fn fused(self, factor: Self, addend: Self) -> Self;
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        impl Lanes for $float {
            #[inline(always)]
            fn constant(value: f64) -> Self {
                value as Self
            }

            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                self.fma(factor, addend)
            }
        }
    )*};
}
floats!(f32, f64);

/// A real and an imaginary part.
pub type Point<V> = [V; 2];

/// The product with a twiddle factor.
#[inline(always)]
pub fn times<V: Lanes>([a, b]: Point<V>, [c, d]: Point<V>) -> Point<V> {
    [a.fused(c, -(b * d)), a.fused(d, b * c)]
}

#[inline(always)]
fn sum_and_difference<V: Lanes>([a, b]: Point<V>, [c, d]: Point<V>) -> [Point<V>; 2] {
    [[a + c, b + d], [a - c, b - d]]
}

/// The forward transform of `R` points.
#[inline(always)]
pub fn butterfly<V: Lanes, const R: usize>(x: &mut [Point<V>; R]) {
    macro_rules! composites {
        ($($outer:literal * $inner:literal),*) => {$(
            if const { R == $outer * $inner } {
                return composite::<V, $outer, $inner, R>(x);
            }
        )*};
    }
    composites!(
        2 * 2,
        2 * 3,
        2 * 4,
        3 * 3,
        2 * 5,
        4 * 3,
        2 * 7,
        3 * 5,
        4 * 4,
        4 * 8
    );
    if const { R == 2 } {
        [x[0], x[R - 1]] = sum_and_difference(x[0], x[R - 1]);
    } else {
        odd(x);
    }
}

/// `A * B` points: by Good and Thomas if the two share no factor, and otherwise by Cooley and Tukey.
#[inline(always)]
fn composite<V: Lanes, const A: usize, const B: usize, const R: usize>(x: &mut [Point<V>; R]) {
    let is_coprime = !B.is_multiple_of(A);
    let mut rows = [[x[0]; B]; A];
    repeat::<B>(
        #[inline(always)]
        |b| {
            let mut column = [x[0]; A];
            repeat::<A>(
                #[inline(always)]
                |a| column[a] = x[(B * a + if is_coprime { A * b } else { b }) % R],
            );
            butterfly(&mut column);
            repeat::<A>(
                #[inline(always)]
                |a| {
                    let [re, im] = column[a];
                    rows[a][b] = match if is_coprime { 0 } else { a * b } {
                        0 => [re, im],
                        power if 4 * power == R => [im, -re],
                        power => {
                            let [cos, sin] = (const { &roots::<R>() })[power];
                            times([re, im], [V::constant(cos), V::constant(sin)])
                        }
                    };
                },
            );
        },
    );
    repeat::<A>(
        #[inline(always)]
        |a| butterfly(&mut rows[a]),
    );
    repeat::<R>(
        #[inline(always)]
        |k| x[k] = rows[k % A][if is_coprime { k % B } else { k / A }],
    );
}

/// An odd number of points. Their sums meet the cosines, and their differences the sines.
#[inline(always)]
fn odd<V: Lanes, const R: usize>(x: &mut [Point<V>; R]) {
    let is_in_first_half = |nth: usize| 0 < nth && 2 * nth < R;
    let mut folded = *x;
    repeat::<R>(
        #[inline(always)]
        |j| {
            if is_in_first_half(j) {
                [folded[j], folded[R - j]] = sum_and_difference(x[j], x[R - j]);
                x[0] = [x[0][0] + folded[j][0], x[0][1] + folded[j][1]];
            }
        },
    );
    repeat::<R>(
        #[inline(always)]
        |k| {
            if !is_in_first_half(k) {
                return;
            }
            let (mut even, mut odd) = (folded[0], folded[0]);
            repeat::<R>(
                #[inline(always)]
                |j| {
                    if is_in_first_half(j) {
                        let [cos, sin] = (const { &roots::<R>() })[j * k % R];
                        let (cos, sin) = (V::constant(cos), V::constant(sin));
                        let ([a, b], [c, d]) = (folded[j], folded[R - j]);
                        even = [a.fused(cos, even[0]), b.fused(cos, even[1])];
                        odd = match j {
                            1 => [c * sin, d * sin],
                            _ => [c.fused(sin, odd[0]), d.fused(sin, odd[1])],
                        };
                    }
                },
            );
            [x[k], x[R - k]] = sum_and_difference(even, [-odd[1], odd[0]]);
        },
    );
}
