//! Fourier transforms in graphs, across streams and of host data. The CPU's results are the ones to match.

use ironwarp::offload::{Decision, Reason};
use ironwarp::prelude::*;
use ironwarp::{Complex, ErrorKind, Graph, Result};
use test_support::{Outcome, Random, assert_bits, assert_fails, devices, gpus, host_devices};

use crate::raw::stall;

fn filled(device: &Device, shape: [usize; 2]) -> Result<Array<f32>> {
    let values = Random::new(1).between(-1.0, 1.0, shape[0] * shape[1]);
    Array::from_vec(device, values)?.into_shape(shape)
}

#[test]
fn a_graph_makes_its_tables_once_and_keeps_them() -> Outcome {
    fn step(x: &mut Array<f32>) -> Outcome {
        let len = x.shape()[1];
        x.update(|x| {
            (x.rfft([0, 1]) * Complex::new(0.6, 0.8))
                .irfft([0, 1], len)
                .sin()
        })
    }
    // No other test has these lengths, so the first capture finds no tables.
    for (device, len) in devices()
        .into_iter()
        .chain(host_devices())
        .zip([43, 47, 53, 59].into_iter().cycle())
    {
        let (mut graph, mut expected) = (
            Graph::new(&device, filled(&device, [6, len])?),
            filled(&Device::cpu(), [6, len])?,
        );
        graph.capture(step)?;
        device.pool().map_or(Ok(()), |pool| pool.trim())?;
        for replays in 0..3 {
            assert_bits(
                &graph.arrays().to_vec()?,
                &expected.to_vec()?,
                format_args!("{replays} replays on {device}"),
            );
            graph.replay()?;
            step(&mut expected)?;
        }
    }
    Ok(())
}

#[test]
fn a_transform_waits_for_both_sides_inputs_on_other_streams() -> Outcome {
    for gpu in gpus() {
        for late in 0..2 {
            let (writer, reader) = (gpu.new_stream()?, gpu.new_stream()?);
            let ones = || Array::full(&gpu, [64], 1.0f32);
            let (mut operands, mut out) = ([ones()?, ones()?], ones()?);
            let mut run = |[a, b]: &[Array<f32>; 2]| out.on_mut(&reader)?.assign(a.fft(0).re() * b);
            // Compiling would outlast the stall.
            run(&operands)?;
            stall(&writer);
            operands[late].on_mut(&writer)?.fill(2.0)?;
            run(&operands)?;
            assert_eq!(out.get([0])?, 128.0);
        }
    }
    Ok(())
}

#[test]
fn host_data_goes_through_a_gpu_in_panels() -> Outcome {
    let cpu = Device::cpu();
    let power = |x: &Array<f32>, device, axis| {
        let x = x.on(device)?;
        let scale = Expr::index(device, [x.shape()[0], 1]).cast::<f64>();
        (x.cast::<f64>().fft(axis).scale(scale))
            .eval()?
            .im()
            .eval()?
            .to_vec()
    };
    let hosts = host_devices();
    for device in &hosts {
        // More than one panel, where there is a GPU to take them.
        let rows = if gpus().is_empty() { 70 } else { 16_400 };
        let (large, small) = (filled(&cpu, [rows, 1024])?, filled(&cpu, [37, 50])?);
        assert_bits(&power(&large, device, 1)?, &power(&large, &cpu, 1)?, device);
        assert_bits(&power(&small, device, 0)?, &power(&small, &cpu, 0)?, device);
    }
    let small = filled(&Device::auto(), [4, 64])?;
    assert_eq!(
        Decision::for_assign(&small, small.fft(1).norm())?.reason,
        Reason::Small
    );
    for gpu in gpus() {
        let x = filled(&gpu.for_host_data(), [4, 64])?;
        assert!(Decision::for_assign(&x, x.fft(1).norm())?.uses_gpu);
        assert_fails(
            x.roll(1, 1).fft(1).eval(),
            ErrorKind::InvalidArgument,
            &["can't be streamed"],
        );
    }
    Ok(())
}
