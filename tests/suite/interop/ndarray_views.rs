//! Conversions to and from ndarray.

use ironwarp::ErrorKind::{DeviceMismatch, Shape, TooLarge};
use ironwarp::prelude::*;
use ndarray::{self as nd, array, s};

use test_support::{Operand, Outcome, Random, assert_bits, assert_fails, devices, gpus};

#[test]
fn random_views_cross_both_ways_without_a_copy() -> Outcome {
    for seed in 0..300 {
        let random = &mut Random::new(seed);
        let shape = random.shape();
        let input = Operand::<i32>::input(&Device::cpu(), random, &shape)?;
        let theirs = nd::ArrayViewD::try_from(input.view())?;
        assert_eq!(
            (theirs.shape(), theirs.as_ptr()),
            (&shape[..], input.view().as_ptr()),
            "{input}"
        );
        assert_bits(
            &theirs.iter().copied().collect::<Vec<_>>(),
            &input.values,
            &input,
        );
        let back = ArrayView::try_from(theirs.clone())?;
        assert_eq!(
            (back.as_ptr(), back.strides()),
            (theirs.as_ptr(), input.view().strides()),
            "{input}"
        );

        let mut output = Operand::<i32>::output(&Device::cpu(), random, &shape)?;
        let mut lent = nd::ArrayViewMutD::try_from(output.view_mut())?;
        lent.assign(&theirs);
        ArrayViewMut::try_from(lent)?.update(|x| !x)?;
        output.assert_written(&input.values.iter().map(|x| !x).collect::<Vec<_>>(), seed);
    }
    Ok(())
}

#[test]
fn ndarrays_own_slices() -> Outcome {
    let mut matrix =
        nd::Array2::from_shape_fn((4, 5), |(row, column)| 10 * row as i32 + column as i32);
    assert_eq!(
        ArrayView::try_from(matrix.slice(s![..;-3, 1..;2]))?.to_vec()?,
        [31, 33, 1, 3]
    );
    assert_eq!(
        ArrayView::try_from(matrix.slice(s![2..2;-1, ..]))?.shape(),
        [0, 5]
    );
    assert_eq!(ArrayView::try_from(matrix.slice(s![2, 3]))?.get([])?, 23);
    let ramp = Array::arange(&Device::cpu(), 0, 4, 1)?;
    ArrayViewMut::try_from(matrix.slice_mut(s![..;-1, 1]))?.assign(&ramp)?;
    assert_eq!(matrix.column(1), array![3, 2, 1, 0]);
    Ok(())
}

#[test]
fn upload_and_download() -> Outcome {
    let cube = nd::Array3::from_shape_fn((3, 4, 5), |(i, j, k)| (100 * i + 10 * j + k) as f32);
    for device in devices() {
        for part in [
            cube.view(),
            cube.t(),
            cube.slice(s![..;-1, 1.., ..;2]),
            cube.slice(s![.., ..0, ..]),
        ] {
            let array = Array::from_ndarray(&device, &part)?;
            assert_eq!(array.device(), &device);
            assert_eq!(array.to_ndarray::<nd::Ix3>()?, part, "{device}");
            assert_eq!(
                array.t().to_ndarray::<nd::IxDyn>()?,
                part.t().into_dyn(),
                "{device}"
            );
        }
    }
    Ok(())
}

#[test]
fn wrong_ranks_and_devices() -> Outcome {
    let mut nine = nd::ArrayD::<u8>::zeros(vec![1; 9]);
    assert_fails(ArrayView::try_from(nine.view()), TooLarge, &["9 axes"]);
    assert_fails(
        ArrayViewMut::try_from(nine.view_mut()),
        TooLarge,
        &["9 axes"],
    );
    assert_fails(
        Array::from_ndarray(&Device::cpu(), &nine),
        TooLarge,
        &["from_ndarray"],
    );
    let line = Array::<u8>::zeros(&Device::cpu(), [4])?;
    assert_fails(
        nd::ArrayView2::try_from(line.view()),
        Shape,
        &["[4]", "rank 2"],
    );
    assert_fails(
        line.to_ndarray::<nd::Ix0>(),
        Shape,
        &["to_ndarray", "rank 0"],
    );
    for gpu in gpus() {
        let mut there = line.to_device(&gpu)?;
        assert_fails(
            nd::ArrayView1::try_from(there.view()),
            DeviceMismatch,
            &["cuda:", "cpu"],
        );
        assert_fails(
            nd::ArrayViewMut1::try_from(there.view_mut()),
            DeviceMismatch,
            &["to_ndarray"],
        );
    }
    Ok(())
}
