//! Broadcasting, generic code, and the layouts that have paths of their own.

use ironwarp::prelude::*;
use ironwarp::{IntoExpr, Result};

use test_support::{Outcome, Random, Sample, assert_bits, devices, for_types};

#[test]
fn shapes_broadcast_as_in_numpy() -> Outcome {
    for device in devices() {
        let column = Array::from_slice(&device, &[10, 20])?.into_shape([2, 1])?;
        let row = Array::from_slice(&device, &[1, 2, 3])?;
        let sum = (&column + &row + &Array::full(&device, [], 100)?).eval()?;
        assert_eq!(sum.shape(), [2, 3]);
        assert_bits(&sum.to_vec()?, &[111, 112, 113, 121, 122, 123], &device);
        let mut out = Array::zeros(&device, [2, 2, 3])?;
        out.assign(&row)?;
        assert_bits(&out.to_vec()?, &[1, 2, 3].repeat(4), &device);
        out.assign(7)?;
        assert_bits(&out.to_vec()?, &[7; 12], &device);
        assert_eq!((&column + row.slice(..0)?).eval()?.shape(), [2, 0]);
    }
    Ok(())
}

#[test]
fn scalars_alone_give_rank_zero() -> Outcome {
    let result = (2.0f32.into_expr() * 3.0).eval()?;
    assert_eq!((result.rank(), result.get([])?), (0, 6.0));
    Ok(())
}

#[test]
fn indices_count_in_row_major_order_whatever_the_output() -> Outcome {
    for device in devices() {
        let mut out = Array::zeros(&device, [3, 2])?;
        out.t_mut()
            .assign(Expr::index(&device, [2, 3]) * 10 + Expr::axis_index(&device, [2, 3], 1))?;
        assert_bits(&out.to_vec()?, &[0, 30, 11, 41, 22, 52], &device);
    }
    Ok(())
}

#[expect(clippy::op_ref, reason = "each kind of operand is tried")]
fn with_only_the_float_bound<T: Float>(x: &Array<T>, y: &mut Array<T>) -> Result<()> {
    let (half, two) = (T::from_f64(0.5), T::from_f64(2.0));
    let scaled = two * x - x * half;
    y.assign(
        two / x.view() + (half - &scaled) * (two + &x.view()) + -half * scaled.abs().sqrt().floor(),
    )?;
    let mut doubled = (two * &y.view_mut()).eval()?;
    y.assign(&doubled.view_mut() * half)?;
    blas::axpy(two * two - half, x, y)?;
    y.update(|y| Expr::select(y.clone().gt(two), two * y, half))
}

fn generic_code<T: Sample + Float>() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[0.5, 2.0].map(T::of))?;
        let mut y = Array::zeros(&device, [2])?;
        with_only_the_float_bound(&x, &mut y)?;
        assert_bits(&y.to_vec()?, &[10.25, 0.5].map(T::of), &device);
    }
    Ok(())
}
for_types!(generic_code: floats);

fn transposes_at_tile_edges<T: Sample>() -> Outcome {
    for device in devices() {
        for (rows, columns) in [
            (31, 33),
            (32, 32),
            (64, 64),
            (63, 129),
            (128, 65),
            (256, 192),
            (515, 1030),
        ] {
            let values = Random::new(7).patterns::<T>(rows * columns);
            let matrix = Array::from_slice(&device, &values)?.into_shape([rows, columns])?;
            let expected: Vec<_> = (0..values.len())
                .map(|i| values[i % rows * columns + i / rows])
                .collect();
            let case = format!("{rows}x{columns} on {device}");
            assert_bits(&matrix.t().to_array()?.to_vec()?, &expected, case);
        }
    }
    Ok(())
}
for_types!(transposes_at_tile_edges: u8 f16 f32 f64);

#[test]
fn interleaved_bytes_to_planar_floats_and_back() -> Outcome {
    for device in devices() {
        for (height, width, channels) in [(8, 64, 3), (5, 37, 3), (3, 33, 4), (1, 32, 2)] {
            let (pixels, case) = (
                height * width,
                format!("{width}x{height}x{channels} on {device}"),
            );
            let bytes = Random::new(8).patterns::<u8>(pixels * channels);
            let interleaved =
                Array::from_slice(&device, &bytes)?.into_shape([height, width, channels])?;
            let means =
                Array::arange(&device, 0.0, channels as f32, 1.0)?.into_shape([channels, 1, 1])?;
            let planar = (interleaved.permute([2, 0, 1])?.cast::<f32>() - &means).eval()?;
            let sample = |i: usize| {
                f32::from(bytes[i % pixels * channels + i / pixels]) - (i / pixels) as f32
            };
            assert_bits(
                &planar.to_vec()?,
                &(0..bytes.len()).map(sample).collect::<Vec<_>>(),
                &case,
            );
            let mut back = Array::zeros(&device, interleaved.shape())?;
            back.permute_mut([2, 0, 1])?
                .assign((&planar + &means).cast::<u8>())?;
            assert_bits(&back.to_vec()?, &bytes, &case);
        }
    }
    Ok(())
}

#[test]
fn shifted_views_of_one_array_make_a_stencil() -> Outcome {
    for device in devices() {
        for (height, width) in [(70_000, 6), (35, 131), (400, 512)] {
            let values = Random::new(9).between::<f32>(-1.0, 1.0, height * width);
            let grid = Array::from_slice(&device, &values)?.into_shape([height, width])?;
            let shifted = |y: usize, x: usize| {
                grid.slice(y..height - 2 + y)?
                    .slice_axis(1, x..width - 2 + x)
            };
            let mut next = grid.to_array()?;
            let sum = shifted(0, 1)? + shifted(2, 1)? + shifted(1, 0)? + shifted(1, 2)?;
            next.slice_mut(1..height - 1)?
                .slice_axis_mut(1, 1..width - 1)?
                .assign(sum)?;
            let mut expected = values.clone();
            for i in (1..height - 1).flat_map(|y| y * width + 1..(y + 1) * width - 1) {
                expected[i] = values[i - width] + values[i + width] + values[i - 1] + values[i + 1];
            }
            assert_bits(
                &next.to_vec()?,
                &expected,
                format!("{height}x{width} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn inputs_may_be_dropped_while_their_work_is_queued() -> Outcome {
    for device in devices() {
        let mut total = Array::<u32>::zeros(&device, [100_000])?;
        for round in 1..=100 {
            let term = Array::full(&device, [100_000], round)?;
            total.update(|total| total + &term)?;
        }
        assert_bits(&total.to_vec()?, &vec![5050; 100_000], &device);
    }
    Ok(())
}
