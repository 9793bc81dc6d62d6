//! Solves and factorisations, beside PyTorch. Both sides allocate their results, and wait to hear of a bad matrix.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use ironwarp::prelude::*;
use ironwarp::{Component, linalg};

use crate::bench::Bench;
use crate::contest::Contest;
use crate::row::Group::Linalg;
use crate::row::peer::PYTORCH;
use crate::row::{Row, Timing};

#[derive(Clone, Copy)]
pub(super) enum Call {
    Solve,
    Cholesky,
    Qr,
    Eigh,
    Svd,
}
use Call::{Cholesky, Eigh, Qr, Solve, Svd};

impl Call {
    pub(super) fn name(self) -> &'static str {
        ["solve", "cholesky", "qr", "eigh", "svd"][self as usize]
    }
}

/// With the bits of a float, the shape, its words, and the target. As in `benches/peers/pytorch_peer.py`.
const CASES: &[(Call, usize, [usize; 3], &str, f64)] = &[
    (Solve, 32, [1 << 18, 3, 3], "2^18 of 3²", 6.0),
    (Cholesky, 32, [1 << 18, 3, 3], "2^18 of 3²", 10.0),
    (Solve, 32, [1 << 14, 32, 32], "2^14 of 32²", 2.5),
    (Cholesky, 32, [1 << 14, 32, 32], "2^14 of 32²", 2.5),
    (Qr, 32, [4096, 32, 32], "4,096 of 32²", 200.0),
    (Eigh, 32, [4096, 32, 32], "4,096 of 32²", 2.0),
    (Svd, 32, [4096, 32, 32], "4,096 of 32²", 2.0),
    (Solve, 64, [1, 8192, 8192], "8192²", 0.9),
    (Cholesky, 64, [1, 8192, 8192], "8192²", 0.9),
    (Solve, 64, [1, 1024, 1024], "1024²", 0.9),
    (Cholesky, 64, [1, 1024, 1024], "1024²", 0.9),
    (Qr, 64, [1, 4096, 4096], "4096²", 0.7),
    (Qr, 32, [1, 1 << 20, 64], "2^20 x 64", 5.0),
    (Eigh, 64, [1, 1024, 1024], "1024²", 0.5),
    (Svd, 64, [1, 1024, 1024], "1024²", 1.0),
];

pub fn rows() -> Vec<Row> {
    let row = |&(call, bits, shape, words, target): &(Call, usize, [usize; 3], &str, f64)| {
        let (name, [count, rows, columns]) = (call.name(), shape);
        let key = format!("linalg-{name}-f{bits}-{count}x{rows}x{columns}");
        let measure = if bits == 32 {
            measure::<f32>
        } else {
            measure::<f64>
        };
        Row::new(
            Linalg,
            key,
            format!("`{name}`, f{bits}, {words}"),
            move |bench| measure(bench, call, shape),
        )
        .target(target, PYTORCH)
    };
    CASES.iter().map(row).collect()
}

fn transposed<P: Component>(a: &Array<P>) -> Result<ArrayView<'_, P>> {
    Ok(a.permute([0, 2, 1])?)
}

/// Normal numbers. For a symmetric matrix, their product with their transpose, plus the size on the diagonal.
pub(super) fn input<P: Component>(
    device: &Device,
    call: Call,
    shape: [usize; 3],
) -> Result<Array<P>> {
    let (a, len) = (Expr::<P>::normal(device, shape, 1).eval()?, shape[1]);
    Ok(match call {
        Cholesky | Eigh => (a.matmul(transposed(&a)?)
            + Array::<P>::eye(device, [len; 2])? * P::from_f64(len as f64))
        .eval()?,
        _ => a,
    })
}

pub(super) fn run<P: Component>(
    call: Call,
    a: &Array<P>,
    b: &Array<P>,
) -> ironwarp::Result<Vec<Array<P>>> {
    Ok(match call {
        Solve => vec![linalg::solve(a, b)?],
        Cholesky => vec![linalg::cholesky(a)?],
        Qr => <[_; 2]>::from(linalg::qr(a)?).into(),
        Eigh => <[_; 2]>::from(linalg::eigh(a)?).into(),
        Svd => <[_; 3]>::from(linalg::svd(a)?).into(),
    })
}

/// That the results multiply back to the input.
pub(super) fn check<P: Component>(
    call: Call,
    [a, b]: [&Array<P>; 2],
    found: &[Array<P>],
) -> Result<()> {
    let largest =
        |x: Expr<'_, P>| -> Result<f64> { Ok(x.abs().max()?.context("it is empty")?.to_f64()) };
    let (difference, scale) = match call {
        Solve => (a.matmul(&found[0]) - b, largest(found[0].expr())?),
        Cholesky => (found[0].matmul(transposed(&found[0])?) - a, 1.0),
        Qr => (found[0].matmul(&found[1]) - a, 1.0),
        Eigh => (
            (&found[1] * found[0].insert_axis(1)?).matmul(transposed(&found[1])?) - a,
            1.0,
        ),
        Svd => (
            (&found[0] * found[1].insert_axis(1)?).matmul(&found[2]) - a,
            1.0,
        ),
    };
    let epsilon = if size_of::<P>() == 4 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    };
    let units = largest(difference)? / (largest(a.expr())? * scale * a.shape()[2] as f64 * epsilon);
    ensure!(units <= 30.0, "the residual is {units} units");
    Ok(())
}

fn measure<P: Component>(
    bench: &Bench,
    call: Call,
    [count, rows, columns]: [usize; 3],
) -> Result<Timing> {
    let shape = match (count, rows == columns) {
        (1, true) => [1, bench.side(rows), bench.side(rows)],
        (1, false) => [1, bench.long(rows).max(columns), columns],
        _ => [
            bench.long(count * rows * columns).div_ceil(rows * columns),
            rows,
            columns,
        ],
    };
    let a = input::<P>(&bench.device, call, shape)?;
    let b = Expr::normal(&bench.device, [shape[0], shape[1], 1], 2).eval()?;
    let timing = Contest::new(bench, 0, None)
        .sampling_for_at_most(Duration::from_secs(1))
        .ours(|out| run(call, &a, &b).map(|found| *out = Some(found)))
        .run(|out| {
            check(
                call,
                [&a, &b],
                out.as_deref().context("there is no result")?,
            )
        })?;
    Ok(Timing {
        bytes: None,
        ..timing
    })
}
