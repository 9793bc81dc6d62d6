//! The rules of the operators. A real operand has no imaginary part, so it adds no 0 and multiplies by none.

use super::pair::{Pair, number};
use crate::api::expr::node::Parts;
use crate::{Element, Expr, Number};

/// Both operands, and whether the second is real.
fn sides<P: Element>(x: &[Parts]) -> (Pair<P>, Pair<P>, bool) {
    (x[0].pair(), x[1].pair(), x[1].im.is_none())
}

pub(in crate::api::expr) fn neg<P: Number>(x: &[Parts]) -> Parts {
    let z = x[0].pair::<P>();
    Pair::new(-z.re, -z.im).into()
}

pub(in crate::api::expr) fn add<P: Number>(x: &[Parts]) -> Parts {
    let (z, w, is_real) = sides::<P>(x);
    Pair::new(z.re + w.re, if is_real { z.im } else { z.im + w.im }).into()
}

pub(in crate::api::expr) fn sub<P: Number>(x: &[Parts]) -> Parts {
    let (z, w, is_real) = sides::<P>(x);
    Pair::new(z.re - w.re, if is_real { z.im } else { z.im - w.im }).into()
}

pub(in crate::api::expr) fn mul<P: Number>(x: &[Parts]) -> Parts {
    match sides::<P>(x) {
        (z, w, true) => z.times(&w.re).into(),
        (z, w, false) => product(&z, &w).into(),
    }
}

pub(in crate::api::expr) fn div<P: Number>(x: &[Parts]) -> Parts {
    match sides::<P>(x) {
        (z, w, true) => Pair::new(z.re / &w.re, z.im / w.re).into(),
        (z, w, false) => quotient(&z, &w).into(),
    }
}

pub(in crate::api::expr) fn equal<P: Element>(x: &[Parts]) -> Parts {
    let (z, w, _) = sides::<P>(x);
    (z.re.eq(w.re) & z.im.eq(w.im)).into()
}

pub(in crate::api::expr) fn unequal<P: Element>(x: &[Parts]) -> Parts {
    (!equal::<P>(x).real::<bool>()).into()
}

/// With no fused multiply-add, so a number times its conjugate is real.
pub(super) fn product<P: Number>(z: &Pair<P>, w: &Pair<P>) -> Pair<P> {
    Pair::new(&z.re * &w.re - &z.im * &w.im, &z.re * &w.im + &z.im * &w.re)
}

/// Smith's method, on operands that are scaled away from the limits of their type.
pub(super) fn quotient<P: Number>(z: &Pair<P>, w: &Pair<P>) -> Pair<P> {
    let (above, below) = (z.scale(|own| own), w.scale(|own| own));
    let (z, w, back) = (
        z.times(&above),
        w.times(&below),
        below * z.scale(f64::recip),
    );
    // Both times -i, where that makes the divisor's real part the larger.
    let is_steep = w.re.clone().abs().lt(w.im.clone().abs());
    let [z, w] = [z, w].map(|own| Pair::select(&is_steep, own.clone().turned_back(), own));
    let slope = Expr::select(w.im.clone().eq(P::default()), number(0.0), &w.im / &w.re);
    let divisor = w.im.mul_add(&slope, w.re);
    let re = z.im.clone().mul_add(&slope, &z.re) / &divisor;
    Pair::new(re, (-z.re).mul_add(slope, z.im) / divisor).times(&back)
}
