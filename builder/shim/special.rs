//! The functions of libdevice that neither ironwarp nor `libm` has.

use core::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI, PI, SQRT_2};

use ironwarp_kernels::math::double::{cos, erf, exp, ln, mul_add, round_ties_even, sin, sqrt};
use libm::erfc;

/// What `FRAC_1_SQRT_2` and `PI` lack of their true values.
const FRAC_1_SQRT_2_REST: f64 = -4.833_646_656_726_457e-17;
const PI_REST: f64 = 1.224_646_799_147_353_2e-16;

/// `sin(πx)` and `cos(πx)`, which are exact at multiples of one half.
pub(crate) fn sin_cos_pi(x: f64) -> (f64, f64) {
    // Both subtractions are exact.
    let within_turn = x - 2.0 * round_ties_even(0.5 * x);
    let quarters = round_ties_even(2.0 * within_turn);
    let rest = within_turn - 0.5 * quarters;
    let angle = mul_add(rest, PI, rest * PI_REST);
    let (sine, cosine) = match quarters as i32 & 3 {
        0 => (sin(angle), cos(angle)),
        1 => (cos(angle), -sin(angle)),
        2 => (-sin(angle), -cos(angle)),
        _ => (-cos(angle), sin(angle)),
    };
    // IEEE 754 gives a zero sine the sign of `x`, and a zero cosine none.
    let sine = if sine == 0.0 { 0f64.copysign(x) } else { sine };
    (sine, cosine + 0.0)
}

/// `exp(x²) erfc(x)`.
pub(crate) fn erfc_scaled(x: f64) -> f64 {
    if x < -27.0 {
        return f64::INFINITY;
    }
    if x < 25.0 {
        // The exponential would magnify the rounding of the square.
        let square = x * x;
        return exp(square) * (1.0 + mul_add(x, x, -square)) * erfc(x);
    }
    // `erfc` soon underflows. From here, the asymptotic series is exact after eight terms.
    let step = -0.5 / x / x;
    let odd = [15.0, 13.0, 11.0, 9.0, 7.0, 5.0, 3.0, 1.0];
    let series = odd.iter().fold(1.0, |sum, n| mul_add(sum, n * step, 1.0));
    0.5 * FRAC_2_SQRT_PI * series / x
}

pub(crate) fn normal_cdf(x: f64) -> f64 {
    let z = -x * FRAC_1_SQRT_2;
    if !(1.0..30.0).contains(&z) {
        return 0.5 * erfc(z);
    }
    // In the tail, the rounding of `z` changes `erfc` by about `2z` times as much.
    let lost = mul_add(-x, FRAC_1_SQRT_2, -z) - x * FRAC_1_SQRT_2_REST;
    0.5 * erfc(z) * mul_add(-2.0 * z, lost, 1.0)
}

pub(crate) fn normal_cdf_inverse(p: f64) -> f64 {
    0.0 - SQRT_2 * erfc_inverse(2.0 * p)
}

pub(crate) fn erf_inverse(y: f64) -> f64 {
    if y.abs() > 0.5 {
        return erfc_inverse(1.0 - y.abs()).copysign(y);
    }
    // Newton's method, from the tangent at zero.
    let refine = |x: f64, _| x - (erf(x) - y) * exp(x * x) / FRAC_2_SQRT_PI;
    (0..4).fold(y / FRAC_2_SQRT_PI, refine).copysign(y)
}

pub(crate) fn erfc_inverse(y: f64) -> f64 {
    if (0.5..=1.5).contains(&y) {
        return erf_inverse(1.0 - y);
    }
    let tail = if y > 1.0 { 2.0 - y } else { y };
    if tail == 0.0 {
        return f64::INFINITY.copysign(1.0 - y);
    }
    // Newton's method on `ln erfc`, which is concave and never underflows. It starts above the root.
    let wanted = ln(tail);
    let refine = |x: f64, _| {
        let scaled = erfc_scaled(x);
        x + (ln(scaled) - mul_add(x, x, wanted)) * scaled / FRAC_2_SQRT_PI
    };
    (0..6).fold(sqrt(-wanted), refine).copysign(1.0 - y)
}
