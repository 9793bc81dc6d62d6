//! Making arrays.

use ironwarp_kernels::scalar::{Exact, Stored, cast};

use super::{Array, ArrayView, AsView, access, output};
use crate::dispatch::job::check_same_device;
use crate::dispatch::ops::concatenate::concatenate;
use crate::dispatch::output::Output;
use crate::dispatch::{capture, transfer};
use crate::error::{during, fail};
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::{Layout, MAX_RANK};
use crate::sys::float_mode::in_default_mode;
use crate::{Device, Expr, Float, Number, Result, Storable};

impl<T: Storable> Array<T> {
    /// A new array of a packed layout, which `write` must fill unless it fails.
    ///
    /// `write` has the elements to itself. They hold no values yet, so it must not read them.
    pub(crate) fn written_by(
        device: &Device,
        layout: Layout,
        write: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<Self> {
        // During a capture the write is only recorded, and another thread could read the array.
        let zeroed = capture::is_active();
        let mut array = Self::new(Storage::new(device, &layout, T::DTYPE, zeroed)?, layout);
        write(output(&mut array))?;
        Ok(array)
    }

    pub(super) fn copy_of(source: &Strided<'_>, device: &Device) -> Result<Self> {
        let layout = Layout::packed(source.layout.shape())?;
        Self::written_by(device, layout, |out| transfer::copy(source, out))
    }

    /// A copy of `values`, of rank 1.
    pub fn from_slice(device: &Device, values: &[T]) -> Result<Self> {
        during("from_slice", || {
            capture::refuse("copying from a slice")?;
            Self::copy_of(&ArrayView::from(values).raw, device)
        })
    }

    /// `values` as an array of rank 1. On the CPU this copies nothing.
    pub fn from_vec(device: &Device, values: Vec<T>) -> Result<Self> {
        if device.is_gpu() || capture::is_active() {
            return during("from_vec", || Self::from_slice(device, &values));
        }
        let layout = Layout::vector(values.len());
        Ok(Self::new(Storage::from_vec(device, values), layout))
    }

    /// An array of zeros, or of `false`.
    pub fn zeros(device: &Device, shape: impl AsRef<[usize]>) -> Result<Self> {
        during("zeros", || {
            if capture::is_active() {
                // Each replay has to clear it again.
                return Self::full(device, shape, T::default());
            }
            let layout = Layout::packed(shape.as_ref())?;
            Ok(Self::new(
                Storage::new(device, &layout, T::DTYPE, true)?,
                layout,
            ))
        })
    }

    /// An array whose elements are all `value`.
    pub fn full(device: &Device, shape: impl AsRef<[usize]>, value: T) -> Result<Self> {
        during("full", || {
            Self::written_by(device, Layout::packed(shape.as_ref())?, |out| {
                access::fill(out, value)
            })
        })
    }

    /// `parts`, one after another along `axis`. Their other axes, and their devices, must agree.
    pub fn concatenate(axis: usize, parts: &[impl AsView<T>]) -> Result<Self> {
        during("concatenate", || {
            let parts: Vec<_> = parts.iter().map(|part| part.raw()).collect();
            let Some(first) = parts.first() else {
                fail!(
                    InvalidArgument,
                    "there are no parts, and so no shape and no device"
                );
            };
            let layout = joined_layout(axis, first, &parts)?;
            // SAFETY: the array is new and packed, and `joined_layout` found that the parts fill it.
            Self::written_by(first.device(), layout, |out| unsafe {
                concatenate(axis, &parts, out)
            })
        })
    }

    /// `parts`, which have one shape and one device, along a new axis at position `axis`.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let x = Array::from_slice(&Device::best(), &[1, 2])?;
    /// let y = Array::from_slice(x.device(), &[3, 4])?;
    /// assert_eq!(Array::stack(1, &[&x, &y])?.to_vec()?, [1, 3, 2, 4]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn stack(axis: usize, parts: &[impl AsView<T>]) -> Result<Self> {
        during("stack", || {
            let widened = parts.iter().map(|part| {
                access::check_same_shape(parts[0].raw(), part.raw())?;
                part.as_view().insert_axis(axis)
            });
            Self::concatenate(axis, &widened.collect::<Result<Vec<_>>>()?)
        })
    }

    /// A matrix of zeros, with ones on its main diagonal.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// assert_eq!(Array::<i32>::eye(&Device::best(), [2, 3])?.to_vec()?, [1, 0, 0, 0, 1, 0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "identity")]
    pub fn eye(device: &Device, shape: [usize; 2]) -> Result<Self> {
        during("eye", || {
            let mut matrix = Self::zeros(device, shape)?;
            matrix.diagonal_mut()?.fill(one())?;
            Ok(matrix)
        })
    }
}

pub(crate) fn one<T: Storable>() -> T {
    T::from_registers([cast::<u8, T::Part>(1).to_register(), 0])
}

fn joined_layout(axis: usize, first: &Strided<'_>, parts: &[&Strided<'_>]) -> Result<Layout> {
    first.layout.check_axis(axis)?;
    let model = first.layout.shape();
    let mut total = 0usize;
    for part in parts {
        check_same_device(first.device(), part.device())?;
        let shape = part.layout.shape();
        if shape.len() != model.len() || (0..shape.len()).any(|a| a != axis && shape[a] != model[a])
        {
            fail!(
                Shape,
                "the shapes {model:?} and {shape:?} differ outside axis {axis}"
            );
        }
        total = total.saturating_add(shape[axis]);
    }
    let shape: [usize; MAX_RANK] = std::array::from_fn(|a| {
        if a == axis {
            total
        } else {
            *model.get(a).unwrap_or(&1)
        }
    });
    Layout::packed(&shape[..model.len()])
}

/// `(end - first) / scale`, and the scale: 2 where the distance itself would overflow.
fn scaled_distance(first: f64, end: f64) -> (f64, f64) {
    let scale = if (end - first).is_finite() { 1.0 } else { 2.0 };
    (end / scale - first / scale, scale)
}

/// The first of `0..len` for which `holds` fails, as it does for all later ones, or else `len`.
fn first_failing(len: usize, holds: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, len);
    while low < high {
        let middle = low.midpoint(high);
        (low, high) = if holds(middle) {
            (middle + 1, high)
        } else {
            (low, middle)
        };
    }
    low
}

fn as_integer<T: Number>(value: T) -> Option<i128> {
    match value.to_exact() {
        Exact::Small(x) | Exact::I32(x) => Some(x.into()),
        Exact::I64(x) => Some(x.into()),
        Exact::U64(x) => Some(x.into()),
        Exact::F32(_) | Exact::F64(_) => None,
    }
}

impl<T: Number> Array<T> {
    /// `start`, `start + step` and so on, up to but not including `stop`.
    ///
    /// There are `ceil((stop - start) / step)` elements, less any floats that round to `stop`.
    /// Floats are computed in `f64`.
    pub fn arange(device: &Device, start: T, stop: T, step: T) -> Result<Self> {
        during("arange", || {
            let [first, end, stride] = in_default_mode(|| [start, stop, step].map(cast::<T, f64>));
            let count = in_default_mode(|| {
                let (distance, scale) = scaled_distance(first, end);
                (distance / stride * scale).ceil()
            });
            if !count.is_finite() {
                fail!(
                    InvalidArgument,
                    "steps of {step:?} don't lead from {start:?} to {stop:?}"
                );
            }
            if let [Some(first), Some(end), Some(stride)] = [start, stop, step].map(as_integer) {
                let count = ((end - first + stride - stride.signum()) / stride).max(0) as u128;
                let index = Expr::index(device, [count.try_into().unwrap_or(usize::MAX)]);
                return index.cast::<T>().mul_add(step, start).eval();
            }
            let is_before_stop = |index: usize| {
                let element: f64 = cast(cast::<f64, T>((index as f64).mul_add(stride, first)));
                if stride > 0.0 {
                    element < end
                } else {
                    element > end
                }
            };
            let count = in_default_mode(|| first_failing(count as usize, is_before_stop));
            let index = Expr::index(device, [count]);
            index.cast::<f64>().mul_add(stride, first).cast().eval()
        })
    }
}

impl<T: Float> Array<T> {
    /// `len` evenly spaced values from `start` to `stop`, both included and finite, computed in `f64`.
    pub fn linspace(device: &Device, start: T, stop: T, len: usize) -> Result<Self> {
        during("linspace", || {
            let last = len.max(2) as u64 - 1;
            let (first, step, scale) = in_default_mode(|| {
                let (distance, scale) = scaled_distance(start.to_f64(), stop.to_f64());
                (start.to_f64() / scale, distance / last as f64, scale)
            });
            if !step.is_finite() {
                fail!(
                    InvalidArgument,
                    "there are no even steps from {start:?} to {stop:?}"
                );
            }
            let index = Expr::index(device, [len]);
            let between = index.clone().cast::<f64>().mul_add(step, first) * scale;
            Expr::select(index.eq(last), stop, between.cast::<T>()).eval()
        })
    }
}
