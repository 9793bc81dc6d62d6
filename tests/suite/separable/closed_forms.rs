//! The named filters, on images whose results are known without a model.

use ironwarp::{Border, Image, Pixel};

use crate::separable::model::size;
use test_support::{Outcome, assert_bits, devices};

fn like<T: Pixel, U: Pixel>(image: &Image<T>) -> ironwarp::Result<Image<U>> {
    Image::zeros(image.device(), image.size(), image.channels())
}

#[test]
fn borders_are_as_drawn() -> Outcome {
    let drawn: [(Border, [u8; 3], [u8; 3]); 4] = [
        (Border::Constant(9.0), [9, 9, 1], [3, 9, 9]),
        (Border::Replicate, [1, 1, 1], [3, 3, 3]),
        (Border::Reflect, [2, 1, 1], [3, 3, 2]),
        (Border::Reflect101, [3, 2, 1], [3, 2, 1]),
    ];
    let (first, last) = ([1.0, 0.0, 0.0, 0.0, 0.0], [0.0, 0.0, 0.0, 0.0, 1.0]);
    for device in devices() {
        let row = Image::from_slice(&device, &[1u8, 2, 3], size(3, 1), 1)?;
        let mut out = like::<u8, u8>(&row)?;
        for (border, before, after) in drawn {
            for (taps, expected) in [(first, before), (last, after)] {
                row.separable_filter_into(&mut out, &taps, &[1.0], border)?;
                assert_eq!(out.to_vec()?, expected, "{border:?} on {device}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_box_spreads_a_point_evenly() -> Outcome {
    let mut samples = [0u8; 9 * 7];
    samples[3 * 9 + 4] = 240;
    // An even window reaches further back than forward, so the point spreads further forward.
    let spread = |i| {
        if (3..=6).contains(&(i % 9)) && (2..=4).contains(&(i / 9)) {
            20
        } else {
            0
        }
    };
    let expected: Vec<u8> = (0..samples.len()).map(spread).collect();
    for device in devices() {
        let image = Image::from_slice(&device, &samples, size(9, 7), 1)?;
        let mut out = like(&image)?;
        image.box_blur_into(&mut out, size(4, 3), Border::Constant(0.0))?;
        assert_bits(&out.to_vec()?, &expected, &device);
    }
    Ok(())
}

#[test]
fn a_mean_rounds_half_to_even() -> Outcome {
    for device in devices() {
        let image = Image::from_slice(&device, &[0u8, 1, 2, 3, 4], size(5, 1), 1)?;
        let mut out = like::<u8, u8>(&image)?;
        image.box_blur_into(&mut out, size(2, 1), Border::Replicate)?;
        assert_eq!(out.to_vec()?, [0, 0, 2, 2, 4], "{device}");
    }
    Ok(())
}

#[test]
fn blurs_keep_a_flat_image() -> Outcome {
    let samples = [u16::MAX, 1, 12345].repeat(20 * 30);
    for device in devices() {
        let image = Image::from_slice(&device, &samples, size(20, 30), 3)?;
        let (mut boxed, mut blurred) = (like(&image)?, like(&image)?);
        image.box_blur_into(&mut boxed, size(7, 11), Border::Reflect)?;
        image.gaussian_blur_into(&mut blurred, size(7, 11), 1.7, Border::Reflect)?;
        assert_bits(&boxed.to_vec()?, &samples, &device);
        assert_bits(&blurred.to_vec()?, &samples, &device);
    }
    Ok(())
}

#[test]
fn a_gaussian_spreads_a_point_into_a_bell() -> Outcome {
    let (window, sigma) = (size(7, 5), 1.3);
    let mut samples = [0.0; 7 * 5];
    samples[2 * 7 + 3] = 1.0;
    let squared_radius = |i: i32| f64::from((i % 7 - 3).pow(2) + (i / 7 - 2).pow(2));
    let bell: Vec<f64> = (0..35)
        .map(|i| (-squared_radius(i) / (2.0 * sigma * sigma)).exp())
        .collect();
    let total: f64 = bell.iter().sum();
    for device in devices() {
        let image = Image::from_slice(&device, &samples, window, 1)?;
        let mut out = like::<f64, f64>(&image)?;
        image.gaussian_blur_into(&mut out, window, sigma, Border::Constant(0.0))?;
        for (found, height) in out.to_vec()?.into_iter().zip(&bell) {
            approx::assert_relative_eq!(found, height / total, max_relative = 1e-14);
        }
        for (sigma, expected) in [(1e-300, samples), (1e300, [(1.0 / 7.0) * (1.0 / 5.0); 35])] {
            image.gaussian_blur_into(&mut out, window, sigma, Border::Constant(0.0))?;
            assert_bits(
                &out.to_vec()?,
                &expected,
                format!("sigma {sigma:e} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn sobel_gives_eight_times_the_slope() -> Outcome {
    let plane: Vec<u8> = (0..6 * 5)
        .map(|i| 100 + 3 * (i % 6) - 5 * (i / 6))
        .collect();
    // A repeated edge halves the difference.
    let slope = |index, len: usize, slope: i16| {
        if index % (len - 1) == 0 {
            4 * slope
        } else {
            8 * slope
        }
    };
    let across: Vec<_> = (0..30).map(|i| slope(i % 6, 6, 3)).collect();
    let down: Vec<_> = (0..30).map(|i| slope(i / 6, 5, -5)).collect();
    for device in devices() {
        let image = Image::from_slice(&device, &plane, size(6, 5), 1)?;
        let mut out = like(&image)?;
        image.sobel_x_into(&mut out, Border::Replicate)?;
        assert_bits(&out.to_vec()?, &across, &device);
        image.sobel_y_into(&mut out, Border::Replicate)?;
        assert_bits(&out.to_vec()?, &down, &device);
    }
    Ok(())
}

#[test]
fn sobel_smooths_the_other_axis() -> Outcome {
    for device in devices() {
        let image = Image::from_slice(&device, &[0u8, 0, 0, 0, 1, 0, 0, 0, 0], size(3, 3), 1)?;
        let mut out = like::<u8, i16>(&image)?;
        image.sobel_x_into(&mut out, Border::Replicate)?;
        assert_eq!(out.to_vec()?, [1, 0, -1, 2, 0, -2, 1, 0, -1], "{device}");
        image.sobel_y_into(&mut out, Border::Replicate)?;
        assert_eq!(out.to_vec()?, [1, 2, 1, 0, 0, 0, -1, -2, -1], "{device}");
    }
    Ok(())
}

/// Small enough for compute-sanitizer's racecheck, with two blocks each way.
#[test]
fn races_would_blur_a_flat_image_unevenly() -> test_support::Outcome {
    let (size, window) = (
        ironwarp::Size {
            width: 400,
            height: 11,
        },
        ironwarp::Size {
            width: 4,
            height: 2,
        },
    );
    for device in test_support::devices() {
        let flat = Image::from_slice(&device, &[8u8; 400 * 11 * 3], size, 3)?;
        let (mut narrow, mut wide) = (
            Image::<u8>::zeros(&device, size, 3)?,
            Image::<f64>::zeros(&device, size, 3)?,
        );
        flat.box_blur_into(&mut narrow, window, ironwarp::Border::Reflect)?;
        flat.box_blur_into(&mut wide, window, ironwarp::Border::Constant(8.0))?;
        assert_eq!(narrow.to_vec()?, [8; 400 * 11 * 3], "{device}");
        assert_eq!(wide.to_vec()?, [8.0; 400 * 11 * 3], "{device}");
    }
    Ok(())
}
