//! Running sums.

use ironwarp_kernels::reducers::Sum;

use super::axes::AxisSet;
use super::transposed::{self, is_transposed};
use crate::api::array::output;
use crate::api::expr::{Finish, on_operands};
use crate::dispatch::ops::axis::check_output;
use crate::dispatch::output::Output;
use crate::error::during;
use crate::plan::Reducer;
use crate::plan::layout::Layout;
use crate::{Array, AsViewMut, Element, Expr, IntoExpr, Result};

/// `out` holds `T::Sum`.
fn scan<T: Element>(x: &Expr<'_, T>, axis: usize, out: Output<'_>) -> Result<()> {
    if x.has_stages() {
        let check = |layout: &Layout| layout.check_axis(axis).and(check_output(layout, &out));
        return scan(&x.clone().settled(Some(&out), &check)?, axis, out);
    }
    let items = x.clone().cast::<T::Accumulator>();
    let (mut job, layout) = items.to_job()?;
    let along = AxisSet::new(&layout, Some(&[axis]))?;
    if axis + 1 == layout.rank()
        && job.views().any(is_transposed)
        && out.layout.is_contiguous()
        && let Some(x) = transposed::stored(x)?
    {
        return scan(&x, axis, out);
    }
    let finish = Finish::<T::Accumulator, T::Sum>::new(Expr::cast).to_program(&mut job);
    job.scan(
        &layout,
        along.bits(),
        (Reducer::of::<Sum<T::Accumulator>>(), &finish),
        out,
    )
}

macro_rules! scans {
    ([$($receiver:tt)*] $this:ident) => {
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
        pub fn cumsum_axis($($receiver)*, axis: usize) -> Result<Array<T::Sum>> {
            during("cumsum_axis", || {
                let x = $this.into_expr().settled(None, &|layout| layout.check_axis(axis))?;
                let (job, layout) = x.to_job()?;
                layout.check_axis(axis)?;
                Array::written_by(job.device(), layout, |out| scan(&x, axis, out))
            })
        }

        /// [`cumsum_axis`](Self::cumsum_axis) into `out`, which has the same shape.
        pub fn cumsum_axis_into($($receiver)*, axis: usize, out: &mut impl AsViewMut<T::Sum>) -> Result<()> {
            during("cumsum_axis_into", || scan(&$this.into_expr(), axis, output(out)))
        }
    };
}
on_operands!(impl[T: Element] T, scans);
