//! Assertions that say which case failed, and where.

use std::fmt::Display;

use ironwarp::ErrorKind;

use super::Sample;

/// Whether the bits are equal. Any NaN equals any NaN, but -0 differs from +0.
pub fn same_bits<T: Sample>(a: T, b: T) -> bool {
    a.pattern() == b.pattern() || (a.exact().is_nan() && b.exact().is_nan())
}

/// Asserts [`same_bits`] of each pair.
#[track_caller]
pub fn assert_bits<T: Sample>(actual: &[T], expected: &[T], case: impl Display) {
    let (name, len) = (T::NAME, expected.len());
    assert_eq!(actual.len(), len, "{case}: the number of {name} elements");
    let wrong = T::differences(actual, expected);
    if let Some(last) = wrong.last() {
        let describe = |&i: &usize| format!("\n  [{i}] is {:?}, not {:?}", actual[i], expected[i]);
        let first: String = wrong.iter().take(6).map(describe).collect();
        panic!(
            "{case}: {} of {len} {name} elements differ, the last at {last}{first}",
            wrong.len()
        );
    }
}

/// Asserts an error of this kind whose text has each of `quotes`.
#[track_caller]
pub fn assert_fails<T>(result: ironwarp::Result<T>, kind: ErrorKind, quotes: &[&str]) {
    let Err(error) = result else {
        panic!("expected {kind:?} with {quotes:?}, but it succeeded");
    };
    assert_eq!(error.kind(), kind, "{error}");
    for quote in quotes {
        assert!(
            error.to_string().contains(quote),
            "{quote:?} is not in: {error}"
        );
    }
}
