//! Eigenvalues and vectors of symmetric matrices: of small ones by rotations, and of others through a band.

use ironwarp_kernels::ops::linalg::WIDEST;

use super::band::Band;
use super::batch::{TRANSPOSED, side};
use super::formulas::{Scaled, leading_signs, reordered_rows};
use super::report::{Faults, Report};
use super::steps;
use super::tridiagonal::Spectrum;
use crate::{Array, ArrayView, Component, Expr, Keep, Result, s};

/// A matrix that needs more is reported.
const SWEEPS: usize = 40;
/// The shift, over a bound on the eigenvalues.
const MARGIN: f64 = 1.25;

/// The values in any order, and their vectors as rows.
type Unsorted<P> = (Expr<'static, P>, Option<Array<P>>);

fn norms<'a, P: Component>(x: Expr<'_, P>, axes: &[usize]) -> Result<Expr<'a, P>> {
    Ok(Expr::owning(x.square().sum_axis(Keep(axes))?).sqrt())
}

/// A shift makes a matrix positive definite and well conditioned. Rotations then make its rows orthogonal, which
/// leaves each along an eigenvector.
fn by_rotations<P: Component>(a: Array<P>, report: &mut Report<'_>) -> Result<Unsorted<P>> {
    let len = a.shape()[1];
    let [row, column] = [0, 1].map(|axis| Expr::axis_index(a.device(), [len; 2], axis));
    let bound = norms(a.expr(), &[1, 2])?.maximum(P::from_f64(f32::MIN_POSITIVE.into()));
    let shift = (bound * P::from_f64(MARGIN)).eval()?;
    let mut rows = (&a / &shift + row.eq(column).cast::<P>()).eval()?;
    let flags = steps::orthogonalise(rows.view_mut(), len, SWEEPS)?;
    report.note(Faults::unconverged(flags.view())?)?;
    let lengths = norms(rows.expr(), &[2])?;
    rows.update(|rows| rows / lengths)?;
    // Rayleigh's quotients, which have lost no digits to the shift.
    let values = (rows.matmul(&a) * &rows).sum_axis(2)?;
    Ok((Expr::owning(values), Some(rows)))
}

fn by_band<P: Component>(a: Expr<'_, P>, has_vectors: bool) -> Result<Unsorted<P>> {
    let (len, band) = (a.shape()?[1], Band::new(a, true)?);
    let Spectrum { values, vectors } = Spectrum::new(band.diagonals.view(), has_vectors)?;
    let restored = |mut vectors: Array<P>| {
        let mut columns = vectors.slice_mut(s![.., ..len, ..len])?;
        band.restore(0, columns.view_mut())?;
        columns.permute(TRANSPOSED)?.to_array()
    };
    Ok((
        Expr::owning(values).slice_axis(1, ..len)?.cast(),
        vectors.map(restored).transpose()?,
    ))
}

/// The matrices are not empty.
fn unsorted<P: Component>(
    a: ArrayView<'_, P>,
    has_vectors: bool,
    report: &mut Report<'_>,
) -> Result<Unsorted<P>> {
    let (len, flat) = (side(a)?, report.batch.flatten(a)?);
    let [row, column] = [0, 1].map(|axis| Expr::axis_index(a.device(), [len; 2], axis));
    let mirrored = Expr::select(
        row.ge(column),
        flat.view(),
        flat.view().permute(TRANSPOSED)?,
    );
    let Scaled { elements, scale } = Scaled::new(mirrored, &[1, 2], report)?;
    let (values, rows) = match len <= WIDEST {
        true => by_rotations(elements.eval()?, report)?,
        false => by_band(elements, has_vectors)?,
    };
    Ok((values * Expr::owning(scale).index_axis(1, 0)?, rows))
}

pub(super) fn values<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<P>> {
    let len = side(a)?;
    if a.is_empty() {
        return Array::zeros(a.device(), &a.shape()[..a.rank() - 1]);
    }
    let sorted = unsorted(a, false, report)?.0.sort_axis(1)?;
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
    let (values, rows) = unsorted(a, true, report)?;
    let rows = rows.expect("it has vectors");
    let (values, order) = values.sort_pairs_axis(1, Expr::axis_index(a.device(), [len], 0))?;
    let sorted = reordered_rows(&rows * leading_signs(rows.view())?, order.view())?;
    Ok((
        report.batch.restore(values, &[len])?,
        report.batch.matrices(sorted.permute(TRANSPOSED)?.eval()?)?,
    ))
}
