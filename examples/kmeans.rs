//! Finds clusters by Lloyd's k-means, with the same bits on the CPU and on a GPU.

mod common;

use clap::Parser;
use common::{Outcome, report, timed};
use ironwarp::Result;
use ironwarp::prelude::*;

/// The deviation of the clusters' middles. That of the points around each is 1.
const SPREAD: f32 = 2.0;
/// The inertia is printed this many times after the first.
const REPORTS: u32 = 10;

/// Clusters generated points by k-means in f32.
#[derive(Parser)]
struct Options {
    /// Points to cluster.
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(1..))]
    points: u32,
    /// Coordinates of each point.
    #[arg(long, default_value_t = 16, value_parser = clap::value_parser!(u32).range(1..))]
    dimensions: u32,
    /// Clusters to generate, and to look for.
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u32).range(1..))]
    clusters: u32,
    /// Times that the centres move.
    #[arg(long, default_value_t = 20, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
}

/// A row for each point, near one of `k` random middles.
fn blobs(device: &Device, [points, dimensions]: [usize; 2], k: usize) -> Result<Array<f32>> {
    let middles = (SPREAD * Expr::<f32>::normal(device, [k, dimensions], 1)).eval()?;
    let owners = Expr::<u64>::integers(device, [points], 0..k as u64, 2);
    (middles.gather(0, owners) + Expr::<f32>::normal(device, [points, dimensions], 3)).eval()
}

/// The index of each point's nearest centre. Of |x - c|², the term |x|² is the same for all centres.
fn nearest(x: &Array<f32>, centres: &Array<f32>) -> Result<Array<u64>> {
    (centres.square().sum_axis(1)? - 2.0 * x.matmul(centres.t())).argmin_axis(1)
}

/// The last centres, and the inertia before each step and after the last.
fn cluster(device: &Device, options: &Options) -> Result<(Vec<f32>, Vec<f32>)> {
    let (dimensions, k) = (options.dimensions as usize, options.clusters as usize);
    let x = blobs(device, [options.points as usize, dimensions], k)?;
    let mut centres = Expr::<f32>::normal(device, [k, dimensions], 4).eval()?;
    let inertia =
        |centres: &Array<f32>, labels: &Array<u64>| (&x - centres.gather(0, labels)).square().sum();

    let mut labels = nearest(&x, &centres)?;
    let mut inertias = vec![inertia(&centres, &labels)?];
    for _ in 0..options.steps {
        let mut sums = Array::<f32>::zeros(device, [k, dimensions])?;
        sums.scatter_add(0, &labels, &x)?;
        let counts = labels.bincount(k)?.into_shape([k, 1])?;
        // An empty cluster keeps its centre.
        centres.update(|old| Expr::select(counts.eq(0), old, &sums / counts.cast::<f32>()))?;
        labels = nearest(&x, &centres)?;
        inertias.push(inertia(&centres, &labels)?);
    }
    Ok((centres.to_vec()?, inertias))
}

/// Clusters, prints some of the inertias, and gives the bits of the centres.
fn run(device: &Device, options: &Options) -> Result<Vec<u32>, Box<dyn std::error::Error>> {
    let ((centres, inertias), time) = timed(device, || cluster(device, options))?;
    println!("\nOn {device}:");
    let every = options.steps.div_ceil(REPORTS) as usize;
    for (step, inertia) in inertias.iter().enumerate().step_by(every) {
        println!("  step {step:>6}: inertia {inertia:.1}");
    }
    report("in all, with the first calls", time);
    let has_fallen = inertias.last() < inertias.first();
    if !has_fallen {
        return Err("the inertia did not fall".into());
    }
    Ok(centres.into_iter().map(f32::to_bits).collect())
}

fn main() -> Outcome {
    let options = Options::parse();
    let device = common::announce_device();
    let on_cpu = run(&Device::cpu(), &options)?;
    if device.is_gpu() {
        let on_gpu = run(&device, &options)?;
        if let Some(at) = on_cpu.iter().zip(&on_gpu).position(|(a, b)| a != b) {
            let centre = at / options.dimensions as usize;
            return Err(format!("the GPU's centre {centre} differs from the CPU's").into());
        }
        println!("\nEvery centre has the same bits on both.");
    }
    Ok(())
}
