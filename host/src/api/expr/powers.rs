//! Powers whose exponent is known when the formula is built.

use ironwarp_kernels::functions::{Powf, RecipRootCubed};
use ironwarp_kernels::scalar::DType;

use super::Expr;
use super::node::Node;
use crate::Float;

/// The common exponents take up to three roundings of exact operations, in place of a logarithm and an
/// exponential. Each form leaves the type's range only where the power does.
pub(super) fn powf<'a, T: Float>(x: Expr<'a, T>, exponent: Expr<'a, T>) -> Expr<'a, T> {
    let known = match *exponent.node {
        Node::Scalar(bits, DType::F32) => f32::from_bits(bits as u32).into(),
        Node::Scalar(bits, DType::F64) => f64::from_bits(bits),
        _ => f64::NAN,
    };
    // As the base of a root, -0 counts as 0 and -∞ as ∞.
    let with_root = |form: fn(Expr<'a, T>, Expr<'a, T>) -> Expr<'a, T>| {
        let is_negative = x.clone().lt(T::from_f64(0.0)) & x.clone().is_finite();
        let base = Expr::select(is_negative, T::from_f64(f64::NAN), x.clone().abs());
        form(base.clone(), base.sqrt())
    };
    match known {
        -2.0 => x.clone().recip() / x,
        -1.5 => x.unary::<RecipRootCubed<T>>(),
        -1.0 => x.recip(),
        -0.5 => with_root(|_, root| root.recip()),
        0.5 => with_root(|_, root| root),
        1.5 => with_root(|x, root| root * x),
        2.0 => x.square(),
        2.5 => with_root(|x, root| root * &x * x),
        3.0 => x.clone().square() * x,
        4.0 => x.square().square(),
        _ => x.binary::<Powf<T>>(exponent),
    }
}
