//! Cholesky's factorisation. Each block of columns first takes the products of those to its left.

use std::ops::Range;

use ironwarp_kernels::ops::linalg::WIDEST;

use super::batch::{Sides, TRANSPOSED, blocks, part_mut, side};
use super::formulas::{conjugate, real_part, subtract_product};
use super::report::{Faults, Report};
use super::steps::{self, sizes, unset};
use super::{Field, Triangle};
use crate::{Array, ArrayView, Result};

/// Finishes `columns`, which have already taken the products of all before them.
fn factor_columns<T: Field>(work: &mut Array<T>, columns: Range<usize>) -> Result<()> {
    let (len, first) = (work.shape()[1], columns.start);
    if columns.len() <= WIDEST {
        let (mut square, below) = part_mut(work.view_mut(), first..len, columns.clone())?
            .split_at_mut(1, columns.len())?;
        steps::cholesky(None, square.view_mut())?;
        return Triangle::Lower.solve(square.view(), true, below.permute_mut(TRANSPOSED)?);
    }
    for block in blocks(columns) {
        let (left, own) = part_mut(work.view_mut(), block.start..len, first..block.end)?
            .split_at_mut(2, block.start - first)?;
        if block.start > first {
            let beside = left.slice_axis(1, ..block.len())?.permute(TRANSPOSED)?;
            subtract_product(own, left.expr(), conjugate(beside.expr()))?;
        }
        factor_columns(work, block)?;
    }
    Ok(())
}

pub(super) fn factor<T: Field>(a: ArrayView<'_, T>, report: &mut Report<'_>) -> Result<Array<T>> {
    let (len, flat) = (side(a)?, report.batch.flatten(a)?);
    let mut lower;
    if len <= WIDEST {
        // SAFETY: the kernel fills it.
        lower = unsafe { unset(a.device(), sizes(&flat.view()))? };
        steps::cholesky(Some(flat.view()), lower.view_mut())?;
    } else {
        lower = flat.view().tril(0).eval()?;
        factor_columns(&mut lower, 0..len)?;
        lower.update(|lower| lower.tril(0))?;
    }
    let pivots = lower.diagonal()?;
    let is_positive = real_part(pivots.expr()).gt(T::Part::default());
    report.note(Faults::indefinite(is_positive, pivots.is_finite())?)?;
    report.batch.matrices(lower)
}

pub(super) fn solve<T: Field>(
    lower: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    report: &mut Report<'_>,
) -> Result<Array<T>> {
    side(lower)?;
    let sides = Sides::new(lower, b)?;
    Triangle::Lower.check(lower, report)?;
    let (lower, mut x) = (
        sides.batch.flatten(lower)?,
        sides.flat()?.view().to_array()?,
    );
    Triangle::Lower.solve(lower.view(), false, x.view_mut())?;
    Triangle::Upper.solve(lower.view().permute(TRANSPOSED)?, true, x.view_mut())?;
    sides.restore(x)
}
