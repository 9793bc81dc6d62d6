//! Operations on each sample, alike for all channels or not.

use ironwarp::prelude::*;
use ironwarp::{Pixel, Threshold, f16};

use crate::image::harness::{Picture, Report, fused, pictures, rounded, scaled};
use test_support::{Outcome, Random, Sample, for_types};

const SCALE: [f64; 4] = [0.5, -1.7, 1.0, 300.0];
const BIAS: [f64; 4] = [0.0, 100.1, -0.5, 3.0];

fn between<T: Sample + Pixel, U: Sample + Pixel>() {
    let mut report = Report::default();
    for a in pictures::<T>() {
        let (scale, bias) = (&SCALE[..a.channels], &BIAS[..a.channels]);
        let expected = a.map(|x, c| scaled::<T, U>(x, scale[c], bias[c]));
        report.check("scale_bias_channels_into", &a, &expected, &|a, out| {
            a.scale_bias_channels_into(out, scale, bias)
        });
        report.check(
            "convert_into",
            &a,
            &a.map(|x, _| rounded::<U>(x.converted())),
            &|a, out| a.convert_into(out),
        );

        let b = Picture::<T>::random(a.size, a.channels, 1);
        let expected = Picture::<U>::from_fn(a.size, a.channels, |x, y, c| {
            let rest = fused::<T, U>(b.at(x, y, c).converted(), 0.7, 1.5);
            rounded(fused::<T, U>(a.at(x, y, c).converted(), 0.3, rest))
        });
        report.check("weighted_sum_into", &a, &expected, &|a, out| {
            a.weighted_sum_into(out, &b.on(a.device())?, [0.3, 0.7], 1.5)
        });
    }
}

#[test]
fn bytes_to_bytes() {
    between::<u8, u8>();
}

#[test]
fn floats_to_integers() {
    between::<f32, i16>();
}

#[test]
fn integers_to_halves() {
    between::<u16, f16>();
}

#[test]
fn doubles_to_floats() {
    between::<f64, f32>();
}

fn by_channel_in_place<T: Sample + Pixel>() -> Outcome {
    let mut report = Report::default();
    for a in pictures::<T>() {
        let (scale, bias) = (&SCALE[..a.channels], &BIAS[..a.channels]);
        let expected = a.map(|x, c| scaled(x, scale[c], bias[c]));
        report.check_in_place("scale_bias_channels", &a, &expected, &|a| {
            a.scale_bias_channels(scale, bias)
        });
        let pixel = &[1.0, 2.0, 3.0, 4.0].map(T::of)[..a.channels];
        report.check("fill_channels", &a, &a.map(|_, c| pixel[c]), &|_, out| {
            out.fill_channels(pixel)
        });
    }
    Ok(())
}
for_types!(by_channel_in_place: u8 f32);

fn comparisons<T: Sample + Pixel>() -> Outcome {
    let mut report = Report::default();
    let [zero, low, level, high] = [0.0, 2.0, 7.0, 100.0].map(T::of);
    let [.., a, _, tiny] = pictures::<T>();
    for mut a in [a, tiny] {
        a.samples[..3].copy_from_slice(&[low, level, high]);
        let expected = a.map(|x, _| {
            if x < low {
                low
            } else if x > high {
                high
            } else {
                x
            }
        });
        report.check("clamp_into", &a, &expected, &|a, out| {
            a.clamp_into(out, low, high)
        });
        report.check_in_place("clamp", &a, &expected, &|a| a.clamp(low, high));

        // With the results above the level and elsewhere, where `None` is the sample.
        for (kind, above, elsewhere) in [
            (Threshold::Binary(high), Some(high), Some(zero)),
            (Threshold::BinaryInverted(high), Some(zero), Some(high)),
            (Threshold::Truncate, Some(level), None),
            (Threshold::ToZero, None, Some(zero)),
            (Threshold::ToZeroInverted, Some(zero), None),
        ] {
            let expected = a.map(|x, _| if x > level { above } else { elsewhere }.unwrap_or(x));
            report.check(&format!("{kind:?}"), &a, &expected, &|a, out| {
                a.threshold_into(out, level, kind)
            });
            report.check_in_place(&format!("{kind:?} in place"), &a, &expected, &|a| {
                a.threshold(level, kind)
            });
        }

        let b = Picture::<T>::random(a.size, a.channels, 2);
        let expected = Picture::from_fn(a.size, a.channels, |x, y, c| {
            T::of((a.at(x, y, c).converted::<f64>() - b.at(x, y, c).converted::<f64>()).abs())
        });
        report.check("abs_diff_into", &a, &expected, &|a, out| {
            a.abs_diff_into(out, &b.on(a.device())?)
        });
    }
    Ok(())
}
for_types!(comparisons: u8 i16 f16 f32);

fn tables<T: Sample + ironwarp::IndexPixel + Into<usize>>() -> Outcome {
    let (mut report, len) = (Report::default(), 1 << (8 * size_of::<T>()));
    for mut a in pictures::<T>() {
        a.samples[..2].copy_from_slice(&[T::of(0.0), T::of(1e9)]);
        let floats = Random::new(3).between::<f32>(-1.0, 1.0, len * a.channels);
        report.check(
            "a table per channel",
            &a,
            &a.map(|x, c| floats[c * len + x.into()]),
            &|a, out| {
                a.look_up_into(
                    out,
                    &Array::from_slice(a.device(), &floats)?.reshape([a.channels(), len])?,
                )
            },
        );
        let entries = Random::new(4).patterns::<T>(len);
        report.check_in_place(
            "a reversed table",
            &a,
            &a.map(|x, _| entries[len - 1 - x.into()]),
            &|a| a.look_up(&Array::from_slice(a.device(), &entries)?.flip(0)?),
        );
    }
    Ok(())
}
for_types!(tables: u8 u16);
