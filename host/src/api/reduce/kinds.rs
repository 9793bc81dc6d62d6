//! Each reduction as a formula of its items, a reducer, and the steps that finish its result.

use ironwarp_kernels::functions::{
    self, Cast, Div, FallingKey, FromFallingKey, FromRisingKey, RisingKey, Sqrt,
};
use ironwarp_kernels::reducers::{Deviation, FirstLargest, Largest, Norm, Product, Sum};
use ironwarp_kernels::scalar::{self, DType, Scalar};

use super::{Finish, Reduction};
use crate::dispatch::job::Job;
use crate::plan::Value;
use crate::{Element, Expr, Float, Number};

type Of<'a, U> = Reduction<'a, 'static, U>;

pub(super) fn converted<T: Scalar, U: Scalar>(job: &mut Job<'_>, result: Value, _: usize) -> Value {
    job.cast::<T, U>(result)
}

fn through<F: functions::Function>(job: &mut Job<'_>, result: Value, _: usize) -> Value {
    job.call::<F>(&[result])
}

/// `result / (len - LESS)`, or its root, in `f64` so that the count is exact.
fn averaged<T: Float, const LESS: usize, const ROOT: bool>(
    job: &mut Job<'_>,
    result: Value,
    len: usize,
) -> Value {
    let arguments = [
        job.cast::<T::Wide, f64>(result),
        job.scalar((len - LESS) as f64),
    ];
    let quotient = job.call::<Div<f64>>(&arguments);
    let value = if ROOT {
        job.call::<Sqrt<f64>>(&[quotient])
    } else {
        quotient
    };
    job.cast::<f64, T>(value)
}

pub(super) fn sum<T: Element>(x: Expr<'_, T>) -> Of<'_, T::Sum> {
    Reduction::new::<Sum<T::Accumulator>>(
        x.cast(),
        &converted::<T::Accumulator, T::Sum>,
        Some(Default::default()),
    )
}

pub(super) fn product<T: Number>(x: Expr<'_, T>) -> Of<'_, T::Sum> {
    Reduction::new::<Product<T::Accumulator>>(
        x.cast(),
        &converted::<T::Accumulator, T::Sum>,
        Some(scalar::cast(1)),
    )
}

/// The sum of items that are already in the working precision of `T`.
pub(crate) fn working_sum<'a, 'f, T: Float>(
    x: Expr<'a, T::Wide>,
    finish: Option<Finish<'f>>,
) -> Reduction<'a, 'f, T> {
    Reduction::new::<Sum<T::Wide>>(
        x,
        finish.unwrap_or(&converted::<T::Wide, T>),
        Some(T::default()),
    )
}

pub(super) fn mean<T: Float>(x: Expr<'_, T>) -> Of<'_, T> {
    Reduction::new::<Sum<T::Wide>>(
        x.cast(),
        &averaged::<T, 0, false>,
        Some(T::from_f64(f64::NAN)),
    )
}

/// A variance or a standard deviation.
pub(super) fn spread<T: Float, const LESS: usize, const ROOT: bool>(x: Expr<'_, T>) -> Of<'_, T> {
    Reduction::new::<Deviation<T::Wide>>(
        x.cast(),
        &averaged::<T, LESS, ROOT>,
        Some(T::from_f64(f64::NAN)),
    )
}

pub(super) fn max<T: Element>(x: Expr<'_, T>) -> Of<'_, T> {
    Reduction::new::<Largest<T::Key>>(
        x.unary::<RisingKey<T>>(),
        &through::<FromRisingKey<T>>,
        None,
    )
}

pub(super) fn min<T: Element>(x: Expr<'_, T>) -> Of<'_, T> {
    Reduction::new::<Largest<T::Key>>(
        x.unary::<FallingKey<T>>(),
        &through::<FromFallingKey<T>>,
        None,
    )
}

pub(super) fn argmax<T: Element>(x: Expr<'_, T>) -> Of<'_, u64> {
    Reduction::new::<FirstLargest<T::Key>>(x.unary::<RisingKey<T>>(), &converted::<u64, u64>, None)
}

pub(super) fn argmin<T: Element>(x: Expr<'_, T>) -> Of<'_, u64> {
    Reduction::new::<FirstLargest<T::Key>>(x.unary::<FallingKey<T>>(), &converted::<u64, u64>, None)
}

pub(super) fn any(x: Expr<'_, bool>) -> Of<'_, bool> {
    Reduction {
        empty: Some(false),
        ..max(x)
    }
}

pub(super) fn all(x: Expr<'_, bool>) -> Of<'_, bool> {
    Reduction {
        empty: Some(true),
        ..min(x)
    }
}

/// The Euclidean norm. The squares of every narrower type are exact in `f64`, and far from its limits.
pub(crate) fn norm<T: Float>(x: Expr<'_, T>) -> Of<'_, T> {
    fn root<T: Float>(job: &mut Job<'_>, squares: Value, _: usize) -> Value {
        let norm = job.call::<Sqrt<f64>>(&[squares]);
        job.call::<Cast<f64, T>>(&[norm])
    }
    if const { matches!(T::DTYPE, DType::F64) } {
        Reduction::new::<Norm>(x.cast(), &converted::<f64, T>, Some(T::default()))
    } else {
        Reduction::new::<Sum<f64>>(x.cast::<f64>().square(), &root::<T>, Some(T::default()))
    }
}
