//! Formulas of one form, whose plans are remembered.

use ironwarp::prelude::*;
use ironwarp::{Border, Complex};
use test_support::{Outcome, devices};

use super::model::numbered;

#[test]
fn each_takes_its_own_scalars_arrays_and_offsets() -> Outcome {
    // Long enough for the CPU to cut off the borders.
    const LEN: usize = 5000;
    for device in devices() {
        let arrays = [
            numbered(&device, &[LEN + 9], 1)?,
            numbered(&device, &[LEN + 9], 70_000)?,
        ];
        let models = [arrays[0].to_vec()?, arrays[1].to_vec()?];
        // The same view twice comes first, as its two inputs are merged.
        let picks = [
            [(0, 0), (0, 0)],
            [(0, 0), (1, 0)],
            [(1, 3), (1, 3)],
            [(1, 3), (1, 4)],
            [(0, 2), (0, 3)],
            [(1, 0), (0, 9)],
        ];
        for (turn, picks) in (0..).zip(picks) {
            let [a, b] = picks.map(|(nth, first)| arrays[nth].slice(first..first + LEN).unwrap());
            let [left, right] = picks.map(|(nth, first)| &models[nth][first..first + LEN]);
            let found = (a * turn + b)
                .roll(0, 1)
                .pad(0, 1, 0, Border::Constant(turn.into()))
                - 2 * turn;
            let inside = (0..LEN)
                .map(|nth| (nth + LEN - 1) % LEN)
                .map(|nth| left[nth] * turn + right[nth]);
            let expected = [turn]
                .into_iter()
                .chain(inside)
                .map(|value| value - 2 * turn);
            assert_eq!(
                found.eval()?.to_vec()?,
                Vec::from_iter(expected),
                "{picks:?} on {device}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_shared_value_is_not_taken_for_two() -> Outcome {
    for device in devices() {
        let x = numbered(&device, &[3], 1)?;
        let [once, twice, thrice] = [1, 2, 3].map(|factor| &x * factor);
        for (a, b, factor) in [
            (&once, &once, 2),
            (&twice, &thrice, 5),
            (&thrice, &thrice, 6),
        ] {
            let expected = Vec::from_iter(x.flip(0)?.to_vec()?.iter().map(|own| own * factor));
            assert_eq!((a + b).flip(0)?.eval()?.to_vec()?, expected);
        }
        for start in [0, 4] {
            let counted = (Expr::index(&device, [9]).slice(start..start + 3)? * 2).roll(0, 1);
            assert_eq!(
                counted.eval()?.to_vec()?,
                [2, 0, 1].map(|nth| 2 * (start as u64 + nth))
            );
        }
        for factor in [Complex::new(1.0f32, 2.0), Complex::new(-3.0, 0.5)] {
            let z = Array::from_slice(&device, &[Complex::new(1.0, 0.0), Complex::new(0.0, 1.0)])?;
            assert_eq!(
                (&z * factor).roll(0, 1).eval()?.to_vec()?,
                [Complex::new(-factor.im, factor.re), factor]
            );
        }
    }
    Ok(())
}
