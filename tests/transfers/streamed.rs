//! Host data that goes through a GPU. The CPU's results, which other suites check against models,
//! are the ones to match.

use ironwarp::prelude::*;
use ironwarp::{Border, ErrorKind, Graph, Result, f16};

use test_support::{Operand, Outcome, Random, Sample, assert_bits, assert_fails, gpus};

/// Several chunks, and an odd end.
const LEN: usize = 3_000_017;

/// For each GPU: a device that streams through it, with pageable arrays and with pinned ones.
fn placements() -> impl Iterator<Item = (Device, bool)> {
    gpus()
        .into_iter()
        .flat_map(|gpu| [false, true].map(|pinned| (gpu.for_host_data(), pinned)))
}

fn array<T: Sample>(device: &Device, pinned: bool, values: &[T]) -> Result<Array<T>> {
    let shape = [values.len()];
    let mut array = if pinned {
        Array::pinned(device, shape)
    } else {
        Array::zeros(device, shape)
    }?;
    array.copy_from_slice(values)?;
    Ok(array)
}

/// Runs `work` over the same two arrays on the CPU and on each placement.
fn matches_the_cpu<T: Sample, U: Sample>(
    len: usize,
    work: impl Fn(&Array<T>, &mut Array<T>) -> Result<Vec<U>>,
) -> Outcome {
    let run = |device: &Device, pinned| {
        let [x, y] =
            [1, 2].map(|seed| array(device, pinned, &Random::new(seed).between(0.0, 3.0, len)));
        work(&x?, &mut y?)
    };
    for (device, pinned) in placements() {
        let case = format!("{len} elements on {device}, pinned: {pinned}");
        assert_bits(&run(&device, pinned)?, &run(&Device::cpu(), false)?, case);
    }
    Ok(())
}

#[test]
fn saxpy_on_slices_matches_a_loop() -> Outcome {
    let [x, y] = [1, 2].map(|seed| Random::new(seed).values::<f32>(LEN));
    let expected: Vec<_> = x
        .iter()
        .zip(&y)
        .map(|(&x, &y)| 1.23f32.mul_add(x, y))
        .collect();
    let through = gpus().into_iter().map(|gpu| gpu.for_host_data());
    for device in through.chain([Device::cpu().for_host_data(), Device::auto()]) {
        let saxpy = |y: &mut [f32]| {
            blas::axpy(
                1.23,
                &ArrayView::from(&x[..]),
                &mut ArrayViewMut::from(y).on_mut(&device)?,
            )
        };
        let (mut pageable, mut locked) = (y.clone(), y.clone());
        saxpy(&mut pageable)?;
        device.with_pinned(&mut locked, saxpy)?;
        assert_bits(&pageable, &expected, &device);
        assert_bits(&locked, &expected, &device);
    }
    Ok(())
}

#[test]
fn expressions_of_any_length() -> Outcome {
    for len in [0, 1, 2, 1000, 32_769, LEN] {
        matches_the_cpu(len, |x: &Array<f32>, y| {
            y.update(|y| (-(x * &y).square()).exp() * x + y)?;
            y.to_vec()
        })?;
    }
    matches_the_cpu(LEN, |x: &Array<u8>, y| {
        (x.slice(1..)? + y.slice(..LEN - 1)?)
            .cast::<f16>()
            .eval()?
            .to_vec()
    })
}

#[test]
fn broadcasts_indices_and_several_outputs() -> Outcome {
    matches_the_cpu(1001 * 999, |x: &Array<f32>, y| {
        let (matrix, shape, device) = (x.reshape([1001, 999])?, [1001, 999], x.device());
        let sources = Expr::axis_index(device, shape, 1).cast::<f32>()
            + Expr::<f32>::uniform(device, shape, 7);
        let column = x.slice(..1001)?.insert_axis(1)?;
        y.reshape_mut(shape)?
            .assign(matrix.flip(0)? * x.slice(..999)? + column * x.slice(5..6)? + sources)?;
        let (mut left, mut right) = y.split_at_mut(0, 499_999)?;
        blas::rot(&mut left, &mut right.view_mut().slice_mut(1..)?, 0.6, 0.8)?;
        y.to_vec()
    })
}

#[test]
fn random_views_and_the_gaps_between_their_elements() -> Outcome {
    for gpu in gpus() {
        let (cpu, through) = (Device::cpu(), gpu.for_host_data());
        for seed in 0..60 {
            let random = &mut Random::new(seed);
            let shape = random.shape();
            let source = Operand::<u16>::input(&cpu, random, &shape)?;
            let mut target = Operand::<u16>::output(&cpu, random, &shape)?;
            target
                .view_mut()
                .on_mut(&through)?
                .assign(source.view() + 1)?;
            let expected: Vec<_> = source
                .values
                .iter()
                .map(|value| value.wrapping_add(1))
                .collect();
            target.assert_written(&expected, &source);
            let sum = source.values.iter().map(|&value| u64::from(value)).sum();
            assert_eq!(source.view().on(&through)?.sum()?, sum, "{source}");
        }
    }
    Ok(())
}

#[test]
fn reductions_keep_their_tree_across_chunks() -> Outcome {
    for len in [1, 1000, 1 << 20, LEN] {
        matches_the_cpu(len, |x: &Array<f32>, y| {
            let y = &*y;
            let (max, min) = (x.max()?.unwrap(), (x - y).min()?.unwrap());
            Ok(vec![
                x.sum()?,
                (x - y).square().sum()?,
                x.var()?,
                x.mean()?,
                max,
                min,
                blas::dot(x, y)?,
            ])
        })?;
    }
    matches_the_cpu(LEN, |x: &Array<f64>, y| {
        Ok(vec![blas::nrm2(x)?, y.flip(0)?.sample_std()?])
    })?;
    matches_the_cpu(1001 * 999, |x: &Array<f32>, _| {
        let matrix = x.reshape([1001, 999])?;
        Ok(vec![matrix.t().sum()?, (matrix * x.slice(..999)?).sum()?])
    })
}

#[test]
fn positions_count_from_the_start_of_the_data() -> Outcome {
    let mut values = vec![0i16; LEN];
    (values[2_000_001], values[2_900_000], values[LEN - 1]) = (9, 9, -1);
    for (device, pinned) in placements() {
        let x = array(&device, pinned, &values)?;
        assert_eq!((x.argmax()?, x.argmin()?), (Some(2_000_001), Some(LEN - 1)));
        assert_eq!((x.gt(0).count()?, x.gt(9).any()?), (2, false));
    }
    Ok(())
}

#[test]
fn work_along_short_and_long_lines() -> Outcome {
    for shape @ [rows, columns] in [[20_011, 37], [3, 700_001], [300, 1], [61, 9000]] {
        matches_the_cpu(rows * columns, |x: &Array<f32>, y| {
            let matrix = x.reshape(shape)?;
            let mut all = [matrix.sum_axis(1)?.to_vec()?, matrix.var_axis(0)?.to_vec()?].concat();
            all.extend(matrix.argmax_axis(1)?.cast::<f32>().eval()?.to_vec()?);
            blas::gemv(
                2.0,
                &matrix,
                &x.slice(..columns)?,
                0.5,
                &mut y.slice_mut(..rows)?.flip_mut(0)?,
            )?;
            all.extend(y.to_vec()?);
            if columns < 10_000 {
                all.extend(matrix.cumsum_axis(1)?.to_vec()?);
                all.extend(matrix.softmax()?.to_vec()?);
            }
            Ok(all)
        })?;
    }
    Ok(())
}

#[test]
fn long_scans_carry_their_sums_from_chunk_to_chunk() -> Outcome {
    matches_the_cpu::<f32, _>(LEN, |x, y| (x - &*y).cumsum_axis(0)?.to_vec())?;
    matches_the_cpu::<f64, _>(2 * 700_001, |x, _| {
        x.reshape([700_001, 2])?.cumsum_axis(0)?.to_vec()
    })?;
    matches_the_cpu::<f32, _>(LEN, |x, _| {
        (x + Expr::index(x.device(), [LEN]).cast::<f32>() * 1e-5)
            .cummax_axis(0)?
            .to_vec()
    })?;
    matches_the_cpu::<u8, _>((1 << 20) + 1, |x, _| x.cumsum_axis(0)?.to_vec())
}

#[test]
fn filters_keep_their_order_across_chunks() -> Outcome {
    for len in [5, LEN] {
        matches_the_cpu::<f32, _>(len, |x, y| (x * 2.0).filter(y.gt(0.5))?.to_vec())?;
    }
    matches_the_cpu::<u8, _>(LEN, |x, _| {
        let late = Expr::index(x.device(), [LEN]).gt(LEN as u64 / 2);
        x.filter(x.gt(0) & late)?.to_vec()
    })
}

#[test]
fn gathers_read_their_tables_from_every_chunk() -> Outcome {
    matches_the_cpu::<f32, _>(64_000, |x, y| {
        let ids = Expr::<i32>::integers(&Device::cpu(), [3000, 4], 0..1000, 1).eval()?;
        let rows = x.reshape([1000, 64])?.flip(0)?.slice_axis(1, 3..35)?;
        let sums = (rows.gather(0, &ids) - rows.gather(0, 999 - &ids)).sum_axis(1)?;
        let elements = y.gather(0, (x * 20_000.0).cast::<u32>()).eval()?;
        Ok([sums.to_vec()?, elements.to_vec()?].concat())
    })
}

#[test]
fn a_gather_beside_a_product_reads_its_table() -> Outcome {
    matches_the_cpu::<f32, _>(64_000, |x, y| {
        let ids = Expr::<i32>::integers(&Device::cpu(), [1000], 0..1000, 1).eval()?;
        let (a, table) = (x.reshape([1000, 64])?, y.reshape([1000, 64])?);
        let sums = a.matmul(a.slice(..64)?) + table.gather(0, &ids);
        sums.eval()?.to_vec()
    })
}

#[test]
fn what_needs_all_of_the_data_is_refused_and_not_left_to_the_cpu() -> Outcome {
    let size = Size {
        width: 8,
        height: 8,
    };
    for gpu in gpus() {
        for device in [gpu.for_host_data(), Device::auto()] {
            let x = Array::full(&device, [LEN], 1.0f32)?;
            let (image, mut out) = (
                Image::<u8>::zeros(&device, size, 1)?,
                Image::<u8>::zeros(&device, size, 1)?,
            );
            let attempts = [
                Graph::new(&device, x.to_array()?).capture(|x| x.histogram(2, 0.0..=2.0).map(drop)),
                x.take(0, &ArrayView::from(&[1u32][..])).map(drop),
                x.histogram(2, 0.0..=2.0).map(drop),
                image.gaussian_blur_into(
                    &mut out,
                    Size {
                        width: 3,
                        height: 3,
                    },
                    1.0,
                    Border::Replicate,
                ),
            ];
            for attempt in attempts {
                match device.to_string().contains("cuda:") {
                    true => assert_fails(
                        attempt,
                        ErrorKind::InvalidArgument,
                        &["can't be streamed", "to_device"],
                    ),
                    false => attempt?,
                }
            }
        }
    }
    Ok(())
}
