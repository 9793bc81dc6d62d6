//! The traits through which images are passed.

use super::{Image, ImageView, ImageViewMut, Pixel};
use crate::api::array::Elements;
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;

/// An image or a view of one, as an argument that is read. This trait is sealed.
pub trait AsImage<T: Pixel>: Elements {
    /// A view of all of its pixels.
    fn as_image(&self) -> ImageView<'_, T>;
}

/// An image or a mutable view of one, as an argument that is written. This trait is sealed.
pub trait AsImageMut<T: Pixel>: AsImage<T> {
    /// A mutable view of all of its pixels.
    fn as_image_mut(&mut self) -> ImageViewMut<'_, T>;
}

macro_rules! arguments {
    ($($image:ty),*) => {$(
        impl<T: Pixel> Elements for $image {
            #[inline(always)]
            fn raw(&self) -> &Strided<'_> {
                self.pixels.raw()
            }
        }

        impl<T: Pixel> AsImage<T> for $image {
            #[inline]
            fn as_image(&self) -> ImageView<'_, T> {
                self.view()
            }
        }
    )*};
}
arguments!(Image<T>, ImageView<'_, T>, ImageViewMut<'_, T>);

impl<T: Pixel> AsImageMut<T> for Image<T> {
    #[inline]
    fn as_image_mut(&mut self) -> ImageViewMut<'_, T> {
        self.view_mut()
    }
}

impl<T: Pixel> AsImageMut<T> for ImageViewMut<'_, T> {
    #[inline]
    fn as_image_mut(&mut self) -> ImageViewMut<'_, T> {
        self.view_mut()
    }
}

// So that `&x` works where `x` is already a reference.
impl<T: Pixel, A: AsImage<T>> AsImage<T> for &A {
    fn as_image(&self) -> ImageView<'_, T> {
        A::as_image(self)
    }
}
impl<T: Pixel, A: AsImage<T>> AsImage<T> for &mut A {
    fn as_image(&self) -> ImageView<'_, T> {
        A::as_image(self)
    }
}
impl<T: Pixel, A: AsImageMut<T>> AsImageMut<T> for &mut A {
    fn as_image_mut(&mut self) -> ImageViewMut<'_, T> {
        A::as_image_mut(self)
    }
}

/// The pixels of `out`, for an operation to write.
#[inline(always)]
pub(super) fn image_output<T: Pixel, A: AsImageMut<T>>(out: &mut A) -> Output<'_> {
    // SAFETY: an `AsImageMut` has distinct pixels that can be written, and is borrowed exclusively.
    unsafe { Output::new(A::raw(out)) }
}
