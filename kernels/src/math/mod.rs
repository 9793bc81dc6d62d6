//! Elementary functions with the same bits on every device.
//!
//! [`single`] holds them for `f32` and [`double`] for `f64`. They use only operations whose result
//! IEEE 754 fixes, so no device's own math library is involved.
//!
//! Results are within 2 ULP of the true value (4 for `tan`, `powf` and `powi`) over the whole
//! range, subnormals included. Zeros, infinities and NaN follow C99. Which NaN comes back is
//! unspecified.
//!
//! Every function is free of branches and tables, so that loops over it vectorise, except `sin`,
//! `cos`, `tan` and `rem`.

mod api;
mod cbrt;
mod erf;
mod exp;
mod hyperbolic;
mod hypot;
mod inverse_hyperbolic;
mod inverse_trig;
mod large_angle;
mod log;
mod pair;
mod per_width;
mod pow;
#[doc(hidden)]
pub mod random;
mod real;
mod rem;
mod trig;

/// Elementary functions of `f32`.
pub mod single {
    super::api::functions!(single, f32);
}

/// Elementary functions of `f64`.
pub mod double {
    super::api::functions!(double, f64);
}
