//! The functions under test, each with its reference and bound, and the measure of error.

use ironwarp_kernels::math::{double, single};

/// A function of one argument ignores `y`. For `powi`, `y` is cast to the integer.
pub(crate) struct Function {
    pub(crate) name: &'static str,
    /// In ULP.
    pub(crate) bound: f64,
    pub(crate) single: fn(f32, f32) -> f32,
    pub(crate) double: fn(f64, f64) -> f64,
    pub(crate) reference: fn(f64, f64) -> f64,
}

macro_rules! unary {
    ($name:ident, $bound:expr) => {
        unary!($name, $bound, f64::$name)
    };
    ($name:ident, $bound:expr, $reference:expr) => {
        Function {
            name: stringify!($name),
            bound: $bound,
            single: |x, _| single::$name(x),
            double: |x, _| double::$name(x),
            reference: |x, _| $reference(x),
        }
    };
}

macro_rules! binary {
    ($name:ident, $bound:expr, $reference:expr) => {
        Function {
            name: stringify!($name),
            bound: $bound,
            single: |x, y| single::$name(x, y as _),
            double: |x, y| double::$name(x, y as _),
            reference: $reference,
        }
    };
}

pub(crate) const UNARY: &[Function] = &[
    unary!(exp, 2.0),
    unary!(exp2, 2.0),
    unary!(exp_m1, 2.0),
    unary!(ln, 2.0),
    unary!(log2, 2.0),
    unary!(log10, 2.0),
    unary!(ln_1p, 2.0),
    unary!(sin, 2.0),
    unary!(cos, 2.0),
    unary!(tan, 4.0),
    unary!(asin, 2.0),
    unary!(acos, 2.0),
    unary!(atan, 2.0),
    unary!(sinh, 2.0),
    unary!(cosh, 2.0),
    unary!(tanh, 2.0),
    unary!(asinh, 2.0, libm::asinh),
    unary!(acosh, 2.0, acosh),
    unary!(atanh, 2.0, libm::atanh),
    unary!(cbrt, 2.0, libm::cbrt),
    unary!(erf, 2.0, libm::erf),
    unary!(sigmoid, 2.0, sigmoid),
];

pub(crate) const BINARY: &[Function] = &[
    binary!(powf, 4.0, f64::powf),
    binary!(powi, 4.0, |x, y| x.powf(f64::from(y as i32))),
    binary!(atan2, 2.0, f64::atan2),
    binary!(hypot, 2.0, f64::hypot),
    binary!(rem, 0.0, |x, y| x % y),
];

fn acosh(x: f64) -> f64 {
    if x >= 1.0 { libm::acosh(x) } else { f64::NAN }
}

fn sigmoid(x: f64) -> f64 {
    if x < 0.0 {
        x.exp() / (1.0 + x.exp())
    } else {
        1.0 / (1.0 + (-x).exp())
    }
}

impl Function {
    pub(crate) fn check_single(&self, x: f32, y: f32) {
        let (got, want) = ((self.single)(x, y), (self.reference)(x.into(), y.into()));
        let error = error_single(got, want);
        assert!(
            error <= self.bound,
            "{}({x:e}, {y:e}) = {got:e}, not {want:e}: {error} ULP",
            self.name
        );
    }

    /// The reference has no extra precision here, so this allows for an error of its own.
    pub(crate) fn check_double(&self, x: f64, y: f64) {
        let (got, want) = ((self.double)(x, y), (self.reference)(x, y));
        let error = error_double(got, want, 0.0);
        assert!(
            error <= 2.0 * self.bound,
            "{}({x:e}, {y:e}) = {got:e}, not {want:e}: {error} ULP",
            self.name
        );
    }
}

/// Equal bits, or both NaN.
pub(crate) fn same(a: impl Into<f64>, b: impl Into<f64>) -> bool {
    let (a, b) = (a.into(), b.into());
    a.to_bits() == b.to_bits() || (a.is_nan() && b.is_nan())
}

/// The error in ULP, which is infinite for a wrong sign, or a stray or missing NaN or infinity.
pub(crate) fn error_single(got: f32, want: f64) -> f64 {
    let nearest = want as f32;
    mismatch(got.into(), nearest.into()).unwrap_or_else(|| {
        let exponent = libm::ilogb(want).max(-126);
        libm::scalbn(f64::from(got) - want, 23 - exponent).abs()
    })
}

/// As [`error_single`], where the true value lies `excess` ULP above `nearest`.
pub(crate) fn error_double(got: f64, nearest: f64, excess: f64) -> f64 {
    mismatch(got, nearest).unwrap_or_else(|| {
        let exponent = libm::ilogb(nearest).max(-1022);
        (libm::scalbn(got - nearest, 52 - exponent) - excess).abs()
    })
}

/// The error, where no subtraction can measure it.
fn mismatch(got: f64, want: f64) -> Option<f64> {
    let comparable =
        got.is_finite() && want.is_finite() && got.is_sign_negative() == want.is_sign_negative();
    (!comparable).then_some(if same(got, want) { 0.0 } else { f64::INFINITY })
}

#[test]
fn the_measure_rejects_wrong_answers() {
    for (got, want) in [
        (f32::NAN, 1.0),
        (1.0, f64::NAN),
        (0.0, -0.0),
        (f32::MAX, f64::INFINITY),
    ] {
        assert_eq!(error_single(got, want), f64::INFINITY);
        assert_eq!(error_double(got.into(), want, 0.0), f64::INFINITY);
    }
    assert_eq!(error_single(1.0f32.next_up(), 1.0), 1.0);
    assert_eq!(error_single(f32::from_bits(3), 0.0), 3.0);
    assert_eq!(error_double(1.0f64.next_up(), 1.0, 0.25), 0.75);
}
