//! Medians and quantiles.

use ironwarp::Keep;
use ironwarp::prelude::*;
use test_support::{Outcome, Random, Sample, assert_bits, devices, for_types};

use super::shaped;

/// NumPy's method, for finite elements.
fn quantile(sorted: &[f64], q: f64) -> f64 {
    let position = q * (sorted.len() - 1) as f64;
    let (low, high, share) = (
        sorted[position as usize],
        sorted[position.ceil() as usize],
        position.fract(),
    );
    if share < 0.5 {
        low + (high - low) * share
    } else {
        high - (high - low) * (1.0 - share)
    }
}

fn of_rows<T: Sample + Float>() -> Outcome {
    let random = &mut Random::new(1);
    let many = Vec::from_iter((0..=10).map(|tenth| f64::from(tenth) / 10.0));
    for [rows, len] in [[3, 1], [50, 2], [9, 333], [3, 4097], [1, 300_000]] {
        let values = random.between::<T>(-3.0, 5.0, rows * len);
        let mut sorted = Vec::from_iter(values.iter().map(|value| value.to_f64()));
        sorted
            .chunks_mut(len)
            .for_each(|row| row.sort_by(f64::total_cmp));
        for levels in [&[0.5][..], &[0.999, 0.0, 0.25, 0.25, 1.0], &many] {
            let of_level = |&q: &f64| {
                sorted
                    .chunks(len)
                    .map(move |row| T::of(quantile(row, q) + 0.0))
            };
            let expected = Vec::from_iter(levels.iter().flat_map(of_level));
            for device in devices() {
                let found = shaped(&device, &values, &[rows, len])?.quantile_axis(1, levels)?;
                assert_eq!(found.shape(), [levels.len(), rows]);
                assert_bits(
                    &found.to_vec()?,
                    &expected,
                    format!("{levels:?} of {rows} x {len} on {device}"),
                );
            }
        }
    }
    Ok(())
}
for_types!(of_rows: floats);

#[test]
fn infinities_nan_and_zeros_in_short_and_long_rows() -> Outcome {
    const INF: f64 = f64::INFINITY;
    let cases = [
        ([1.0, 2.0, INF], [1.0, 2.0, INF]),
        ([-INF, 2.0, 2.0], [-INF, 2.0, 2.0]),
        ([-0.0, -0.0, -0.0], [0.0, 0.0, 0.0]),
        ([1.0, -f64::NAN, 2.0], [f64::NAN; 3]),
    ];
    for device in devices() {
        for (values, expected) in cases {
            for copies in [1, 2001] {
                let x = Array::from_slice(&device, &values.repeat(copies))?;
                assert_bits(
                    &x.quantile_axis(0, [0.0, 0.5, 1.0])?.to_vec()?,
                    &expected,
                    format!("{values:?}"),
                );
            }
        }
        let median = |values: &[f64]| Array::from_slice(&device, values)?.median();
        assert_eq!(median(&[f64::MIN, f64::MAX])?, 0.0);
        assert_eq!((median(&[-INF, 1.0])?, median(&[INF, INF])?), (-INF, INF));
        assert!(median(&[])?.is_nan() && median(&[-INF, INF])?.is_nan());
    }
    Ok(())
}

#[test]
fn several_axes_are_removed_or_kept() -> Outcome {
    for device in devices() {
        let x = Expr::index(&device, [2, 3, 2]).cast::<f32>();
        let kept = x.clone().median_axis(Keep([0, 2]))?;
        assert_eq!(
            (kept.shape(), kept.to_vec()?),
            (&[1, 3, 1][..], vec![3.5, 5.5, 7.5])
        );
        let mut out = Array::zeros(&device, [2, 2, 2])?;
        x.quantile_axis_into(1, [0.0, 0.75], &mut out.permute_mut([0, 2, 1])?)?;
        assert_eq!(out.to_vec()?, [0.0, 6.0, 1.0, 7.0, 3.0, 9.0, 4.0, 10.0]);
    }
    Ok(())
}
