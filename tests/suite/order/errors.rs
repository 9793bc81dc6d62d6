//! Bad input is named, and nothing is written.

use ironwarp::ErrorKind::{DeviceMismatch, InvalidArgument, OutOfBounds, Shape, TooLarge};
use ironwarp::prelude::*;
use ironwarp::s;
use test_support::{Outcome, assert_fails, devices, gpus};

use super::shaped;

#[test]
fn of_sorts_and_quantiles() -> Outcome {
    for device in devices() {
        let x = Array::full(&device, [2, 3], 1f32)?;
        let (mut y, mut at) = (
            Array::full(&device, [2, 3], 7f32)?,
            Array::full(&device, [3, 2], 7)?,
        );
        assert_fails(x.sort_axis(2), OutOfBounds, &["sort_axis", "axis 2"]);
        assert_fails(
            x.top_k_axis(1, 4),
            OutOfBounds,
            &["k is 4", "axis 1", "[2, 3]"],
        );
        assert_fails(
            x.top_k_axis_into(1, 3, &mut y, &mut at),
            Shape,
            &["[2, 3]", "[3, 2]"],
        );
        assert_fails(x.sort_pairs_axis(0, &at), Shape, &["[3, 2]"]);
        assert_fails(
            x.quantile_axis([0, 1], [0.5, 1.5]),
            InvalidArgument,
            &["1.5", "position 1"],
        );
        assert_fails(x.quantile(f64::NAN), InvalidArgument, &["quantile:", "NaN"]);
        assert_fails(x.median_axis_into(0, &mut y), Shape, &["[3]", "[2, 3]"]);
        assert_fails(
            x.search_sorted(1.0).eval(),
            Shape,
            &["search_sorted", "[2, 3]"],
        );
        assert!(y.eq(7.0).all()? && at.eq(7).all()?);
    }
    Ok(())
}

#[test]
fn of_indices_offsets_and_edges() -> Outcome {
    for device in devices() {
        let vector = |values: &[i32]| Array::from_slice(&device, values);
        let mut y = Array::full(&device, [3], 7f32)?;
        assert_fails(
            y.scatter(0, vector(&[0, 3])?, 1.0),
            OutOfBounds,
            &["index 3", "position 1", "[3]"],
        );
        assert_fails(
            y.scatter_add(0, vector(&[1, 2, -1])?, 1.0),
            OutOfBounds,
            &["index -1", "position 2"],
        );
        assert_fails(
            y.slice_mut(..0)?.scatter_max(0, 0, 1.0),
            OutOfBounds,
            &["index 0", "[0]"],
        );
        assert_fails(
            y.scatter(0, vector(&[0, 1])?, vector(&[0; 3])?.cast::<f32>()),
            Shape,
            &["[3]", "[2]"],
        );
        assert_fails(
            y.scatter_along(0, shaped(&device, &[0], &[1, 1])?, 1.0),
            Shape,
            &["[1, 1]", "[3]"],
        );
        assert_fails(
            y.scatter_add(0, Expr::index(&device, [1 << 40]), 1.0),
            TooLarge,
            &["limit"],
        );

        let x = Array::full(&device, [5], 1f32)?;
        let mut sums = |offsets: &[i32]| x.segment_sum_into(vector(offsets)?, &mut y);
        assert_fails(
            sums(&[0, 3, 2, 5]),
            InvalidArgument,
            &["offset 2", "position 2", "from 3"],
        );
        assert_fails(
            sums(&[0, 1, 2, 6]),
            OutOfBounds,
            &["offset 6", "position 3", "0 to 5"],
        );
        assert_fails(
            sums(&[-1, 1, 2, 3]),
            OutOfBounds,
            &["offset -1", "position 0"],
        );
        assert_fails(sums(&[99]), OutOfBounds, &["offset 99", "position 0"]);
        assert_fails(sums(&[]), Shape, &["offsets", "[0]"]);
        assert_fails(sums(&[0, 1]), Shape, &["[1]", "[3]"]);
        assert!(y.eq(7.0).all()?);

        // The limit on terms is one of each segment.
        let tall = Array::<f32>::zeros(&device, [1 << 32, 0])?;
        let offsets = Expr::index(&device, [5]) * (1 << 30);
        assert_eq!(tall.segment_sum(&offsets)?.shape(), [4, 0]);
        assert_fails(
            tall.segment_sum(offsets.slice(s![..;2])?),
            TooLarge,
            &["2147483648 terms"],
        );

        assert_fails(
            vector(&[1, 4])?.bincount(4),
            OutOfBounds,
            &["index 4", "position 1"],
        );
        let edges = Array::from_slice(&device, &[0.0, f32::NAN])?;
        assert_fails(
            x.histogram_edges(&edges),
            InvalidArgument,
            &["edge NaN", "position 1"],
        );
        assert_fails(
            x.histogram_edges(edges.slice(..1)?),
            InvalidArgument,
            &["two edges"],
        );
    }
    Ok(())
}

#[test]
fn of_devices() -> Outcome {
    for gpu in gpus() {
        let (x, mut y) = (
            Array::full(&gpu, [3], 1)?,
            Array::full(&Device::cpu(), [3], 7)?,
        );
        assert_fails(x.sort_axis_into(0, &mut y), DeviceMismatch, &[]);
        assert_fails(y.scatter(0, &x, 1), DeviceMismatch, &[]);
        assert_fails(
            y.on(&gpu.for_host_data())?.sort_axis(0),
            InvalidArgument,
            &["all of its elements"],
        );
        assert_eq!(y.on(&Device::auto())?.sort_axis(0)?.to_vec()?, [7; 3]);
    }
    Ok(())
}
