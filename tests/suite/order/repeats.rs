//! The same bits in graphs, on any stream, and from run to run.

use ironwarp::prelude::*;
use ironwarp::{Graph, Result, s};
use test_support::{Outcome, assert_bits, devices, gpus};

/// Values of many sizes, and indices for them.
fn inputs(device: &Device, len: usize, seed: u64) -> Result<(Array<f32>, Array<u32>)> {
    let values = Expr::<f32>::normal(device, [len], seed)
        * (8.0 * Expr::<f32>::normal(device, [len], seed + 1)).exp();
    Ok((
        values.eval()?,
        Expr::integers(device, [len], 0..500, seed).eval()?,
    ))
}

/// A result of each kernel, side by side.
fn results(x: &Array<f32>, ids: &Array<u32>) -> Result<Array<f32>> {
    let (device, len) = (x.device(), x.len());
    let (sorted, rows) = (x.sort_axis(0)?, x.reshape([len / 100, 100])?);
    let (mut sums, mut of_rows) = (
        Array::zeros(device, [500])?,
        Array::zeros(device, [500, 4])?,
    );
    sums.scatter_add(0, ids, x)?;
    sums.scatter_max(0, ids.slice(..100)?, x.slice(..100)?)?;
    of_rows.scatter_add(0, ids.slice(..len / 4)?, x.reshape([len / 4, 4])?)?;
    let offsets = Expr::index(device, [11]).square() * (len / 100) as u64;
    let indices = [
        ids.argsort_axis(0)?,
        x.top_k_axis(0, 20)?.1,
        rows.bottom_k_axis(1, 3)?.1.into_shape([len / 100 * 3])?,
        sorted.search_sorted(x).eval()?,
        ids.bincount(500)?,
        x.histogram_edges(sorted.slice(s![..;1000])?)?,
    ];
    let parts = [
        sums,
        of_rows.into_shape([2000])?,
        x.segment_sum(offsets)?,
        x.quantile_axis(0, [0.1, 0.5, 0.7])?,
        rows.median_axis(1)?,
        Array::concatenate(0, &indices)?.cast().eval()?,
        sorted,
    ];
    Array::concatenate(0, &parts)
}

fn on_cpu(len: usize, seed: u64) -> Result<Vec<f32>> {
    let (x, ids) = inputs(&Device::cpu(), len, seed)?;
    results(&x, &ids)?.to_vec()
}

#[test]
fn a_graph_replays_each_on_new_data() -> Outcome {
    const LEN: usize = 20_000;
    for device in devices() {
        let (x, ids) = inputs(&device, LEN, 1)?;
        let mut graph = Graph::new(&device, (results(&x, &ids)?, x, ids));
        graph.capture(|(out, x, ids)| out.assign(results(x, ids)?))?;
        for seed in [2, 3] {
            let (x, ids) = inputs(&device, LEN, seed)?;
            graph.arrays_mut().1.copy_from(&x)?;
            graph.arrays_mut().2.copy_from(&ids)?;
            graph.replay()?;
            assert_bits(&graph.arrays().0.to_vec()?, &on_cpu(LEN, seed)?, &device);
        }
    }
    Ok(())
}

#[test]
fn races_of_each_kernel() -> Outcome {
    for gpu in gpus() {
        let (x, ids) = inputs(&gpu.new_stream()?, 16_000, 1)?;
        assert_bits(&results(&x, &ids)?.to_vec()?, &on_cpu(16_000, 1)?, &gpu);
    }
    Ok(())
}

#[test]
fn a_thousand_runs_beside_a_busy_stream_at_full_speed() -> Outcome {
    const LEN: usize = 400_000;
    for gpu in gpus() {
        let ((x, ids), expected) = (
            inputs(&gpu, LEN, 1)?,
            Array::from_vec(&gpu, on_cpu(LEN, 1)?)?,
        );
        let mut busy = Array::full(&gpu.new_stream()?, [1 << 24], 1f32)?;
        for run in 0..1000 {
            (0..16).try_for_each(|_| busy.update(|x| x.sin()))?;
            assert!(results(&x, &ids)?.eq(&expected).all()?, "run {run}");
        }
    }
    Ok(())
}
