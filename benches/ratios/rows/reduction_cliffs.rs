//! Reductions and scans with more to do than adding, beside the card's copy rate.

use std::cell::RefCell;

use anyhow::{Result, ensure};
use ironwarp::prelude::*;

use super::cliffs::{Case, rows_of, vector};
use super::reductions::{check_running_sums, check_total};
use super::{F32, LEN};
use crate::bench::Bench;
use crate::check::wide_sum;
use crate::common::work::fused;
use crate::contest::Contest;
use crate::row::{Row, Timing};

#[rustfmt::skip]
const CASES: &[Case] = &[
    ("fused-sum", "Sum of the fused expression, 2^28", fused_sum),
    ("fused-cumsum", "Inclusive sum of the fused expression, 2^28", fused_cumsum),
    ("histogram", "Histogram of 256 bins, 2^28", histogram),
    ("filter", "`filter` that keeps half, 2^28", filter),
];

pub fn rows() -> Vec<Row> {
    rows_of(CASES)
}

fn fused_sum(bench: &Bench) -> Result<Timing> {
    let (x, y) = (vector(bench, LEN)?, vector(bench, LEN)?);
    let expected = wide_sum(&fused(&x, &y).eval()?.to_vec()?, |term| term);
    Contest::new(bench, 2 * F32 * x.len(), bench.output([])?)
        .ours(|out| fused(&x, &y).sum_into(out))
        .run(|out| check_total(out, expected))
}

fn fused_cumsum(bench: &Bench) -> Result<Timing> {
    let (x, y) = (vector(bench, LEN)?, vector(bench, LEN)?);
    let terms = fused(&x, &y).eval()?.to_vec()?;
    Contest::new(bench, 3 * F32 * x.len(), bench.output(x.shape())?)
        .ours(|out| fused(&x, &y).cumsum_axis_into(0, out))
        .run(|out| check_running_sums(out, &terms))
}

fn histogram(bench: &Bench) -> Result<Timing> {
    const BINS: usize = 256;
    let x = vector::<f32>(bench, LEN)?;
    let mut expected = [0u64; BINS];
    for value in x.to_vec()? {
        expected[(value * BINS as f32) as usize] += 1;
    }
    let counts = RefCell::new(Array::zeros(&bench.device, [BINS])?);
    Contest::new(bench, F32 * x.len(), 0.0f32)
        .ours(|_| (x.histogram(BINS, 0.0..=1.0)).map(|found| *counts.borrow_mut() = found))
        .run(|_| {
            ensure!(counts.borrow().to_vec()? == expected, "wrong counts");
            Ok(())
        })
}

fn filter(bench: &Bench) -> Result<Timing> {
    let x = vector::<f32>(bench, LEN)?;
    let mut expected = x.to_vec()?;
    expected.retain(|&value| value > 0.5);
    let kept = RefCell::new(Array::zeros(&bench.device, [0])?);
    Contest::new(bench, F32 * (x.len() + expected.len()), 0.0f32)
        .ours(|_| x.filter(x.gt(0.5)).map(|found| *kept.borrow_mut() = found))
        .run(|_| {
            ensure!(kept.borrow().to_vec()? == expected, "wrong elements");
            Ok(())
        })
}
