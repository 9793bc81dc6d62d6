//! A 1080p RGB frame on one thread of the CPU, beside OpenCV.

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{Border, Filter, ImageView, Interpolation, Turn};

use super::filters::expected;
use crate::contest::Contest;
use crate::photo::{Photo, ROUNDED, check_bytes, whole};
use crate::row::Group::Cpu;
use crate::row::peer::OPENCV;
use crate::row::{Row, Timing};

/// These are in the script too.
const FRAME: Size = Size {
    width: 1920,
    height: 1080,
};
const SMALLER: Size = Size {
    width: 1280,
    height: 720,
};
const TURNED: Size = Size {
    width: FRAME.height,
    height: FRAME.width,
};
const WINDOW: Size = Size {
    width: 5,
    height: 5,
};
const GAUSSIAN: Filter<'_> = Filter::Gaussian(WINDOW, 1.1);

type Call = fn(ImageView<'_, u8>, &mut Image<u8>) -> ironwarp::Result<()>;
type Expected = fn(&Photo, &[usize]) -> f64;

pub fn rows() -> Vec<Row> {
    let row = |key: &str, work: &str, size, call: Call, expected: Expected| {
        Row::new(
            Cpu,
            format!("image-{key}"),
            format!("{work}, 1080p RGB, one thread"),
            move |_| {
                rayon::ThreadPoolBuilder::new()
                    .num_threads(1)
                    .build()?
                    .install(|| measure(size, call, expected))
            },
        )
    };
    let targeted = [
        row(
            "bgr",
            "RGB to BGR",
            FRAME,
            |from, to| from.select_channels_into(to, &[2, 1, 0]),
            |photo, i| photo.at(0, [i[1] as isize, i[2] as isize], 2 - i[3]),
        ),
        row(
            "resize",
            "Bilinear to 720p",
            SMALLER,
            |from, to| from.resize_into(to, Interpolation::Bilinear),
            |photo, i| photo.resized(i, whole(FRAME), SMALLER, Interpolation::Bilinear),
        ),
        row(
            "turn",
            "Quarter turn",
            TURNED,
            |from, to| from.rotate_into(to, Turn::Clockwise),
            |photo, i| photo.at(0, [(FRAME.height - 1 - i[2]) as isize, i[1] as isize], i[3]),
        ),
        row(
            "gaussian",
            "Gaussian 5x5",
            FRAME,
            |from, to| from.filter_into(to, GAUSSIAN, Border::Replicate),
            |photo, i| expected(photo, GAUSSIAN, i),
        ),
    ];
    let others = [
        row(
            "area",
            "`Area` to 720p",
            SMALLER,
            |from, to| from.resize_into(to, Interpolation::Area),
            |photo, i| {
                // Each output covers three halves of pixels each way.
                let halves =
                    |output: usize| (3 * output..3 * output + 3).map(|half| half as isize / 2);
                halves(i[1])
                    .flat_map(|y| halves(i[2]).map(move |x| photo.at(0, [y, x], i[3])))
                    .sum::<f64>()
                    / 9.0
            },
        ),
        row(
            "median",
            "Median 5x5",
            FRAME,
            |from, to| from.median_into(to, WINDOW, Border::Replicate),
            |photo, i| expected(photo, Filter::Median(WINDOW), i),
        ),
        row(
            "erode",
            "Erosion 5x5",
            FRAME,
            |from, to| from.erode_into(to, WINDOW, Border::Replicate),
            |photo, i| expected(photo, Filter::Erosion(WINDOW), i),
        ),
    ];
    targeted
        .map(|row| row.target(0.7, OPENCV))
        .into_iter()
        .chain(others.map(|row| row.beside(OPENCV)))
        .collect()
}

fn measure(size: Size, call: Call, expected: Expected) -> Result<Timing> {
    let photo = Photo::new(&Device::cpu(), [1, FRAME.height, FRAME.width, 3])?;
    let (source, out) = (
        photo.all()?,
        Image::zeros_batch(photo.batch.device(), 1, size, 3)?,
    );
    Contest::on_cpu(photo.batch.len() + out.as_array().len(), out)
        .ours(|out| call(source, out))
        .run(|out| check_bytes(out, ROUNDED, |index| expected(&photo, index)))
}
