//! `s!` beside ndarray's, and the other views and constructors of arrays.

use std::ops::Bound;

use ironwarp::prelude::*;
use ironwarp::{NewAxis, s};
use ndarray::IxDyn;

use super::model::{assert_is, numbered};
use test_support::{Outcome, devices};

#[test]
fn every_range_and_step_is_ndarrays() -> Outcome {
    let x = numbered(&Device::cpu(), &[4, 2], 0)?;
    let model = x.to_ndarray::<IxDyn>()?;
    macro_rules! compare {
        ($($items:tt)*) => {
            let expected = model.slice(ndarray::s![$($items)*, ..]).to_owned().into_dyn();
            assert_is(&x.slice(s![$($items)*])?.to_array()?, &expected, stringify!($($items)*))?;
        };
    }
    for (a, b) in (-4..=4).flat_map(|a| (-4..=4isize).map(move |b| (a, b))) {
        for step in [-5, -3, -2, -1, 1, 2, 3, 9] {
            compare!(a..b;step);
            compare!(a..;step);
            compare!(..b;step);
            if b < 4 {
                compare!(a..=b;step);
                compare!(..=b;step);
            }
        }
        if a < 4 {
            compare!(a);
        }
    }
    assert_eq!(x.slice(s![..;isize::MIN, ..;usize::MAX])?.to_vec()?, [6]);
    Ok(())
}

#[test]
fn several_axes_are_read_and_written() -> Outcome {
    for device in devices() {
        let mut x = numbered(&device, &[4, 5, 6], 0)?;
        let (mut model, second) = (x.to_ndarray::<IxDyn>()?, 1usize);
        let ours = s![second.., NewAxis, -2, 1..-1;-2,];
        #[expect(clippy::reversed_empty_ranges, reason = "the end is negative")]
        let theirs = ndarray::s![second.., ndarray::NewAxis, -2, 1..-1;-2];
        assert_is(
            &x.slice(ours)?.to_array()?,
            &model.slice(theirs).to_owned().into_dyn(),
            "read",
        )?;
        x.slice_mut(ours)?.fill(-1)?;
        model.slice_mut(theirs).fill(-1);
        assert_is(&x, &model, "written")?;
        assert_eq!(x.slice(s![])?.shape(), [4, 5, 6]);
    }
    Ok(())
}

#[test]
fn plain_ranges_need_no_types() -> Outcome {
    let x = numbered(&Device::cpu(), &[5], 0)?;
    let from = |first| x.slice(first..)?.to_vec();
    assert_eq!(from(3)?, [3, 4]);
    assert_eq!(x.slice(1..4)?.slice(..=1)?.slice(..)?.to_vec()?, [1, 2]);
    assert_eq!(
        x.slice((Bound::Excluded(3), Bound::Unbounded))?.to_vec()?,
        [4]
    );
    Ok(())
}

#[test]
fn windows_diagonals_and_stacks() -> Outcome {
    for device in devices() {
        let x = numbered(&device, &[2, 3], 1)?;
        let windows = x.windows(1, 2)?;
        assert_eq!(windows.shape(), [2, 2, 2]);
        assert_eq!(windows.to_vec()?, [1, 2, 2, 3, 4, 5, 5, 6]);
        assert_eq!(x.diagonal()?.to_vec()?, [1, 5]);
        assert_eq!(x.slice(s![.., 1..])?.diagonal()?.to_vec()?, [2, 6]);
        assert_eq!(
            Array::<f32>::eye(&device, [2, 3])?.to_vec()?,
            [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]
        );
        assert_eq!(x.tile([2, 1, 1]).shape()?, [2, 2, 3]);
        let (parts, model) = ([x.view(), x.flip(1)?], x.to_ndarray::<IxDyn>()?);
        let models = [model.view(), model.slice(ndarray::s![.., ..;-1]).into_dyn()];
        for axis in 0..=2 {
            let expected = ndarray::stack(ndarray::Axis(axis), &models).unwrap();
            assert_is(&Array::stack(axis, &parts)?, &expected, "stack")?;
        }
    }
    Ok(())
}
