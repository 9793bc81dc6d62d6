//! Arrays and images with any strides, as a kernel sees them.

use core::fmt;
use core::marker::PhantomData;
use core::ops::Index;
use core::ptr;

use crate::scalar::{DType, Scalar};
use crate::signature::{ArrayForm, Parameter, Passing, Place, Reads, Writes};

mod sealed {
    pub trait Sealed {}
}

/// What a kernel finds at one index: an element, or `[element; C]`. This trait is sealed.
///
/// An element is `bool`, an 8- to 64-bit integer, `f16`, `bf16`, `f32` or `f64`. With `[element; C]`
/// the argument's last axis, which is contiguous and has extent `C`, becomes part of the item. So
/// an RGB image is a `View<[u8; 3], 2>`.
pub trait Item: sealed::Sealed + Copy + 'static {
    /// The element type of the argument.
    type Element;
    #[doc(hidden)]
    const DTYPE: DType;
    #[doc(hidden)]
    const LANES: Option<usize>;
}

macro_rules! items {
    ($($element:ty)*) => {$(
        impl sealed::Sealed for $element {}
        impl Item for $element {
            type Element = Self;
            const DTYPE: DType = <Self as Scalar>::DTYPE;
            const LANES: Option<usize> = None;
        }
        impl<const C: usize> sealed::Sealed for [$element; C] {}
        impl<const C: usize> Item for [$element; C] {
            type Element = $element;
            const DTYPE: DType = <$element as Scalar>::DTYPE;
            const LANES: Option<usize> = Some(C);
        }
    )*};
}
items!(bool u8 u16 u32 u64 i8 i16 i32 i64 half::f16 half::bf16 f32 f64);

/// An array as the launch passes it.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Strided<const N: usize> {
    address: u64,
    shape: [u64; N],
    /// In bytes.
    strides: [u64; N],
}

impl<const N: usize> Strided<N> {
    #[inline(always)]
    pub(crate) fn shape(&self) -> [usize; N] {
        core::array::from_fn(|axis| self.shape[axis] as usize)
    }

    /// The item's place, if `index` is inside the shape.
    #[inline(always)]
    pub(crate) fn locate<T>(&self, index: [usize; N]) -> Option<*mut T> {
        let (mut address, mut is_inside) = (self.address, true);
        for (axis, at) in index.into_iter().enumerate() {
            is_inside &= (at as u64) < self.shape[axis];
            address = crate::ops::advance(address, at as u64, self.strides[axis]);
        }
        is_inside.then_some(ptr::with_exposed_provenance_mut(address as usize))
    }

    #[inline(always)]
    #[track_caller]
    fn expect<T>(&self, index: [usize; N]) -> *mut T {
        match self.locate(index) {
            Some(item) => item,
            // Passes copies, so that the shape and the index stay in registers unless this panics.
            None => panic!(
                "index out of bounds: the shape is {:?} but the index is {:?}",
                self.shape(),
                core::convert::identity(index)
            ),
        }
    }
}

/// An array or image of rank `N` that every thread may read.
///
/// Indices go from the outermost axis, so an image's are `[row, column]`. Indexing with `[]`
/// panics outside the shape.
///
/// ```
/// use ironwarp_kernels::prelude::*;
///
/// #[kernel]
/// pub fn green(rgb: View<[u8; 3], 2>, mut out: Output<u8, 2>) {
///     if let Some(out) = out.get_mut() {
///         *out = rgb[thread::index_2d()][1];
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct View<'a, T, const N: usize = 1>(Strided<N>, PhantomData<&'a T>);

impl<'a, T: Item, const N: usize> View<'a, T, N> {
    /// The extent of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.0.shape()
    }

    /// The item at `index`, or `None` outside the shape.
    #[inline(always)]
    pub fn get(&self, index: [usize; N]) -> Option<&'a T> {
        // SAFETY: `locate` checks that the item is inside the argument, which nothing writes during
        // the launch.
        self.0.locate(index).map(|item| unsafe { &*item })
    }
}

impl<T: Item, const N: usize> Index<[usize; N]> for View<'_, T, N> {
    type Output = T;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: [usize; N]) -> &T {
        // SAFETY: `expect` checks that the item is inside the argument, which nothing writes during
        // the launch.
        unsafe { &*self.0.expect(index) }
    }
}

/// An array or image of rank `N` in which a thread may change any item, with `unsafe`.
///
/// Indices are as for [`View`], and are checked: only the absence of races is up to the kernel.
#[derive(Clone, Copy)]
pub struct ViewMut<'a, T, const N: usize = 1>(Strided<N>, PhantomData<&'a mut T>);

impl<T: Item, const N: usize> ViewMut<'_, T, N> {
    /// The extent of each axis.
    #[inline(always)]
    pub fn shape(&self) -> [usize; N] {
        self.0.shape()
    }

    /// The item at `index`. Panics outside the shape.
    ///
    /// # Safety
    /// No other thread writes that item, unless a barrier lies between.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn read(&self, index: [usize; N]) -> T {
        // SAFETY: `expect` checks that the item is inside the argument, and the caller rules out a
        // racing write.
        unsafe { self.0.expect::<T>(index).read() }
    }

    /// Sets the item at `index`. Panics outside the shape.
    ///
    /// # Safety
    /// No other thread reads or writes that item, unless a barrier lies between.
    #[inline(always)]
    #[track_caller]
    pub unsafe fn write(&self, index: [usize; N], value: T) {
        // SAFETY: `expect` checks that the item is inside the argument, which the launch borrows
        // exclusively. The caller rules out any racing access.
        unsafe { self.0.expect::<T>(index).write(value) }
    }
}

macro_rules! parameters {
    ($($view:ident: $kind:ident, $is_written:literal;)*) => {$(
        // SAFETY: every index is checked against the shape, and only `unsafe` code writes.
        unsafe impl<T: Item, const N: usize> Parameter for $view<'_, T, N> {
            type Kind = $kind<T::Element>;
            type Raw = Strided<N>;
            type Borrowed<'a> = $view<'a, T, N>;
            const ARRAY: Option<ArrayForm> =
                Some(ArrayForm::of::<T>(Passing::Strided, N, $is_written));

            #[inline(always)]
            unsafe fn from_raw<'a>(raw: &'a Strided<N>, _: &Place) -> $view<'a, T, N> {
                $view(*raw, PhantomData)
            }
        }
    )*};
}

parameters! {
    View: Reads, false;
    ViewMut: Writes, true;
}

impl<T, const N: usize> fmt::Debug for View<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("View")
            .field("shape", &self.0.shape())
            .finish_non_exhaustive()
    }
}

impl<T, const N: usize> fmt::Debug for ViewMut<'_, T, N> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ViewMut")
            .field("shape", &self.0.shape())
            .finish_non_exhaustive()
    }
}
