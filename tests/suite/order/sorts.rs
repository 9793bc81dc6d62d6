//! Sorts, and their first elements.

use ironwarp::prelude::*;
use ironwarp::{Descending, bf16};
use test_support::{
    Operand, Outcome, Random, Sample, assert_bits, devices, for_types, gpus, sorted_places,
};

use super::{exact, patterns, shaped};

/// Checks the elements and the indices of each kind of call, along the last axis.
fn check<T: Sample>(values: &[T], shape: [usize; 2], keeps: &[usize]) -> Outcome {
    let len = shape[1];
    for is_descending in [false, true] {
        let places = sorted_places(&exact(values), &shape, 1, (is_descending, len));
        let kept = |keep: usize| places.chunks(len).flat_map(move |row| &row[..keep]);
        let elements = |keep| patterns(kept(keep).map(|&place| values[place]));
        let indices = |keep| Vec::from_iter(kept(keep).map(|place| (place % len) as u64));
        for device in devices() {
            let (x, case) = (
                shaped(&device, values, &shape)?,
                format!("{shape:?} of {} on {device}, {is_descending}", T::NAME),
            );
            let (sorted, order) = match is_descending {
                true => (x.sort_axis(Descending(1))?, x.argsort_axis(Descending(1))?),
                false => (x.sort_axis(1)?, x.argsort_axis(1)?),
            };
            assert_bits(&patterns(sorted.to_vec()?), &elements(len), &case);
            assert_bits(&order.to_vec()?, &indices(len), &case);
            for &keep in keeps.iter().filter(|&&keep| keep <= len) {
                let (first, at) = if is_descending {
                    x.top_k_axis(1, keep)?
                } else {
                    x.bottom_k_axis(1, keep)?
                };
                assert_bits(
                    &patterns(first.to_vec()?),
                    &elements(keep),
                    format!("{keep} of {case}"),
                );
                assert_bits(&at.to_vec()?, &indices(keep), format!("{keep} of {case}"));
            }
        }
    }
    Ok(())
}

fn short_and_long_rows<T: Sample>() -> Outcome {
    let random = &mut Random::new(1);
    for shape in [[7, 100], [2, 13_001]] {
        check(&random.values::<T>(shape[0] * shape[1]), shape, &[5, 99])?;
    }
    Ok(())
}
for_types!(short_and_long_rows: all);

#[test]
fn rows_at_each_edge_of_a_tile() -> Outcome {
    let random = &mut Random::new(2);
    let powers = [2, 4, 16, 32, 256, 512, 1024, 2048, 4096];
    let tiles = [2816, 3072, 4224, 4608, 6144, 8192, 9216, 2 * 9216];
    for len in powers
        .into_iter()
        .chain(tiles)
        .flat_map(|len| len - 1..=len + 1)
    {
        let shape = [4100 / len + 1, len];
        check(&random.values::<f32>(shape[0] * len), shape, &[1, 6, 30])?;
        check(&random.values::<f64>(shape[0] * len), shape, &[7])?;
    }
    Ok(())
}

#[test]
fn ordered_constant_and_skewed_data() -> Outcome {
    const LEN: usize = 150_001;
    let uniform = Random::new(3).between::<f32>(0.0, 1.0, LEN);
    let kinds: [&dyn Fn(usize) -> f32; 5] = [
        &|i| uniform[i],
        &|i| i as f32,
        &|i| -(i as f32),
        &|_| 2.5,
        &|i| (1.0 / uniform[i]).floor(),
    ];
    for kind in kinds {
        check(&Vec::from_iter((0..LEN).map(kind)), [1, LEN], &[100, 2300])?;
    }
    Ok(())
}

#[test]
fn descending_values_argsort_to_descending_indices() -> Outcome {
    for device in devices() {
        let order = (-Expr::index(&device, [9000]).cast::<f32>()).argsort_axis(0)?;
        assert!(order.to_vec()?.into_iter().eq((0..9000).rev()));
    }
    Ok(())
}

#[test]
fn any_axis_of_any_view_takes_its_values_along() -> Outcome {
    let random = &mut Random::new(4);
    for device in devices() {
        for _ in 0..40 {
            let shape = random.shape();
            if shape.is_empty() {
                continue;
            }
            let axis = random.below(shape.len());
            let keys = Operand::<bf16>::input(&device, random, &shape)?;
            let values = Operand::<i64>::input(&device, random, &shape)?;
            let (mut sorted, mut moved) = (
                Operand::output(&device, random, &shape)?,
                Operand::output(&device, random, &shape)?,
            );
            (keys.view()).sort_pairs_axis_into(
                axis,
                values.view(),
                &mut sorted.view_mut(),
                &mut moved.view_mut(),
            )?;
            let places = sorted_places(&exact(&keys.values), &shape, axis, (false, shape[axis]));
            let case = format!("axis {axis} of {keys}");
            sorted.assert_written(
                &Vec::from_iter(places.iter().map(|&at| keys.values[at])),
                &case,
            );
            moved.assert_written(
                &Vec::from_iter(places.iter().map(|&at| values.values[at])),
                &case,
            );
        }
    }
    Ok(())
}

#[test]
fn formulas_are_sorted_and_values_are_broadcast() -> Outcome {
    for device in devices() {
        let x = shaped(&device, &[1, 3, 2, 6, 5, 4], &[2, 3])?;
        let letters = Array::from_slice(&device, b"abc")?;
        let (keys, values) = (&x % 3).sort_pairs_axis(Descending(1), &letters)?;
        assert_eq!(
            (keys.to_vec()?, values.to_vec()?),
            (vec![2, 1, 0, 2, 1, 0], b"cabbca".to_vec())
        );
        let (top, at) = x.t().matmul(&x).top_k_axis(0, 1)?;
        assert_eq!(
            (top.shape(), top.to_vec()?, at.to_vec()?),
            (&[1, 3][..], vec![37, 34, 26], vec![0, 1, 0])
        );
        assert_eq!(x.top_k_axis(1, 0)?.0.shape(), [2, 0]);
    }
    Ok(())
}

#[test]
fn a_huge_row_has_positions_past_32_bits() -> Outcome {
    const LEN: u64 = (1 << 32) + 1000;
    for gpu in gpus() {
        let index = || Expr::index(&gpu, [LEN as usize]);
        let keys = (index() % 251 + index().eq(LEN - 2).cast::<u64>() * 4)
            .cast::<u8>()
            .eval()?;
        let order = keys.argsort_axis(0)?;
        let (earlier, later) = (order.slice(..LEN as usize - 1)?, order.slice(1..)?);
        let (low, high) = (keys.gather(0, earlier), keys.gather(0, later));
        assert!((low.clone().lt(&high) | (low.eq(high) & earlier.lt(later))).all()?);
        drop(order);
        let marked = (index().eq(LEN - 2) | index().eq(5)).cast::<u8>();
        assert_eq!(marked.top_k_axis(0, 3)?.1.to_vec()?, [5, LEN - 2, 0]);
    }
    Ok(())
}
