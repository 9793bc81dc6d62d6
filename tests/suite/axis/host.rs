//! The bits don't depend on the run, the threads, or the host's floating-point mode.

use std::thread;

use ironwarp::prelude::*;
use rayon::ThreadPoolBuilder;

use crate::axis::kinds::{self, Form, by_state, check_packed};
use crate::axis::model;
use crate::axis::report::{everywhere, on, tests};
use test_support::{Outcome, Random, assert_bits};

fn in_a_pool(threads: usize) -> Outcome {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.unwrap().install(|| {
        on(&[Device::cpu()], &|device, report| {
            let both = [Form::Axis(&[0]), Form::Axis(&[1])];
            check_packed::<f32>(
                (device, report),
                &kinds::of_floats(),
                &[600_001],
                &both[..1],
            )?;
            check_packed::<f32>((device, report), &by_state(), &[20_001, 33], &both)
        })
    })
}

tests! {
    one_thread: in_a_pool(1);
    two_threads: in_a_pool(2);
    seven_threads: in_a_pool(7);
}

/// Sums and scans again and again, with the results left on the device until the end.
fn repeat(device: &Device, seed: u64) -> Outcome {
    const ROUNDS: usize = 8;
    let len = 300_001 + 8192 * seed as usize;
    let values = model::terms::<f32>(&mut Random::new(seed), len);
    let x = Array::from_slice(device, &values)?;
    let mut sums = Array::zeros(device, [ROUNDS])?;
    let mut scans = Vec::new();
    for round in 0..ROUNDS {
        x.sum_into(&mut sums.index_axis_mut(0, round)?)?;
        scans.push(x.cumsum_axis(0)?);
    }
    let (sum, running) = (model::sum(&values), model::cumsum(&values));
    assert_bits(&sums.to_vec()?, &[sum; ROUNDS], format!("sums of {len}"));
    for (round, scan) in scans.iter().enumerate() {
        assert_bits(&scan.to_vec()?, &running, format!("scan {round} of {len}"));
        assert_bits(&[x.sum()?], &[sum], format!("sum {round} of {len}"));
    }
    Ok(())
}

#[test]
fn threads_reduce_at_once_and_every_run_agrees() -> Outcome {
    everywhere(|device, _| {
        thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|seed| scope.spawn(move || repeat(device, seed)));
            threads
                .into_iter()
                .try_for_each(|thread| thread.join().unwrap())
        })
    })
}

#[test]
fn a_result_on_the_device_feeds_the_next_formula() -> Outcome {
    let mut expected = model::terms::<f32>(&mut Random::new(1), 70_001);
    let start = expected.clone();
    for _ in 0..5 {
        let mean = model::mean(&expected);
        expected.iter_mut().for_each(|x| *x += mean);
    }
    everywhere(|device, _| {
        let (mut x, mut mean) = (
            Array::from_slice(device, &start)?,
            Array::zeros(device, [])?,
        );
        for _ in 0..5 {
            x.mean_into(&mut mean)?;
            x.update(|x| x + &mean)?;
        }
        assert_bits(&x.to_vec()?, &expected, "the result");
        Ok(())
    })
}

#[cfg(target_arch = "x86_64")]
mod flush_to_zero {
    use ironwarp::Result;

    use super::*;
    use test_support::mxcsr::{DEFAULT, FLUSHING, swap_mode};

    /// Results that have subnormal numbers among their inputs, steps or outputs.
    fn subnormal_results(device: &Device, len: usize) -> Result<Vec<(&'static str, Vec<f32>)>> {
        let values: Vec<_> = (0..2 * len as u32)
            .map(|i| f32::from_bits(1 + i % 5))
            .collect();
        let x = kinds::array(device, &values, &[2, len])?;
        let (tiny, small) = (values[2], (&x * 1e24).eval()?);
        let ones = Array::full(device, [len], 1.0)?;
        let mut y = Array::full(device, [2], 1.0)?;
        blas::gemv(tiny, &ones.broadcast([2, len])?, &ones, tiny, &mut y)?;
        let (mut left, mut right) = (x.to_array()?, x.to_array()?);
        blas::rot(&mut left, &mut right, 0.6, 0.8)?;
        blas::axpby(tiny, &ones.broadcast([2, len])?, 2.0, &mut right)?;
        let wide_norm = blas::nrm2(&(x.cast::<f64>() * 1e-270).eval()?)?;
        let wide_norm = Array::full(device, [], wide_norm)?;
        let logits = Expr::index(device, [2, len]).cast::<f32>() * -95.0;
        let counts = x.histogram(4, 0.0..=6e-45)?;
        Ok(vec![
            (
                "sum, mean and max",
                vec![x.sum()?, x.mean()?, x.max()?.unwrap()],
            ),
            ("sum_axis", x.sum_axis(0)?.to_vec()?),
            ("cumsum_axis", x.cumsum_axis(1)?.to_vec()?),
            ("var", vec![small.var()?, small.std()?]),
            (
                "nrm2, asum and dot",
                vec![blas::nrm2(&x)?, blas::asum(&x)?, blas::dot(&small, &small)?],
            ),
            (
                "nrm2 of f64",
                (&wide_norm * 1e300).cast::<f32>().eval()?.to_vec()?,
            ),
            ("gemv", y.to_vec()?),
            ("rot", left.to_vec()?),
            ("axpby", right.to_vec()?),
            ("softmax", logits.softmax()?.to_vec()?),
            ("layer_norm", x.layer_norm(1.0, 0.0, 1e-42)?.to_vec()?),
            ("histogram", counts.cast::<f32>().eval()?.to_vec()?),
        ])
    }

    #[test]
    fn changes_no_bits_and_stays_on() -> Outcome {
        everywhere(|device, report| {
            for len in [5, 200_001] {
                let expected = subnormal_results(&Device::cpu(), len)?;
                let builder = ThreadPoolBuilder::new().num_threads(3);
                let pool = builder.start_handler(|_| _ = swap_mode(FLUSHING)).build();
                let pool = pool.unwrap();
                let actual = pool.install(|| subnormal_results(device, len))?;
                assert_eq!(pool.broadcast(|_| swap_mode(DEFAULT)), [FLUSHING; 3]);
                for ((name, expected), (_, actual)) in expected.iter().zip(actual) {
                    assert!(expected.iter().any(|&x| x != 0.0), "{name} is all zeros");
                    report.bits(format!("{name} of {len}"), expected, || Ok(actual.clone()));
                }
            }
            Ok(())
        })
    }
}
