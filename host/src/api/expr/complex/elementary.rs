//! The elementary functions. Their branch cuts are those of C and NumPy, and follow the sign of zero.
//!
//! The tangent and the inverse functions have the forms of Kahan's "Branch Cuts for Complex Elementary Functions".

use std::f64::consts::LN_2;

use ironwarp_kernels::functions::{PowerIm, PowerRe};

use super::arithmetic::{product, quotient};
use super::pair::{Pair, Real, number};
use crate::api::expr::node::Parts;
use crate::{Expr, Float};

type Z<P> = Pair<P>;

/// That of a power of two.
fn exponent(power: f64) -> i32 {
    (power.to_bits() >> (f64::MANTISSA_DIGITS - 1)) as i32 + f64::MIN_EXP - 2
}

fn one<P: Float>() -> Z<P> {
    Z::new(number(1.0), number(0.0))
}

/// `large * factor`, where a factor of 0 wins over an overflow.
fn damped<P: Float>(large: Real<P>, factor: Real<P>) -> Real<P> {
    let sign = number(1.0).copysign(&large);
    Expr::select(factor.clone().eq(P::default()), sign, large) * factor
}

pub(in crate::api::expr) fn is_nan<P: Float>(z: Z<P>) -> Real<bool> {
    z.re.is_nan() | z.im.is_nan()
}

pub(in crate::api::expr) fn is_finite<P: Float>(z: Z<P>) -> Real<bool> {
    z.re.is_finite() & z.im.is_finite()
}

pub(in crate::api::expr) fn recip<P: Float>(z: Z<P>) -> Z<P> {
    quotient(&one(), &z)
}

pub(in crate::api::expr) fn sqrt<P: Float>(z: Z<P>) -> Z<P> {
    let Z { re, im } = z.times(&z.scale(|own| own));
    let root = ((re.clone().abs() + re.hypot(im)) * number(0.5)).sqrt();
    let (root, height) = (root * z.scale(|own| own.sqrt().recip()), z.im.clone().abs());
    let is_unbounded = height.clone().is_infinite();
    let other = &height / (&root + &root);
    let other = Expr::select(
        root.clone().eq(P::default()) | &is_unbounded,
        &height,
        other,
    );
    let (root, is_left) = (
        Expr::select(is_unbounded, height, root),
        z.re.lt(P::default()),
    );
    let re = Expr::select(&is_left, &other, &root);
    Z::new(re, Expr::select(is_left, root, other).copysign(z.im))
}

pub(in crate::api::expr) fn exp<P: Float>(z: Z<P>) -> Z<P> {
    // In two factors where one could overflow before the sine or the cosine has shrunk it.
    let is_large = z.re.clone().gt(number(64.0));
    let first = Expr::select(&is_large, &z.re * number(0.5), &z.re).exp();
    let second = Expr::select(is_large, &first, number(1.0));
    let part = |wave| damped(second.clone(), damped(first.clone(), wave));
    Z::new(part(z.im.clone().cos()), part(z.im.sin()))
}

pub(in crate::api::expr) fn ln<P: Float>(z: Z<P>) -> Z<P> {
    let Z { re, im } = z.times(&z.scale(|own| own));
    let far = re.hypot(im).ln() - z.scale(|own| f64::from(exponent(own)) * LN_2);
    let (a, b) = (z.re.clone().abs(), z.im.clone().abs());
    let (larger, smaller) = (a.clone().maximum(&b), a.minimum(b));
    let excess = (&larger - number(1.0)).mul_add(&larger + number(1.0), smaller.square());
    let is_near = excess.clone().abs().lt(number(0.5));
    Z::new(
        Expr::select(is_near, excess.ln_1p() * number(0.5), far),
        z.im.atan2(z.re),
    )
}

/// The rule of a power with a complex exponent.
pub(super) fn power<P: Float>(x: &[Parts]) -> Parts {
    let (z, w) = (x[0].pair::<P>(), x[1].pair::<P>());
    let vanishes = z.is_zero() & w.re.clone().gt(P::default());
    let general = exp(product(&ln(z), &w));
    let zero = Z::new(number(0.0), number(0.0));
    Z::select(&w.is_zero(), one(), Z::select(&vanishes, zero, general)).into()
}

/// The rule of a power with an integer exponent.
pub(in crate::api::expr) fn whole_power<P: Float>(x: &[Parts]) -> Parts {
    let (z, exponent) = (x[0].pair::<P>(), x[1].real::<i32>());
    let Z { re, im } = Z::select(&exponent.clone().lt(0), recip(z.clone()), z);
    let first = re.clone().ternary::<PowerRe<P>>(&im, &exponent);
    Z::new(first, re.ternary::<PowerIm<P>>(im, exponent)).into()
}

pub(in crate::api::expr) fn sinh<P: Float>(Z { re, im }: Z<P>) -> Z<P> {
    Z::new(
        re.clone().sinh() * im.clone().cos(),
        damped(re.cosh(), im.sin()),
    )
}

pub(in crate::api::expr) fn cosh<P: Float>(Z { re, im }: Z<P>) -> Z<P> {
    Z::new(
        re.clone().cosh() * im.clone().cos(),
        damped(re.sinh(), im.sin()),
    )
}

pub(in crate::api::expr) fn tanh<P: Float>(Z { re, im }: Z<P>) -> Z<P> {
    let (tangent, sine) = (im.tan(), re.clone().sinh());
    let secant_squared = tangent.clone().mul_add(&tangent, number(1.0));
    let cosine = sine.clone().mul_add(&sine, number(1.0)).sqrt();
    let divisor = (&secant_squared * &sine).mul_add(&sine, number(1.0));
    let near = Z::new(
        &secant_squared * cosine * sine / &divisor,
        &tangent / divisor,
    );
    // From there on the real part rounds to 1, and the squares could overflow.
    let (width, sign) = (re.clone().abs(), number(1.0).copysign(re));
    let fall = (&width * number(-2.0)).exp() * (tangent / secant_squared * number(4.0));
    Z::select(&width.gt(number(20.0)), Z::new(sign, fall), near)
}

pub(in crate::api::expr) fn sin<P: Float>(z: Z<P>) -> Z<P> {
    sinh(z.turned()).turned_back()
}

pub(in crate::api::expr) fn cos<P: Float>(z: Z<P>) -> Z<P> {
    cosh(z.turned())
}

pub(in crate::api::expr) fn tan<P: Float>(z: Z<P>) -> Z<P> {
    tanh(z.turned()).turned_back()
}

/// The roots of `1 - z` and of `1 + z`.
fn roots_around<P: Float>(z: &Z<P>) -> [Z<P>; 2] {
    let less = Z::new(number::<P>(1.0) - &z.re, -&z.im);
    [less, Z::new(&z.re + number(1.0), z.im.clone())].map(sqrt)
}

pub(in crate::api::expr) fn asin<P: Float>(z: Z<P>) -> Z<P> {
    let [a, b] = roots_around(&z);
    let re = z.re.atan2(&a.re * &b.re - &a.im * &b.im);
    Z::new(re, (a.re * b.im - a.im * b.re).asinh())
}

pub(in crate::api::expr) fn acos<P: Float>(z: Z<P>) -> Z<P> {
    let [a, b] = roots_around(&z);
    let im = (&b.re * a.im - b.im * &a.re).asinh();
    Z::new(a.re.atan2(b.re) * number(2.0), im)
}

pub(in crate::api::expr) fn atan<P: Float>(z: Z<P>) -> Z<P> {
    atanh(z.turned()).turned_back()
}

pub(in crate::api::expr) fn asinh<P: Float>(z: Z<P>) -> Z<P> {
    asin(z.turned()).turned_back()
}

pub(in crate::api::expr) fn acosh<P: Float>(z: Z<P>) -> Z<P> {
    let Z { re, im } = acos(z.clone());
    Z::new(im.abs(), re.copysign(z.im))
}

pub(in crate::api::expr) fn atanh<P: Float>(Z { re, im }: Z<P>) -> Z<P> {
    let width = re.clone().abs();
    let gap = number::<P>(1.0) - &width;
    let distance = gap.clone().hypot(&im);
    let ratio = &width / &distance / &distance * number(4.0);
    // Right beside a pole, the ratio overflows long before its logarithm.
    let beside_pole = (number::<P>(LN_2) - distance.ln()) * number(0.5);
    let size = Expr::select(
        ratio.clone().is_infinite(),
        beside_pole,
        ratio.ln_1p() * number(0.25),
    );
    let across = (gap * (width + number(1.0)) - im.clone().square()) * number(0.5);
    Z::new(size.copysign(re), im.atan2(across) * number(0.5))
}
