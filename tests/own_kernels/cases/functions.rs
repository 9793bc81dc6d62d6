//! Users' functions as steps of expressions.

use ironwarp::ErrorKind::Panic;
use ironwarp::prelude::*;

use super::refused;
use crate::kernels::functions::*;
use crate::{KERNELS, on_each_device};

#[test]
fn a_function_has_the_bits_of_the_same_built_in_steps() {
    on_each_device(|device| {
        let x = Array::linspace(device, -3.0f32, 3.0, 10_007)?;
        let y = x.cos().eval()?;
        let t = 1.23 * &x + &y;
        let expected = ((-(&t * &t)).exp() * &x + &y).eval()?.to_vec()?;
        assert_eq!(
            KERNELS.apply::<bell>((1.23, &x, &y)).eval()?.to_vec()?,
            expected
        );
        Ok(())
    });
}

#[test]
fn functions_of_one_name_stay_apart_in_one_expression() {
    on_each_device(|device| {
        let numbers = [-5.0f32, 0.0, 19.0, 21.0, 300.0];
        let mut x = Array::from_slice(device, &numbers)?;
        x.update(|x| KERNELS.apply::<softplus>(&x) + KERNELS.apply::<other::softplus>(&x))?;
        for (x, seen) in numbers.into_iter().zip(x.to_vec()?) {
            let expected = f64::from(x).exp().ln_1p() + f64::from(x) + 1000.0;
            assert!((f64::from(seen) - expected).abs() < 2e-4, "{seen} at {x}");
        }
        Ok(())
    });
}

#[test]
fn branches_tables_and_helpers_broadcast_over_mixed_types() {
    on_each_device(|device| {
        let n = Array::from_slice(device, &[1u8, 4, 8])?;
        let factors = Array::from_slice(device, &[-1i64, 1 << 40])?;
        let products = KERNELS
            .apply::<prime_times>((&n, factors.insert_axis(1)?))
            .eval()?;
        assert_eq!(
            products.to_vec()?,
            [-2, -7, -19, 2 << 40, 7 << 40, 19 << 40]
        );

        let codes = Array::from_slice(device, &[0i8, 1, 2, 3, 4, 5, 6, -1])?;
        let seen = KERNELS
            .apply::<by_opcode>((&codes, 4e20, codes.eq(1)))
            .eval()?
            .to_vec()?;
        assert_eq!(seen[..2], [4e20, -(4e20 * 4e20)]);
        assert!((seen[2] - 4e20f64.sin()).abs() < 1e-15);
        assert_eq!(seen[3..], [1.0 / 4e20, 2e10, 4e20, 0.5, 0.5]);
        Ok(())
    });
}

/// These functions panic or never end at 0, so they must see only elements that exist.
#[test]
fn ragged_reductions_and_scans_call_a_function_only_on_real_elements() {
    on_each_device(|device| {
        let starts = Array::from_slice(device, &[1u64, 6, 27, 97, 871])?;
        let steps = KERNELS.apply::<collatz_steps>(&starts);
        assert_eq!(steps.eval()?.to_vec()?, [0, 8, 111, 118, 178]);
        assert_eq!((steps.clone().sum()?, steps.argmax()?), (415, Some(4)));

        for (rows, columns) in [(1, 1), (3, 37), (301, 5), (2, 70_001)] {
            let (fours, ones) = (
                Array::full(device, [rows, columns], 4.0f32)?,
                Array::full(device, [rows, columns], 1u8)?,
            );
            let roots = || KERNELS.apply::<checked_root>(&fours);
            assert_eq!(roots().eval()?.to_vec()?, vec![2.0; rows * columns]);
            assert_eq!(
                roots().sum_axis(0)?.to_vec()?,
                vec![2.0 * rows as f32; columns]
            );
            assert_eq!(
                roots().sum_axis(1)?.to_vec()?,
                vec![2.0 * columns as f32; rows]
            );
            assert_eq!(roots().softmax()?.max()?, Some(1.0 / columns as f32));
            let running = KERNELS
                .apply::<prime_times>((&ones, 3))
                .cumsum_axis(1)?
                .to_vec()?;
            assert!(
                running
                    .into_iter()
                    .eq((0..rows * columns).map(|i| 6 * (i % columns + 1) as i64))
            );
        }
        Ok(())
    });
}

#[test]
fn a_panic_in_a_function_is_an_error_of_any_pass() {
    on_each_device(|device| {
        let mut numbers = vec![1u8; 500_000];
        // The first element of a thread that later blocks of a scan wait for.
        numbers[0] = 9;
        let n = Array::from_slice(device, &numbers)?;
        let (primes, place) = (
            || KERNELS.apply::<prime_times>((&n, 1)),
            format!("functions.rs:{NTH_PRIME_LINE}:"),
        );
        let parts = [&place, "the len is 8 but the index is 8"];
        refused(
            primes().eval().and_then(|all| all.to_vec()).map(drop),
            Panic,
            &parts,
        );
        refused(primes().sum(), Panic, &parts);
        refused(
            primes()
                .cumsum_axis(0)
                .and_then(|all| all.to_vec())
                .map(drop),
            Panic,
            &parts,
        );

        let roots = KERNELS.apply::<checked_root>(0.5 - n.slice(..1)?.cast::<f32>());
        refused(roots.sum(), Panic, &["-8.5 has no root that we like"]);
        assert_eq!(
            KERNELS.apply::<prime_times>((n.slice(1..)?, 1)).sum()?,
            2 * 499_999
        );
        Ok(())
    });
}

/// Were the mask computed once to count and again to copy, the copy would overrun the result.
#[test]
fn a_fickle_mask_keeps_as_many_elements_as_it_counted() {
    on_each_device(|device| {
        let x = Array::from_slice(device, &(0..100_000).collect::<Vec<u32>>())?;
        let kept = x.filter(KERNELS.apply::<fickle>(&x))?.to_vec()?;
        assert_eq!(kept.len(), 100_000 - 100);
        assert!(kept.is_sorted_by(|a, b| a < b) && kept.last() >= Some(&99_899));
        assert_eq!(
            x.filter(KERNELS.apply::<softplus>(1.0).gt(0.0))?.len(),
            100_000
        );
        Ok(())
    });
}

#[test]
fn a_tiled_pass_in_place_never_gives_a_function_its_own_results() {
    on_each_device(|device| {
        for side in [37, 1000, 1001] {
            let zeros = Array::<f32>::zeros(device, [side, side])?;
            let mut x = Array::full(device, [side, side], 1.0f32)?;
            x.update(|x| KERNELS.apply::<negate_positive>(&x) + zeros.t())?;
            assert_eq!((x.min()?, x.max()?), (Some(-1.0), Some(-1.0)));
        }
        Ok(())
    });
}
