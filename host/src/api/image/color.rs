//! From RGB to grey, and from cameras' YUV to RGB.

use super::channels::{by_channel, constant, converted};
use super::{AsImage, AsImageMut, Image, ImageView, ImageViewMut, Pixel, Size, on_images, working};
use crate::api::array::Elements;
use crate::error::{during, fail};
use crate::sys::float_mode::in_default_mode;
use crate::{Expr, Result};

/// The weights of red, green and blue in luma.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorStandard {
    /// 0.299, 0.587 and 0.114: standard-definition video and JPEG.
    Bt601,
    /// 0.2126, 0.7152 and 0.0722: high-definition video.
    Bt709,
}

/// The values that YUV samples use.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ColorRange {
    /// Luma from 16 to 235 and chroma from 16 to 240, as in most video.
    Limited,
    /// 0 to 255, as in JPEG.
    Full,
}

impl ColorStandard {
    fn weights(self) -> [f64; 3] {
        match self {
            Self::Bt601 => [0.299, 0.587, 0.114],
            Self::Bt709 => [0.2126, 0.7152, 0.0722],
        }
    }
}

/// Each of red, green and blue is `y * luma + black + (u - 128) * from_u + (v - 128) * from_v`.
struct Matrix {
    luma: f32,
    black: f32,
    from_u: [f32; 3],
    from_v: [f32; 3],
}

impl Matrix {
    fn new(standard: ColorStandard, range: ColorRange) -> Self {
        let [red, green, blue] = standard.weights();
        let (luma, chroma, black) = match range {
            ColorRange::Limited => (255.0 / 219.0, 255.0 / 224.0, 16.0),
            ColorRange::Full => (1.0, 1.0, 0.0),
        };
        let (u, v) = (2.0 * (1.0 - blue) * chroma, 2.0 * (1.0 - red) * chroma);
        Self {
            luma: luma as f32,
            black: (-black * luma) as f32,
            from_u: [0.0, (-u * blue / green) as f32, u as f32],
            from_v: [v as f32, (-v * red / green) as f32, 0.0],
        }
    }
}

fn grey<T: Pixel, U: Pixel>(
    source: ImageView<'_, T>,
    mut out: ImageViewMut<'_, U>,
    standard: ColorStandard,
) -> Result<()> {
    if source.channels() < 3 {
        fail!(
            Shape,
            "the source must have 3 or 4 channels, not {}",
            source.channels()
        );
    }
    source.check("output", &out, source.size(), 1)?;
    let colors = [source.channel(0)?, source.channel(1)?, source.channel(2)?];
    out.pixels.assign(working!(W for T, U => {
        let [red, green, blue] = colors.map(|color| color.cast::<W>());
        let weights = standard.weights().map(constant::<W>);
        converted(blue.mul_add(weights[2], green.mul_add(weights[1], red * weights[0])))
    }))
}

/// `y`, `u` and `v` each have one channel.
fn to_rgb<U: Pixel>(
    [y, u, v]: [Expr<'_, u8>; 3],
    mut out: ImageViewMut<'_, U>,
    standard: ColorStandard,
    range: ColorRange,
) -> Result<()> {
    let matrix = in_default_mode(|| Matrix::new(standard, range));
    let [from_u, from_v] =
        [matrix.from_u, matrix.from_v].map(|weights| by_channel(out.device(), weights));
    let [u, v] = [u, v].map(|chroma| chroma.cast::<f32>() - 128.0);
    let luma = y.cast::<f32>().mul_add(matrix.luma, matrix.black);
    let color = v.mul_add(from_v, u.mul_add(from_u, luma));
    // Not every YUV triple is a colour. The conversion to `u8` clamps by itself.
    let color = if size_of::<U>() == 1 {
        color
    } else {
        color.clamp(0.0, 255.0)
    };
    out.pixels.assign(converted(color))
}

/// Of the `rows` of each image.
fn addresses_of_rows<'a>(images: ImageView<'a, u8>, rows: Expr<'a, u64>) -> Expr<'a, u64> {
    let raw = images.pixels.into_raw();
    let pitch = raw.step(images.rows_axis()) as u64;
    match images.batch_len() {
        Some(len) => rows.mul_add(pitch, Expr::ramp(raw, (raw.address, raw.step(0)), len, 3)),
        None => rows.mul_add(pitch, raw.address as u64),
    }
}

fn nv12<U: Pixel>(
    luma: ImageView<'_, u8>,
    chroma: ImageView<'_, u8>,
    out: ImageViewMut<'_, U>,
    standard: ColorStandard,
    range: ColorRange,
) -> Result<()> {
    let (size, raw) = (luma.size(), *chroma.raw());
    let half = Size {
        width: size.width.div_ceil(2),
        height: size.height.div_ceil(2),
    };
    luma.check("luma plane", &luma, size, 1)?;
    luma.check("chroma plane", &chroma, half, 2)?;
    luma.check("output", &out, size, 3)?;
    let (rows, columns) = (
        Expr::ramp(raw, (0, 1), size.height, 2),
        Expr::ramp(raw, (0, 1), size.width, 1),
    );
    let row = addresses_of_rows(chroma, rows >> 1);
    let pair = row + (columns & !1);
    // SAFETY: these are the two samples of pixel (x / 2, y / 2), which `chroma` has.
    let [u, v] = unsafe { [Expr::load(pair.clone()), Expr::load(pair + 1)] };
    to_rgb([luma.pixels.expr(), u, v], out, standard, range)
}

fn yuyv<U: Pixel>(
    source: ImageView<'_, u8>,
    out: ImageViewMut<'_, U>,
    standard: ColorStandard,
    range: ColorRange,
) -> Result<()> {
    let (size, raw) = (source.size(), *source.raw());
    source.check("source", &source, size, 2)?;
    if !size.width.is_multiple_of(2) {
        fail!(
            Shape,
            "YUYV comes in pairs of pixels, but the width {} is odd",
            size.width
        );
    }
    source.check("output", &out, size, 3)?;
    let row = addresses_of_rows(source, Expr::ramp(raw, (0, 1), size.height, 2));
    let pair = row + (Expr::ramp(raw, (0, 2), size.width, 1) & !3);
    // SAFETY: these are the second samples of the pair's two pixels, and the width is even.
    let [u, v] = unsafe { [Expr::load(&pair + 1), Expr::load(pair + 3)] };
    to_rgb([source.channel(0)?, u, v], out, standard, range)
}

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes the luma of RGB or RGBA pixels to `out`, which has the same size and one channel.
        ///
        /// Red is weighted first, then green and blue are added by fused multiply-adds, with the
        /// types and the last rounding of [`scale_bias_into`](Self::scale_bias_into).
        pub fn gray_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            standard: ColorStandard,
        ) -> Result<()> {
            during("gray_into", || {
                grey(self.view(), out.as_image_mut(), standard)
            })
        }
    };
}
on_images!(reading);

macro_rules! of_bytes {
    ($($image:ty),*) => {$(
        impl $image {
            /// Converts an NV12 frame, of which this is the luma plane, to RGB from 0 to 255. `out`
            /// has the same size and three channels.
            ///
            /// `chroma` has the channels U and V, and half the width and height, rounded up. Each
            /// of its pixels serves 2x2 of the frame, with no interpolation. The arithmetic is in
            /// `f32`. Results are clamped, and for an integer type rounded half to even.
            pub fn nv12_to_rgb_into<U: Pixel>(
                &self,
                out: &mut impl AsImageMut<U>,
                chroma: &impl AsImage<u8>,
                standard: ColorStandard,
                range: ColorRange,
            ) -> Result<()> {
                during("nv12_to_rgb_into", || {
                    nv12(self.view(), chroma.as_image(), out.as_image_mut(), standard, range)
                })
            }

            /// As [`nv12_to_rgb_into`](Self::nv12_to_rgb_into) for a YUYV (YUY2) frame: two
            /// channels, of which the first is luma and the second is U and V in turn. An odd width
            /// is an error. A region of a frame must start at an even column.
            pub fn yuyv_to_rgb_into<U: Pixel>(
                &self,
                out: &mut impl AsImageMut<U>,
                standard: ColorStandard,
                range: ColorRange,
            ) -> Result<()> {
                during("yuyv_to_rgb_into", || {
                    yuyv(self.view(), out.as_image_mut(), standard, range)
                })
            }
        }
    )*};
}
of_bytes!(Image<u8>, ImageView<'_, u8>, ImageViewMut<'_, u8>);
