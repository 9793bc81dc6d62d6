//! Signals, prices and pictures.

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{Convolution, s};

use crate::program::{Inputs, Program, Run, results};

pub const PROGRAMS: &[Program] = &[
    ("welch", "Welch's spectrum, 2^24 in frames of 1,024", welch),
    ("matched", "Matched filter, 256 x 2^16, 1,001 taps", matched),
    ("options", "Black-Scholes, f64, 10^7", options),
    ("drawdown", "Drawdowns of 10^5 paths of 252 days", drawdown),
    (
        "volatility",
        "Rolling volatility, 4,000 x 2,520, 20 days",
        volatility,
    ),
    ("corners", "Harris corners, 4096²", corners),
    ("equalize", "Histogram equalisation, u8 8192²", equalize),
];

fn welch(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[1 << 24], 1.0)?;
    let angle = Array::linspace(&inputs.device, 0.0, std::f32::consts::PI, 1024)?;
    let window = inputs.keep(angle.sin().square().eval()?)?;
    Ok(Box::new(move || {
        let frames = x.windows(0, 1024)?.step_axis(0, 512)?;
        results![(frames * &window).rfft([1]).norm_sqr().mean_axis(0)?]
    }))
}

fn matched(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[256, 1 << 16], 1.0)?;
    let taps = inputs.normal::<f32>(&[1001], 1.0)?;
    Ok(Box::new(move || {
        results![x.convolve(&taps, Convolution::Full).abs().max_axis(1)?]
    }))
}

fn options(inputs: &mut Inputs) -> Result<Run> {
    const RATE: f64 = 0.02;
    const VOLATILITY: f64 = 0.3;
    let mut between = |range| inputs.uniform::<f64>(&[10_000_000], range);
    let (price, strike, years) = (
        between([10.0, 50.0])?,
        between([10.0, 50.0])?,
        between([0.25, 2.0])?,
    );
    fn below(x: Expr<'_, f64>) -> Expr<'_, f64> {
        0.5 + 0.5 * (x * std::f64::consts::FRAC_1_SQRT_2).erf()
    }
    Ok(Box::new(move || {
        let spread = VOLATILITY * years.sqrt();
        let d1 =
            ((&price / &strike).ln() + (RATE + 0.5 * VOLATILITY * VOLATILITY) * &years) / &spread;
        let owed = &strike * (-RATE * &years).exp();
        let call = (&price * below(d1.clone()) - &owed * below(d1 - spread)).eval()?;
        let put = (&call - &price + owed).eval()?;
        results![call, put]
    }))
}

fn drawdown(inputs: &mut Inputs) -> Result<Run> {
    let shocks = inputs.normal::<f32>(&[100_000, 252], 1.0)?;
    Ok(Box::new(move || {
        let logs = (0.0002 + 0.01 * &shocks).cumsum_axis(1)?;
        let prices = 100.0 * logs.exp();
        let worst = (1.0 - &prices / prices.clone().cummax_axis(1)?).max_axis(1)?;
        results![worst.quantile_axis(0, [0.5, 0.95])?]
    }))
}

fn volatility(inputs: &mut Inputs) -> Result<Run> {
    let prices = inputs.uniform::<f32>(&[4000, 2520], [90.0, 110.0])?;
    Ok(Box::new(move || {
        let returns = prices.ln().diff(1);
        results![(returns.windows(1, 20)?.std_axis(2)? * 252f32.sqrt()).eval()?]
    }))
}

fn corners(inputs: &mut Inputs) -> Result<Run> {
    let image = inputs.uniform::<f32>(&[4096, 4096], [0.0, 1.0])?;
    fn summed(x: Expr<'_, f32>) -> Result<Expr<'_, f32>> {
        let x = x.slice(s![..-2])? + x.slice(s![1..-1])? + x.slice(s![2..])?;
        Ok(x.slice(s![.., ..-2])? + x.slice(s![.., 1..-1])? + x.slice(s![.., 2..])?)
    }
    Ok(Box::new(move || {
        let dx = image.slice(s![1..-1, 2..])? - image.slice(s![1..-1, ..-2])?;
        let dy = image.slice(s![2.., 1..-1])? - image.slice(s![..-2, 1..-1])?;
        let (xx, xy, yy) = (summed(&dx * &dx)?, summed(&dx * &dy)?, summed(&dy * &dy)?);
        results![(&xx * &yy - xy.square() - 0.04 * (xx + yy).square()).eval()?]
    }))
}

fn equalize(inputs: &mut Inputs) -> Result<Run> {
    let image = inputs.bytes(&[8192, 8192], 180)?;
    Ok(Box::new(move || {
        let below = image.bincount(256)?.cumsum_axis(0)?;
        let table = (below * 255 / image.len() as u64).cast::<u8>().eval()?;
        results![table.gather(0, &image).eval()?]
    }))
}
