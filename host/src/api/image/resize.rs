//! Resizing: of one image, a batch, or a list of different sizes.

use std::fmt::Display;

use ironwarp_kernels::functions::{Equal, MulAdd, Select};
use ironwarp_kernels::ops::image::{Edge, Extension, Profile};
use ironwarp_kernels::scalar::Scalar;

use super::arguments::image_output;
use super::channels::constant;
use super::conversions::{job_of, narrowed, through};
use super::planar::{interleaved, normalizing};
use super::{AsImage, AsImageMut, ImageView, Pixel, Size, on_images, working};
use crate::api::array::Elements;
use crate::dispatch::job::Job;
use crate::dispatch::ops::image::{Imaging, Sources};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::image::{Method, Work};
use crate::plan::{Source, Value};
use crate::{ArrayViewMut, AsViewMut, Float, Result, cpu};

/// How a resize or a warp finds a value between pixels.
///
/// In a resize, the centre of output pixel `x` lies at `(x + 0.5) * source width / output width` in the source,
/// whose pixel `i` covers `i` to `i + 1`. Rows are alike. All but the first two widen when they shrink an image, so
/// that every pixel counts. In a warp none does, as in Pillow and OpenCV.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Interpolation {
    /// The pixel that holds the centre, found exactly; on a boundary, the later one.
    ///
    /// This is OpenCV's `INTER_NEAREST_EXACT`, except that it sometimes takes the earlier pixel on
    /// a boundary. Its `INTER_NEAREST` is another rule.
    Nearest,
    /// The four pixels around the centre, with the edges repeated, as OpenCV's `INTER_LINEAR`.
    ///
    /// It computes `a + (b - a) * t` along the rows and then between them. A neighbour whose weight
    /// is 0 has no effect. Any other that is not finite, or whose distance overflows, makes the
    /// pixel NaN or infinite. `t` is within 2^-31 before it is rounded.
    Bilinear,
    /// Pillow's `BILINEAR`, which most models were trained with. In a warp it is [`Self::Bilinear`].
    #[doc(alias = "antialias")]
    Triangle,
    /// Pillow's `BICUBIC`: the cubic with a = -0.5.
    #[doc(alias = "bicubic")]
    CatmullRom,
    /// Pillow's `LANCZOS`.
    Lanczos3,
    /// The mean over the area that the pixel covers, as OpenCV's `INTER_AREA`. In a warp it is [`Self::Bilinear`].
    Area,
}

impl Interpolation {
    pub(super) fn profile(self) -> Profile {
        match self {
            Self::Nearest => Profile::Nearest,
            Self::Bilinear => Profile::Bilinear,
            Self::Triangle => Profile::Triangle,
            Self::CatmullRom => Profile::CatmullRom,
            Self::Lanczos3 => Profile::Lanczos3,
            Self::Area => Profile::Area,
        }
    }
}

/// Refuses a source that has no pixels for an output that has some, and a side past `longest`.
pub(super) fn check_sizes(role: impl Display, from: Size, to: Size, longest: usize) -> Result<()> {
    if to.width.min(to.height) == 0 {
        return Ok(());
    } else if from.width.min(from.height) == 0 {
        fail!(Shape, "the {from} {role} has no pixels to make {to} from");
    } else if from.width.max(from.height).max(to.width).max(to.height) > longest {
        fail!(
            TooLarge,
            "a side of {from} or {to} is past the limit of {longest}"
        );
    }
    Ok(())
}

fn longest_side(interpolation: Interpolation) -> usize {
    match interpolation {
        Interpolation::Nearest | Interpolation::Bilinear => i32::MAX as usize,
        _ => Edge::LONGEST,
    }
}

fn resizing<T: Pixel, U: Scalar>(interpolation: Interpolation) -> Imaging {
    let method = |working| Method {
        work: Work::Resize(interpolation.profile()),
        working,
        extension: Extension::Clamp,
        constant: None,
    };
    working!(W for T, U => match interpolation {
        Interpolation::Nearest => {
            let convert = job_of::<T>(|job, sample| if T::DTYPE == U::DTYPE { sample } else {
                let wide = job.cast::<T, W>(sample);
                narrowed::<W, U>(job, wide)
            });
            let conversions = [job_of::<T>(|_, sample| sample).program, convert.program];
            Imaging { method: method(T::DTYPE), conversions, scalar: 0, on_cpu: cpu::ops::image::nearest }
        }
        _ => Imaging { method: method(W::DTYPE), conversions: through::<T, W, U>(), scalar: 0, on_cpu: cpu::ops::image::resize::<T, W> },
    })
}

/// One of `values`, by the `channel`.
fn by_channel<W: Float>(job: &mut Job<'_>, channel: Value, values: &[f64]) -> Value {
    let first = job.scalar(constant::<W>(values[0]));
    (1u64..)
        .zip(&values[1..])
        .fold(first, |earlier, (index, &value)| {
            let (index, own) = (job.scalar(index), job.scalar(constant::<W>(value)));
            let is_own = job.call::<Equal<u64>>(&[channel, index]);
            job.call::<Select<W>>(&[is_own, own, earlier])
        })
}

/// The size of `planes`, whose shape must start with `leading`.
fn size_of_planes(planes: &[usize], leading: &[usize]) -> Result<Size> {
    match planes.split_last_chunk() {
        Some((found, &[height, width])) if found == leading => Ok(Size { width, height }),
        _ => {
            let leading = Vec::from_iter(leading.iter().map(usize::to_string)).join(", ");
            fail!(
                Shape,
                "the output has shape {planes:?}, not [{leading}, height, width]"
            )
        }
    }
}

/// # Safety
/// `images` are sources of `T` for `out`, which has planes of their channels.
unsafe fn normalized<T: Pixel, U: Float>(
    images: &[Strided<'_>],
    out: ArrayViewMut<'_, U>,
    interpolation: Interpolation,
    [mean, std]: [&[f64]; 2],
) -> Result<()> {
    let mut pixels = out.shape().to_vec();
    pixels[out.rank() - 3..].rotate_left(1);
    let (channels, out) = (
        pixels[pixels.len() - 1],
        interleaved(&pixels, out)?.into_raw(),
    );
    let ((scale, bias), counter) = (
        normalizing::<T, U>(mean, std, channels)?,
        out.ramp((0, 1), channels, 0)?,
    );
    working!(W for T, U => {
        let (result, mut job) = (Strided { source: Source::Memory(W::DTYPE), ..counter }, Job::default());
        let (sample, channel) = (job.input(&result), job.input(&counter));
        let [scale, bias] = [scale, bias].map(|values| by_channel::<W>(&mut job, channel, &values));
        let value = job.call::<MulAdd<W>>(&[sample, scale, bias]);
        let value = job.cast::<W, U>(value);
        job.program.results.push(value);
        let sources = Sources { images, formula: None, others: &[], rank: pixels.len() };
        // SAFETY: `out` is borrowed exclusively, the job takes `W`, and the images suit it.
        unsafe { resizing::<T, W>(interpolation).store(&sources, &job, &[Output::new(&out)]) }
    })
}

/// [Resizes and normalises](crate::Image::resize_normalize_planar_into) images or regions of any sizes into one batch,
/// in one pass. `out` has the shape `[images, channels, height, width]`.
///
/// ```
/// use ironwarp::{Interpolation, prelude::*, resize_normalize_planar_all_into};
///
/// let frame = Image::from_slice(&Device::best(), &[10u8, 30, 50, 70], Size { width: 4, height: 1 }, 1)?;
/// let crops = [frame.roi(Rect { x: 0, y: 0, width: 2, height: 1 })?, frame.view()];
/// let mut batch = Array::<f32>::zeros(frame.device(), [2, 1, 1, 1])?;
/// resize_normalize_planar_all_into(&crops, &mut batch, Interpolation::Area, &[20.0], &[4.0])?;
/// assert_eq!(batch.to_vec()?, [0.0, 5.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[doc(alias = "crop_and_resize")]
pub fn resize_normalize_planar_all_into<T: Pixel, U: Float>(
    images: &[impl AsImage<T>],
    out: &mut impl AsViewMut<U>,
    interpolation: Interpolation,
    mean: &[f64],
    std: &[f64],
) -> Result<()> {
    during("resize_normalize_planar_all_into", || {
        let (images, out) = (
            Vec::from_iter(images.iter().map(AsImage::as_image)),
            out.as_view_mut(),
        );
        let channels = images.first().map_or(
            mean.len().clamp(1, super::MAX_CHANNELS),
            ImageView::channels,
        );
        let size = size_of_planes(out.shape(), &[images.len(), channels])?;
        for (nth, image) in images.iter().enumerate() {
            if image.batch_len().is_some() || image.channels() != channels {
                fail!(
                    Shape,
                    "image {nth} of the list has shape {:?}, not [height, width, {channels}]",
                    image.pixels.shape()
                );
            }
            check_sizes(
                format_args!("image {nth} of the list"),
                image.size(),
                size,
                longest_side(interpolation),
            )?;
        }
        // SAFETY: each is one image with those channels, and of a size that suits.
        unsafe {
            normalized::<T, U>(
                &Vec::from_iter(images.iter().map(|image| *image.raw())),
                out,
                interpolation,
                [mean, std],
            )
        }
    })
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Resizes to the size of `out`, which has the same channels.
        ///
        /// It has the types and the last rounding of [`scale_bias_into`](Self::scale_bias_into). An empty source for
        /// an output that is not is an error. So is a side of 2^30 or more, or 2^31 for `Nearest` and `Bilinear`.
        ///
        /// ```
        /// use ironwarp::{Interpolation, prelude::*};
        ///
        /// let device = Device::best();
        /// let small = Image::from_slice(&device, &[0u8, 100], Size { width: 2, height: 1 }, 1)?;
        /// let mut large = Image::<u8>::zeros(&device, Size { width: 4, height: 1 }, 1)?;
        /// small.resize_into(&mut large, Interpolation::Bilinear)?;
        /// assert_eq!(large.to_vec()?, [0, 25, 75, 100]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn resize_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            interpolation: Interpolation,
        ) -> Result<()> {
            during("resize_into", || {
                let size = out.as_image().size();
                self.view().check("output", out, size, self.channels())?;
                check_sizes("source", self.size(), size, longest_side(interpolation))?;
                // SAFETY: they are images of `T` and `U` whose sizes suit, and whose borrows keep them apart.
                unsafe {
                    resizing::<T, U>(interpolation).store_plainly(
                        self.raw(),
                        &[],
                        image_output(out),
                    )
                }
            })
        }

        /// [Resizes](Self::resize_into) and [normalises](Self::normalize_planar_into) in one pass,
        /// with no rounding to `T` between them. `out` has the shape `[channels, height, width]`
        /// for the new size, or for a batch `[n, channels, height, width]`.
        pub fn resize_normalize_planar_into<U: Float>(
            &self,
            out: &mut impl AsViewMut<U>,
            interpolation: Interpolation,
            mean: &[f64],
            std: &[f64],
        ) -> Result<()> {
            during("resize_normalize_planar_into", || {
                let out = out.as_view_mut();
                let size = size_of_planes(
                    out.shape(),
                    &Vec::from_iter(self.batch_len().into_iter().chain([self.channels()])),
                )?;
                check_sizes("source", self.size(), size, longest_side(interpolation))?;
                // SAFETY: the output has this batch and these channels, and the sizes suit.
                unsafe { normalized::<T, U>(&[*self.raw()], out, interpolation, [mean, std]) }
            })
        }
    };
}
on_images!(reading);
