//! Nearest and bilinear resizing, as loads from computed addresses.
//!
//! Rows and columns have separate counters, so a GPU thread works out its row once, and each
//! column once for all channels. The program is written straight into a job: as an expression,
//! building it would take longer than resizing a 4K frame.

use ironwarp_kernels::functions::{
    Add, Centre, ElementAt, Fraction, Lerp, MulAdd, PixelAt, SaturatingCast, SaturatingSub,
    StepAfter,
};
use smallvec::SmallVec;

use super::arguments::image_output;
use super::channels::constant;
use super::planar::normalizing;
use super::{AsImageMut, ImageView, ImageViewMut, Pixel, Size, check_image, on_images, working};
use crate::api::array::Elements;
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::{Step, Value};
use crate::{ArrayViewMut, AsViewMut, Device, Float, Result};

/// How a resize finds a value between pixels.
///
/// The centre of output pixel `x` lies at `(x + 0.5) * source width / output width` in the source,
/// whose pixel `i` covers `i` to `i + 1`. Rows are alike. Neither kind smooths before shrinking.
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
}

/// Up to here, positions fit in 64 bits and their whole parts are exact.
const LONGEST_SIDE: usize = i32::MAX as usize;
/// Half a pixel, in the fixed point of positions.
const HALF: u64 = 1 << 31;

/// The pixels that an output pixel reads, and how to blend them.
enum Taps {
    Nearest(Value),
    Bilinear {
        /// The upper two and the lower two.
        corners: [[Value; 2]; 2],
        across: Value,
        down: Value,
    },
}

/// The counters of an output's rows and columns, or `None` if it is empty. `trailing` axes follow
/// its columns.
fn counters<'a, T: Pixel>(
    source: ImageView<'a, T>,
    device: &Device,
    to: Size,
    trailing: usize,
) -> Result<Option<[Strided<'a>; 2]>> {
    let (from, raw) = (source.size(), source.pixels.into_raw());
    check_same_device(source.device(), device)?;
    if to.width == 0 || to.height == 0 {
        return Ok(None);
    } else if source.pixels.is_empty() {
        fail!(Shape, "the {from} source has no pixels to make {to} from");
    } else if from.width.max(from.height).max(to.width).max(to.height) > LONGEST_SIDE {
        fail!(
            TooLarge,
            "a side of {from} or {to} is past the limit of {LONGEST_SIDE}"
        );
    }
    Ok(Some([
        raw.ramp((0, 1), to.height, trailing + 1)?,
        raw.ramp((0, 1), to.width, trailing)?,
    ]))
}

/// The position in the source of the centre of each output pixel that `counter` counts.
fn centres<'a>(job: &mut Job<'a>, counter: &'a Strided<'a>, from: usize) -> Value {
    // A centre is `odd * from / (2 * to)`. The ratio is rounded up at 64 bits, so the product is
    // over by less than `2 * to / 2^64`. The next whole number is at least `1 / (2 * to)` away,
    // which is more. So the whole part is exact, and below `from`.
    let ratio = ((from as u128) << 63).div_ceil(counter.layout.len() as u128);
    let arguments = [
        job.input(counter),
        job.scalar((ratio >> 32) as u64),
        job.scalar(ratio as u64),
    ];
    job.call::<Centre<u64>>(&arguments)
}

impl Taps {
    /// Every address is that of a pixel of `source`: a centre lies inside it, the first neighbour
    /// is never after the centre, and the second is the first again at the last pixel.
    fn new<'a, W: Float>(
        job: &mut Job<'a>,
        source: &Strided<'_>,
        counters: &'a [Strided<'a>; 2],
        interpolation: Interpolation,
    ) -> Self {
        let shape = source.layout.shape();
        let centres = [0, 1].map(|axis| centres(job, &counters[axis], shape[axis]));
        let steps = [0, 1].map(|axis| job.scalar(source.step(axis) as u64));
        let first = job.scalar(source.address as u64);
        let pixel_at = |job: &mut Job<'_>, [y, x]: [Value; 2]| {
            let row = job.call::<PixelAt<u64>>(&[y, steps[0], first]);
            job.call::<PixelAt<u64>>(&[x, steps[1], row])
        };
        if interpolation == Interpolation::Nearest {
            return Self::Nearest(pixel_at(job, centres));
        }
        let half = job.scalar(HALF);
        let positions = centres.map(|centre| job.call::<SaturatingSub<u64>>(&[centre, half]));
        let [lower, right] = [0, 1].map(|axis| {
            let last = job.scalar(shape[axis] as u32 - 1);
            job.call::<StepAfter<u64>>(&[positions[axis], last, steps[axis]])
        });
        let upper_left = pixel_at(job, positions);
        let lefts = [upper_left, job.call::<Add<u64>>(&[upper_left, lower])];
        let corners = lefts.map(|left| [left, job.call::<Add<u64>>(&[left, right])]);
        let [down, across] = positions.map(|position| job.call::<Fraction<W>>(&[position]));
        Self::Bilinear {
            corners,
            across,
            down,
        }
    }

    /// The value of `channel`, as `W`, which is the type that the taps were made for.
    fn sample<T: Pixel, W: Float>(&self, job: &mut Job<'_>, channel: Value) -> Value {
        let read = |job: &mut Job<'_>, pixel: Value| {
            let sample = load::<T>(job, pixel, channel);
            job.cast::<T, W>(sample)
        };
        match *self {
            Self::Nearest(pixel) => read(job, pixel),
            Self::Bilinear {
                corners,
                across,
                down,
            } => {
                let [upper, lower] = corners.map(|pair| {
                    let [left, right] = pair.map(|pixel| read(job, pixel));
                    job.call::<Lerp<W>>(&[left, right, across])
                });
                job.call::<Lerp<W>>(&[upper, lower, down])
            }
        }
    }
}

fn load<T: Pixel>(job: &mut Job<'_>, pixel: Value, channel: Value) -> Value {
    let address = job.call::<ElementAt<T>>(&[pixel, channel]);
    // SAFETY: `Taps` clamps each pixel to the source, which is borrowed and has that channel.
    unsafe { job.push(Step::Load(T::DTYPE, address)) }
}

fn resize<T: Pixel, U: Pixel>(
    source: ImageView<'_, T>,
    mut out: ImageViewMut<'_, U>,
    interpolation: Interpolation,
) -> Result<()> {
    check_image("output", &out, out.size(), source.channels())?;
    let Some(counters) = counters(source, out.device(), out.size(), 1)? else {
        return Ok(());
    };
    let channels = source.raw().ramp((0, 1), source.channels(), 0)?;
    let mut job = Job::default();
    let channel = job.input(&channels);
    let value = working!(W for T, U => match Taps::new::<W>(&mut job, source.raw(), &counters, interpolation) {
        Taps::Nearest(pixel) if T::DTYPE == U::DTYPE => load::<T>(&mut job, pixel, channel),
        taps => {
            let sample = taps.sample::<T, W>(&mut job, channel);
            job.call::<SaturatingCast<W, U>>(&[sample])
        }
    });
    job.store(&[(value, image_output(&mut out))])
}

fn resize_normalize<T: Pixel, U: Float>(
    source: ImageView<'_, T>,
    out: ArrayViewMut<'_, U>,
    interpolation: Interpolation,
    mean: &[f64],
    std: &[f64],
) -> Result<()> {
    let channels = source.channels();
    let size = match *out.shape() {
        [planes, height, width] if planes == channels => Size { width, height },
        ref shape => fail!(
            Shape,
            "the output has shape {shape:?}, not [{channels}, height, width]"
        ),
    };
    let (scale, bias) = normalizing::<T, U>(mean, std, channels)?;
    let Some(counters) = counters(source, out.device(), size, 0)? else {
        return Ok(());
    };
    let plane = |channel| Ok(out.raw().part(out.raw().layout.index(0, channel)?));
    let planes = (0..channels)
        .map(plane)
        .collect::<Result<SmallVec<[_; 4]>>>()?;
    // A store for each plane, so that they share the work on positions.
    let mut job = Job::default();
    let stores: SmallVec<[_; 4]> = working!(W for T, U => {
        let taps = Taps::new::<W>(&mut job, source.raw(), &counters, interpolation);
        let store = |(channel, plane): (usize, _)| {
            let index = job.scalar(channel as u64);
            let sample = taps.sample::<T, W>(&mut job, index);
            let [scale, bias] = [scale[channel], bias[channel]].map(|value| job.scalar(constant::<W>(value)));
            let value = job.call::<MulAdd<W>>(&[sample, scale, bias]);
            // SAFETY: `out` is borrowed exclusively, and its planes are apart.
            (job.cast::<W, U>(value), unsafe { Output::new(plane) })
        };
        planes.iter().enumerate().map(store).collect()
    });
    job.store(&stores)
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Resizes to the size of `out`, which has the same channels.
        ///
        /// It has the types and the last rounding of [`scale_bias_into`](Self::scale_bias_into).
        /// An empty source for an output that is not, or a side of 2^31 or more, is an error.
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
                resize(self.view(), out.as_image_mut(), interpolation)
            })
        }

        /// [Resizes](Self::resize_into) and [normalises](Self::normalize_planar_into) in one pass,
        /// with no rounding to `T` between them. `out` has the shape `[channels, height, width]`
        /// for the new size.
        pub fn resize_normalize_planar_into<U: Float>(
            &self,
            out: &mut impl AsViewMut<U>,
            interpolation: Interpolation,
            mean: &[f64],
            std: &[f64],
        ) -> Result<()> {
            during("resize_normalize_planar_into", || {
                resize_normalize(self.view(), out.as_view_mut(), interpolation, mean, std)
            })
        }
    };
}
on_images!(reading);
