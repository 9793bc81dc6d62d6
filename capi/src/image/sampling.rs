//! Flips, turns, resizes and warps.

use strum::FromRepr;

use super::{on_pixels, operands, per_channel, pixels};
use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, fail, given, guard, list};
use crate::element::{Type, for_type};

const MAX_IMAGES: usize = 1 << 24;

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

/// How a value between pixels is found. Pixel centres are aligned. In a resize, all but the first two widen when
/// they shrink an image: they are Pillow's BILINEAR, BICUBIC and LANCZOS, and OpenCV's INTER_AREA.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
#[allow(missing_docs)]
pub enum Interpolation {
    Nearest = 1,
    Bilinear = 2,
    Triangle = 3,
    CatmullRom = 4,
    Lanczos3 = 5,
    Area = 6,
}

/// What a filter or a warp finds beyond the edge of `a b c`.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Border {
    /// The call's `border_value`.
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
            Interpolation::Triangle => ironwarp::Interpolation::Triangle,
            Interpolation::CatmullRom => ironwarp::Interpolation::CatmullRom,
            Interpolation::Lanczos3 => ironwarp::Interpolation::Lanczos3,
            Interpolation::Area => ironwarp::Interpolation::Area,
        },
    )
}

pub(super) fn border_of(code: i32, value: f64) -> Result<ironwarp::Border> {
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
/// `[channels, height, width]`, as models take it. A batch has one more axis in front.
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

/// iw_image_resize_normalize_planar of `count` images or regions of any sizes, which have one type, in one pass.
/// `target` has the shape `[count, channels, height, width]`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_resize_normalize_planar_all(
    count: usize,
    sources: *const Option<&Array>,
    interpolation: i32,
    channels: usize,
    mean: *const f64,
    deviation: *const f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_resize_normalize_planar_all", || {
        let interpolation = interpolation_of(interpolation)?;
        // SAFETY: the header requires each list to have as many values as its count, or be null.
        let (sources, mean, deviation) = unsafe {
            (
                list("sources", sources, count, MAX_IMAGES)?,
                per_channel("mean", mean, channels)?,
                per_channel("deviation", deviation, channels)?,
            )
        };
        let sources: Vec<&Array> = sources
            .into_iter()
            .map(|source| given("sources", source))
            .collect::<Result<_>>()?;
        let target = Output::new(
            "target",
            target,
            sources.iter().map(|&source| ("sources", source)),
        )?;
        for_type!(pixel, "sources", sources.first().map_or(Type::U8, |first| first.element_type()), T => {
            let images: Vec<_> = sources.iter().map(|source| pixels::<T>(source, "sources")).collect::<Result<_>>()?;
            for_type!(float, "target", target.element_type(), U => {
                Ok(ironwarp::resize_normalize_planar_all_into(&images, &mut target.view::<U>()?, interpolation, &mean, &deviation)?)
            })
        })
    })
}

/// Moves the image into a `target` of any size. `matrix` has 2 `rows` of three values, or 3 for a perspective. As in
/// OpenCV, it times x, y and 1 is where the centre of a pixel of the source goes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_warp(
    source: Option<&Array>,
    rows: usize,
    matrix: *const f64,
    interpolation: i32,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_warp", || {
        let (source, target) = operands(source, target)?;
        let (interpolation, border) = (
            interpolation_of(interpolation)?,
            border_of(border, border_value)?,
        );
        // SAFETY: the header requires three values for each row, or null.
        match unsafe { list("matrix", matrix.cast::<[f64; 3]>(), rows, 3) }?[..] {
            [x, y] => {
                on_pixels!(source, target, T => source.warp_affine_into(target, [x, y], interpolation, border))
            }
            [x, y, divisor] => {
                on_pixels!(source, target, T => source.warp_perspective_into(target, [x, y, divisor], interpolation, border))
            }
            _ => fail!(InvalidArgument, "`matrix` has 2 or 3 rows, not {rows}"),
        }
    })
}

/// Gives each pixel of `target` the source's value in column `x` and row `y`, where centres are whole numbers. Both are
/// f32, and broadcast to the target's shape without its channels.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_remap(
    source: Option<&Array>,
    x: Option<&Array>,
    y: Option<&Array>,
    interpolation: i32,
    border: i32,
    border_value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_remap", || {
        let (source, x, y) = (given("source", source)?, given("x", x)?, given("y", y)?);
        let target = Output::new("target", target, [("source", source), ("x", x), ("y", y)])?;
        let (interpolation, border) = (
            interpolation_of(interpolation)?,
            border_of(border, border_value)?,
        );
        let (x, y) = (x.view::<f32>("x")?, y.view::<f32>("y")?);
        on_pixels!(source, target, T => source.remap_into(target, &x, &y, interpolation, border))
    })
}
