//! The CPU back end, built with default flags, beside loops that have AVX2 and FMA on.

use std::hint::black_box;
use std::time::Duration;

use anyhow::{Context, Result};
use ironwarp::prelude::*;
use ndarray::ArrayView1;
use rayon::prelude::*;

use super::F32;
use super::elementwise::{check_fused, check_saxpy};
use super::images::check_scale_bias;
use super::order::{self, check_sorted};
use crate::check::{self, LEAST_TASK, Within};
use crate::common::loops::{parallel, plain};
use crate::common::work::{self, BIAS, FACTOR, FILL, SCALE};
use crate::contest::Contest;
use crate::row::Group::Cpu;
use crate::row::peer::*;
use crate::row::{Row, Timing};

/// A sort takes up to a second.
const LONGEST_SAMPLING_OF_SORTS: Duration = Duration::from_secs(10);

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    rows.extend(at_each_size("saxpy", "SAXPY", saxpy));
    rows.extend(at_each_size("fill", "Fill", fill));
    rows.extend(at_each_size("scale-bias", "Scale and bias", scale_bias));
    rows.extend(at_each_size("sum", "Sum", sum));
    rows.push(
        Row::new(Cpu, "fused/2^24", "The fused expression, 2^24", |_| {
            fused(1 << 24)
        })
        .target(3.0, NDARRAY)
        .target(1.0, RAYON),
    );
    rows.extend([
        Row::new(Cpu, "order-sort-one", "Sort on one CPU thread", |_| {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
            pool.install(|| sort(false))
        })
        .target(0.7, NUMPY),
        Row::new(Cpu, "order-sort-all", "Sort on all CPU threads", |_| {
            sort(true)
        })
        .target(1.5, RAYON),
    ]);
    rows
}

fn at_each_size(
    key: &str,
    work: &str,
    measure: fn(usize) -> Result<Timing>,
) -> impl Iterator<Item = Row> {
    (10..=26).step_by(2).map(move |power| {
        let (key, work) = (format!("{key}/2^{power}"), format!("{work}, 2^{power}"));
        Row::new(Cpu, key, work, move |_| measure(1 << power)).target_fastest(0.9, &[PLAIN, RAYON])
    })
}

fn random(len: usize) -> Result<Array<f32>> {
    Ok(work::random(&Device::cpu(), [len])?)
}

fn slice(array: &Array<f32>) -> Result<&[f32]> {
    array.as_slice().context("the array is not on the CPU")
}

fn saxpy(len: usize) -> Result<Timing> {
    let (x, y, a) = (random(len)?, random(len)?, black_box(FACTOR));
    let values = slice(&x)?;
    Contest::on_cpu(3 * F32 * len, random(len)?)
        .starting_from(|out| out.copy_from(&y))
        .ours(|y| blas::axpy(a, &x, y))
        .slice_peer(PLAIN, |y| plain::axpy(a, values, y))
        .slice_peer(RAYON, |y| parallel::axpy(a, values, y))
        .run(|out| check_saxpy(out, &x, &y))
}

fn fill(len: usize) -> Result<Timing> {
    let value = black_box(FILL);
    Contest::on_cpu(F32 * len, random(len)?)
        .ours(|out| out.fill(value))
        .slice_peer(PLAIN, |out| plain::fill(out, value))
        .slice_peer(RAYON, |out| parallel::fill(out, value))
        .run(|out| check::elements(out, Within::EXACT, |_| Ok(FILL.into())))
}

fn scale_bias(len: usize) -> Result<Timing> {
    let (cpu, size) = (Device::cpu(), work::image_size(len));
    let (scale, bias) = black_box((SCALE, BIAS));
    let input = Image::from_slice(&cpu, slice(&random(len)?)?, size, 1)?;
    let out = Image::zeros(&cpu, size, 1)?;
    let x = work::samples(&input);
    Contest::on_cpu(2 * F32 * len, out)
        .ours(|out| input.scale_bias_into(out, scale.into(), bias.into()))
        .slice_peer(PLAIN, |out| plain::scale_bias(x, out, scale, bias))
        .slice_peer(RAYON, |out| parallel::scale_bias(x, out, scale, bias))
        .run(|out| check_scale_bias(out, x))
}

fn sum(len: usize) -> Result<Timing> {
    let x = random(len)?;
    let values = slice(&x)?;
    let expected = check::wide_sum(values, |x| x);
    Contest::on_cpu(F32 * len, 0.0f32)
        .ours(|out| black_box(&x).sum().map(|sum| *out = sum))
        .peer(PLAIN, |out| {
            *out = plain::sum(black_box(values));
            Ok(())
        })
        .peer(RAYON, |out| {
            *out = parallel::sum(black_box(values));
            Ok(())
        })
        .run(|&out| Within::Relative(1e-3).compare(out, expected))
}

fn sort(beside_rayon: bool) -> Result<Timing> {
    let x = random(order::LEN)?;
    let values = slice(&x)?;
    let mut contest = Contest::on_cpu(2 * F32 * x.len(), random(x.len())?)
        .sampling_for_at_most(LONGEST_SAMPLING_OF_SORTS)
        .ours(|out| x.sort_axis_into(0, out));
    if beside_rayon {
        contest = contest.slice_peer(RAYON, |out| {
            let parts = (out.par_chunks_mut(LEAST_TASK)).zip(values.par_chunks(LEAST_TASK));
            parts.for_each(|(to, from)| to.copy_from_slice(from));
            out.par_sort_by(f32::total_cmp);
        });
    }
    contest.run(|out| check_sorted(out, &x))
}

fn fused(len: usize) -> Result<Timing> {
    let (x, y) = (random(len)?, random(len)?);
    let (xs, ys) = (slice(&x)?, slice(&y)?);
    Contest::on_cpu(3 * F32 * len, random(len)?)
        .ours(|out| out.assign(work::fused(&x, &y)))
        .slice_peer(RAYON, |out| parallel::fused(xs, ys, out))
        .peer(NDARRAY, |out| {
            let (x, y) = (ArrayView1::from(xs), ArrayView1::from(ys));
            let t = FACTOR * &x + y;
            let (values, _) = ((-&t * &t).mapv_into(f32::exp) * x + y).into_raw_vec_and_offset();
            *out = Array::from_vec(&Device::cpu(), values)?;
            Ok(())
        })
        .run(|out| check_fused(out, &x, &y))
}
