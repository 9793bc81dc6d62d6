//! What can stand in a formula.

use std::sync::Arc;

use super::{Expr, Node};
use crate::api::array::{Elements, fast_reals};
use crate::{Array, ArrayView, ArrayViewMut, Storable};

pub(crate) trait HostSlice<T: Storable> {
    /// Its elements, if it is a real array or a view that allows the fast path of light operations.
    #[inline(always)]
    fn host_reals(&self) -> Option<&[T::Part]> {
        None
    }
}

/// An operand of a formula: a scalar, an array, a view or an expression. This trait is sealed.
///
/// An array that is passed by value moves into the formula, and is freed with it.
///
/// ```
/// # use ironwarp::{Operand, prelude::*};
/// fn twice<'a>(x: impl Operand<'a, i32>) -> Expr<'a, i32> {
///     x.into_formula() * 2
/// }
/// let x = Array::from_slice(&Device::best(), &[1, 2])?;
/// assert_eq!((twice(&x) + twice(&x + 1) + twice(5)).eval()?.to_vec()?, [16, 20]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an operand for a formula of `{T}`",
    label = "not a scalar, an array, a view or an expression of `{T}`",
    note = "types never mix: convert an array with `.cast::<{T}>()`, and write a scalar as `2.0` for a float and `2` for an integer",
    note = "a `Result` needs `?`, a `&mut` array `&*x` or `x.view()`, and a slice `ArrayView::from(slice)`",
    note = "complex numbers take a real factor through `scale` or `unscale`, and any real operand as `x.cast()` or `Complex::from(2.0)`"
)]
pub trait Operand<'a, T: Storable>: HostSlice<T> {
    /// The operand as an expression.
    ///
    /// ```
    /// # use ironwarp::{Operand, prelude::*};
    /// let x = Array::from_slice(&Device::best(), &[1, 2])?;
    /// let owning: Expr<'static, i32> = x.into_formula();
    /// assert_eq!(owning.sum()?, 3);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    fn into_formula(self) -> Expr<'a, T>;
}

/// Every [`Operand`] but an owned array, so that `array.into_expr()` borrows the array. This trait
/// is sealed.
#[diagnostic::on_unimplemented(
    note = "an owned array is no `IntoExpr`: borrow it, or take an `impl Operand`"
)]
pub trait IntoExpr<'a, T: Storable>: Operand<'a, T> {
    /// The operand as an expression.
    fn into_expr(self) -> Expr<'a, T>;
}

impl<T: Storable> HostSlice<T> for Array<T> {}

impl<'a, T: Storable> Operand<'a, T> for Array<T> {
    fn into_formula(self) -> Expr<'a, T> {
        Expr::owning(self)
    }
}

macro_rules! operand {
    ([$($generic:tt)*] $operand:ty, |$this:ident| $formula:expr) => {
        impl<'a, $($generic)* T: Storable> Operand<'a, T> for $operand {
            fn into_formula($this) -> Expr<'a, T> {
                $formula
            }
        }

        impl<'a, $($generic)* T: Storable> IntoExpr<'a, T> for $operand {
            fn into_expr(self) -> Expr<'a, T> {
                self.into_formula()
            }
        }
    };
}

impl<T: Storable> HostSlice<T> for T {}
impl<T: Storable> HostSlice<T> for Expr<'_, T> {}
impl<T: Storable> HostSlice<T> for &Expr<'_, T> {}
operand!([] T, |self| {
    let scalar = |register| Node::Scalar(register, T::DTYPE.part());
    Expr::new(match self.to_registers() {
        parts if T::DTYPE.is_complex() => Node::complex(T::DTYPE, parts.map(scalar).map(Arc::new)),
        [own, _] => scalar(own),
    })
});
operand!(['e: 'a,] Expr<'e, T>, |self| self);
operand!(['e: 'a,] &Expr<'e, T>, |self| self.clone());

macro_rules! view_operands {
    ($($operand:ty),*) => {$(
        impl<'v, T: Storable> HostSlice<T> for $operand {
            #[inline(always)]
            fn host_reals(&self) -> Option<&[T::Part]> {
                fast_reals(self)
            }
        }

        // SAFETY: the elements are valid for `'v`, and so while the expression can be used.
        operand!(['v: 'a,] $operand, |self| Expr::new(unsafe { Node::view(self.raw()) }));
    )*};
}
view_operands!(
    &'v Array<T>,
    ArrayView<'v, T>,
    &ArrayView<'v, T>,
    &'v ArrayViewMut<'_, T>
);
