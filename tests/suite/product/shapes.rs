//! NumPy's rules for vectors, batches and empty axes, for every type and any strides.

use ironwarp::prelude::*;
use ironwarp::{Narrow, Number, bf16, f16};

use super::model::{factor, matmul};
use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

const SHAPES: [[&[usize]; 2]; 22] = [
    [&[5, 7], &[7, 3]],
    [&[1, 1], &[1, 1]],
    [&[33], &[33]],
    [&[20], &[20, 9]],
    [&[9, 20], &[20]],
    [&[6], &[2, 3, 6, 4]],
    [&[3, 4, 17], &[17]],
    [&[3, 4, 17], &[17, 5]],
    [&[4, 17], &[3, 17, 5]],
    [&[3, 1, 6], &[3, 6, 1]],
    [&[3, 1, 2, 6], &[4, 6, 5]],
    [&[1, 1, 2, 6], &[6, 1]],
    [&[2, 2, 2, 2, 2, 2, 2, 3], &[2, 2, 2, 2, 2, 2, 3, 2]],
    [&[2, 1, 2, 1, 2, 1, 1, 3], &[2, 1, 2, 1, 2, 3, 1]],
    [&[2, 2, 2, 2, 2, 2, 2, 3], &[3]],
    [&[4, 0], &[0, 3]],
    [&[0], &[0]],
    [&[2, 4, 0], &[0]],
    [&[0, 5], &[5, 3]],
    [&[3, 5], &[5, 0]],
    [&[0, 3, 5], &[1, 5, 2]],
    [&[0, 0], &[0, 0]],
];

type Multiply<T, S> = for<'a> fn(ArrayView<'a, T>, ArrayView<'a, T>) -> Expr<'a, S>;

/// The sums are kept in `W`, and rounded to `S`.
fn check<T: Sample, W: Sample, S: Sample>(multiply: Multiply<T, S>) -> Outcome {
    for device in devices() {
        let random = &mut Random::new(1);
        // A GPU compiles a kernel for most of these.
        for [left, right] in SHAPES.repeat(if device.is_gpu() { 1 } else { 3 }) {
            let (a, b) = (
                factor(&device, random, left)?,
                factor(&device, random, right)?,
            );
            let (shape, sums) = matmul::<T, W>(&a, &b);
            let expected: Vec<S> = sums.into_iter().map(W::converted).collect();
            let product = multiply(a.view(), b.view());
            assert_eq!(product.shape()?, shape, "{a} by {b}");
            assert_bits(&product.eval()?.to_vec()?, &expected, format!("{a} by {b}"));
            let mut out = Operand::output(&device, random, &shape)?;
            out.view_mut().assign(product)?;
            out.assert_written(&expected, format!("{a} by {b}"));
        }
    }
    Ok(())
}

fn follow_numpy<T: Sample + Number>() -> Outcome {
    check::<T, T, T>(|a, b| a.matmul(b))
}
for_types!(follow_numpy: u8 u16 u32 u64 i8 i16 i32 i64 f32 f64);

fn round_once<T: Sample + Number>() -> Outcome {
    check::<T, f32, T>(|a, b| a.matmul(b))
}
for_types!(round_once: f16 bf16);

fn widen<T: Sample + Narrow<Widened: Sample>>() -> Outcome {
    check::<T, T::Widened, _>(|a, b| a.widening_matmul(b))
}
for_types!(widen: f16 bf16 i8);

#[test]
fn f32_keeps_all_of_its_digits() -> Outcome {
    for device in devices() {
        let a = Array::full(&device, [64, 64], 4097.0f32)?;
        let [rows, columns] = [0, 1].map(|axis| Expr::axis_index(&device, [64, 64], axis));
        let product = a.matmul(rows.eq(columns).cast::<f32>()).eval()?;
        assert_bits(&product.to_vec()?, &[4097.0; 64 * 64], &device);
    }
    Ok(())
}

#[test]
fn sums_of_16_bit_floats_may_pass_their_range_on_the_way() -> Outcome {
    for device in devices() {
        let a = Array::from_slice(&device, &[300.0, 300.0, 1.0].map(f16::from_f32))?;
        let b = Array::from_slice(&device, &[300.0, -300.0, 3.0].map(f16::from_f32))?;
        assert_eq!(a.matmul(&b).eval()?.get([])?, f16::from_f32(3.0));
        let ones = Array::full(&device, [1001], bf16::ONE)?;
        assert_eq!(ones.widening_matmul(&ones).eval()?.get([])?, 1001.0);
    }
    Ok(())
}
