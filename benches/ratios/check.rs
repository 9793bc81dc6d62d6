//! Compares results with scalar `f64` code.
//!
//! Downloading a gibibyte takes far longer than timing it, so only some elements are read: those at
//! both ends, and others spread over the whole. The tests are what check every element.

use anyhow::{Context, Result, ensure};
use ironwarp::{AsView, Image, Rect};
use rayon::prelude::*;

use crate::common::work::Sample;

const AT_EACH_END: usize = 40;
const IN_BETWEEN: usize = 240;
/// The fewest elements that are worth handing to another thread.
pub const LEAST_TASK: usize = 1 << 16;

#[derive(Clone, Copy)]
pub enum Within {
    Relative(f64),
    Absolute(f64),
}

impl Within {
    pub const EXACT: Self = Self::Absolute(0.0);
    /// A few roundings of `f32`.
    pub const ROUNDING: Self = Self::Relative(1e-6);

    /// NaN never passes.
    pub fn compare(self, found: impl Into<f64>, expected: f64) -> Result<()> {
        let found = found.into();
        let allowed = match self {
            Self::Relative(share) => share * expected.abs(),
            Self::Absolute(distance) => distance,
        };
        ensure!(
            (found - expected).abs() <= allowed,
            "found {found}, expected {expected}"
        );
        Ok(())
    }
}

/// The positions to read among `len`.
pub fn positions(len: usize) -> Vec<usize> {
    spread(len, AT_EACH_END, IN_BETWEEN)
}

/// Some positions among `len`, in order.
pub fn spread(len: usize, at_each_end: usize, in_between: usize) -> Vec<usize> {
    // Multiples of the golden ratio spread evenly, and line up with no tile or row.
    let spread = |step| (step as f64 * 0.618_033_988_749_895).fract() * len as f64;
    let mut positions: Vec<usize> = (0..at_each_end.min(len))
        .flat_map(|offset| [offset, len - 1 - offset])
        .chain((0..in_between).map(|step| spread(step) as usize))
        .collect();
    positions.sort_unstable();
    positions.dedup();
    positions
}

/// One element, widened.
pub fn at<T: Sample>(array: &impl AsView<T>, index: impl AsRef<[usize]>) -> Result<f64> {
    Ok(array.as_view().get(index)?.into())
}

/// `expected` gives the value at an index.
pub fn elements<T: Sample>(
    out: &impl AsView<T>,
    within: Within,
    expected: impl Fn(&[usize]) -> Result<f64>,
) -> Result<()> {
    let out = out.as_view();
    for mut position in positions(out.len()) {
        let mut index = out.shape().to_vec();
        for extent in index.iter_mut().rev() {
            (*extent, position) = (position % *extent, position / *extent);
        }
        let compared = within.compare(out.get(&index)?, expected(&index)?);
        compared.with_context(|| format!("wrong result at {index:?}"))?;
    }
    Ok(())
}

/// For an image of one channel. `expected` gives the value at a row-major position.
pub fn pixels(out: &Image<f32>, within: Within, expected: impl Fn(usize) -> f64) -> Result<()> {
    let size = out.size();
    for position in positions(size.width * size.height) {
        let (x, y) = (position % size.width, position / size.width);
        let pixel = out.roi(Rect {
            x,
            y,
            width: 1,
            height: 1,
        })?;
        let compared = within.compare(pixel.to_vec()?[0], expected(position));
        compared.with_context(|| format!("wrong result at ({x}, {y})"))?;
    }
    Ok(())
}

/// The sum of `term` of each value, in `f64`.
pub fn wide_sum(values: &[f32], term: impl Fn(f64) -> f64 + Sync) -> f64 {
    let values = values.par_iter().with_min_len(LEAST_TASK);
    values.map(|&value| term(value.into())).sum()
}

pub fn mean_and_variance(values: &[f32]) -> (f64, f64) {
    let count = values.len() as f64;
    let mean = wide_sum(values, |value| value) / count;
    (
        mean,
        wide_sum(values, |value| (value - mean).powi(2)) / count,
    )
}
