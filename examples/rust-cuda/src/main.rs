//! A rust-cuda program: `cuda_std` kernels, built by `cuda_builder`'s API and launched through `cust`.

use std::error::Error;

use approx::assert_relative_eq;
use cust::prelude::*;
use ironwarp::Grid;
use ironwarp::cust::Borrowed;
use ironwarp::kernel::RawArgument;
use rust_cuda::{Gpu, PTX, Rows};

const LEN: usize = 1_000_003;

fn main() -> Result<(), Box<dyn Error>> {
    let Some(gpu) = Gpu::open()? else {
        return Ok(());
    };
    let x: Vec<f32> = (0..LEN).map(|i| i as f32 / LEN as f32).collect();
    let x_on_gpu = DeviceBuffer::from_slice(&x)?;
    let mut y_on_gpu = DeviceBuffer::zeroed(LEN)?;

    gpu.fill(&mut y_on_gpu, 2.5)?;
    gpu.stream.synchronize()?;
    assert_eq!(y_on_gpu.as_host_vec()?, vec![2.5; LEN]);
    println!("fill is right");

    gpu.saxpy(1.23, &x_on_gpu, &mut y_on_gpu)?;
    gpu.stream.synchronize()?;
    for (y, x) in y_on_gpu.as_host_vec()?.into_iter().zip(&x) {
        assert_relative_eq!(y, 1.23 * x + 2.5);
    }
    println!("SAXPY is right");

    pitched_image(&gpu)?;
    with_ironwarp(&x_on_gpu)
}

fn pitched_image(gpu: &Gpu) -> Result<(), Box<dyn Error>> {
    let rows = Rows {
        width: 1000,
        height: 563,
        stride: 1024,
    };
    let before: Vec<f32> = (0..rows.stride * rows.height)
        .map(|i| (i % 251) as f32)
        .collect();
    let mut image = DeviceBuffer::from_slice(&before)?;
    gpu.scale_bias(&mut image, rows, (0.7, 3.0))?;
    gpu.stream.synchronize()?;
    for (i, (after, before)) in image.as_host_vec()?.into_iter().zip(before).enumerate() {
        let is_padding = i % rows.stride >= rows.width;
        assert_relative_eq!(
            after,
            if is_padding {
                before
            } else {
                before * 0.7 + 3.0
            }
        );
    }
    println!("scale and bias are right, and the padding is untouched");
    Ok(())
}

/// The same kernel, on a buffer of cust's and an array of ironwarp's.
fn with_ironwarp(x: &DeviceBuffer<f32>) -> Result<(), Box<dyn Error>> {
    let device = ironwarp::Device::cuda(0)?;
    let x = Borrowed::new(&device, x)?;
    let x = x.view();
    let mut y = x.square().eval()?;

    let arguments = [
        RawArgument::value(&2.0f32),
        RawArgument::slice(&x),
        RawArgument::pointer_mut(&mut y),
    ];
    let module = ironwarp::Module::from_ptx(PTX)?;
    // SAFETY: `y` has as many elements as `x`.
    unsafe { module.launch_by_name("saxpy", &device, Grid::covering([LEN]), &arguments)? };

    let mean = y.mean()?;
    assert_relative_eq!(mean, 4.0 / 3.0, max_relative = 1e-5);
    println!("the mean of x² + 2x is {mean}, from both libraries on {device}");
    Ok(())
}
