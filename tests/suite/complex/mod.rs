//! Complex numbers, beside `num_complex`.

mod arithmetic;
mod arrays;
mod functions;

use std::fmt::Display;

use ironwarp::prelude::*;
use ironwarp::{Complex, Component, Result};
use test_support::{Random, Sample, assert_bits};

pub trait Part: Component + Sample {
    const EPSILON: f64;
}

impl Part for f32 {
    const EPSILON: f64 = f32::EPSILON as f64;
}

impl Part for f64 {
    const EPSILON: f64 = f64::EPSILON;
}

/// Parts from -1 to 1.
pub fn points<P: Part>(seed: u64, len: usize) -> Vec<Complex<P>> {
    let parts = Random::new(seed).between::<P>(-1.0, 1.0, 2 * len);
    parts
        .chunks(2)
        .map(|own| Complex::new(own[0], own[1]))
        .collect()
}

pub fn filled<P: Part>(device: &Device, seed: u64, shape: &[usize]) -> Result<Array<Complex<P>>> {
    Array::from_vec(device, points(seed, shape.iter().product()))?.into_shape(shape)
}

pub fn widened<P: Part>(values: &[Complex<P>]) -> Vec<Complex<f64>> {
    (values
        .iter()
        .map(|z| Complex::new(z.re.to_f64(), z.im.to_f64())))
    .collect()
}

#[track_caller]
pub fn assert_parts<P: Part>(found: &[Complex<P>], expected: &[Complex<P>], case: impl Display) {
    let parts = |values: &[Complex<P>]| Vec::from_iter(values.iter().flat_map(|z| [z.re, z.im]));
    assert_bits(&parts(found), &parts(expected), case);
}

/// Asserts that none is further off than `units` epsilons of the largest.
#[track_caller]
pub fn assert_near<P: Part>(
    found: &[Complex<P>],
    expected: &[Complex<f64>],
    units: f64,
    case: impl Display,
) {
    assert_eq!(found.len(), expected.len(), "{case}");
    let allowed = units * P::EPSILON * expected.iter().map(|z| z.norm()).fold(0.0, f64::max);
    for (nth, (found, expected)) in widened(found).iter().zip(expected).enumerate() {
        assert!(
            (found - expected).norm() <= allowed,
            "{case}: [{nth}] is {found:e}, not {expected:e}"
        );
    }
}
