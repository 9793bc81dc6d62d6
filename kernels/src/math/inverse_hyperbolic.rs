//! Inverse hyperbolic functions. Each is `ln(1 + t)`, for a `t` that is found as a pair, since its
//! rounding could double in the result.

use super::log::ln_1p_of_pair;
use super::pair::Pair;
use super::real::{Real, select};

/// `ln(1 + t)`, or `ln(2 x)` where that is as good and `x²` may have overflowed.
#[inline(always)]
fn ln_1p_or_of_double<F: Real>(t: Pair<F>, x: F) -> F {
    let is_huge = x > F::two_to(60);
    let t = Pair {
        hi: select(is_huge, x, t.hi),
        lo: select(is_huge, F::ZERO, t.lo),
    };
    ln_1p_of_pair(t, select(is_huge, F::ONE, F::ZERO))
}

/// `t = |x| + sqrt(1 + x²) - 1`.
#[inline(always)]
pub(super) fn asinh<F: Real>(x: F) -> F {
    let a = x.abs();
    let root = a.fma(a, F::ONE).root();
    let excess = root - F::ONE;
    // `1 + a² - root²`, from which a step of Newton's method mends the root.
    let residual = excess.fma(-excess, a.fma(a, -(excess + excess)));
    let Pair { hi, lo } = Pair::sum(a, excess);
    let t = Pair::sum(hi, lo + residual / (root + root));
    ln_1p_or_of_double(t, a).copysign(x)
}

/// `t = u + sqrt(u² + 2 u)`, where `u = x - 1`.
#[inline(always)]
pub(super) fn acosh<F: Real>(x: F) -> F {
    let u = x - F::ONE;
    let square = u.fma(u, u + u);
    let root = square.root();
    let residual = root.fma(-root, square) + u.fma(u, (u + u) - square);
    let Pair { hi, lo } = Pair::sum(root, u);
    // Only a root of 0 is below the limit.
    let lo = lo + residual / (root + root).at_least(F::two_to(-60));
    select(x < F::ONE, F::NAN, ln_1p_or_of_double(Pair { hi, lo }, x))
}

/// `t = 2 |x| / (1 - |x|)`, which gives twice the result.
#[inline(always)]
pub(super) fn atanh<F: Real>(x: F) -> F {
    let a = x.abs();
    let below = Pair::sum(F::ONE, -a);
    let inverse = F::ONE / below.hi;
    let hi = (a + a) * inverse;
    let lo = hi.fma(-below.lo, hi.fma(-below.hi, a + a)) * inverse;
    (F::of(0.5) * ln_1p_of_pair(Pair { hi, lo }, F::ZERO)).copysign(x)
}
