//! Batches and lists, beside their images one by one.

use ironwarp::ColorRange::Full;
use ironwarp::ColorStandard::Bt601;
use ironwarp::ErrorKind::{OutOfBounds, Shape};
use ironwarp::Interpolation::{Area, Bilinear, CatmullRom, Nearest, Triangle};
use ironwarp::prelude::*;
use ironwarp::{
    Border, Flip, Graph, ImageView, ImageViewMut, Turn, resize_normalize_planar_all_into,
};
use test_support::{Outcome, Random, assert_bits, assert_fails, devices};

use super::harness::{Picture, region, size};

type Operation = fn(ImageView<'_, u8>, &mut ImageViewMut<'_, u8>) -> Outcome;

const OWN: Size = Size {
    width: 38,
    height: 10,
};
const STATISTICS: [[f64; 3]; 2] = [[120.0, 110.0, 100.0], [58.0, 57.0, 56.0]];

#[test]
fn every_operation_takes_a_batch() -> Outcome {
    let operations: [(usize, Size, usize, Operation); 15] = [
        (3, OWN, 3, |from, to| from.scale_bias_into(to, 0.5, 3.0)),
        (3, OWN, 3, |from, to| {
            from.scale_bias_channels_into(to, &[0.5, 1.0, 2.0], &[1.0; 3])
        }),
        (3, OWN, 3, |from, to| {
            from.select_channels_into(to, &[2, 0, 1])
        }),
        (3, OWN, 1, |from, to| from.gray_into(to, Bt601)),
        (2, OWN, 3, |from, to| from.yuyv_to_rgb_into(to, Bt601, Full)),
        (1, OWN, 3, |from, to| {
            let halved = [
                &from.as_array().shape()[..from.as_array().rank() - 3],
                &[5, 19, 2],
            ]
            .concat();
            let chroma = from
                .roi(region(0, 0, size(38, 5)))?
                .as_array()
                .reshape(halved)?;
            from.nv12_to_rgb_into(to, &ImageView::from_array(chroma)?, Bt601, Full)
        }),
        (4, OWN, 4, |from, to| from.flip_into(to, Flip::Horizontal)),
        (3, size(10, 38), 3, |from, to| {
            from.rotate_into(to, Turn::Clockwise)
        }),
        (3, size(50, 21), 3, |from, to| {
            from.resize_into(to, Bilinear)
        }),
        (2, size(9, 4), 2, |from, to| {
            from.resize_into(to, CatmullRom)
        }),
        (1, OWN, 1, |from, to| {
            from.gaussian_blur_into(to, size(5, 5), 1.0, Border::Reflect)
        }),
        (1, OWN, 1, |from, to| {
            from.box_blur_into(to, size(71, 3), Border::Reflect)
        }),
        (2, OWN, 2, |from, to| {
            from.erode_into(to, size(3, 301), Border::Replicate)
        }),
        (3, OWN, 3, |from, to| {
            from.median_into(to, size(3, 3), Border::Replicate)
        }),
        (3, size(20, 9), 3, |from, to| {
            from.warp_affine_into(
                to,
                [[0.9, 0.2, 1.0], [-0.1, 1.1, 0.0]],
                Bilinear,
                Border::Reflect,
            )
        }),
    ];
    for device in devices() {
        for (nth, (channels, to, out_channels, operation)) in operations.into_iter().enumerate() {
            let all = Array::from_vec(
                &device,
                Random::new(1).patterns::<u8>(3 * 12 * 41 * channels),
            )?
            .into_shape([3, 12, 41, channels])?;
            let batch = ImageView::from_array(all.flip(0)?)?.roi(region(1, 2, OWN))?;
            let (mut together, mut alone) = (
                Image::zeros_batch(&device, 3, to, out_channels)?,
                Image::zeros(&device, to, out_channels)?,
            );
            operation(batch, &mut together.view_mut())?;
            for image in 0..3 {
                operation(
                    ImageView::from_array(batch.as_array().index_axis(0, image)?)?,
                    &mut alone.view_mut(),
                )?;
                assert!(
                    together.as_array().index_axis(0, image)?.to_vec()? == alone.to_vec()?,
                    "operation {nth}, image {image}, on {device}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn statistics_and_copies_cover_a_batch() -> Outcome {
    for (device, height) in devices()
        .iter()
        .flat_map(|device| [2, 100].map(|height| (device, height)))
    {
        let tall = Picture::<u8>::moderate(size(5, 3 * height), 3)
            .map(|sample, _| f32::from(sample))
            .on(device)?;
        let batch = ImageView::from_array(tall.as_array().reshape([3, height, 5, 3])?)?
            .to_device(device)?;
        assert_eq!(
            (batch.batch_len(), batch.to_vec()?),
            (Some(3), tall.to_vec()?)
        );
        assert_eq!(
            (batch.channel_max()?, batch.channel_mean()?),
            (tall.channel_max()?, tall.channel_mean()?)
        );
        assert!((batch.channel_std()?[1] - tall.channel_std()?[1]).abs() < 1e-10);
    }
    Ok(())
}

#[test]
fn a_list_gives_what_each_of_its_images_does() -> Outcome {
    let [mean, std] = &STATISTICS;
    for device in devices() {
        let frame = Picture::<u8>::moderate(size(260, 150), 3).on(&device)?;
        for (len, interpolation) in [(1, Area), (7, Nearest), (128, Bilinear), (140, Triangle)] {
            let crops = Vec::from_iter((0..len).map(|nth| {
                frame
                    .roi(region(
                        nth % 50,
                        nth % 9,
                        size(1 + nth * 37 % 200, 1 + nth * 11 % 140),
                    ))
                    .unwrap()
            }));
            let (mut together, mut alone) = (
                Array::<f32>::zeros(&device, [len, 3, 9, 12])?,
                Array::<f32>::zeros(&device, [len, 3, 9, 12])?,
            );
            resize_normalize_planar_all_into(&crops, &mut together, interpolation, mean, std)?;
            for (nth, crop) in crops.iter().enumerate() {
                crop.resize_normalize_planar_into(
                    &mut alone.index_axis_mut(0, nth)?,
                    interpolation,
                    mean,
                    std,
                )?;
            }
            assert_bits(
                &together.to_vec()?,
                &alone.to_vec()?,
                format!("{len} by {interpolation:?} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn a_graph_keeps_weights_that_are_too_many_for_parameters() -> Outcome {
    for device in devices() {
        let picture = Picture::<f32>::moderate(size(20, 3), 1);
        let blur = |from: &Image<f32>, to: &mut Image<f32>| {
            from.gaussian_blur_into(to, size(401, 9), 50.0, Border::Reflect)
        };
        let mut graph = Graph::new(
            &device,
            (
                Image::zeros(&device, picture.size, 1)?,
                Image::zeros(&device, picture.size, 1)?,
            ),
        );
        graph.capture(|(from, to)| blur(from, to))?;
        graph.arrays_mut().0.copy_from(&picture.on(&device)?)?;
        graph.replay()?;
        let mut expected = picture.on(&device)?;
        blur(&picture.on(&device)?, &mut expected)?;
        assert_bits(&graph.arrays().1.to_vec()?, &expected.to_vec()?, &device);
    }
    Ok(())
}

#[test]
fn what_does_not_match_is_named_and_nothing_is_written() -> Outcome {
    let [mean, std] = &STATISTICS;
    for device in devices() {
        let (batch, one) = (
            Image::<u8>::zeros_batch(&device, 2, OWN, 3)?,
            Image::<u8>::zeros(&device, OWN, 3)?,
        );
        let (mut three, mut planes) = (
            Image::<u8>::zeros_batch(&device, 3, OWN, 3)?,
            Array::full(&device, [2, 3, 1, 1], 5f32)?,
        );
        three.fill(5)?;
        assert_fails(
            batch.resize_into(&mut three, Area),
            Shape,
            &["resize_into", "a batch of 3", "a batch of 2"],
        );
        assert_fails(
            one.scale_bias_into(&mut three, 1.0, 0.0),
            Shape,
            &["a batch of 3", "one image"],
        );
        assert_fails(batch.roi(region(1, 0, OWN)), OutOfBounds, &["outside"]);
        let (grey, empty) = (
            Image::zeros(&device, OWN, 1)?,
            one.roi(region(0, 0, size(0, 3)))?,
        );
        let lists = [
            (vec![one.view()], "[2, 3, 1, 1]"),
            (vec![one.view(), grey.view()], "image 1"),
            (vec![batch.view(), one.view()], "image 0"),
            (vec![one.view(), empty], "image 1"),
        ];
        for (list, quote) in lists {
            assert_fails(
                resize_normalize_planar_all_into(&list, &mut planes, Area, mean, std),
                Shape,
                &["resize_normalize_planar_all_into", quote],
            );
        }
        resize_normalize_planar_all_into(
            &[one.view()][..0],
            &mut planes.slice_mut(..0)?,
            Area,
            mean,
            std,
        )?;
        assert_eq!(
            (three.channel_min()?, planes.to_vec()?),
            (Some(vec![5; 3]), vec![5.0; 6])
        );
    }
    Ok(())
}
