//! The extremes, the mean and the standard deviation of each channel.

use ironwarp_kernels::scalar::DType;

use super::{ImageView, Pixel, on_images};
use crate::error::during;
use crate::sys::float_mode::in_default_mode;
use crate::{Array, Element, Expr, Result};

/// From this height on, the results of the columns are small beside the image.
const TALL: usize = 256;
/// Up to this many pixels, the sum of the squares of 16-bit samples fits in 64 bits.
const EXACT_PIXELS: usize = u32::MAX as usize;

impl<T: Pixel> ImageView<'_, T> {
    fn pixel_count(&self) -> usize {
        self.pixels.len() / self.channels()
    }

    /// Whether to reduce each column first. The samples of a row are then neighbouring lines, which
    /// are read in wide accesses, where a channel by itself is read a sample at a time.
    fn goes_by_columns(&self) -> bool {
        self.channels() > 1 && self.size().height * self.batch_len().unwrap_or(1) >= TALL
    }

    /// The axes that go down the columns, and with `across`, along the rows too.
    fn axes(&self, across: bool) -> &'static [usize] {
        &[0, 1, 2][..self.rows_axis() + 1 + usize::from(across)]
    }

    fn has_exact_sums(&self) -> bool {
        matches!(T::DTYPE, DType::U8 | DType::U16 | DType::I16)
            && self.pixel_count() <= EXACT_PIXELS
    }

    /// Reduces `items`, of the image's shape, by a rule that also combines its own results.
    fn per_channel<U: Element>(
        &self,
        items: Expr<'_, U>,
        reduce: impl Fn(Expr<'_, U>, &[usize]) -> Result<Array<U>>,
    ) -> Result<Vec<U>> {
        if self.goes_by_columns() {
            reduce(reduce(items, self.axes(false))?.expr(), &[0])?.to_vec()
        } else {
            reduce(items, self.axes(true))?.to_vec()
        }
    }

    fn extreme(
        &self,
        reduce: impl Fn(Expr<'_, T>, &[usize]) -> Result<Array<T>>,
    ) -> Result<Option<Vec<T>>> {
        (self.pixel_count() > 0)
            .then(|| self.per_channel(self.pixels.expr(), reduce))
            .transpose()
    }

    fn integer_sums(&self) -> Result<Vec<i64>> {
        self.per_channel(self.pixels.cast::<i64>(), |items, axes| {
            items.sum_axis(axes)
        })
    }

    fn means(&self) -> Result<Vec<f64>> {
        let count = self.pixel_count();
        if self.has_exact_sums() {
            let sums = self.integer_sums()?;
            return Ok(in_default_mode(|| {
                sums.iter().map(|&sum| sum as f64 / count as f64).collect()
            }));
        }
        let sums = self.per_channel(self.pixels.cast::<f64>(), |items, axes| {
            items.sum_axis(axes)
        })?;
        Ok(in_default_mode(|| {
            sums.iter().map(|sum| sum / count as f64).collect()
        }))
    }

    fn deviations(&self) -> Result<Vec<f64>> {
        if self.has_exact_sums() {
            let (count, sums) = (self.pixel_count() as i128, self.integer_sums()?);
            let squares = self.per_channel(self.pixels.cast::<u64>().square(), |items, axes| {
                items.sum_axis(axes)
            })?;
            let deviation = |(&sum, squares): (&i64, u64)| {
                let spread = count * i128::from(squares) - i128::from(sum).pow(2);
                (spread as f64).sqrt() / count as f64
            };
            return Ok(in_default_mode(|| {
                sums.iter().zip(squares).map(deviation).collect()
            }));
        }
        let samples = self.pixels.cast::<f64>();
        if !self.goes_by_columns() {
            return samples.std_axis(self.axes(true))?.to_vec();
        }
        // The variance within the columns, and that between them.
        let within = samples.clone().var_axis(self.axes(false))?.mean_axis(0)?;
        let between = samples.mean_axis(self.axes(false))?.var_axis(0)?;
        (&within + &between).sqrt().eval()?.to_vec()
    }
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// The lowest sample of each channel, or `None` if there are no pixels. NaN wins, and -0 is
        /// below +0. Waits for the result.
        pub fn channel_min(&self) -> Result<Option<Vec<T>>> {
            during("channel_min", || {
                self.view().extreme(|items, axes| items.min_axis(axes))
            })
        }

        /// The highest sample of each channel, by the rules of [`channel_min`](Self::channel_min).
        pub fn channel_max(&self) -> Result<Option<Vec<T>>> {
            during("channel_max", || {
                self.view().extreme(|items, axes| items.max_axis(axes))
            })
        }

        /// The mean of each channel, or NaN if there are no pixels. Waits for the result.
        ///
        /// Fewer than 2^32 integers are added exactly, and anything else in `f64`.
        pub fn channel_mean(&self) -> Result<Vec<f64>> {
            during("channel_mean", || self.view().means())
        }

        /// The standard deviation of each channel, with the count as divisor, by the rules of
        /// [`channel_mean`](Self::channel_mean). A large mean does not cancel it away.
        pub fn channel_std(&self) -> Result<Vec<f64>> {
            during("channel_std", || self.view().deviations())
        }
    };
}
on_images!(reading);
