//! Functions of floats.

use super::{Function, functions};
use crate::arch::{self, Ieee};
use crate::math::{double, random, single};
use crate::scalar::{Arithmetic, DType, Real, Scalar, cast};

/// Calls a function of [`crate::math`] at the working precision of `T`.
macro_rules! math {
    ($name:ident($($float:expr),* $(; $other:expr)?)) => {
        if T::DTYPE == DType::F64 {
            cast(double::$name($(cast($float)),* $(, $other)?))
        } else {
            cast(single::$name($(cast($float)),* $(, $other)?))
        }
    };
}

#[inline(always)]
fn working<T: Real>(x: T) -> T::Working {
    cast(x)
}

#[inline(always)]
fn is_nan<T: Real>(x: T) -> bool {
    !T::is_equal(x, x)
}

#[inline(always)]
fn with_sign_of<T: Real>(magnitude: T, sign: T) -> T {
    T::from_register(magnitude.to_register() & !T::SIGN_BIT | sign.to_register() & T::SIGN_BIT)
}

#[inline(always)]
fn round_half_away<T: Real + Ieee>(x: T) -> T {
    // Adding a half would carry the float just below it up to 1.
    let below_half = T::from_register(cast::<f32, T>(0.5).to_register() - 1);
    T::sum_of(x, with_sign_of(below_half, x)).round_to_zero()
}

#[inline(always)]
fn next_up<T: Real>(x: T) -> T {
    let bits = x.to_register();
    let next = match bits {
        _ if bits == T::SIGN_BIT => 1,
        _ if bits > T::SIGN_BIT => bits - 1,
        _ => bits + 1,
    };
    if T::is_less(x, T::TOP) {
        T::from_register(next)
    } else {
        x
    }
}

#[inline(always)]
fn uniform<T: Real>(seed: u64, mate: u64, index: u64) -> T {
    if T::DTYPE == DType::F64 {
        return cast(random::uniform_f64(seed, index));
    }
    // As many bits as `T` has, since rounding could give 1.
    let precision = T::PRECISION.min(f32::MANTISSA_DIGITS as _);
    let steps = (random::uniform_word_among(seed, mate, index) >> (32 - precision)) as i32;
    cast(steps as f32 * (1.0 / (1u64 << precision) as f32))
}

functions! { Real:
    /// `1 / x`.
    Recip[10](x: T) -> T { cast(Arithmetic::quotient_of(cast(1.0f32), working(x))) }
    /// The square root.
    Sqrt[10](x: T) -> T { cast(working(x).root()) }
    /// Rounds down.
    Floor[1](x: T) -> T { cast(working(x).round_down()) }
    /// Rounds up.
    Ceil[1](x: T) -> T { cast(working(x).round_up()) }
    /// Rounds towards zero.
    Trunc[1](x: T) -> T { cast(working(x).round_to_zero()) }
    /// Rounds half away from zero.
    Round[3](x: T) -> T { cast(round_half_away(working(x))) }
    /// Rounds half to even.
    RoundTiesEven[1](x: T) -> T { cast(working(x).round_to_even()) }
    /// `x` with the sign of `sign`. NaN counts as positive, as devices differ in its sign.
    Copysign[3](x: T, sign: T) -> T {
        with_sign_of(x, if is_nan(sign) { T::TOP } else { sign })
    }
    /// Whether `x` is NaN.
    IsNan[1](x: T) -> bool { is_nan(x) }
    /// Whether `x` is neither infinite nor NaN.
    IsFinite[1](x: T) -> bool { Scalar::is_less(working(T::magnitude_of(x)), Scalar::TOP) }
    /// The least number above `x`.
    NextUp[6](x: T) -> T { next_up(x) }

    /// `e^x`.
    Exp[16](x: T) -> T { math!(exp(x)) }
    /// The same where `x` is not positive, as in a softmax.
    ExpOfNegative[13](x: T) -> T { math!(exp_of_negative(x)) }
    /// `2^x`.
    Exp2[16](x: T) -> T { math!(exp2(x)) }
    /// `e^x - 1`.
    ExpM1[25](x: T) -> T { math!(exp_m1(x)) }
    /// The natural logarithm.
    Ln[25](x: T) -> T { math!(ln(x)) }
    /// The logarithm to base 2.
    Log2[25](x: T) -> T { math!(log2(x)) }
    /// The logarithm to base 10.
    Log10[25](x: T) -> T { math!(log10(x)) }
    /// `ln(1 + x)`.
    Ln1p[30](x: T) -> T { math!(ln_1p(x)) }
    /// `x^y`.
    Powf[80](x: T, y: T) -> T { math!(powf(x, y)) }
    /// `x^-1.5`, as in gravity.
    RecipRootCubed[20](x: T) -> T { math!(recip_root_cubed(x)) }
    /// `x^n`.
    Powi[80](x: T, n: i32) -> T { math!(powi(x; n)) }
    /// The sine.
    Sin[30](x: T) -> T { math!(sin(x)) }
        => common if { math!(trig_is_common(x)) } { math!(sin_common(x)) }
    /// The cosine.
    Cos[30](x: T) -> T { math!(cos(x)) }
        => common if { math!(trig_is_common(x)) } { math!(cos_common(x)) }
    /// The tangent.
    Tan[40](x: T) -> T { math!(tan(x)) }
        => common if { math!(trig_is_common(x)) } { math!(tan_common(x)) }
    /// The arcsine.
    Asin[35](x: T) -> T { math!(asin(x)) }
    /// The arccosine.
    Acos[35](x: T) -> T { math!(acos(x)) }
    /// The arctangent.
    Atan[35](x: T) -> T { math!(atan(x)) }
    /// The angle of the point `(x, y)`.
    Atan2[50](y: T, x: T) -> T { math!(atan2(y, x)) }
    /// The hyperbolic sine.
    Sinh[40](x: T) -> T { math!(sinh(x)) }
    /// The hyperbolic cosine.
    Cosh[30](x: T) -> T { math!(cosh(x)) }
    /// The hyperbolic tangent.
    Tanh[40](x: T) -> T {
        match (T::DTYPE, arch::tanh_of_bf16(cast(x))) {
            (DType::Bf16, Some(near)) => cast(near),
            _ => math!(tanh(x)),
        }
    }
    /// The inverse hyperbolic sine.
    Asinh[65](x: T) -> T { math!(asinh(x)) }
    /// The inverse hyperbolic cosine.
    Acosh[65](x: T) -> T { math!(acosh(x)) }
    /// The inverse hyperbolic tangent.
    Atanh[50](x: T) -> T { math!(atanh(x)) }
    /// The cube root.
    Cbrt[35](x: T) -> T { math!(cbrt(x)) }
    /// The length of `(x, y)`.
    Hypot[25](x: T, y: T) -> T { math!(hypot(x, y)) }
    /// The error function.
    Erf[40](x: T) -> T { math!(erf(x)) }
    /// `1 / (1 + e^-x)`.
    Sigmoid[35](x: T) -> T { math!(sigmoid(x)) }

    /// Element `index` of the seed's uniform sequence on `[0, 1)`. `mate / 4` is `index / 4`.
    Uniform[60](seed: u64, mate: u64, index: u64) -> T { uniform(seed, mate, index) }
    /// What [`Normal`] draws from, with `mate` as for [`Uniform`]. It is a step of its own because
    /// the compiler shares no block across the branches of a square root.
    NormalDraw[60](seed: u64, mate: u64, index: u64) -> u64 {
        if T::DTYPE == DType::F64 { seed } else { random::normal_words_among(seed, mate, index) }
    }
    /// Element `index` of a standard normal sequence, from its [`NormalDraw`].
    Normal[60](draw: u64, index: u64) -> T {
        if T::DTYPE == DType::F64 {
            cast(random::normal_f64(draw, index))
        } else {
            cast(random::normal_f32_of(draw, index))
        }
    }
}
