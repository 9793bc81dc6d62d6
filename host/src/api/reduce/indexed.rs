//! Operations whose addresses depend on the data: masks and indices. They are eager.

use ironwarp_kernels::functions::MulAdd;
use ironwarp_kernels::scalar::cast;

use super::kinds;
use super::pack::{pack_counted, pack_uncounted};
use crate::api::array::{Elements, on_arrays};
use crate::api::expr::{self, on_operands};
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Meanwhile;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Source, Step};
use crate::{Array, ArrayView, AsView, Element, Expr, Integer, Operand, Result, Storable};

fn compact<T: Element>(values: &Expr<'_, T>, mask: Expr<'_, bool>) -> Result<Array<T>> {
    if values.has_stages() || mask.has_stages() {
        let both = [values.clone().untyped(), mask.untyped()];
        let [values, mask] = Expr::settled_together(both, None, &|_| Ok(()))?;
        return compact(&values.retyped(), mask.retyped());
    }
    // The mask may be computed twice, and a user's function could answer differently the second time.
    let (of_mask, mask_layout) = mask.to_job()?;
    if of_mask.program.has_user_functions() {
        let settled = mask.eval()?;
        return match of_mask.inputs.is_empty() {
            true => compact(values, settled.get([])?.into_formula()),
            false => compact(values, settled.expr()),
        };
    }
    let mut job = Job::default();
    // First, as the first input decides where the work runs.
    let kept = values.lower(&mut job)?;
    job.program.results = [mask.lower(&mut job)?, kept].into_iter().collect();
    let (device, layout) = (job.device(), job.layout()?);
    job.check_device(device)?;
    // Each flag stands for as many elements as it is broadcast over.
    let repeats = layout.len().checked_div(mask_layout.len()).unwrap_or(0);
    if device.is_gpu() && repeats == 1 {
        return pack_uncounted(&mut job, &layout);
    }
    let count = mask.clone().sum()? as usize * repeats;
    if device.is_gpu() && count > 0 {
        return pack_counted(&job, &layout, count);
    }
    Array::written_by(device, Layout::vector(count), |out| {
        // SAFETY: the new array has an element for each flag that is set.
        unsafe { job.compact(&layout, out) }
    })
}

fn nonzero(mask: Expr<'_, bool>) -> Result<Vec<Array<u64>>> {
    let mask = mask.settled(None, &|_| Ok(()))?;
    let (job, layout) = mask.to_job()?;
    let (device, shape) = (job.device(), layout.shape());
    if shape.is_empty() {
        fail!(Shape, "an input of rank 0 has no coordinates");
    }
    let positions = compact(&Expr::index(device, shape), mask.clone())?;
    if shape.len() == 1 {
        return Ok(vec![positions]);
    }
    let coordinates = |axis: usize| {
        let inside: usize = shape[axis + 1..].iter().product();
        (&positions / inside as u64 % shape[axis] as u64).eval()
    };
    (0..shape.len()).map(coordinates).collect()
}

fn take<T: Storable, I: Integer>(
    source: &Strided<'_>,
    axis: usize,
    indices: ArrayView<'_, I>,
) -> Result<Array<T>> {
    source.layout.check_axis(axis)?;
    check_same_device(source.device(), indices.device())?;
    let (shape, size) = (source.layout.shape(), size_of::<T>() as isize);
    let layout = Layout::packed(&[&shape[..axis], indices.shape(), &shape[axis + 1..]].concat())?;
    if const { T::DTYPE.is_complex() } {
        return Array::written_by(source.device(), layout, |out| {
            check_indices(indices, (axis, shape), None)?;
            expr::store(
                &ArrayView::<T>::new(*source).gather(axis, indices),
                out,
                None,
            )
        });
    }

    // Both over the result's shape: the address of each element at index 0, and the indices.
    let mut steps: Vec<isize> = source
        .layout
        .strides()
        .iter()
        .map(|stride| stride * size)
        .collect();
    let step = steps[axis];
    steps.splice(axis..=axis, vec![0; indices.rank()]);
    let starts = Strided {
        source: Source::Counter,
        layout: layout.with_strides(&steps),
        ..*source
    };
    let aligned = indices.reshape([indices.shape(), &vec![1; shape.len() - axis - 1]].concat())?;

    let mut job = Job::default();
    let index = job.input(aligned.raw());
    let arguments = [
        job.cast::<I, u64>(index),
        job.scalar(step as u64),
        job.input(&starts),
    ];
    let address = job.call::<MulAdd<u64>>(&arguments);
    // SAFETY: the job runs only once every index is found in bounds, and they can't change while
    // borrowed. Each address is then that of an element of `source`.
    let value = unsafe { job.push(Step::Load(T::DTYPE, address)) };
    // Checked after the allocation, which refuses an impossible size at once.
    Array::written_by(source.device(), layout, |out| {
        check_indices(indices, (axis, shape), None)?;
        job.store(&[(value, out)])
    })
}

pub(crate) fn check_indices<I: Integer>(
    indices: ArrayView<'_, I>,
    (axis, shape): (usize, &[usize]),
    meanwhile: Meanwhile<'_>,
) -> Result<()> {
    if cast::<I, i64>(I::BOTTOM) == 0 && cast::<I, u64>(I::TOP) < shape[axis] as u64 {
        return meanwhile.map_or(Ok(()), |work| work());
    }
    // Negative indices are the largest as `u64`.
    let unsigned = indices.cast::<u64>();
    if let Some(largest) = kinds::max(unsigned.clone())
        .of_all_during(meanwhile)?
        .filter(|&largest| largest >= shape[axis] as u64)
    {
        let (index, position) = (I::from_register(largest), unsigned.argmax()?.unwrap_or(0));
        fail!(
            OutOfBounds,
            "index {index}, at position {position} of the indices, is outside axis {axis} of shape {shape:?}"
        );
    }
    Ok(())
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// The elements where `mask` is set, in row-major order, as an array of rank 1. The two
        /// are broadcast together. Waits for their count.
        ///
        /// A GPU packs them before it knows that count, so the result may hold an eighth more memory
        /// than its elements need.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[3, -1, 4, -1])?;
        /// assert_eq!(x.filter(x.gt(0))?.to_vec()?, [3, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn filter($($receiver)*, mask: impl Operand<'a, bool>) -> Result<Array<T>> {
            during("filter", || compact(&$this.into_formula(), mask.into_formula()))
        }

        /// The coordinates of the elements that are not 0 or `false`, in row-major order: an array for
        /// each axis. NaN is not 0. Waits for their count.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[0, 5, 0, 7, 0, 9])?.into_shape([2, 3])?;
        /// let at = x.nonzero()?;
        /// assert_eq!((at[0].to_vec()?, at[1].to_vec()?), (vec![0, 1, 1], vec![1, 0, 2]));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "argwhere", alias = "flatnonzero")]
        pub fn nonzero($($receiver)*) -> Result<Vec<Array<u64>>> {
            during("nonzero", || nonzero($this.into_formula().cast()))
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);

macro_rules! of_arrays {
    ($receiver:tt $this:ident) => {
        /// The elements at `indices` along `axis`, which the axes of `indices` replace.
        ///
        /// It waits to check the indices first. One that is negative or too large is an error.
        /// [`gather`](Self::gather) is lazy, and does not wait.
        pub fn take<I: Integer>(&self, axis: usize, indices: &impl AsView<I>) -> Result<Array<T>> {
            during("take", || take(self.raw(), axis, indices.as_view()))
        }
    };
}
on_arrays!(impl[T: Storable] T, of_arrays);
