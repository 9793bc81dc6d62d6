//! Gathers that are fused with other work on the GPU.

use anyhow::Result;
use ironwarp::{Array, Expr};

use super::F32;
use crate::bench::Bench;
use crate::check::{self, Within, at};
use crate::contest::Contest;
use crate::row::Group::Gpu;
use crate::row::peer::{PYTORCH, TORCH_COMPILE};
use crate::row::{Row, Timing};

/// As in `peers/pytorch_peer.py`.
const TABLE: [usize; 2] = [1 << 20, 128];
const BAGS: [usize; 2] = [1 << 16, 32];
const LOGITS: [usize; 2] = [2048, 32_000];

pub fn rows() -> Vec<Row> {
    let rows = [
        Row::new(
            Gpu,
            "embedding-sum",
            "Gather of rows of 128, fused with a sum of each 32",
            embedding_sum,
        ),
        Row::new(
            Gpu,
            "cross-entropy",
            "Cross entropy over 2048 x 32000",
            cross_entropy,
        ),
    ];
    rows.map(|row| row.target(1.0, TORCH_COMPILE).beside(PYTORCH))
        .into()
}

fn indices(bench: &Bench, shape: [usize; 2], extent: usize) -> Result<Array<i64>> {
    Ok(Expr::integers(&bench.device, shape, 0..extent as i64, 1).eval()?)
}

fn embedding_sum(bench: &Bench) -> Result<Timing> {
    let ([height, width], [bags, size]) = (
        [bench.long(TABLE[0]), TABLE[1]],
        [bench.long(BAGS[0]), BAGS[1]],
    );
    let (table, ids) = (
        bench.random::<f32>([height, width])?,
        indices(bench, [bags, size], height)?,
    );
    let expected = |i: &[usize]| {
        let bag = ids.index_axis(0, i[0])?.to_vec()?;
        bag.iter().map(|&id| at(&table, [id as usize, i[1]])).sum()
    };
    let bytes = F32 * width * (ids.len() + bags) + size_of::<i64>() * ids.len();
    Contest::new(bench, bytes, bench.output::<f32>([bags, width])?)
        .ours(|out| table.gather(0, &ids).sum_axis_into(1, out))
        .run(|out| check::elements(out, Within::Relative(1e-5), expected))
}

fn cross_entropy(bench: &Bench) -> Result<Timing> {
    let [batch, classes] = LOGITS.map(|side| bench.side(side));
    let (logits, labels) = (
        bench.random::<f32>([batch, classes])?,
        indices(bench, [batch, 1], classes)?,
    );
    let values = logits.to_vec()?;
    let loss = |(row, label): (&[f32], i64)| {
        check::wide_sum(row, f64::exp).ln() - f64::from(row[label as usize])
    };
    let expected = values
        .chunks(classes)
        .zip(labels.to_vec()?)
        .map(loss)
        .sum::<f64>()
        / batch as f64;
    let mut totals = bench.output::<f32>([batch, 1])?;
    Contest::new(bench, F32 * logits.len(), bench.output::<f32>([])?)
        .ours(|out| {
            logits.log_sum_exp_axis_into(1, &mut totals)?;
            (&totals - logits.gather_along(1, &labels)).mean_into(out)
        })
        .run(|out| Within::Relative(1e-5).compare(out.get([])?, expected))
}
