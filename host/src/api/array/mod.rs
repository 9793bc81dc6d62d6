//! Arrays and their borrowed views.

mod access;
mod borrow;
mod complex;
mod create;
mod derive;
mod display;
mod pinned;
mod slicing;

use std::marker::PhantomData;
use std::sync::Arc;

pub(crate) use access::{check_same_shape, fill};
use borrow::fast_reals_mut;
pub(crate) use borrow::{fast_reals, fast_slice_mut, fast_slices, output};
pub(crate) use create::one;
pub use slicing::{NewAxis, SliceItem, Slices, Slicing};

use crate::error::during;
use crate::memory::storage::{Storage, Strided};
use crate::plan::Source;
use crate::plan::layout::Layout;
use crate::{Result, Storable};

/// An owned, contiguous, row-major array of rank 0 to 8 on one [`Device`](crate::Device).
///
/// On a GPU, calls queue their work and return. Reading a result waits for it. A copy can fail, so there
/// is no `Clone`: use [`to_array`](Self::to_array). `clone` of a `&Array` copies only the reference.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 3.0])?;
/// assert_eq!((2.0 * &x + 1.0).eval()?.to_vec()?, [3.0, 5.0, 7.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Array<T> {
    /// Borrows `storage`, and is only ever lent out for the lifetime of `self`.
    raw: Strided<'static>,
    /// An `Arc` and not a `Box`, as moving a box would invalidate that borrow.
    storage: Arc<Storage>,
    element: PhantomData<T>,
}

/// Borrowed elements, with any strides.
///
/// A view can't outlive its array:
///
/// ```compile_fail,E0505
/// # use ironwarp::prelude::*;
/// let x = Array::<f32>::zeros(&Device::cpu(), [4])?;
/// let view = x.slice(1..)?;
/// drop(x);
/// view.to_vec()?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy)]
#[must_use = "making a view leaves the array as it was"]
pub struct ArrayView<'a, T> {
    raw: Strided<'a>,
    element: PhantomData<&'a T>,
}

/// Exclusively borrowed elements, with any strides under which no two of them coincide.
///
/// Its `_mut` methods consume it, so that chains keep the owner's lifetime. To use it again
/// afterwards, start from [`view_mut`](Self::view_mut).
///
/// An output can't alias an input:
///
/// ```compile_fail,E0502
/// # use ironwarp::prelude::*;
/// let mut x = Array::<f32>::zeros(&Device::cpu(), [4])?;
/// blas::axpy(2.0, &x.slice(..3)?, &mut x.slice_mut(1..)?)?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[must_use = "making a view leaves the array as it was"]
pub struct ArrayViewMut<'a, T> {
    raw: Strided<'a>,
    element: PhantomData<&'a mut T>,
}

/// `Sized`, or a caller's trait object could claim any element type, or to be mutable.
pub(crate) trait Elements: Sized {
    fn raw(&self) -> &Strided<'_>;
}

/// An array or a view, as an argument that is read. This trait is sealed.
///
/// ```compile_fail,E0624
/// fn peek(x: impl ironwarp::AsView<u8>) {
///     x.raw();
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an array or a view of `{T}`",
    note = "this argument is read from memory: store a formula first, with `.eval()?`"
)]
pub trait AsView<T: Storable>: Elements {
    /// A view of all of its elements.
    fn as_view(&self) -> ArrayView<'_, T> {
        ArrayView::new(*self.raw())
    }
}

/// An array or a mutable view, as an argument that is written. This trait is sealed.
///
/// ```compile_fail,E0038
/// # use ironwarp::{AsView, AsViewMut};
/// trait Shared: AsView<u8> {}
/// impl AsViewMut<u8> for dyn Shared {}
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a mutable array or view of `{T}`",
    note = "pass `&mut y`, or a view from a method that ends in `_mut`; `clone` of a `&Array` is no copy, and `to_array()?` is"
)]
pub trait AsViewMut<T: Storable>: AsView<T> {
    /// A mutable view of all of its elements.
    fn as_view_mut(&mut self) -> ArrayViewMut<'_, T> {
        ArrayViewMut::new(*Self::raw(self))
    }
}

macro_rules! arguments {
    ($($array:ty),*) => {$(
        impl<T> Elements for $array {
            #[inline(always)]
            fn raw(&self) -> &Strided<'_> {
                &self.raw
            }
        }
        impl<T: Storable> AsView<T> for $array {}
    )*};
}
arguments!(Array<T>, ArrayView<'_, T>, ArrayViewMut<'_, T>);

impl<T: Storable> AsViewMut<T> for Array<T> {}
impl<T: Storable> AsViewMut<T> for ArrayViewMut<'_, T> {}

// So that `&x` works where `x` is already a reference.
impl<A: Elements> Elements for &A {
    #[inline(always)]
    fn raw(&self) -> &Strided<'_> {
        A::raw(self)
    }
}
impl<A: Elements> Elements for &mut A {
    #[inline(always)]
    fn raw(&self) -> &Strided<'_> {
        A::raw(self)
    }
}
impl<T: Storable, A: AsView<T>> AsView<T> for &A {}
impl<T: Storable, A: AsView<T>> AsView<T> for &mut A {}
impl<T: Storable, A: AsViewMut<T>> AsViewMut<T> for &mut A {}

impl<T: Storable> Array<T> {
    /// `storage` holds the elements of `layout`.
    fn new(storage: Storage, layout: Layout) -> Self {
        let storage = Arc::new(storage);
        crate::dispatch::capture::adopt(&storage);
        // SAFETY: `self` keeps the storage alive, and shortens this lifetime to its own.
        let raw = Strided::of(
            unsafe { &*Arc::as_ptr(&storage) },
            Source::Memory(T::DTYPE),
            layout,
        );
        Self {
            raw,
            storage,
            element: PhantomData,
        }
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    /// Its elements, which are valid while the storage lives.
    pub(crate) fn into_parts(self) -> (Strided<'static>, Arc<Storage>) {
        (self.raw, self.storage)
    }

    /// `U` is `T`, where generic code can't tell.
    pub(crate) fn retyped<U: Storable>(self) -> Array<U> {
        assert!(T::DTYPE == U::DTYPE);
        Array {
            raw: self.raw,
            storage: self.storage,
            element: PhantomData,
        }
    }

    /// The first `len` elements as a vector, which keeps the memory of all.
    pub(crate) fn truncated(mut self, len: usize) -> Self {
        assert!(len <= self.raw.layout.len());
        self.raw.layout = Layout::vector(len);
        self
    }

    /// A view of the whole array.
    pub fn view(&self) -> ArrayView<'_, T> {
        self.as_view()
    }

    /// A mutable view of the whole array.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.as_view_mut()
    }

    /// The same elements, in the same order, under another shape.
    pub fn into_shape(mut self, shape: impl AsRef<[usize]>) -> Result<Self> {
        self.raw.layout = during("into_shape", || self.raw.layout.reshape(shape.as_ref()))?;
        Ok(self)
    }
}

impl<'a, T: Storable> ArrayView<'a, T> {
    /// `raw` holds elements of type `T`.
    pub(crate) fn new(raw: Strided<'a>) -> Self {
        Self {
            raw,
            element: PhantomData,
        }
    }

    pub(crate) fn into_raw(self) -> Strided<'a> {
        self.raw
    }

    /// A CPU view whose element `[i, j, ...]` is `data[offset + i * strides[0] + j * strides[1] + ...]`.
    ///
    /// Strides count elements, and may be zero or negative. Reaching outside `data` is an error.
    pub fn from_parts(
        data: &'a [T],
        offset: usize,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        during("from_parts", || {
            let layout = Layout::inside(data.len(), offset, shape.as_ref(), strides.as_ref())?;
            Ok(Self::new(Strided::on_host(
                data.as_ptr().wrapping_add(offset),
                layout,
            )))
        })
    }

    /// A copy of this view.
    pub fn view(&self) -> Self {
        *self
    }
}

impl<'a, T: Storable> ArrayViewMut<'a, T> {
    /// `raw` holds distinct elements of type `T`, which nothing else uses during `'a`.
    pub(crate) fn new(raw: Strided<'a>) -> Self {
        Self {
            raw,
            element: PhantomData,
        }
    }

    pub(crate) fn into_raw(self) -> Strided<'a> {
        self.raw
    }

    /// As [`ArrayView::from_parts`]. Also, each stride must be longer than all that the axes with
    /// shorter strides span, which ensures that no two elements coincide.
    pub fn from_parts(
        data: &'a mut [T],
        offset: usize,
        shape: impl AsRef<[usize]>,
        strides: impl AsRef<[isize]>,
    ) -> Result<Self> {
        during("from_parts", || {
            let layout = Layout::inside(data.len(), offset, shape.as_ref(), strides.as_ref())?;
            layout.check_distinct()?;
            Ok(Self::new(Strided::on_host(
                data.as_mut_ptr().wrapping_add(offset),
                layout,
            )))
        })
    }

    /// A shared view of the same elements.
    pub fn view(&self) -> ArrayView<'_, T> {
        self.as_view()
    }

    /// The same elements, borrowed for a shorter time.
    pub fn view_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.as_view_mut()
    }
}

/// A CPU view of rank 1.
impl<'a, T: Storable> From<&'a [T]> for ArrayView<'a, T> {
    fn from(data: &'a [T]) -> Self {
        Self::new(Strided::on_host(data.as_ptr(), Layout::vector(data.len())))
    }
}

/// A CPU view of rank 1.
impl<'a, T: Storable> From<&'a mut [T]> for ArrayViewMut<'a, T> {
    fn from(data: &'a mut [T]) -> Self {
        Self::new(Strided::on_host(
            data.as_mut_ptr(),
            Layout::vector(data.len()),
        ))
    }
}

/// Stamps `$methods!` onto the three array types. It gets the receiver under which `self.view()`
/// is an `ArrayView<'a, T>`.
macro_rules! on_arrays {
    (impl[$($parameter:tt)*] $element:ty, $methods:ident) => {
        impl<'a, $($parameter)*> $crate::Array<$element> {
            $methods!([&'a self] self);
        }
        impl<'a, $($parameter)*> $crate::ArrayView<'a, $element> {
            $methods!([&self] self);
        }
        impl<'a, $($parameter)*> $crate::ArrayViewMut<'_, $element> {
            $methods!([&'a self] self);
        }
    };
}
pub(crate) use on_arrays;
