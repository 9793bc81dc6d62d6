//! Reading and writing the elements of arrays and views.

use std::slice;

use ironwarp_kernels::scalar::Stored;

use super::{Array, ArrayViewMut, AsView, fast_reals_mut, on_arrays, output};
use crate::api::expr::{self, Expr, Operand};
use crate::cpu::ops::dense;
use crate::dispatch::job::Job;
use crate::dispatch::output::{Output, on_stack};
use crate::dispatch::{capture, order, transfer};
use crate::error::{during, fail};
use crate::memory::device::Backend;
use crate::memory::storage::{HOST, Strided};
use crate::plan::Usage;
use crate::plan::layout::Layout;
use crate::{Device, Event, Result, Storable};

macro_rules! reading {
    ([$($receiver:tt)*] $this:ident) => {
        /// The extent of each axis.
        pub fn shape(&self) -> &[usize] {
            self.raw.layout.shape()
        }

        /// The distance between neighbours along each axis, in elements. It is unspecified where
        /// there are no neighbours.
        pub fn strides(&self) -> &[isize] {
            self.raw.layout.strides()
        }

        /// The number of axes.
        #[doc(alias = "ndim")]
        pub fn rank(&self) -> usize {
            self.raw.layout.rank()
        }

        /// The number of elements.
        #[doc(alias = "size")]
        pub fn len(&self) -> usize {
            self.raw.layout.len()
        }

        /// Whether there are no elements.
        pub fn is_empty(&self) -> bool {
            self.len() == 0
        }

        /// Whether the elements lie in row-major order with no gaps.
        pub fn is_contiguous(&self) -> bool {
            self.raw.layout.is_contiguous()
        }

        /// The device that holds the elements.
        pub fn device($($receiver)*) -> &'a Device {
            $this.raw.device()
        }

        /// The address of the first element, in the memory of [`device`](Self::device), for other
        /// libraries. Order their work with ours through [`Device::cuda_stream`].
        ///
        /// For a [pinned](Array::pinned) array, this waits for the copies that write it.
        pub fn as_ptr(&self) -> *const T {
            self.raw.storage.get().try_settle(Usage::Read);
            self.raw.address as *const T
        }

        /// The elements as a slice, if they are contiguous and on the CPU. For a
        /// [pinned](Array::pinned) array, this waits for the copies that write it. It is `None`
        /// while a graph is captured, and if that wait fails, which the GPU's next call reports.
        pub fn as_slice($($receiver)*) -> Option<&'a [T]> {
            // SAFETY: they are borrowed for `'a`, and no copy is writing them.
            $this.raw.is_host_slice(Usage::Read).then(|| unsafe {
                slice::from_raw_parts($this.raw.address as *const T, $this.len())
            })
        }

        /// The point after which the work queued so far has written the elements. Reading waits for
        /// that by itself; this is for `await`, and for other libraries.
        pub fn ready(&self) -> Result<Event> {
            during("ready", || ready(&self.raw))
        }

        /// Copies the elements to `out` in row-major order. Waits for the device.
        pub fn copy_to_slice(&self, out: &mut [T]) -> Result<()> {
            during("copy_to_slice", || {
                check_slice(&self.raw, out.len())?;
                transfer::copy_to_slice(&self.raw, out)
            })
        }

        /// The elements in row-major order. Waits for the device.
        #[doc(alias = "tolist")]
        pub fn to_vec(&self) -> Result<Vec<T>> {
            during("to_vec", || capture::refuse(READING).and_then(|()| transfer::to_vec(&self.raw)))
        }

        /// One element. Waits for the device.
        pub fn get(&self, index: impl AsRef<[usize]>) -> Result<T> {
            during("get", || read_one(&self.raw.part(self.raw.layout.element(index.as_ref())?)))
        }

        /// A contiguous copy on the same device.
        #[doc(alias = "clone", alias = "copy", alias = "ascontiguousarray")]
        pub fn to_array(&self) -> Result<Array<T>> {
            during("to_array", || Array::copy_of(&self.raw, self.raw.device()))
        }

        /// A contiguous copy on `device`.
        pub fn to_device(&self, device: &Device) -> Result<Array<T>> {
            during("to_device", || Array::copy_of(&self.raw, device))
        }
    };
}
on_arrays!(impl[T: Storable] T, reading);

const READING: &str = "reading a result on the host";

/// Refuses a caller's slice of `len` elements as the other side of a copy with `view`.
fn check_slice(view: &Strided<'_>, len: usize) -> Result<()> {
    capture::refuse("copying to or from a slice")?;
    if len != view.layout.len() {
        fail!(
            Shape,
            "the slice has {len} elements, and shape {:?} has {}",
            view.layout.shape(),
            view.layout.len()
        );
    }
    Ok(())
}

fn ready(view: &Strided<'_>) -> Result<Event> {
    capture::refuse("recording an event")?;
    if let Backend::Cuda(stream) = view.device().backend() {
        return order::enter(stream, [view], [])?.record().map(Event::of);
    } else if let Some(pinned) = view.storage.get().pinned_memory()
        && let Some(writer) = pinned.writer()?
    {
        return Ok(Event::of(writer));
    }
    view.device().record()
}

/// The value of a view of one element.
pub(super) fn read_one<T: Storable>(from: &Strided<'_>) -> Result<T> {
    capture::refuse(READING)?;
    on_stack(HOST.device(), from.layout, |out| transfer::copy(from, out))
}

macro_rules! writing {
    () => {
        /// As [`as_ptr`](Self::as_ptr), for writing.
        pub fn as_mut_ptr(&mut self) -> *mut T {
            self.raw.storage.get().try_settle(Usage::Write);
            self.raw.address as *mut T
        }

        /// As [`as_slice`](Self::as_slice), for writing.
        pub fn as_mut_slice(&mut self) -> Option<&mut [T]> {
            // SAFETY: they are borrowed exclusively, and no copy is using them.
            self.raw.is_host_slice(Usage::Write).then(|| unsafe {
                slice::from_raw_parts_mut(self.raw.address as *mut T, self.len())
            })
        }

        /// Sets every element to `value`.
        #[inline]
        pub fn fill(&mut self, value: T) -> Result<()> {
            if let Some(elements) = fast_reals_mut(self) {
                dense::fill(elements, Stored::from_register(value.to_registers()[0]));
                return Ok(());
            }
            during("fill", || fill(output(self), value))
        }

        /// Copies the elements of `source`, which has the same shape and may be on any device.
        ///
        /// Host memory is done with when this returns, unless it is a [pinned](Array::pinned) array.
        pub fn copy_from(&mut self, source: &impl AsView<T>) -> Result<()> {
            during("copy_from", || {
                check_same_shape(source.raw(), &self.raw)?;
                transfer::copy(source.raw(), output(self))
            })
        }

        /// Sets the elements, in row-major order, to `values`.
        pub fn copy_from_slice(&mut self, values: &[T]) -> Result<()> {
            during("copy_from_slice", || {
                check_slice(&self.raw, values.len())?;
                let values = Strided::on_host(values.as_ptr(), Layout::packed(self.shape())?);
                transfer::copy(&values, output(self))
            })
        }

        /// Sets the elements to those of `value`, broadcast to this shape, in one pass.
        ///
        /// `value` can't read the output. Use [`update`](Self::update) for that.
        ///
        /// ```compile_fail,E0502
        /// # use ironwarp::prelude::*;
        /// let mut y = Array::<f32>::zeros(&Device::cpu(), [4])?;
        /// y.assign(&y + 1.0)?;
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn assign<'e>(&mut self, value: impl Operand<'e, T>) -> Result<()> {
            during("assign", || {
                expr::store(&value.into_formula(), output(self), None)
            })
        }

        /// Replaces each element with a formula of itself, in one pass.
        ///
        /// The closure's argument is a placeholder for the old elements. It holds no pointer, and
        /// evaluating it anywhere but in the closure's result is an error.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let mut y = Array::from_slice(&Device::best(), &[2.0f32, 4.0])?;
        /// y.update(|y| y * 0.5 + 1.0)?;
        /// assert_eq!(y.to_vec()?, [2.0, 3.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        ///
        /// The formula can't read the output in any other way:
        ///
        /// ```compile_fail,E0502
        /// # use ironwarp::prelude::*;
        /// let mut y = Array::<f32>::zeros(&Device::cpu(), [4])?;
        /// let reversed = y.flip(0)?;
        /// y.update(|y| y + reversed)?;
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn update<'e, E: Operand<'e, T>>(
            &mut self,
            formula: impl FnOnce(Expr<'e, T>) -> E,
        ) -> Result<()> {
            let old = Expr::placeholder(&self.raw.layout);
            let new = formula(old.clone()).into_formula();
            during("update", || expr::store(&new, output(self), Some(&old)))
        }

        /// [`update`](Self::update) with a closure that can use `?`. If that fails, nothing is written.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3])?;
        /// let mut y = Array::full(x.device(), [2], 10)?;
        /// y.try_update(|y| Ok(y - x.slice(1..)?))?;
        /// assert_eq!(y.to_vec()?, [8, 7]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn try_update<'e, E: Operand<'e, T>>(
            &mut self,
            formula: impl FnOnce(Expr<'e, T>) -> Result<E>,
        ) -> Result<()> {
            let old = Expr::placeholder(&self.raw.layout);
            let new = formula(old.clone())?.into_formula();
            during("try_update", || expr::store(&new, output(self), Some(&old)))
        }
    };
}

impl<T: Storable> Array<T> {
    writing!();
}

impl<T: Storable> ArrayViewMut<'_, T> {
    writing!();
}

#[inline(never)]
pub(crate) fn fill<T: Storable>(out: Output<'_>, value: T) -> Result<()> {
    if const { T::DTYPE.is_complex() } {
        return expr::store(&value.into_formula(), out, None);
    }
    let mut job = Job::default();
    let value = job.raw_scalar(value.to_registers()[0], T::DTYPE);
    job.store(&[(value, out)])
}

#[inline]
pub(crate) fn check_same_shape(a: &Strided<'_>, b: &Strided<'_>) -> Result<()> {
    if !a.layout.has_shape_of(&b.layout) {
        fail!(
            Shape,
            "the shapes {:?} and {:?} differ",
            a.layout.shape(),
            b.layout.shape()
        );
    }
    Ok(())
}
