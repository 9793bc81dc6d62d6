//! Long sums, which are cut into runs.

use ironwarp::prelude::*;
use ironwarp::{Number, f16};

use super::model::{factor, matmul};
use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

/// With no formula, one that the sum tree finishes, and one that reads the output.
fn check<T: Sample + Number, W: Sample>(shapes: &[[&[usize]; 2]]) -> Outcome {
    for device in devices() {
        let random = &mut Random::new(2);
        for [left, right] in shapes {
            let (a, b) = (
                factor(&device, random, left)?,
                factor(&device, random, right)?,
            );
            let (shape, sums) = matmul::<T, W>(&a, &b);
            let sums: Vec<T> = sums.into_iter().map(W::converted).collect();
            let (product, case) = (a.view().matmul(b.view()), format!("{a} by {b}"));
            assert_bits(&product.eval()?.to_vec()?, &sums, &case);

            let three = T::of(3.0);
            let tripled: Vec<_> = sums.iter().map(|sum| sum.binary("*", three)).collect();
            let mut out = Operand::output(&device, random, &shape)?;
            out.view_mut().assign(&product * three)?;
            out.assert_written(&tripled, &case);

            out.view_mut().update(|old| old - &product)?;
            let less = tripled
                .iter()
                .zip(&sums)
                .map(|(old, &sum)| old.binary("-", sum));
            out.assert_written(&less.collect::<Vec<_>>(), &case);
        }
    }
    Ok(())
}

fn are_chains_added_by_the_tree<T: Sample + Number>() -> Outcome {
    check::<T, T>(&[
        [&[2, 8192], &[8192, 3]],
        [&[2, 8193], &[8193, 3]],
        [&[2, 1, 16384], &[2, 16384, 2]],
        [&[5 * 8192 + 7], &[5 * 8192 + 7]],
    ])
}
for_types!(are_chains_added_by_the_tree: f32 f64 i32 u8);

#[test]
fn those_of_16_bit_floats_are_longer_and_stay_wide() -> Outcome {
    check::<f16, f32>(&[[&[2, 32768], &[32768]], [&[2, 32769], &[32769, 2]]])
}

#[test]
fn a_widened_sum_wraps_in_its_own_type() -> Outcome {
    for device in devices() {
        let x = Array::full(&device, [140_000], -128i8)?;
        let expected = 140_000i32.wrapping_mul(128 * 128);
        assert_eq!(x.widening_matmul(&x).eval()?.get([])?, expected);
    }
    Ok(())
}

#[test]
fn the_runs_need_no_axis_to_spare() -> Outcome {
    check::<f32, f32>(&[[&[2, 1, 2, 1, 2, 1, 1, 8200], &[2, 1, 2, 1, 2, 8200, 2]]])
}
