//! Matrix products in graphs, across streams and of host data. The CPU's results are the ones to match.

use ironwarp::offload::{Decision, Reason};
use ironwarp::prelude::*;
use ironwarp::{Graph, Result, bf16, einsum};

use crate::raw::stall;
use test_support::{Operand, Outcome, Random, assert_bits, devices, gpus};

fn filled(device: &Device, seed: u64, shape: [usize; 2]) -> Result<Array<f32>> {
    let values = Random::new(seed).between(-1.0, 1.0, shape[0] * shape[1]);
    Array::from_vec(device, values)?.into_shape(shape)
}

fn through_gpus() -> impl Iterator<Item = Device> {
    gpus().into_iter().map(|gpu| gpu.for_host_data())
}

#[test]
fn a_graph_replays_products_with_their_temporaries() -> Outcome {
    fn step([x, w, long]: &mut [Array<f32>; 3]) -> Outcome {
        x.update(|x| (x.matmul(&*w).tanh().matmul(&*w) + long.matmul(long.t())).sin())?;
        blas::gemm(0.5, &*long, &long.t(), 0.25, x)?;
        w.update(|w| einsum("ij,kj->ik", [w, x.cos()]) * 0.1)
    }
    let arrays = |device: &Device| -> Result<_> {
        let long = filled(device, 3, [20, 9000])?;
        Ok([
            filled(device, 1, [20, 20])?,
            filled(device, 2, [20, 20])?,
            long,
        ])
    };
    for device in devices()
        .into_iter()
        .chain([Device::auto()])
        .chain(through_gpus())
    {
        let (mut graph, mut expected) = (
            Graph::new(&device, arrays(&device)?),
            arrays(&Device::cpu())?,
        );
        graph.capture(step)?;
        for replays in 0..3 {
            for (array, expected) in graph.arrays().iter().zip(&expected) {
                let case = format!("{replays} replays on {device}");
                assert_bits(&array.to_vec()?, &expected.to_vec()?, case);
            }
            graph.replay()?;
            step(&mut expected)?;
        }
    }
    Ok(())
}

#[test]
fn a_product_waits_for_its_operands_on_other_streams() -> Outcome {
    for gpu in gpus() {
        for late in 0..3 {
            let (writer, reader) = (gpu.new_stream()?, gpu.new_stream()?);
            let ones = || Array::full(&gpu, [64, 64], 1.0f32);
            let (mut operands, mut out) = ([ones()?, ones()?, ones()?], ones()?);
            let mut multiply = |[a, b, bias]: &[Array<f32>; 3]| {
                out.on_mut(&reader)?.assign(a.matmul(b) + bias * 64.0)
            };
            // Compiling would outlast the stall.
            multiply(&operands)?;
            stall(&writer);
            operands[late].on_mut(&writer)?.fill(2.0)?;
            multiply(&operands)?;
            drop(operands);
            assert_bits(&out.to_vec()?, &[192.0; 64 * 64], format!("operand {late}"));
        }
    }
    Ok(())
}

#[test]
fn host_data_of_any_layout_goes_through_a_gpu() -> Outcome {
    let cpu = Device::cpu();
    let shapes: [[&[usize]; 3]; 5] = [
        [&[70, 33], &[33, 50], &[70, 50]],
        [&[3, 1, 9, 20], &[2, 20, 5], &[3, 2, 9, 5]],
        [&[40], &[40], &[]],
        [&[3, 9000], &[9000, 2], &[3, 2]],
        [&[2, 60_001], &[60_001], &[2]],
    ];
    for device in through_gpus().chain([Device::auto()]) {
        let random = &mut Random::new(7);
        for [left, right, shape] in shapes.repeat(2) {
            let mut operand = |shape| {
                let selection = Operand::<i32>::input(&cpu, random, shape)?.selection;
                let values = random.patterns::<i32>(selection.parent_len());
                Operand::new(&cpu, selection, values)
            };
            let (a, b, mask) = (operand(left)?, operand(right)?, operand(shape)?);
            let mut out = Operand::<i32>::output(&cpu, random, shape)?;
            let formula =
                (a.view().matmul(b.view()) ^ mask.view()) + Expr::index(&cpu, shape).cast();
            let expected = (&formula - out.view()).eval()?.to_vec()?;
            out.view_mut()
                .on_mut(&device)?
                .update(|old| formula - old)?;
            out.assert_written(&expected, format!("{a} by {b} on {device}"));
        }
    }
    Ok(())
}

#[test]
fn a_decision_weighs_the_longest_pass() -> Outcome {
    let auto = Device::auto();
    let row = Array::full(&auto, [2048], 1.0f32)?;
    let (square, few) = (row.broadcast([2048, 2048])?, row.slice(..8)?);
    let small = Decision::for_sum(few.matmul(few))?;
    assert_eq!((small.uses_gpu, small.reason), (false, Reason::Small));
    // While another test's thread measures the GPU, a decision has no estimate for it.
    let (start, mut large) = (
        std::time::Instant::now(),
        Decision::for_assign(&square, square.matmul(square))?,
    );
    while large.gpu.is_none() && large.reason == Reason::NotRepaid && start.elapsed().as_secs() < 30
    {
        std::thread::yield_now();
        large = Decision::for_assign(&square, square.matmul(square))?;
    }
    let reduced = Decision::for_sum(square.matmul(square))?;
    let plain = Decision::for_sum(square)?;
    assert!(
        large.cpu.time.min(reduced.cpu.time) > 10 * plain.cpu.time,
        "{large}; {reduced}; {plain}"
    );
    assert!(
        large.gpu.is_some() || large.reason == Reason::NoGpu,
        "{large}"
    );

    let halves = square.cast::<bf16>();
    let decision = Decision::for_sum(halves.clone().matmul(&halves))?;
    assert_eq!(
        (decision.uses_gpu, decision.reason),
        (false, Reason::OtherBits)
    );
    for device in through_gpus() {
        let forced = Decision::for_assign(&square.on(&device)?, square.matmul(square))?;
        assert_eq!((forced.uses_gpu, forced.reason), (true, Reason::Forced));
    }
    Ok(())
}

#[test]
fn a_large_product_repays_the_gpu_with_equal_bits_at_full_speed() -> Outcome {
    if gpus().is_empty() {
        return Ok(());
    }
    let (cpu, auto) = (Device::cpu(), Device::auto());
    let (a, b) = (
        filled(&auto, 1, [1500, 1501])?,
        filled(&auto, 2, [1501, 1502])?,
    );
    let mut out = a.on(&cpu)?.matmul(&b).eval()?;
    let expected = out.to_vec()?;
    let mut out = out.on_mut(&auto)?;
    for _ in 0..1000 {
        let decision = Decision::for_assign(&out, a.matmul(&b))?;
        out.fill(0.0)?;
        out.assign(a.matmul(&b))?;
        assert_bits(&out.to_vec()?, &expected, decision);
        if decision.uses_gpu {
            return Ok(());
        }
    }
    panic!("the GPU was never tried");
}
