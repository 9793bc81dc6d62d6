//! Errors in units of the size times epsilon, with 1-norms, as LAPACK's tests measure them.

use super::{Field, epsilon};

/// LAPACK's tests allow 30 for solves, and 20 to 50 for the rest.
const MOST_UNITS: f64 = 10.0;

#[track_caller]
pub fn check<T: Field>(what: &str, case: &str, error: f64, size: usize, norm: f64) {
    let units = if error == 0.0 {
        0.0
    } else {
        error / norm / (size as f64 * epsilon::<T>())
    };
    assert!(units <= MOST_UNITS, "{what} of {case}: {units} units");
}

/// Each with its name, descending. The first three have full rank.
pub fn spectra<T: Field>(len: usize) -> [(&'static str, Vec<f64>); 6] {
    let (epsilon, of) = (epsilon::<T>(), |value: &dyn Fn(f64) -> f64| {
        (0..len).map(|nth| value(nth as f64 / len as f64)).collect()
    });
    [
        ("even", of(&|at| 1.0 - 0.9 * at)),
        ("ill-conditioned", of(&|at| (100.0 * epsilon).powf(at))),
        (
            "clustered",
            of(&|at| if at < 0.5 { 1.0 } else { 0.5 } - 20.0 * epsilon * at),
        ),
        (
            "graded past epsilon",
            of(&|at| (epsilon * epsilon).powf(at)),
        ),
        (
            "rank-deficient",
            of(&|at| if at < 0.3 { 1.0 - at } else { 0.0 }),
        ),
        ("zero", of(&|_| 0.0)),
    ]
}

/// Powers of two: 1, near overflow and near underflow. Large matrices only get the first.
pub fn scales<T: Field>(len: usize) -> Vec<f64> {
    let far = if size_of::<T::Part>() == 4 { 100 } else { 960 };
    [0, far + 20, -far][..if len < 40 { 3 } else { 1 }]
        .iter()
        .map(|&power| 2f64.powi(power))
        .collect()
}
