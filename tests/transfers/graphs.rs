//! Capturing operations and replaying them.

use std::panic::{self, AssertUnwindSafe};
use std::{mem, thread};

use ironwarp::prelude::*;
use ironwarp::{Border, ErrorKind, Graph, Interpolation};

use crate::raw::stall;
use test_support::{Outcome, Random, assert_bits, assert_fails, devices, gpus};

type Pair = (Array<f32>, Array<f32>);

fn pair(device: &Device) -> ironwarp::Result<Graph<Pair>> {
    let arrays = (
        Array::full(device, [1000], 1.0)?,
        Array::full(device, [1000], 2.0)?,
    );
    Ok(Graph::new(device, arrays))
}

fn firsts(graph: &Graph<Pair>) -> ironwarp::Result<(f32, f32)> {
    Ok((graph.arrays().0.get([0])?, graph.arrays().1.get([0])?))
}

#[test]
fn a_capture_runs_nothing_and_a_replay_runs_all() -> Outcome {
    let through = gpus().into_iter().map(|gpu| gpu.for_host_data());
    for device in devices().into_iter().chain([Device::auto()]).chain(through) {
        let (mut graph, mut calls) = (pair(&device)?, 0.0);
        assert_fails(
            graph.replay(),
            ErrorKind::Capture,
            &["nothing has been captured"],
        );
        graph.capture(|(x, y)| {
            calls += 1.0;
            blas::axpy(calls, x, y)?;
            blas::scal(2.0, x)?;
            x.slice_mut(1..)?.fill(0.0)
        })?;
        assert_eq!(firsts(&graph)?, (1.0, 2.0), "{device}");
        (0..3).try_for_each(|_| graph.replay())?;
        assert_eq!((firsts(&graph)?, calls), ((8.0, 9.0), 1.0), "{device}");
        graph.capture(|_| Ok(()))?;
        graph.replay()?;
        assert_eq!(graph.into_arrays().1.slice(..2)?.to_vec()?, [9.0, 3.0]);
    }
    Ok(())
}

#[test]
fn a_loop_writes_inputs_and_reads_outputs() -> Outcome {
    const LEN: usize = 300_000;
    for device in devices() {
        let zeros = |shape: &[usize]| Array::<u64>::zeros(&device, shape);
        let arrays = [
            zeros(&[LEN])?,
            zeros(&[])?,
            zeros(&[LEN])?,
            zeros(&[])?,
            zeros(&[4])?,
        ];
        let mut graph = Graph::new(&device.new_stream()?, arrays);
        graph.capture(|[x, factor, running, total, counts]| {
            let scaled = (&*x * &*factor).eval()?;
            running.copy_from(&scaled.cumsum_axis(0)?)?;
            (&scaled + Expr::index(&device, [LEN])).sum_into(total)?;
            counts.copy_from(&x.histogram(4, 0.0..=4.0)?)
        })?;
        for factor in 1..4 {
            let values = Random::new(factor).between::<u64>(0.0, 4.0, LEN);
            let [x, scalar, ..] = graph.arrays_mut();
            x.copy_from_slice(&values)?;
            stall(&device);
            scalar.fill(factor)?;
            graph.replay()?;
            let [.., running, total, counts] = graph.arrays();
            let sum = values.iter().sum::<u64>() * factor;
            let count = |bin| values.iter().filter(|&&value| value == bin).count() as u64;
            assert_eq!(running.get([LEN - 1])?, sum, "{device}");
            assert_eq!(
                total.get([])?,
                sum + (0..LEN as u64).sum::<u64>(),
                "{device}"
            );
            assert_eq!(counts.to_vec()?, [0, 1, 2, 3].map(count), "{device}");
        }
    }
    Ok(())
}

#[test]
fn images_replay_to_the_bits_of_direct_calls() -> Outcome {
    let (large, small) = (
        Size {
            width: 67,
            height: 40,
        },
        Size {
            width: 30,
            height: 21,
        },
    );
    let process = |(source, out): &mut (Image<f32>, Image<f32>)| {
        let mut blurred = Image::<f32>::zeros(source.device(), large, 1)?;
        source.scale_bias(0.5, 1.0)?;
        source.gaussian_blur_into(
            &mut blurred,
            Size {
                width: 5,
                height: 3,
            },
            1.0,
            Border::Replicate,
        )?;
        blurred.resize_into(out, Interpolation::Bilinear)
    };
    let samples = Random::new(3).between(0.0, 1.0, 67 * 40);
    for device in devices() {
        let images = || {
            Ok::<_, ironwarp::Error>((
                Image::from_slice(&device, &samples, large, 1)?,
                Image::zeros(&device, small, 1)?,
            ))
        };
        let (mut direct, mut graph) = (images()?, Graph::new(&device, images()?));
        graph.capture(process)?;
        for _ in 0..2 {
            process(&mut direct)?;
            graph.replay()?;
            assert_bits(&graph.arrays().1.to_vec()?, &direct.1.to_vec()?, &device);
        }
    }
    Ok(())
}

#[test]
fn a_launch_with_a_table_of_arguments_is_replayed_after_its_graph_moves() -> Outcome {
    for device in devices() {
        let mut graph = pair(&device)?;
        graph.capture(|(x, _)| x.update(|x| (1..=600).fold(x, |sum, term| sum + term as f32)))?;
        let _reused = Array::full(&device, [1000], f64::NAN)?;
        let replayed = thread::spawn(move || {
            stall(graph.device());
            graph.replay().map(|()| graph.into_arrays())
        });
        assert_eq!(replayed.join().unwrap()?.0.get([0])?, 180_301.0, "{device}");
    }
    Ok(())
}

#[test]
fn what_a_replay_could_not_repeat_is_refused() -> Outcome {
    type Attempt<'a> = &'a dyn Fn(&mut Pair) -> Outcome;
    for device in devices() {
        let (outside, event) = (Array::full(&device, [1000], 5.0f32)?, device.record()?);
        let (slice, mut graph) = (vec![0.0f32; 1000], pair(&device)?);
        let attempts: [(Attempt<'_>, &str); 13] = [
            (&|(x, _)| x.sum().map(drop), "sum: reading a result"),
            (&|(x, _)| x.to_vec().map(drop), "to_vec: reading a result"),
            (&|(x, _)| x.get([0]).map(drop), "get: reading a result"),
            (
                &|(x, _)| x.filter(x.gt(0.0)).map(drop),
                "filter: reading a result",
            ),
            (&|(x, _)| x.copy_from_slice(&slice), "slice"),
            (
                &|(x, _)| x.copy_from(&ArrayView::from(&slice[..])),
                "copy_from",
            ),
            (
                &|_| Array::from_vec(&device, vec![1u8]).map(drop),
                "from_vec: copying from a slice",
            ),
            (&|_| device.synchronize(), "waiting"),
            (&|_| device.record().map(drop), "recording an event"),
            (&|_| event.wait(), "waiting"),
            (
                &|(x, _)| blas::axpy(2.0, &outside, x),
                "axpy: an operand is not one of the graph's arrays",
            ),
            (
                &|(x, _)| Graph::new(&device, x).capture(|_| Ok(())),
                "another graph",
            ),
            (
                &|(x, _)| Graph::new(&device, x).replay(),
                "replaying a graph",
            ),
        ];
        graph.capture(|(x, _)| x.update(|x| x + 1.0))?;
        for (attempt, quote) in attempts {
            let captured = graph.capture(|arrays| {
                arrays.1.fill(9.0)?;
                assert_eq!(arrays.0.as_slice(), None);
                attempt(arrays)
            });
            assert_fails(captured, ErrorKind::Capture, &[quote]);
            graph.replay()?;
        }
        assert_eq!(
            (firsts(&graph)?, outside.sum()?),
            ((14.0, 2.0), 5000.0),
            "{device}"
        );
    }
    Ok(())
}

#[test]
fn a_panic_during_capture_leaves_the_device_and_the_graph_usable() -> Outcome {
    for device in devices() {
        let mut graph = pair(&device)?;
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            graph.capture(|(x, y)| {
                y.assign(&x.exp().eval()?)?;
                panic::resume_unwind(Box::new(()))
            })
        }));
        assert!(outcome.is_err());
        graph.arrays_mut().0.fill(3.0)?;
        assert_eq!(firsts(&graph)?, (3.0, 2.0), "{device}");
        graph.capture(|(x, y)| y.assign(&*x + 1.0))?;
        graph.replay()?;
        assert_eq!(firsts(&graph)?, (3.0, 4.0), "{device}");
    }
    Ok(())
}

#[test]
fn arrays_can_neither_leave_a_graph_nor_slip_into_it() -> Outcome {
    for device in devices() {
        let (mut graph, mut kept) = (pair(&device)?, None);
        let keeping = graph.capture(|(x, _)| x.exp().eval().map(|array| kept = Some(array)));
        assert_fails(keeping, ErrorKind::Capture, &["outlives"]);
        assert_eq!(kept.unwrap().max()?, Some(0.0));
        let swapping = graph.capture(|(x, y)| {
            mem::swap(x, y);
            Ok(())
        });
        assert_fails(swapping, ErrorKind::Capture, &["replaced or swapped"]);

        graph.capture(|(x, _)| x.fill(7.0))?;
        let taken = mem::replace(&mut graph.arrays_mut().0, Array::zeros(&device, [1000])?);
        assert_fails(
            graph.replay(),
            ErrorKind::Capture,
            &["not those that were captured"],
        );
        assert_eq!(taken.get([0])?, 2.0);
        graph.arrays_mut().0 = taken;
        graph.replay()?;
        assert_eq!(firsts(&graph)?, (7.0, 1.0), "{device}");
    }
    for gpu in gpus() {
        let mut mixed = Graph::new(&gpu, Array::<u8>::zeros(&Device::cpu(), [1])?);
        assert_fails(
            mixed.capture(|_| Ok(())),
            ErrorKind::DeviceMismatch,
            &["cpu", "cuda:"],
        );
        let elsewhere = pair(&Device::cpu())?.capture(|_| Array::full(&gpu, [2], 1u8).map(drop));
        assert_fails(elsewhere, ErrorKind::Capture, &["on cpu", "on cuda:"]);
    }
    Ok(())
}

#[test]
fn other_threads_go_on_working_during_a_capture() -> Outcome {
    for device in devices() {
        let mut graph = pair(&device)?;
        graph.capture(|(x, _)| {
            x.update(|x| x + 1.0)?;
            let other = || Array::full(&device, [100], 2.0f32)?.square().sum();
            assert_eq!(
                thread::scope(|scope| scope.spawn(other).join().unwrap())?,
                400.0
            );
            x.update(|x| x * 3.0)
        })?;
        graph.replay()?;
        assert_eq!(firsts(&graph)?, (6.0, 2.0), "{device}");
    }
    Ok(())
}
