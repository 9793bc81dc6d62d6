//! Eigenvalues and vectors of symmetric matrices. A shift makes a matrix positive definite and well
//! conditioned. Rotations then make its rows orthogonal, which leaves each along an eigenvector.

use ironwarp_kernels::ops::linalg::WIDEST;

use super::batch::{TRANSPOSED, side};
use super::formulas::{Scaled, leading_signs};
use super::report::{Faults, Report};
use super::steps;
use crate::{Array, ArrayView, Component, Expr, Keep, Result};

/// A matrix that needs more is reported.
const SWEEPS: usize = 40;
/// The shift, over a bound on the eigenvalues.
const MARGIN: f64 = 1.25;

fn norms<'a, P: Component>(x: Expr<'_, P>, axes: &[usize]) -> Result<Expr<'a, P>> {
    Ok(Expr::owning(x.square().sum_axis(Keep(axes))?).sqrt())
}

/// No eigenvalue is further from 0. The error of the vectors grows with it.
fn bound<'a, P: Component>(a: &Array<P>) -> Result<Expr<'a, P>> {
    let loose = norms(a.expr(), &[1, 2])?.maximum(P::from_f64(f32::MIN_POSITIVE.into()));
    if a.shape()[1] <= WIDEST {
        return Ok(loose);
    }
    // That of the fourth power is at most the eighth root of the size too large, and not the square root.
    let mut power = (a / &loose).eval()?;
    for _ in 0..2 {
        let squared = power.matmul(&power).eval()?;
        power = squared;
    }
    Ok((loose * norms(power.expr(), &[1, 2])?.sqrt().sqrt())
        .maximum(P::from_f64(f32::MIN_POSITIVE.into())))
}

/// The values in any order, and their vectors as rows. The matrices are not empty.
fn unsorted<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<(Array<P>, Array<P>)> {
    let (len, flat) = (side(a)?, report.batch.flatten(a)?);
    let [row, column] = [0, 1].map(|axis| Expr::axis_index(a.device(), [len; 2], axis));
    let mirrored = Expr::select(
        row.clone().ge(&column),
        flat.view(),
        flat.view().permute(TRANSPOSED)?,
    );
    let Scaled { elements, scale } = Scaled::new(mirrored, &[1, 2], report)?;
    let a = elements.eval()?;
    let shift = (bound(&a)? * P::from_f64(MARGIN)).eval()?;
    let mut rows = (&a / &shift + row.eq(column).cast::<P>()).eval()?;
    report.note(Faults::unconverged(
        steps::orthogonalise(rows.view_mut(), len, SWEEPS)?.view(),
    )?)?;
    let lengths = norms(rows.expr(), &[2])?;
    rows.update(|rows| rows / lengths)?;
    // Rayleigh's quotients, which have lost no digits to the shift.
    let mut values = (rows.matmul(&a) * &rows).sum_axis(2)?;
    let scale = scale.index_axis(1, 0)?;
    values.update(|values| values * scale)?;
    Ok((values, rows))
}

pub(super) fn values<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<P>> {
    let len = side(a)?;
    if a.is_empty() {
        return Array::zeros(a.device(), &a.shape()[..a.rank() - 1]);
    }
    let sorted = unsorted(a, report)?.0.sort_axis(1)?;
    report.batch.restore(sorted, &[len])
}

pub(super) fn decompose<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<(Array<P>, Array<P>)> {
    let len = side(a)?;
    if a.is_empty() {
        return Ok((values(a, report)?, a.to_array()?));
    }
    let (values, rows) = unsorted(a, report)?;
    let (values, order) = values.sort_pairs_axis(1, Expr::axis_index(a.device(), [len], 0))?;
    let flips = leading_signs(rows.view())?;
    let sorted = (&rows * &flips).gather_along(1, order.insert_axis(2)?.broadcast(rows.shape())?);
    Ok((
        report.batch.restore(values, &[len])?,
        report.batch.matrices(sorted.permute(TRANSPOSED)?.eval()?)?,
    ))
}
