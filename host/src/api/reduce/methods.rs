//! The reductions of expressions, which arrays and views have too.

use ironwarp_kernels::scalar::{Stored, cast};

use super::{Axes, kinds, linear};
use crate::api::array::output;
use crate::api::expr::{HostSlice, on_operands};
use crate::cpu::ops::dense;
use crate::error::during;
use crate::memory::typed::Typed;
use crate::{Array, AsViewMut, Element, Float, Inexact, Number, Operand, Result, Storable};

/// The four forms of each reduction: of everything or along axes, and returned or stored.
macro_rules! reductions {
    ($receiver:tt $this:ident; $(
        $(#[$doc:meta])*
        [$($names:tt)*]: $kind:expr => $element:ty, $whole:ty = $to_host:expr $(, unless $fast_path:ident)?;
    )*) => {$(
        reductions!(@one $receiver $this [$(#[$doc])*] [$($names)*] $kind, $element, $whole, $to_host $(, $fast_path)?);
    )*};
    (@one [$($receiver:tt)*] $this:ident [$($doc:tt)*]
        [
            $(#[$example:meta])* $name:ident
            $(#[$into_example:meta])* $into:ident
            $(#[$axis_example:meta])* $axis:ident
            $(#[$axis_into_example:meta])* $axis_into:ident
        ]
        $kind:expr, $element:ty, $whole:ty, $to_host:expr $(, $fast_path:ident)?) => {
        $($doc)*
        ///
        /// One pass over the inputs, with the same bits on every device. Waits for the result.
        $(#[$example])*
        #[inline]
        pub fn $name($($receiver)*) -> Result<$whole> {
            $(if let Some(result) = $fast_path::<T>(&$this) {
                return Ok(result);
            })?
            during(stringify!($name), || $kind($this.into_formula()).of_all().map($to_host))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into an array of rank 0, without waiting.")]
        $(#[$into_example])*
        pub fn $into($($receiver)*, out: &mut impl AsViewMut<$element>) -> Result<()> {
            during(stringify!($into), || $kind($this.into_formula()).store(None, output(out)))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") along one or more axes, which the result lacks unless they are in a [`Keep`](crate::Keep).")]
        $(#[$axis_example])*
        pub fn $axis($($receiver)*, axes: impl Axes) -> Result<Array<$element>> {
            during(stringify!($axis), || $kind($this.into_formula()).along(axes.list(), axes.are_kept()))
        }

        #[doc = concat!("[`", stringify!($axis), "`](Self::", stringify!($axis), ") into `out`, which may keep those axes with extent 1.")]
        $(#[$axis_into_example])*
        pub fn $axis_into($($receiver)*, axes: impl Axes, out: &mut impl AsViewMut<$element>) -> Result<()> {
            during(stringify!($axis_into), || $kind($this.into_formula()).store(Some(axes.list()), output(out)))
        }
    };
}

#[inline(always)]
fn dense_sum<T: Storable>(operand: &impl HostSlice<T>) -> Option<T::Summed> {
    let sum: <T::Part as Element>::Sum = cast(dense::sum(operand.host_reals()?)?);
    Some(Typed::from_registers([sum.to_register(), 0]))
}

fn position(index: Option<u64>) -> Option<usize> {
    index.map(|index| index as usize)
}

macro_rules! of_all {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// The sum, or 0 of no elements. Integers and `bool` widen to 64 bits, and wrap there.
            /// 16-bit floats are added in `f32`. Rounding error grows as the logarithm of the count.
            [sum sum_into sum_axis sum_axis_into]: linear::sum => T::Summed, T::Summed = Option::unwrap_or_default, unless dense_sum;
        }
    };
}
on_operands!(impl[T: Storable] T, of_all);

macro_rules! of_inexact {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// The mean, or NaN of no elements.
            [mean mean_into mean_axis mean_axis_into]: linear::mean => T, T = Option::unwrap_or_default;
        }
    };
}
on_operands!(impl[T: Inexact] T, of_inexact);

macro_rules! of_elements {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// The lowest element. NaN wins, and -0 is below +0. No elements give `None`, and in the
            /// other forms an error.
            [min min_into min_axis min_axis_into]: kinds::min => T, Option<T> = Option::from;
            /// The highest element, by the rules of [`min`](Self::min).
            [max max_into max_axis max_axis_into]: kinds::max => T, Option<T> = Option::from;
            /// The row-major position of the first element that [`min`](Self::min) picks.
            [argmin argmin_into argmin_axis argmin_axis_into]: kinds::argmin => u64, Option<usize> = position;
            /// The row-major position of the first element that [`max`](Self::max) picks.
            [argmax argmax_into argmax_axis argmax_axis_into]: kinds::argmax => u64, Option<usize> = position;
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);

macro_rules! of_numbers {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// The product, or 1 of no elements. It widens as [`sum`](Self::sum) does.
            #[doc(alias = "prod")]
            [product product_into product_axis product_axis_into]: kinds::product => T::Sum, T::Sum = Option::unwrap_or_default;
        }
    };
}
on_operands!(impl[T: Number] T, of_numbers);

macro_rules! of_floats {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// `ln(sum(exp(x)))`, with no overflow or underflow on the way. It is -∞ of no elements or
            /// only -∞, NaN with any NaN, and otherwise +∞ with any +∞.
            #[doc(alias = "logsumexp")]
            [
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0])?;
                /// assert_eq!(x.log_sum_exp()?, 1000.0);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                log_sum_exp
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0])?;
                /// let mut out = Array::zeros(x.device(), [])?;
                /// x.log_sum_exp_into(&mut out)?;
                /// assert_eq!(out.get([])?, 1000.0);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                log_sum_exp_into
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0, 0.0, 500.0])?.into_shape([2, 2])?;
                /// assert_eq!(x.log_sum_exp_axis(1)?.to_vec()?, [1000.0, 500.0]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                log_sum_exp_axis
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let x = Array::from_slice(&Device::best(), &[1000.0f32, 0.0, 0.0, 500.0])?.into_shape([2, 2])?;
                /// let mut out = Array::zeros(x.device(), [2])?;
                /// x.log_sum_exp_axis_into(1, &mut out)?;
                /// assert_eq!(out.to_vec()?, [1000.0, 500.0]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                log_sum_exp_axis_into
            ]: kinds::log_sum_exp => T, T = Option::unwrap_or_default;
            /// The variance, with the count as divisor. A large mean does not cancel it away.
            [var var_into var_axis var_axis_into]: kinds::spread::<T, 0, false> => T, T = Option::unwrap_or_default;
            /// The variance, with one less than the count as divisor.
            [sample_var sample_var_into sample_var_axis sample_var_axis_into]:
                kinds::spread::<T, 1, false> => T, T = Option::unwrap_or_default;
            /// The square root of [`var`](Self::var).
            [std std_into std_axis std_axis_into]: kinds::spread::<T, 0, true> => T, T = Option::unwrap_or_default;
            /// The square root of [`sample_var`](Self::sample_var).
            [sample_std sample_std_into sample_std_axis sample_std_axis_into]:
                kinds::spread::<T, 1, true> => T, T = Option::unwrap_or_default;
        }
    };
}
on_operands!(impl[T: Float] T, of_floats);

macro_rules! of_masks {
    ($receiver:tt $this:ident) => {
        reductions! { $receiver $this;
            /// Whether any element is `true`.
            [any any_into any_axis any_axis_into]: kinds::any => bool, bool = Option::unwrap_or_default;
            /// Whether no element is `false`.
            [all all_into all_axis all_axis_into]: kinds::all => bool, bool = Option::unwrap_or_default;
            /// How many elements are `true`.
            #[doc(alias = "count_nonzero")]
            [count count_into count_axis count_axis_into]: kinds::sum => u64, usize = |count| position(count).unwrap_or(0);
        }
    };
}
on_operands!(impl[] bool, of_masks);
