//! Operations that read other pixels than the one that they write.

use ironwarp::Size;
use strum::FromRepr;

use super::{on_pixels, operands, per_channel, pixels};
use crate::array::Array;
use crate::boundary::{Result, Status, constant, guard, list};
use crate::element::for_type;

const MAX_TAPS: usize = 63;

/// A flip or a turn.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Orientation {
    /// Left and right change places.
    FlipHorizontal = 1,
    /// Top and bottom change places.
    FlipVertical = 2,
    /// A quarter turn, so the target's width is the source's height.
    Clockwise = 3,
    /// Both flips.
    HalfTurn = 4,
    /// A quarter turn the other way.
    Counterclockwise = 5,
}

/// How a resized pixel is found. Pixel centres are aligned, and nothing is smoothed beforehand.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
#[allow(missing_docs)]
pub enum Interpolation {
    Nearest = 1,
    Bilinear = 2,
}

/// What a filter finds beyond the edge of `a b c`.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Border {
    /// The filter's `border_value`.
    Constant = 1,
    /// `a a a`.
    Replicate = 2,
    /// `c b a`.
    Reflect = 3,
    /// `c b`.
    Reflect101 = 4,
}

fn interpolation_of(code: i32) -> Result<ironwarp::Interpolation> {
    Ok(
        match constant("iw_interpolation", code, Interpolation::from_repr)? {
            Interpolation::Nearest => ironwarp::Interpolation::Nearest,
            Interpolation::Bilinear => ironwarp::Interpolation::Bilinear,
        },
    )
}

fn border_of(code: i32, value: f64) -> Result<ironwarp::Border> {
    Ok(match constant("iw_border", code, Border::from_repr)? {
        Border::Constant => ironwarp::Border::Constant(value),
        Border::Replicate => ironwarp::Border::Replicate,
        Border::Reflect => ironwarp::Border::Reflect,
        Border::Reflect101 => ironwarp::Border::Reflect101,
    })
}

/// Flips or turns by an iw_orientation. `target` has the source's type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_orient(
    source: Option<&Array>,
    orientation: i32,
    target: Option<&Array>,
) -> Status {
    use ironwarp::{Flip, Turn};
    guard("iw_image_orient", || {
        let orientation = constant("iw_orientation", orientation, Orientation::from_repr)?;
        let (source, target) = operands(source, target)?;
        on_pixels!(same source, target, T => match orientation {
            Orientation::FlipHorizontal => source.flip_into(target, Flip::Horizontal),
            Orientation::FlipVertical => source.flip_into(target, Flip::Vertical),
            Orientation::Clockwise => source.rotate_into(target, Turn::Clockwise),
            Orientation::HalfTurn => source.rotate_into(target, Turn::Half),
            Orientation::Counterclockwise => source.rotate_into(target, Turn::Counterclockwise),
        })
    })
}

/// Resizes to the target's size, by an iw_interpolation.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_resize(
    source: Option<&Array>,
    interpolation: i32,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_resize", || {
        let (source, target) = operands(source, target)?;
        let interpolation = interpolation_of(interpolation)?;
        on_pixels!(source, target, T => source.resize_into(target, interpolation))
    })
}

/// Resizes, and stores (x - mean) / deviation for each of the `channels` in a float array of shape
/// `[channels, height, width]`, as models take it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_resize_normalize_planar(
    source: Option<&Array>,
    interpolation: i32,
    channels: usize,
    mean: *const f64,
    deviation: *const f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_resize_normalize_planar", || {
        let (source, target) = operands(source, target)?;
        let interpolation = interpolation_of(interpolation)?;
        // SAFETY: the header requires each list to have `channels` values, or be null.
        let (mean, deviation) = unsafe {
            (
                per_channel("mean", mean, channels)?,
                per_channel("deviation", deviation, channels)?,
            )
        };
        for_type!(pixel, "source", source.element_type(), T => {
            let source = pixels::<T>(source, "source")?;
            for_type!(float, "target", target.element_type(), U => {
                let target = &mut target.view::<U>()?;
                Ok(source.resize_normalize_planar_into(target, interpolation, &mean, &deviation)?)
            })
        })
    })
}

/// A separable filter of 1 to 63 taps each way, with an iw_border. The taps are not flipped, and
/// tap `count / 2` is on the pixel. Sobel's are -1, 0, 1 one way and 1, 2, 1 the other.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_filter(
    source: Option<&Array>,
    across_count: usize,
    across: *const f64,
    down_count: usize,
    down: *const f64,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_filter", || {
        let (source, target) = operands(source, target)?;
        let border = border_of(border, border_value)?;
        // SAFETY: the header requires each list to have as many values as its count, or be null.
        let (across, down) = unsafe {
            (
                list("across", across, across_count, MAX_TAPS)?,
                list("down", down, down_count, MAX_TAPS)?,
            )
        };
        on_pixels!(source, target, T => source.separable_filter_into(target, &across, &down, border))
    })
}

/// The mean of a window of `width` by `height` around each pixel.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_box_blur(
    source: Option<&Array>,
    width: usize,
    height: usize,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_box_blur", || {
        let (source, target) = operands(source, target)?;
        let (window, border) = (Size { width, height }, border_of(border, border_value)?);
        on_pixels!(source, target, T => source.box_blur_into(target, window, border))
    })
}

/// A Gaussian blur over a window whose `width` and `height` are odd.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_gaussian_blur(
    source: Option<&Array>,
    width: usize,
    height: usize,
    sigma: f64,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_gaussian_blur", || {
        let (source, target) = operands(source, target)?;
        let (window, border) = (Size { width, height }, border_of(border, border_value)?);
        on_pixels!(source, target, T => source.gaussian_blur_into(target, window, sigma, border))
    })
}
