//! Random images of bytes, and what filters and resizes make of one of their samples.

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{ImageView, Interpolation};

use crate::bench::Bench;
use crate::check::{self, Within};
use crate::row::Timing;
use crate::row::peer::{COPY_RATE, MEMCPY};
use crate::rows::rates::copy_beside_the_driver;

/// Half a level, and the rounding of sums.
pub const ROUNDED: Within = Within::Absolute(0.51);

/// A batch, and a copy of its samples on the host.
pub struct Photo {
    pub batch: Array<u8>,
    samples: Vec<u8>,
}

impl Photo {
    pub fn new(device: &Device, shape: [usize; 4]) -> Result<Self> {
        let batch = crate::common::work::random::<u8>(device, shape)?;
        Ok(Self {
            samples: batch.to_vec()?,
            batch,
        })
    }

    pub fn all(&self) -> Result<ImageView<'_, u8>> {
        Ok(ImageView::from_array(self.batch.view())?)
    }

    pub fn nth(&self, nth: usize) -> Result<ImageView<'_, u8>> {
        Ok(ImageView::from_array(self.batch.index_axis(0, nth)?)?)
    }

    /// With the edges repeated.
    pub fn at(&self, image: usize, [y, x]: [isize; 2], channel: usize) -> f64 {
        let &[_, height, width, channels] = self.batch.shape() else {
            unreachable!("it has four axes");
        };
        let [y, x] =
            [(y, height), (x, width)].map(|(at, len)| at.clamp(0, len as isize - 1) as usize);
        self.samples[((image * height + y) * width + x) * channels + channel].into()
    }

    /// The samples of a square around the one at `index`, row by row.
    pub fn window(&self, index: &[usize], side: usize) -> Vec<f64> {
        let &[image, y, x, channel] = index else {
            unreachable!("it has four axes");
        };
        let place = |centre: usize, tap: usize| (centre + tap) as isize - side as isize / 2;
        (0..side * side)
            .map(|tap| self.at(image, [place(y, tap / side), place(x, tap % side)], channel))
            .collect()
    }

    /// The sample at `index` of `region`, resized to `to`.
    pub fn resized(
        &self,
        index: &[usize],
        region: Rect,
        to: Size,
        interpolation: Interpolation,
    ) -> f64 {
        let taps = |output: usize, from: usize, to: usize| {
            let scale = from as f64 / to as f64;
            let (centre, width) = (
                (output as f64 + 0.5) * scale,
                if interpolation == Interpolation::Bilinear {
                    1.0
                } else {
                    scale.max(1.0)
                },
            );
            let weight =
                |tap: usize| match (((tap as f64 + 0.5 - centre) / width).abs(), interpolation) {
                    (t @ ..1.0, Interpolation::CatmullRom) => (1.5 * t - 2.5) * t * t + 1.0,
                    (t @ ..2.0, Interpolation::CatmullRom) => ((2.5 - 0.5 * t) * t - 4.0) * t + 2.0,
                    (t, _) => (1.0 - t).max(0.0),
                };
            let taps =
                (centre - 2.0 * width) as usize..from.min((centre + 2.0 * width) as usize + 1);
            let total: f64 = taps.clone().map(weight).sum();
            Vec::from_iter(taps.map(|tap| (tap, weight(tap) / total)))
        };
        let columns = taps(index[2], region.width, to.width);
        let along = |y: usize| -> f64 {
            let at = |x: usize| {
                self.at(
                    index[0],
                    [region.y + y, region.x + x].map(|at| at as isize),
                    index[3],
                )
            };
            columns.iter().map(|&(x, weight)| weight * at(x)).sum()
        };
        taps(index[1], region.height, to.height)
            .into_iter()
            .map(|(y, weight)| weight * along(y).clamp(0.0, 255.0))
            .sum()
    }
}

pub fn whole(Size { width, height }: Size) -> Rect {
    Rect {
        x: 0,
        y: 0,
        width,
        height,
    }
}

/// Checks a batch of bytes.
pub fn check_bytes(
    out: &Image<u8>,
    within: Within,
    expected: impl Fn(&[usize]) -> f64,
) -> Result<()> {
    check::elements(&out.as_array(), within, |index| {
        Ok(expected(index).clamp(0.0, 255.0))
    })
}

/// Adds the time in which the driver's copy of a large array moves as many bytes.
pub fn beside_the_copy_rate(bench: &Bench, mut timing: Timing) -> Result<Timing> {
    let copy = copy_beside_the_driver(bench, bench.long(1 << 28))?;
    let share = timing.bytes.unwrap_or(0) as f64 / copy.bytes.unwrap_or(0) as f64;
    let of_driver = copy.peers.into_iter().filter(|(name, _)| name == MEMCPY);
    timing.peers.extend(
        of_driver.map(|(_, seconds)| (COPY_RATE.into(), seconds.map(|seconds| seconds * share))),
    );
    Ok(timing)
}
