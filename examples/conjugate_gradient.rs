//! Solves Poisson's equation by conjugate gradients, with the same bits on every device.

mod common;

use std::any::type_name;
use std::mem::swap;

use clap::Parser;
use common::{Outcome, report, timed};
use ironwarp::prelude::*;
use ironwarp::{Border, Result, s};

/// Iterations between looks at the residual. A look is the only time that the host waits.
const BATCH: usize = 25;

/// Finds the potential of random charges inside a grounded square, in f32 and in f64.
#[derive(Parser)]
struct Options {
    /// Unknowns along each side.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    size: u32,
}

/// The matrix times the interior of `grid`, as a five-point stencil.
fn stencil<T: Float>(grid: &Array<T>) -> Result<Expr<'_, T>> {
    let vertical = grid.slice(s![..-2, 1..-1])? + grid.slice(s![2.., 1..-1])?;
    let neighbours = vertical + grid.slice(s![1..-1, ..-2])? + grid.slice(s![1..-1, 2..])?;
    Ok(T::from_f64(4.0) * grid.slice(s![1..-1, 1..-1])? - neighbours)
}

/// `a / b`, or 0 once the residual has vanished between two looks.
fn ratio<'a, T: Float>(a: &'a Array<T>, b: &'a Array<T>) -> Expr<'a, T> {
    Expr::select(b.gt(T::default()), a / b, T::default())
}

/// The solution, with a border of zeros, and the iterations that it took to shrink the residual
/// by `tolerance`. Stops after `limit` at the latest.
fn solve<T: Float>(charges: &Array<T>, tolerance: f64, limit: usize) -> Result<(Array<T>, usize)> {
    let (device, inside, zero) = (charges.device(), s![1..-1, 1..-1], Border::Constant(0.0));
    let mut direction = charges.pad(0, 1, 1, zero).pad(1, 1, 1, zero).eval()?;
    let mut solution = Array::<T>::zeros(device, direction.shape())?;
    let (mut residual, mut image) = (charges.to_array()?, charges.to_array()?);

    // Arrays of rank 0 keep the scalars on the device, and broadcast into the next formula.
    let scalar = || Array::<T>::zeros(device, []);
    let (mut squares, mut old_squares) = (scalar()?, scalar()?);
    let (mut curvature, mut step) = (scalar()?, scalar()?);
    residual.square().sum_into(&mut squares)?;
    let goal = squares.get([])?.to_f64() * tolerance * tolerance;

    let mut iterations = 0;
    while iterations < limit && squares.get([])?.to_f64() > goal {
        for _ in 0..BATCH {
            let along = direction.slice(inside)?;
            image.assign(stencil(&direction)?)?;
            (along * &image).sum_into(&mut curvature)?;
            step.assign(ratio(&squares, &curvature))?;
            solution.slice_mut(inside)?.update(|x| x + &step * along)?;
            residual.update(|r| r - &step * &image)?;
            swap(&mut squares, &mut old_squares);
            residual.square().sum_into(&mut squares)?;
            step.assign(ratio(&squares, &old_squares))?;
            (direction.slice_mut(inside)?).update(|p| &residual + &step * p)?;
        }
        iterations += BATCH;
    }
    Ok((solution, iterations))
}

/// FNV-1a, over the bits of each element as an `f64`.
fn checksum<T: Float>(values: &[T]) -> u64 {
    let bytes = values.iter().flat_map(|x| x.to_f64().to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

/// Solves on `device`, and returns the relative residual and the checksum.
fn solve_on<T: Float>(device: &Device, size: usize, tolerance: f64) -> Result<(f64, u64)> {
    let charges = (Expr::<f64>::uniform(device, [size; 2], 1) - 0.5)
        .cast::<T>()
        .eval()?;
    solve(&charges, tolerance, BATCH)?;
    let ((solution, iterations), time) = timed(device, || solve(&charges, tolerance, 20 * size))?;

    // Afresh, as rounding makes the solver's own residual drift from the true one.
    let errors = (&charges - stencil(&solution)?).eval()?;
    let residual = blas::nrm2(&errors)?.to_f64() / blas::nrm2(&charges)?.to_f64();
    let checksum = checksum(&solution.to_vec()?);
    let place = if device.is_gpu() { "GPU" } else { "CPU" };
    println!("{place}: residual {residual:e}, checksum {checksum:016x}");
    report(&format!("{iterations} iterations, after a warm-up"), time);
    Ok((residual, checksum))
}

/// `epsilon` is that of `T`.
fn compare<T: Float>(device: &Device, size: usize, epsilon: f64) -> Outcome {
    // The solution is about `size` times the charges, and its rounding bounds the residual.
    let (name, tolerance) = (type_name::<T>(), epsilon * size as f64);
    println!("\n{name}, {size}x{size} unknowns");
    let result @ (residual, _) = solve_on::<T>(device, size, tolerance)?;
    if residual.is_nan() || residual > 10.0 * tolerance {
        return Err(format!("{name}: the residual {residual:e} is far from {tolerance:e}").into());
    }
    if device.is_gpu() {
        if solve_on::<T>(&Device::cpu(), size, tolerance)? != result {
            return Err(format!("{name}: the GPU and the CPU differ").into());
        }
        println!("The GPU and the CPU give the same bits.");
    }
    Ok(())
}

fn main() -> Outcome {
    let size = Options::parse().size as usize;
    let device = common::announce_device();
    compare::<f32>(&device, size, f32::EPSILON.into())?;
    compare::<f64>(&device, size, f64::EPSILON)
}
