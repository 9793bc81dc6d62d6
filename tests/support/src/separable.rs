//! A separable filter as a plain loop.

use ironwarp::{Border, Size};

use super::Sample;
use super::raster::fold;

pub struct Filter<'a> {
    pub size: Size,
    pub channels: usize,
    pub across: &'a [f64],
    pub down: &'a [f64],
    pub border: Border,
    /// Whether the arithmetic is in `f64`, and not `f32`.
    pub is_double: bool,
}

impl Filter<'_> {
    /// The result for each sample, before it is rounded to the output's type.
    pub fn sums(&self, samples: &[f64]) -> Vec<f64> {
        if self.is_double {
            self.sums_in::<f64>(samples)
        } else {
            self.sums_in::<f32>(samples)
        }
    }

    fn sums_in<W: Sample>(&self, samples: &[f64]) -> Vec<f64> {
        let (Size { width, height }, channels) = (self.size, self.channels);
        let sample = |x, y, channel: usize| match (
            fold(x, width, self.border),
            fold(y, height, self.border),
            self.border,
        ) {
            (Some(x), Some(y), _) => W::of(samples[(y * width + x) * channels + channel]),
            (_, _, Border::Constant(value)) => W::of(value),
            _ => unreachable!("the other borders fold every index"),
        };
        let result = |index: usize| {
            let (pixel, channel) = (index / channels, index % channels);
            let column = |x| weighted(self.down, pixel / width, |y| sample(x, y, channel));
            weighted(self.across, pixel % width, column).exact().float()
        };
        (0..samples.len()).map(result).collect()
    }
}

/// A product for the first tap, and then a fused multiply-add for each other.
fn weighted<W: Sample>(taps: &[f64], centre: usize, value: impl Fn(isize) -> W) -> W {
    let first = centre as isize - (taps.len() / 2) as isize;
    let product = W::of(W::of(taps[0]).exact().float() * value(first).exact().float());
    let others = taps[1..].iter().zip(first + 1..);
    others.fold(product, |sum, (&tap, index)| {
        W::of(tap).fused(value(index), sum)
    })
}
