//! Matrix products on the CPU, beside faer with as many threads.

use anyhow::{Context, Result};
use faer::linalg::matmul::matmul;
use faer::traits::{ComplexField, math_utils};
use faer::{Accum, MatMut, MatRef, Par};
use ironwarp::prelude::*;

use crate::check::{self, Within};
use crate::common::work::{self, Sample};
use crate::contest::Contest;
use crate::row::Group::Cpu;
use crate::row::{Row, Timing};

pub(super) const FAER: &str = "faer";

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    for (threads, key, words) in [(Some(1), "one", "one thread"), (None, "all", "all threads")] {
        let row = |name: &str, [m, n, k]: [usize; 3], measure: fn([usize; 3]) -> Result<Timing>| {
            let key = format!("matmul/{name}/{m}x{n}x{k}/{key}");
            let work = format!("`{name}` product, {m} x {n} x {k}, {words}");
            Row::new(Cpu, key, work, move |_| match threads {
                Some(threads) => {
                    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads);
                    pool.build()?.install(|| measure([m, n, k]))
                }
                None => measure([m, n, k]),
            })
        };
        for side in (6..=11).map(|power| 1 << power) {
            rows.push(row("f32", [side; 3], product::<f32>).target(0.85, FAER));
            rows.push(row("f64", [side; 3], product::<f64>).target(0.85, FAER));
        }
        let skinny = [
            [4096, 1, 4096],
            [1, 4096, 4096],
            [16, 4096, 4096],
            [1 << 18, 64, 64],
            [64, 64, 1 << 18],
        ];
        rows.extend(skinny.map(|sizes| row("f32", sizes, product::<f32>).beside(FAER)));
    }
    rows
}

/// On the threads of the current rayon pool.
fn product<T: Sample + Float + ComplexField>([m, n, k]: [usize; 3]) -> Result<Timing> {
    let random = |shape: [usize; 2]| work::random::<T>(&Device::cpu(), shape);
    let (a, b) = (random([m, k])?, random([k, n])?);
    let (a_items, b_items) = (a.to_vec()?, b.to_vec()?);
    let threads = match rayon::current_num_threads() {
        1 => Par::Seq,
        threads => Par::rayon(threads),
    };
    Contest::on_cpu(size_of::<T>() * (m * k + k * n + m * n), random([m, n])?)
        .ours(|out| out.assign(a.matmul(&b)))
        .peer(FAER, |out| {
            // The transposed product, whose matrices are in faer's own column-major order.
            let out = out.as_mut_slice().context("the array is not on the CPU")?;
            let out = MatMut::from_column_major_slice_mut(out, n, m);
            let b = MatRef::from_column_major_slice(&b_items, n, k);
            let a = MatRef::from_column_major_slice(&a_items, k, m);
            matmul(out, Accum::Replace, b, a, math_utils::one::<T>(), threads);
            Ok(())
        })
        .run(|out| {
            check::elements(out, Within::Relative(1e-4), |at| {
                let term = |i: usize| a_items[at[0] * k + i].into() * b_items[i * n + at[1]].into();
                Ok((0..k).map(term).sum())
            })
        })
}
