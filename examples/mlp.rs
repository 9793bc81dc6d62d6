//! Trains a small neural network, with the same bits on the CPU and on a GPU.

mod common;

use std::f32::consts::TAU;

use clap::Parser;
use common::{Outcome, report, timed};
use ironwarp::Result;
use ironwarp::prelude::*;

const CLASSES: usize = 4;
const RATE: f32 = 1.0;
/// The loss is printed this many times after the first.
const REPORTS: u32 = 10;

/// Learns which arm of a spiral a point lies on, by gradient descent in f32.
#[derive(Parser)]
struct Options {
    /// Points to learn from.
    #[arg(long, default_value_t = 2048, value_parser = clap::value_parser!(u32).range(1..))]
    points: u32,
    /// Neurons in the hidden layer.
    #[arg(long, default_value_t = 128, value_parser = clap::value_parser!(u32).range(1..))]
    hidden: u32,
    /// Steps of descent.
    #[arg(long, default_value_t = 500, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,
}

/// The points, and a column with the arm of each.
fn spirals(device: &Device, points: usize) -> Result<(Array<f32>, Array<u64>)> {
    let arms = (Expr::index(device, [points, 1]) % CLASSES as u64).eval()?;
    let radius = Expr::<f32>::uniform(device, [points, 1], 1);
    let noise = Expr::<f32>::normal(device, [points, 1], 2);
    let angle = arms.cast::<f32>() * (TAU / CLASSES as f32) + 4.0 * &radius + 0.15 * noise;
    let phases = Array::from_slice(device, &[TAU / 4.0, 0.0])?;
    let x = (radius * (angle + phases).sin()).eval()?;
    Ok((x, arms))
}

/// The cross entropy before each step, and after the last.
fn train(device: &Device, options: &Options) -> Result<Vec<f32>> {
    let (points, hidden) = (options.points as usize, options.hidden as usize);
    let (x, arms) = spirals(device, points)?;
    let one_hot = arms.eq(Expr::index(device, [CLASSES])).cast::<f32>();
    let random = |shape: [usize; 2], seed| {
        (Expr::<f32>::normal(device, shape, seed) / (shape[0] as f32).sqrt()).eval()
    };
    let (mut w1, mut w2) = (random([2, hidden], 3)?, random([hidden, CLASSES], 4)?);
    let mut b1 = Array::<f32>::zeros(device, [hidden])?;
    let mut b2 = Array::<f32>::zeros(device, [CLASSES])?;

    let mut losses = Vec::new();
    for _ in 0..=options.steps {
        let h = (x.matmul(&w1) + &b1).maximum(0.0).eval()?;
        let log_p = (h.matmul(&w2) + &b2).log_softmax()?;
        losses.push(-log_p.gather_along(1, &arms).mean()?);

        let d2 = ((log_p.exp() - &one_hot) / points as f32).eval()?;
        let d1 = (d2.matmul(w2.t()) * h.gt(0.0).cast::<f32>()).eval()?;
        w2.update(|w2| w2 - RATE * h.t().matmul(&d2))?;
        w1.update(|w1| w1 - RATE * x.t().matmul(&d1))?;
        b2.try_update(|b2| Ok(b2 - RATE * d2.sum_axis(0)?))?;
        b1.try_update(|b1| Ok(b1 - RATE * d1.sum_axis(0)?))?;
    }
    Ok(losses)
}

/// Trains, and prints some of the losses.
fn run(device: &Device, options: &Options) -> Result<Vec<f32>> {
    let (losses, time) = timed(device, || train(device, options))?;
    println!("\nOn {device}:");
    let every = options.steps.div_ceil(REPORTS) as usize;
    for (step, loss) in losses.iter().enumerate().step_by(every) {
        println!(
            "  step {step:>6}: loss {loss:.6}, bits {:#010x}",
            loss.to_bits()
        );
    }
    report("in all, with the first calls", time);
    Ok(losses)
}

fn main() -> Outcome {
    let options = Options::parse();
    let device = common::announce_device();
    let on_cpu = run(&Device::cpu(), &options)?;
    let has_fallen = on_cpu.last() < on_cpu.first();
    if !has_fallen {
        return Err("the loss did not fall".into());
    }
    if device.is_gpu() {
        let on_gpu = run(&device, &options)?;
        let differs = |(a, b): (&f32, &f32)| a.to_bits() != b.to_bits();
        if let Some(step) = on_cpu.iter().zip(&on_gpu).position(differs) {
            return Err(format!("the GPU's loss differs from the CPU's at step {step}").into());
        }
        println!("\nEvery step's loss has the same bits on both.");
    }
    Ok(())
}
