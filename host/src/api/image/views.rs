//! Images over slices, arrays and foreign memory, and copies between them.

use super::{
    AsImage, Image, ImageView, ImageViewMut, Pixel, Size, image_shape, on_images, on_mutable_images,
};
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::{ArrayView, ArrayViewMut, Device, Result};

/// The shape and the strides of an image with this pitch.
fn pitched<T>(size: Size, channels: usize, pitch_bytes: usize) -> Result<([usize; 3], [isize; 3])> {
    let (shape, sample) = (image_shape(size, channels)?, size_of::<T>());
    if !pitch_bytes.is_multiple_of(sample) {
        fail!(
            InvalidArgument,
            "the pitch of {pitch_bytes} bytes is not a multiple of the sample's size, {sample} bytes"
        );
    }
    if pitch_bytes / sample < size.width * channels {
        let row = (size.width * channels) as u128 * sample as u128;
        fail!(
            InvalidArgument,
            "the pitch of {pitch_bytes} bytes is below the row's size, {row} bytes"
        );
    }
    let Ok(pitch) = isize::try_from(pitch_bytes) else {
        fail!(TooLarge, "the pitch of {pitch_bytes} bytes overflows");
    };
    Ok((shape, [pitch / sample as isize, channels as isize, 1]))
}

/// [`pitched`], for a slice of `len` samples.
fn pitched_within<T>(
    len: usize,
    size: Size,
    channels: usize,
    pitch_bytes: usize,
) -> Result<([usize; 3], [isize; 3])> {
    let (shape, strides) = pitched::<T>(size, channels, pitch_bytes)?;
    if !shape.contains(&0) {
        let needed =
            (size.height - 1) as u128 * strides[0] as u128 + (size.width * channels) as u128;
        if needed > len as u128 {
            fail!(
                OutOfBounds,
                "the slice is too short: a {size} image of {channels} channels with a pitch of \
                 {pitch_bytes} bytes needs {needed} samples, not {len}"
            );
        }
    }
    Ok((shape, strides))
}

/// An array's elements with three axes or four, and their pitch in bytes, if they lie as an image's do.
fn as_pixels(array: Strided<'_>) -> Result<(Strided<'_>, usize)> {
    let pixels = match array.layout.rank() {
        2 => array.part(array.layout.insert_axis(2)?),
        _ => array,
    };
    let (&([height, width, channels] | [_, height, width, channels]), &[.., down, across, within]) =
        (pixels.layout.shape(), pixels.layout.strides())
    else {
        fail!(
            Shape,
            "shape {:?} is neither [height, width, channels] nor [height, width], nor a batch of the first",
            array.layout.shape()
        );
    };
    image_shape(Size { width, height }, channels)?;
    let (row, is_empty) = (width * channels, pixels.layout.len() == 0);
    let pitch = if height == 1 || is_empty {
        row as isize
    } else {
        down
    };
    let is_packed = (channels == 1 || within == 1) && (width == 1 || across == channels as isize);
    if !is_empty && (!is_packed || pitch < row as isize) {
        fail!(
            InvalidArgument,
            "{:?} is not rows of packed pixels, one after another; copy it with `to_array`",
            array.layout
        );
    }
    Ok((pixels, (pitch as usize).saturating_mul(array.source.size())))
}

impl<'a, T: Pixel> ImageView<'a, T> {
    /// A CPU view of `samples`, whose rows start `pitch_bytes` apart. The last needs no padding.
    ///
    /// It is an error if the pitch is below the size of a row or is not a multiple of the size of
    /// `T`, or if the slice is too short.
    ///
    /// ```
    /// use ironwarp::{ImageView, Size};
    ///
    /// let view = ImageView::from_slice(&[1u8, 2, 0, 3, 4], Size { width: 2, height: 2 }, 1, 3)?;
    /// assert_eq!(view.to_vec()?, [1, 2, 3, 4]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn from_slice(
        samples: &'a [T],
        size: Size,
        channels: usize,
        pitch_bytes: usize,
    ) -> Result<Self> {
        during("ImageView::from_slice", || {
            let (shape, strides) = pitched_within::<T>(samples.len(), size, channels, pitch_bytes)?;
            Ok(Self {
                pixels: ArrayView::from_parts(samples, 0, shape, strides)?,
                pitch_bytes,
            })
        })
    }

    /// The elements of an array of shape `[height, width, channels]` or `[height, width]`. One of shape
    /// `[n, height, width, channels]` is a batch.
    ///
    /// It is an error unless each row is contiguous, and lies after the one before it.
    pub fn from_array(array: ArrayView<'a, T>) -> Result<Self> {
        let (pixels, pitch_bytes) =
            during("ImageView::from_array", || as_pixels(array.into_raw()))?;
        Ok(Self {
            pixels: ArrayView::new(pixels),
            pitch_bytes,
        })
    }

    /// A view of an image on `device` that something else owns, such as one from `nppiMalloc`. It
    /// never frees it.
    ///
    /// The checks are those of [`from_slice`](Self::from_slice) and [`ArrayView::from_raw_parts`].
    ///
    /// # Safety
    ///
    /// As for [`ArrayView::from_raw_parts`], which says how to order other work with ours. For NPP,
    /// put [`Device::cuda_stream`] in the `hStream` of its `NppStreamContext`.
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        first: *const T,
        size: Size,
        channels: usize,
        pitch_bytes: usize,
    ) -> Result<Self> {
        during("ImageView::from_raw_parts", || {
            let (shape, strides) = pitched::<T>(size, channels, pitch_bytes)?;
            // SAFETY: the shape and strides reach only the pixels, which this function requires to
            // be readable.
            let pixels = unsafe { ArrayView::from_raw_parts(device, first, shape, strides)? };
            Ok(Self {
                pixels,
                pitch_bytes,
            })
        })
    }
}

impl<'a, T: Pixel> ImageViewMut<'a, T> {
    /// The mutable form of [`ImageView::from_slice`]. The padding is never written.
    pub fn from_slice(
        samples: &'a mut [T],
        size: Size,
        channels: usize,
        pitch_bytes: usize,
    ) -> Result<Self> {
        during("ImageViewMut::from_slice", || {
            let (shape, strides) = pitched_within::<T>(samples.len(), size, channels, pitch_bytes)?;
            Ok(Self {
                pixels: ArrayViewMut::from_parts(samples, 0, shape, strides)?,
                pitch_bytes,
            })
        })
    }

    /// The mutable form of [`ImageView::from_array`].
    pub fn from_array(array: ArrayViewMut<'a, T>) -> Result<Self> {
        let (pixels, pitch_bytes) =
            during("ImageViewMut::from_array", || as_pixels(array.into_raw()))?;
        Ok(Self {
            pixels: ArrayViewMut::new(pixels),
            pitch_bytes,
        })
    }

    /// The mutable form of [`ImageView::from_raw_parts`]. The padding is never written.
    ///
    /// # Safety
    ///
    /// As for [`ArrayViewMut::from_raw_parts`].
    pub unsafe fn from_raw_parts(
        device: &'a Device,
        first: *mut T,
        size: Size,
        channels: usize,
        pitch_bytes: usize,
    ) -> Result<Self> {
        during("ImageViewMut::from_raw_parts", || {
            let (shape, strides) = pitched::<T>(size, channels, pitch_bytes)?;
            // SAFETY: the shape and strides reach only the pixels, which this function requires to
            // be ours to write.
            let pixels = unsafe { ArrayViewMut::from_raw_parts(device, first, shape, strides)? };
            Ok(Self {
                pixels,
                pitch_bytes,
            })
        })
    }

    /// [`as_array_mut`](Self::as_array_mut), keeping the owner's lifetime.
    pub fn into_array_mut(self) -> ArrayViewMut<'a, T> {
        self.pixels
    }
}

macro_rules! reading {
    ([$($receiver:tt)*] $this:ident) => {
        /// The samples as an array of shape `[height, width, channels]`, for use in expressions. A batch has
        /// one more axis in front.
        pub fn as_array($($receiver)*) -> ArrayView<'a, T> {
            $this.view().pixels
        }

        /// A copy on `device`, with a pitch of its own.
        pub fn to_device(&self, device: &Device) -> Result<Image<T>> {
            during("to_device", || {
                let mut copy = Image::black(device, self.batch_len(), self.size(), self.channels())?;
                copy.copy_from(self)?;
                Ok(copy)
            })
        }
    };
}
on_images!(reading);

macro_rules! writing {
    () => {
        /// The mutable form of [`as_array`](Self::as_array).
        pub fn as_array_mut(&mut self) -> ArrayViewMut<'_, T> {
            self.pixels.view_mut()
        }

        /// Copies the pixels of `source`, which has the same size and channels, and any pitch and
        /// device. Host memory is done with when this returns.
        pub fn copy_from(&mut self, source: &impl AsImage<T>) -> Result<()> {
            during("copy_from", || {
                self.view()
                    .check("source", source, self.size(), self.channels())?;
                self.pixels.copy_from(&source.as_image().pixels)
            })
        }
    };
}
on_mutable_images!(writing);
