//! libdevice's functions of floats. They are ironwarp's where it has them, as those are made for a
//! GPU, and otherwise `libm`'s.

use core::arch::asm;
use core::f32::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2};

use ironwarp_kernels::math::{double, single};
use libm::Libm;

use crate::special;

/// Defines `__nv_NAME` for `f64` and `__nv_NAMEf` for `f32`. In each, `F` is that type, and `ours`
/// is ironwarp's module for it.
macro_rules! both {
    ($($name:ident($($parameter:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {
        both!(f64, double, "": $($name($($parameter: $kind),*) -> $result = $body;)*);
        both!(f32, single, "f": $($name($($parameter: $kind),*) -> $result = $body;)*);
    };
    ($float:ty, $module:ident, $suffix:literal:
        $($name:ident($($parameter:ident: $kind:ty),*) -> $result:ty = $body:expr;)*) => {
        #[allow(clippy::unnecessary_cast, reason = "it is one for the other type")]
        const _: () = {
            use $module as ours;
            type F = $float;
            $(
                #[unsafe(export_name = concat!("__nv_", stringify!($name), $suffix))]
                extern "C" fn $name($($parameter: $kind),*) -> $result {
                    $body
                }
            )*
        };
    };
}

/// A result that C returns through a pointer. The memory may be uninitialised.
type Out<'a, T> = &'a mut core::mem::MaybeUninit<T>;

/// Writes the second of two results, and returns the first.
fn first_of<A, B>((first, second): (A, B), out: Out<B>) -> A {
    out.write(second);
    first
}

both! {
    acos(x: F) -> F = ours::acos(x);
    asin(x: F) -> F = ours::asin(x);
    atan(x: F) -> F = ours::atan(x);
    atan2(y: F, x: F) -> F = ours::atan2(y, x);
    cbrt(x: F) -> F = ours::cbrt(x);
    ceil(x: F) -> F = ours::ceil(x);
    cos(x: F) -> F = ours::cos(x);
    cosh(x: F) -> F = ours::cosh(x);
    erf(x: F) -> F = ours::erf(x);
    exp(x: F) -> F = ours::exp(x);
    exp10(x: F) -> F = ours::powf(10.0, x);
    exp2(x: F) -> F = ours::exp2(x);
    expm1(x: F) -> F = ours::exp_m1(x);
    floor(x: F) -> F = ours::floor(x);
    fma(a: F, b: F, c: F) -> F = ours::mul_add(a, b, c);
    hypot(x: F, y: F) -> F = ours::hypot(x, y);
    log(x: F) -> F = ours::ln(x);
    log10(x: F) -> F = ours::log10(x);
    log1p(x: F) -> F = ours::ln_1p(x);
    log2(x: F) -> F = ours::log2(x);
    nearbyint(x: F) -> F = ours::round_ties_even(x);
    pow(x: F, y: F) -> F = ours::powf(x, y);
    rcbrt(x: F) -> F = 1.0 / ours::cbrt(x);
    rint(x: F) -> F = ours::round_ties_even(x);
    round(x: F) -> F = ours::round(x);
    rsqrt(x: F) -> F = 1.0 / ours::sqrt(x);
    sin(x: F) -> F = ours::sin(x);
    sincos(x: F, sin: Out<F>, cos: Out<F>) -> () = _ = (sin.write(ours::sin(x)), cos.write(ours::cos(x)));
    sinh(x: F) -> F = ours::sinh(x);
    sqrt(x: F) -> F = ours::sqrt(x);
    tan(x: F) -> F = ours::tan(x);
    tanh(x: F) -> F = ours::tanh(x);
    trunc(x: F) -> F = ours::trunc(x);

    copysign(x: F, sign: F) -> F = x.copysign(sign);
    fabs(x: F) -> F = x.abs();
    fmax(x: F, y: F) -> F = x.max(y);
    fmin(x: F, y: F) -> F = x.min(y);
    powi(x: F, n: i32) -> F = by_squaring(x, n);

    acosh(x: F) -> F = Libm::<F>::acosh(x);
    asinh(x: F) -> F = Libm::<F>::asinh(x);
    atanh(x: F) -> F = Libm::<F>::atanh(x);
    erfc(x: F) -> F = Libm::<F>::erfc(x);
    fdim(x: F, y: F) -> F = Libm::<F>::fdim(x, y);
    // It uses only integers, so it stays exact whatever the options do to floats.
    fmod(x: F, y: F) -> F = Libm::<F>::fmod(x, y);
    frexp(x: F, exponent: Out<i32>) -> F = first_of(Libm::<F>::frexp(x), exponent);
    ilogb(x: F) -> i32 = Libm::<F>::ilogb(x);
    j0(x: F) -> F = Libm::<F>::j0(x);
    j1(x: F) -> F = Libm::<F>::j1(x);
    jn(order: i32, x: F) -> F = Libm::<F>::jn(order, x);
    ldexp(x: F, exponent: i32) -> F = Libm::<F>::ldexp(x, exponent);
    lgamma(x: F) -> F = Libm::<F>::lgamma(x);
    modf(x: F, whole: Out<F>) -> F = first_of(Libm::<F>::modf(x), whole);
    nextafter(x: F, y: F) -> F = Libm::<F>::nextafter(x, y);
    remainder(x: F, y: F) -> F = Libm::<F>::remainder(x, y);
    scalbn(x: F, exponent: i32) -> F = Libm::<F>::scalbn(x, exponent);
    tgamma(x: F) -> F = Libm::<F>::tgamma(x);
    y0(x: F) -> F = Libm::<F>::y0(x);
    y1(x: F) -> F = Libm::<F>::y1(x);
    yn(order: i32, x: F) -> F = Libm::<F>::yn(order, x);

    cospi(x: F) -> F = special::sin_cos_pi(x as f64).1 as F;
    erfcinv(y: F) -> F = special::erfc_inverse(y as f64) as F;
    erfcx(x: F) -> F = special::erfc_scaled(x as f64) as F;
    erfinv(y: F) -> F = special::erf_inverse(y as f64) as F;
    normcdf(x: F) -> F = special::normal_cdf(x as f64) as F;
    normcdfinv(p: F) -> F = special::normal_cdf_inverse(p as f64) as F;
    sincospi(x: F, sin: Out<F>, cos: Out<F>) -> () = {
        let both = special::sin_cos_pi(x as f64);
        sin.write(both.0 as F);
        cos.write(both.1 as F);
    };
    sinpi(x: F) -> F = special::sin_cos_pi(x as f64).0 as F;
}

/// As `std` computes it. A constant exponent leaves a few products.
fn by_squaring<F>(mut base: F, exponent: i32) -> F
where
    F: Copy + From<u8> + core::ops::MulAssign + core::ops::Div<Output = F>,
{
    let (mut power, mut bits) = (F::from(1), exponent.unsigned_abs());
    while bits != 0 {
        if bits & 1 == 1 {
            power *= base;
        }
        base *= base;
        bits >>= 1;
    }
    if exponent < 0 {
        F::from(1) / power
    } else {
        power
    }
}

/// One of the hardware's approximations.
macro_rules! quick {
    ($name:literal, $x:expr $(, $y:expr)?) => {{
        let result: f32;
        // SAFETY: it uses only registers.
        unsafe {
            asm!(
                concat!($name, ".approx.f32 {}, {}", $(quick!(@operand $y),)? ";"),
                out(reg32) result, in(reg32) $x, $(in(reg32) $y,)? options(pure, nomem, nostack),
            );
        }
        result
    }};
    (@operand $y:expr) => { ", {}" };
}

define! {
    // Not `clamp`, as NaN gives 0.
    __nv_saturatef(x: f32) -> f32 = if x > 0.0 { x.min(1.0) } else { 0.0 };
    __nv_fast_cosf(x: f32) -> f32 = quick!("cos", x);
    __nv_fast_exp10f(x: f32) -> f32 = quick!("ex2", x * LOG2_10);
    __nv_fast_expf(x: f32) -> f32 = quick!("ex2", x * LOG2_E);
    __nv_fast_fdividef(x: f32, y: f32) -> f32 = quick!("div", x, y);
    __nv_fast_log10f(x: f32) -> f32 = quick!("lg2", x) * LOG10_2;
    __nv_fast_log2f(x: f32) -> f32 = quick!("lg2", x);
    __nv_fast_logf(x: f32) -> f32 = quick!("lg2", x) * LN_2;
    __nv_fast_powf(x: f32, y: f32) -> f32 = quick!("ex2", y * __nv_fast_log2f(x));
    __nv_fast_sincosf(x: f32, sin: Out<f32>, cos: Out<f32>) -> () =
        _ = (sin.write(__nv_fast_sinf(x)), cos.write(__nv_fast_cosf(x)));
    __nv_fast_sinf(x: f32) -> f32 = quick!("sin", x);
    __nv_fast_tanf(x: f32) -> f32 = __nv_fast_fdividef(__nv_fast_sinf(x), __nv_fast_cosf(x));
}
