//! Conversions to and from the `image` crate's buffers.

use std::ops::{Deref, DerefMut};

use ::image::ImageBuffer;

use crate::api::image::on_images;
use crate::error::{during, fail};
use crate::{Device, Error, Image, ImageView, ImageViewMut, Pixel, Result, Size};

/// The size, the channels and the pitch in bytes.
fn form<P: ::image::Pixel, C: Deref<Target = [P::Subpixel]>>(
    buffer: &ImageBuffer<P, C>,
) -> (Size, usize, usize) {
    let (width, height) = (buffer.width() as usize, buffer.height() as usize);
    let channels = usize::from(P::CHANNEL_COUNT);
    (
        Size { width, height },
        channels,
        width * channels * size_of::<P::Subpixel>(),
    )
}

/// A CPU view, with no copy. It is an error if the pixels have more than 4 channels.
impl<'a, T: Pixel, P, C> TryFrom<&'a ImageBuffer<P, C>> for ImageView<'a, T>
where
    P: ::image::Pixel<Subpixel = T>,
    C: Deref<Target = [T]>,
{
    type Error = Error;

    fn try_from(buffer: &'a ImageBuffer<P, C>) -> Result<Self> {
        let (size, channels, pitch_bytes) = form(buffer);
        during("ImageView::try_from", || {
            Self::from_slice(buffer, size, channels, pitch_bytes)
        })
    }
}

/// A CPU view, with no copy. It is an error if the pixels have more than 4 channels.
impl<'a, T: Pixel, P, C> TryFrom<&'a mut ImageBuffer<P, C>> for ImageViewMut<'a, T>
where
    P: ::image::Pixel<Subpixel = T>,
    C: DerefMut<Target = [T]>,
{
    type Error = Error;

    fn try_from(buffer: &'a mut ImageBuffer<P, C>) -> Result<Self> {
        let (size, channels, pitch_bytes) = form(buffer);
        during("ImageViewMut::try_from", || {
            Self::from_slice(buffer, size, channels, pitch_bytes)
        })
    }
}

impl<T: Pixel> Image<T> {
    /// The pixels of one of the `image` crate's buffers, taken as by [`from_vec`](Self::from_vec).
    pub fn from_buffer<P: ::image::Pixel<Subpixel = T>>(
        device: &Device,
        buffer: ImageBuffer<P, Vec<T>>,
    ) -> Result<Self> {
        let (size, channels, _) = form(&buffer);
        let mut samples = buffer.into_raw();
        // A buffer may be longer than its pixels.
        samples.truncate(size.height * size.width * channels);
        during("Image::from_buffer", || {
            Self::from_vec(device, samples, size, channels)
        })
    }
}

fn to_buffer<T: Pixel, P: ::image::Pixel<Subpixel = T>>(
    image: ImageView<'_, T>,
) -> Result<ImageBuffer<P, Vec<T>>> {
    let (size, channels, wanted) = (image.size(), image.channels(), P::CHANNEL_COUNT);
    if let Some(len) = image.batch_len() {
        fail!(Shape, "a buffer holds one image, not a batch of {len}");
    } else if channels != usize::from(wanted) {
        fail!(
            Shape,
            "the image has {channels} channels, but {} pixels have {wanted}",
            P::COLOR_MODEL
        );
    }
    let (Ok(width), Ok(height)) = (size.width.try_into(), size.height.try_into()) else {
        fail!(
            TooLarge,
            "a side of the {size} image is past a buffer's limit of {}",
            u32::MAX
        );
    };
    Ok(ImageBuffer::from_raw(width, height, image.to_vec()?)
        .expect("there is a sample for each channel of each pixel"))
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// A copy as one of the `image` crate's buffers, whose pixels have as many channels. Waits
        /// for the device.
        pub fn to_buffer<P: ::image::Pixel<Subpixel = T>>(&self) -> Result<ImageBuffer<P, Vec<T>>> {
            during("to_buffer", || to_buffer(self.view()))
        }
    };
}
on_images!(reading);
