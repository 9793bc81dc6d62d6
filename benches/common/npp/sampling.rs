//! NPP's resizes and filters. The filters repeat the edge, the only border that they all have.

use std::ffi::c_int;

use anyhow::{Result, bail, ensure};
use ironwarp::{AsImage, AsImageMut, Filter, Interpolation, Pixel, Size};

use super::super::driver::Managed;
use super::arguments::{Extent, ORIGIN, Point};
use super::pointwise::alike;
use super::{Npp, Plane, format_of};

/// `NPP_BORDER_REPLICATE`.
const REPLICATE: c_int = 2;

/// The standard deviation that NPP's header gives for its own Gaussian of this side.
pub fn gaussian_sigma(side: usize) -> f64 {
    0.4 + (side / 2) as f64 * 0.6
}

/// `NppiMaskSize`.
fn mask(side: usize) -> Result<c_int> {
    Ok(match side {
        3 => 200,
        5 => 201,
        7 => 400,
        15 => 800,
        _ => bail!("there is no mask of side {side}"),
    })
}

/// `NppiInterpolationMode`.
fn mode(interpolation: Interpolation) -> c_int {
    if interpolation == Interpolation::Nearest {
        1
    } else {
        2
    }
}

/// Calls a function that takes two images with a border, these arguments, and the kind of border.
macro_rules! filter {
    ($npp:expr, $name:expr, $input:expr, $out:expr $(, $argument:expr)*) => {{
        let (from, to) = alike($input, $out)?;
        $npp.call(&$name, (from.first, from.pitch, from.size, ORIGIN, to.first, to.pitch, to.size, $($argument,)* REPLICATE))
    }};
}

impl Npp {
    pub fn resize<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        interpolation: Interpolation,
    ) -> Result<()> {
        let (from, to, format) = (Plane::source(input)?, Plane::target(out)?, format_of(input));
        ensure!(format == format_of(out), "the channels differ");
        let arguments = (
            from.first,
            from.pitch,
            from.size,
            from.size.whole(),
            to.first,
            to.pitch,
            to.size,
            to.size.whole(),
            mode(interpolation),
        );
        // SAFETY: the regions are the images.
        unsafe { self.call(&format!("nppiResize_{format}R_Ctx"), arguments) }
    }

    /// `ResizeSqrPixel`, which takes factors.
    pub fn resize_by_factors<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        interpolation: Interpolation,
    ) -> Result<()> {
        let (from, to, format) = (Plane::source(input)?, Plane::target(out)?, format_of(input));
        ensure!(format == format_of(out), "the channels differ");
        let across = f64::from(to.size.width) / f64::from(from.size.width);
        let down = f64::from(to.size.height) / f64::from(from.size.height);
        let arguments = (
            from.first,
            from.size,
            from.pitch,
            from.size.whole(),
            to.first,
            to.pitch,
            to.size.whole(),
            across,
            down,
            0f64,
            0f64,
            mode(interpolation),
        );
        // SAFETY: the regions are the images.
        unsafe { self.call(&format!("nppiResizeSqrPixel_{format}R_Ctx"), arguments) }
    }

    pub fn box_blur<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        window: Size,
    ) -> Result<()> {
        let (name, window) = (
            format!("nppiFilterBoxBorder_{}R_Ctx", format_of(input)),
            Extent::of(window)?,
        );
        let anchor = Point {
            x: window.width / 2,
            y: window.height / 2,
        };
        // SAFETY: the region is each image.
        unsafe { filter!(self, name, input, out, window, anchor) }
    }

    /// Bilinear, with a matrix as ours.
    pub fn warp_affine<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        matrix: &[[f64; 3]; 2],
    ) -> Result<()> {
        let (from, to, format) = (Plane::source(input)?, Plane::target(out)?, format_of(input));
        ensure!(format == format_of(out), "the channels differ");
        let arguments = (
            from.first,
            from.size,
            from.pitch,
            from.size.whole(),
            to.first,
            to.pitch,
            to.size.whole(),
            matrix.as_ptr(),
            mode(Interpolation::Bilinear),
        );
        // SAFETY: the regions are the images.
        unsafe { self.call(&format!("nppiWarpAffine_{format}R_Ctx"), arguments) }
    }

    /// A median, or a dilation of 3x3, with no border.
    ///
    /// # Safety
    /// The windows of the input's pixels can be read.
    pub unsafe fn rank<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        filter: Filter<'_>,
    ) -> Result<()> {
        let ((from, to), format) = (alike(input, out)?, format_of(input));
        // SAFETY: the region is each image, its windows can be read, and no buffer is needed.
        unsafe {
            match filter {
                Filter::Dilation(Size {
                    width: 3,
                    height: 3,
                }) => self.call(
                    &format!("nppiDilate3x3_{format}R_Ctx"),
                    (from.first, from.pitch, to.first, to.pitch, to.size),
                ),
                Filter::Median(window) => {
                    let (window, mut bytes) = (Extent::of(window)?, 0u32);
                    self.call(
                        &format!("nppiFilterMedianGetBufferSize_{format}R_Ctx"),
                        (to.size, window, &raw mut bytes),
                    )?;
                    ensure!(bytes == 0, "it needs a buffer of {bytes} bytes");
                    let anchor = Point {
                        x: window.width / 2,
                        y: window.height / 2,
                    };
                    let arguments = (
                        from.first,
                        from.pitch,
                        to.first,
                        to.pitch,
                        to.size,
                        window,
                        anchor,
                        std::ptr::null_mut::<u8>(),
                    );
                    self.call(&format!("nppiFilterMedian_{format}R_Ctx"), arguments)
                }
                _ => bail!("there is no call for {filter:?}"),
            }
        }
    }

    /// With NPP's own taps.
    pub fn gaussian<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        side: usize,
    ) -> Result<()> {
        let name = format!("nppiFilterGaussBorder_{}R_Ctx", format_of(input));
        // SAFETY: the region is each image.
        unsafe { filter!(self, name, input, out, mask(side)?) }
    }

    /// `FilterGaussAdvanced`, with an odd number of taps for both axes.
    pub fn gaussian_with_taps<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        out: &mut impl AsImageMut<T>,
        taps: Managed<f32>,
    ) -> Result<()> {
        let name = format!("nppiFilterGaussAdvancedBorder_{}R_Ctx", format_of(input));
        // SAFETY: the region is each image, and there are that many taps.
        unsafe { filter!(self, name, input, out, taps.len as c_int, taps.first) }
    }

    /// The same in two calls, down the columns into `between` and then along the rows.
    pub fn columns_then_rows<T: Pixel>(
        &self,
        input: &impl AsImage<T>,
        between: &mut impl AsImageMut<T>,
        out: &mut impl AsImageMut<T>,
        taps: Managed<f32>,
    ) -> Result<()> {
        let working = if size_of::<T>() == 4 { "" } else { "32f" };
        let [columns, rows] = ["Column", "Row"]
            .map(|axis| format!("nppiFilter{axis}Border{working}_{}R_Ctx", format_of(input)));
        let len = taps.len as c_int;
        // SAFETY: the region is each image, and there are that many taps.
        unsafe {
            filter!(self, columns, input, between, taps.first, len, len / 2)?;
            filter!(self, rows, between, out, taps.first, len, len / 2)
        }
    }

    /// The 3x3 Sobel filter of one channel. `edges` is `Horiz` or `Vert`.
    pub fn sobel(
        &self,
        input: &impl AsImage<f32>,
        out: &mut impl AsImageMut<f32>,
        edges: &str,
    ) -> Result<()> {
        // SAFETY: the region lies in each image.
        unsafe {
            filter!(
                self,
                format!("nppiFilterSobel{edges}Border_32f_C1R_Ctx"),
                input,
                out
            )
        }
    }

    /// As [`sobel`](Self::sobel).
    pub fn sobel_of_bytes(
        &self,
        input: &impl AsImage<u8>,
        out: &mut impl AsImageMut<i16>,
        edges: &str,
    ) -> Result<()> {
        // SAFETY: the region lies in each image.
        unsafe {
            filter!(
                self,
                format!("nppiFilterSobel{edges}Border_8u16s_C1R_Ctx"),
                input,
                out,
                mask(3)?
            )
        }
    }
}
