//! Bad operands are refused before any pass runs.

use ironwarp::offload::Decision;
use ironwarp::prelude::*;
use ironwarp::{ErrorKind, MAX_INPUTS, MAX_OPERATIONS};

use super::counted::Counter;
use super::model::dense;
use test_support::{Outcome, assert_fails, devices, gpus};

#[test]
fn shapes_that_do_not_fit_are_both_named_and_nothing_is_written() -> Outcome {
    let cases: [(&[usize], &[usize], &str); 7] = [
        (&[2, 3], &[4, 2], "inner sizes 3 and 4"),
        (&[2, 1], &[4, 2], "inner sizes 1 and 4"),
        (&[3], &[4], "inner sizes 3 and 4"),
        (&[2, 0], &[1, 2], "inner sizes 0 and 1"),
        (&[5, 2, 3], &[4, 3, 2], "batches"),
        (&[], &[2, 2], "rank 0"),
        (&[2, 2], &[], "rank 0"),
    ];
    for device in devices() {
        let mut out = Array::full(&device, [2, 2], 7.0f32)?;
        for (left, right, cause) in cases {
            let (a, b) = (dense(&device, 1, left)?, dense(&device, 2, right)?);
            let quotes = [&format!("{left:?} and {right:?}")[..], cause];
            let product = a.matmul(&b) + 1.0;
            assert_fails(product.shape(), ErrorKind::Shape, &quotes);
            assert_fails(product.eval(), ErrorKind::Shape, &quotes);
            assert_fails(out.assign(&product), ErrorKind::Shape, &quotes);
            assert_fails(product.sum(), ErrorKind::Shape, &quotes);
            for alpha in [0.0, 1.0] {
                assert_fails(
                    blas::gemm(alpha, &a, &b, 0.0, &mut out),
                    ErrorKind::Shape,
                    &quotes,
                );
            }
        }
        let (a, b) = (dense(&device, 1, &[1, 3])?, dense(&device, 2, &[3, 2])?);
        let result = blas::gemm(1.0, &a, &b, 0.0, &mut out);
        assert_fails(
            result,
            ErrorKind::Shape,
            &["gemm", "[1, 3]", "[3, 2]", "[2, 2]"],
        );
        assert_eq!(out.to_vec()?, [7.0; 4]);
    }
    Ok(())
}

#[test]
fn no_pass_runs_before_an_error_or_to_answer_a_question() -> Outcome {
    use ErrorKind::{InvalidArgument, OutOfBounds, Shape, TooLarge};
    let cpu = Device::cpu();
    let (a, wide) = (dense(&cpu, 1, &[2, 2])?, dense(&cpu, 2, &[3, 3])?);
    let (mut out, mut other) = (a.to_array()?, wide.to_array()?);
    let counter = Counter::new();
    let product = || counter.of(&a).matmul(&a);

    assert_fails(
        product().matmul(&wide).eval(),
        Shape,
        &["[2, 2] and [3, 3]"],
    );
    assert_fails((product() + &wide).eval(), Shape, &["[2, 2] and [3, 3]"]);
    assert_fails(other.assign(product()), Shape, &["[2, 2]", "[3, 3]"]);
    assert_fails(product().sum_axis(2), OutOfBounds, &["axis 2"]);
    assert_fails(product().sum_axis_into(0, &mut other), Shape, &["[3, 3]"]);
    assert_fails(product().cumsum_axis(2), OutOfBounds, &["axis 2"]);
    assert_fails(
        product().cumsum_axis_into(0, &mut other),
        Shape,
        &["[3, 3]"],
    );
    assert_fails(product().softmax_into(&mut other), Shape, &["[3, 3]"]);
    assert_fails(product().layer_norm(&wide, 0.0, 0.1), Shape, &["[3, 3]"]);
    assert_fails(
        product().layer_norm(1.0, 0.0, -1.0),
        InvalidArgument,
        &["epsilon"],
    );
    assert_fails(product().filter(wide.gt(0.0)), Shape, &["[3, 3]"]);
    assert_fails(product().histogram(0, 0.0..=1.0), InvalidArgument, &["bin"]);

    let long = (0..=MAX_OPERATIONS).fold(product(), |sum, _| sum + 1.0);
    assert_fails(long.matmul(&a).eval(), TooLarge, &["operations"]);
    let arrays: Vec<_> = (0..=MAX_INPUTS).map(|_| a.to_array().unwrap()).collect();
    let many = arrays.iter().fold(product(), |sum, array| sum + array);
    assert_fails(out.assign(many), TooLarge, &["inputs"]);
    let vast = a.broadcast([1 << 60, 2, 2])?;
    assert_fails(product().matmul(vast).sum(), TooLarge, &["overflows"]);

    let mut stray = None;
    out.update(|old| stray.insert(old).clone())?;
    let stray = product().matmul(stray.unwrap());
    assert_fails(
        out.update(|old| old + stray),
        InvalidArgument,
        &["placeholder"],
    );
    for gpu in gpus() {
        let mut there = a.to_device(&gpu)?;
        let mixed = product().matmul(&there);
        assert_fails(mixed.eval(), ErrorKind::DeviceMismatch, &["cpu and cuda"]);
        assert_fails(
            there.assign(product()),
            ErrorKind::DeviceMismatch,
            &["cpu and cuda"],
        );
    }

    let valid = product().matmul(product());
    assert_eq!(valid.shape()?, [2, 2]);
    assert!(format!("{valid:?}").contains("[2, 2]"));
    assert!(!Decision::for_assign(&out, &valid)?.uses_gpu);
    assert!(!Decision::for_sum(&valid)?.uses_gpu);
    assert_eq!((counter.calls(), out.to_vec()?), (0, a.to_vec()?));
    valid.eval()?;
    assert_eq!(counter.calls(), 8);
    Ok(())
}
