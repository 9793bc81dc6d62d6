//! Running sums.

use ironwarp_kernels::reducers::Sum;

use super::axes::AxisSet;
use super::kinds::converted;
use crate::api::array::Elements;
use crate::api::expr::on_operands;
use crate::dispatch::job::Job;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{AxisWork, Reducer, Step};
use crate::{Array, AsViewMut, Element, IntoExpr, Result};

/// # Safety
/// The caller has `out` to itself, and it holds `T::Sum`. The job gives `T::Accumulator`.
unsafe fn scan<T: Element>(
    job: &mut Job<'_>,
    layout: &Layout,
    axis: usize,
    out: &Strided<'_>,
) -> Result<()> {
    let along = AxisSet::new(layout, Some(&[axis]))?;
    check_output(layout, out)?;
    let reducer = Reducer::of::<Sum<T::Accumulator>>();
    let finish = &job.side_program(|job| {
        let sum = job.push(Step::Input(0, reducer.output));
        converted::<T::Accumulator, T::Sum>(job, sum, 0)
    });
    // SAFETY: the caller's promise.
    unsafe {
        job.along_lines(
            layout,
            along.bits(),
            AxisWork::Scan { reducer, finish },
            out,
        )
    }
}

pub(super) fn check_output(layout: &Layout, out: &Strided<'_>) -> Result<()> {
    if !layout.has_shape_of(&out.layout) {
        fail!(
            Shape,
            "the input has shape {:?}, but the output has {:?}",
            layout.shape(),
            out.layout.shape()
        );
    }
    Ok(())
}

macro_rules! scans {
    ([$($receiver:tt)*] $this:ident) => {
        /// The running sums along `axis`, each including its own element.
        ///
        /// Types and rounding are as for [`sum`](Self::sum), and so the bits are the same on every
        /// device. The last running sum may differ from the sum in its last bits.
        pub fn cumsum_axis($($receiver)*, axis: usize) -> Result<Array<T::Sum>> {
            during("cumsum_axis", || {
                let items = $this.into_expr().cast::<T::Accumulator>();
                let (mut job, layout) = items.to_job()?;
                layout.check_axis(axis)?;
                // SAFETY: the new array is ours.
                Array::written_by(job.device(), layout, |out| unsafe { scan::<T>(&mut job, &layout, axis, out) })
            })
        }

        /// [`cumsum_axis`](Self::cumsum_axis) into `out`, which has the same shape.
        pub fn cumsum_axis_into($($receiver)*, axis: usize, out: &mut impl AsViewMut<T::Sum>) -> Result<()> {
            during("cumsum_axis_into", || {
                let items = $this.into_expr().cast::<T::Accumulator>();
                let (mut job, layout) = items.to_job()?;
                // SAFETY: `out` is borrowed exclusively.
                unsafe { scan::<T>(&mut job, &layout, axis, out.raw()) }
            })
        }
    };
}
on_operands!(impl[T: Element] T, scans);
