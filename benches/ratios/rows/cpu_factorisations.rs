//! Solves and factorisations on the CPU, beside faer with as many threads.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use faer::linalg::solvers::Solve;
use faer::{Mat, Par, Side};
use ironwarp::prelude::*;

use super::cpu_products::FAER;
use super::factorisations::{Call, check, input, run};
use crate::contest::Contest;
use crate::row::Group::Cpu;
use crate::row::{Row, Timing};

const SIDE: usize = 512;

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for (threads, key, words) in [(1, "one", "one thread"), (0, "all", "all threads")] {
        rows.extend(
            [Call::Solve, Call::Cholesky, Call::Qr, Call::Eigh, Call::Svd].map(|call| {
                let (name, pool) = (call.name(), move || {
                    rayon::ThreadPoolBuilder::new().num_threads(threads).build()
                });
                let work = format!("`{name}`, f64, {SIDE}², {words}");
                Row::new(Cpu, format!("linalg/{name}/{key}"), work, move |_| {
                    pool()?.install(|| measure(call))
                })
                .target(0.6, FAER)
            }),
        );
    }
    rows
}

enum Found {
    Ours(Vec<Array<f64>>),
    Theirs(Vec<Mat<f64>>),
}

/// The results of [`run`], with values as a column.
fn theirs(call: Call, a: &Mat<f64>, b: &Mat<f64>) -> Option<Vec<Mat<f64>>> {
    Some(match call {
        Call::Solve => vec![a.partial_piv_lu().solve(b)],
        Call::Cholesky => vec![a.llt(Side::Lower).ok()?.L().to_owned()],
        Call::Qr => {
            let factors = a.qr();
            vec![factors.compute_thin_Q(), factors.thin_R().to_owned()]
        }
        Call::Eigh => {
            let factors = a.self_adjoint_eigen(Side::Lower).ok()?;
            vec![
                factors.S().column_vector().as_mat().to_owned(),
                factors.U().to_owned(),
            ]
        }
        Call::Svd => {
            let factors = a.thin_svd().ok()?;
            vec![
                factors.U().to_owned(),
                factors.S().column_vector().as_mat().to_owned(),
                factors.V().transpose().to_owned(),
            ]
        }
    })
}

fn to_faer(a: &Array<f64>) -> Result<Mat<f64>> {
    let (values, columns) = (a.to_vec()?, a.shape()[2]);
    Ok(Mat::from_fn(SIDE, columns, |row, column| {
        values[row * columns + column]
    }))
}

fn from_faer(call: Call, a: &Mat<f64>) -> Result<Array<f64>> {
    let values = (0..SIDE * a.ncols()).map(|nth| a[(nth / a.ncols(), nth % a.ncols())]);
    let is_values = a.ncols() == 1 && !matches!(call, Call::Solve);
    let shape = [1, SIDE, a.ncols()];
    Ok(Array::from_vec(&Device::cpu(), values.collect())?
        .into_shape(&shape[..3 - usize::from(is_values)])?)
}

/// On the threads of the current rayon pool.
fn measure(call: Call) -> Result<Timing> {
    let a = input::<f64>(&Device::cpu(), call, [1, SIDE, SIDE])?;
    let b = Expr::normal(a.device(), [1, SIDE, 1], 2).eval()?;
    let (their_a, their_b) = (to_faer(&a)?, to_faer(&b)?);
    faer::set_global_parallelism(match rayon::current_num_threads() {
        1 => Par::Seq,
        threads => Par::rayon(threads),
    });
    let timing = Contest::on_cpu(0, None)
        .sampling_for_at_most(Duration::from_secs(2))
        .ours(|out| run(call, &a, &b).map(|found| *out = Some(Found::Ours(found))))
        .peer(FAER, |out| {
            *out = Some(Found::Theirs(
                theirs(call, &their_a, &their_b).ok_or_else(|| anyhow!("it found no factors"))?,
            ));
            Ok(())
        })
        .run(|out| match out.as_ref().context("there is no result")? {
            Found::Ours(found) => check(call, [&a, &b], found),
            Found::Theirs(found) => {
                let found: Result<Vec<_>> = found.iter().map(|own| from_faer(call, own)).collect();
                check(call, [&a, &b], &found?)
            }
        })?;
    Ok(Timing {
        bytes: None,
        ..timing
    })
}
