//! First calls, which compile their kernels, in new processes with no disk cache.

use anyhow::{Context, Result};
use ironwarp::prelude::*;
use ironwarp::{Float, bf16};

use super::elementwise::check_fused;
use super::operations::{Call, OPERATIONS, Values, matrix};
use super::products::{LAYER, Layer, Term};
use crate::check::Within;
use crate::common::timing::{median, wall_time};
use crate::common::work;
use crate::factors::{Factors, Problem};
use crate::probe;
use crate::row::Group::{Cliffs, Gpu, Products};
use crate::row::peer::{CUPY_FUSE, LIMIT};
use crate::row::{Row, Timing};

const LEN: usize = 1 << 20;
/// Fewer samples than elsewhere, since each has to start CUDA.
const PROCESSES: usize = 3;
/// Large enough that a reduction or a scan takes all of its launches.
const SHAPE: [usize; 2] = [2000, 2000];
/// For any operation, as a process's first kernel.
const MOST_SECONDS: f64 = 0.3;
const MOST_SECONDS_OF_PRODUCT: f64 = 0.5;
const PRODUCT: Problem = Problem::new([2000; 3]);

#[derive(Clone, Copy, PartialEq)]
enum Moment {
    /// The process has run no kernel, so the call also loads the compiler.
    FirstKernel,
    /// The process has compiled another expression.
    LaterKernel,
}

pub fn rows() -> Vec<Row> {
    let row = |key, work, moment| {
        probe::row(Gpu, key, work, move |device| fused(device, moment), typical)
            .target(4.0, CUPY_FUSE)
    };
    let mut rows = vec![
        row(
            "first-call",
            "First call of the fused expression, 2^20, caches cold",
            Moment::LaterKernel,
        ),
        row(
            "first-call-of-process",
            "The same as a process's first kernel",
            Moment::FirstKernel,
        ),
    ];
    rows.extend(OPERATIONS.iter().map(|&(name, call)| {
        let (key, work) = (format!("first-call-{name}"), format!("First call: {name}"));
        let measure = |probe: &dyn Fn() -> Result<f64>| once(probe, MOST_SECONDS);
        probe::row(
            Cliffs,
            key,
            work,
            move |device| first(device, call),
            measure,
        )
        .target(1.0, LIMIT)
    }));
    rows.extend([
        product_row("f32", product::<f32>),
        product_row("f64", product::<f64>),
        product_row("bf16", product::<bf16>),
        product_row("f32-layer", layer::<f32>),
        product_row("bf16-layer", layer::<bf16>),
    ]);
    rows
}

fn product_row(name: &str, first: fn(&Device) -> Result<f64>) -> Row {
    let (key, work) = (
        format!("first-call-{name}"),
        format!("First call: product, {name}"),
    );
    let measure = |probe: &dyn Fn() -> Result<f64>| once(probe, MOST_SECONDS_OF_PRODUCT);
    probe::row(Products, key, work, first, measure).target(1.0, LIMIT)
}

fn typical(probe: &dyn Fn() -> Result<f64>) -> Result<Timing> {
    Ok(Timing {
        ours: median((0..PROCESSES).map(|_| probe()).collect::<Result<_>>()?),
        ..Timing::default()
    })
}

pub fn once(probe: &dyn Fn() -> Result<f64>, most_seconds: f64) -> Result<Timing> {
    Ok(Timing {
        ours: probe()?,
        peers: vec![(LIMIT.into(), Ok(most_seconds))],
        ..Timing::default()
    })
}

/// The seconds that the call takes.
fn first(device: &Device, call: Call) -> Result<f64> {
    let (values, mut found) = (Values::new(device, SHAPE[0] * SHAPE[1])?, None);
    let x = matrix(values.on_device.view(), SHAPE)?;
    let seconds = wall_time(device, || call(x).map(|result| found = Some(result)))?;
    values.check(call, SHAPE, &found.context("there is no result")?)?;
    Ok(seconds)
}

fn fused(device: &Device, moment: Moment) -> Result<f64> {
    let input = || Values::new(device, LEN).map(|values| values.on_device);
    let (x, y, mut out) = (input()?, input()?, input()?);
    if moment == Moment::LaterKernel {
        out.assign(&x + &y)?;
    }
    let seconds = wall_time(device, || Ok(out.assign(work::fused(&x, &y))?))?;
    check_fused(&out, &x, &y)?;
    Ok(seconds)
}

fn product<T: Term>(device: &Device) -> Result<f64> {
    let on_cpu = Factors::<T>::new(&Device::cpu(), PRODUCT)?;
    let factors = on_cpu.to_device(device)?;
    let [a, b] = factors.views();
    let (seconds, out) = assigned(device, a.matmul(b))?;
    let within = Within::Absolute(T::tolerance(PRODUCT));
    on_cpu.sums()?.check(&out, within)?;
    Ok(seconds)
}

fn layer<T: Term + Float>(device: &Device) -> Result<f64> {
    let problem = Problem {
        transposed: LAYER.transposed,
        ..PRODUCT
    };
    let on_cpu = Layer::<T>::new(&Device::cpu(), problem)?;
    let (seconds, out) = assigned(device, on_cpu.to_device(device)?.formula())?;
    on_cpu
        .expected()?
        .check(&out, Layer::<T>::within(problem))?;
    Ok(seconds)
}

/// The seconds that a product takes, and the result.
fn assigned<T: Term>(device: &Device, value: Expr<'_, T>) -> Result<(f64, Array<T>)> {
    let poison = Array::full(&Device::cpu(), PRODUCT.result_shape(), T::POISON)?;
    let mut out = poison.to_device(device)?;
    Ok((wall_time(device, || Ok(out.assign(value)?))?, out))
}
