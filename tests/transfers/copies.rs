//! Copies of strided views between every pair of devices.

use ironwarp::ErrorKind;
use ironwarp::prelude::*;

use test_support::{
    Operand, Outcome, Random, Sample, assert_bits, assert_fails, devices, for_types,
};

fn random_views<T: Sample>() -> Outcome {
    for from in &devices() {
        for to in &devices() {
            for seed in 0..10 {
                let random = &mut Random::new(seed + 100 * size_of::<T>() as u64);
                let shape = random.shape();
                let source = Operand::<T>::input(from, random, &shape)?;
                let mut target = Operand::<T>::output(to, random, &shape)?;
                target.view_mut().copy_from(&source.view())?;
                target.assert_written(&source.values, format!("copy_from {source}"));
                let copy = source.view().to_device(to)?;
                assert_eq!((copy.device(), copy.shape()), (to, &shape[..]));
                assert_bits(&copy.to_vec()?, &source.values, format!("{source} to {to}"));
            }
        }
    }
    Ok(())
}
for_types!(random_views: u8 f32);

#[test]
fn more_than_65535_pitched_rows() -> Outcome {
    const ROWS: usize = 66_000;
    let values: Vec<u32> = (0..ROWS as u32 * 70).collect();
    let inside = |i: &u32| (3..67).contains(&(i % 70));
    for device in devices() {
        let mut target = Array::zeros(&device, [ROWS, 65])?;
        let source = ArrayView::from_parts(&values, 3, [ROWS, 64], [70, 1])?;
        target.slice_axis_mut(1, 1..)?.copy_from(&source)?;
        let expected: Vec<_> = values.iter().copied().filter(inside).collect();
        assert_bits(&target.slice_axis(1, 1..)?.to_vec()?, &expected, &device);
        assert_bits(&target.index_axis(1, 0)?.to_vec()?, &[0; ROWS], &device);
    }
    Ok(())
}

/// Layouts that the driver can't copy are packed in pieces of 32 MiB.
#[test]
fn views_larger_than_the_staging_piece() -> Outcome {
    const ROWS: usize = 2051;
    const COLUMNS: usize = 2053;
    let values: Vec<u64> = (0..(ROWS * COLUMNS) as u64).collect();
    let transposed: Vec<_> = (0..values.len())
        .map(|i| values[i % ROWS * COLUMNS + i / ROWS])
        .collect();
    let matrix = ArrayView::from(&values[..]).reshape([ROWS, COLUMNS])?;
    for device in devices() {
        let case = |name| format!("{name} on {device}");
        let mut there = matrix.t().to_device(&device)?;
        assert_bits(&there.to_vec()?, &transposed, case("upload from a view"));
        assert_bits(&there.t().to_vec()?, &values, case("download from a view"));
        there.fill(0)?;
        there.t_mut().copy_from(&matrix)?;
        assert_bits(&there.to_vec()?, &transposed, case("upload to a view"));
        let mut here = Array::zeros(&Device::cpu(), [ROWS, COLUMNS])?;
        here.t_mut().copy_from(&there)?;
        assert_bits(&here.to_vec()?, &values, case("download to a view"));
    }
    Ok(())
}

#[test]
fn host_memory_is_free_to_change_once_an_upload_returns() -> Outcome {
    for device in devices() {
        for len in [1, 1000, 1 << 20] {
            let mut values = vec![1u32; len];
            let array = Array::from_slice(&device, &values)?;
            values.fill(2);
            std::hint::black_box(&values);
            assert_bits(&array.to_vec()?, &vec![1; len], &device);
        }
    }
    Ok(())
}

#[test]
fn slices_of_any_size_go_into_existing_arrays_and_come_back() -> Outcome {
    let values = Random::new(1).patterns::<u8>((70 << 20) + 2);
    for device in devices() {
        for len in [
            0,
            1,
            256 << 10,
            (256 << 10) + 1,
            (3 << 20) - 1,
            (32 << 20) + 1,
            70 << 20,
        ] {
            let (mut array, mut back) = (Array::zeros(&device, [len + 2])?, vec![9; len + 2]);
            array
                .slice_mut(1..=len)?
                .copy_from_slice(&values[1..=len])?;
            array.copy_to_slice(&mut back)?;
            assert!(back[1..=len] == values[1..=len], "{len} bytes on {device}");
            assert_eq!((back[0], back[len + 1]), (0, 0));
            // From an aligned start, long runs take another path.
            array
                .slice_mut(..len)?
                .copy_from_slice(&values[2..len + 2])?;
            array.slice(..len)?.copy_to_slice(&mut back[1..=len])?;
            assert!(
                back[1..=len] == values[2..len + 2],
                "{len} aligned bytes on {device}"
            );
            let kept = if len == 0 { 0 } else { values[len] };
            assert_eq!((array.get([len])?, back[len + 1]), (kept, 0));
        }
    }
    Ok(())
}

#[test]
fn rows_longer_than_a_chunk_keep_their_gaps() -> Outcome {
    const LEN: usize = (1 << 20) + 3;
    let values = Random::new(2).patterns::<u32>(3 * (LEN + 5));
    for device in devices() {
        let (mut there, mut back) = (Array::zeros(&device, [3, LEN + 1])?, vec![7; values.len()]);
        let strides = [LEN as isize + 5, 1];
        let rows = ArrayView::from_parts(&values, 2, [3, LEN], strides)?;
        there.slice_axis_mut(1, 1..)?.copy_from(&rows)?;
        ArrayViewMut::from_parts(&mut back, 2, [3, LEN], strides)?
            .copy_from(&there.slice_axis(1, 1..)?)?;
        let expected = |i: usize| {
            if (2..LEN + 2).contains(&(i % (LEN + 5))) {
                values[i]
            } else {
                7
            }
        };
        assert!(
            back.iter().copied().eq((0..values.len()).map(expected)),
            "{device}"
        );
        assert_bits(&there.index_axis(1, 0)?.to_vec()?, &[0; 3], &device);
    }
    Ok(())
}

#[test]
fn a_slice_of_the_wrong_length_is_refused_and_left_alone() -> Outcome {
    for device in devices() {
        let (mut array, mut short) = (Array::full(&device, [2, 3], 1u8)?, [7; 5]);
        assert_fails(
            array.copy_to_slice(&mut short),
            ErrorKind::Shape,
            &["copy_to_slice", "5", "[2, 3]"],
        );
        assert_fails(
            array.copy_from_slice(&short),
            ErrorKind::Shape,
            &["copy_from_slice", "5", "[2, 3]"],
        );
        assert_eq!((short, array.to_vec()?), ([7; 5], vec![1; 6]));
    }
    Ok(())
}
