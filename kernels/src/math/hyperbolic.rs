//! Hyperbolic functions.

use super::exp::Reduced;
use super::per_width::PerWidth;
use super::real::{Real, select};

/// `(sinh(r) - r) / r³` in `r²`, for `|r| <= ln(2) / 2`.
const SINH: PerWidth = PerWidth {
    single: &[0.16666542, 0.008366716],
    double: &[
        0.16666666666666677,
        0.0083333333333214,
        0.00019841269886754123,
        2.7557243535742505e-6,
        2.5109285328468006e-8,
    ],
};

/// `(cosh(r) - 1) / r²` in `r²`, for `|r| <= ln(2) / 2`.
const COSH: PerWidth = PerWidth {
    single: &[0.5, 0.04166645, 0.0013936132],
    double: &[
        0.5000000000000013,
        0.04166666666651091,
        0.0013888888948162196,
        2.4801488768733435e-5,
        2.763169860603215e-7,
    ],
};

/// `(tanh(x) - x) / x³` in `x²`, for `|x| <= 0.7`.
const TANH: PerWidth = PerWidth {
    single: &[
        -0.33333325,
        0.13333,
        -0.053922288,
        0.02157591,
        -0.007891555,
        0.0019009875,
    ],
    double: &[
        -0.3333333333333309,
        0.13333333333298938,
        -0.05396825395145828,
        0.021869488123829783,
        -0.00886322957932288,
        0.0035920731303020707,
        -0.0014554945292920688,
        0.0005885791289182732,
        -0.00023483892187186353,
        8.812576813347363e-5,
        -2.706826817528022e-5,
        4.8005776997958585e-6,
    ],
};

/// The terms of the addition formulas for `|x| = n ln 2 + r`, which need no division. They give
/// half the result, because `2^(n - 1)` can overflow where the result does not.
struct Terms<F> {
    /// `2^n / 4`.
    rising: F,
    /// `2^-n / 4`.
    falling: F,
    /// The exact leading part of `r`.
    head: F,
    /// `sinh(r) - head`.
    odd: F,
    /// `cosh(r) - 1`.
    even: F,
}

impl<F: Real> Terms<F> {
    #[inline(always)]
    fn new(x: F) -> Self {
        let Reduced { n, head, rest, r } = Reduced::new(x.abs().at_most(F::either(89.5, 710.6)));
        let square = r * r;
        Self {
            rising: n.power(-2),
            // The limit keeps it normal, long after it has stopped mattering.
            falling: (F::of(-2.0) - n.value().at_most(F::of(60.0))).power_of_two(),
            head,
            odd: (r * square).fma(SINH.at(square), rest),
            even: square * COSH.at(square),
        }
    }
}

#[inline(always)]
pub(super) fn sinh<F: Real>(x: F) -> F {
    let t = Terms::new(x);
    let (sinh_n, cosh_n) = (t.rising - t.falling, t.rising + t.falling);
    let half = cosh_n.fma(t.head, sinh_n) + cosh_n.fma(t.odd, sinh_n * t.even);
    // Halving loses a subnormal's last bit.
    select(x.abs() < F::two_to(-60), x, (half + half).copysign(x))
}

#[inline(always)]
pub(super) fn cosh<F: Real>(x: F) -> F {
    let t = Terms::new(x);
    let (sinh_n, cosh_n) = (t.rising - t.falling, t.rising + t.falling);
    // `cosh_n` may have been rounded, so its two parts enter the sum separately.
    let small = sinh_n.fma(t.odd, cosh_n.fma(t.even, t.falling));
    let half = t.rising + sinh_n.fma(t.head, small);
    half + half
}

#[inline(always)]
pub(super) fn tanh<F: Real>(x: F) -> F {
    // From 20 up, the result rounds to 1.
    let a = x.abs().at_most(F::of(20.0));
    let square = a * a;
    let near = (a * square).fma(TANH.at(square), a);
    let doubled = Reduced::new(a + a);
    let bottom = doubled.exp().fma(doubled.n.power(0), F::ONE);
    let far = bottom.recip_of_normal().fma(F::of(-2.0), F::ONE);
    select(a < F::of(0.7), near, far).copysign(x)
}
