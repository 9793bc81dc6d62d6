//! Bad input is an error that names the call and the values, and nothing is written.

use ironwarp::ErrorKind::{self, DeviceMismatch, InvalidArgument, OutOfBounds, Shape, TooLarge};
use ironwarp::Result;
use ironwarp::prelude::*;

use crate::axis::kinds::array;
use crate::axis::report::{Report, everywhere, on};
use test_support::{Outcome, assert_fails, gpus};

/// `quotes` start with the name of the call.
fn fails<T>(report: &Report, result: Result<T>, kind: ErrorKind, quotes: &[&str]) {
    let result = result.map(drop);
    report.case(format!("{quotes:?}"), &mut || {
        assert_fails(result.clone(), kind, quotes);
        Ok(())
    });
}

#[test]
fn axes_and_outputs() -> Outcome {
    everywhere(|device, r| {
        let x = Array::full(device, [2, 3], 1.0f32)?;
        let out = &mut Array::full(device, [5], 9.0f32)?;
        fails(r, x.sum_axis(7), OutOfBounds, &["sum_axis", "7", "[2, 3]"]);
        fails(r, x.var_axis([0, 64]), OutOfBounds, &["var_axis", "64"]);
        fails(r, x.cumsum_axis(7), OutOfBounds, &["cumsum_axis", "7"]);
        let twice = x.min_axis([1, 0, 1]);
        fails(r, twice, InvalidArgument, &["min_axis", "[1, 0, 1]"]);
        fails(r, x.sum_into(out), Shape, &["sum_into", "[2, 3]", "[5]"]);
        let longer = x.mean_axis_into(0, out);
        fails(r, longer, Shape, &["mean_axis_into", "[3]", "[5]"]);
        let kept_elsewhere = x.sum_axis_into(0, &mut out.slice_mut(..3)?.reshape_mut([3, 1])?);
        fails(r, kept_elsewhere, Shape, &["sum_axis_into", "[3, 1]"]);
        let scan = x.cumsum_axis_into(0, out);
        fails(r, scan, Shape, &["cumsum_axis_into", "[2, 3]", "[5]"]);
        fails(r, (&x + &*out).sum(), Shape, &["sum", "[2, 3]", "[5]"]);

        let empty = Array::<f32>::zeros(device, [5, 0])?;
        let none = empty.max_axis_into(1, out);
        fails(r, none, Shape, &["max_axis_into", "[5, 0]"]);
        fails(r, empty.argmin_axis(1), Shape, &["argmin_axis", "[5, 0]"]);
        let none = empty.min_into(&mut out.index_axis_mut(0, 0)?);
        fails(r, none, Shape, &["min_into", "[5, 0]"]);
        r.bits("the output", &[9.0; 5], || out.to_vec());
        Ok(())
    })
}

#[test]
fn softmax_and_layer_norm() -> Outcome {
    everywhere(|device, r| {
        let scalar = Array::full(device, [], 1.0f32)?;
        fails(r, scalar.softmax(), Shape, &["softmax", "rank 0"]);
        for len in [3, 20_000] {
            let x = Array::full(device, [2, len], 1.0f32)?;
            let out = &mut Array::full(device, [2, len], 9.0f32)?;
            let shape = &format!("[2, {len}]");
            let turned = x.softmax_into(&mut out.t_mut());
            fails(r, turned, Shape, &["softmax_into", shape]);
            for epsilon in [-1.5, f64::NAN, f64::INFINITY] {
                let result = x.layer_norm_into(1.0, 0.0, epsilon, out);
                let quotes = ["layer_norm_into", &epsilon.to_string()];
                fails(r, result, InvalidArgument, &quotes);
            }
            for weights in [&[5][..], &[5, 1, len]] {
                let weight = Array::full(device, weights, 1.0)?;
                let quotes = ["layer_norm_into", &format!("{weights:?}"), shape];
                fails(r, x.layer_norm_into(&weight, 0.0, 0.1, out), Shape, &quotes);
            }
            r.bits("the output", &vec![9.0; 2 * len], || out.to_vec());
        }
        Ok(())
    })
}

#[test]
fn indices_masks_and_bins() -> Outcome {
    everywhere(|device, r| {
        let x = Array::full(device, [2, 30], 1.0f32)?;
        for bad in [30, -1, i64::MIN, 1 << 32] {
            let mut indices = vec![29; 70_001];
            indices[54_321] = bad;
            let taken = x.take(1, &Array::from_slice(device, &indices)?);
            let quotes = ["take", &format!("index {bad},"), "54321", "[2, 30]"];
            fails(r, taken, OutOfBounds, &quotes);
        }
        // As a byte, this one would be inside.
        let narrow = Array::from_slice(device, &[0i8, -100])?;
        let taken = Array::<u8>::zeros(device, [300])?.take(0, &narrow);
        fails(r, taken, OutOfBounds, &["take", "-100"]);
        let zero = array(device, &[0u32], &[1; 8])?;
        fails(r, x.take(7, &zero), OutOfBounds, &["take", "7"]);
        fails(r, x.take(0, &zero), TooLarge, &["take", "9"]);
        let from_nothing = x.slice(..0)?.take(0, &zero.reshape([1])?);
        fails(r, from_nothing, OutOfBounds, &["take", "[0, 30]"]);

        let mask = Array::full(device, [7], true)?;
        fails(r, x.filter(&mask), Shape, &["filter", "[2, 30]", "[7]"]);

        fails(
            r,
            x.histogram(0, 0.0..=1.0),
            InvalidArgument,
            &["histogram", "bin"],
        );
        let too_many = x.histogram(1 << 32, 0.0..=1.0);
        fails(r, too_many, TooLarge, &["histogram", "4294967296"]);
        for high in [2.5, -1.0, f64::NAN, f64::INFINITY] {
            let quotes = ["histogram", &format!("2.5..={high:?}")];
            fails(r, x.histogram(4, 2.5..=high), InvalidArgument, &quotes);
        }
        Ok(())
    })
}

/// Every call that takes two vectors refuses these two, and leaves them alone.
fn refuses_pair(
    r: &Report,
    [x, y]: [&mut Array<f32>; 2],
    kind: ErrorKind,
    [a, b]: [&str; 2],
) -> Outcome {
    let before = [x.to_vec()?, y.to_vec()?].concat();
    for factor in [0.0, 2.0] {
        fails(r, blas::axpby(factor, x, factor, y), kind, &["axpby", a, b]);
    }
    fails(r, blas::copy(x, y), kind, &["copy", a, b]);
    fails(r, blas::swap(x, y), kind, &["swap", a, b]);
    fails(r, blas::rot(x, y, 0.6, 0.8), kind, &["rot", a, b]);
    fails(r, blas::dot(x, y), kind, &["dot", a, b]);
    r.bits("the operands", &before, || {
        Ok([x.to_vec()?, y.to_vec()?].concat())
    });
    Ok(())
}

#[test]
fn blas_does_not_broadcast() -> Outcome {
    everywhere(|device, r| {
        let (x, y) = (
            &mut Array::full(device, [1], 1.0)?,
            &mut Array::full(device, [3], 9.0)?,
        );
        refuses_pair(r, [x, y], Shape, ["[1]", "[3]"])?;
        for shape in [&[3, 2][..], &[2, 1], &[3], &[3, 1, 1]] {
            let a = Array::full(device, shape, 1.0)?;
            let quotes = ["gemv", &format!("{shape:?}"), "[1]", "[3]"];
            fails(r, blas::gemv(1.0, &a, x, 0.0, y), Shape, &quotes);
        }
        r.bits("y", &[9.0; 3], || y.to_vec());
        Ok(())
    })
}

#[test]
fn operands_on_different_devices() -> Outcome {
    on(&gpus(), &|gpu, r| {
        let (cpu, names) = (&Device::cpu(), ["cpu", "cuda:"]);
        let refused = |call, result: Outcome| {
            fails(r, result, DeviceMismatch, &[call, names[0], names[1]]);
        };
        for (first, second) in [(cpu, gpu), (gpu, cpu)] {
            let x = &mut Array::full(first, [2], 1.0f32)?;
            let y = &mut Array::full(second, [2], 9.0f32)?;
            refuses_pair(r, [x, y], DeviceMismatch, names)?;
            let a = x.broadcast([2, 2])?;
            refused("sum", (&*x + &*y).sum().map(drop));
            refused("sum", (x.slice(..0)? + y.slice(..0)?).sum().map(drop));
            refused("sum_axis_into", a.sum_axis_into(0, y));
            refused("sum_axis_into", a.slice(..0)?.sum_axis_into(0, y));
            refused("cumsum_axis_into", x.cumsum_axis_into(0, y));
            refused("softmax_into", x.softmax_into(y));
            refused("layer_norm", x.layer_norm(&*y, 0.0, 0.1).map(drop));
            refused("filter", x.filter(y.gt(0.0)).map(drop));
            refused(
                "take",
                x.take(0, &Array::<u8>::zeros(second, [1])?).map(drop),
            );
            refused("gemv", blas::gemv(1.0, &a, x, 0.0, y));
            r.bits("the output", &[9.0; 2], || y.to_vec());
        }
        Ok(())
    })
}

#[test]
fn an_impossible_take_is_refused_before_its_indices_are_read() -> Outcome {
    for device in test_support::devices() {
        let one = Array::from_slice(&device, &[0u8])?;
        assert_fails(
            one.take(0, &one.broadcast([1 << 58])?),
            ErrorKind::OutOfMemory,
            &["take"],
        );
    }
    Ok(())
}
