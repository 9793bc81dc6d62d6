//! Several results from one pass, beside the card's copy rate.

use anyhow::Result;
use ironwarp::{Array, assign_all, reduce, reduce_all_into};

use super::rates::rows_of;
use super::reductions::check_total;
use super::{F32, LEN};
use crate::bench::Bench;
use crate::check::{self, Within, at, wide_sum};
use crate::contest::{Contest, Output};
use crate::row::{Row, Timing};

pub fn rows() -> Vec<Row> {
    rows_of(&[
        (
            "two-outputs",
            "Two outputs from shared inputs, 2^27; target 0.95",
            two_outputs,
        ),
        ("two-sums", "A sum and a sum of squares, 2^28", two_sums),
    ])
}

impl<A: Output, B: Output> Output for (A, B) {
    fn poison(&mut self) -> ironwarp::Result<()> {
        self.0.poison().and(self.1.poison())
    }
}

fn two_outputs(bench: &Bench) -> Result<Timing> {
    let len = bench.long(LEN / 2);
    let (x, y): (Array<f32>, Array<f32>) = (bench.random([len])?, bench.random([len])?);
    let outputs = (bench.output([len])?, bench.output([len])?);
    Contest::new(bench, 4 * F32 * len, outputs)
        .ours(|(sums, products)| assign_all((sums, products), (&x + &y, &x * &y)))
        .run(|(sums, products)| {
            check::elements(sums, Within::ROUNDING, |i| Ok(at(&x, i)? + at(&y, i)?))?;
            check::elements(products, Within::ROUNDING, |i| Ok(at(&x, i)? * at(&y, i)?))
        })
}

fn two_sums(bench: &Bench) -> Result<Timing> {
    let x = bench.random::<f32>([bench.long(LEN)])?;
    let terms = x.to_vec()?;
    Contest::new(bench, F32 * x.len(), (bench.output([])?, bench.output([])?))
        .ours(|(sum, squares)| {
            reduce_all_into(
                (reduce::sum(&x), reduce::sum(x.square())),
                0,
                (sum, squares),
            )
        })
        .run(|(sum, squares)| {
            check_total(sum, wide_sum(&terms, |term| term))?;
            check_total(squares, wide_sum(&terms, |term| term * term))
        })
}
