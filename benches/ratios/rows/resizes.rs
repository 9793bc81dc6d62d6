//! Resizes of batches and lists, and a warp.

use anyhow::Result;
use ironwarp::Interpolation::{self, Bilinear, CatmullRom, Triangle};
use ironwarp::prelude::*;
use ironwarp::{Border, ImageView, resize_normalize_planar_all_into};

use super::frames::{UHD, size};
use crate::bench::Bench;
use crate::check::{self, Within};
use crate::contest::Contest;
use crate::photo::{Photo, ROUNDED, beside_the_copy_rate, check_bytes, whole};
use crate::row::Group::Images;
use crate::row::peer::*;
use crate::row::{Row, Timing};

/// These are in the scripts too.
const INPUT: [usize; 2] = [224; 2];
const FRAMES: usize = 16;
const CROPS: [usize; 3] = [128, 400, 328];
const WARPED: usize = 8192;
const DEGREES: f64 = 30.0;
const MEAN: [f64; 3] = [123.675, 116.28, 103.53];
const DEVIATION: [f64; 3] = [58.395, 57.12, 57.375];

pub fn rows() -> Vec<Row> {
    let shrinking = |key: &str, kind| {
        Row::new(
            Images,
            format!("shrink-{key}"),
            format!("`{kind:?}`, 16 4K RGB frames to 224²"),
            move |bench| resize(bench, FRAMES, [UHD, INPUT], 3, kind),
        )
    };
    let cropping = |key: &str, kind| {
        Row::new(
            Images,
            format!("crops-{key}"),
            format!("`{kind:?}`, 128 crops of 328² to normalised planar 224²"),
            move |bench| crops(bench, kind),
        )
    };
    let enlarging = |key: &str, channels| {
        let measure = move |bench: &Bench| {
            beside_the_copy_rate(
                bench,
                resize(bench, 1, [[4096; 2], [8192; 2]], channels, Bilinear)?,
            )
        };
        Row::new(
            Images,
            format!("enlarge-{key}"),
            format!("`Bilinear`, 4096² to 8192², {key}"),
            measure,
        )
        .target(0.4, COPY_RATE)
    };
    vec![
        shrinking("triangle", Triangle).target(20.0, PYTORCH),
        shrinking("cubic", CatmullRom).target(20.0, PYTORCH),
        cropping("bilinear", Bilinear).target(1.0, TORCH_COMPILE),
        cropping("triangle", Triangle).target(1.0, TORCH_COMPILE),
        enlarging("grey", 1),
        enlarging("RGB", 3),
        Row::new(Images, "warp", "Bilinear turn by 30°, 8192²", warp)
            .target(1.3, NPP)
            .target(8.0, CUPY),
    ]
}

fn resize(
    bench: &Bench,
    images: usize,
    sizes: [[usize; 2]; 2],
    channels: usize,
    kind: Interpolation,
) -> Result<Timing> {
    let [from, to] = sizes.map(|sides| size(bench, sides));
    let photo = Photo::new(&bench.device, [images, from.height, from.width, channels])?;
    let (source, out) = (
        photo.all()?,
        Image::zeros_batch(&bench.device, images, to, channels)?,
    );
    Contest::new(bench, photo.batch.len() + out.as_array().len(), out)
        .ours(|out| source.resize_into(out, kind))
        .run(|out| {
            check_bytes(out, ROUNDED, |index| {
                photo.resized(index, whole(from), to, kind)
            })
        })
}

fn crops(bench: &Bench, kind: Interpolation) -> Result<Timing> {
    let ([count, side, crop], to) = (
        [CROPS[0], bench.side(CROPS[1]), bench.side(CROPS[2])],
        size(bench, INPUT),
    );
    let photo = Photo::new(&bench.device, [count, side, side, 3])?;
    let region = |nth: usize| Rect {
        x: nth % (side - crop),
        y: 7 * nth % (side - crop),
        width: crop,
        height: crop,
    };
    let list: Vec<ImageView<'_, u8>> = (0..count)
        .map(|nth| Ok(photo.nth(nth)?.roi(region(nth))?))
        .collect::<Result<_>>()?;
    let out = bench.output::<f32>([count, 3, to.height, to.width])?;
    Contest::new(bench, 3 * count * crop * crop + 4 * out.len(), out)
        .ours(|out| resize_normalize_planar_all_into(&list, out, kind, &MEAN, &DEVIATION))
        .run(|out| {
            check::elements(out, Within::Absolute(1e-4), |i| {
                Ok(
                    (photo.resized(&[i[0], i[2], i[3], i[1]], region(i[0]), to, kind) - MEAN[i[1]])
                        / DEVIATION[i[1]],
                )
            })
        })
}

/// NPP writes nothing where the source does not reach, so only the middle is checked.
fn warp(bench: &Bench) -> Result<Timing> {
    let (side, (sine, cosine)) = (bench.side(WARPED), DEGREES.to_radians().sin_cos());
    let (photo, middle) = (
        Photo::new(&bench.device, [1, side, side, 1])?,
        (side - 1) as f64 / 2.0,
    );
    let matrix = [
        [cosine, sine, middle * (1.0 - cosine - sine)],
        [-sine, cosine, middle * (1.0 - cosine + sine)],
    ];
    let (source, out) = (
        photo.nth(0)?,
        Image::zeros(&bench.device, size(bench, [WARPED; 2]), 1)?,
    );
    Contest::new(bench, 2 * side * side, out)
        .ours(|out| source.warp_affine_into(out, matrix, Bilinear, Border::Constant(0.0)))
        .peer(NPP, |out| bench.npp()?.warp_affine(&source, out, &matrix))
        .run(|out| {
            let inner = out.roi(Rect {
                x: side / 4,
                y: side / 4,
                width: side / 2,
                height: side / 2,
            })?;
            check::elements(&inner.as_array(), Within::Absolute(1.5), |i| {
                let [y, x] = [i[0], i[1]].map(|at| (at + side / 4) as f64 - middle);
                let [y, x] = [
                    sine * x + cosine * y + middle,
                    cosine * x - sine * y + middle,
                ];
                let at = |down: f64, across: f64| {
                    let [row, column] = [y.floor() + down, x.floor() + across];
                    (1.0 - (row - y).abs())
                        * (1.0 - (column - x).abs())
                        * photo.at(0, [row as isize, column as isize], 0)
                };
                Ok(at(0.0, 0.0) + at(0.0, 1.0) + at(1.0, 0.0) + at(1.0, 1.0))
            })
        })
}
