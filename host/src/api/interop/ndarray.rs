//! Conversions to and from the ndarray crate.

use ndarray::{self as nd, Axis, Dimension, RawData, ShapeBuilder, StrideShape};

use crate::api::array::{Elements, on_arrays};
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::Usage;
use crate::plan::layout::Layout;
use crate::{Array, ArrayView, ArrayViewMut, Device, Error, Result, Storable};

const FROM: &str = "from ndarray";
const INTO: &str = "into ndarray";

fn layout_of<T, D: Dimension>(array: &nd::ArrayRef<T, D>) -> Result<Layout> {
    // There is no slice to stay inside, but ndarray keeps every offset within an `isize`.
    Layout::inside(usize::MAX, usize::MAX / 2, array.shape(), array.strides())
}

/// A CPU view of the same elements, with no copy. More than [`MAX_RANK`](crate::MAX_RANK) axes is
/// an error.
impl<'a, T: Storable, D: Dimension> TryFrom<nd::ArrayView<'a, T, D>> for ArrayView<'a, T> {
    type Error = Error;

    fn try_from(view: nd::ArrayView<'a, T, D>) -> Result<Self> {
        let layout = during(FROM, || layout_of(&view))?;
        Ok(Self::new(Strided::on_host(view.as_ptr(), layout)))
    }
}

/// A CPU view of the same elements, with no copy. More than [`MAX_RANK`](crate::MAX_RANK) axes is
/// an error.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let mut matrix = ndarray::array![[1.0f32, 2.0], [3.0, 4.0]];
/// ArrayViewMut::try_from(matrix.column_mut(1))?.update(|x| x * 10.0)?;
/// assert_eq!(matrix, ndarray::array![[1.0, 20.0], [3.0, 40.0]]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
impl<'a, T: Storable, D: Dimension> TryFrom<nd::ArrayViewMut<'a, T, D>> for ArrayViewMut<'a, T> {
    type Error = Error;

    fn try_from(mut view: nd::ArrayViewMut<'a, T, D>) -> Result<Self> {
        during(FROM, || {
            let layout = layout_of(&view)?;
            layout.check_distinct()?;
            Ok(Self::new(Strided::on_host(view.as_mut_ptr(), layout)))
        })
    }
}

fn dimension_of<D: Dimension>(shape: &[usize]) -> Result<D> {
    if let Some(rank) = D::NDIM.filter(|&rank| rank != shape.len()) {
        fail!(Shape, "shape {shape:?} is not of rank {rank}");
    }
    let mut dimension = D::zeros(shape.len());
    dimension.slice_mut().copy_from_slice(shape);
    Ok(dimension)
}

/// The same elements as an ndarray view, which `build` makes from their lowest address and their
/// strides without signs: ndarray takes no negative ones, but can flip axes afterwards.
fn lend<T, S: RawData<Elem = T>, D: Dimension>(
    view: &Strided<'_>,
    usage: Usage,
    build: impl FnOnce(StrideShape<D>, *mut T) -> nd::ArrayBase<S, D>,
) -> Result<nd::ArrayBase<S, D>> {
    if view.device().is_gpu() {
        let device = view.device().label();
        fail!(
            DeviceMismatch,
            "the view is on {device}, and ndarray needs the cpu; copy it with `to_ndarray`"
        );
    }
    view.lend_to_host(usage)?;
    let layout = &view.layout;
    let shape: D = dimension_of(layout.shape())?;
    let mut distances = shape.clone();
    for (distance, stride) in distances.slice_mut().iter_mut().zip(layout.strides()) {
        *distance = stride.unsigned_abs();
    }
    let lowest = (view.address as *mut T).wrapping_offset(layout.reach().0 as isize);
    // ndarray takes an empty view's strides, which are 0, for overlap unless it chose them itself.
    let shape = if layout.len() == 0 {
        shape.into()
    } else {
        shape.strides(distances)
    };
    let mut lent = build(shape, lowest);
    for axis in (0..layout.rank()).filter(|&axis| layout.strides()[axis] < 0) {
        lent.invert_axis(Axis(axis));
    }
    Ok(lent)
}

/// The same elements, with no copy. It is an error if they are on a GPU, or if `D` has another rank.
impl<'a, T: Storable, D: Dimension> TryFrom<ArrayView<'a, T>> for nd::ArrayView<'a, T, D> {
    type Error = Error;

    fn try_from(view: ArrayView<'a, T>) -> Result<Self> {
        // SAFETY: `view` borrows them for `'a`.
        let build = |shape, lowest: *mut T| unsafe { Self::from_shape_ptr(shape, lowest) };
        during(INTO, || lend(view.raw(), Usage::Read, build))
    }
}

/// The same elements, with no copy. It is an error if they are on a GPU, or if `D` has another rank.
impl<'a, T: Storable, D: Dimension> TryFrom<ArrayViewMut<'a, T>> for nd::ArrayViewMut<'a, T, D> {
    type Error = Error;

    fn try_from(view: ArrayViewMut<'a, T>) -> Result<Self> {
        // SAFETY: `view` borrows them exclusively for `'a`, and no two of them coincide.
        let build = |shape, lowest: *mut T| unsafe { Self::from_shape_ptr(shape, lowest) };
        during(INTO, || lend(view.raw(), Usage::Write, build))
    }
}

impl<T: Storable> Array<T> {
    /// A copy on `device` of any ndarray array or view.
    ///
    /// ```
    /// use ironwarp::prelude::*;
    ///
    /// let x = Array::from_ndarray(&Device::best(), &ndarray::array![[1, 2], [3, 4]])?;
    /// let back: ndarray::Array2<i32> = x.t().to_ndarray()?;
    /// assert_eq!(back, ndarray::array![[1, 3], [2, 4]]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn from_ndarray<D: Dimension>(device: &Device, array: &nd::ArrayRef<T, D>) -> Result<Self> {
        during("from_ndarray", || {
            ArrayView::try_from(array.view())?.to_device(device)
        })
    }
}

macro_rules! downloading {
    ($receiver:tt $this:ident) => {
        /// A row-major copy for ndarray. It is an error if `D` has another rank. Waits for the device.
        pub fn to_ndarray<D: Dimension>(&self) -> Result<nd::Array<T, D>> {
            during("to_ndarray", || {
                let shape: D = dimension_of(self.shape())?;
                let array = nd::Array::from_shape_vec(shape, self.to_vec()?);
                Ok(array.expect("the vector has the shape's length"))
            })
        }
    };
}
on_arrays!(impl[T: Storable] T, downloading);
