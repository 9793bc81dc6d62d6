//! Stencils, solvers and particles.

use anyhow::Result;
use ironwarp::linalg::{self, Triangle};
use ironwarp::prelude::*;
use ironwarp::{NewAxis, fft, s};

use crate::program::{Inputs, Program, Run, results};

pub const PROGRAMS: &[Program] = &[
    ("cholesky", "Cholesky, f64 2000²", cholesky),
    ("triangular", "Triangular solve, f64 2000²", triangular),
    (
        "gradients",
        "Conjugate gradients, f64 4096², 30 steps",
        gradients,
    ),
    ("bodies", "n-body, f64, 4,096", bodies),
    (
        "diffusion",
        "Horizontal diffusion, f64 256 x 256 x 160",
        diffusion,
    ),
    ("jacobi", "Jacobi, f64 2800², 100 sweeps", jacobi),
    ("wave", "Waves, 256³, 20 steps", wave),
    ("life", "Life, u8 4096², 20 generations", life),
    ("poisson", "Spectral Poisson solve, 2048²", poisson),
];

fn positive_definite(device: &Device, side: usize) -> Result<Array<f64>> {
    let a = Expr::<f64>::normal(device, [side, side], 9).eval()?;
    Ok((a.matmul(a.t()) / side as f64 + 0.01 * Array::<f64>::eye(device, [side, side])?).eval()?)
}

fn cholesky(inputs: &mut Inputs) -> Result<Run> {
    let a = inputs.keep(positive_definite(&inputs.device, 2000)?)?;
    Ok(Box::new(move || results![linalg::cholesky(&a)?]))
}

fn triangular(inputs: &mut Inputs) -> Result<Run> {
    let lower = inputs.keep(linalg::cholesky(&positive_definite(&inputs.device, 2000)?)?)?;
    let b = inputs.normal::<f64>(&[2000], 1.0)?;
    Ok(Box::new(move || {
        results![linalg::solve_triangular(&lower, &b, Triangle::Lower)?]
    }))
}

fn gradients(inputs: &mut Inputs) -> Result<Run> {
    let a = inputs.keep(positive_definite(&inputs.device, 4096)?)?;
    let b = inputs.normal::<f64>(&[4096], 1.0)?;
    Ok(Box::new(move || {
        let (mut x, mut r, mut p) = (
            Array::zeros(b.device(), [4096])?,
            b.to_array()?,
            b.to_array()?,
        );
        let mut squares = blas::dot(&r, &r)?;
        for _ in 0..30 {
            let ap = a.matmul(&p).eval()?;
            let alpha = squares / blas::dot(&p, &ap)?;
            x.update(|x| x + alpha * &p)?;
            r.update(|r| r - alpha * &ap)?;
            let next = blas::dot(&r, &r)?;
            p.update(|p| &r + next / squares * p)?;
            squares = next;
        }
        results![x]
    }))
}

fn bodies(inputs: &mut Inputs) -> Result<Run> {
    let places = inputs.normal::<f64>(&[4096, 3], 1.0)?;
    let masses = inputs.uniform::<f64>(&[4096], [0.5, 1.5])?;
    Ok(Box::new(move || {
        let apart = |axis| {
            Ok::<_, ironwarp::Error>(
                places.slice(s![.., axis])? - places.slice(s![.., axis, NewAxis])?,
            )
        };
        let (dx, dy, dz) = (apart(0)?, apart(1)?, apart(2)?);
        let pull = (&dx * &dx + &dy * &dy + &dz * &dz + 0.01).powf(-1.5) * &masses;
        results![
            (dx * &pull).sum_axis(1)?,
            (dy * &pull).sum_axis(1)?,
            (dz * &pull).sum_axis(1)?
        ]
    }))
}

fn diffusion(inputs: &mut Inputs) -> Result<Run> {
    let u = inputs.normal::<f64>(&[260, 260, 160], 1.0)?;
    let c = inputs.uniform::<f64>(&[256, 256, 160], [0.0, 0.1])?;
    Ok(Box::new(move || {
        let around = u.slice(s![2.., 1..-1])?
            + u.slice(s![..-2, 1..-1])?
            + u.slice(s![1..-1, 2..])?
            + u.slice(s![1..-1, ..-2])?;
        let lap = 4.0 * u.slice(s![1..-1, 1..-1])? - around;
        let fx = lap.slice(s![1.., 1..-1])? - lap.slice(s![..-1, 1..-1])?;
        let slope = u.slice(s![2..-1, 2..-2])? - u.slice(s![1..-2, 2..-2])?;
        let fx = Expr::select((&fx * slope).gt(0.0), 0.0, &fx);
        let fy = lap.slice(s![1..-1, 1..])? - lap.slice(s![1..-1, ..-1])?;
        let slope = u.slice(s![2..-2, 2..-1])? - u.slice(s![2..-2, 1..-2])?;
        let fy = Expr::select((&fy * slope).gt(0.0), 0.0, &fy);
        results![(u.slice(s![2..-2, 2..-2])? - &c * (fx.diff(0) + fy.diff(1))).eval()?]
    }))
}

fn jacobi(inputs: &mut Inputs) -> Result<Run> {
    let start = inputs.uniform::<f64>(&[2800, 2800], [0.0, 1.0])?;
    Ok(Box::new(move || {
        let (mut a, mut b) = (start.to_array()?, start.to_array()?);
        for _ in 0..100 {
            let sum = a.slice(s![1..-1, 1..-1])?
                + a.slice(s![1..-1, ..-2])?
                + a.slice(s![1..-1, 2..])?
                + a.slice(s![2.., 1..-1])?
                + a.slice(s![..-2, 1..-1])?;
            b.slice_mut(s![1..-1, 1..-1])?.assign(0.2 * sum)?;
            std::mem::swap(&mut a, &mut b);
        }
        results![a]
    }))
}

fn wave(inputs: &mut Inputs) -> Result<Run> {
    let start = inputs.normal::<f32>(&[256; 3], 1.0)?;
    Ok(Box::new(move || {
        let (mut before, mut u) = (start.to_array()?, start.to_array()?);
        for _ in 0..20 {
            let lap = (0..3).fold(-6.0 * &u, |sum, axis| {
                sum + u.roll(axis, 1) + u.roll(axis, -1)
            });
            let next = (2.0 * &u - &before + 0.1 * lap).eval()?;
            (before, u) = (u, next);
        }
        results![u]
    }))
}

fn life(inputs: &mut Inputs) -> Result<Run> {
    let start = inputs.bytes(&[4096, 4096], 1)?;
    Ok(Box::new(move || {
        let mut cells = start.to_array()?;
        for _ in 0..20 {
            let column = &cells + cells.roll(0, 1) + cells.roll(0, -1);
            let around = &column + column.clone().roll(1, 1) + column.clone().roll(1, -1) - &cells;
            cells = (around.clone().eq(3) | (around.eq(2) & cells.eq(1)))
                .cast::<u8>()
                .eval()?;
        }
        results![cells]
    }))
}

fn poisson(inputs: &mut Inputs) -> Result<Run> {
    let charge = inputs.normal::<f32>(&[2048, 2048], 1.0)?;
    Ok(Box::new(move || {
        let down = fft::frequencies::<f32>(charge.device(), 2048, 1.0).insert_axis(1)?;
        let squares =
            down.square() + fft::real_frequencies::<f32>(charge.device(), 2048, 1.0).square();
        let factor = Expr::select(squares.clone().gt(0.0), -1.0 / squares, 0.0);
        results![
            charge
                .rfft([0, 1])
                .scale(factor)
                .irfft([0, 1], 2048)
                .eval()?
        ]
    }))
}
