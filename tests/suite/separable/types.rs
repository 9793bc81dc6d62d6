//! Pixel types, and values that are not ordinary.

use ironwarp::{Pixel, f16};

use crate::separable::model::{BORDERS, Case, PLAIN, cases};
use test_support::{Outcome, Random, Sample};

/// Ordinary samples, and then some among extremes, subnormals, infinities and NaNs.
fn between<T: Pixel + Sample, U: Pixel + Sample>(channels: usize, border: usize) -> Outcome {
    let case = Case {
        channels,
        border: BORDERS[border],
        taps: [3, 2],
        ..PLAIN
    };
    case.check::<T, U>()?;
    let len = case.size.width * case.size.height * channels;
    case.check_samples::<T, U>(&Random::new(2).values(len))
}

cases! {
    u8_to_u8: between::<u8, u8>(4, 0);
    u8_to_i16: between::<u8, i16>(1, 1);
    u8_to_f16: between::<u8, f16>(3, 2);
    u8_to_f64: between::<u8, f64>(3, 0);
    u16_to_u16: between::<u16, u16>(3, 3);
    u16_to_u8: between::<u16, u8>(1, 0);
    u16_to_f16: between::<u16, f16>(1, 1);
    i16_to_i16: between::<i16, i16>(2, 1);
    i16_to_u16: between::<i16, u16>(1, 2);
    i16_to_f32: between::<i16, f32>(4, 3);
    f16_to_f16: between::<f16, f16>(3, 0);
    f16_to_u8: between::<f16, u8>(2, 1);
    f32_to_f32: between::<f32, f32>(1, 2);
    f32_to_u8: between::<f32, u8>(3, 3);
    f32_to_f16: between::<f32, f16>(1, 0);
    f32_to_f64: between::<f32, f64>(2, 1);
    f64_to_f64: between::<f64, f64>(3, 0);
    f64_to_f64_4_channels: between::<f64, f64>(4, 2);
    f64_to_f32: between::<f64, f32>(1, 3);
    f64_to_f16: between::<f64, f16>(1, 1);
    f64_to_i16: between::<f64, i16>(2, 2);
}
