//! The coordinates of elements that are not 0.

use ironwarp::ErrorKind;
use ironwarp::prelude::*;

use test_support::{Outcome, Random, assert_fails, devices};

#[test]
fn coordinates_come_in_row_major_order() -> Outcome {
    let mut random = Random::new(1);
    let values: Vec<f32> = (0..7 * 5 * 90)
        .map(|_| random.pick(&[0.0, -0.0, 1e-40, f32::NAN]))
        .collect();
    let set = || (0..values.len() as u64).filter(|&number| values[number as usize] != 0.0);
    for device in devices() {
        let x = Array::from_slice(&device, &values)?.into_shape([7, 5, 90])?;
        let found = x.nonzero()?;
        assert_eq!(found.len(), 3);
        for (found, (inside, extent)) in found.iter().zip([(450, 7), (90, 5), (1, 90)]) {
            let expected: Vec<u64> = set().map(|number| number / inside % extent).collect();
            assert_eq!(found.to_vec()?, expected);
        }
        assert_eq!(
            x.reshape([values.len()])?.nonzero()?[0].to_vec()?,
            set().collect::<Vec<_>>()
        );
        assert!(
            x.slice_axis(2, ..0)?
                .nonzero()?
                .iter()
                .all(|axis| axis.shape() == [0])
        );
        assert_fails(
            Array::full(&device, [], 1f32)?.nonzero(),
            ErrorKind::Shape,
            &["nonzero", "rank 0"],
        );
    }
    Ok(())
}
