//! Pitched images: arrays of shape `[height, width, channels]` whose rows may be padded, and batches of them.

mod arguments;
pub(crate) mod channels;
mod color;
mod conversions;
mod filter;
mod geometry;
mod orientation;
mod planar;
mod pointwise;
mod resize;
mod scale_bias;
mod statistics;
mod views;
mod warp;

use std::panic::UnwindSafe;
use std::sync::Arc;

use half::f16;

pub use arguments::{AsImage, AsImageMut};
pub use color::{ColorRange, ColorStandard};
pub use filter::Filter;
pub use geometry::{Rect, Size};
pub use orientation::{Flip, Turn};
pub use pointwise::Threshold;
pub use resize::{Interpolation, resize_normalize_planar_all_into};

use crate::api::array::Elements;
use crate::error::{during, fail};
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::Layout;
use crate::{Array, ArrayView, ArrayViewMut, Device, Expr, Number, Result};

/// The type of an image's samples: `u8`, `u16`, `i16`, [`f16`](struct@f16), `f32` or `f64`.
/// This trait is sealed.
pub trait Pixel: Number {}

impl Pixel for u8 {}
impl Pixel for u16 {}
impl Pixel for i16 {}
impl Pixel for f16 {}
impl Pixel for f32 {}
impl Pixel for f64 {}

/// A sample that can index a look-up table: `u8` or `u16`. This trait is sealed.
pub trait IndexPixel: Pixel {}

impl IndexPixel for u8 {}
impl IndexPixel for u16 {}

const MAX_CHANNELS: usize = 4;
/// Rows start on the GPU's cache lines. Shorter rows are padded to a power of two.
const ROW_ALIGNMENT: usize = 128;

/// An owned image of 1 to 4 interleaved channels on one [`Device`].
///
/// An image or a view may also be a *batch* of images of one size. An operation then does all of them in one pass, and
/// its other images are batches as long.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let size = Size { width: 3, height: 1 };
/// let mut image = Image::from_slice(&Device::best(), &[1u8, 3, 255], size, 1)?;
/// image.scale_bias(0.5, 0.0)?;
/// assert_eq!(image.to_vec()?, [0, 2, 128]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Image<T: 'static> {
    /// Borrows `storage`, and is only ever lent out for the lifetime of `self`.
    pixels: ArrayViewMut<'static, T>,
    pitch_bytes: usize,
    storage: Arc<Storage>,
}

// As an array is: what `pixels` borrows is its own.
impl<T: UnwindSafe> UnwindSafe for Image<T> {}

/// A borrowed image, or a region of one.
#[derive(Clone, Copy)]
#[must_use = "making a view leaves the image as it was"]
pub struct ImageView<'a, T> {
    pixels: ArrayView<'a, T>,
    pitch_bytes: usize,
}

/// An exclusively borrowed image, or a region of one.
#[must_use = "making a view leaves the image as it was"]
pub struct ImageViewMut<'a, T> {
    pixels: ArrayViewMut<'a, T>,
    pitch_bytes: usize,
}

impl<T: Pixel> Image<T> {
    /// A black image.
    pub fn zeros(device: &Device, size: Size, channels: usize) -> Result<Self> {
        during("Image::zeros", || Self::black(device, None, size, channels))
    }

    /// A batch of `len` black images.
    ///
    /// ```
    /// use ironwarp::{ImageView, Interpolation, prelude::*};
    ///
    /// let frames = Array::from_slice(&Device::best(), &[10u8, 30, 50, 70])?.into_shape([2, 1, 2, 1])?;
    /// let mut small = Image::<u8>::zeros_batch(frames.device(), 2, Size { width: 1, height: 1 }, 1)?;
    /// ImageView::from_array(frames.view())?.resize_into(&mut small, Interpolation::Triangle)?;
    /// assert_eq!((small.batch_len(), small.to_vec()?), (Some(2), vec![20, 60]));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn zeros_batch(device: &Device, len: usize, size: Size, channels: usize) -> Result<Self> {
        during("Image::zeros_batch", || {
            Self::black(device, Some(len), size, channels)
        })
    }

    fn black(device: &Device, batch: Option<usize>, size: Size, channels: usize) -> Result<Self> {
        let shape = Vec::from_iter(batch.into_iter().chain(image_shape(size, channels)?));
        let row_bytes = (size.width * channels).saturating_mul(size_of::<T>());
        if row_bytes > isize::MAX as usize - ROW_ALIGNMENT {
            fail!(TooLarge, "the size of a row of a {size} image overflows");
        }
        let alignment = row_bytes.min(ROW_ALIGNMENT).next_power_of_two();
        let pitch = (size.width * channels).next_multiple_of(alignment.div_ceil(size_of::<T>()));
        let (padded, storage) =
            Array::<T>::zeros(device, [batch.unwrap_or(1), size.height, pitch])?.into_parts();
        let strides = [
            padded.layout.strides()[0],
            pitch as isize,
            channels as isize,
            1,
        ];
        let layout = Layout::inside(padded.layout.len(), 0, &shape, &strides[4 - shape.len()..])?;
        Ok(Self {
            pixels: ArrayViewMut::new(padded.part(layout)),
            pitch_bytes: pitch * size_of::<T>(),
            storage,
        })
    }

    /// A copy of `samples`, which are rows with no padding between them.
    pub fn from_slice(device: &Device, samples: &[T], size: Size, channels: usize) -> Result<Self> {
        during("Image::from_slice", || {
            let shape = packed_shape(samples.len(), size, channels)?;
            ImageView::from_array(ArrayView::from(samples).reshape(shape)?)?.to_device(device)
        })
    }

    /// As [`from_slice`](Self::from_slice). The rows stay packed on every device, and on the CPU
    /// nothing is copied.
    pub fn from_vec(device: &Device, samples: Vec<T>, size: Size, channels: usize) -> Result<Self> {
        during("Image::from_vec", || {
            let shape = packed_shape(samples.len(), size, channels)?;
            let (pixels, storage) = Array::from_vec(device, samples)?
                .into_shape(shape)?
                .into_parts();
            let ImageViewMut {
                pixels,
                pitch_bytes,
            } = ImageViewMut::from_array(ArrayViewMut::new(pixels))?;
            Ok(Self {
                pixels,
                pitch_bytes,
                storage,
            })
        })
    }

    pub(crate) fn storage(&self) -> &Arc<Storage> {
        &self.storage
    }

    /// A view of the whole image.
    #[inline]
    pub fn view(&self) -> ImageView<'_, T> {
        ImageView {
            pixels: self.pixels.view(),
            pitch_bytes: self.pitch_bytes,
        }
    }

    /// A mutable view of the whole image.
    #[inline]
    pub fn view_mut(&mut self) -> ImageViewMut<'_, T> {
        ImageViewMut {
            pixels: self.pixels.view_mut(),
            pitch_bytes: self.pitch_bytes,
        }
    }

    /// The mutable form of [`on`](Self::on).
    pub fn on_mut<'a>(&'a mut self, device: &'a Device) -> Result<ImageViewMut<'a, T>> {
        self.view_mut().on_mut(device)
    }

    /// The mutable form of [`roi`](Self::roi).
    pub fn roi_mut(&mut self, region: Rect) -> Result<ImageViewMut<'_, T>> {
        self.view_mut().roi_mut(region)
    }
}

fn image_shape(size: Size, channels: usize) -> Result<[usize; 3]> {
    if !(1..=MAX_CHANNELS).contains(&channels) {
        fail!(
            InvalidArgument,
            "an image has 1 to {MAX_CHANNELS} channels, not {channels}"
        );
    }
    let shape = [size.height, size.width, channels];
    Layout::packed(&shape).map(|_| shape)
}

/// The shape of an image that has `len` samples and no padding.
fn packed_shape(len: usize, size: Size, channels: usize) -> Result<[usize; 3]> {
    let shape = image_shape(size, channels)?;
    let needed: usize = shape.iter().product();
    if len != needed {
        fail!(
            Shape,
            "a {size} image of {channels} channels has {needed} samples, not {len}"
        );
    }
    Ok(shape)
}

/// The length of a batch, the size and the channels, from the shape of some pixels.
fn form_of(shape: &[usize]) -> (Option<usize>, Size, usize) {
    let (batch, &[height, width, channels]) = shape
        .split_last_chunk()
        .expect("pixels have three axes or four");
    (batch.first().copied(), Size { width, height }, channels)
}

/// Refuses an image, which plays `role`, unless it has this batch, this size and these channels.
fn check_image(
    role: &str,
    image: &Strided<'_>,
    (batch, size, channels): (Option<usize>, Size, usize),
) -> Result<()> {
    let (own_batch, own_size, found) = form_of(image.layout.shape());
    if (own_size, found) != (size, channels) {
        fail!(
            Shape,
            "the {role} is {own_size} with {found} channels, but must be {size} with {channels}"
        );
    } else if own_batch != batch {
        let [own, wanted] = [own_batch, batch]
            .map(|batch| batch.map_or("one image".into(), |len| format!("a batch of {len}")));
        fail!(Shape, "the {role} is {own}, but must be {wanted}");
    }
    Ok(())
}

impl<T: Pixel> ImageView<'_, T> {
    /// [`check_image`] for one that goes with this.
    fn check(&self, role: &str, image: &impl Elements, size: Size, channels: usize) -> Result<()> {
        check_image(role, image.raw(), (self.batch_len(), size, channels))
    }

    /// The axis of the rows.
    fn rows_axis(&self) -> usize {
        self.pixels.rank() - 3
    }

    /// The samples as an operand, for an `out` of the same size and channels.
    fn samples_for(&self, out: &impl Elements) -> Result<Expr<'_, T>> {
        self.check("output", out, self.size(), self.channels())?;
        Ok(self.pixels.expr())
    }

    /// A copy of this view.
    pub fn view(&self) -> Self {
        *self
    }
}

impl<'a, T: Pixel> ImageViewMut<'a, T> {
    /// A shared view of the same pixels.
    #[inline]
    pub fn view(&self) -> ImageView<'_, T> {
        ImageView {
            pixels: self.pixels.view(),
            pitch_bytes: self.pitch_bytes,
        }
    }

    /// The same pixels, borrowed for a shorter time.
    #[inline]
    pub fn view_mut(&mut self) -> ImageViewMut<'_, T> {
        ImageViewMut {
            pixels: self.pixels.view_mut(),
            pitch_bytes: self.pitch_bytes,
        }
    }

    /// The mutable form of [`on`](Self::on).
    pub fn on_mut(self, device: &'a Device) -> Result<Self> {
        Ok(Self {
            pixels: self.pixels.on_mut(device)?,
            ..self
        })
    }

    /// The mutable form of [`roi`](Self::roi).
    pub fn roi_mut(self, region: Rect) -> Result<Self> {
        let (rows, columns) = during("roi_mut", || region.ranges_within(self.size()))?;
        let axis = self.view().rows_axis();
        Ok(Self {
            pixels: self
                .pixels
                .slice_axis_mut(axis, rows)?
                .slice_axis_mut(axis + 1, columns)?,
            ..self
        })
    }
}

/// Stamps methods that read onto the three image types, as for arrays.
macro_rules! on_images {
    ($methods:ident) => {
        impl<'a, T: $crate::Pixel> $crate::Image<T> {
            $methods!([&'a self] self);
        }
        impl<'a, T: $crate::Pixel> $crate::ImageView<'a, T> {
            $methods!([&self] self);
        }
        impl<'a, T: $crate::Pixel> $crate::ImageViewMut<'_, T> {
            $methods!([&'a self] self);
        }
    };
}
pub(crate) use on_images;

/// Stamps methods that write onto images and their mutable views.
macro_rules! on_mutable_images {
    ($methods:ident) => {
        impl<T: $crate::Pixel> $crate::Image<T> {
            $methods!();
        }
        impl<T: $crate::Pixel> $crate::ImageViewMut<'_, T> {
            $methods!();
        }
    };
}
use on_mutable_images;

/// Evaluates `$body` with `$working` as the type that work from `$from` to `$to` is done in.
macro_rules! working {
    ($working:ident for $from:ty, $to:ty => $body:expr) => {
        if const { size_of::<$from>() == 8 || size_of::<$to>() == 8 } {
            type $working = f64;
            $body
        } else {
            type $working = f32;
            $body
        }
    };
}
use working;

macro_rules! reading {
    ([$($receiver:tt)*] $this:ident) => {
        /// The width and height in pixels.
        pub fn size(&self) -> Size {
            form_of(self.pixels.shape()).1
        }

        /// The number of images, if it is a batch.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let (device, size) = (Device::best(), Size { width: 4, height: 2 });
        /// assert_eq!(Image::<u8>::zeros_batch(&device, 5, size, 3)?.batch_len(), Some(5));
        /// assert_eq!(Image::<u8>::zeros(&device, size, 3)?.batch_len(), None);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn batch_len(&self) -> Option<usize> {
            form_of(self.pixels.shape()).0
        }

        /// Samples per pixel.
        pub fn channels(&self) -> usize {
            form_of(self.pixels.shape()).2
        }

        /// The distance from the start of one row to the start of the next.
        pub fn pitch_bytes(&self) -> usize {
            self.pitch_bytes
        }

        /// The device that holds the pixels.
        pub fn device($($receiver)*) -> &'a Device {
            $this.pixels.device()
        }

        /// The address of the first sample, as for [`Array::as_ptr`].
        pub fn as_ptr(&self) -> *const T {
            self.pixels.as_ptr()
        }

        /// The samples, row by row with no padding. Waits for the device.
        pub fn to_vec(&self) -> Result<Vec<T>> {
            self.pixels.to_vec()
        }

        /// The same pixels, with their work run by `device`, as for [`Array::on`].
        pub fn on($($receiver)*, device: &'a Device) -> Result<ImageView<'a, T>> {
            let whole = $this.view();
            Ok(ImageView { pixels: whole.pixels.on(device)?, ..whole })
        }

        /// A view of a region, of each image. It is an error if the region leaves the image.
        pub fn roi($($receiver)*, region: Rect) -> Result<ImageView<'a, T>> {
            let (rows, columns) = during("roi", || region.ranges_within($this.size()))?;
            let (whole, axis) = ($this.view(), $this.view().rows_axis());
            Ok(ImageView { pixels: whole.pixels.slice_axis(axis, rows)?.slice_axis(axis + 1, columns)?, ..whole })
        }
    };
}
on_images!(reading);

macro_rules! writing {
    ($($image:ty),*) => {$(
        impl<T: Pixel> $image {
            /// As [`as_ptr`](Self::as_ptr), for writing.
            pub fn as_mut_ptr(&mut self) -> *mut T {
                self.pixels.as_mut_ptr()
            }

            /// Sets every sample to `value`.
            pub fn fill(&mut self, value: T) -> Result<()> {
                self.pixels.fill(value)
            }
        }
    )*};
}
writing!(Image<T>, ImageViewMut<'_, T>);

macro_rules! debugging {
    ($($name:ident<$($lifetime:lifetime,)? T>),*) => {$(
        impl<T: Pixel> std::fmt::Debug for $name<$($lifetime,)? T> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                let mut fields = f.debug_struct(stringify!($name));
                if let Some(len) = self.batch_len() {
                    fields.field("batch_len", &len);
                }
                fields
                    .field("size", &self.size())
                    .field("channels", &self.channels())
                    .field("pitch_bytes", &self.pitch_bytes())
                    .field("device", self.device())
                    .finish_non_exhaustive()
            }
        }
    )*};
}
debugging!(Image<T>, ImageView<'_, T>, ImageViewMut<'_, T>);
