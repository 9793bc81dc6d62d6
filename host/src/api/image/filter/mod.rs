//! Filters: what each is, and the calls that apply one.

mod route;
mod stage;
mod wide;

use super::arguments::image_output;
use super::{AsImageMut, Pixel, Size, on_images};
use crate::api::array::Elements;
use crate::api::expr::on_operands;
use crate::error::during;
use crate::{Border, Expr, Operand, Result};
use route::Route;

/// What to make of the window around each pixel, channel by channel.
///
/// A window's sides are 1 to 65,535, and tap `side / 2` of each is on the pixel. Weights and masks are listed row by
/// row, and are not flipped. Those windows and a median's have at most 2^20 taps.
///
/// ```
/// use ironwarp::{Border, Filter, prelude::*};
///
/// let size = Size { width: 4, height: 1 };
/// let image = Image::from_slice(&Device::best(), &[0u8, 9, 0, 0], size, 1)?;
/// let mut out = Image::<u8>::zeros(image.device(), size, 1)?;
/// let left_and_own = Filter::MaskedDilation(Size { width: 3, height: 1 }, &[true, true, false]);
/// image.filter_into(&mut out, left_and_own, Border::Replicate)?;
/// assert_eq!(out.to_vec()?, [0, 9, 9, 0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Filter<'a> {
    /// Weighted sums down the columns, and then along the rows.
    Separable {
        /// The weights along a row.
        across: &'a [f64],
        /// Those down a column.
        down: &'a [f64],
    },
    /// A weighted sum, as OpenCV's `filter2D`.
    #[doc(alias = "filter2D", alias = "correlate")]
    Weights(Size, &'a [f64]),
    /// The mean. One that lies exactly between two integers may go to either.
    Box(Size),
    /// A Gaussian with this standard deviation in pixels, cut to a window with odd sides and scaled to sum to 1. A
    /// side of `6 * sigma + 1` holds all but 0.3% of it.
    Gaussian(Size, f64),
    /// The middle sample of a window with odd sides. NaN counts as the highest.
    Median(Size),
    /// The lowest sample. NaN wins, and -0 is below +0.
    Erosion(Size),
    /// The highest sample, likewise.
    Dilation(Size),
    /// The lowest of the samples under `true`, of which there is at least one.
    MaskedErosion(Size, &'a [bool]),
    /// The highest of those.
    MaskedDilation(Size, &'a [bool]),
}

const SOBEL_DIFFERENCE: &[f64] = &[-1.0, 0.0, 1.0];
const SOBEL_SMOOTHING: &[f64] = &[1.0, 2.0, 1.0];

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes what `filter` makes of each pixel's window to `out`, which has the same size and channels.
        ///
        /// Sums are in `f32` unless either type is `f64`. Results become pixels as in
        /// [`convert_into`](Self::convert_into). To fuse a formula with a filter, use [`Expr::filter_image`].
        ///
        /// ```
        /// # use ironwarp::{Border, Filter, prelude::*};
        /// # let size = Size { width: 4, height: 1 };
        /// let image = Image::from_slice(&Device::best(), &[1u8, 2, 4, 8], size, 1)?;
        /// let mut out = Image::<u8>::zeros(image.device(), size, 1)?;
        /// let rise = Filter::Weights(Size { width: 2, height: 1 }, &[-1.0, 1.0]);
        /// image.filter_into(&mut out, rise, Border::Replicate)?;
        /// assert_eq!(out.to_vec()?, [0, 1, 2, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn filter_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            filter: Filter<'_>,
            border: Border,
        ) -> Result<()> {
            during("filter_into", || {
                self.view()
                    .check("output", out, self.size(), self.channels())?;
                // SAFETY: they are images of `T` and `U` with one shape, whose borrows keep them apart.
                unsafe {
                    Route::<T, U>::new(filter, border)?.store_plainly(self.raw(), image_output(out))
                }
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Separable`].
        pub fn separable_filter_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            across: &[f64],
            down: &[f64],
            border: Border,
        ) -> Result<()> {
            during("separable_filter_into", || {
                self.filter_into(out, Filter::Separable { across, down }, border)
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Box`].
        pub fn box_blur_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            window: Size,
            border: Border,
        ) -> Result<()> {
            during("box_blur_into", || {
                self.filter_into(out, Filter::Box(window), border)
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Gaussian`].
        pub fn gaussian_blur_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            window: Size,
            sigma: f64,
            border: Border,
        ) -> Result<()> {
            during("gaussian_blur_into", || {
                self.filter_into(out, Filter::Gaussian(window, sigma), border)
            })
        }

        /// The 3x3 Sobel gradient, which is positive where samples rise to the right. Give it an
        /// output that can be negative.
        pub fn sobel_x_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            border: Border,
        ) -> Result<()> {
            during("sobel_x_into", || {
                self.separable_filter_into(out, SOBEL_DIFFERENCE, SOBEL_SMOOTHING, border)
            })
        }

        /// As [`sobel_x_into`](Self::sobel_x_into), positive where samples rise downwards.
        pub fn sobel_y_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            border: Border,
        ) -> Result<()> {
            during("sobel_y_into", || {
                self.separable_filter_into(out, SOBEL_SMOOTHING, SOBEL_DIFFERENCE, border)
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Median`].
        ///
        /// ```
        /// use ironwarp::{Border, prelude::*};
        ///
        /// let size = Size { width: 4, height: 1 };
        /// let speckled = Image::from_slice(&Device::best(), &[5u8, 255, 6, 7], size, 1)?;
        /// let mut out = Image::<u8>::zeros(speckled.device(), size, 1)?;
        /// speckled.median_into(&mut out, Size { width: 3, height: 3 }, Border::Replicate)?;
        /// assert_eq!(out.to_vec()?, [5, 6, 7, 7]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn median_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            window: Size,
            border: Border,
        ) -> Result<()> {
            during("median_into", || {
                self.filter_into(out, Filter::Median(window), border)
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Erosion`].
        ///
        /// ```
        /// use ironwarp::{Border, prelude::*};
        ///
        /// let (size, window) = (Size { width: 5, height: 1 }, Size { width: 3, height: 1 });
        /// let mut mask = Image::from_slice(&Device::best(), &[0u8, 1, 0, 1, 1], size, 1)?;
        /// let mut eroded = Image::<u8>::zeros(mask.device(), size, 1)?;
        /// mask.erode_into(&mut eroded, window, Border::Replicate)?;
        /// eroded.dilate_into(&mut mask, window, Border::Replicate)?;
        /// assert_eq!(mask.to_vec()?, [0, 0, 0, 1, 1]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn erode_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            window: Size,
            border: Border,
        ) -> Result<()> {
            during("erode_into", || {
                self.filter_into(out, Filter::Erosion(window), border)
            })
        }

        /// [`filter_into`](Self::filter_into) with [`Filter::Dilation`].
        ///
        /// ```
        /// # use ironwarp::{Border, prelude::*};
        /// # let size = Size { width: 4, height: 1 };
        /// let image = Image::from_slice(&Device::best(), &[0u8, 9, 0, 0], size, 1)?;
        /// let mut out = Image::<u8>::zeros(image.device(), size, 1)?;
        /// image.dilate_into(&mut out, Size { width: 3, height: 1 }, Border::Replicate)?;
        /// assert_eq!(out.to_vec()?, [9, 9, 9, 0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn dilate_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            window: Size,
            border: Border,
        ) -> Result<()> {
            during("dilate_into", || {
                self.filter_into(out, Filter::Dilation(window), border)
            })
        }
    };
}
on_images!(reading);

macro_rules! of_formulas {
    ([$($receiver:tt)*] $this:ident) => {
        /// What [`filter_into`](crate::Image::filter_into) writes, for samples of shape `[height, width]`,
        /// `[height, width, channels]` or `[n, height, width, channels]`.
        ///
        /// The formula around it runs in the filter's own kernel. So does the operand's, if that is a short one of
        /// scalars and one array with packed pixels.
        ///
        /// ```
        /// use ironwarp::{Border, Filter, prelude::*};
        ///
        /// let image = Array::from_slice(&Device::best(), &[10u8, 10, 40, 10])?.into_shape([1, 4])?;
        /// let blurred = image.filter_image::<f32>(Filter::Box(Size { width: 3, height: 1 }), Border::Replicate);
        /// let sharpened = (2.0 * image.cast::<f32>() - blurred).saturating_cast::<u8>().eval()?; // one pass
        /// assert_eq!(sharpened.to_vec()?, [10, 0, 60, 0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn filter_image<U: Pixel>($($receiver)*, filter: Filter<'_>, border: Border) -> Expr<'a, U> {
            stage::filter_image($this.into_formula(), filter, border)
        }
    };
}
on_operands!(impl[T: Pixel] T, of_formulas);
