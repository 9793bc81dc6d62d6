//! Data on the host: transfers, streaming through the GPU, the automatic choice, and graphs.

use std::cell::RefCell;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use ironwarp::offload::{Decision, Reason};
use ironwarp::prelude::*;
use ironwarp::{Graph, IntoExpr};

use super::F32;
use super::elementwise::check_saxpy;
use crate::bench::Bench;
use crate::check::{self, Within, at};
use crate::common::work::{self, FACTOR, HostMemory};
use crate::contest::Contest;
use crate::row::Group::Host;
use crate::row::peer::*;
use crate::row::{Row, Timing};

/// 256 MiB of `f32`.
const LEN: usize = 1 << 26;
const CAPTURED: usize = 100;

#[derive(Clone, Copy, PartialEq)]
enum Memory {
    Pageable,
    Pinned,
}

pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    let kinds = [
        (Memory::Pageable, "pageable", 2.5, 3.0),
        (Memory::Pinned, "pinned", 0.97, 7.0),
    ];
    for (memory, name, copy_target, saxpy_target) in kinds {
        let row = |key: &str, work: &str, measure: fn(&Bench, Memory) -> Result<Timing>| {
            Row::new(
                Host,
                format!("{key}/{name}"),
                format!("{work}, {name}"),
                move |bench| measure(bench, memory),
            )
        };
        rows.push(row("upload", "Upload of 256 MiB", upload).target(copy_target, MEMCPY));
        rows.push(row("download", "Download of 256 MiB", download).target(copy_target, MEMCPY));
        rows.push(
            row("saxpy", "SAXPY on 2^26 through the GPU", streamed)
                .target(saxpy_target, ROUND_TRIP),
        );
    }
    rows.push(
        Row::new(
            Host,
            "replay",
            "Replay of 100 SAXPYs on 1,000 elements",
            replay,
        )
        .target(2.5, ONE_BY_ONE),
    );
    for (is_heavy, weight) in [(false, "light"), (true, "heavy")] {
        for (memory, name, ..) in kinds {
            rows.extend((8..=28).step_by(2).map(|power| {
                let key = format!("auto/{weight}/{name}/2^{power}");
                let work = format!("Automatic, {weight}, {name}, 2^{power}");
                Row::new(Host, key, work, move |bench| {
                    automatic(bench, is_heavy, memory, 1 << power)
                })
                .target_fastest(0.8, &[FORCED_CPU, FORCED_GPU])
            }));
        }
    }
    rows
}

/// Random values on the CPU. Pageable ones are a `Vec`, as a caller's would be.
fn on_host(bench: &Bench, memory: Memory, len: usize) -> Result<Array<f32>> {
    let mut array = match memory {
        Memory::Pageable => Array::from_vec(&Device::cpu(), vec![0.0; len])?,
        Memory::Pinned => Array::pinned(&bench.device, [len])?,
    };
    array.copy_from(&bench.random([len])?)?;
    Ok(array)
}

fn slice(array: &Array<f32>) -> Result<&[f32]> {
    array.as_slice().context("the array is not on the CPU")
}

fn upload(bench: &Bench, memory: Memory) -> Result<Timing> {
    let len = bench.long(LEN);
    let host = on_host(bench, memory, len)?;
    let values = slice(&host)?;
    Contest::from_host(bench, F32 * len, bench.output([len])?)
        .ours(|out| out.copy_from(&host))
        .peer(MEMCPY, |out| {
            bench.gpu()?.upload(values, out, memory == Memory::Pinned)
        })
        .run(|out| check::elements(out, Within::EXACT, |i| at(&host, i)))
}

fn download(bench: &Bench, memory: Memory) -> Result<Timing> {
    let len = bench.long(LEN);
    let there = bench.random([len])?;
    Contest::from_host(bench, F32 * len, on_host(bench, memory, len)?)
        .ours(|out| out.copy_from(&there))
        .peer(MEMCPY, |out| {
            bench
                .gpu()?
                .download(&there, out.memory(), memory == Memory::Pinned)
        })
        .run(|out| {
            bench.device.synchronize()?;
            check::elements(out, Within::EXACT, |i| at(&there, i))
        })
}

/// The peer is the obvious program, whose memory is pageable in both rows.
fn streamed(bench: &Bench, memory: Memory) -> Result<Timing> {
    let (len, through) = (bench.long(LEN), bench.device.for_host_data());
    let (x, y) = (
        on_host(bench, memory, len)?,
        on_host(bench, Memory::Pageable, len)?,
    );
    let (pageable_x, bytes) = (x.to_vec()?, 3 * F32 * len);
    let contest = |memory| -> Result<_> {
        Ok(
            Contest::from_host(bench, bytes, on_host(bench, memory, len)?)
                .starting_from(|out| out.copy_from(&y)),
        )
    };
    let ours = |out: &mut Array<f32>| {
        blas::axpy(
            FACTOR,
            &ArrayView::from(x.as_slice().unwrap_or_default()),
            &mut ArrayViewMut::from(out.memory()).on_mut(&through)?,
        )
    };
    let check = |out: &Array<f32>| check_saxpy(out, &x, &y);
    let mut timing = contest(Memory::Pageable)?
        .ours(ours)
        .peer(ROUND_TRIP, |out| {
            let axpy = |x: ArrayView<'_, f32>, mut y: ArrayViewMut<'_, f32>| {
                blas::axpy(FACTOR, &x, &mut y)
            };
            bench.gpu()?.round_trip(&pageable_x, out.memory(), axpy)
        })
        .run(check)?;
    if memory == Memory::Pinned {
        timing.ours = contest(memory)?.ours(ours).run(check)?.ours;
    }
    Ok(timing)
}

fn replay(bench: &Bench) -> Result<Timing> {
    let steps = |(x, y): &mut (Array<f32>, Array<f32>)| {
        (0..CAPTURED).try_for_each(|_| blas::axpy(1.0, x, y))
    };
    let arrays = (
        Array::full(&bench.device, [1000], 1.0)?,
        bench.output([1000])?,
    );
    let graph = RefCell::new(Graph::new(&bench.device, arrays));
    graph.borrow_mut().capture(steps)?;
    Contest::from_host(bench, 0, 0.0f32)
        .starting_from(|_| graph.borrow_mut().arrays_mut().1.fill(0.0))
        .ours(|_| graph.borrow_mut().replay())
        .peer(ONE_BY_ONE, |_| Ok(steps(graph.borrow_mut().arrays_mut())?))
        .run(|_| {
            check::elements(&graph.borrow().arrays().1, Within::EXACT, |_| {
                Ok(CAPTURED as f64)
            })
        })
}

fn heavy<'a>(x: &'a Array<f32>, y: Expr<'a, f32>) -> Expr<'a, f32> {
    ((y + x).sin().exp() + 1.0).ln().tanh()
}

fn automatic(bench: &Bench, is_heavy: bool, memory: Memory, len: usize) -> Result<Timing> {
    let len = if len > 1 << 20 { bench.long(len) } else { len };
    let (x, y) = (
        on_host(bench, memory, len)?,
        work::random::<f32>(&bench.device, [len])?,
    );
    let (auto, cpu, through) = (Device::auto(), Device::cpu(), bench.device.for_host_data());
    let run = |device: &Device, out: &mut Array<f32>| match is_heavy {
        true => out.on_mut(device)?.update(|y| heavy(&x, y)),
        false => blas::axpy(FACTOR, &x, &mut out.on_mut(device)?),
    };

    // The warm-up lasts until the choice has settled, as it has in a program that runs for a while.
    let (mut out, start, mut settled) = (on_host(bench, memory, len)?, Instant::now(), 0);
    while settled < 12 {
        run(&auto, &mut out)?;
        let formula = if is_heavy {
            heavy(&x, out.expr())
        } else {
            FACTOR.into_expr().mul_add(&x, &out)
        };
        let decision = Decision::for_assign(&out.on(&auto)?, formula)?;
        settled = if matches!(decision.reason, Reason::NotRepaid | Reason::Trial) {
            0
        } else {
            settled + 1
        };
        ensure!(
            start.elapsed() < Duration::from_secs(20),
            "the choice doesn't settle: {decision}"
        );
    }
    Contest::on_cpu(3 * F32 * len, out)
        .starting_from(|out| out.copy_from(&y))
        .ours(|out| run(&auto, out))
        .peer(FORCED_CPU, |out| Ok(run(&cpu, out)?))
        .peer(FORCED_GPU, |out| Ok(run(&through, out)?))
        .run(|out| {
            check::elements(out, Within::Relative(1e-5), |i| {
                let (x, y) = (at(&x, i)?, at(&y, i)?);
                Ok(if is_heavy {
                    ((x + y).sin().exp() + 1.0).ln().tanh()
                } else {
                    f64::from(FACTOR) * x + y
                })
            })
        })
}
