//! Powers: `x^y = e^(y ln x)`, with the exponent carried as a pair.

use super::exp::exp_of_pair;
use super::log::ln_as_pair;
use super::pair::Pair;
use super::per_width::PerWidth;
use super::real::{Real, select};

#[inline(always)]
pub(super) fn powf<F: Real>(x: F, y: F) -> F {
    let magnitude = exp_of_pair(ln_as_pair(x.abs()).times_float(y));
    let half = y * F::of(0.5);
    let whole = y.round_to_even() == y;
    let odd = whole & (half.round_to_even() != half);
    let signed = select(odd, magnitude.copysign(x), magnitude);
    let complex = !whole & (x < F::ZERO) & (x > -F::INFINITY);
    // C99 defines these as 1 even where the exponent above is NaN.
    let one = (y == F::ZERO) | (x == F::ONE) | ((x == -F::ONE) & (y.abs() == F::INFINITY));
    select(one, F::ONE, select(complex, F::NAN, signed))
}

#[inline(always)]
pub(super) fn powi<F: Real>(x: F, n: i32) -> F {
    // An `f32` cannot hold every `n`, but it holds both of these parts.
    let y = Pair::sum(F::of_int(n & !0xff), F::of_int(n & 0xff));
    let magnitude = exp_of_pair(ln_as_pair(x.abs()).times(y));
    select(
        n == 0,
        F::ONE,
        select(n & 1 == 1, magnitude.copysign(x), magnitude),
    )
}

/// `(c - 1) / e`, where `c` is `(1 - e)^-1.5`.
const CORRECTION: PerWidth = PerWidth {
    single: &[1.5, 1.875],
    double: &[1.5, 1.875, 2.1875, 2.4609375],
};

/// `x^-1.5`, with no root or division, each of which takes a GPU longer than all of this.
#[inline(always)]
pub(super) fn recip_root_cubed<F: Real>(x: F) -> F {
    // Past these limits the result is 0 or infinite. Within them, squares of the estimate are normal.
    let limit = F::BIAS * 9 / 10;
    let a = x
        .abs()
        .at_least(F::two_to(-limit))
        .at_most(F::two_to(limit));
    // Halving the encoding halves the logarithm. That is within 3.5%, and one step makes it 0.011%.
    let start = F::either(
        f32::from_bits(0x5f37_5a86),
        f64::from_bits(0x5fe6_eb50_c000_0000),
    );
    let rough = F::of_bits(start.bits() - (a.bits() >> 1));
    let error = (-a).fma(rough * rough, F::ONE);
    let close = (rough * error).fma(error.fma(F::of(0.375), F::of(0.5)), rough);
    let square = close * close;
    let error = (-a).fma(square, F::ONE);
    let power = (square * error).fma(CORRECTION.at(error), square) * close;
    select((x < F::ZERO) & (x > -F::INFINITY), F::NAN, power)
}
