//! Medians, erosions, general filters and wide windows, beside plain loops.

use ironwarp::ErrorKind::{InvalidArgument, Shape, TooLarge};
use ironwarp::prelude::*;
use ironwarp::{Border, Filter, Pixel};
use test_support::{Outcome, Random, Sample, assert_fails, devices, for_types};

use super::harness::{BORDERS, Picture, Report, pictures, size};

fn check_ranked<T: Sample + Pixel>(
    report: &mut Report,
    picture: &Picture<T>,
    filter: Filter<'_>,
    border: Border,
) {
    let (window, mask, share): (_, &[bool], _) = match filter {
        Filter::Median(window) => (window, &[], 0.5),
        Filter::Erosion(window) => (window, &[], 0.0),
        Filter::Dilation(window) => (window, &[], 1.0),
        Filter::MaskedErosion(window, mask) => (window, mask, 0.0),
        Filter::MaskedDilation(window, mask) => (window, mask, 1.0),
        _ => unreachable!(),
    };
    let expected = Picture::<T>::of_raster(&picture.raster().ranked(window, mask, share, border));
    report.check(
        &format!("{filter:?}, {border:?}"),
        picture,
        &expected,
        &|source, out| source.filter_into(out, filter, border),
    );
}

/// Each picture meets other filters and borders in each type.
fn ranks<T: Sample + Pixel>() -> Outcome {
    let (mut report, mask) = (
        Report::default(),
        [
            true, false, false, true, true, false, true, false, true, false, false, false,
        ],
    );
    let filters = [
        Filter::Median(size(3, 3)),
        Filter::Median(size(5, 5)),
        Filter::Median(size(7, 3)),
        Filter::Erosion(size(5, 3)),
        Filter::Dilation(size(2, 11)),
        Filter::MaskedErosion(size(4, 3), &mask),
        Filter::MaskedDilation(size(6, 2), &mask),
    ];
    for (nth, filter) in (T::NAME.bytes().map(usize::from).sum::<usize>()..).zip(filters) {
        check_ranked(
            &mut report,
            &pictures::<T>()[nth % 5],
            filter,
            BORDERS[nth % 4],
        );
    }
    Ok(())
}
for_types!(ranks: u8 u16 i16 f16 f32 f64);

#[test]
fn small_medians_of_bytes_in_every_form() {
    let mut report = Report::default();
    for (nth, picture) in pictures::<u8>().iter().enumerate() {
        for side in [3, 5] {
            check_ranked(
                &mut report,
                picture,
                Filter::Median(size(side, side)),
                BORDERS[(nth + side / 2) % 4],
            );
        }
    }
}

#[test]
fn the_median_of_a_constant_image_is_constant_in_its_corners() -> Outcome {
    for (device, side) in devices()
        .iter()
        .flat_map(|device| [3, 5, 9].map(|side| (device, side)))
    {
        let (image, mut out) = (
            Image::from_slice(device, &[9u8; 24], size(6, 4), 1)?,
            Image::<f32>::zeros(device, size(6, 4), 1)?,
        );
        image.median_into(&mut out, size(side, side), Border::Replicate)?;
        assert_eq!(out.to_vec()?, [9.0; 24]);
    }
    Ok(())
}

#[test]
fn erosions_of_any_width() {
    let mut report = Report::default();
    for (window, border) in [size(101, 2), size(3, 60), size(300, 4), size(1, 400)]
        .into_iter()
        .zip(BORDERS)
    {
        // A slope, so that the extreme of a wide window is not always the type's.
        let noise = Picture::<u8>::moderate(size(700, 9), 2);
        let picture = Picture::from_fn(noise.size, 2, |x, y, channel| {
            (x.abs_diff(300) / 3 + 5 * y) as u8 + noise.at(x, y, channel) / 8
        });
        check_ranked(&mut report, &picture, Filter::Erosion(window), border);
        check_ranked(
            &mut report,
            &picture.map(|sample, _| f32::from(sample)),
            Filter::Dilation(window),
            border,
        );
    }
}

fn weights<T: Sample + Pixel>() -> Outcome {
    let mut report = Report::default();
    for (nth, window) in [size(3, 3), size(1, 4), size(14, 2), size(23, 21)]
        .into_iter()
        .enumerate()
    {
        let (area, border) = (window.width * window.height, BORDERS[nth]);
        let weights = Random::new(1).between::<f64>(-0.5 / area as f64, 2.5 / area as f64, area);
        let picture = Picture::<T>::moderate(
            [size(133, 11), size(4, 2), size(40, 9), size(9, 6)][nth],
            4 - nth,
        );
        let expected = picture.raster().windows(window, border, &|under| {
            under
                .iter()
                .zip(&weights)
                .map(|(x, weight)| x * weight)
                .sum()
        });
        report.check_near::<T, T>(
            &format!("{window} weights"),
            &picture,
            &expected,
            &|source, out| source.filter_into(out, Filter::Weights(window, &weights), border),
        );
    }
    Ok(())
}
for_types!(weights: u8 f32 f64);

fn wide_boxes<T: Sample + Pixel>() -> Outcome {
    let mut report = Report::default();
    let cases = [
        (size(64, 3), size(2100, 5)),
        (size(5, 90), size(37, 150)),
        (size(301, 65), size(90, 20)),
        (size(1100, 2), size(30, 3)),
    ];
    for (nth, (window, extent)) in cases.into_iter().enumerate() {
        let (picture, border) = (Picture::<T>::moderate(extent, 1 + nth), BORDERS[nth]);
        report.check_near::<T, f32>(
            &format!("a {window} box"),
            &picture,
            &picture.raster().averaged(window, border),
            &|source, out| source.box_blur_into(out, window, border),
        );
    }
    Ok(())
}
for_types!(wide_boxes: u8 i16 f32);

/// Bright samples have the largest errors, and the windows lie on both sides of where running sums take over.
#[test]
fn a_box_of_bytes_has_the_bits_of_its_taps() -> Outcome {
    let picture = Picture::<u8>::moderate(size(600, 300), 1).map(|sample, _| 255 - sample / 16);
    for device in devices() {
        let (image, mut outputs) = (
            picture.on(&device)?,
            [picture.on(&device)?, picture.on(&device)?],
        );
        for window in [
            size(15, 15),
            size(33, 33),
            size(35, 35),
            size(63, 9),
            size(63, 63),
            size(12, 12),
        ] {
            let [across, down] =
                [window.width, window.height].map(|count| vec![1.0 / count as f64; count]);
            image.box_blur_into(&mut outputs[0], window, Border::Reflect)?;
            image.separable_filter_into(&mut outputs[1], &across, &down, Border::Reflect)?;
            assert!(
                outputs[0].to_vec()? == outputs[1].to_vec()?,
                "{window} on {device}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_gaussian_of_sigma_12_spreads_a_point() -> Outcome {
    for device in devices() {
        let point = Picture::from_fn(size(81, 81), 1, |x, y, _| {
            f32::from(u8::from((x, y) == (40, 40)))
        });
        let mut out = point.on(&device)?;
        point.on(&device)?.gaussian_blur_into(
            &mut out,
            size(73, 73),
            12.0,
            Border::Constant(0.0),
        )?;
        let at = |x: usize| out.as_array().get([40, x, 0]).unwrap();
        assert!(
            (at(52) / at(40) - (-0.5f32).exp()).abs() < 1e-6
                && (out.as_array().sum()? - 1.0).abs() < 1e-5
                && at(77) == 0.0
        );
    }
    Ok(())
}

#[test]
fn without_races() {
    let (mut report, picture) = (Report::default(), Picture::<u8>::moderate(size(150, 19), 3));
    check_ranked(
        &mut report,
        &picture,
        Filter::Erosion(size(11, 3)),
        Border::Reflect,
    );
    report.check_near::<u8, u8>(
        "a box",
        &picture,
        &picture.raster().averaged(size(65, 5), Border::Reflect),
        &|source, out| source.box_blur_into(out, size(65, 5), Border::Reflect),
    );
}

#[test]
#[cfg(target_pointer_width = "64")]
fn a_huge_row_is_cut_into_pieces() -> Outcome {
    const WIDTH: usize = (1 << 30) + 7;
    for device in test_support::gpus() {
        let row = (Expr::index(&device, [1, WIDTH]) % 251)
            .cast::<u8>()
            .eval()?;
        let found = row
            .filter_image::<u8>(Filter::Dilation(size(3, 1)), Border::Replicate)
            .eval()?;
        let padded = row.pad(1, 1, 1, Border::Replicate);
        let [left, own, right] =
            [0, 1, 2].map(|first| padded.slice_axis(1, first..first + WIDTH).unwrap());
        assert_eq!(found.ne(left.maximum(own).maximum(right)).count()?, 0);
    }
    Ok(())
}

#[test]
fn bad_windows_are_named_and_nothing_is_written() -> Outcome {
    for device in devices() {
        let (image, mut out) = (
            Image::<u8>::zeros(&device, size(3, 2), 1)?,
            Image::from_slice(&device, &[5u8; 6], size(3, 2), 1)?,
        );
        assert_fails(
            image.median_into(&mut out, size(4, 3), Border::Replicate),
            InvalidArgument,
            &["median_into", "odd", "4x3"],
        );
        let cases = [
            (Filter::Median(size(2001, 2001)), TooLarge, "1048576"),
            (Filter::Erosion(size(0, 3)), InvalidArgument, "0x3"),
            (Filter::Dilation(size(65_536, 1)), TooLarge, "65535"),
            (
                Filter::Weights(size(3, 2), &[1.0; 5]),
                Shape,
                "6 weights, not 5",
            ),
            (Filter::MaskedErosion(size(2, 1), &[true]), Shape, "mask"),
            (
                Filter::MaskedDilation(size(2, 1), &[false; 2]),
                InvalidArgument,
                "no tap",
            ),
        ];
        for (filter, kind, quote) in cases {
            assert_fails(
                image.filter_into(&mut out, filter, Border::Replicate),
                kind,
                &["filter_into", quote],
            );
        }
        assert_eq!(out.to_vec()?, [5; 6]);
    }
    Ok(())
}
