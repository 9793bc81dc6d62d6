//! Separable filters: box, Gaussian, Sobel, and any taps.

use ironwarp_kernels::math::double;
use ironwarp_kernels::ops::separable::Extension;

use super::arguments::image_output;
use super::{AsImageMut, Image, ImageView, ImageViewMut, Pixel, Size, working};
use crate::api::array::Elements;
use crate::dispatch::ops::separable::separable;
use crate::error::{during, fail};
use crate::plan::{FilterFunctions, MAX_TAPS};
use crate::sys::float_mode::in_default_mode;
use crate::{Border, Float, Result};

const SOBEL_DIFFERENCE: [f64; 3] = [-1.0, 0.0, 1.0];
const SOBEL_SMOOTHING: [f64; 3] = [1.0, 2.0, 1.0];

fn check_tap_count(count: usize) -> Result<()> {
    if count == 0 {
        fail!(
            InvalidArgument,
            "a filter needs at least one tap along each axis"
        );
    } else if count > MAX_TAPS {
        fail!(
            TooLarge,
            "{count} taps are past the limit of {MAX_TAPS} along an axis"
        );
    }
    Ok(())
}

fn box_taps(count: usize) -> Result<Vec<f64>> {
    check_tap_count(count)?;
    Ok(vec![in_default_mode(|| 1.0 / count as f64); count])
}

fn gaussian_taps(count: usize, sigma: f64) -> Result<Vec<f64>> {
    check_tap_count(count)?;
    if count.is_multiple_of(2) {
        fail!(
            InvalidArgument,
            "a Gaussian has an odd number of taps, not {count}"
        );
    } else if !(sigma > 0.0 && sigma.is_finite()) {
        fail!(
            InvalidArgument,
            "sigma is {sigma}, but must be positive and finite"
        );
    }
    // Our own `exp`, so that the taps are the same on every host.
    in_default_mode(|| {
        let distances = (0..count).map(|tap| (tap as f64 - (count / 2) as f64) / sigma);
        let heights: Vec<f64> = distances.map(|z| double::exp(-0.5 * z * z)).collect();
        let total: f64 = heights.iter().sum();
        Ok(heights.iter().map(|height| height / total).collect())
    })
}

fn filter<T: Pixel, U: Pixel>(
    source: ImageView<'_, T>,
    out: &mut impl AsImageMut<U>,
    taps: [&[f64]; 2],
    border: Border,
) -> Result<()> {
    super::check_image("output", out, source.size(), source.channels())?;
    taps.iter()
        .try_for_each(|taps| check_tap_count(taps.len()))?;
    let (bits, functions): (fn(f64) -> u64, _) = working!(W for T, U => {
        (bits_of::<W>, FilterFunctions::of::<T, W, U>())
    });
    let [across, down] = taps.map(|taps| taps.iter().copied().map(bits).collect::<Vec<_>>());
    let outside = match border {
        Border::Constant(value) => (Extension::Clamp, Some(bits(value))),
        Border::Replicate => (Extension::Clamp, None),
        Border::Reflect => (Extension::Reflect, None),
        Border::Reflect101 => (Extension::Mirror, None),
    };
    // SAFETY: they are images of `T` and `U`, as `functions` expect, and were found to have one shape.
    unsafe {
        separable(
            source.raw(),
            image_output(out),
            [&across, &down],
            outside,
            functions,
        )
    }
}

fn bits_of<W: Float>(value: f64) -> u64 {
    in_default_mode(|| W::from_f64(value)).to_register()
}

macro_rules! filters {
    ($($image:ty),*) => {$(
        impl<T: Pixel> $image {
            /// Filters each channel with the taps `down` its columns, and then `across` its rows,
            /// in one pass. `out` has the same size and channels.
            ///
            /// Each axis has 1 to 63 taps. They are not flipped, and tap `len / 2` is on the pixel.
            /// Sums are in `f32` unless either type is `f64`, and become pixels as in
            /// [`scale_bias_into`](Self::scale_bias_into).
            pub fn separable_filter_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>, across: &[f64], down: &[f64], border: Border) -> Result<()> {
                during("separable_filter_into", || filter(self.view(), out, [across, down], border))
            }

            /// The mean of the `window` around each pixel. The taps are the rounded `1 / n`, so a mean
            /// exactly between two integers may go to either.
            pub fn box_blur_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>, window: Size, border: Border) -> Result<()> {
                during("box_blur_into", || self.separable_filter_into(out, &box_taps(window.width)?, &box_taps(window.height)?, border))
            }

            /// A Gaussian of standard deviation `sigma` pixels, cut to a `window` with odd sides and
            /// scaled to sum to 1. A side of `6 * sigma + 1` holds all but 0.3% of it.
            pub fn gaussian_blur_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>, window: Size, sigma: f64, border: Border) -> Result<()> {
                during("gaussian_blur_into", || {
                    self.separable_filter_into(out, &gaussian_taps(window.width, sigma)?, &gaussian_taps(window.height, sigma)?, border)
                })
            }

            /// The 3x3 Sobel gradient, which is positive where samples rise to the right. Give it an
            /// output that can be negative.
            pub fn sobel_x_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>, border: Border) -> Result<()> {
                during("sobel_x_into", || self.separable_filter_into(out, &SOBEL_DIFFERENCE, &SOBEL_SMOOTHING, border))
            }

            /// As [`sobel_x_into`](Self::sobel_x_into), positive where samples rise downwards.
            pub fn sobel_y_into<U: Pixel>(&self, out: &mut impl AsImageMut<U>, border: Border) -> Result<()> {
                during("sobel_y_into", || self.separable_filter_into(out, &SOBEL_SMOOTHING, &SOBEL_DIFFERENCE, border))
            }
        }
    )*};
}
filters!(Image<T>, ImageView<'_, T>, ImageViewMut<'_, T>);
