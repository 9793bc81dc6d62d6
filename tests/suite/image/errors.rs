//! Bad input is refused, with its values, before anything is written. Empty images are not bad.

use ironwarp::ColorRange::Full;
use ironwarp::ColorStandard::Bt601;
use ironwarp::ErrorKind::{DeviceMismatch, InvalidArgument, OutOfBounds, Shape, TooLarge};
use ironwarp::Interpolation::{Bilinear, Nearest};
use ironwarp::prelude::*;
use ironwarp::{Flip, ImageView, ImageViewMut, Turn};

use crate::image::harness::size;
use test_support::{Outcome, assert_bits, assert_fails, devices, gpus};

#[test]
fn bad_pitches_and_layouts() -> Outcome {
    let mut samples = [0.0f32; 24];
    let view = |pitch| ImageView::from_slice(&samples, size(4, 3), 1, pitch);
    assert_fails(
        view(12),
        InvalidArgument,
        &["from_slice", "12", "below the row's size", "16"],
    );
    assert_fails(view(18), InvalidArgument, &["18", "not a multiple", "4"]);
    assert_fails(view(44), OutOfBounds, &["too short", "26", "24"]);
    assert_fails(view(usize::MAX - 3), TooLarge, &["pitch"]);
    assert_eq!(view(40)?.pitch_bytes(), 40);
    let array = ArrayView::from(&samples[..]).reshape([2, 4, 3])?;
    for strided in [
        array.flip(0)?,
        array.flip(2)?,
        array.slice_axis(2, ..2)?,
        array.slice(..1)?.broadcast([2, 4, 3])?,
    ] {
        assert_fails(
            ImageView::from_array(strided),
            InvalidArgument,
            &["from_array", "strides"],
        );
    }
    assert_fails(
        ImageView::from_array(array.reshape([24])?),
        Shape,
        &["[24]"],
    );
    assert_fails(
        ImageView::from_array(array.reshape([2, 2, 6])?),
        InvalidArgument,
        &["channels", "6"],
    );
    assert_fails(
        ImageViewMut::from_slice(&mut samples, size(4, 3), 1, 0),
        InvalidArgument,
        &["below"],
    );
    Ok(())
}

#[test]
fn bad_arguments() -> Outcome {
    for device in devices() {
        let image = |width, height, channels| {
            Image::from_vec(
                &device,
                vec![1u8; width * height * channels],
                size(width, height),
                channels,
            )
        };
        let (rgb, row, grey) = (image(5, 4, 3)?, image(5, 1, 3)?, image(5, 4, 1)?);
        let out = &mut Image::<u8>::zeros(&device, size(5, 4), 3)?;
        let planes = &mut Array::<f32>::zeros(&device, [3, 4, 5])?;
        let table = Array::<u8>::zeros(&device, [255])?;

        // None of these broadcasts.
        assert_fails(
            row.convert_into(out),
            Shape,
            &["convert_into", "5x4", "5x1"],
        );
        assert_fails(
            grey.clamp_into(out, 0, 9),
            Shape,
            &["clamp_into", "3 channels"],
        );
        assert_fails(
            rgb.abs_diff_into(out, &row),
            Shape,
            &["abs_diff_into", "5x1"],
        );
        assert_fails(
            rgb.weighted_sum_into(out, &grey, [1.0; 2], 0.0),
            Shape,
            &["weighted_sum_into"],
        );
        assert_fails(out.copy_from(&row), Shape, &["copy_from", "5x1"]);
        assert_fails(row.flip_into(out, Flip::Vertical), Shape, &["flip_into"]);
        assert_fails(row.planar_into(planes), Shape, &["[3, 1, 5]", "[3, 4, 5]"]);
        assert_fails(
            grey.resize_into(out, Nearest),
            Shape,
            &["resize_into", "channels"],
        );

        assert_fails(out.clamp(9, 3), InvalidArgument, &["clamp", "9 to 3"]);
        assert_fails(
            out.fill_channels(&[1, 2]),
            Shape,
            &["fill_channels", "3", "[1, 2]"],
        );
        assert_fails(
            out.scale_bias_channels(&[1.0; 3], &[]),
            Shape,
            &["bias", "[]"],
        );
        assert_fails(
            rgb.look_up_into(out, &table),
            Shape,
            &["look_up_into", "[256]", "[255]"],
        );
        assert_fails(
            rgb.select_channels_into(out, &[0, 3, 1]),
            OutOfBounds,
            &["channel 3"],
        );
        assert_fails(
            rgb.select_channels_into(out, &[]),
            Shape,
            &["select_channels_into"],
        );
        assert_fails(
            rgb.rotate_into(out, Turn::Clockwise),
            Shape,
            &["5x4", "4x5"],
        );
        assert_fails(grey.gray_into(out, Bt601), Shape, &["3 or 4", "not 1"]);
        assert_fails(
            grey.nv12_to_rgb_into(out, &image(2, 2, 2)?, Bt601, Full),
            Shape,
            &["chroma", "2x2", "3x2"],
        );
        assert_fails(
            image(5, 4, 2)?.yuyv_to_rgb_into(out, Bt601, Full),
            Shape,
            &["5 is odd"],
        );
        assert_fails(
            rgb.normalize_planar_into(planes, &[0.0; 3], &[1.0, 0.0, 1.0]),
            InvalidArgument,
            &["[1.0, 0.0, 1.0]"],
        );
        assert_fails(
            grey.resize_normalize_planar_into(planes, Nearest, &[0.0], &[1.0]),
            Shape,
            &["[3, 4, 5]"],
        );
        assert_fails(
            image(0, 4, 3)?.resize_into(out, Bilinear),
            Shape,
            &["0x4", "no pixels"],
        );
        assert_bits(&out.to_vec()?, &[0; 60], &device);
        assert_bits(&planes.to_vec()?, &[0.0; 60], &device);
    }
    Ok(())
}

#[test]
fn empty_images_are_valid() -> Outcome {
    for device in devices() {
        for extent in [size(0, 3), size(4, 0)] {
            let image = |channels| Image::<u8>::from_vec(&device, Vec::new(), extent, channels);
            let (rgb, out) = (image(3)?, &mut image(3)?);
            out.fill_channels(&[1, 2, 3])?;
            rgb.resize_into(out, Bilinear)?;
            rgb.select_channels_into(out, &[2, 1, 0])?;
            rgb.gray_into(&mut image(1)?, Bt601)?;
            image(2)?.yuyv_to_rgb_into(out, Bt601, Full)?;
            image(4)?.rotate_into(&mut image(4)?, Turn::Half)?;
            out.look_up(&Array::zeros(&device, [3, 256])?)?;
            assert!(out.to_device(&Device::cpu())?.to_vec()?.is_empty());
        }
    }
    Ok(())
}

#[test]
fn devices_are_never_mixed() -> Outcome {
    for gpu in gpus() {
        for (here, there) in [(&gpu, &Device::cpu()), (&Device::cpu(), &gpu)] {
            let image =
                |device, side, channels| Image::<u8>::zeros(device, size(side, side), channels);
            let (far, out) = (image(there, 2, 3)?, &mut image(here, 2, 3)?);
            let planes = &mut Array::<f32>::zeros(here, [3, 2, 2])?;
            for result in [
                far.convert_into(out),
                far.resize_into(out, Bilinear),
                far.flip_into(out, Flip::Vertical),
                far.resize_normalize_planar_into(planes, Nearest, &[0.0; 3], &[1.0; 3]),
                out.look_up(&Array::zeros(there, [256])?),
                image(here, 2, 1)?.nv12_to_rgb_into(out, &image(there, 1, 2)?, Bt601, Full),
                image(there, 2, 2)?.yuyv_to_rgb_into(out, Bt601, Full),
            ] {
                assert_fails(result, DeviceMismatch, &["cpu", "cuda:"]);
            }
        }
    }
    Ok(())
}

#[test]
fn sizes_and_constants_that_overflow() -> test_support::Outcome {
    use ironwarp::ErrorKind::{InvalidArgument, TooLarge};

    use crate::image::harness::size;
    use test_support::{assert_fails, devices};

    for device in devices() {
        assert_fails(
            Image::<f32>::zeros(&device, size(1 << 62, 0), 1),
            TooLarge,
            &["overflows"],
        );
        let (image, mut planes) = (
            Image::<u8>::zeros(&device, size(2, 1), 1)?,
            Array::<f32>::zeros(&device, [1, 1, 2])?,
        );
        assert_fails(
            image.normalize_planar_into(&mut planes, &[1.0], &[1e-40]),
            InvalidArgument,
            &["1e-40"],
        );
    }
    Ok(())
}
