//! Filters of large images of bytes.

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{Border, Filter, ImageViewMut};

use crate::bench::Bench;
use crate::check::{self, Within};
use crate::common::work::gaussian_taps;
use crate::contest::Contest;
use crate::photo::{Photo, ROUNDED, beside_the_copy_rate};
use crate::row::Group::Images;
use crate::row::peer::*;
use crate::row::{Row, Timing};

/// As in the scripts.
const SIDE: usize = 8192;
const GREY: [usize; 4] = [1, SIDE, SIDE, 1];
const SHARPENING: [f64; 9] = [0.0, -1.0, 0.0, -1.0, 5.0, -1.0, 0.0, -1.0, 0.0];

fn square(side: usize) -> Size {
    Size {
        width: side,
        height: side,
    }
}

pub fn rows() -> Vec<Row> {
    let ranking = |key: &str, work: &str, filter| {
        Row::new(Images, key, format!("{work}, 8192²"), move |bench| {
            rank(bench, filter)
        })
        .target(1.3, NPP)
        .target(8.0, CUPY)
    };
    let rate = |key: String, work: String, filter, shape| {
        Row::new(Images, key, work, move |bench| {
            share_of_a_copy(bench, filter, shape)
        })
    };
    let gaussian = Filter::Gaussian(square(5), 1.1);
    let mut rows = vec![
        ranking("median-3", "Median 3x3", Filter::Median(square(3))),
        ranking("median-5", "Median 5x5", Filter::Median(square(5))),
        ranking("dilate-3", "Dilation 3x3", Filter::Dilation(square(3))),
        rate(
            "gaussian-5".into(),
            "Gaussian 5x5, 8192²".into(),
            gaussian,
            GREY,
        )
        .target(0.45, COPY_RATE),
        rate(
            "gaussian-5-rgb".into(),
            "Gaussian 5x5, 8192² RGB".into(),
            gaussian,
            [1, SIDE, SIDE, 3],
        )
        .target(0.45, COPY_RATE),
        rate(
            "gaussian-5-narrow".into(),
            "Gaussian 5x5, 2^16 of 28²".into(),
            gaussian,
            [1 << 16, 28, 28, 1],
        )
        .beside(COPY_RATE),
        rate(
            "gaussian-73".into(),
            "Gaussian 73x73, 8192²".into(),
            Filter::Gaussian(square(73), 12.0),
            GREY,
        )
        .beside(COPY_RATE),
        rate(
            "weights-3".into(),
            "Any 3x3 weights, 8192²".into(),
            Filter::Weights(square(3), &SHARPENING),
            GREY,
        )
        .beside(COPY_RATE),
        rate(
            "median-7".into(),
            "Median 7x7, 8192²".into(),
            Filter::Median(square(7)),
            GREY,
        )
        .beside(COPY_RATE),
    ];
    for side in [3, 9, 15, 31, 63, 101, 501] {
        rows.push(
            rate(
                format!("box-{side}"),
                format!("Box {side}x{side}, 8192²"),
                Filter::Box(square(side)),
                GREY,
            )
            .target(0.25, COPY_RATE),
        );
    }
    for side in [15, 31, 63, 127, 501] {
        rows.push(
            rate(
                format!("erode-{side}"),
                format!("Erosion {side}x{side}, 8192²"),
                Filter::Erosion(square(side)),
                GREY,
            )
            .beside(COPY_RATE),
        );
    }
    rows
}

/// What `filter` makes of the sample at `index`.
pub fn expected(photo: &Photo, filter: Filter<'_>, index: &[usize]) -> f64 {
    let weighted = |side: usize, weight: &dyn Fn(usize) -> f64| {
        photo
            .window(index, side)
            .iter()
            .enumerate()
            .map(|(tap, sample)| sample * weight(tap))
            .sum()
    };
    let ranked = |side: usize, share: f64| {
        *photo
            .window(index, side)
            .select_nth_unstable_by(((side * side - 1) as f64 * share) as usize, f64::total_cmp)
            .1
    };
    match filter {
        Filter::Median(Size { width, .. }) => ranked(width, 0.5),
        Filter::Erosion(Size { width, .. }) => ranked(width, 0.0),
        Filter::Dilation(Size { width, .. }) => ranked(width, 1.0),
        Filter::Box(Size { width, .. }) => weighted(width, &|_| 1.0 / (width * width) as f64),
        Filter::Weights(Size { width, .. }, weights) => weighted(width, &|tap| weights[tap]),
        Filter::Gaussian(Size { width, .. }, sigma) => {
            let taps = gaussian_taps(width, sigma);
            weighted(width, &|tap| {
                f64::from(taps[tap / width]) * f64::from(taps[tap % width])
            })
        }
        _ => unreachable!("no row has it"),
    }
}

fn share_of_a_copy(
    bench: &Bench,
    filter: Filter<'_>,
    [images, height, width, channels]: [usize; 4],
) -> Result<Timing> {
    let shape = if images > 1 {
        [bench.long(images), height, width, channels]
    } else {
        [1, bench.side(height), bench.side(width), channels]
    };
    let photo = Photo::new(&bench.device, shape)?;
    let (source, mut out) = (photo.all()?, bench.output::<u8>(shape)?);
    let timing = Contest::new(bench, 2 * photo.batch.len(), out.view_mut())
        .ours(|out| {
            source.filter_into(
                &mut ImageViewMut::from_array(out.view_mut())?,
                filter,
                Border::Replicate,
            )
        })
        .run(|out| {
            check::elements(out, ROUNDED, |index| {
                Ok(expected(&photo, filter, index).clamp(0.0, 255.0))
            })
        })?;
    beside_the_copy_rate(bench, timing)
}

/// NPP's fastest forms take no border, so they leave a rim out, and so does the check.
fn rank(bench: &Bench, filter: Filter<'_>) -> Result<Timing> {
    const RIM: usize = 2;
    let side = bench.side(SIDE);
    let photo = Photo::new(&bench.device, [1, side, side, 1])?;
    let (source, out) = (photo.nth(0)?, Image::zeros(&bench.device, square(side), 1)?);
    // Whole rows, so that its accesses are aligned.
    let rows = Rect {
        x: 0,
        y: RIM + 1,
        width: side,
        height: side - 2 * (RIM + 1),
    };
    Contest::new(bench, 2 * side * side, out)
        .ours(|out| source.filter_into(out, filter, Border::Replicate))
        // SAFETY: rows lie above and below the region, and its windows reach no further.
        .peer(NPP, |out| unsafe {
            bench
                .npp()?
                .rank(&source.roi(rows)?, &mut out.roi_mut(rows)?, filter)
        })
        .run(|out| {
            let inner = out.roi(Rect {
                x: RIM,
                width: side - 2 * RIM,
                ..rows
            })?;
            check::elements(&inner.as_array(), Within::EXACT, |i| {
                Ok(expected(&photo, filter, &[0, i[0] + rows.y, i[1] + RIM, 0]))
            })
        })
}
