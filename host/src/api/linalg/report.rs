//! What went wrong with each matrix of a batch: an error, or a status on the device.

use super::batch::Batch;
use crate::dispatch::job::check_same_device;
use crate::error::fail;
use crate::{ArrayView, ArrayViewMut, Expr, Result, Storable};

/// Faults are coded so that a matrix's highest is its first. This one is about no pivot, and comes before all.
/// Each pivot has two below it, of which the odd one says that it is not finite.
const NOT_FINITE: i32 = i32::MAX;

/// The faults of each matrix, in a row. 0 is none.
pub(super) struct Faults<'a> {
    codes: Expr<'a, i32>,
    /// The message for a positive status.
    cause: fn(i32) -> String,
}

impl<'a> Faults<'a> {
    fn of_pivots(is_bad: Expr<'a, bool>, is_finite: Expr<'a, bool>) -> Result<Expr<'a, i32>> {
        let device = is_bad.device().expect("pivots are in an array");
        let position = Expr::axis_index(device, is_bad.shape()?, 1).cast::<i32>();
        Ok(Expr::select(
            is_bad,
            NOT_FINITE - 2 * position - is_finite.cast::<i32>(),
            0,
        ))
    }

    /// A zero in a row of `pivots`, unless the matrix is not finite.
    pub(super) fn singular<T: Storable>(
        pivots: Expr<'a, T>,
        is_finite: Expr<'a, bool>,
    ) -> Result<Self> {
        let zeros = Self::of_pivots(pivots.eq(T::default()), is_finite.clone())?;
        let cause = |status| format!("is singular: pivot {} is zero", status - 1);
        Ok(Self {
            codes: Expr::select(is_finite, zeros, NOT_FINITE),
            cause,
        })
    }

    /// The first pivot that is not positive and finite. Those after it mean nothing.
    pub(super) fn indefinite(
        is_positive: Expr<'a, bool>,
        is_finite: Expr<'a, bool>,
    ) -> Result<Self> {
        let cause = |status| {
            format!(
                "is not positive definite: pivot {} is not above zero",
                status - 1
            )
        };
        Ok(Self {
            codes: Self::of_pivots(!(is_positive & &is_finite), is_finite)?,
            cause,
        })
    }

    pub(super) fn unless_finite(is_finite: Expr<'a, bool>) -> Self {
        Self {
            codes: Expr::select(is_finite, 0, NOT_FINITE),
            cause: |_| unreachable!("the codes are odd"),
        }
    }

    /// `flags` are those of [`super::steps::orthogonalise`].
    pub(super) fn unconverged(flags: ArrayView<'a, f32>) -> Result<Self> {
        let is_moving = flags.index_axis(2, 0)?.ne(0.0);
        Ok(Self {
            codes: Expr::select(is_moving, NOT_FINITE - 1, 0),
            cause: |_| "did not converge".into(),
        })
    }
}

/// Takes the faults of one call, as they become known.
pub(super) struct Report<'s> {
    pub(super) batch: Batch,
    /// Without one, a fault is an error.
    status: Option<ArrayViewMut<'s, i32>>,
    is_set: bool,
}

impl<'s> Report<'s> {
    pub(super) fn new<T: Storable>(
        a: ArrayView<'_, T>,
        status: Option<ArrayViewMut<'s, i32>>,
    ) -> Result<Self> {
        let batch = Batch::of(a)?;
        if let Some(status) = &status {
            check_same_device(a.device(), status.device())?;
            if status.shape() != batch.0 {
                fail!(
                    Shape,
                    "matrices of shape {:?} need a status of shape {:?}, and not {:?}",
                    a.shape(),
                    batch.0,
                    status.shape()
                );
            }
        }
        Ok(Self {
            batch,
            status,
            is_set: false,
        })
    }

    /// Whether the call waits to hear of a fault.
    pub(super) fn waits(&self) -> bool {
        self.status.is_none()
    }

    /// A matrix keeps its first fault.
    pub(super) fn note(&mut self, Faults { codes, cause }: Faults<'_>) -> Result<()> {
        let is_empty = codes.layout()?.len() == 0;
        if is_empty || (self.waits() && codes.clone().max()? == Some(0)) {
            return Ok(());
        }
        let first = Expr::owning(codes.max_axis(1)?);
        let of_fault = Expr::select((&first & 1).eq(1), -1, (NOT_FINITE - &first) / 2 + 1);
        let found = Expr::select(first.eq(0), 0, of_fault);
        let Some(status) = &mut self.status else {
            let nth = found.clone().ne(0).argmax()?.expect("there are matrices");
            let cause = match found.eval()?.get([nth])? {
                ..0 => "has an element that is not finite, or overflows".into(),
                status => cause(status),
            };
            fail!(Numerical, "{} {cause}", self.name(nth));
        };
        let found = found.reshape(&self.batch.0)?;
        match std::mem::replace(&mut self.is_set, true) {
            true => status.update(|old| Expr::select(old.clone().ne(0), old, found)),
            false => status.assign(found),
        }
    }

    pub(super) fn finish(self) -> Result<()> {
        self.status
            .filter(|_| !self.is_set)
            .map_or(Ok(()), |mut status| status.fill(0))
    }

    fn name(&self, mut nth: usize) -> String {
        let mut index = self.batch.0.clone();
        for extent in index.iter_mut().rev() {
            (*extent, nth) = (nth % *extent, nth / *extent);
        }
        if index.is_empty() {
            "the matrix".into()
        } else {
            format!("matrix {index:?} of the batch")
        }
    }
}
