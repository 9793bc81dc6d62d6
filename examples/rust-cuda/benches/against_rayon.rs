//! Each kernel beside a loop under rayon: with its data on the GPU, and with the copies both ways.

use std::time::Duration;

use criterion::{BenchmarkId, Criterion, SamplingMode, Throughput};
use cust::error::CudaResult;
use cust::prelude::*;
use rayon::prelude::*;
use rust_cuda::{Gpu, Rows};

/// The floats in one of rayon's jobs, and in a row of the image.
const CHUNK: usize = 1 << 14;

/// Work that changes `y`, and may read `x`.
struct Work {
    name: &'static str,
    reads_x: bool,
    reads_y: bool,
    on_cpu: fn(&[f32], &mut [f32]),
    on_gpu: fn(&Gpu, &DeviceBuffer<f32>, &mut DeviceBuffer<f32>) -> CudaResult<()>,
}

const WORKS: [Work; 3] = [
    Work {
        name: "saxpy",
        reads_x: true,
        reads_y: true,
        on_cpu: |x, y| y.iter_mut().zip(x).for_each(|(y, x)| *y += 1.23 * x),
        on_gpu: |gpu, x, y| gpu.saxpy(1.23, x, y),
    },
    Work {
        name: "fill",
        reads_x: false,
        reads_y: false,
        on_cpu: |_, y| y.fill(2.5),
        on_gpu: |gpu, _, y| gpu.fill(y, 2.5),
    },
    Work {
        name: "scale-bias",
        reads_x: false,
        reads_y: true,
        on_cpu: |_, row| {
            row[..CHUNK - 24]
                .iter_mut()
                .for_each(|y| *y = *y * 0.7 + 3.0)
        },
        on_gpu: |gpu, _, image| {
            let rows = Rows {
                width: CHUNK - 24,
                height: image.len() / CHUNK,
                stride: CHUNK,
            };
            gpu.scale_bias(image, rows, (0.7, 3.0))
        },
    },
];

fn main() -> CudaResult<()> {
    let gpu = Gpu::open()?;
    let mut criterion = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .sample_size(15)
        .configure_from_args();
    for work in WORKS {
        for len in [1 << 16, 1 << 24] {
            measure(&mut criterion, gpu.as_ref(), &work, len)?;
        }
    }
    criterion.final_summary();
    Ok(())
}

fn measure(
    criterion: &mut Criterion,
    gpu: Option<&Gpu>,
    work: &Work,
    len: usize,
) -> CudaResult<()> {
    let mut group = criterion.benchmark_group(work.name);
    let passes = 1 + usize::from(work.reads_x) + usize::from(work.reads_y);
    group.throughput(Throughput::Bytes((4 * len * passes) as u64));
    group.sampling_mode(SamplingMode::Flat);
    let x: Vec<f32> = (0..len).map(|i| (i % 1000) as f32).collect();
    let mut y = x.clone();

    group.bench_function(BenchmarkId::new("rayon", len), |bencher| {
        bencher.iter(|| {
            let chunks = x.par_chunks(CHUNK).zip(y.par_chunks_mut(CHUNK));
            chunks.for_each(|(x, y)| (work.on_cpu)(x, y));
        });
    });
    let Some(gpu) = gpu else { return Ok(()) };
    let (mut x_on_gpu, mut y_on_gpu) =
        (DeviceBuffer::from_slice(&x)?, DeviceBuffer::from_slice(&y)?);
    for (name, copies) in [("gpu", false), ("gpu with transfers", true)] {
        let mut once = || {
            if copies && work.reads_x {
                x_on_gpu.copy_from(&x)?;
            }
            if copies && work.reads_y {
                y_on_gpu.copy_from(&y)?;
            }
            (work.on_gpu)(gpu, &x_on_gpu, &mut y_on_gpu)?;
            gpu.stream.synchronize()?;
            if copies {
                y_on_gpu.copy_to(&mut y)
            } else {
                Ok(())
            }
        };
        group.bench_function(BenchmarkId::new(name, len), |bencher| {
            bencher.iter(|| once().unwrap())
        });
    }
    Ok(())
}
