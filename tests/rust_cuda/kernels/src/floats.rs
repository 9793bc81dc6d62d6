//! Every function of floats. `tests/floats.rs` has the same names in the same order.

use cuda_std::prelude::*;
use cuda_std::{bf16, intrinsics as raw, FloatExt as E, GpuFloat as G};

macro_rules! functions {
    ($name:ident, $float:ty: $($raw:ident($($argument:ident),*))*) => {
        #[kernel]
        pub unsafe fn $name(x: *const $float, y: *const $float, out: *mut $float) {
            let own = thread::index_1d() as usize;
            let (x, y) = (*x.add(own), *y.add(own));
            let n = y as i32;
            let pick = |name: &str| if name == "x" { x } else { y };
            let results = [
                G::floor(x), G::ceil(x), G::round(x), G::trunc(x), G::fract(x), G::abs(x),
                G::signum(x), G::copysign(x, y), G::mul_add(x, y, x), G::div_euclid(x, y),
                G::rem_euclid(x, y), x % y, x % 0.375, G::powi(x, n), G::powf(x, y), G::sqrt(x),
                G::exp(x), G::exp2(x), G::ln(x), G::log(x, y), G::log2(x), G::log10(x), G::cbrt(x),
                G::hypot(x, y), G::sin(x), G::cos(x), G::tan(x), G::asin(x), G::acos(x), G::atan(x),
                G::atan2(x, y), G::sin_cos(x).0, G::sin_cos(x).1, G::exp_m1(x), G::ln_1p(x),
                G::sinh(x), G::cosh(x), G::tanh(x), G::asinh(x), G::acosh(x), G::atanh(x),

                E::cospi(x), E::error_function(x), E::complementary_error_function(x),
                E::inv_complementary_error_function(x), E::scaled_complementary_error_function(x),
                E::frexp(x).0, E::frexp(x).1 as $float, E::unbiased_exp(x) as $float, E::j0(x),
                E::j1(x), E::jn(x, 3), E::ldexp(x, n), E::log_gamma(x), E::log1p(x), E::norm_cdf(x),
                E::inv_norm_cdf(x), E::rcbrt(x), E::saturate(x), E::scale_by_n(x, n),
                E::sincospi(x).0, E::sincospi(x).1, E::sinpi(x), E::gamma(x), E::y0(x), E::y1(x),
                E::yn(x, 3),

                f16::from_f64(x.into()).to_f64() as $float, bf16::from_f32(x as f32).to_f64() as $float,
                $(raw::$raw($(pick(stringify!($argument))),*)),*
            ];
            out.add(own * results.len()).copy_from(results.as_ptr(), results.len());
        }
    };
}

functions!(singles, f32: erfinvf(x) exp10f(x) rsqrtf(x) rintf(x) nearbyintf(x) fmaxf(x, y) fminf(x, y)
    fdimf(x, y) remainderf(x, y) nextafterf(x, y));
functions!(doubles, f64: erfinv(x) exp10(x) rsqrt(x) rint(x) nearbyint(x) fmax(x, y) fmin(x, y)
    fdim(x, y) remainder(x, y) nextafter(x, y));

#[kernel]
pub unsafe fn quick(x: f32, y: f32, out: *mut [f32; 14]) {
    let (mut sin, mut cos, mut whole) = (0.0, 0.0, 0.0);
    raw::fast_sincosf(x, &mut sin, &mut cos);
    let fraction = raw::modff(y, &mut whole);
    *out = [
        raw::fast_sinf(x),
        raw::fast_cosf(x),
        raw::fast_tanf(x),
        raw::fast_expf(x),
        raw::fast_exp10f(x),
        raw::fast_logf(x),
        raw::fast_log2f(x),
        raw::fast_log10f(x),
        raw::fast_powf(x, y),
        raw::fast_fdividef(x, y),
        sin,
        cos,
        fraction,
        whole,
    ];
}
