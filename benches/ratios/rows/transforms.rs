//! Fourier transforms, on the GPU beside cuFFT and PyTorch, and on the CPU beside RustFFT.

use anyhow::{Context, Result, anyhow, ensure};
use ironwarp::prelude::*;
use ironwarp::{Complex, Component, Inexact};
use rayon::prelude::*;
use rustfft::{FftNum, FftPlanner};

use super::F32;
use super::first_call::once;
use crate::bench::Bench;
use crate::check::{Within, spread};
use crate::common::cufft::Plan;
use crate::common::timing::wall_time;
use crate::contest::Contest;
use crate::probe;
use crate::row::Group::{Cpu, Transforms};
use crate::row::peer::{CUFFT, LIMIT, PYTORCH, RUSTFFT};
use crate::row::{Row, Timing};

const POINTS: usize = 1 << 26;
const POINTS_ON_CPU: usize = 1 << 20;
/// The samples of a frame, as in `benches/peers/pytorch_peer.py`.
const FRAME: usize = 1024;
const MOST_SECONDS: f64 = 0.5;

type Measure = fn(&Bench) -> Result<Timing>;

#[rustfmt::skip]
const CASES: &[(&str, &str, Measure, f64, &str)] = &[
    ("rows-64", "Rows of 64", |b| complex::<f32>(b, POINTS, &[64]), 0.97, CUFFT),
    ("rows-1000", "Rows of 1,000", |b| complex::<f32>(b, POINTS, &[1000]), 0.97, CUFFT),
    ("rows-1024", "Rows of 1,024", |b| complex::<f32>(b, POINTS, &[1024]), 0.97, CUFFT),
    ("rows-8192", "Rows of 8,192", |b| complex::<f32>(b, POINTS, &[8192]), 0.97, CUFFT),
    ("f64-1024", "Rows of 1,024, 2^25 `Complex<f64>`", |b| complex::<f64>(b, POINTS / 2, &[1024]), 0.97, CUFFT),
    ("real-1024", "`rfft` of rows of 1,024, 2^27 `f32`", real, 0.97, CUFFT),
    ("rows-1009", "Rows of 1,009", |b| complex::<f32>(b, POINTS, &[1009]), 1.3, CUFFT),
    ("rows-2^16", "Rows of 2^16", |b| complex::<f32>(b, POINTS, &[1 << 16]), 0.9, CUFFT),
    ("rows-2^20", "Rows of 2^20", |b| complex::<f32>(b, POINTS, &[1 << 20]), 0.9, CUFFT),
    ("rows-2^26", "One row of 2^26", |b| complex::<f32>(b, POINTS, &[b.long(POINTS)]), 0.9, CUFFT),
    ("square", "Both axes of 8192²", |b| complex::<f32>(b, POINTS, &[b.side(8192); 2]), 0.9, CUFFT),
    ("cube", "All axes of 256³", |b| complex::<f32>(b, 1 << 24, &[b.side(256); 3]), 0.9, CUFFT),
    ("power", "Windowed power spectrum of 2^16 x 1,024 `f32`", power, 4.0, PYTORCH),
    ("filter", "Convolution of the same through `rfft` and `irfft`", filter, 2.5, PYTORCH),
];

pub fn rows() -> Vec<Row> {
    let on_gpu =
        |&(key, work, measure, target, peer): &(&str, &str, Measure, f64, &'static str)| {
            Row::new(Transforms, format!("fft-{key}"), work, measure).target(target, peer)
        };
    let mut rows = Vec::from_iter(CASES.iter().map(on_gpu));
    rows.extend([1024, 1009, 31 * 29 * 9, 1 << 20, 1_000_003].map(|len| {
        let (key, work) = (
            format!("first-call-{len}"),
            format!("First call: transform of {len}"),
        );
        let first = move |device: &Device| first_call(device, len);
        probe::row(Transforms, key, work, first, |probe| {
            once(probe, MOST_SECONDS)
        })
        .target(1.0, LIMIT)
    }));
    for (threads, key, words) in [(1, "one", "one thread"), (0, "all", "all threads")] {
        let row = |name: &str, len: usize, measure: fn(usize) -> Result<Timing>| {
            let work = format!("Transform of 2^20 `Complex<{name}>` in rows of {len}, {words}");
            let pool = move || rayon::ThreadPoolBuilder::new().num_threads(threads).build();
            Row::new(Cpu, format!("fft/{name}/{len}/{key}"), work, move |_| {
                pool()?.install(|| measure(len))
            })
            .target(0.8, RUSTFFT)
        };
        rows.extend(
            [64, 1000, 1024, 8192, 1009, 1 << 16, 1 << 20]
                .map(|len| row("f32", len, on_cpu::<f32>)),
        );
        rows.push(row("f64", 1024, on_cpu::<f64>));
    }
    rows
}

fn random<P: Component>(device: &Device, shape: &[usize]) -> Result<Array<Complex<P>>> {
    let [re, im] = [1, 2].map(|seed| Expr::<P>::normal(device, shape, seed));
    Ok(Expr::complex(re, im).eval()?)
}

/// The frequency at `index` of a transform along all axes but the first, as a plain sum in `f64`.
fn frequency<T: Inexact>(x: ArrayView<'_, T>, index: &[usize]) -> Result<Complex<f64>> {
    let block = x.index_axis(0, index[0])?;
    let turns = |axis: usize| {
        let (at, len) = (
            Expr::axis_index(x.device(), block.shape(), axis),
            block.shape()[axis],
        );
        (at * index[axis + 1] as u64 % len as u64).cast::<f64>() / len as f64
    };
    let turns = (1..block.rank()).fold(turns(0), |sum, axis| sum + turns(axis));
    Ok(
        (Expr::from_polar(1.0, turns * -std::f64::consts::TAU) * block.cast::<Complex<f64>>())
            .sum()?,
    )
}

fn check<T: Inexact<Part: Component>>(x: &Array<T>, out: &Array<Complex<T::Part>>) -> Result<()> {
    let allowed = 1e-5 * ((x.len() / x.shape()[0]) as f64).sqrt();
    for mut position in spread(out.len(), 2, 8) {
        let mut index = out.shape().to_vec();
        for extent in index.iter_mut().rev() {
            (*extent, position) = (position % *extent, position / *extent);
        }
        let (found, expected) = (out.get(&index)?, frequency(x.view(), &index)?);
        let distance = (Complex::new(found.re.to_f64(), found.im.to_f64()) - expected).norm();
        ensure!(
            distance <= allowed,
            "found {found} at {index:?}, expected {expected}"
        );
    }
    Ok(())
}

fn beside_cufft<T: Inexact<Part: Component>>(
    bench: &Bench,
    x: &Array<T>,
    ours: Expr<'_, Complex<T::Part>>,
) -> Result<Timing> {
    let out = Array::zeros(&bench.device, ours.shape()?)?;
    let plan = bench.gpu().and_then(|gpu| Plan::new(gpu, x));
    Contest::new(
        bench,
        size_of::<T>() * x.len() + 2 * size_of::<T::Part>() * out.len(),
        out,
    )
    .ours(|out| out.assign(&ours))
    .peer(CUFFT, |out| {
        plan.as_ref()
            .map_err(|reason| anyhow!("{reason:#}"))?
            .run(out)
    })
    .run(|out| check(x, out))
}

fn complex<P: Component>(bench: &Bench, points: usize, lens: &[usize]) -> Result<Timing> {
    let batch = (bench.long(points) / lens.iter().product::<usize>()).max(1);
    let z = random::<P>(&bench.device, &[&[batch], lens].concat())?;
    beside_cufft(bench, &z, z.fft(Vec::from_iter(1..z.rank())))
}

fn frames(bench: &Bench, points: usize) -> Result<Array<f32>> {
    Ok(Expr::normal(&bench.device, [bench.long(points) / FRAME, FRAME], 1).eval()?)
}

fn real(bench: &Bench) -> Result<Timing> {
    let x = frames(bench, 2 * POINTS)?;
    beside_cufft(bench, &x, x.rfft(1))
}

fn power(bench: &Bench) -> Result<Timing> {
    let (x, window) = (frames(bench, POINTS)?, bench.random::<f32>([FRAME])?);
    let out = bench.output::<f32>([x.shape()[0], FRAME / 2 + 1])?;
    Contest::new(bench, F32 * (x.len() + out.len()), out)
        .ours(|out| out.assign((&x * &window).rfft([1]).norm_sqr()))
        .run(|out| {
            let windowed = (&x * &window).eval()?;
            spread(out.len(), 2, 8)
                .into_iter()
                .try_for_each(|position| {
                    let index = [position / out.shape()[1], position % out.shape()[1]];
                    Within::Absolute(0.01).compare(
                        out.get(index)?,
                        frequency(windowed.view(), &index)?.norm_sqr(),
                    )
                })
        })
}

fn filter(bench: &Bench) -> Result<Timing> {
    let (x, taps) = (frames(bench, POINTS)?, bench.random::<f32>([FRAME])?);
    let response = taps.rfft(0).eval()?;
    Contest::new(bench, 2 * F32 * x.len(), bench.output::<f32>(x.shape())?)
        .ours(|out| out.assign((x.rfft([1]) * &response).irfft([1], FRAME)))
        .run(|out| {
            spread(out.len(), 2, 8)
                .into_iter()
                .try_for_each(|position| {
                    let (row, column) = (position / FRAME, position % FRAME);
                    let terms = x.index_axis(0, row)? * taps.flip(0)?.roll(0, column as isize + 1);
                    Within::Absolute(1e-3)
                        .compare(out.get([row, column])?, terms.cast::<f64>().sum()?)
                })
        })
}

fn first_call(device: &Device, len: usize) -> Result<f64> {
    let z = random::<f32>(&Device::cpu(), &[2, len])?.to_device(device)?;
    let mut out = Array::zeros(device, z.shape())?;
    let seconds = wall_time(device, || Ok(out.assign(z.fft(1))?))?;
    check(&z, &out)?;
    Ok(seconds)
}

/// On the threads of the current rayon pool, among which RustFFT's rows are dealt out.
fn on_cpu<P: Component + FftNum>(len: usize) -> Result<Timing> {
    let z = random::<P>(&Device::cpu(), &[POINTS_ON_CPU / len, len])?;
    let (plan, points) = (FftPlanner::<P>::new().plan_fft_forward(len), z.to_vec()?);
    let share = z.shape()[0].div_ceil(rayon::current_num_threads()) * len;
    let mut scratch =
        vec![vec![Complex::default(); plan.get_immutable_scratch_len()]; z.len().div_ceil(share)];
    Contest::on_cpu(2 * size_of_val(&points[..]), z.to_array()?)
        .ours(|out| out.assign(z.fft(1)))
        .peer(RUSTFFT, |out| {
            let out = out.as_mut_slice().context("the array is not on the CPU")?;
            let shares = points
                .par_chunks(share)
                .zip(out.par_chunks_mut(share))
                .zip(&mut scratch);
            shares.for_each(|((from, to), scratch)| {
                plan.process_immutable_with_scratch(from, to, scratch)
            });
            Ok(())
        })
        .run(|out| check(&z, out))
}
