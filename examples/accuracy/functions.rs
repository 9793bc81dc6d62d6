//! The functions that are swept, each with its reference and its bound.

use ironwarp::Expr;

/// What `f(-x)` is, given `f(x)`. It halves the calls of the slow reference.
#[derive(Clone, Copy)]
pub enum Symmetry {
    Odd,
    Even,
    Neither,
}
use Symmetry::{Even, Neither, Odd};

pub struct Function {
    pub name: &'static str,
    pub formula: fn(Expr<'_, f32>) -> Expr<'_, f32>,
    pub reference: fn(f64) -> f64,
    pub symmetry: Symmetry,
    /// In ULP.
    pub bound: f64,
}

macro_rules! functions {
    ($($name:ident: $bound:literal, $symmetry:ident, $reference:expr;)*) => {
        &[$(Function {
            name: stringify!($name),
            formula: |x| x.$name(),
            reference: $reference,
            symmetry: $symmetry,
            bound: $bound,
        }),*]
    };
}

pub const FUNCTIONS: &[Function] = functions! {
    exp: 2.0, Neither, |x| limited(x).exp();
    exp2: 2.0, Neither, |x| limited(x).exp2();
    exp_m1: 2.0, Neither, |x| limited(x).exp_m1();
    ln: 2.0, Neither, |x| nan_unless(x >= 0.0, || x.ln());
    log2: 2.0, Neither, |x| nan_unless(x >= 0.0, || x.log2());
    log10: 2.0, Neither, |x| nan_unless(x >= 0.0, || x.log10());
    ln_1p: 2.0, Neither, |x| nan_unless(x >= -1.0, || x.ln_1p());
    sin: 2.0, Odd, f64::sin;
    cos: 2.0, Even, f64::cos;
    tan: 4.0, Odd, f64::tan;
    asin: 2.0, Odd, |x| nan_unless(x.abs() <= 1.0, || x.asin());
    acos: 2.0, Neither, |x| nan_unless(x.abs() <= 1.0, || x.acos());
    atan: 2.0, Odd, f64::atan;
    sinh: 2.0, Odd, |x| limited(x).sinh();
    cosh: 2.0, Even, |x| limited(x).cosh();
    tanh: 2.0, Odd, f64::tanh;
    asinh: 2.0, Odd, libm::asinh;
    acosh: 2.0, Neither, |x| nan_unless(x >= 1.0, || libm::acosh(x));
    atanh: 2.0, Odd, |x| nan_unless(x.abs() <= 1.0, || libm::atanh(x));
    cbrt: 2.0, Odd, f64::cbrt;
    erf: 2.0, Odd, libm::erf;
    sigmoid: 2.0, Neither, |x| 1.0 / (1.0 + limited(-x).exp());
    sqrt: 0.5, Neither, f64::sqrt;
    recip: 0.5, Odd, f64::recip;
    floor: 0.0, Neither, f64::floor;
    ceil: 0.0, Neither, f64::ceil;
    trunc: 0.0, Odd, f64::trunc;
    round: 0.0, Odd, f64::round;
    round_ties_even: 0.0, Odd, f64::round_ties_even;
};

/// Exponentials are far outside the range of `f32` by here, and std is slow to overflow.
fn limited(x: f64) -> f64 {
    x.clamp(-200.0, 200.0)
}

/// std is slow outside a function's domain too.
fn nan_unless(in_domain: bool, value: impl Fn() -> f64) -> f64 {
    if in_domain { value() } else { f64::NAN }
}
