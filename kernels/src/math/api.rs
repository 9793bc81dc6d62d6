//! The public functions, stamped out once for each width.

macro_rules! functions {
    ($module:ident, $float:ty) => {
        use crate::arch::Ieee;
        use crate::functions::{self, Function};
        use crate::math::{cbrt, erf, exp, hyperbolic, hypot, inverse_hyperbolic, inverse_trig};
        use crate::math::{log, pow, rem, trig};

        /// `a * b + c`, rounded once.
        #[inline(always)]
        pub fn mul_add(a: $float, b: $float, c: $float) -> $float {
            a.fma(b, c)
        }

        /// The square root, correctly rounded.
        #[inline(always)]
        pub fn sqrt(x: $float) -> $float {
            x.root()
        }

        /// The nearest integer towards negative infinity.
        #[inline(always)]
        pub fn floor(x: $float) -> $float {
            x.round_down()
        }

        /// The nearest integer towards positive infinity.
        #[inline(always)]
        pub fn ceil(x: $float) -> $float {
            x.round_up()
        }

        /// The nearest integer towards zero.
        #[inline(always)]
        pub fn trunc(x: $float) -> $float {
            x.round_to_zero()
        }

        /// The nearest integer; ties go away from zero.
        #[inline(always)]
        pub fn round(x: $float) -> $float {
            functions::Round::<$float>::call(x, (), ())
        }

        /// The nearest integer; ties go to the even one.
        #[inline(always)]
        pub fn round_ties_even(x: $float) -> $float {
            x.round_to_even()
        }

        /// The lower one. NaN wins, and -0 is below +0.
        #[inline(always)]
        pub fn minimum(a: $float, b: $float) -> $float {
            functions::Minimum::<$float>::call(a, b, ())
        }

        /// The higher one. NaN wins, and -0 is below +0.
        #[inline(always)]
        pub fn maximum(a: $float, b: $float) -> $float {
            functions::Maximum::<$float>::call(a, b, ())
        }

        /// `e^x`.
        #[inline(always)]
        pub fn exp(x: $float) -> $float {
            exp::exp(x)
        }

        #[inline(always)]
        pub(crate) fn exp_of_negative(x: $float) -> $float {
            exp::exp_of_negative(x)
        }

        #[inline(always)]
        pub(crate) fn recip_root_cubed(x: $float) -> $float {
            pow::recip_root_cubed(x)
        }

        /// `2^x`; exact for integers.
        #[inline(always)]
        pub fn exp2(x: $float) -> $float {
            exp::exp2(x)
        }

        /// `e^x - 1`, accurate near zero.
        #[inline(always)]
        pub fn exp_m1(x: $float) -> $float {
            exp::exp_m1(x)
        }

        /// The logistic function, `1 / (1 + e^-x)`.
        #[inline(always)]
        pub fn sigmoid(x: $float) -> $float {
            exp::sigmoid(x)
        }

        /// The natural logarithm.
        #[inline(always)]
        pub fn ln(x: $float) -> $float {
            log::ln(x)
        }

        /// The logarithm to base 2; exact for powers of two.
        #[inline(always)]
        pub fn log2(x: $float) -> $float {
            log::log2(x)
        }

        /// The logarithm to base 10; exact for powers of ten.
        #[inline(always)]
        pub fn log10(x: $float) -> $float {
            log::log10(x)
        }

        /// `ln(1 + x)`, accurate near zero.
        #[inline(always)]
        pub fn ln_1p(x: $float) -> $float {
            log::ln_1p(x)
        }

        /// The sine of `x` radians.
        #[inline(always)]
        pub fn sin(x: $float) -> $float {
            trig::sin(x)
        }

        /// The cosine of `x` radians.
        #[inline(always)]
        pub fn cos(x: $float) -> $float {
            trig::cos(x)
        }

        /// The tangent of `x` radians.
        #[inline(always)]
        pub fn tan(x: $float) -> $float {
            trig::tan(x)
        }

        /// Whether [`sin_common`], [`cos_common`] and [`tan_common`] apply: `x` is NaN, or its
        /// magnitude is below 2^17 for `f32` and 2^40 for `f64`.
        #[doc(hidden)]
        #[inline(always)]
        pub fn trig_is_common(x: $float) -> bool {
            trig::trig_is_common(x)
        }

        /// [`sin`] without a branch, where [`trig_is_common`] holds; unspecified elsewhere.
        #[doc(hidden)]
        #[inline(always)]
        pub fn sin_common(x: $float) -> $float {
            trig::sin_common(x)
        }

        /// [`cos`] without a branch, where [`trig_is_common`] holds; unspecified elsewhere.
        #[doc(hidden)]
        #[inline(always)]
        pub fn cos_common(x: $float) -> $float {
            trig::cos_common(x)
        }

        /// [`tan`] without a branch, where [`trig_is_common`] holds; unspecified elsewhere.
        #[doc(hidden)]
        #[inline(always)]
        pub fn tan_common(x: $float) -> $float {
            trig::tan_common(x)
        }

        /// The arcsine, in [-π/2, π/2].
        #[inline(always)]
        pub fn asin(x: $float) -> $float {
            inverse_trig::asin(x)
        }

        /// The arccosine, in [0, π].
        #[inline(always)]
        pub fn acos(x: $float) -> $float {
            inverse_trig::acos(x)
        }

        /// The arctangent, in [-π/2, π/2].
        #[inline(always)]
        pub fn atan(x: $float) -> $float {
            inverse_trig::atan(x)
        }

        /// The angle of the point `(x, y)`, in [-π, π].
        #[inline(always)]
        pub fn atan2(y: $float, x: $float) -> $float {
            inverse_trig::atan2(y, x)
        }

        /// The hyperbolic sine.
        #[inline(always)]
        pub fn sinh(x: $float) -> $float {
            hyperbolic::sinh(x)
        }

        /// The hyperbolic cosine.
        #[inline(always)]
        pub fn cosh(x: $float) -> $float {
            hyperbolic::cosh(x)
        }

        /// The hyperbolic tangent.
        #[inline(always)]
        pub fn tanh(x: $float) -> $float {
            hyperbolic::tanh(x)
        }

        /// The inverse hyperbolic sine.
        ///
        /// ```
        #[doc = concat!("# use ironwarp_kernels::math::", stringify!($module), "::*;")]
        /// assert!((asinh(0.75) - ln(2.0)).abs() < 1e-6);
        /// ```
        #[inline(always)]
        pub fn asinh(x: $float) -> $float {
            inverse_hyperbolic::asinh(x)
        }

        /// The inverse hyperbolic cosine.
        ///
        /// ```
        #[doc = concat!("# use ironwarp_kernels::math::", stringify!($module), "::*;")]
        /// assert!((acosh(1.25) - ln(2.0)).abs() < 1e-6);
        /// ```
        #[inline(always)]
        pub fn acosh(x: $float) -> $float {
            inverse_hyperbolic::acosh(x)
        }

        /// The inverse hyperbolic tangent.
        ///
        /// ```
        #[doc = concat!("# use ironwarp_kernels::math::", stringify!($module), "::*;")]
        /// assert!((atanh(0.6) - ln(2.0)).abs() < 1e-6);
        /// ```
        #[inline(always)]
        pub fn atanh(x: $float) -> $float {
            inverse_hyperbolic::atanh(x)
        }

        /// The cube root; exact for cubes.
        #[inline(always)]
        pub fn cbrt(x: $float) -> $float {
            cbrt::cbrt(x)
        }

        /// The error function.
        #[inline(always)]
        pub fn erf(x: $float) -> $float {
            erf::erf(x)
        }

        /// `sqrt(x² + y²)`, with no overflow or underflow on the way.
        #[inline(always)]
        pub fn hypot(x: $float, y: $float) -> $float {
            hypot::hypot(x, y)
        }

        /// `x^y`.
        #[inline(always)]
        pub fn powf(x: $float, y: $float) -> $float {
            pow::powf(x, y)
        }

        /// `x^n`. Neither the error nor the cost grows with `n`.
        #[inline(always)]
        pub fn powi(x: $float, n: i32) -> $float {
            pow::powi(x, n)
        }

        /// The exact remainder of `x / y`, with the sign of `x`: C's `fmod` and Rust's `%`.
        #[inline(always)]
        pub fn rem(x: $float, y: $float) -> $float {
            rem::rem(x, y)
        }

        /// Whether [`rem_common`] applies: an argument is NaN, or the magnitude of `x / y` is
        /// below 2^24 for `f32` and 2^53 for `f64`.
        #[doc(hidden)]
        #[inline(always)]
        pub fn rem_is_common(x: $float, y: $float) -> bool {
            rem::rem_is_common(x, y)
        }

        /// [`rem`] without a branch, where [`rem_is_common`] holds; unspecified elsewhere.
        #[doc(hidden)]
        #[inline(always)]
        pub fn rem_common(x: $float, y: $float) -> $float {
            rem::rem_common(x, y)
        }
    };
}

pub(super) use functions;
