//! What the filters refuse, and what they say.

use ironwarp::Border::Replicate;
use ironwarp::ErrorKind::{DeviceMismatch, InvalidArgument, Shape, TooLarge};
use ironwarp::{Device, Image};

use crate::separable::model::{BORDERS, size};
use test_support::{Outcome, assert_fails, devices, gpus};

fn image(device: &Device) -> ironwarp::Result<Image<u8>> {
    Image::from_slice(device, &[5; 12], size(4, 3), 1)
}

#[test]
fn an_axis_has_1_to_65535_taps() -> Outcome {
    for device in devices() {
        let (source, mut out) = (image(&device)?, image(&device)?);
        for (len, kind, quote) in [
            (0, InvalidArgument, "at least one tap"),
            (65_536, TooLarge, "limit of 65535"),
        ] {
            let (taps, quotes) = (vec![1.0; len], ["separable_filter_into", quote]);
            assert_fails(
                source.separable_filter_into(&mut out, &taps, &[1.0], Replicate),
                kind,
                &quotes,
            );
            assert_fails(
                source.separable_filter_into(&mut out, &[1.0], &taps, Replicate),
                kind,
                &quotes,
            );
            assert_fails(
                source.box_blur_into(&mut out, size(3, len), Replicate),
                kind,
                &["box_blur_into", quote],
            );
        }
        assert_fails(
            source.gaussian_blur_into(&mut out, size(usize::MAX, 3), 1.0, Replicate),
            TooLarge,
            &["65535"],
        );
        assert_eq!(out.to_vec()?, [5; 12]);
    }
    Ok(())
}

#[test]
fn a_gaussian_has_odd_sides_and_a_positive_sigma() -> Outcome {
    for device in devices() {
        let (source, mut out) = (image(&device)?, image(&device)?);
        let mut blur =
            |window, sigma| source.gaussian_blur_into(&mut out, window, sigma, Replicate);
        for window in [size(4, 3), size(3, 4)] {
            assert_fails(
                blur(window, 1.0),
                InvalidArgument,
                &["gaussian_blur_into", "odd", "4"],
            );
        }
        for sigma in [0.0, -1.0, f64::NAN, f64::INFINITY] {
            assert_fails(
                blur(size(3, 3), sigma),
                InvalidArgument,
                &[&format!("sigma is {sigma}")],
            );
        }
    }
    Ok(())
}

#[test]
fn the_output_has_the_same_size_and_channels() -> Outcome {
    for device in devices() {
        for (size, channels, quote) in [(size(3, 4), 1, "3x4"), (size(4, 3), 2, "2 channels")] {
            let mut out = Image::<i16>::zeros(&device, size, channels)?;
            assert_fails(
                image(&device)?.sobel_x_into(&mut out, Replicate),
                Shape,
                &["sobel_x_into", "4x3", quote],
            );
        }
    }
    Ok(())
}

#[test]
fn both_images_are_on_one_device() -> Outcome {
    for gpu in gpus() {
        let (mut here, mut there) = (image(&Device::cpu())?, image(&gpu)?);
        assert_fails(
            here.sobel_y_into(&mut there, Replicate),
            DeviceMismatch,
            &["sobel_y_into"],
        );
        assert_fails(
            there.sobel_y_into(&mut here, Replicate),
            DeviceMismatch,
            &["sobel_y_into"],
        );
    }
    Ok(())
}

#[test]
fn an_empty_image_is_no_error() -> Outcome {
    for device in devices() {
        for (empty, border) in [size(0, 0), size(0, 3), size(3, 0), size(0, 1)]
            .into_iter()
            .zip(BORDERS)
        {
            let source = Image::<u8>::zeros(&device, empty, 3)?;
            let mut out = Image::<f32>::zeros(&device, empty, 3)?;
            source.box_blur_into(&mut out, size(3, 3), border)?;
            assert!(out.to_vec()?.is_empty());
        }
    }
    Ok(())
}
