//! Work that a GPU spares: products under a reduction, the patches of a convolution, and halves of symmetric products.

use ironwarp::prelude::*;
use ironwarp::{Border, Float, Keep, Result, einsum};
use test_support::{Outcome, Sample, assert_bits, devices, gpus};

/// Few distinct values, so that there are ties.
fn coarse<T: Float>(device: &Device, shape: &[usize], seed: u64) -> Result<Array<T>> {
    (Expr::<T>::normal(device, shape, seed).round() * T::from_f64(0.1)).eval()
}

fn reductions_equal_those_of_the_stored_product<T: Float + Sample>() -> Outcome {
    for gpu in gpus() {
        for (batch, rows, columns) in [(1, 40_000, 64), (3, 700, 1003), (2, 33, 40_004)] {
            let (a, b) = (
                coarse::<T>(&gpu, &[batch, rows, 5], 1)?,
                coarse(&gpu, &[5, columns], 2)?,
            );
            let bias = coarse(&gpu, &[columns], 3)?;
            let (lazy, case) = (
                a.matmul(&b) + &bias,
                format!("{batch} x {rows} x {columns}"),
            );
            let stored = lazy.eval()?;
            for axis in [1, 2] {
                let [found, expected] =
                    [lazy.clone().argmin_axis(axis)?, stored.argmin_axis(axis)?];
                assert_eq!(found.to_vec()?, expected.to_vec()?, "{case}");
                let [found, expected] = [
                    lazy.clone().log_sum_exp_axis(axis)?,
                    stored.log_sum_exp_axis(axis)?,
                ];
                assert_bits(&found.to_vec()?, &expected.to_vec()?, &case);
            }
            let mut means = Array::zeros(&gpu, [batch, rows, 1])?;
            lazy.clone()
                .mean_axis_into(Keep(2), &mut means.flip_mut(1)?)?;
            assert_bits(
                &means.flip(1)?.to_vec()?,
                &stored.mean_axis(2)?.to_vec()?,
                &case,
            );
            // No kernel of a product takes this one.
            assert_bits(
                &lazy.var_axis(2)?.to_vec()?,
                &stored.var_axis(2)?.to_vec()?,
                &case,
            );
        }
    }
    Ok(())
}

#[test]
fn reductions_of_f32() -> Outcome {
    reductions_equal_those_of_the_stored_product::<f32>()
}

#[test]
fn reductions_of_f64() -> Outcome {
    reductions_equal_those_of_the_stored_product::<f64>()
}

/// Of 4 and 16 channels, a patch's rows have 12 terms, which are copied, and 48, which are not.
fn convolution_is_the_product_of_its_patches<T: Float + Sample>() -> Outcome {
    for device in devices() {
        for channels in [4, 16] {
            let x = Expr::<T>::normal(&device, [2, 5, 70, channels], 1).eval()?;
            let w = Expr::<T>::normal(&device, [3, 3, channels, 9], 2).eval()?;
            let padded = x
                .pad(1, 1, 1, Border::Reflect)
                .pad(2, 1, 1, Border::Constant(0.0));
            let patches = padded.windows(1, 3)?.windows(2, 3)?;
            let rows = patches
                .permute([0, 1, 2, 4, 5, 3])?
                .reshape([700, 9 * channels])?
                .eval()?;
            let expected = rows
                .matmul(w.reshape([9 * channels, 9])?)
                .eval()?
                .to_vec()?;
            for found in [
                einsum("nhwcij,ijco->nhwo", [patches.clone(), w.expr()]),
                einsum("ijco,nhwcij->nhwo", [w.expr(), patches]),
            ] {
                assert_bits(
                    &found.eval()?.to_vec()?,
                    &expected,
                    format!("{channels} on {device}"),
                );
            }
        }
    }
    Ok(())
}

#[test]
fn convolutions() -> Outcome {
    convolution_is_the_product_of_its_patches::<f32>()?;
    convolution_is_the_product_of_its_patches::<f64>()
}

#[test]
fn a_product_by_broadcasting_has_the_bits_of_packed_operands() -> Outcome {
    for device in devices() {
        let a = Expr::<f32>::normal(&device, [150, 301], 1).eval()?;
        let b = Expr::<f32>::normal(&device, [301, 132], 2).eval()?;
        let expected = (a.insert_axis(1)? * b.t().to_array()?)
            .sum_axis(2)?
            .to_vec()?;
        assert_bits(
            &expected,
            &(a.insert_axis(2)? * &b).eval()?.sum_axis(1)?.to_vec()?,
            &device,
        );
        let turned = a.t().to_array()?;
        for a in [a.view(), turned.t()] {
            assert_bits(
                &(a.insert_axis(2)? * &b).sum_axis(1)?.to_vec()?,
                &expected,
                &device,
            );
        }
    }
    Ok(())
}

/// A GPU computes only half of such a product.
fn a_matrix_times_its_own_transpose<T: Float + Sample>() -> Outcome {
    for gpu in gpus() {
        for shape in [[2, 600, 301], [1, 9000, 256], [1, 1100, 3200]] {
            let x = Expr::<T>::normal(&gpu, shape, 1).eval()?;
            let (turned, copy, third) = (x.permute([0, 2, 1])?, x.to_array()?, T::from_f64(0.3));
            let [found, expected] = [&x, &copy].map(|right| (turned.matmul(right) * third).eval());
            assert_bits(
                &found?.to_vec()?,
                &expected?.to_vec()?,
                format!("{shape:?}"),
            );
        }
    }
    Ok(())
}

#[test]
fn symmetric_products() -> Outcome {
    a_matrix_times_its_own_transpose::<f32>()?;
    a_matrix_times_its_own_transpose::<f64>()
}
