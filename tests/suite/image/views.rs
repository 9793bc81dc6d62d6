//! Pitches, regions, copies, and images as arrays.

use ironwarp::prelude::*;
use ironwarp::{ImageView, ImageViewMut};

use crate::image::harness::{Picture, Report, region, size};
use test_support::{Outcome, assert_bits, devices};

#[test]
fn a_filled_region_sums_to_its_area() -> Outcome {
    for device in devices() {
        let mut image = Image::<u8>::zeros(&device, size(16, 8), 1)?;
        image.roi_mut(region(5, 2, size(7, 3)))?.fill(9)?;
        assert_eq!(image.as_array().sum()?, 189, "{device}");
    }
    Ok(())
}

#[test]
fn rounding_and_clamping_to_bytes() -> Outcome {
    for device in devices() {
        let mut bytes = Image::from_vec(&device, vec![1u8, 3, 5, 255], size(4, 1), 1)?;
        bytes.scale_bias(0.5, 0.0)?;
        assert_bits(&bytes.to_vec()?, &[0, 2, 2, 128], &device);
        let mut three = bytes.roi_mut(region(1, 0, size(3, 1)))?;
        Image::from_slice(&device, &[-1.0, 300.0, f32::NAN], size(3, 1), 1)?
            .convert_into(&mut three)?;
        assert_bits(&three.to_vec()?, &[0, 255, 0], &device);
    }
    Ok(())
}

#[test]
fn host_rows_keep_their_pitch_across_devices() -> Outcome {
    let mut report = Report::default();
    for device in devices() {
        for (width, pitch, other_pitch) in [(5, 16, 17), (333, 1001, 1024)] {
            // The last row has no padding.
            let samples: Vec<u8> = (0..3 * pitch + 3 * width)
                .map(|i| (i % 101) as u8)
                .collect();
            let mut image =
                ImageView::from_slice(&samples, size(width, 4), 3, pitch)?.to_device(&device)?;
            image.scale_bias(2.0, 1.0)?;
            let mut out = vec![250u8; 3 * other_pitch + 3 * width];
            let mut view = ImageViewMut::from_slice(&mut out, image.size(), 3, other_pitch)?;
            assert_eq!(view.pitch_bytes(), other_pitch);
            view.copy_from(&image)?;
            let expected = |i: usize| match (i / other_pitch, i % other_pitch) {
                (y, x) if x < 3 * width => 2 * samples[y * pitch + x] + 1,
                _ => 250,
            };
            let expected: Vec<u8> = (0..out.len()).map(expected).collect();
            report.compare(format!("width {width} on {device}"), Ok(out), &expected);
        }
    }
    Ok(())
}

#[test]
fn images_and_arrays_share_their_samples() -> Outcome {
    for device in devices() {
        let mut array = Array::<f32>::arange(&device, 0.0, 12.0, 1.0)?.into_shape([3, 4])?;
        let mut image = ImageViewMut::from_array(array.slice_axis_mut(1, 1..3)?)?;
        assert_eq!(
            (image.size(), image.channels(), image.pitch_bytes()),
            (size(2, 3), 1, 16)
        );
        image.as_array_mut().update(|x| x * 2.0)?;
        image
            .roi_mut(region(0, 2, size(2, 1)))?
            .into_array_mut()
            .fill(-1.0)?;
        assert_bits(
            &array.to_vec()?,
            &[
                0.0, 2.0, 4.0, 3.0, 4.0, 10.0, 12.0, 7.0, 8.0, -1.0, -1.0, 11.0,
            ],
            &device,
        );
        let row = ImageView::from_array(array.reshape([1, 4, 3])?)?;
        assert_eq!((row.pitch_bytes(), row.as_ptr()), (48, array.as_ptr()));
    }
    Ok(())
}

#[test]
fn a_vector_is_not_copied_on_the_cpu() -> Outcome {
    let samples = vec![0u16; 30];
    let first = samples.as_ptr();
    let image = Image::from_vec(&Device::cpu(), samples, size(5, 2), 3)?;
    assert_eq!((image.as_ptr(), image.pitch_bytes()), (first, 30));
    Ok(())
}

#[test]
fn the_rows_of_a_vector_stay_packed() -> Outcome {
    for device in devices() {
        let image = Image::from_vec(&device, (0..30u16).collect(), size(5, 2), 3)?;
        assert_eq!(image.pitch_bytes(), 30);
        assert_eq!(image.as_array().reshape([30])?.get([17])?, 17);
    }
    Ok(())
}

#[test]
fn huge_columns_and_rows() -> Outcome {
    let mut report = Report::default();
    for extent in [size(1, 3_000_000), size(3_000_000, 1)] {
        let a = Picture::<u8>::random(extent, 3, 9);
        let expected = a.map(|x, c| x.saturating_add(c as u8 + 1));
        for device in devices() {
            let mut image = a.on(&device)?;
            image.scale_bias(1.0, 1.0)?;
            image.scale_bias_channels(&[1.0; 3], &[0.0, 1.0, 2.0])?;
            report.compare(
                format!("{extent} on {device}"),
                image.to_vec(),
                &expected.samples,
            );
        }
    }
    Ok(())
}
