//! Scatters and sums of segments on the GPU. `order.rs` lists their rows.

use anyhow::{Context, Result};
use ironwarp::prelude::*;

use super::F32;
use super::order::{Data, LONGEST_SAMPLING};
use crate::bench::Bench;
use crate::check::{self, Within, spread};
use crate::contest::Contest;
use crate::row::Timing;

/// As in `peers/pytorch_peer.py`.
const CSR_SIDE: usize = 500_000;
const LONGEST_CSR_ROW: i32 = 31;

/// Adds `len` elements or rows to an array of `shape`.
pub fn scatter_add(bench: &Bench, data: Data, len: usize, shape: &[usize]) -> Result<Timing> {
    let len = bench.long(len);
    let ids = data.below(&bench.device, len, shape[0])?;
    let values = bench.random::<f32>([&[len], &shape[1..]].concat())?;
    let out = bench.output::<f32>(shape)?;
    let bytes = size_of::<i64>() * len + F32 * (values.len() + 2 * out.len());
    Contest::new(bench, bytes, out)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .starting_from(|out| out.fill(0.0))
        .ours(|out| out.scatter_add(0, &ids, &values))
        .run(|out| check_sums(out, &ids, &values))
}

/// Compares the total, and some destinations, with masked sums in `f64`.
fn check_sums(out: &Array<f32>, ids: &Array<i64>, values: &Array<f32>) -> Result<()> {
    let (len, extent) = (ids.len(), out.shape()[0]);
    let width = out.len() / extent;
    let (out, ids) = (out.reshape([extent, width])?, ids.reshape([len, 1])?);
    let terms = values.reshape([len, width])?.cast::<f64>();
    let total = Within::ROUNDING.compare(out.cast::<f64>().sum()?, terms.clone().sum()?);
    total.context("wrong total")?;
    for id in spread(extent, 4, 24) {
        let expected = Expr::select(ids.eq(id as i64), &terms, 0.0).sum_axis(0)?;
        let found = out.index_axis(0, id)?.to_vec()?;
        for (found, expected) in found.into_iter().zip(expected.to_vec()?) {
            let compared = Within::ROUNDING.compare(found, expected);
            compared.with_context(|| format!("wrong sum at {id}"))?;
        }
    }
    Ok(())
}

/// The indices have 32 bits, with which cuSPARSE is fastest.
pub fn csr_product(bench: &Bench) -> Result<Timing> {
    let (device, side) = (&bench.device, bench.long(CSR_SIDE));
    let (starts, places) = csr_pattern(device, side)?;
    let offsets = Array::from_slice(device, &starts)?;
    let columns = Array::from_slice(device, &places)?;
    let weights = Expr::<f64>::uniform(device, [places.len()], 3).eval()?;
    let x = Expr::<f64>::uniform(device, [side], 4).eval()?;
    let (factors, vector) = (weights.to_vec()?, x.to_vec()?);
    let expected = |i: &[usize]| {
        let row = starts[i[0]] as usize..starts[i[0] + 1] as usize;
        Ok(row.map(|j| factors[j] * vector[places[j] as usize]).sum())
    };
    let (index, float) = (size_of::<i32>(), size_of::<f64>());
    let bytes = (index + float) * columns.len() + (index + 2 * float) * side;
    Contest::new(bench, bytes, bench.output::<f64>([side])?)
        .sampling_for_at_most(LONGEST_SAMPLING)
        .ours(|out| (&weights * x.gather(0, &columns)).segment_sum_into(&offsets, out))
        .run(|out| check::elements(out, Within::Relative(1e-13), expected))
}

/// The offsets and columns of a square matrix. A row of n has a random column in each nth of the
/// width, so that its columns rise, as PyTorch requires.
fn csr_pattern(device: &Device, side: usize) -> Result<(Vec<i32>, Vec<i32>)> {
    let lengths = Expr::<i32>::integers(device, [side], 1..=LONGEST_CSR_ROW, 1);
    let lengths = lengths.eval()?.to_vec()?;
    let count = lengths.iter().sum::<i32>() as usize;
    let columns = Expr::<i32>::integers(device, [count], 0..i32::MAX, 2);
    let (mut offsets, mut columns) = (vec![0], columns.eval()?.to_vec()?);
    let mut start = 0;
    for length in lengths {
        let step = side as i32 / length;
        for (nth, column) in (0..length).zip(&mut columns[start as usize..]) {
            *column = nth * step + *column % step;
        }
        start += length;
        offsets.push(start);
    }
    Ok((offsets, columns))
}
