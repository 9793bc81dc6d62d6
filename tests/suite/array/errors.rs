//! Bad input gives an error that names the call and the values, and writes nothing.

use ironwarp::ErrorKind::*;
use ironwarp::prelude::*;

use test_support::{Outcome, assert_bits, assert_fails, devices, gpus};

#[test]
fn errors_cross_threads() {
    let error = Array::<u8>::zeros(&Device::cpu(), [1; 9]).unwrap_err();
    let boxed: Box<dyn std::error::Error + Send + Sync + 'static> = error.into();
    assert_eq!(
        boxed.to_string(),
        "zeros: a shape of 9 axes is past the limit of 8"
    );
}

#[test]
fn shapes_that_do_not_fit() -> Outcome {
    for device in devices() {
        let x = Array::full(&device, [2, 3], 1.0f32)?;
        let mut y = Array::full(&device, [4], 2.0f32)?;
        assert_fails((&x + &y).eval(), Shape, &["eval", "[2, 3]", "[4]"]);
        assert_fails(y.assign(&x), Shape, &["assign", "[2, 3]", "[4]"]);
        assert_fails(y.update(|y| y * &x), Shape, &["update", "[2, 3]", "[4]"]);
        assert_fails(y.copy_from(&x), Shape, &["copy_from", "[2, 3]", "[4]"]);
        for a in [0.0, 1.0] {
            assert_fails(
                blas::axpy(a, &x.index_axis(0, 0)?, &mut y),
                Shape,
                &["axpy", "[3]", "[4]"],
            );
        }
        let square = x.slice_axis(1, ..2)?.to_array()?;
        assert_fails(blas::axpy(1.0, &square, &mut y), Shape, &["[2, 2]", "[4]"]);
        // An output is never broadcast.
        assert_fails(
            y.slice_mut(..1)?.assign(x.index_axis(0, 0)?),
            Shape,
            &["[3]", "[1]"],
        );
        assert_fails(
            x.broadcast([3, 3]),
            Shape,
            &["broadcast", "[2, 3]", "[3, 3]"],
        );
        assert_fails(x.reshape([7]), Shape, &["reshape", "[2, 3]", "[7]"]);
        assert_fails(x.t().reshape([6]), Shape, &["[3, 2]", "[1, 3]", "to_array"]);
        assert_fails(
            Array::concatenate(0, &[&x, &square]),
            Shape,
            &["[2, 3]", "[2, 2]"],
        );
        assert_bits(&y.to_vec()?, &[2.0; 4], &device);
    }
    Ok(())
}

#[test]
#[expect(clippy::reversed_empty_ranges)]
fn axes_and_indices_out_of_bounds() -> Outcome {
    for device in devices() {
        let mut x = Array::<i32>::zeros(&device, [2, 3])?;
        assert_fails(x.slice(1..5), OutOfBounds, &["slice", "1..5", "[2, 3]"]);
        assert_fails(x.slice(2..1), OutOfBounds, &["2..1"]);
        assert_fails(
            x.slice(..=usize::MAX),
            OutOfBounds,
            &["18446744073709551616"],
        );
        assert_fails(x.slice_axis(2, ..), OutOfBounds, &["axis 2", "[2, 3]"]);
        assert_fails(x.flip_mut(9), OutOfBounds, &["flip_mut", "axis 9"]);
        assert_fails(x.index_axis(1, 3), OutOfBounds, &["index 3", "axis 1"]);
        assert_fails(x.insert_axis(3), OutOfBounds, &["axis 3"]);
        assert_fails(x.split_at_mut(1, 4), OutOfBounds, &["split_at_mut", "4"]);
        assert_fails(x.get([2, 0]), OutOfBounds, &["get", "[2, 0]", "[2, 3]"]);
        assert_fails(x.get([0]), OutOfBounds, &["[0]"]);
        assert_fails(x.step_axis(0, 0), InvalidArgument, &["step", "0"]);
        assert_fails(x.permute([1, 1]), InvalidArgument, &["permute", "[1, 1]"]);
        assert_fails(
            Expr::axis_index(&device, [2], 1).eval(),
            OutOfBounds,
            &["axis 1"],
        );
        assert_fails(Array::concatenate(2, &[&x]), OutOfBounds, &["axis 2"]);
        assert_fails(
            Array::arange(&device, 1, 5, 0),
            InvalidArgument,
            &["arange", "0"],
        );
        assert_fails(
            Array::arange(&device, 0.0, f32::NAN, 1.0),
            InvalidArgument,
            &["NaN"],
        );
    }
    Ok(())
}

#[test]
fn strides_that_leave_the_slice_or_overlap() {
    let mut data = [0u8; 6];
    let view = |offset, shape: &[usize], strides: &[isize]| {
        ArrayView::from_parts(&data, offset, shape, strides)
    };
    assert_fails(
        view(0, &[4], &[2]),
        OutOfBounds,
        &["from_parts", "[4]", "[2]", "length 6"],
    );
    assert_fails(
        view(3, &[3], &[-2]),
        OutOfBounds,
        &["offset 3", "[-2]", "index -1"],
    );
    assert_fails(view(6, &[], &[]), OutOfBounds, &["offset 6"]);
    assert_fails(view(usize::MAX, &[2], &[1]), OutOfBounds, &[]);
    assert_fails(
        view(0, &[3, 3], &[isize::MAX, isize::MIN]),
        OutOfBounds,
        &[],
    );
    assert_fails(view(0, &[2, 3], &[1]), Shape, &["[2, 3]", "[1]"]);
    for strides in [[1, 1], [0, 1], [2, 1]] {
        let view = ArrayViewMut::from_parts(&mut data, 0, [2, 3], strides);
        assert_fails(
            view,
            InvalidArgument,
            &["[2, 3]", &format!("{strides:?}"), "overlaps"],
        );
    }
}

#[test]
fn sizes_that_overflow() -> Outcome {
    for device in devices() {
        let big = 1 << 40;
        assert_fails(
            Array::<u8>::zeros(&device, [big, big]),
            TooLarge,
            &["zeros", "1099511627776"],
        );
        assert_fails(
            Array::<u8>::zeros(&device, [0, big, big]),
            TooLarge,
            &["overflows"],
        );
        assert_fails(
            Array::full(&device, [1 << 61], 0.0f64),
            TooLarge,
            &["full", "f64"],
        );
        assert_fails(
            Array::arange(&device, 0, u64::MAX, 1),
            TooLarge,
            &["arange"],
        );
        assert_fails(
            Array::linspace(&device, 0.0f32, 1.0, usize::MAX),
            TooLarge,
            &["linspace"],
        );
        let one = Array::<u8>::zeros(&device, [])?;
        assert_fails(
            (one.broadcast([big, 1])? + one.broadcast([big])?).eval(),
            TooLarge,
            &["overflows"],
        );
        for (width, height) in [(usize::MAX, 1), (big, big), ((1 << 61) - 1, 1)] {
            assert_fails(
                Image::<f32>::zeros(&device, Size { width, height }, 4),
                TooLarge,
                &["Image::zeros"],
            );
        }
    }
    Ok(())
}

#[test]
fn running_out_of_memory_leaves_the_device_working() -> Outcome {
    // More than any address space, so nothing is taken from the tests that run beside this one.
    const BYTES: usize = 1 << 58;
    for device in devices() {
        let x = Array::full(&device, [1], 3u8)?;
        let bytes = &BYTES.to_string();
        assert_fails(
            Array::<u8>::zeros(&device, [BYTES]),
            OutOfMemory,
            &["zeros", bytes],
        );
        assert_fails(
            (x.broadcast([BYTES])? + 1).eval(),
            OutOfMemory,
            &["eval", bytes],
        );
        assert_fails(
            x.broadcast([BYTES])?.to_vec(),
            OutOfMemory,
            &["to_vec", "host", bytes],
        );
        assert_eq!((&x + 1).eval()?.to_vec()?, [4], "{device}");
        device.synchronize()?;
    }
    Ok(())
}

#[test]
fn operands_on_different_devices() -> Outcome {
    for (ordinal, gpu) in gpus().iter().enumerate() {
        let names = &["cpu", &format!("cuda:{ordinal}")];
        let mut here = Array::full(&Device::cpu(), [4], 1.0f32)?;
        let mut there = Array::full(gpu, [4], 2.0f32)?;
        assert_fails((&here + &there).eval(), DeviceMismatch, names);
        assert_fails(here.assign(&there), DeviceMismatch, names);
        assert_fails(there.update(|x| x + &here), DeviceMismatch, names);
        assert_fails(
            here.assign(Expr::index(gpu, [4]).cast::<f32>()),
            DeviceMismatch,
            names,
        );
        assert_fails(blas::axpy(1.0, &here, &mut there), DeviceMismatch, names);
        assert_fails(blas::axpy(0.0, &there, &mut here), DeviceMismatch, names);
        assert_fails(
            (here.slice(..0)? + there.slice(..0)?).eval(),
            DeviceMismatch,
            names,
        );
        assert_fails(
            Array::concatenate(0, &[&here, &there]),
            DeviceMismatch,
            names,
        );
        let size = Size {
            width: 32,
            height: 2,
        };
        let mut out = Image::<f32>::zeros(gpu, size, 1)?;
        let source = Image::<f32>::zeros(&Device::cpu(), size, 1)?;
        assert_fails(
            source.scale_bias_into(&mut out, 1.0, 1.0),
            DeviceMismatch,
            names,
        );
        assert_eq!(
            (here.to_vec()?, there.to_vec()?),
            (vec![1.0; 4], vec![2.0; 4])
        );
    }
    Ok(())
}

#[test]
fn a_placeholder_smuggled_out_of_its_update() -> Outcome {
    for device in devices() {
        let mut y = Array::full(&device, [4], 1.0f32)?;
        let mut smuggled = None;
        y.update(|y| {
            assert_fails(y.eval(), InvalidArgument, &["placeholder"]);
            smuggled = Some(y.clone());
            y + 1.0
        })?;
        let smuggled = smuggled.unwrap();
        assert_fails(
            y.assign(&smuggled),
            InvalidArgument,
            &["assign", "placeholder"],
        );
        assert_fails(
            y.update(|y| y + &smuggled),
            InvalidArgument,
            &["update", "placeholder"],
        );
        assert_bits(&y.to_vec()?, &[2.0; 4], &device);
        drop(y);
        assert_fails(
            (smuggled * 2.0).eval(),
            InvalidArgument,
            &["eval", "placeholder"],
        );
    }
    Ok(())
}
