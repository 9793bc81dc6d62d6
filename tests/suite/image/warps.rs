//! Affine and perspective warps, and remaps.

use ironwarp::ErrorKind::{InvalidArgument, Shape};
use ironwarp::Interpolation::{self, Area, Bilinear, CatmullRom, Lanczos3, Nearest, Triangle};
use ironwarp::prelude::*;
use ironwarp::{Border, Pixel};
use test_support::{Outcome, Sample, assert_fails, devices, for_types};

use super::harness::{BORDERS, Picture, Report, size};

const ALL: [Interpolation; 6] = [Nearest, Bilinear, Triangle, CatmullRom, Lanczos3, Area];

fn of_each_kind<T: Sample + Pixel>() -> Outcome {
    let (mut report, to) = (Report::default(), size(45, 38));
    for (nth, interpolation) in ALL.into_iter().enumerate() {
        let turn = nth + T::NAME.bytes().map(usize::from).sum::<usize>();
        let (picture, border) = (
            Picture::<T>::moderate(size(31, 22), 1 + turn % 4),
            BORDERS[(turn / 2) % 4],
        );
        let mut check = |name: &str,
                         position: &dyn Fn(f64, f64) -> [f64; 2],
                         operation: &dyn Fn(
            ironwarp::ImageView<'_, T>,
            &mut ironwarp::ImageViewMut<'_, T>,
        ) -> Outcome| {
            let expected = picture.raster().warped(to, position, interpolation, border);
            report.check_near(
                &format!("{name}, {interpolation:?}, {border:?}"),
                &picture,
                &expected,
                operation,
            );
        };
        match turn % 3 {
            0 => check(
                "affine",
                &|x, y| {
                    [
                        0.8 * (x - 9.03) + 0.6 * (y + 4.01),
                        0.8 * (y + 4.01) - 0.6 * (x - 9.03),
                    ]
                },
                &|source, out| {
                    source.warp_affine_into(
                        out,
                        [[0.8, -0.6, 9.03], [0.6, 0.8, -4.01]],
                        interpolation,
                        border,
                    )
                },
            ),
            1 => check(
                "perspective",
                &|x, y| [x, y].map(|own| own / (1.37 - 0.0113 * x - 0.0071 * y)),
                &|source, out| {
                    source.warp_perspective_into(
                        out,
                        [[1.37, 0.0, 0.0], [0.0, 1.37, 0.0], [0.0113, 0.0071, 1.0]],
                        interpolation,
                        border,
                    )
                },
            ),
            _ => check(
                "remap",
                &|x, y| [x * x / 16.0 - 40.0, y * 0.625 + x / 8.0],
                &|source, out| {
                    let [y, x] = [0, 1].map(|axis| {
                        Expr::axis_index(source.device(), [to.height, to.width], axis).cast::<f32>()
                    });
                    let columns = (x.slice(..1)?.square() / 16.0 - 40.0).eval()?;
                    source.remap_into(
                        out,
                        &columns,
                        &(y * 0.625 + x / 8.0).eval()?,
                        interpolation,
                        border,
                    )
                },
            ),
        }
    }
    Ok(())
}
for_types!(of_each_kind: u8 u16 i16 f16 f32 f64);

#[test]
fn a_quarter_turn_loses_no_edge_pixel() {
    let (mut report, picture) = (Report::default(), Picture::<u8>::moderate(size(37, 20), 3));
    let turned = Picture::from_fn(size(20, 37), 3, |x, y, channel| {
        picture.at(y, 19 - x, channel)
    });
    // As it is written by hand, and with the cosine that a right angle really gets.
    for (interpolation, cosine) in ALL
        .into_iter()
        .zip([0.0, std::f64::consts::FRAC_PI_2.cos()].into_iter().cycle())
    {
        report.check(
            &format!("{interpolation:?}"),
            &picture,
            &turned,
            &|source, out| {
                source.warp_affine_into(
                    out,
                    [[cosine, -1.0, 19.0], [1.0, cosine, 0.0]],
                    interpolation,
                    Border::Constant(0.0),
                )
            },
        );
    }
}

#[test]
fn a_border_of_weight_zero_has_no_effect() -> Outcome {
    for (device, interpolation) in devices()
        .iter()
        .flat_map(|device| ALL.map(|kind| (device, kind)))
    {
        let (image, mut out) = (
            Image::from_slice(device, &[1u8, 2, 3, 4], size(2, 2), 1)?,
            Image::<f32>::zeros(device, size(2, 2), 1)?,
        );
        image.warp_affine_into(
            &mut out,
            [[0.0, -1.0, 1.0], [1.0, 0.0, 0.0]],
            interpolation,
            Border::Constant(f64::NAN),
        )?;
        assert_eq!(out.to_vec()?, [3.0, 1.0, 4.0, 2.0], "{interpolation:?}");
    }
    Ok(())
}

#[test]
fn positions_that_are_far_or_not_finite_are_outside() -> Outcome {
    for (device, interpolation) in devices()
        .iter()
        .flat_map(|device| [Nearest, Bilinear, Lanczos3].map(|kind| (device, kind)))
    {
        let (image, mut out) = (
            Image::from_slice(device, &[9u8; 4], size(2, 2), 1)?,
            Image::<u8>::zeros(device, size(5, 1), 1)?,
        );
        let x = Array::from_slice(device, &[f32::NAN, f32::INFINITY, -1e30, 3e9, 1.0])?;
        for border in BORDERS {
            image.remap_into(&mut out, &x, &x, interpolation, border)?;
            assert_eq!(
                out.to_vec()?,
                if border == BORDERS[0] {
                    [7, 7, 7, 7, 9]
                } else {
                    [9; 5]
                }
            );
        }
        image.warp_affine_into(
            &mut out,
            [[1e-12, 0.0, 0.0], [0.0, 1e-12, 0.0]],
            interpolation,
            BORDERS[0],
        )?;
        assert_eq!(out.to_vec()?, [9, 7, 7, 7, 7]);
    }
    Ok(())
}

#[test]
fn bad_matrices_and_maps_are_named_and_nothing_is_written() -> Outcome {
    for device in devices() {
        let (image, mut out) = (
            Image::<u8>::zeros(&device, size(3, 2), 1)?,
            Image::from_slice(&device, &[5u8; 6], size(3, 2), 1)?,
        );
        for (matrix, quote) in [
            ([[1.0, 2.0, 0.0], [2.0, 4.0, 1.0]], "singular"),
            ([[0.1, 0.3, 0.0], [0.7, 2.1, 1.0]], "singular"),
            ([[0.0; 3]; 2], "singular"),
            ([[1.0, 0.0, f64::NAN], [0.0, 1.0, 0.0]], "not finite"),
        ] {
            assert_fails(
                image.warp_affine_into(&mut out, matrix, Bilinear, BORDERS[1]),
                InvalidArgument,
                &["warp_affine_into", quote, &format!("{matrix:?}")],
            );
        }
        let flat = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 1.0, 0.0]];
        assert_fails(
            image.warp_perspective_into(&mut out, flat, Bilinear, BORDERS[1]),
            InvalidArgument,
            &["singular"],
        );
        let (good, bad) = (
            Array::zeros(&device, [2, 3])?,
            Array::zeros(&device, [3, 2])?,
        );
        assert_fails(
            image.remap_into(&mut out, &bad, &good, Bilinear, BORDERS[1]),
            Shape,
            &["remap_into", "`x`", "[3, 2]"],
        );
        let empty = Image::<u8>::zeros(&device, size(0, 2), 1)?;
        assert_fails(
            empty.remap_into(&mut out, &good, &good, Bilinear, BORDERS[1]),
            Shape,
            &["no pixels"],
        );
        assert_eq!(out.to_vec()?, [5; 6]);
    }
    Ok(())
}
