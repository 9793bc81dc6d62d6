//! Runs kernels of our own on a GPU if there is one, and otherwise on the CPU.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Grid, Module, Result};
use kernels::{BLOCK, Window, block_sums, differences, mandelbrot, saxpy, softplus};

static KERNELS: Module = ironwarp::include_kernels!("kernels");

fn main() -> Result<()> {
    let device = Device::best();
    println!("Running on {device}");
    one_library_for_both_sides(&device)?;
    printing(&device)?;
    shared_memory(&device)?;
    a_panic(&device)?;
    a_step_in_an_expression(&device)
}

fn one_library_for_both_sides(device: &Device) -> Result<()> {
    let shape @ [height, width] = [22, 78];
    let window = Window {
        corner: [-2.2, -1.155],
        step: [0.04, 0.11],
        limit: 512,
    };
    let mut picture = Array::<f32>::zeros(device, shape)?;
    KERNELS.launch::<mandelbrot>(device, Grid::covering(shape), (window, &mut picture))?;

    for (row, pixels) in picture.to_vec()?.chunks(width).enumerate() {
        for (column, &pixel) in pixels.iter().enumerate() {
            let steps = orbit::escape_time(window.point([row, column]), window.limit);
            assert_eq!(pixel.to_bits(), libm::log2f(steps as f32).to_bits());
            print!("{}", char::from(b"  .:-=+*#@"[pixel as usize]));
        }
        println!();
    }
    println!("All {} pixels have the host's bits", height * width);
    Ok(())
}

fn printing(device: &Device) -> Result<()> {
    let x = Expr::index(device, [16]).cast::<f32>().eval()?;
    let mut y = Array::full(device, [16], 0.5f32)?;
    KERNELS.launch::<saxpy>(device, Grid::new(2, 8), (2.0, &x, &mut y))?;
    let expected: Vec<f32> = (0..16).map(|i| 2.0 * i as f32 + 0.5).collect();
    assert_eq!(y.to_vec()?, expected);
    Ok(())
}

fn shared_memory(device: &Device) -> Result<()> {
    let numbers: Vec<u32> = (0..1000).collect();
    let blocks = numbers.len().div_ceil(BLOCK);
    let x = Array::from_slice(device, &numbers)?;
    let mut sums = Array::<u32>::zeros(device, [blocks])?;
    KERNELS.launch::<block_sums>(device, Grid::new(blocks, BLOCK), (&x, &mut sums))?;
    let expected: Vec<u32> = numbers.chunks(BLOCK).map(|run| run.iter().sum()).collect();
    assert_eq!(sums.to_vec()?, expected);
    println!("The blocks' sums are {expected:?}");
    Ok(())
}

fn a_panic(device: &Device) -> Result<()> {
    let x = Array::<f32>::zeros(device, [16])?;
    let mut out = Array::<f32>::zeros(device, [16])?;
    // A GPU's launch only queues the work, so its error comes with the next wait.
    let error = KERNELS
        .launch::<differences>(device, Grid::new(1, 16), (&x, &mut out))
        .and_then(|()| device.synchronize())
        .expect_err("the kernel reads past the end");
    assert_eq!(error.kind(), ErrorKind::Panic, "{error}");
    println!("As expected, {error}");
    Ok(())
}

fn a_step_in_an_expression(device: &Device) -> Result<()> {
    let numbers = [-3.0f32, 0.0, 4.0, 50.0];
    let x = Array::from_slice(device, &numbers)?;
    let y = (KERNELS.apply::<softplus>(&x * 0.5) + 1.0)
        .eval()?
        .to_vec()?;
    assert_eq!(y, numbers.map(|x| softplus(x * 0.5) + 1.0));
    println!("softplus(x / 2) + 1 is {y:?}, in one pass");
    Ok(())
}
