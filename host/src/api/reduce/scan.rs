//! Running sums, products and extremes.

use ironwarp_kernels::scalar::Scalar;

use super::axes::AxisSet;
use super::transposed::{self, is_transposed};
use super::{Reduction, kinds};
use crate::api::array::output;
use crate::api::expr::on_operands;
use crate::dispatch::ops::axis::check_output;
use crate::dispatch::output::Output;
use crate::error::during;
use crate::plan::layout::Layout;
use crate::{Array, AsViewMut, Element, Expr, Number, Operand, Result};

/// A reduction whose items, states and results are one type.
type Kind<T, S, U> = for<'x> fn(Expr<'x, T>) -> Reduction<'x, 'static, S, U>;

/// `out` holds `U`.
fn scan<T: Element, S: Scalar, U>(
    kind: Kind<T, S, U>,
    x: &Expr<'_, T>,
    axis: usize,
    out: Output<'_>,
) -> Result<()> {
    if x.has_stages() {
        let check = |layout: &Layout| layout.check_axis(axis).and(check_output(layout, &out));
        return scan(kind, &x.clone().settled(Some(&out), &check)?, axis, out);
    }
    let reduction = kind(x.clone());
    let (mut job, layout) = reduction.items.to_job()?;
    let along = AxisSet::new(&layout, Some(&[axis]))?;
    if axis + 1 == layout.rank()
        && job.views().any(is_transposed)
        && out.layout.is_contiguous()
        && let Some(x) = transposed::stored(x)?
    {
        return scan(kind, &x, axis, out);
    }
    let finish = (reduction.finish)(layout.shape()[axis]).to_program(&mut job);
    job.scan(&layout, along.bits(), (reduction.reducer, &finish), out)
}

fn new_array<T: Element, S: Scalar, U: Element>(
    kind: Kind<T, S, U>,
    x: Expr<'_, T>,
    axis: usize,
) -> Result<Array<U>> {
    let x = x.settled(None, &|layout| layout.check_axis(axis))?;
    let (job, layout) = x.to_job()?;
    layout.check_axis(axis)?;
    Array::written_by(job.device(), layout, |out| scan(kind, &x, axis, out))
}

/// The two forms of a scan: returned and stored.
macro_rules! scan {
    ([$($receiver:tt)*] $this:ident; $(#[$doc:meta])* [$name:ident $(#[$example:meta])* $into:ident]: $kind:path => $element:ty) => {
        $(#[$doc])*
        pub fn $name($($receiver)*, axis: usize) -> Result<Array<$element>> {
            during(stringify!($name), || new_array($kind, $this.into_formula(), axis))
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into `out`, which has the same shape.")]
        $(#[$example])*
        pub fn $into($($receiver)*, axis: usize, out: &mut impl AsViewMut<$element>) -> Result<()> {
            during(stringify!($into), || scan($kind, &$this.into_formula(), axis, output(out)))
        }
    };
}

macro_rules! of_elements {
    ($receiver:tt $this:ident) => {
        scan! { $receiver $this;
            /// The running sums along `axis`, each including its own element.
            ///
            /// Types and rounding are as for [`sum`](Self::sum), and so the bits are the same on every
            /// device. The last running sum may differ from the sum in its last bits.
            ///
            /// Each sum is rounded in an order of its own, so that of floats can fall by a last place even
            /// if no element is negative. To sample from a distribution, sum its weights as integers:
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let weights = Array::from_slice(&Device::best(), &[1f32, 0., 0., 0., 7e-8, 0., 7e-8, 0., 0.])?;
            /// assert!(!weights.cumsum_axis(0)?.to_vec()?.is_sorted());
            ///
            /// let shares = weights.cast::<f64>() / f64::from(weights.sum()?);
            /// let ends = (shares * 2f64.powi(62)).cast::<u64>().cumsum_axis(0)?.to_vec()?;
            /// assert!(ends.is_sorted());
            /// // A draw below the last sum never picks a weight of zero.
            /// let pick = |draw: u64| ends.partition_point(|&end| end <= draw);
            /// assert_eq!([0, ends[0], ends[8] - 1].map(pick), [0, 4, 6]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "cumsum", alias = "cumulative_sum")]
            [cumsum_axis cumsum_axis_into]: kinds::sum => T::Sum
        }
        scan! { $receiver $this;
            /// The highest element so far along `axis`. -0 is below +0, and from a NaN on all are NaN.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2, 3, 1])?;
            /// assert_eq!(x.cummax_axis(0)?.to_vec()?, [2, 3, 3]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "cummax", alias = "accumulate")]
            [cummax_axis
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2, 3, 1])?;
            /// let mut out = Array::zeros(x.device(), [3])?;
            /// x.cummax_axis_into(0, &mut out)?;
            /// assert_eq!(out.to_vec()?, [2, 3, 3]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            cummax_axis_into]: kinds::max => T
        }
        scan! { $receiver $this;
            /// The lowest element so far along `axis`, by the rules of [`cummax_axis`](Self::cummax_axis).
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2, 3, 1])?;
            /// assert_eq!(x.cummin_axis(0)?.to_vec()?, [2, 2, 1]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "cummin")]
            [cummin_axis
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2, 3, 1])?;
            /// let mut out = Array::zeros(x.device(), [3])?;
            /// x.cummin_axis_into(0, &mut out)?;
            /// assert_eq!(out.to_vec()?, [2, 2, 1]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            cummin_axis_into]: kinds::min => T
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);

macro_rules! of_numbers {
    ($receiver:tt $this:ident) => {
        scan! { $receiver $this;
            /// The running products along `axis`, with the types and in the order of
            /// [`cumsum_axis`](Self::cumsum_axis). That order multiplies runs of neighbours first, so a
            /// run of floats may overflow or underflow where a loop from the start would not.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2.0f32, 3.0, 1.0])?;
            /// assert_eq!(x.cumprod_axis(0)?.to_vec()?, [2.0, 6.0, 6.0]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "cumprod", alias = "cumulative_prod")]
            [cumprod_axis
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[2.0f32, 3.0, 1.0])?;
            /// let mut out = Array::zeros(x.device(), [3])?;
            /// x.cumprod_axis_into(0, &mut out)?;
            /// assert_eq!(out.to_vec()?, [2.0, 6.0, 6.0]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            cumprod_axis_into]: kinds::product => T::Sum
        }
    };
}
on_operands!(impl[T: Number] T, of_numbers);
