//! The statistics of each channel.

use ironwarp::Pixel;
use ironwarp::prelude::*;

use crate::image::harness::{Picture, Report, region, size};
use test_support::{Outcome, Random, Sample, devices, for_types};

fn match_plain_loops<T: Sample + Pixel>() -> Outcome {
    let mut report = Report::default();
    // Tall images take another path. A large mean shows any cancellation.
    for (width, height, channels) in [
        (40, 300, 3),
        (33, 257, 4),
        (70, 9, 3),
        (50, 300, 1),
        (1, 1, 2),
    ] {
        let (low, high) = match T::NAME {
            "u8" => (0.0, 256.0),
            "i16" => (-32768.0, -32000.0),
            _ => (65000.0, 65536.0),
        };
        let samples = Random::new(8).between::<T>(low, high, (width + 1) * height * channels);
        let whole = Picture {
            size: size(width + 1, height),
            channels,
            samples,
        };
        let (inner, count) = (region(1, 0, size(width, height)), width * height);
        let planes = Picture::from_fn(size(width, height), channels, |x, y, c| {
            whole.at(x + 1, y, c).converted::<f64>()
        })
        .planes();
        let each = |of: &dyn Fn(&[f64]) -> f64| planes.chunks(count).map(of).collect::<Vec<_>>();
        let mean = |plane: &[f64]| plane.iter().sum::<f64>() / count as f64;
        let std = |plane: &[f64]| {
            let centre = mean(plane);
            (plane.iter().map(|x| (x - centre).powi(2)).sum::<f64>() / count as f64).sqrt()
        };
        let on_cpu = whole.on(&Device::cpu())?;
        let (means, stds) = (
            on_cpu.roi(inner)?.channel_mean()?,
            on_cpu.roi(inner)?.channel_std()?,
        );
        for (actual, exact) in [&means[..], &stds]
            .concat()
            .into_iter()
            .zip([each(&mean), each(&std)].concat())
        {
            assert!(
                (actual - exact).abs() <= 1e-12 * exact.abs(),
                "{width}x{height}x{channels}: {actual}, not {exact}"
            );
        }
        let [min, max] = [f64::min, f64::max].map(|pick| {
            each(&|plane| plane.iter().copied().fold(f64::NAN, pick))
                .into_iter()
                .map(T::of)
                .collect::<Vec<_>>()
        });
        for device in devices() {
            let image = whole.on(&device)?;
            let (view, case) = (
                image.roi(inner)?,
                format!("of {width}x{height}x{channels} on {device}"),
            );
            report.compare(
                format!("min {case}"),
                view.channel_min().map(Option::unwrap),
                &min,
            );
            report.compare(
                format!("max {case}"),
                view.channel_max().map(Option::unwrap),
                &max,
            );
            report.compare(format!("mean {case}"), view.channel_mean(), &means);
            report.compare(format!("std {case}"), view.channel_std(), &stds);
        }
    }
    Ok(())
}
for_types!(match_plain_loops: u8 u16 i16 f32);

#[test]
fn of_nothing_and_of_nan() -> Outcome {
    let mut report = Report::default();
    for device in devices() {
        for extent in [size(0, 300), size(4, 0)] {
            let (bytes, floats) = (
                Image::<u8>::zeros(&device, extent, 2)?,
                Image::<f32>::zeros(&device, extent, 2)?,
            );
            assert_eq!((bytes.channel_min()?, floats.channel_max()?), (None, None));
            for result in [
                bytes.channel_mean(),
                bytes.channel_std(),
                floats.channel_mean(),
                floats.channel_std(),
            ] {
                report.compare(format!("{extent} on {device}"), result, &[f64::NAN; 2]);
            }
        }
        let image = Image::from_slice(&device, &[1.0f32, 2.0, f32::NAN, 4.0], size(2, 1), 2)?;
        report.compare(
            &device,
            image.channel_min().map(Option::unwrap),
            &[f32::NAN, 2.0],
        );
        report.compare(&device, image.channel_std(), &[f64::NAN, 1.0]);
    }
    Ok(())
}
