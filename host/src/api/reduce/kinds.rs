//! Each reduction as a formula of its items, a reducer, and a formula of its result.

use ironwarp_kernels::functions::{self, FallingKey, FromFallingKey, FromRisingKey, RisingKey};
use ironwarp_kernels::reducers::{Deviation, FirstLargest, Largest, LogSumExp, Norm, Product, Sum};
use ironwarp_kernels::scalar::{self, DType, Scalar};

use super::{FinishOf, Reduction};
use crate::api::expr::Finish;
use crate::{Element, Expr, Float, Number};

type Of<'a, S, U> = Reduction<'a, 'static, S, U>;

fn converted<S: Element, U: Element>(_: usize) -> Finish<S, U> {
    Finish::new(Expr::cast)
}

fn through<F: functions::Function<A: Scalar>>(_: usize) -> Finish<F::A, F::Output> {
    Finish::new(Expr::unary::<F>)
}

/// `result / (len - LESS)`, or its root, in `f64` so that the count is exact.
fn averaged<T: Float, const LESS: usize, const ROOT: bool>(len: usize) -> Finish<T::Wide, T> {
    let formula = |result: Expr<'static, T::Wide>| {
        let quotient = result.cast::<f64>() / Expr::<f64>::parameter(0);
        if ROOT { quotient.sqrt() } else { quotient }.cast()
    };
    Finish::new(formula).with([(len - LESS) as f64])
}

pub(super) fn sum<T: Element>(x: Expr<'_, T>) -> Of<'_, T::Accumulator, T::Sum> {
    Reduction::new::<Sum<T::Accumulator>>(
        x.cast(),
        &converted::<T::Accumulator, T::Sum>,
        Some(Default::default()),
    )
}

pub(super) fn product<T: Number>(x: Expr<'_, T>) -> Of<'_, T::Accumulator, T::Sum> {
    Reduction::new::<Product<T::Accumulator>>(
        x.cast(),
        &converted::<T::Accumulator, T::Sum>,
        Some(scalar::cast(1)),
    )
}

/// The sum of items that are already in the working precision of `T`.
pub(crate) fn working_sum<'a, 'f, T: Float>(
    x: Expr<'a, T::Wide>,
    finish: Option<FinishOf<'f, T::Wide, T>>,
) -> Reduction<'a, 'f, T::Wide, T> {
    Reduction::new::<Sum<T::Wide>>(
        x,
        finish.unwrap_or(&converted::<T::Wide, T>),
        Some(T::default()),
    )
}

pub(super) fn mean<T: Float>(x: Expr<'_, T>) -> Of<'_, T::Wide, T> {
    Reduction::new::<Sum<T::Wide>>(
        x.cast(),
        &averaged::<T, 0, false>,
        Some(T::from_f64(f64::NAN)),
    )
}

pub(super) fn log_sum_exp<T: Float>(x: Expr<'_, T>) -> Of<'_, T::Wide, T> {
    Reduction::new::<LogSumExp<T::Wide>>(
        x.cast(),
        &converted::<T::Wide, T>,
        Some(T::from_f64(f64::NEG_INFINITY)),
    )
}

/// A variance or a standard deviation.
pub(super) fn spread<T: Float, const LESS: usize, const ROOT: bool>(
    x: Expr<'_, T>,
) -> Of<'_, T::Wide, T> {
    Reduction::new::<Deviation<T::Wide>>(
        x.cast(),
        &averaged::<T, LESS, ROOT>,
        Some(T::from_f64(f64::NAN)),
    )
}

pub(crate) fn max<T: Element>(x: Expr<'_, T>) -> Of<'_, T::Key, T> {
    Reduction::new::<Largest<T::Key>>(
        x.unary::<RisingKey<T>>(),
        &through::<FromRisingKey<T>>,
        None,
    )
}

pub(super) fn min<T: Element>(x: Expr<'_, T>) -> Of<'_, T::Key, T> {
    Reduction::new::<Largest<T::Key>>(
        x.unary::<FallingKey<T>>(),
        &through::<FromFallingKey<T>>,
        None,
    )
}

pub(super) fn argmax<T: Element>(x: Expr<'_, T>) -> Of<'_, u64, u64> {
    Reduction::new::<FirstLargest<T::Key>>(x.unary::<RisingKey<T>>(), &converted::<u64, u64>, None)
}

pub(super) fn argmin<T: Element>(x: Expr<'_, T>) -> Of<'_, u64, u64> {
    Reduction::new::<FirstLargest<T::Key>>(x.unary::<FallingKey<T>>(), &converted::<u64, u64>, None)
}

pub(super) fn any(x: Expr<'_, bool>) -> Of<'_, <bool as Scalar>::Key, bool> {
    Reduction {
        empty: Some(false),
        ..max(x)
    }
}

pub(super) fn all(x: Expr<'_, bool>) -> Of<'_, <bool as Scalar>::Key, bool> {
    Reduction {
        empty: Some(true),
        ..min(x)
    }
}

/// The Euclidean norm. The squares of every narrower type are exact in `f64`, and far from its limits.
pub(crate) fn norm<T: Float>(x: Expr<'_, T>) -> Of<'_, f64, T> {
    fn root<T: Float>(_: usize) -> Finish<f64, T> {
        Finish::<f64, T>::new(|squares| squares.sqrt().cast())
    }
    if const { matches!(T::DTYPE, DType::F64) } {
        Reduction::new::<Norm>(x.cast(), &converted::<f64, T>, Some(T::default()))
    } else {
        Reduction::new::<Sum<f64>>(x.cast::<f64>().square(), &root::<T>, Some(T::default()))
    }
}
