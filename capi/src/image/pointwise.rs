//! Operations on each sample by itself.

use strum::FromRepr;

use super::{on_pixels, operands, per_channel, pixels, pixels_mut};
use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, given, guard};
use crate::element::{Typed, for_type, number};

/// What a sample becomes, by whether it is above the level.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Threshold {
    /// The value if above, and otherwise 0.
    Binary = 1,
    /// 0 if above, and otherwise the value.
    BinaryInverted = 2,
    /// The level if above, and otherwise itself.
    Truncate = 3,
    /// Itself if above, and otherwise 0.
    ToZero = 4,
    /// 0 if above, and otherwise itself.
    ToZeroInverted = 5,
}

impl Threshold {
    fn with<T: Typed>(self, value: f64) -> Result<ironwarp::Threshold<T>> {
        Ok(match self {
            Self::Binary => ironwarp::Threshold::Binary(number("value", value)?),
            Self::BinaryInverted => ironwarp::Threshold::BinaryInverted(number("value", value)?),
            Self::Truncate => ironwarp::Threshold::Truncate,
            Self::ToZero => ironwarp::Threshold::ToZero,
            Self::ToZeroInverted => ironwarp::Threshold::ToZeroInverted,
        })
    }
}

fn is_in_place(source: Option<&Array>, target: Option<&Array>) -> bool {
    source.zip(target).is_some_and(|(a, b)| a.is_same_as(b))
}

/// Converts each sample to the target's type. Nothing is rescaled.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_convert(source: Option<&Array>, target: Option<&Array>) -> Status {
    guard("iw_image_convert", || {
        let (source, target) = operands(source, target)?;
        on_pixels!(source, target, T => source.convert_into(target))
    })
}

/// target = source * scale + bias, rounded once. `target` may be `source` itself.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_scale_bias(
    source: Option<&Array>,
    scale: f64,
    bias: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_scale_bias", || {
        if is_in_place(source, target) {
            let target = Output::new("target", target, [])?;
            return for_type!(pixel, "target", target.element_type(), T => {
                Ok(pixels_mut::<T>(target)?.scale_bias(scale, bias)?)
            });
        }
        let (source, target) = operands(source, target)?;
        on_pixels!(source, target, T => source.scale_bias_into(target, scale, bias))
    })
}

/// As iw_image_scale_bias, with a scale and a bias for each of the `channels`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_image_scale_bias_channels(
    source: Option<&Array>,
    channels: usize,
    scale: *const f64,
    bias: *const f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_scale_bias_channels", || {
        // SAFETY: the header requires each list to have `channels` values, or be null.
        let (scale, bias) = unsafe {
            (
                per_channel("scale", scale, channels)?,
                per_channel("bias", bias, channels)?,
            )
        };
        if is_in_place(source, target) {
            let target = Output::new("target", target, [])?;
            return for_type!(pixel, "target", target.element_type(), T => {
                Ok(pixels_mut::<T>(target)?.scale_bias_channels(&scale, &bias)?)
            });
        }
        let (source, target) = operands(source, target)?;
        on_pixels!(source, target, T => source.scale_bias_channels_into(target, &scale, &bias))
    })
}

/// Applies an iw_threshold. `target` has the source's type, and may be `source` itself.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_threshold(
    source: Option<&Array>,
    threshold: i32,
    level: f64,
    value: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_threshold", || {
        let kind = constant("iw_threshold", threshold, Threshold::from_repr)?;
        if is_in_place(source, target) {
            let target = Output::new("target", target, [])?;
            return for_type!(pixel, "target", target.element_type(), T => {
                Ok(pixels_mut::<T>(target)?.threshold(number("level", level)?, kind.with(value)?)?)
            });
        }
        let (source, target) = operands(source, target)?;
        on_pixels!(same source, target, T => {
            source.threshold_into(target, number("level", level)?, kind.with(value)?)
        })
    })
}

/// target = source * weight + other * other_weight + bias. `other` has the source's type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_weighted_sum(
    source: Option<&Array>,
    weight: f64,
    other: Option<&Array>,
    other_weight: f64,
    bias: f64,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_weighted_sum", || {
        let (source, other) = (given("source", source)?, given("other", other)?);
        let target = Output::new("target", target, [("source", source), ("other", other)])?;
        on_pixels!(source, target, T => {
            source.weighted_sum_into(target, &pixels::<T>(other, "other")?, [weight, other_weight], bias)
        })
    })
}

/// The distance between the samples of `source` and `other`. All three have one type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_abs_diff(
    source: Option<&Array>,
    other: Option<&Array>,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_abs_diff", || {
        let (source, other) = (given("source", source)?, given("other", other)?);
        let target = Output::new("target", target, [("source", source), ("other", other)])?;
        on_pixels!(same source, target, T => source.abs_diff_into(target, &pixels::<T>(other, "other")?))
    })
}

/// Looks each u8 or u16 sample up in `table`, of the target's type and of shape `[n]` or
/// `[channels, n]`, where n is 256 or 65536. `target` may be `source` itself.
#[unsafe(no_mangle)]
pub extern "C" fn iw_image_look_up(
    source: Option<&Array>,
    table: Option<&Array>,
    target: Option<&Array>,
) -> Status {
    guard("iw_image_look_up", || {
        let table = given("table", table)?;
        if is_in_place(source, target) {
            let target = Output::new("target", target, [("table", table)])?;
            return for_type!(index, "source", target.element_type(), T => {
                Ok(pixels_mut::<T>(target)?.look_up(&table.view("table")?)?)
            });
        }
        let source = given("source", source)?;
        let target = Output::new("target", target, [("source", source), ("table", table)])?;
        for_type!(index, "source", source.element_type(), T => {
            let source = pixels::<T>(source, "source")?;
            for_type!(pixel, "target", target.element_type(), U => {
                Ok(source.look_up_into(&mut pixels_mut::<U>(target)?, &table.view("table")?)?)
            })
        })
    })
}
