//! The bits of products at the edges of tiles, and of a row wherever it stands.

use ironwarp::prelude::*;
use ironwarp::{Narrow, Number, Result, bf16, f16};

use super::model::{factor, sum_of_products};
use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types, gpus};

/// A multiple of a tile's side, or a little more or less.
fn near_edge(random: &mut Random, sides: &[usize]) -> usize {
    random.pick(sides) + random.pick(&[7, 8, 8, 8, 9, 16, 0]) - 8
}

/// Finite in most lines, since one NaN takes over all sums that its line is in.
fn with_specials<T: Sample>(
    device: &Device,
    random: &mut Random,
    shape: &[usize],
) -> Result<Operand<T>> {
    let Operand {
        selection,
        mut parent_values,
        ..
    } = factor::<T>(device, random, shape)?;
    let specials = T::specials();
    for _ in 0..4 {
        let place = random.below(parent_values.len());
        parent_values[place] = random.pick(&specials);
    }
    Operand::new(device, selection, parent_values)
}

/// Every element must be the CPU's, and a sample of those a plain loop's.
fn equal_a_loop<T: Sample + Number>() -> Outcome {
    for device in devices() {
        let random = &mut Random::new(3);
        let (cases, sides) = match device.is_gpu() {
            true => (16, &[16, 32, 64, 128, 256, 384][..]),
            false => (4, &[16, 32, 64][..]),
        };
        for _ in 0..cases {
            let [m, n, k] = [0; 3].map(|_| near_edge(random, sides));
            let (a, b) = (
                with_specials::<T>(&device, random, &[m, k])?,
                with_specials(&device, random, &[k, n])?,
            );
            let [left, right] = [a.view(), b.view()].map(|view| view.to_device(&Device::cpu()));
            let (expected, case) = (
                left?.matmul(&right?).eval()?.to_vec()?,
                format!("{a} by {b}"),
            );
            for place in (0..50).map(|_| random.below(m * n)).chain([0, m * n - 1]) {
                let term = |i| [a.values[place / n * k + i], b.values[i * n + place % n]];
                let sum: T = sum_of_products(&(0..k).map(term).collect::<Vec<_>>());
                assert_bits(&[expected[place]], &[sum], &case);
            }
            let mut out = Operand::output(&device, random, &[m, n])?;
            out.view_mut().assign(a.view().matmul(b.view()))?;
            out.assert_written(&expected, &case);
        }
    }
    Ok(())
}
for_types!(equal_a_loop: f32 f64 i32 u8);

/// Each product underflows to -0, which padding after the last term would turn into +0.
fn keep_a_negative_zero<T: Sample + Float>() -> Outcome {
    let tiny = T::with_pattern(1);
    for device in devices() {
        for [m, n, k] in [
            [1, 1, 1],
            [3, 3, 3],
            [70, 70, 5],
            [130, 66, 37],
            [64, 64, 100],
        ] {
            let (a, b) = (
                Array::full(&device, [m, k], -tiny)?,
                Array::full(&device, [k, n], tiny)?,
            );
            let product = a.matmul(&b).eval()?.to_vec()?;
            assert_bits(
                &product,
                &vec![T::of(-0.0); m * n],
                format!("k = {k} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(keep_a_negative_zero: f32 f64);

/// The sizes go through kernels of every kind.
fn a_row_is_the_same_in_any_batch<T: Sample + Float>() -> Outcome {
    for device in devices() {
        let (rows, columns) = if device.is_gpu() {
            (4096, 2048)
        } else {
            (40, 24)
        };
        for depth in [7, 200, 333] {
            let x = Expr::<T>::normal(&device, [rows, depth], 1).eval()?;
            let w = Expr::<T>::normal(&device, [depth, columns], 2).eval()?;
            let all = x.matmul(&w).eval()?;
            let transposed = w.t().to_array()?;
            for count in [1, 17, rows / 8] {
                let (some, expected) = (x.slice(3..3 + count)?, all.slice(3..3 + count)?.to_vec()?);
                let products = [
                    some.matmul(&w).eval()?,
                    some.insert_axis(1)?.matmul(transposed.t()).eval()?,
                    transposed.matmul(some.t()).eval()?.t().to_array()?,
                ];
                for (nth, product) in products.iter().enumerate() {
                    let case = format!("form {nth} of {count} rows of {depth} on {device}");
                    assert_bits(&product.to_vec()?, &expected, case);
                }
            }
        }
    }
    Ok(())
}
for_types!(a_row_is_the_same_in_any_batch: floats);

/// The bound of docs/results.md, and then one rounding.
fn are_within_their_bound<T: Sample + Float + Narrow<Widened = f32>>() -> Outcome {
    for device in devices() {
        for [m, n, k] in [[33, 40, 16], [20, 9, 1001], [3, 8, 40_000]] {
            let spread = |shape: [usize; 2], seed| {
                let normal = |seed| Expr::<f32>::normal(&device, shape, seed);
                (normal(seed) * normal(seed + 2).exp()).cast::<T>().eval()
            };
            let (a, b) = (spread([m, k], 1)?, spread([k, n], 2)?);
            let [left, right] = [&a, &b].map(|factor| factor.cast::<f64>());
            let bound =
                left.clone().abs().matmul(right.clone().abs()) * (k as f64 * 0.5f64.powi(22));
            let sums = a.widening_matmul(&b).eval()?;
            let error = (sums.cast::<f64>() - left.matmul(right)).abs();
            assert!(error.le(bound).all()?, "k = {k} on {device}");
            let rounded = sums.cast::<T>().eval()?.to_vec()?;
            assert_bits(
                &a.matmul(&b).eval()?.to_vec()?,
                &rounded,
                format!("k = {k} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(are_within_their_bound: f16 bf16);

/// So large that the factors are transposed into scratch first, and blocks take several tiles.
#[test]
fn a_large_fused_product_equals_its_steps() -> Outcome {
    fn check<T: Float>(gpu: &Device, [m, n, k]: [usize; 3]) -> Outcome {
        let normal = |shape: &[usize], seed| Expr::<T>::normal(gpu, shape, seed).eval();
        let (x, w, bias, r) = (
            normal(&[m, k], 1)?,
            normal(&[n, k], 2)?,
            normal(&[n], 3)?,
            normal(&[m, n], 4)?,
        );
        let fused = ((x.matmul(w.t()) + &bias).tanh() + &r).eval()?;
        for first in (0..m).step_by(1000) {
            let rows = first..m.min(first + 1000);
            let product = x.slice(rows.clone())?.matmul(w.t()).eval()?;
            let steps = (&product + &bias).tanh() + r.slice(rows.clone())?;
            assert!(steps.eq(fused.slice(rows)?).all()?, "{m} x {n} x {k}");
        }
        Ok(())
    }
    for gpu in gpus() {
        for sizes in [[3200, 3328, 448], [3199, 3329, 447]] {
            check::<f32>(&gpu, sizes)?;
            check::<bf16>(&gpu, sizes)?;
            check::<f16>(&gpu, sizes)?;
        }
    }
    Ok(())
}
