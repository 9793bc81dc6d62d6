//! Logarithms: `ln x = k ln 2 + ln(1 + f)`, where `1 + f` is within a factor √2 of 1.

use core::f64::consts::FRAC_1_SQRT_2;

use super::pair::Pair;
use super::per_width::{LN_2, LOG2_E, LOG10_2, LOG10_E, PerWidth, TWO_THIRDS};
use super::real::{Real, select};

/// `(ln(1 + f) - f) / f²` for `1 + f` in [1/√2, √2].
const LN: PerWidth = PerWidth {
    single: &[
        -0.49999988,
        0.33333325,
        -0.250016,
        0.20002003,
        -0.16608767,
        0.14181137,
        -0.13244544,
        0.12909046,
        -0.07623966,
    ],
    double: &[
        -0.5000000000000003,
        0.3333333333333302,
        -0.24999999999976485,
        0.20000000000088444,
        -0.16666666671176875,
        0.1428571427914563,
        -0.12499999614253555,
        0.11111111130838688,
        -0.1000001765412942,
        0.09090926299407262,
        -0.08332868520988959,
        0.07691456499258625,
        -0.07149907804603986,
        0.06685665665997709,
        -0.0619429594511153,
        0.056605480505489095,
        -0.056802116848082104,
        0.06526491463255506,
        -0.05997705434565012,
        0.02612360001858599,
    ],
};

/// `(2 atanh(s) - 2s - 2s³/3) / s⁵` in `s²`, for `|s| <= (√2 - 1) / (√2 + 1)`.
const ATANH: PerWidth = PerWidth {
    single: &[0.40000153, 0.28547096, 0.23419403],
    double: &[
        0.4000000000000226,
        0.2857142857009695,
        0.22222222520393106,
        0.18181784325654057,
        0.1538675926024908,
        0.13256772341303139,
        0.1319675489896407,
    ],
};

/// `(k, f)` such that `x = 2^k (1 + f)` with `1 + f` in [1/√2, √2), for positive finite `x`.
#[inline(always)]
pub(super) fn split<F: Real>(x: F) -> (F, F) {
    let subnormal = x < F::two_to(1 - F::BIAS);
    let normal = x * select(subnormal, F::two_to(60), F::ONE);
    split_normal(normal, select(subnormal, F::of(60.0), F::ZERO))
}

/// [`split`] of `x / 2^shift`, for normal `x`.
#[inline(always)]
fn split_normal<F: Real>(x: F, shift: F) -> (F, F) {
    let low = F::of(FRAC_1_SQRT_2).bits();
    // The offset makes the exponent field step at √2 instead of 2.
    let field = (x.bits() + (F::ONE.bits() - low)) >> F::FRACTION;
    let mantissa = F::of_bits(x.bits() + F::ONE.bits() - (field << F::FRACTION));
    let k = F::of_bits(F::ROUNDER.bits() | field) - (F::ROUNDER + F::of_int(F::BIAS));
    (k - shift, mantissa - F::ONE)
}

/// `result` if `x` is positive and finite, and otherwise the logarithm of `x` to any base.
#[inline(always)]
fn or_special<F: Real>(result: F, x: F) -> F {
    let special = select(x == F::ZERO, -F::INFINITY, F::NAN);
    select(x > F::ZERO, select(x < F::INFINITY, result, x), special)
}

/// `k ln 2 + ln(1 + f) + small`.
#[inline(always)]
fn natural<F: Real>(k: F, f: F, small: F) -> F {
    let ln_2 = LN_2.pair::<F>();
    k.fma(ln_2.hi, f + (f * f).fma(LN.at(f), k.fma(ln_2.lo, small)))
}

/// `ln(1 + f) * factor + small`.
#[inline(always)]
fn rebased<F: Real>(f: F, factor: Pair<F>, small: F) -> F {
    let tail = (f * f * LN.at(f)).fma(factor.hi, f.fma(factor.lo, small));
    f.fma(factor.hi, tail)
}

// Below, -0 stands for "no term": adding it changes nothing, so the compiler drops it.

#[inline(always)]
pub(super) fn ln<F: Real>(x: F) -> F {
    let (k, f) = split(x);
    or_special(natural(k, f, -F::ZERO), x)
}

#[inline(always)]
pub(super) fn log2<F: Real>(x: F) -> F {
    let (k, f) = split(x);
    or_special(k + rebased(f, LOG2_E.pair(), -F::ZERO), x)
}

#[inline(always)]
pub(super) fn log10<F: Real>(x: F) -> F {
    let (k, f) = split(x);
    let log_2 = LOG10_2.pair::<F>();
    or_special(k.fma(log_2.hi, rebased(f, LOG10_E.pair(), k * log_2.lo)), x)
}

#[inline(always)]
pub(super) fn ln_1p<F: Real>(x: F) -> F {
    let sum = F::ONE + x;
    let (k, f) = split_normal(sum, F::ZERO);
    // What the sum rounded away, times the slope `2^-k / (1 + f)`. A rough slope is enough.
    let lost = (x - (sum - F::ONE)) * (-k.at_most(F::of(100.0))).power_of_two();
    let correction = lost.fma(f.fma(f, -f), lost);
    let near = k == F::ZERO;
    let result = natural(k, select(near, x, f), select(near, F::ZERO, correction));
    or_special(result.copysign(x), sum)
}

/// `ln(1 + t) + doublings * ln 2`, for a `t` that is not negative. One below -1 gives NaN.
#[inline(always)]
pub(super) fn ln_1p_of_pair<F: Real>(t: Pair<F>, doublings: F) -> F {
    let sum = F::ONE + t.hi;
    let (k, f) = split_normal(sum, F::ZERO);
    let near = k == F::ZERO;
    // As in `ln_1p`, what is missing from `f` enters by a rough slope.
    let missing = t.lo + select(near, F::ZERO, t.hi - (sum - F::ONE));
    let lost = missing * (-k.at_most(F::of(100.0))).power_of_two();
    let correction = lost.fma(f.fma(f, -f), lost);
    or_special(
        natural(k + doublings, select(near, t.hi, f), correction),
        sum,
    )
}

/// `ln x` with about 10 bits to spare, which a power needs because its exponent magnifies the
/// error. The sign of `x` must be clear. If `hi` is not finite, `lo` is unspecified.
#[inline(always)]
pub(super) fn ln_as_pair<F: Real>(x: F) -> Pair<F> {
    let (k, f) = split(x);
    // ln(1 + f) = 2 atanh(s) for s = f / (2 + f), and that series falls off much faster.
    let two = F::of(2.0);
    let inverse = F::ONE / (two + f);
    let hi = f * inverse;
    let s = Pair {
        hi,
        lo: hi.fma(-f, hi.fma(-two, f)) * inverse,
    };
    let square = s.times(s);
    let two_thirds = TWO_THIRDS.pair::<F>();
    let series = Pair::sum(two_thirds.hi, square.hi * ATANH.at(square.hi));
    let series = Pair {
        hi: series.hi,
        lo: series.lo + two_thirds.lo,
    };
    let linear = Pair {
        hi: two * s.hi,
        lo: two * s.lo,
    };
    let fraction = linear.plus_smaller(square.times(s).times(series));
    let Pair { hi, lo } = LN_2.pair().times_float(k).plus_smaller(fraction);
    Pair {
        hi: or_special(hi, x),
        lo,
    }
}
