//! Bad arguments of views name their value and the extent.

use std::cell::Cell;
use std::ops::{Bound, RangeBounds};

use ironwarp::ErrorKind::{InvalidArgument, OutOfBounds, Shape, TooLarge};
use ironwarp::prelude::*;
use ironwarp::{Border, NewAxis, s};

use super::model::numbered;
use test_support::{Outcome, assert_fails};

#[test]
fn arrays_and_formulas_refuse_the_same() -> Outcome {
    let x = numbered(&Device::cpu(), &[3, 4], 0)?;
    macro_rules! refused {
        ($($call:ident($($argument:expr),*): $kind:ident $quotes:expr;)*) => {$(
            assert_fails(x.$call($($argument),*), $kind, &$quotes);
            assert_fails((&x + 1).$call($($argument),*), $kind, &$quotes);
        )*};
    }
    refused! {
        slice(s![.., 5..]): OutOfBounds ["slice: the start 5", "axis 1", "4 elements"];
        slice(s![..-4]): OutOfBounds ["the end -4", "axis 0", "3 elements"];
        slice(s![..=3]): OutOfBounds ["end 3", "3 elements"];
        slice(s![..usize::MAX]): OutOfBounds ["18446744073709551615"];
        slice(s![isize::MIN]): OutOfBounds ["index -9223372036854775808"];
        slice(s![3]): OutOfBounds ["index 3", "[3, 4]"];
        slice(s![0, 0, ..]): OutOfBounds ["no axis 2", "[3, 4]"];
        slice(s![.., ..;0]): InvalidArgument ["step along axis 1", "is 0"];
        slice(s![NewAxis, NewAxis, NewAxis, NewAxis, NewAxis, NewAxis, NewAxis]): TooLarge ["9 axes"];
        slice(1..4): OutOfBounds ["1..4", "[3, 4]"];
        flip(2): OutOfBounds ["flip: ", "no axis 2"];
        permute([1, 1]): InvalidArgument ["[1, 1]", "[3, 4]"];
        insert_axis(3): OutOfBounds ["axis 3", "[3, 4]"];
        broadcast([4, 4]): Shape ["[3, 4]", "[4, 4]"];
        reshape([5]): Shape ["reshape: ", "12", "[5]"];
        windows(1, 5): OutOfBounds ["window of 5", "1 to 4"];
        windows(1, 0): OutOfBounds ["window of 0"];
    }
    let row = x.slice(s![0])?;
    assert_fails(row.diagonal(), Shape, &["diagonal: ", "[4]"]);
    assert_fails(
        Array::stack(0, &[x.view(), row]),
        Shape,
        &["stack: ", "[3, 4]", "[4]"],
    );
    assert_fails(Array::stack(3, &[&x]), OutOfBounds, &["stack: ", "axis 3"]);
    assert_fails((&x + x.t()).flip(0), Shape, &["[3, 4]", "[4, 3]"]);
    Ok(())
}

#[test]
fn lazy_views_report_when_evaluated_and_write_nothing() -> Outcome {
    let x = numbered(&Device::cpu(), &[3], 0)?;
    let mut y = x.to_array()?;
    let formulas = [
        (x.pad(1, 1, 1, Border::Reflect), OutOfBounds, "no axis 1"),
        (
            x.pad(0, usize::MAX, 1, Border::Reflect),
            TooLarge,
            "overflows",
        ),
        (
            x.slice(..0)?.pad(0, 1, 2, Border::Replicate),
            Shape,
            "no elements",
        ),
        (
            x.roll(1, 1).t().tile([2]),
            OutOfBounds,
            "assign: in `roll`, there is no axis 1",
        ),
        (
            x.gather(1, 0),
            OutOfBounds,
            "in `gather`, there is no axis 1",
        ),
        (x.repeat(0, usize::MAX), TooLarge, "overflows"),
        (x.tile([1; 9]), TooLarge, "9 axes"),
        (
            x.tril(0),
            Shape,
            "in `tril`, shape [3] has fewer than two axes",
        ),
        (x.diff(1), OutOfBounds, "no axis 1"),
        (x.diff(0), Shape, "[2]"),
    ];
    for (formula, kind, quote) in formulas {
        assert_fails(y.assign(formula), kind, &[quote]);
    }
    assert_eq!(y.to_vec()?, [0, 1, 2]);
    assert_eq!(x.roll(0, isize::MIN).eval()?.to_vec()?, [2, 0, 1]);
    let square = x.broadcast([2, 3])?;
    assert_eq!(
        square.triu(isize::MIN).sum()? + square.tril(isize::MAX).sum()?,
        12
    );
    Ok(())
}

#[test]
fn a_range_that_changes_its_answer_reads_nothing_outside() -> Outcome {
    /// `0..` when first asked, and then `2..`.
    struct Changing(Cell<bool>);
    impl RangeBounds<usize> for Changing {
        fn start_bound(&self) -> Bound<&usize> {
            Bound::Included(if self.0.replace(true) { &2 } else { &0 })
        }
        fn end_bound(&self) -> Bound<&usize> {
            Bound::Unbounded
        }
    }
    let x = numbered(&Device::cpu(), &[4], 0)?;
    let sliced = (&x + 1).slice(Changing(Cell::new(false)));
    assert_fails(sliced, InvalidArgument, &["slice: ", "[4]", "[2]"]);
    Ok(())
}
