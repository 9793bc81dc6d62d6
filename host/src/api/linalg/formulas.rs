//! Formulas that several factorisations use. Matrices have the shape `[batch, rows, columns]`.

use super::Field;
use super::report::{Faults, Report};
use crate::{Array, ArrayView, ArrayViewMut, Component, Expr, Keep, Result};

/// `change` of each part.
pub(super) fn each_part<'a, T: Field>(
    x: Expr<'a, T>,
    change: impl Fn(Expr<'a, T::Part>) -> Expr<'a, T::Part>,
) -> Expr<'a, T> {
    match const { T::DTYPE.is_complex() } {
        true => Expr::of_parts(x.to_parts().map(change)),
        false => change(x.retyped()).retyped(),
    }
}

pub(super) fn real_part<T: Field>(x: Expr<'_, T>) -> Expr<'_, T::Part> {
    match const { T::DTYPE.is_complex() } {
        true => x.to_parts()[0].clone(),
        false => x.retyped(),
    }
}

pub(super) fn magnitude<T: Field>(x: Expr<'_, T>) -> Expr<'_, T::Part> {
    match const { T::DTYPE.is_complex() } {
        true => real_part(x.clone()).hypot(&x.to_parts()[1]),
        false => real_part(x).abs(),
    }
}

pub(super) fn conjugate<T: Field>(x: Expr<'_, T>) -> Expr<'_, T> {
    match const { T::DTYPE.is_complex() } {
        true => Expr::of_parts([x.to_parts()[0].clone(), -&x.to_parts()[1]]),
        false => x,
    }
}

/// A column that says of each matrix whether all of its elements are finite.
pub(super) fn are_finite<'a, T: Field>(a: Expr<'_, T>) -> Result<Expr<'a, bool>> {
    Expr::owning(a.is_finite().all_axis(Keep([1, 2]))?).index_axis(1, 0)
}

/// `c -= a b`, in the product's own kernel.
pub(super) fn subtract_product<T: Field>(
    mut c: ArrayViewMut<'_, T>,
    a: Expr<'_, T>,
    b: Expr<'_, T>,
) -> Result<()> {
    if c.is_empty() {
        return Ok(());
    }
    c.update(|c| c - a.matmul(b))
}

/// -1 where `x` is negative, and otherwise 1.
pub(super) fn signs<P: Component>(x: Expr<'_, P>) -> Expr<'_, P> {
    Expr::select(x.lt(P::default()), P::from_f64(-1.0), P::from_f64(1.0))
}

/// A column with the sign of each row's largest element, or of the first of those.
pub(super) fn leading_signs<P: Component>(rows: ArrayView<'_, P>) -> Result<Array<P>> {
    signs(rows.gather_along(2, &rows.abs().argmax_axis(Keep(2))?)).eval()
}

/// The rows of each matrix that its row of `order` lists.
pub(super) fn reordered_rows<'a, P: Component>(
    rows: Expr<'a, P>,
    order: ArrayView<'a, u64>,
) -> Result<Expr<'a, P>> {
    let shape = [order.shape()[0], order.shape()[1], rows.shape()?[2]];
    Ok(rows.gather_along(1, order.insert_axis(2)?.broadcast(shape)?))
}

/// 2 to a whole power, which is clamped so that the result and its reciprocal are normal.
pub(super) fn power_of_two<P: Component>(exponent: Expr<'_, P>) -> Expr<'_, P> {
    let limit = if size_of::<P>() == 4 { 126.0 } else { 1022.0 };
    exponent
        .clamp(P::from_f64(-limit), P::from_f64(limit))
        .exp2()
}

/// That of the power of two next below each of `largest`, or 0 where that is not finite.
pub(super) fn exponents<P: Component>(largest: &Array<P>) -> Expr<'_, P> {
    Expr::select(largest.is_finite(), largest.log2().floor(), P::default())
}

/// A matrix divided by powers of two, so that no square overflows. One that is not finite is reported, and
/// becomes finite, so that nothing iterates on it in vain.
pub(super) struct Scaled<'a, P> {
    pub(super) elements: Expr<'a, P>,
    pub(super) scale: Array<P>,
}

impl<'a, P: Component> Scaled<'a, P> {
    /// The largest along `axes` becomes about 1. `a` is not empty.
    pub(super) fn new(a: Expr<'a, P>, axes: &[usize], report: &mut Report<'_>) -> Result<Self> {
        let largest = a.clone().abs().max_axis(Keep(axes))?;
        report.note(Faults::unless_finite(largest.index_axis(1, 0)?.is_finite()))?;
        let exponent = exponents(&largest);
        let factor = Expr::owning(power_of_two(-&exponent).eval()?);
        let is_finite = Expr::owning(largest.is_finite().eval()?);
        Ok(Self {
            elements: Expr::select(is_finite, a * factor, P::default()),
            scale: power_of_two(exponent).eval()?,
        })
    }
}
