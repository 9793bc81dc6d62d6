//! Seeds in arrays, and random integers.

use std::ops::Bound;

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Graph};

use test_support::{Outcome, assert_fails, devices};

#[test]
fn each_replay_draws_the_numbers_of_its_seed() -> Outcome {
    for device in devices() {
        let arrays = (
            Array::full(&device, [1], u64::MAX - 1)?,
            Array::<f32>::zeros(&device, [1003])?,
        );
        let mut graph = Graph::new(&device, arrays);
        graph.capture(|(seed, out)| {
            out.assign(
                Expr::uniform_from(&device, [1003], &*seed)
                    + Expr::<f32>::normal_from(&device, [1003], &*seed),
            )?;
            seed.update(|seed| seed + 1)
        })?;
        for seed in [u64::MAX - 1, u64::MAX, 0] {
            graph.replay()?;
            let cpu = Device::cpu();
            let expected =
                Expr::<f32>::uniform(&cpu, [1003], seed) + Expr::normal(&cpu, [1003], seed);
            assert_eq!(graph.arrays().1.to_vec()?, expected.eval()?.to_vec()?);
        }
    }
    Ok(())
}

#[test]
fn integers_fill_their_range_evenly() -> Outcome {
    for device in devices() {
        let dice = Expr::<i8>::integers(&device, [70_000], -3..4, 1)
            .eval()?
            .to_vec()?;
        for face in -3..4 {
            let count = dice.iter().filter(|&&value| value == face).count();
            assert!(count.abs_diff(10_000) < 400, "{count} of {face}");
        }
        assert!(dice.iter().all(|value| (-3..4).contains(value)));
        let ends = (Bound::Excluded(126), Bound::Unbounded);
        assert_eq!(
            Expr::<i8>::integers(&device, [3], ends, 1)
                .eval()?
                .to_vec()?,
            [127; 3]
        );
        let bytes = Expr::<i8>::integers(&device, [9000], .., 1)
            .eval()?
            .to_vec()?;
        assert!(bytes.contains(&i8::MIN) && bytes.contains(&i8::MAX));
        let empty = Expr::<i8>::integers(&device, [3], 5..5, 1).eval();
        assert_fails(
            empty,
            ErrorKind::InvalidArgument,
            &["at 5", "with 4", "empty"],
        );
    }
    Ok(())
}

#[test]
fn integers_are_scaled_blocks_on_every_device() -> Outcome {
    for device in devices() {
        for last in [u64::MAX, 3 << 62, 999] {
            let scaled = |index: u32| {
                let words = ironwarp_kernels::math::random::philox4x32([index, 0, 4, 0], [7, 0]);
                let digit = |carry: u128, word: u32| {
                    (carry + u128::from(word) * (u128::from(last) + 1)) >> 32
                };
                words.into_iter().fold(0, digit) as u64
            };
            let found = Expr::<u64>::integers(&device, [500], ..=last, 7).eval()?;
            assert_eq!(found.to_vec()?, (0..500).map(scaled).collect::<Vec<_>>());
        }
    }
    Ok(())
}
