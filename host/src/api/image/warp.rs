//! Affine and perspective warps, and remaps.

use std::array::from_fn;

use ironwarp_kernels::ops::image::{Edge, Profile, fixed};
use ironwarp_kernels::scalar::{Scalar, Stored};

use super::arguments::image_output;
use super::channels::constant;
use super::conversions::{outside, through};
use super::resize::check_sizes;
use super::{AsImageMut, ImageView, Interpolation, Pixel, Size, on_images, working};
use crate::api::array::Elements;
use crate::dispatch::job::walk;
use crate::dispatch::ops::image::{Imaging, walk_over_images};
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::image::{Method, Positions, Work};
use crate::sys::float_mode::in_default_mode;
use crate::{AsView, Border, Result, cpu};

/// Up to this side, factors in fixed point move no pixel by more than 2^-16.
const LONGEST_FIXED: usize = 1 << 16;

/// The inverse of `matrix`, or `None` if it has none that rounding leaves any meaning.
fn inverse(matrix: [[f64; 3]; 3]) -> Option<[[f64; 3]; 3]> {
    // Dividing by a power of two is exact, and keeps the products in range.
    let largest = matrix
        .as_flattened()
        .iter()
        .fold(0.0, |largest: f64, element| largest.max(element.abs()));
    let unit = f64::from_bits(largest.to_bits() & f64::INFINITY.to_bits());
    let at = |row: usize, column: usize| matrix[row % 3][column % 3] / unit;
    let products = |row: usize, column: usize| {
        [
            at(row + 1, column + 1) * at(row + 2, column + 2),
            at(row + 1, column + 2) * at(row + 2, column + 1),
        ]
    };
    let cofactor = |row: usize, column: usize| products(row, column)[0] - products(row, column)[1];
    let determinant: f64 = (0..3)
        .map(|column| at(2, column) * cofactor(2, column))
        .sum();
    let size: f64 = (0..3)
        .flat_map(|column| products(2, column).map(|product| (at(2, column) * product).abs()))
        .sum();
    let inverse: [[f64; 3]; 3] =
        from_fn(|row| from_fn(|column| cofactor(column, row) / determinant / unit));
    (determinant.abs() > 4.0 * f64::EPSILON * size
        && inverse
            .as_flattened()
            .iter()
            .all(|element| element.is_finite()))
    .then_some(inverse)
}

/// `given` is the caller's form of `matrix`.
fn positions_of(
    given: &[[f64; 3]],
    matrix: [[f64; 3]; 3],
    Size { width, height }: Size,
) -> Result<Positions> {
    if !given
        .as_flattened()
        .iter()
        .all(|element| element.is_finite())
    {
        fail!(
            InvalidArgument,
            "the matrix {given:?} has an element that is not finite"
        );
    }
    let Some([x, y, divisor]) = inverse(matrix) else {
        fail!(InvalidArgument, "the matrix {given:?} is singular");
    };
    let stays_in_range = |[a, b, c]: [f64; 3]| {
        a.abs() * (width + 4) as f64 + b.abs() * height as f64 + c.abs() < Edge::LONGEST as f64
    };
    Ok(
        match given.len() == 2
            && width.max(height) <= LONGEST_FIXED
            && stays_in_range(x)
            && stays_in_range(y)
        {
            true => Positions::Affine([y, x].map(|factors| factors.map(fixed))),
            false => Positions::Perspective([y, x, divisor]),
        },
    )
}

fn warp<T: Pixel, U: Pixel>(
    source: ImageView<'_, T>,
    out: &mut impl AsImageMut<U>,
    (positions, lists): (Positions, &[Strided<'_>]),
    interpolation: Interpolation,
    border: Border,
) -> Result<()> {
    let size = out.as_image().size();
    source.check("output", out, size, source.channels())?;
    check_sizes("source", source.size(), size, Edge::LONGEST)?;
    let profile = match interpolation.profile() {
        Profile::Triangle | Profile::Area => Profile::Bilinear,
        other => other,
    };
    let imaging = working!(W for T, U => {
        let (extension, constant) = outside(border, |value| constant::<W>(value).to_register());
        let method = Method { work: Work::Warp(profile, positions), working: W::DTYPE, extension, constant };
        Imaging { method, conversions: through::<T, W, U>(), scalar: 0, on_cpu: cpu::ops::image::warp::<T, W> }
    });
    // SAFETY: they are images of `T` and `U` whose sizes suit, and whose borrows keep them apart from each other and
    // from the lists. Those have a position for each pixel.
    unsafe { imaging.store_plainly(source.raw(), lists, image_output(out)) }
}

/// The rows and the columns, for an output of this shape.
fn listed(lists: &[Strided<'_>; 2], pixels: &[usize]) -> Result<Positions> {
    let shape = &pixels[..pixels.len() - 1];
    let [y, x] = [("y", &lists[0]), ("x", &lists[1])].map(|(name, list)| {
        if walk(list, shape).is_err() {
            fail!(
                Shape,
                "`{name}` has shape {:?}, which does not broadcast to the output's {shape:?}",
                list.layout.shape()
            );
        }
        walk_over_images(
            &list.part(list.layout.insert_axis(list.layout.rank())?),
            pixels,
            pixels.len(),
        )
    });
    Ok(Positions::Listed([y?, x?]))
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Moves the image by `matrix` into `out`, which has the same channels and any size.
        ///
        /// As in OpenCV, the matrix times `[x, y, 1]` is where the centre of the source's pixel in column `x` and row `y`
        /// goes. One that is singular or not finite is an error. It has the types and the last rounding of
        /// [`scale_bias_into`](Self::scale_bias_into).
        ///
        /// ```
        /// use ironwarp::{Border, Interpolation, prelude::*};
        ///
        /// let size = Size { width: 3, height: 1 };
        /// let image = Image::from_slice(&Device::best(), &[10u8, 20, 40], size, 1)?;
        /// let mut out = Image::<u8>::zeros(image.device(), size, 1)?;
        /// let half_to_the_right = [[1.0, 0.0, 0.5], [0.0, 1.0, 0.0]];
        /// image.warp_affine_into(&mut out, half_to_the_right, Interpolation::Bilinear, Border::Constant(0.0))?;
        /// assert_eq!(out.to_vec()?, [5, 15, 30]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn warp_affine_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            matrix: [[f64; 3]; 2],
            interpolation: Interpolation,
            border: Border,
        ) -> Result<()> {
            during("warp_affine_into", || {
                let size = out.as_image().size();
                let positions = in_default_mode(|| {
                    positions_of(&matrix, [matrix[0], matrix[1], [0.0, 0.0, 1.0]], size)
                })?;
                warp(self.view(), out, (positions, &[]), interpolation, border)
            })
        }

        /// [`warp_affine_into`](Self::warp_affine_into), where the third row of the product divides the other two.
        ///
        /// ```
        /// use ironwarp::{Border, Interpolation, prelude::*};
        ///
        /// let image = Image::from_slice(&Device::best(), &[10u8, 20, 40], Size { width: 3, height: 1 }, 1)?;
        /// let mut out = Image::<u8>::zeros(image.device(), Size { width: 2, height: 1 }, 1)?;
        /// let receding = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [0.5, 0.0, 1.0]];
        /// image.warp_perspective_into(&mut out, receding, Interpolation::Nearest, Border::Replicate)?;
        /// assert_eq!(out.to_vec()?, [10, 40]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "homography")]
        pub fn warp_perspective_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            matrix: [[f64; 3]; 3],
            interpolation: Interpolation,
            border: Border,
        ) -> Result<()> {
            during("warp_perspective_into", || {
                let size = out.as_image().size();
                warp(
                    self.view(),
                    out,
                    (
                        in_default_mode(|| positions_of(&matrix, matrix, size))?,
                        &[],
                    ),
                    interpolation,
                    border,
                )
            })
        }

        /// Gives each pixel of `out` the source's value in column `x` and row `y`, where centres are whole numbers.
        ///
        /// Both broadcast to the output's `[height, width]`, or `[n, height, width]`. NaN is far outside the source.
        ///
        /// ```
        /// use ironwarp::{Border, Interpolation, prelude::*};
        ///
        /// let image = Image::from_slice(&Device::best(), &[10u8, 20, 40], Size { width: 3, height: 1 }, 1)?;
        /// let mut out = Image::<u8>::zeros(image.device(), Size { width: 2, height: 1 }, 1)?;
        /// let (x, y) = (Array::from_slice(image.device(), &[1.5, 0.0])?, Array::zeros(image.device(), [1])?);
        /// image.remap_into(&mut out, &x, &y, Interpolation::Bilinear, Border::Replicate)?;
        /// assert_eq!(out.to_vec()?, [30, 10]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "grid_sample", alias = "map_coordinates")]
        pub fn remap_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            x: &impl AsView<f32>,
            y: &impl AsView<f32>,
            interpolation: Interpolation,
            border: Border,
        ) -> Result<()> {
            during("remap_into", || {
                let lists = [y.as_view().into_raw(), x.as_view().into_raw()];
                let positions = listed(&lists, out.as_image().pixels.shape())?;
                warp(self.view(), out, (positions, &lists), interpolation, border)
            })
        }
    };
}
on_images!(reading);
