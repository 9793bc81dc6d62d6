//! Cholesky's factorisation. Each block of columns first takes the products of those to its left.

use std::ops::Range;

use ironwarp_kernels::ops::linalg::WIDEST;

use super::batch::{Sides, TRANSPOSED, blocks, part_mut, side};
use super::formulas::{conjugate, real_part, subtract_product};
use super::report::{Faults, Report};
use super::steps::{self, sizes, unset};
use super::{Field, Triangle};
use crate::{Array, ArrayView, Result};

/// Finishes `columns`, which have already taken the products of all before them. `room` holds a narrow panel.
fn factor_columns<T: Field>(
    work: &mut Array<T>,
    room: &mut Array<T>,
    columns: Range<usize>,
) -> Result<()> {
    let (len, first) = (work.shape()[1], columns.start);
    for block in blocks(columns) {
        let (left, own) = part_mut(work.view_mut(), block.start..len, first..block.end)?
            .split_at_mut(2, block.start - first)?;
        let beside = left.slice_axis(1, ..block.len())?.permute(TRANSPOSED)?;
        if block.len() > WIDEST {
            if block.start > first {
                subtract_product(own, left.expr(), conjugate(beside.expr()))?;
            }
            factor_columns(work, room, block)?;
            continue;
        }
        let mut panel = part_mut(room.view_mut(), block.start..len, 0..block.len())?;
        match block.start > first {
            true => panel.assign(own.expr() - left.matmul(conjugate(beside.expr())))?,
            false => panel.assign(own.expr())?,
        }
        steps::cholesky(panel.view(), own)?;
    }
    Ok(())
}

pub(super) fn factor<T: Field>(a: ArrayView<'_, T>, report: &mut Report<'_>) -> Result<Array<T>> {
    let (len, flat) = (side(a)?, report.batch.flatten(a)?);
    let mut lower;
    if len <= WIDEST {
        // SAFETY: the kernel fills it.
        lower = unsafe { unset(a.device(), sizes(&flat.view()))? };
        steps::cholesky(flat.view(), lower.view_mut())?;
    } else {
        lower = flat.view().tril(0).eval()?;
        // SAFETY: each panel is stored before it is read.
        let mut room = unsafe { unset(a.device(), [lower.shape()[0], len, WIDEST])? };
        factor_columns(&mut lower, &mut room, 0..len)?;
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
    let (flat, mut x) = (
        sides.batch.flatten(lower)?,
        sides.flat()?.view().to_array()?,
    );
    Triangle::Lower.solve(flat.view(), false, x.view_mut())?;
    Triangle::Upper.solve(flat.view().permute(TRANSPOSED)?, true, x.view_mut())?;
    Triangle::Lower.check(lower, [flat.view(), x.view()], report)?;
    sides.restore(x)
}
