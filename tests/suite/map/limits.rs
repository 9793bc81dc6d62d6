//! Expressions at and past the documented limits.

use std::thread;
use std::time::{Duration, Instant};

use ironwarp::ErrorKind::TooLarge;
use ironwarp::prelude::*;
use ironwarp::{MAX_INPUTS, MAX_OPERATIONS, Result};

use test_support::{Outcome, assert_bits, assert_fails, devices};

const _: () = assert!(MAX_INPUTS >= 64 && MAX_OPERATIONS >= 4096);

#[test]
fn inputs_up_to_the_limit() -> Outcome {
    for device in devices() {
        let arrays = (0..=MAX_INPUTS as u32).map(|i| Array::from_slice(&device, &[i, 1, 2 * i]));
        let arrays = arrays.collect::<Result<Vec<_>>>()?;
        let sum = arrays[1..MAX_INPUTS]
            .iter()
            .fold(arrays[0].expr(), |sum, array| sum + array);
        let n = MAX_INPUTS as u32;
        assert_bits(
            &sum.eval()?.to_vec()?,
            &[n * (n - 1) / 2, n, n * (n - 1)],
            &device,
        );
        assert_eq!(
            (&sum + &arrays[1]).shape()?,
            [3],
            "a repeated input counts once"
        );
        let past = (sum + &arrays[MAX_INPUTS]).eval();
        assert_fails(past, TooLarge, &["eval", &format!("{MAX_INPUTS} inputs")]);
    }
    Ok(())
}

/// Every `spacing`-th of `operations` operations takes a scalar of its own.
fn check_chain(operations: usize, spacing: usize) -> Outcome {
    for device in devices() {
        let starts = [1u32, 2, 0xdead_beef];
        let x = Array::from_slice(&device, &starts)?;
        let (mut formula, mut expected) = (x.expr(), starts);
        for i in 0..operations {
            (formula, expected) = match i % spacing {
                0 => (formula ^ i as u32, expected.map(|value| value ^ i as u32)),
                _ => (
                    formula + &x,
                    [0, 1, 2].map(|k| expected[k].wrapping_add(starts[k])),
                ),
            };
        }
        assert_bits(&formula.eval()?.to_vec()?, &expected, &device);
        if operations == MAX_OPERATIONS {
            assert_fails(
                (!formula).eval(),
                TooLarge,
                &[&format!("{MAX_OPERATIONS} operations")],
            );
        }
    }
    Ok(())
}

/// More than fit in the 4 KiB of a kernel's parameters.
#[test]
fn over_a_thousand_scalars() -> Outcome {
    check_chain(2400, 2)
}

#[test]
fn huge_chain_of_operations_up_to_the_limit() -> Outcome {
    check_chain(MAX_OPERATIONS, 2)
}

#[test]
fn a_million_levels_are_refused_quickly_and_dropped_on_a_small_stack() {
    let test = || {
        for device in devices() {
            let mut x = Array::<f32>::zeros(&device, [4]).unwrap();
            let left = (0..1_000_000).fold(x.expr(), |deep, _| deep + 1.0);
            let right = (0..1_000_000).fold(x.expr(), |deep, _| 1.0 - &deep * &deep);
            let start = Instant::now();
            for deep in [&left, &right] {
                assert_fails(deep.eval(), TooLarge, &["operations"]);
                assert!(format!("{deep:?}").contains("operations"));
            }
            assert!(
                start.elapsed() < Duration::from_secs(5),
                "{:?}",
                start.elapsed()
            );
            drop((left, right));
            let deep = x.update(|x| (0..100_000).fold(x, |deep, _| -deep));
            assert_fails(deep, TooLarge, &["update"]);
        }
    };
    thread::Builder::new()
        .stack_size(256 << 10)
        .spawn(test)
        .unwrap()
        .join()
        .unwrap();
}

#[test]
fn a_shared_term_is_computed_once() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[1.0f64, -0.75])?;
        let doubled = (0..1000).fold(x.expr(), |e, _| &e + &e);
        let factor = 2f64.powi(1000);
        assert_bits(
            &doubled.eval()?.to_vec()?,
            &[factor, -0.75 * factor],
            &device,
        );
    }
    Ok(())
}

#[test]
fn hundreds_of_values_are_live_at_once() -> Outcome {
    for device in devices() {
        let x = Array::arange(&device, 0u32, 3000, 1)?;
        let nested = (0..300).fold(x.expr(), |rest, k| (&x ^ k) - rest);
        let model = |x: u32| (0..300).fold(x, |rest, k| (x ^ k).wrapping_sub(rest));
        assert_bits(
            &nested.eval()?.to_vec()?,
            &(0..3000).map(model).collect::<Vec<_>>(),
            &device,
        );
    }
    Ok(())
}
