//! The reductions that [`reduce_all_into`](crate::reduce_all_into) can run together. Each is the method of the
//! same name, not yet run.

use super::kinds;
pub use super::several::{Pending, Reductions};
use crate::{Element, Float, Number, Operand};

macro_rules! pending {
    ($($name:ident[$($T:ident: $class:ident)?]: $kind:expr, $item:ty => $result:ty;)*) => {$(
        #[doc = concat!("[`Expr::", stringify!($name), "`](crate::Expr::", stringify!($name), ") of `x`.")]
        pub fn $name<'a, $($T: $class)?>(x: impl Operand<'a, $item>) -> Pending<'a, $result> {
            Pending::new($kind(x.into_formula()))
        }
    )*};
}

pending! {
    sum[T: Element]: kinds::sum, T => T::Sum;
    product[T: Number]: kinds::product, T => T::Sum;
    min[T: Element]: kinds::min, T => T;
    max[T: Element]: kinds::max, T => T;
    argmin[T: Element]: kinds::argmin, T => u64;
    argmax[T: Element]: kinds::argmax, T => u64;
    mean[T: Float]: kinds::mean, T => T;
    var[T: Float]: kinds::spread::<T, 0, false>, T => T;
    sample_var[T: Float]: kinds::spread::<T, 1, false>, T => T;
    std[T: Float]: kinds::spread::<T, 0, true>, T => T;
    sample_std[T: Float]: kinds::spread::<T, 1, true>, T => T;
    log_sum_exp[T: Float]: kinds::log_sum_exp, T => T;
    any[]: kinds::any, bool => bool;
    all[]: kinds::all, bool => bool;
    count[]: kinds::sum, bool => u64;
}
