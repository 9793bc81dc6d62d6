//! Running products and extremes.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, f16};
use test_support::{Outcome, Random, Sample, assert_bits, assert_fails, devices, host_devices};

/// One line that looks back, short lines, lines side by side in several chunks, and nothing.
const CASES: [([usize; 2], usize); 5] = [
    ([1, 140_001], 1),
    ([37, 100], 1),
    ([3001, 40], 0),
    ([1, 1], 0),
    ([0, 3], 0),
];

/// What a loop along `axis` of a matrix gives.
fn running<T: Copy>(
    mut values: Vec<T>,
    [_, columns]: [usize; 2],
    axis: usize,
    join: fn(T, T) -> T,
) -> Vec<T> {
    let step = [columns, 1][axis];
    for i in (step..values.len()).filter(|i| axis == 0 || i % columns > 0) {
        values[i] = join(values[i - step], values[i]);
    }
    values
}

#[test]
fn extremes_are_those_of_a_loop() -> Outcome {
    for device in devices() {
        for (shape, axis) in CASES {
            // With a drift, so that new extremes keep coming.
            let noise = Random::new(1).between::<i64>(-5e3, 5e3, shape[0] * shape[1]);
            let values: Vec<i64> = (0..).zip(noise).map(|(i, noise)| noise + i).collect();
            let x = Array::from_slice(&device, &values)?.into_shape(shape)?;
            let (case, highest) = (
                format!("{shape:?} on {device}"),
                running(values, shape, axis, i64::max),
            );
            assert_bits(&x.cummax_axis(axis)?.to_vec()?, &highest, &case);
            let lowest: Vec<f32> = highest.iter().map(|&value| -(value as f32)).collect();
            assert_bits(
                &(-x.cast::<f32>()).cummin_axis(axis)?.to_vec()?,
                &lowest,
                &case,
            );
        }
    }
    Ok(())
}

#[test]
fn products_wrap_as_a_loop_does_and_round_alike_on_every_device() -> Outcome {
    for (shape, axis) in CASES {
        let factors = Random::new(2).between::<f32>(0.99, 1.01, shape[0] * shape[1]);
        let odd: Vec<i64> = factors
            .iter()
            .map(|factor| i64::from(factor.to_bits() as i8 | 1))
            .collect();
        let wide = running(
            factors.iter().map(|&factor| factor.into()).collect(),
            shape,
            axis,
            |a: f64, b| a * b,
        );
        let mut on_cpu = None;
        for device in devices() {
            let x = Array::from_slice(&device, &odd)?.into_shape(shape)?;
            let expected = running(odd.clone(), shape, axis, i64::wrapping_mul);
            assert_bits(
                &x.cast::<i8>().cumprod_axis(axis)?.to_vec()?,
                &expected,
                &device,
            );
            let x = Array::from_slice(&device, &factors)?.into_shape(shape)?;
            let found = x.cumprod_axis(axis)?.to_vec()?;
            assert!(
                found
                    .iter()
                    .zip(&wide)
                    .all(|(&found, wide)| (f64::from(found) / wide - 1.0).abs() < 1e-3)
            );
            assert_bits(&found, on_cpu.get_or_insert(found.clone()), &device);
        }
    }
    Ok(())
}

#[test]
fn a_line_of_host_data_may_take_several_chunks() -> Outcome {
    for device in host_devices() {
        let steps = Expr::index(&device, [1_200_001]).cast::<i32>() % 700_000;
        let highest = steps.eval()?.cummax_axis(0)?.to_vec()?;
        assert!(
            highest
                .into_iter()
                .eq((0..1_200_001).map(|i| i.min(699_999))),
            "{device}"
        );
    }
    Ok(())
}

#[test]
fn nan_stays_and_zeros_have_an_order() -> Outcome {
    const NAN: f64 = f64::NAN;
    for device in devices() {
        let halves = |values: [f64; 6]| values.map(f16::of);
        let x = Array::from_slice(&device, &halves([-0.0, 0.0, -0.0, -2.0, NAN, 3.0]))?;
        assert_bits(
            &x.cummax_axis(0)?.to_vec()?,
            &halves([-0.0, 0.0, 0.0, 0.0, NAN, NAN]),
            &device,
        );
        let mut out = x.to_array()?;
        x.cummin_axis_into(0, &mut out)?;
        assert_bits(
            &out.to_vec()?,
            &halves([-0.0, -0.0, -0.0, -2.0, NAN, NAN]),
            &device,
        );
        let seen = x.eq(f16::of(-2.0)).cummax_axis(0)?.to_vec()?;
        assert_eq!(seen, [false, false, false, true, true, true]);

        assert_fails(
            x.cumprod_axis(1),
            ErrorKind::OutOfBounds,
            &["cumprod_axis", "axis 1"],
        );
        let short = x.cummax_axis_into(0, &mut out.slice_mut(1..)?);
        assert_fails(short, ErrorKind::Shape, &["cummax_axis_into", "[6]", "[5]"]);
    }
    Ok(())
}

#[test]
fn no_races_in_scans_of_other_reducers() -> Outcome {
    for device in devices() {
        let x = Array::arange(&device, 0i64, 19200, 1)?;
        assert_eq!(x.cummax_axis(0)?.to_vec()?, x.to_vec()?);
        assert_eq!(x.reshape([600, 32])?.cummin_axis(0)?.get([599, 31])?, 31);
    }
    Ok(())
}
