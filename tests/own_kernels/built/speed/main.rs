//! Times users' functions against built-in steps, and launches against the driver's own.

mod raw;

use std::time::Instant;

use anyhow::{Result, ensure};
use ironwarp::prelude::*;
use ironwarp::{Grid, Module};
use test_kernels::arguments::{raw_saxpy, saxpy};
use test_kernels::functions::{bell, gelu, softplus, softplus_by_choice};

static KERNELS: Module = ironwarp::include_kernels!("test_kernels");
const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/test_kernels.ptx"));

/// The targets: a function's time over that of built-in steps, and a launch's extra microseconds.
const SLOWEST_FUNCTION: f64 = 1.03;
const DEAREST_LAUNCH: f64 = 1.0;

/// The median of each contestant's seconds. They take turns, so that drift hits all alike.
fn race<const N: usize>(
    rounds: usize,
    mut time: impl FnMut(usize) -> Result<f64>,
) -> Result<[f64; N]> {
    let mut samples = [const { Vec::new() }; N];
    for round in 0..=rounds {
        for turn in 0..N {
            let contestant = (turn + round) % N;
            let seconds = time(contestant)?;
            // The first round compiles.
            samples[contestant].extend((round > 0).then_some(seconds));
        }
    }
    Ok(samples.map(|mut seconds| {
        seconds.sort_by(f64::total_cmp);
        seconds[seconds.len() / 2]
    }))
}

/// The seconds for each of several calls, with the wait for their work.
fn time_work(device: &Device, mut call: impl FnMut() -> ironwarp::Result<()>) -> Result<f64> {
    let calls = if device.is_gpu() { 10 } else { 1 };
    let start = Instant::now();
    (0..calls).try_for_each(|_| call())?;
    device.synchronize()?;
    Ok(start.elapsed().as_secs_f64() / f64::from(calls))
}

/// Returns whether all met their target.
fn functions(device: &Device, len: usize) -> Result<bool> {
    let x = (Expr::<f32>::uniform(device, [len], 1) * 50.0 - 25.0).eval()?;
    let y = Expr::<f32>::uniform(device, [len], 2).eval()?;
    let (t, mut out) = (1.23 * &x + &y, Array::zeros(device, [len])?);
    let inner = 0.797_884_6 * (&x + 0.044_715 * &x * &x * &x);
    let pairs = [
        (
            "Seven operations",
            KERNELS.apply::<bell>((1.23, &x, &y)),
            (-(&t * &t)).exp() * &x + &y,
        ),
        (
            "GELU",
            KERNELS.apply::<gelu>(&x),
            0.5 * &x * (1.0 + inner.tanh()),
        ),
        (
            "Softplus",
            KERNELS.apply::<softplus_by_choice>(&x),
            Expr::select(x.gt(20.0), &x, x.exp().ln_1p()),
        ),
        (
            "Softplus, with a branch",
            KERNELS.apply::<softplus>(&x),
            Expr::select(x.gt(20.0), &x, x.exp().ln_1p()),
        ),
    ];
    println!("\n| {len} floats on {device} | Pass | Function, µs | Built in, µs | Time ratio |");
    println!("|---|---|--:|--:|--:|");
    let mut all_met = true;
    for (name, own, built_in) in pairs {
        ensure!(
            own.clone().ne(&built_in).sum()? == 0,
            "{name}: the results differ"
        );
        let formulas = [own, built_in];
        let stored = race(21, |who| time_work(device, || out.assign(&formulas[who])))?;
        let summed = race(21, |who| {
            time_work(device, || formulas[who].clone().sum().map(drop))
        })?;
        for (pass, [own, built_in]) in [("assign", stored), ("sum", summed)] {
            let (ratio, [own, built_in]) = (own / built_in, [own * 1e6, built_in * 1e6]);
            println!("| {name} | {pass} | {own:.1} | {built_in:.1} | {ratio:.3} |");
            all_met &= ratio <= SLOWEST_FUNCTION;
        }
    }
    Ok(all_met)
}

/// The host's time to queue a launch. A batch is too short to fill the driver's queue.
fn launches(gpu: &Device) -> Result<bool> {
    const BATCH: u32 = 200;
    let (x, mut y) = (
        Array::<f32>::zeros(gpu, [256])?,
        Array::<f32>::zeros(gpu, [256])?,
    );
    let (driver, grid) = (raw::Saxpy::load(PTX)?, Grid::new(1, 256));
    let [raw, pointers, safe] = race(301, |who| {
        let (stream, from, to) = (
            gpu.cuda_stream().expect("a GPU"),
            x.as_ptr(),
            y.as_mut_ptr(),
        );
        // The raw loop pays nothing for making its context current. Ours pays in every call.
        let context = (who == 0).then(|| driver.enter());
        let start = Instant::now();
        for _ in 0..BATCH {
            // SAFETY: both arrays have 256 elements, and the stream is theirs.
            unsafe {
                match who {
                    0 => driver.launch(stream, from, to, 256)?,
                    1 => KERNELS.launch_unsafe::<raw_saxpy>(gpu, grid, (2.0, &x, &mut y, 256))?,
                    _ => KERNELS.launch::<saxpy>(gpu, grid, (2.0, &x, &mut y))?,
                }
            }
        }
        let micros = start.elapsed().as_secs_f64() * 1e6 / f64::from(BATCH);
        drop(context);
        gpu.synchronize()?;
        Ok(micros)
    })?;
    println!("\n| Launch | µs | Over the raw one |\n|---|--:|--:|");
    for (name, micros) in [
        ("cuLaunchKernel", raw),
        ("launch_unsafe", pointers),
        ("launch", safe),
    ] {
        println!("| `{name}` | {micros:.2} | {:.2} |", micros - raw);
    }
    Ok(pointers.max(safe) - raw < DEAREST_LAUNCH)
}

/// What the bounds check and the views of a safe kernel cost.
fn bandwidth(gpu: &Device, len: usize) -> Result<()> {
    let (x, mut y) = (
        Array::<f32>::zeros(gpu, [len])?,
        Array::<f32>::zeros(gpu, [len])?,
    );
    let grid = Grid::covering([len]);
    let seconds: [f64; 3] = race(11, |who| {
        time_work(gpu, || match who {
            0 => KERNELS.launch::<saxpy>(gpu, grid, (2.0, &x, &mut y)),
            // SAFETY: both have `len` elements.
            1 => unsafe { KERNELS.launch_unsafe::<raw_saxpy>(gpu, grid, (2.0, &x, &mut y, len)) },
            _ => blas::axpy(2.0, &x, &mut y),
        })
    })?;
    println!("\n| SAXPY of {len} floats | GB/s |\n|---|--:|");
    for (name, seconds) in ["Safe kernel", "Kernel with pointers", "`blas::axpy`"]
        .iter()
        .zip(seconds)
    {
        println!("| {name} | {:.0} |", 12.0 * len as f64 / seconds / 1e9);
    }
    Ok(())
}

fn main() -> Result<()> {
    let mut all_met = functions(&Device::cpu(), 1 << 22)?;
    let gpu = Device::cuda(0)?;
    let start = Instant::now();
    KERNELS.load(&gpu)?;
    println!(
        "\nLoading {} KiB of PTX took {:.0?}",
        PTX.len() >> 10,
        start.elapsed()
    );
    all_met &= functions(&gpu, 1 << 28)?;
    all_met &= launches(&gpu)?;
    bandwidth(&gpu, 1 << 28)?;
    println!(
        "\n{}",
        if all_met {
            "All targets were met."
        } else {
            "A target was MISSED."
        }
    );
    Ok(())
}
