//! Gaussian elimination, and what follows from its factors.

use std::fmt;
use std::ops::Range;

use ironwarp_kernels::ops::linalg::WIDEST;

use super::batch::{Batch, Sides, TRANSPOSED, blocks, part_mut, side};
use super::formulas::{
    are_finite, each_part, magnitude, power_of_two, real_part, subtract_product,
};
use super::report::{Faults, Report};
use super::steps::{self, sizes, unset};
use super::{Field, Triangle};
use crate::api::array::one;
use crate::error::{during, fail};
use crate::{Array, ArrayView, ArrayViewMut, AsView, Expr, Float, Result};

/// The numbers of the rows are kept as floats.
const MOST_ROWS: usize = 1 << f32::MANTISSA_DIGITS;

/// The factors from [`lu`](super::lu()): row `order()[i]` of a matrix is row `i` of `lower()` times `upper()`.
///
/// ```
/// # use ironwarp::{linalg, prelude::*};
/// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
/// let lu = linalg::lu(&a)?;
/// let product = lu.lower()?.matmul(lu.upper()?).eval()?;
/// assert_eq!(product.to_vec()?, a.gather(0, lu.order()?).eval()?.to_vec()?);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub struct Lu<T> {
    batch: Batch,
    /// The columns of L and U, and then one with each row's first place, so that the two move together.
    columns: Array<T>,
}

/// Solves for the rows of U beside the finished columns `block`, up to column `end`, and updates those below.
fn update<T: Field>(work: ArrayViewMut<'_, T>, block: Range<usize>, end: usize) -> Result<()> {
    let rows = block.start..work.shape()[1];
    let (left, right) = part_mut(work, rows, block.start..end)?.split_at_mut(2, block.len())?;
    let ((square, below), (mut beside, rest)) = (
        left.split_at_mut(1, block.len())?,
        right.split_at_mut(1, block.len())?,
    );
    Triangle::UnitLower.solve(square.view(), false, beside.view_mut())?;
    subtract_product(rest, below.expr(), beside.expr())
}

fn factor_columns<T: Field>(mut work: ArrayViewMut<'_, T>, columns: Range<usize>) -> Result<()> {
    let (first, width) = (columns.start, columns.len());
    if width <= WIDEST {
        let mut rows = work.slice_axis_mut(1, first..)?;
        steps::pivot(rows.view_mut(), first, width)?;
        let (square, below) = rows
            .slice_axis_mut(2, columns)?
            .permute_mut(TRANSPOSED)?
            .split_at_mut(2, width)?;
        return Triangle::Lower.solve(square.view(), false, below);
    }
    blocks(columns.clone()).try_for_each(|block| {
        factor_columns(work.view_mut(), block.clone())?;
        update(work.view_mut(), block, columns.end)
    })
}

impl<T: Field> Lu<T> {
    fn new(a: ArrayView<'_, T>, batch: &Batch) -> Result<Self> {
        let flat = batch.flatten(a)?;
        let (a, [count, rows, width]) = (flat.view(), sizes(&flat.view()));
        if rows > MOST_ROWS {
            fail!(
                TooLarge,
                "a matrix has {rows} rows, past the limit of {MOST_ROWS}"
            );
        }
        // SAFETY: the kernel fills both parts, or else the two assignments.
        let mut columns = unsafe { unset(a.device(), [count, width + 1, rows])? };
        let (mut factors, mut order) = columns.permute_mut(TRANSPOSED)?.split_at_mut(2, width)?;
        if rows == width && rows <= WIDEST {
            steps::eliminate(a, order, factors)?;
        } else {
            factors.assign(a)?;
            order.assign(Expr::axis_index(a.device(), [rows, 1], 0).cast::<T>())?;
            if !a.is_empty() {
                factor_columns(columns.permute_mut(TRANSPOSED)?, 0..rows.min(width))?;
                update(columns.permute_mut(TRANSPOSED)?, 0..rows.min(width), width)?;
            }
        }
        Ok(Self {
            batch: batch.clone(),
            columns,
        })
    }

    /// L and U in one matrix, and a column with the order of the rows.
    fn parts(&self) -> Result<[ArrayView<'_, T>; 2]> {
        let (all, width) = (
            self.columns.permute(TRANSPOSED)?,
            self.columns.shape()[1] - 1,
        );
        Ok([all.slice_axis(2, ..width)?, all.slice_axis(2, width..)?])
    }

    /// The `x` for which `a x = b`, as from [`solve`](super::solve). It does not wait.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// let b = Array::from_slice(a.device(), &[4.0, 6.0])?;
    /// assert_eq!(linalg::lu(&a)?.solve(&b)?.to_vec()?, [1.0, 1.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn solve(&self, b: &impl AsView<T>) -> Result<Array<T>> {
        during("solve", || {
            let [factors, order] = self.parts()?;
            let (factors, order) = (self.batch.split(factors)?, self.batch.split(order)?);
            side(factors)?;
            let sides = Sides::new(factors, b.as_view())?;
            let (factors, order, b) = (
                sides.batch.flatten(factors)?,
                sides.batch.flatten(order)?,
                sides.flat()?,
            );
            let (factors, order, b) = (factors.view(), order.view(), b.view());
            let [_, len, count] = sizes(&b);
            let mut x;
            if steps::is_by_rows(count) && len <= steps::longest_triangle(count) {
                // SAFETY: the kernel fills it.
                x = unsafe { unset(b.device(), sizes(&b))? };
                steps::substitute(factors, [true, false], Some([b, order]), x.view_mut())?;
            } else {
                x = b
                    .gather_along(
                        1,
                        real_part(order.broadcast(b.shape())?.expr()).cast::<u32>(),
                    )
                    .eval()?;
                Triangle::UnitLower.solve(factors, false, x.view_mut())?;
            }
            Triangle::Upper.solve(factors, false, x.view_mut())?;
            sides.restore(x)
        })
    }

    /// L, with ones on its diagonal. It has as many columns as the shorter side.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::lu(&a)?.lower()?.to_vec()?, [1.0, 0.0, 0.5, 1.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn lower(&self) -> Result<Array<T>> {
        let [factors, _] = self.parts()?;
        let [_, rows, width] = sizes(&factors);
        let mut lower = factors.slice_axis(2, ..rows.min(width))?.tril(-1).eval()?;
        lower.diagonal_mut()?.fill(one())?;
        self.batch.matrices(lower)
    }

    /// U. It has as many rows as the shorter side.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::lu(&a)?.upper()?.to_vec()?, [2.0, 4.0, 0.0, 1.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn upper(&self) -> Result<Array<T>> {
        let [factors, _] = self.parts()?;
        let [_, rows, width] = sizes(&factors);
        self.batch
            .matrices(factors.slice_axis(1, ..rows.min(width))?.triu(0).eval()?)
    }

    /// For each row of the factors, the row of the matrix that it stands for.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::lu(&a)?.order()?.to_vec()?, [1, 0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "permutation", alias = "pivots")]
    pub fn order(&self) -> Result<Array<u64>> {
        let [_, order] = self.parts()?;
        self.batch
            .restore(real_part(order.expr()).cast().eval()?, &[order.shape()[1]])
    }
}

impl<T: Field> fmt::Debug for Lu<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [_, columns, rows] = sizes(&self.columns);
        write!(
            f,
            "Lu of shape {:?}",
            [&self.batch.0[..], &[rows, columns - 1]].concat()
        )
    }
}

fn check<T: Field>(lu: &Lu<T>, report: &mut Report<'_>) -> Result<()> {
    let [factors, _] = lu.parts()?;
    let pivots = factors.diagonal()?;
    // Whatever is not finite reaches a pivot of a square.
    let is_finite = match side(factors) {
        Ok(_) => pivots.is_finite(),
        Err(_) => are_finite(factors.expr())?,
    };
    report.note(Faults::singular(pivots.expr(), is_finite)?)
}

pub(super) fn factor<T: Field>(a: ArrayView<'_, T>, report: &mut Report<'_>) -> Result<Lu<T>> {
    let lu = Lu::new(a, &report.batch)?;
    check(&lu, report).map(|()| lu)
}

pub(super) fn solve<T: Field>(
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    report: &mut Report<'_>,
) -> Result<Array<T>> {
    side(a)?;
    Sides::new(a, b)?;
    let lu = Lu::new(a, &report.batch)?;
    // The check may wait, so the rest is queued first.
    let x = lu.solve(&b)?;
    check(&lu, report).map(|()| x)
}

pub(super) fn inverse<T: Field>(a: ArrayView<'_, T>, report: &mut Report<'_>) -> Result<Array<T>> {
    let len = side(a)?;
    factor(a, report)?.solve(&Array::eye(a.device(), [len; 2])?)
}

/// A number within 2^16 of 1, or 0, and the power of two to multiply it by.
fn split_determinant<T: Field>(
    a: ArrayView<'_, T>,
    report: &mut Report<'_>,
) -> Result<(Expr<'static, T>, Expr<'static, T::Part>)> {
    side(a)?;
    let lu = Lu::new(a, &report.batch)?;
    let [factors, order] = lu.parts()?;
    report.note(Faults::unless_finite(factors.diagonal()?.is_finite()))?;
    // SAFETY: an elimination only exchanges rows.
    let both = Expr::owning(
        report
            .batch
            .restore(unsafe { steps::determinant(factors, order)? }, &[2])?,
    );
    let last = report.batch.0.len();
    Ok((
        both.index_axis(last, 0)?,
        real_part(both.index_axis(last, 1)?),
    ))
}

pub(super) fn determinant<T: Field>(
    a: ArrayView<'_, T>,
    report: &mut Report<'_>,
) -> Result<Array<T>> {
    let (number, exponent) = split_determinant(a, report)?;
    let root = power_of_two(exponent * T::Part::from_f64(0.5));
    // The sum turns -0 into 0.
    each_part(number, |part| part * &root * &root + T::Part::default()).eval()
}

pub(super) fn ln_determinant<T: Field>(
    a: ArrayView<'_, T>,
    report: &mut Report<'_>,
) -> Result<(Array<T>, Array<T::Part>)> {
    let ((number, exponent), zero) = (split_determinant(a, report)?, T::Part::default());
    let size = magnitude(number.clone());
    let sign = each_part(number, |part| {
        Expr::select(size.clone().eq(zero), zero, part / &size)
    });
    Ok((
        sign.eval()?,
        exponent
            .mul_add(T::Part::from_f64(std::f64::consts::LN_2), size.ln())
            .eval()?,
    ))
}
