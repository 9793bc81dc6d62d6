//! Steps the heat equation on a square plate, with a stencil made of shifted views.

mod common;

use std::any::type_name;
use std::f64::consts::PI;
use std::mem::swap;

use clap::Parser;
use common::{Outcome, report, timed};
use ironwarp::prelude::*;
use ironwarp::{Border, Result, s};
use rayon::prelude::*;

/// The share of each neighbour's difference that flows in one step. Above 0.25 it is unstable.
const DIFFUSION: f64 = 0.2;

/// Cools a plate whose edges are held at 0, in f32 and in f64.
#[derive(Parser)]
struct Options {
    /// Points along each side.
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(3..))]
    size: u32,
    /// Steps in time.
    #[arg(long, default_value_t = 200, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
}

/// One pass over the plate, which allocates no array.
fn step<T: Float>(now: &Array<T>, next: &mut Array<T>) -> Result<()> {
    let vertical = now.slice(s![..-2, 1..-1])? + now.slice(s![2.., 1..-1])?;
    let neighbours = vertical + now.slice(s![1..-1, ..-2])? + now.slice(s![1..-1, 2..])?;
    let [kept, shared] = [1.0 - 4.0 * DIFFUSION, DIFFUSION].map(T::from_f64);
    let new = kept * now.slice(s![1..-1, 1..-1])? + shared * neighbours;
    next.slice_mut(s![1..-1, 1..-1])?.assign(new)
}

/// The same in plain Rust, with rows cut to one length so that the loop vectorises.
fn step_with_rayon<T: Float>(now: &[T], next: &mut [T], size: usize) {
    let inner = size - 2;
    let [kept, shared] = [1.0 - 4.0 * DIFFUSION, DIFFUSION].map(T::from_f64);
    let rows = next[size..].par_chunks_mut(size).take(inner).enumerate();
    rows.for_each(|(row, next)| {
        let shifted = |y: usize, x: usize| &now[(row + y) * size + x..][..inner];
        let (above, below, centre) = (shifted(0, 1), shifted(2, 1), shifted(1, 1));
        let (left, right, next) = (shifted(1, 0), shifted(1, 2), &mut next[1..][..inner]);
        for i in 0..inner {
            next[i] = kept * centre[i] + shared * (above[i] + below[i] + left[i] + right[i]);
        }
    });
}

/// `epsilon` is that of `T`.
fn simulate<T: Float>(device: &Device, size: usize, steps: u32, epsilon: f64) -> Outcome {
    // A sine wave along each axis keeps its shape, and shrinks by a known factor at each step.
    let angle = PI * (1 + size / 64) as f64 / (size - 1) as f64;
    let decay = (1.0 - 8.0 * DIFFUSION * (angle / 2.0).sin().powi(2)).powf(steps.into());
    let wave = (Expr::index(device, [size, 1]).cast::<f64>() * angle).sin();
    let wave = wave.slice(s![1..-1])?.pad(0, 1, 1, Border::Constant(0.0));
    let mut now = (wave.t() * wave).cast::<T>().eval()?;
    let (mut next, start) = (now.to_array()?, now.to_vec()?);

    let ((), first_call) = timed(device, || step(&now, &mut next))?;
    let ((), ours) = timed(device, || {
        for _ in 0..steps {
            step(&now, &mut next)?;
            swap(&mut now, &mut next);
        }
        Ok(())
    })?;

    let (mut host_now, mut host_next) = (start.clone(), start.clone());
    step_with_rayon(&host_now, &mut host_next, size);
    let ((), rayon) = timed(&Device::cpu(), || {
        for _ in 0..steps {
            step_with_rayon(&host_now, &mut host_next, size);
            swap(&mut host_now, &mut host_next);
        }
        Ok(())
    })?;

    let (name, end) = (type_name::<T>(), now.to_vec()?);
    if end != host_now {
        return Err(format!("{name}: the result differs from the plain loop's").into());
    }
    let errors = start
        .iter()
        .zip(&end)
        .map(|(start, end)| (end.to_f64() - decay * start.to_f64()).abs());
    let worst = errors.fold(0.0, f64::max);
    // Each step rounds a few times, and the error of the first sines grows with their angle.
    if worst > epsilon * (4.0 * f64::from(steps) + size as f64) {
        return Err(format!("{name}: the result is {worst:e} from the closed form").into());
    }
    println!(
        "\n{name}, {size}x{size}: equal to the plain loop, and within {worst:.1e} of the closed form."
    );
    common::report_first_call(device, first_call);
    println!("After that warm-up, the mean of {steps} steps:");
    report("one expression", ours / steps);
    common::report_rayon(rayon / steps);
    Ok(())
}

fn main() -> Outcome {
    let Options { size, steps } = Options::parse();
    let device = common::announce_device();
    simulate::<f32>(&device, size as usize, steps, f32::EPSILON.into())?;
    simulate::<f64>(&device, size as usize, steps, f64::EPSILON)
}
