//! The reductions that [`reduce_all_into`](crate::reduce_all_into) can run together. Each is the
//! method of the same name, not yet run.
//!
//! ```
//! # use ironwarp::{prelude::*, reduce, reduce_all_into};
//! let x = Array::from_slice(&Device::best(), &[3, 9, 1])?;
//! let (mut low, mut high) = (Array::zeros(x.device(), [])?, Array::zeros(x.device(), [])?);
//! reduce_all_into((reduce::min(&x), reduce::max(&x)), 0, (&mut low, &mut high))?;
//! assert_eq!((low.get([])?, high.get([])?), (1, 9));
//! # Ok::<(), ironwarp::Error>(())
//! ```

use super::kinds;
pub use super::several::{Pending, Reductions};
use crate::{Element, Float, Number, Operand};

/// After each reduction come the two operands of its example, and their results.
macro_rules! pending {
    ($(
        $name:ident[$($T:ident: $class:ident)?]: $kind:expr, $item:ty => $result:ty,
        $x:literal $y:literal => $expected:literal;
    )*) => {$(
        #[doc = concat!("[`Expr::", stringify!($name), "`](crate::Expr::", stringify!($name), ") of `x`.")]
        ///
        /// ```
        /// # use ironwarp::{prelude::*, reduce, reduce_all_into};
        #[doc = concat!("let x = Array::from_slice(&Device::best(), &", $x, ")?;")]
        #[doc = concat!("let y = Array::from_slice(x.device(), &", $y, ")?;")]
        /// # let (mut a, mut b) = (Array::zeros(x.device(), [])?, Array::zeros(x.device(), [])?);
        #[doc = concat!("reduce_all_into((reduce::", stringify!($name), "(&x), reduce::", stringify!($name), "(&y)), 0, (&mut a, &mut b))?;")]
        #[doc = concat!("assert_eq!((a.get([])?, b.get([])?), ", $expected, ");")]
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn $name<'a, $($T: $class)?>(x: impl Operand<'a, $item>) -> Pending<'a, $result> {
            Pending::new($kind(x.into_formula()))
        }
    )*};
}

pending! {
    sum[T: Element]: kinds::sum, T => T::Sum,
        "[2.0f32, 3.0]" "[5.0f32, 4.0]" => "(5.0, 9.0)";
    product[T: Number]: kinds::product, T => T::Sum,
        "[2.0f32, 3.0]" "[5.0f32, 4.0]" => "(6.0, 20.0)";
    min[T: Element]: kinds::min, T => T,
        "[2, 3]" "[5, 4]" => "(2, 4)";
    max[T: Element]: kinds::max, T => T,
        "[2, 3]" "[5, 4]" => "(3, 5)";
    argmin[T: Element]: kinds::argmin, T => u64,
        "[2, 3]" "[5, 4]" => "(0, 1)";
    argmax[T: Element]: kinds::argmax, T => u64,
        "[2, 3]" "[5, 4]" => "(1, 0)";
    mean[T: Float]: kinds::mean, T => T,
        "[1.0f32, 3.0]" "[0.0f32, 8.0]" => "(2.0, 4.0)";
    var[T: Float]: kinds::spread::<T, 0, false>, T => T,
        "[1.0f32, 3.0]" "[0.0f32, 8.0]" => "(1.0, 16.0)";
    sample_var[T: Float]: kinds::spread::<T, 1, false>, T => T,
        "[1.0f32, 3.0]" "[0.0f32, 8.0]" => "(2.0, 32.0)";
    std[T: Float]: kinds::spread::<T, 0, true>, T => T,
        "[1.0f32, 3.0]" "[0.0f32, 8.0]" => "(1.0, 4.0)";
    sample_std[T: Float]: kinds::spread::<T, 1, true>, T => T,
        "[1.0f32, 2.0, 3.0]" "[0.0f32, 4.0, 8.0]" => "(1.0, 4.0)";
    log_sum_exp[T: Float]: kinds::log_sum_exp, T => T,
        "[1000.0f32, 0.0]" "[0.0f32, 500.0]" => "(1000.0, 500.0)";
    any[]: kinds::any, bool => bool,
        "[true, false]" "[false, false]" => "(true, false)";
    all[]: kinds::all, bool => bool,
        "[true, false]" "[true, true]" => "(false, true)";
    count[]: kinds::sum, bool => u64,
        "[true, false]" "[true, true]" => "(1, 2)";
}
