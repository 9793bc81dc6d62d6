//! Scale and bias over pitched images.

use ironwarp::ErrorKind::{InvalidArgument, OutOfBounds, Shape};
use ironwarp::prelude::*;
use ironwarp::{Pixel, f16};

use crate::image::harness::{region, scaled, size};
use test_support::{Outcome, Random, Sample, assert_bits, assert_fails, devices, for_types};

/// The positions of a region's samples in a packed image of this width.
fn positions(region: Rect, width: usize, channels: usize) -> impl Iterator<Item = usize> {
    let starts =
        (region.y..region.y + region.height).map(move |y| (y * width + region.x) * channels);
    starts.flat_map(move |start| start..start + region.width * channels)
}

fn between_regions<T: Sample + Pixel, U: Sample + Pixel>() -> Outcome {
    // Source and target sizes, channels, the region's size, and its column in each.
    let cases = [
        (size(128, 9), size(128, 9), 1, size(128, 9), 0, 0),
        (size(301, 9), size(270, 12), 3, size(261, 7), 1, 6),
    ];
    for device in devices() {
        for (from, to, channels, extent, from_x, to_x) in cases {
            let mut random = Random::new(11);
            let inputs = random.values::<T>(from.width * from.height * channels);
            let mut expected = random.values::<U>(to.width * to.height * channels);
            let source = Image::from_slice(&device, &inputs, from, channels)?;
            let mut target = Image::from_slice(&device, &expected, to, channels)?;
            let read = region(from_x, from.height - extent.height, extent);
            let written = region(to_x, (to.height - extent.height) / 2, extent);
            for (scale, bias) in [(0.5, 0.0), (-1.7, 100.1)] {
                source
                    .roi(read)?
                    .scale_bias_into(&mut target.roi_mut(written)?, scale, bias)?;
                for (i, o) in positions(read, from.width, channels)
                    .zip(positions(written, to.width, channels))
                {
                    expected[o] = scaled(inputs[i], scale, bias);
                }
                let case = format!(
                    "{} {read:?} * {scale} + {bias} to {written:?} on {device}",
                    T::NAME
                );
                assert_bits(&target.to_vec()?, &expected, case);
            }
        }
    }
    Ok(())
}

fn to_and_from_floats<T: Sample + Pixel>() -> Outcome {
    between_regions::<T, f32>()?;
    between_regions::<f32, T>()
}
for_types!(to_and_from_floats: u8 u16 i16 f16 f32 f64);

#[test]
fn between_narrow_and_wide_types() -> Outcome {
    between_regions::<u16, u8>()?;
    between_regions::<f64, i16>()?;
    between_regions::<u8, f16>()
}

fn in_place_at_every_width<T: Sample + Pixel>() -> Outcome {
    for device in devices() {
        for width in [0, 1, 3, 4, 5, 15, 16, 17, 127, 128, 129, 1025] {
            let mut expected = Random::new(12).values::<T>(width * 5);
            let mut image = Image::from_slice(&device, &expected, size(width, 5), 1)?;
            for part in [
                region(0, 0, image.size()),
                region(width / 3, 1, size(width / 2, 3)),
            ] {
                image.roi_mut(part)?.scale_bias(1.5, -2.0)?;
                positions(part, width, 1)
                    .for_each(|i| expected[i] = scaled(expected[i], 1.5, -2.0));
                assert_bits(
                    &image.to_vec()?,
                    &expected,
                    format!("{part:?} of width {width} on {device}"),
                );
            }
        }
    }
    Ok(())
}
for_types!(in_place_at_every_width: u8 f32 f64);

/// All of an image's memory, padding included.
fn memory_of(image: &Image<u8>) -> Vec<u8> {
    let len = image.pitch_bytes() * image.size().height;
    image.device().synchronize().unwrap();
    #[cfg(feature = "cuda")]
    if let Some(stream) = image.device().cuda_stream() {
        use cust::sys::{self, CUresult::CUDA_SUCCESS};
        let (mut context, mut bytes) = (std::ptr::null_mut(), vec![0u8; len]);
        // SAFETY: an image owns `height` whole pitches, here in the context of its stream.
        let statuses = unsafe {
            [
                sys::cuStreamGetCtx(stream.cast(), &raw mut context),
                sys::cuCtxPushCurrent_v2(context),
                sys::cuMemcpyDtoH_v2(bytes.as_mut_ptr().cast(), image.as_ptr() as u64, len),
                sys::cuCtxPopCurrent_v2(&raw mut context),
            ]
        };
        assert_eq!(statuses, [CUDA_SUCCESS; 4]);
        return bytes;
    }
    // SAFETY: an image owns `height` whole pitches, here on the host.
    unsafe { std::slice::from_raw_parts(image.as_ptr(), len) }.to_vec()
}

#[test]
fn padding_is_never_written() -> Outcome {
    for device in devices() {
        for width in [3, 43, 333] {
            let source = Image::from_slice(&device, &vec![1.0f32; width * 12], size(width, 4), 3)?;
            let mut image = Image::<u8>::zeros(&device, source.size(), 3)?;
            assert_ne!(source.pitch_bytes(), image.pitch_bytes());
            image.fill(9)?;
            source.scale_bias_into(&mut image, 5.0, 1.0)?;
            image.scale_bias(2.0, 1.0)?;
            let row = [
                vec![13; width * 3],
                vec![0; image.pitch_bytes() - width * 3],
            ]
            .concat();
            assert_bits(
                &memory_of(&image),
                &row.repeat(4),
                format!("width {width} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn more_than_65535_rows() -> Outcome {
    let values: Vec<f32> = (0..70_001 * 5).map(|i| i as f32).collect();
    let expected: Vec<f32> = values.iter().map(|x| x * 2.0 + 1.0).collect();
    for device in devices() {
        let mut image = Image::from_slice(&device, &values, size(5, 70_001), 1)?;
        image.scale_bias(2.0, 1.0)?;
        assert_bits(&image.to_vec()?, &expected, &device);
    }
    Ok(())
}

#[test]
fn pixels_round_half_to_even_and_clamp() -> Outcome {
    let values = [0.5f32, 1.5, 2.5, 254.5, 255.5, -3.0, 1e9, f32::NAN];
    for device in devices() {
        let mut out = Image::<u8>::zeros(&device, size(8, 1), 1)?;
        Image::from_slice(&device, &values, size(8, 1), 1)?.scale_bias_into(&mut out, 1.0, 0.0)?;
        assert_bits(&out.to_vec()?, &[0, 2, 2, 254, 255, 0, 255, 0], &device);
    }
    Ok(())
}

#[test]
fn bad_sizes_and_regions() -> Outcome {
    for device in devices() {
        let source = Image::<f32>::zeros(&device, size(64, 32), 1)?;
        let mut turned = Image::<f32>::zeros(&device, size(32, 64), 1)?;
        assert_fails(
            source.scale_bias_into(&mut turned, 1.0, 1.0),
            Shape,
            &["64x32", "32x64"],
        );
        assert_bits(&turned.to_vec()?, &[0.0; 2048], &device);
        assert_fails(
            source.roi(region(60, 0, size(5, 1))),
            OutOfBounds,
            &["roi", "x 60", "64x32"],
        );
        assert_fails(
            turned.roi_mut(region(1, usize::MAX, size(1, 2))),
            OutOfBounds,
            &["roi_mut"],
        );
        assert_fails(
            Image::<u8>::zeros(&device, size(1, 1), 5),
            InvalidArgument,
            &["5"],
        );
        assert_fails(
            Image::from_slice(&device, &[0u8; 7], size(2, 2), 2),
            Shape,
            &["2x2", "8", "7"],
        );
    }
    Ok(())
}
