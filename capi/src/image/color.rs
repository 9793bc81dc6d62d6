//! Operations across the channels of a pixel.

use strum::FromRepr;

use super::{on_pixels, operands, per_channel, pixels, pixels_mut};
use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, given, guard};
use crate::element::for_type;

/// The weights of red, green and blue in luma.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
#[allow(missing_docs)]
pub enum Standard {
    Bt601 = 1,
    Bt709 = 2,
}

/// The values that YUV samples take.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Range {
    /// Luma from 16 to 235, and chroma from 16 to 240.
    Limited = 1,
    /// 0 to 255.
    Full = 2,
}

fn standard_of(code: i32) -> Result<ironwarp::ColorStandard> {
    Ok(match constant("iw_standard", code, Standard::from_repr)? {
        Standard::Bt601 => ironwarp::ColorStandard::Bt601,
        Standard::Bt709 => ironwarp::ColorStandard::Bt709,
    })
}

fn range_of(code: i32) -> Result<ironwarp::ColorRange> {
    Ok(match constant("iw_range", code, Range::from_repr)? {
        Range::Limited => ironwarp::ColorRange::Limited,
        Range::Full => ironwarp::ColorRange::Full,
    })
}

/// Channel `i` of the target's `channels` is channel `order[i]` of the source, of the same type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_select_channels(
    source: Option<&Array>,
    channels: usize,
    order: *const usize,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_select_channels", || {
        let (source, target) = operands(source, target)?;
        // SAFETY: the header requires `order` to lead to `channels` values, or be null.
        let order = unsafe { per_channel("order", order, channels)? };
        on_pixels!(same source, target, T => source.select_channels_into(target, &order))
    })
}

/// From RGB or RGBA to one channel, by an iw_standard.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_gray(
    source: Option<&Array>,
    standard: i32,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_gray", || {
        let ((source, target), standard) = (operands(source, target)?, standard_of(standard)?);
        on_pixels!(source, target, T => source.gray_into(target, standard))
    })
}

/// From NV12 to RGB, by an iw_standard and an iw_range. The planes are u8, and `chroma` has two
/// channels and half the size, rounded up.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_nv12_to_rgb(
    luma: Option<&Array>,
    chroma: Option<&Array>,
    standard: i32,
    range: i32,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_nv12_to_rgb", || {
        let (luma, chroma) = (given("luma", luma)?, given("chroma", chroma)?);
        let target = Output::new("target", target, [("luma", luma), ("chroma", chroma)])?;
        let (luma, chroma) = (pixels::<u8>(luma, "luma")?, pixels(chroma, "chroma")?);
        let (standard, range) = (standard_of(standard)?, range_of(range)?);
        for_type!(pixel, "target", target.element_type(), U => {
            Ok(luma.nv12_to_rgb_into(&mut pixels_mut::<U>(target)?, &chroma, standard, range)?)
        })
    })
}

/// From YUYV, as two channels of u8 with an even width, to RGB.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_yuyv_to_rgb(
    source: Option<&Array>,
    standard: i32,
    range: i32,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_yuyv_to_rgb", || {
        let (source, target) = operands(source, target)?;
        let source = pixels::<u8>(source, "source")?;
        let (standard, range) = (standard_of(standard)?, range_of(range)?);
        for_type!(pixel, "target", target.element_type(), U => {
            Ok(source.yuyv_to_rgb_into(&mut pixels_mut::<U>(target)?, standard, range)?)
        })
    })
}
