//! Operations on each sample by itself.

use ironwarp_kernels::scalar::DType;

use super::channels::{constant, converted};
use super::{AsImage, AsImageMut, IndexPixel, Pixel, on_images, on_mutable_images, working};
use crate::api::array::Elements;
use crate::dispatch::job::check_same_device;
use crate::error::{during, fail};
use crate::sys::float_mode::in_default_mode;
use crate::{ArrayView, AsView, Device, Expr, Result};

/// What a threshold makes of each sample. NaN is never above the level.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Threshold<T> {
    /// This value above the level, and 0 elsewhere.
    Binary(T),
    /// 0 above the level, and this value elsewhere.
    BinaryInverted(T),
    /// The level above the level, and the sample elsewhere.
    Truncate,
    /// The sample above the level, and 0 elsewhere.
    ToZero,
    /// 0 above the level, and the sample elsewhere.
    ToZeroInverted,
}

fn thresholded<T: Pixel>(x: Expr<'_, T>, level: T, kind: Threshold<T>) -> Expr<'_, T> {
    let (above, zero) = (x.clone().gt(level), T::default());
    match kind {
        Threshold::Binary(value) => Expr::select(above, value, zero),
        Threshold::BinaryInverted(value) => Expr::select(above, zero, value),
        Threshold::Truncate => Expr::select(above, level, x),
        Threshold::ToZero => Expr::select(above, x, zero),
        Threshold::ToZeroInverted => Expr::select(above, zero, x),
    }
}

fn check_bounds<T: Pixel>(low: T, high: T) -> Result<()> {
    if !in_default_mode(|| low <= high) {
        fail!(InvalidArgument, "{low} to {high} is not a range");
    }
    Ok(())
}

fn distance<'a, T: Pixel>(a: Expr<'a, T>, b: Expr<'a, T>) -> Expr<'a, T> {
    if const { matches!(T::DTYPE, DType::F16 | DType::F32 | DType::F64) } {
        (a - b).abs()
    } else {
        (a.cast::<i32>() - b.cast::<i32>()).abs().saturating_cast()
    }
}

/// A table that has an entry for every sample of an image.
struct Table<'a, U> {
    entries: ArrayView<'a, U>,
    /// The address of each channel's first entry.
    starts: Expr<'a, u64>,
}

impl<'a, U: Pixel> Table<'a, U> {
    /// For samples of type `T`.
    fn new<T: IndexPixel>(
        entries: ArrayView<'a, U>,
        device: &Device,
        channels: usize,
    ) -> Result<Self> {
        check_same_device(device, entries.device())?;
        let (len, raw) = (1 << (8 * size_of::<T>()), entries.into_raw());
        let starts = if entries.shape() == [len] {
            Expr::ramp(raw, (raw.address, 0), 1, 0)
        } else if entries.shape() == [channels, len] {
            Expr::ramp(raw, (raw.address, raw.step(0)), channels, 0)
        } else {
            fail!(
                Shape,
                "a table for {channels} channels of {} has shape [{len}] or [{channels}, {len}], not {:?}",
                T::DTYPE.name(),
                entries.shape()
            );
        };
        Ok(Self { entries, starts })
    }

    /// # Safety
    /// `samples` are of the type, the device and the channels that the table was made for.
    unsafe fn at<T: Pixel>(self, samples: Expr<'a, T>) -> Expr<'a, U> {
        let step = self.entries.raw().step(self.entries.rank() - 1);
        // SAFETY: there is an entry for every value of the type, and they are borrowed for `'a`.
        unsafe { Expr::load(samples.cast::<u64>().mul_add(step as u64, self.starts)) }
    }
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes each sample to `out`, which has the same size and channels, with no scaling.
        ///
        /// To an integer type it rounds half to even and clamps, and NaN gives 0. To a float type
        /// it rounds to the nearest.
        pub fn convert_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>) -> Result<()> {
            during("convert_into", || {
                let source = self.view();
                let value = converted(source.samples_for(out)?);
                out.as_image_mut().pixels.assign(value)
            })
        }

        /// Writes each sample, held between `low` and `high`, to `out`, which has the same size and
        /// channels. NaN stays. Bounds that cross or are NaN are an error.
        pub fn clamp_into(&self, out: &mut impl AsImageMut<T>, low: T, high: T) -> Result<()> {
            during("clamp_into", || {
                check_bounds(low, high)?;
                let source = self.view();
                let value = source.samples_for(out)?.clamp(low, high);
                out.as_image_mut().pixels.assign(value)
            })
        }

        /// Tests whether each sample is above `level`, and writes what `kind` says to `out`, which
        /// has the same size and channels.
        pub fn threshold_into(
            &self,
            out: &mut impl AsImageMut<T>,
            level: T,
            kind: Threshold<T>,
        ) -> Result<()> {
            during("threshold_into", || {
                let source = self.view();
                let value = thresholded(source.samples_for(out)?, level, kind);
                out.as_image_mut().pixels.assign(value)
            })
        }

        /// Writes `self * weights[0] + (other * weights[1] + bias)` to `out`. All three have the
        /// same size and channels.
        ///
        /// It is two fused multiply-adds, with the types and the last rounding of
        /// [`scale_bias_into`](Self::scale_bias_into).
        pub fn weighted_sum_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            other: &impl AsImage<T>,
            weights: [f64; 2],
            bias: f64,
        ) -> Result<()> {
            during("weighted_sum_into", || {
                self.view().check("other image", other, self.size(), self.channels())?;
                let (source, other) = (self.view(), other.as_image().pixels);
                let samples = source.samples_for(out)?;
                out.as_image_mut().pixels.assign(working!(W for T, U => {
                    let [first, second, bias] = [weights[0], weights[1], bias].map(constant::<W>);
                    let rest = other.cast::<W>().mul_add(second, bias);
                    converted(samples.cast::<W>().mul_add(first, rest))
                }))
            })
        }

        /// Writes `|self - other|` to `out`. All three have the same size and channels. Integers
        /// don't wrap: a difference of `i16` stops at 32767.
        pub fn abs_diff_into(
            &self,
            out: &mut impl AsImageMut<T>,
            other: &impl AsImage<T>,
        ) -> Result<()> {
            during("abs_diff_into", || {
                self.view().check("other image", other, self.size(), self.channels())?;
                let source = self.view();
                let value = distance(source.samples_for(out)?, other.as_image().pixels.expr());
                out.as_image_mut().pixels.assign(value)
            })
        }

        /// Writes the entry of `table` for each `u8` or `u16` sample to `out`, which has the same
        /// size and channels.
        ///
        /// The table is on the image's device. Its shape is `[256]`, or `[channels, 256]` for one
        /// table per channel; for `u16`, 65536.
        pub fn look_up_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            table: &impl AsView<U>,
        ) -> Result<()>
        where
            T: IndexPixel,
        {
            during("look_up_into", || {
                let table = Table::new::<T>(table.as_view(), self.device(), self.channels())?;
                let source = self.view();
                let samples = source.samples_for(out)?;
                // SAFETY: the table was made for these samples.
                out.as_image_mut().pixels.assign(unsafe { table.at(samples) })
            })
        }
    };
}
on_images!(reading);

macro_rules! writing {
    () => {
        /// [`clamp_into`](Self::clamp_into), in place.
        pub fn clamp(&mut self, low: T, high: T) -> Result<()> {
            during("clamp", || {
                check_bounds(low, high)?;
                self.pixels.update(|samples| samples.clamp(low, high))
            })
        }

        /// [`threshold_into`](Self::threshold_into), in place.
        pub fn threshold(&mut self, level: T, kind: Threshold<T>) -> Result<()> {
            during("threshold", || {
                self.pixels
                    .update(|samples| thresholded(samples, level, kind))
            })
        }

        /// [`look_up_into`](Self::look_up_into), in place.
        pub fn look_up(&mut self, table: &impl AsView<T>) -> Result<()>
        where
            T: IndexPixel,
        {
            during("look_up", || {
                let table = Table::new::<T>(table.as_view(), self.device(), self.channels())?;
                // SAFETY: the table was made for these samples.
                self.pixels.update(|samples| unsafe { table.at(samples) })
            })
        }
    };
}
on_mutable_images!(writing);
