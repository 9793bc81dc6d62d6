//! Making arrays, and views of them.

use ironwarp::prelude::*;

use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

fn round_trips<T: Sample>() -> Outcome {
    let values = Random::new(10).values::<T>(1001);
    for device in devices() {
        let array = Array::from_vec(&device, values.clone())?;
        assert_bits(&array.to_vec()?, &values, &device);
        assert_bits(&[array.get([1000])?], &values[1000..], &device);
        assert_eq!(array.as_slice().is_some(), !device.is_gpu());
        // Likely to be given the memory that held those values.
        drop(array);
        assert_bits(
            &Array::zeros(&device, [1001])?.to_vec()?,
            &[T::default(); 1001],
            &device,
        );
    }
    Ok(())
}
for_types!(round_trips: all);

#[test]
fn from_vec_copies_nothing_on_the_cpu() -> Outcome {
    let values = vec![1u16, 2, 3];
    let address = values.as_ptr();
    assert_eq!(Array::from_vec(&Device::cpu(), values)?.as_ptr(), address);
    Ok(())
}

#[test]
fn a_range_of_floats_ends_before_its_stop() -> Outcome {
    for device in &devices() {
        for (count, sign) in [(3, 1.0), (7, -1.0), (100, 1.0), (100, -1.0)] {
            for divisor in [10.0, 100.0] {
                let (stop, step) = (sign * f64::from(count) / divisor, sign / divisor);
                let values = Array::arange(device, 0.0, stop as f32, step as f32)?.to_vec()?;
                let last = values[values.len() - 1];
                assert!(last.abs() < stop.abs() as f32, "{last} of {stop}");
                assert!(values.len() >= count as usize, "{step} to {stop}");
            }
        }
        assert_eq!(Array::arange(device, 0.0f32, 1.0, 0.01)?.len(), 100);
        assert_eq!(Array::arange(device, 0.0f32, 0.3, 0.1)?.len(), 3);
        assert_eq!(Array::arange(device, 1.0f64, 1.3, 0.1)?.len(), 3);
        // Above 1024, the 16-bit floats are whole numbers, and 1025.5 rounds to the even 1026.
        let [start, stop, step] = [1024.0, 1026.0, 0.125].map(ironwarp::f16::from_f32);
        assert_eq!(Array::arange(device, start, stop, step)?.len(), 12);
    }
    Ok(())
}

#[test]
fn ranges() -> Outcome {
    for device in &devices() {
        assert_bits(
            &Array::arange(device, 2, 11, 3)?.to_vec()?,
            &[2, 5, 8],
            device,
        );
        assert_bits(
            &Array::arange(device, 5, -2, -3)?.to_vec()?,
            &[5, 2, -1],
            device,
        );
        assert_bits(&Array::arange(device, 5, 2, 1)?.to_vec()?, &[], device);
        let all: Vec<i8> = (-128..127).collect();
        assert_bits(
            &Array::arange(device, -128, 127, 1)?.to_vec()?,
            &all,
            device,
        );
        let top = u64::MAX;
        assert_bits(
            &Array::arange(device, top - 3, top, 2)?.to_vec()?,
            &[top - 3, top - 1],
            device,
        );
        assert_bits(
            &Array::arange(device, 1.0, 2.0, 0.25)?.to_vec()?,
            &[1.0, 1.25, 1.5, 1.75],
            device,
        );

        let spaced = |start: f64, stop, len| Array::linspace(device, start, stop, len)?.to_vec();
        assert_bits(&spaced(1.0, -1.0, 5)?, &[1.0, 0.5, 0.0, -0.5, -1.0], device);
        assert_bits(&spaced(3.0, 9.0, 1)?, &[3.0], device);
        assert_bits(&spaced(3.0, 9.0, 0)?, &[], device);
        assert_bits(
            &spaced(f64::MIN, f64::MAX, 3)?,
            &[f64::MIN, 0.0, f64::MAX],
            device,
        );
        assert_bits(&spaced(0.1, 0.7, 50)?[49..], &[0.7], device);
    }
    Ok(())
}

#[test]
fn concatenation() -> Outcome {
    for device in devices() {
        let m = Array::from_slice(&device, &[1, 2, 3, 4])?.into_shape([2, 2])?;
        let rows = Array::concatenate(0, &[m.view(), m.slice(..0)?, m.slice(1..)?])?;
        assert_eq!(
            (rows.shape(), rows.to_vec()?),
            (&[3, 2][..], vec![1, 2, 3, 4, 3, 4]),
            "{device}"
        );
        let columns = Array::concatenate(1, &[m.view(), m.t()])?;
        assert_bits(&columns.to_vec()?, &[1, 2, 1, 3, 3, 4, 2, 4], &device);
    }
    Ok(())
}

#[test]
fn empty_arrays_are_valid_everywhere() -> Outcome {
    for device in devices() {
        for shape in [&[0][..], &[0, 3], &[3, 0], &[2, 0, 1 << 40]] {
            let x = Array::<f32>::full(&device, shape, 1.0)?;
            let mut y = x.t().flip(0)?.step_axis(0, 2)?.reshape(shape)?.to_array()?;
            y.fill(2.0)?;
            blas::axpy(2.0, &x, &mut y)?;
            y.update(|y| y.exp() + &x)?;
            let copy = (&y * 2.0)
                .eval()?
                .to_device(&Device::cpu())?
                .to_device(&device)?;
            assert_eq!((copy.shape(), copy.to_vec()?), (shape, vec![]), "{device}");
        }
        assert_eq!(Array::<u64>::from_vec(&device, Vec::new())?.to_vec()?, []);
    }
    Ok(())
}

#[test]
fn single_elements_of_random_views() -> Outcome {
    for device in devices() {
        for seed in 0..100 {
            let random = &mut Random::new(seed);
            let shape = random.shape();
            let operand = Operand::<i32>::input(&device, random, &shape)?;
            if operand.values.is_empty() {
                continue;
            }
            let index: Vec<_> = shape.iter().map(|&extent| random.below(extent)).collect();
            let position = index
                .iter()
                .zip(&shape)
                .fold(0, |at, (i, extent)| at * extent + i);
            let indexed = index
                .iter()
                .try_fold(operand.view(), |view, &i| view.index_axis(0, i))?;
            let found = [operand.view().get(&index)?, indexed.get([])?];
            assert_bits(
                &found,
                &[operand.values[position]; 2],
                format!("{index:?} of {operand}"),
            );
        }
    }
    Ok(())
}

/// Whether each axis of `shape` steps evenly through `positions`.
fn has_strides(positions: &[usize], shape: &[usize]) -> bool {
    (0..shape.len()).all(|axis| {
        let inner: usize = shape[axis + 1..].iter().product();
        let step = |i: usize| positions[i + inner].wrapping_sub(positions[i]);
        (0..positions.len())
            .all(|i| i / inner % shape[axis] + 1 == shape[axis] || step(i) == step(0))
    })
}

#[test]
fn reshape_succeeds_exactly_where_strides_exist() -> Outcome {
    let shapes: [&[usize]; _] = [
        &[24],
        &[4, 6],
        &[6, 4],
        &[2, 12],
        &[2, 3, 4],
        &[4, 1, 3, 2],
        &[2, 2, 2, 3],
    ];
    for seed in 0..2000 {
        let random = &mut Random::new(seed);
        let (from, to) = (random.pick(&shapes), random.pick(&shapes));
        let operand = Operand::<i32>::input(&Device::cpu(), random, from)?;
        let (reshaped, case) = (operand.view().reshape(to), format!("{operand} as {to:?}"));
        assert_eq!(
            reshaped.is_ok(),
            has_strides(&operand.selection.positions(), to),
            "{case}"
        );
        if let Ok(view) = reshaped {
            assert_bits(&view.to_vec()?, &operand.values, case);
        }
    }
    Ok(())
}

#[test]
fn ranges_may_span_all_of_f64_but_must_be_finite() -> Outcome {
    for device in devices() {
        let big = 2f64.powi(1023);
        assert_eq!(
            Array::arange(&device, -big, big, big)?.to_vec()?,
            [-big, 0.0]
        );
        let endless = Array::linspace(&device, 1.0, f64::INFINITY, 3);
        test_support::assert_fails(
            endless,
            ironwarp::ErrorKind::InvalidArgument,
            &["1.0", "inf"],
        );
    }
    Ok(())
}
