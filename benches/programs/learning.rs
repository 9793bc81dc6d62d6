//! Machine learning and statistics.

use anyhow::Result;
use ironwarp::prelude::*;
use ironwarp::{Border, Keep, einsum};

use crate::program::{Inputs, Program, Run, results};

pub const PROGRAMS: &[Program] = &[
    ("mlp", "Step of an MLP 784-1024-10, batch 1,024", mlp),
    ("attention", "Causal attention, 16 x 1024 x 64", attention),
    (
        "convolution",
        "3x3 convolution, 8 x 56 x 56 x 64",
        convolution,
    ),
    (
        "assign",
        "k-means, 10^6 x 32 and 64 centres: assign",
        assign,
    ),
    ("update", "k-means: update", update),
    (
        "histogram",
        "Weighted histogram, 10^6 into 1,000",
        histogram,
    ),
    ("correlation", "Correlation matrix, 10^5 x 256", correlation),
    (
        "logistic",
        "Logistic regression, 10^6 x 32, 10 steps",
        logistic,
    ),
    ("bootstrap", "Bootstrap of a mean, 2,000 x 10^4", bootstrap),
    (
        "neighbours",
        "10 nearest of 10^5 x 128, for 256",
        neighbours,
    ),
];

fn mlp(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[1024, 784], 1.0)?;
    let labels = inputs.below(&[1024], 10)?;
    let (w1, b1) = (
        inputs.normal::<f32>(&[784, 1024], 0.03)?,
        inputs.normal::<f32>(&[1024], 0.03)?,
    );
    let (w2, b2) = (
        inputs.normal::<f32>(&[1024, 10], 0.03)?,
        inputs.normal::<f32>(&[10], 0.03)?,
    );
    Ok(Box::new(move || {
        let hidden = (x.matmul(&w1) + &b1).maximum(0.0).eval()?;
        let p = (hidden.matmul(&w2) + &b2).softmax()?;
        let is_label = labels
            .insert_axis(1)?
            .eq(Expr::index(x.device(), [10]).cast::<i64>());
        let d2 = ((p - is_label.cast::<f32>()) / 1024.0).eval()?;
        let d1 = (d2.matmul(w2.t()) * hidden.gt(0.0).cast::<f32>()).eval()?;
        results![
            (&w1 - 0.5 * x.t().matmul(&d1)).eval()?,
            (&b1 - 0.5 * d1.sum_axis(0)?).eval()?,
            (&w2 - 0.5 * hidden.t().matmul(&d2)).eval()?,
            (&b2 - 0.5 * d2.sum_axis(0)?).eval()?
        ]
    }))
}

fn attention(inputs: &mut Inputs) -> Result<Run> {
    let mut heads = || inputs.normal::<f32>(&[16, 1024, 64], 1.0);
    let (q, k, v) = (heads()?, heads()?, heads()?);
    Ok(Box::new(move || {
        let scores = q.matmul(k.permute([0, 2, 1])?) / 8.0;
        let position = Expr::index(q.device(), [1024]);
        let is_past = position.insert_axis(1)?.ge(&position);
        let weights = Expr::select(is_past, scores, f32::NEG_INFINITY).softmax()?;
        results![weights.matmul(&v).eval()?]
    }))
}

fn convolution(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[8, 56, 56, 64], 1.0)?;
    let w = inputs.normal::<f32>(&[3, 3, 64, 64], 0.04)?;
    Ok(Box::new(move || {
        let zero = Border::Constant(0.0);
        let patches = x
            .pad(1, 1, 1, zero)
            .pad(2, 1, 1, zero)
            .windows(1, 3)?
            .windows(2, 3)?;
        results![einsum("nhwcij,ijco->nhwo", [patches, w.expr()]).eval()?]
    }))
}

fn assign(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[1_000_000, 32], 1.0)?;
    let centres = inputs.normal::<f32>(&[64, 32], 1.0)?;
    Ok(Box::new(move || {
        let distances = centres.square().sum_axis(1)? - 2.0 * x.matmul(centres.t());
        results![distances.argmin_axis(1)?]
    }))
}

fn update(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[1_000_000, 32], 1.0)?;
    let labels = inputs.below(&[1_000_000], 64)?;
    Ok(Box::new(move || {
        let mut sums = Array::zeros(x.device(), [64, 32])?;
        sums.scatter_add(0, &labels, &x)?;
        let counts = labels.bincount(64)?;
        results![(sums / counts.insert_axis(1)?.cast::<f32>()).eval()?]
    }))
}

fn histogram(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.uniform::<f64>(&[1_000_000], [0.0, 1.0])?;
    let weights = inputs.uniform::<f64>(&[1_000_000], [0.0, 1.0])?;
    Ok(Box::new(move || {
        results![x.histogram_weighted(1000, 0.0..=1.0, &weights)?]
    }))
}

fn correlation(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.uniform::<f32>(&[100_000, 256], [0.0, 3.0])?;
    Ok(Box::new(move || {
        let z = ((&x - x.mean_axis(0)?) / x.std_axis(0)?).eval()?;
        results![(z.t().matmul(&z) / 1e5).eval()?]
    }))
}

fn logistic(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.normal::<f32>(&[1_000_000, 32], 1.0)?;
    let y = inputs.keep(x.index_axis(1, 0)?.gt(0.0).cast::<f32>().eval()?)?;
    Ok(Box::new(move || {
        let mut w = Array::<f32>::zeros(x.device(), [32])?;
        for _ in 0..10 {
            let error = x.matmul(&w).sigmoid() - &y;
            w = (&w - x.t().matmul(error) / 1e6).eval()?;
        }
        results![w]
    }))
}

fn bootstrap(inputs: &mut Inputs) -> Result<Run> {
    let x = inputs.uniform::<f64>(&[10_000], [0.0, 1.0])?;
    let draws = inputs.below(&[2000, 10_000], 10_000)?;
    Ok(Box::new(move || {
        let means = x.gather(0, &draws).mean_axis(1)?;
        results![means.quantile_axis(0, [0.025, 0.975])?]
    }))
}

fn neighbours(inputs: &mut Inputs) -> Result<Run> {
    let queries = inputs.normal::<f32>(&[256, 128], 1.0)?;
    let points = inputs.normal::<f32>(&[100_000, 128], 1.0)?;
    Ok(Box::new(move || {
        let lengths = queries.square().sum_axis(Keep(1))? + points.square().sum_axis(1)?;
        let (squares, _) = (lengths - 2.0 * queries.matmul(points.t())).bottom_k_axis(1, 10)?;
        results![squares.sqrt().eval()?]
    }))
}
