//! The singular value decomposition, and what follows from it. A QR factorisation leaves a square. A small one is
//! decomposed by rotations, and any other through a band.

use ironwarp_kernels::ops::linalg::WIDEST;

use super::band::Band;
use super::batch::{Sides, TRANSPOSED};
use super::formulas::{Scaled, exponents, leading_signs, power_of_two, reordered_rows};
use super::qr::Factors;
use super::report::{Faults, Report};
use super::steps::{self, sizes};
use super::tridiagonal::Spectrum;
use crate::{Array, ArrayView, Component, Descending, Expr, Keep, Result, s};

/// A matrix that needs more is reported.
const SWEEPS: usize = 60;

/// The values of a square, from the largest down, and U and V.
type OfSquare<P> = (Array<P>, Option<[Array<P>; 2]>);

/// Dividing by their lengths would leave the columns of the least values far from orthogonal.
fn orthonormal<P: Component>(columns: ArrayView<'_, P>) -> Result<Array<P>> {
    Ok(Factors::new(columns.to_array()?)?.with_signs()?.0)
}

fn descending<P: Component>(values: Expr<'_, P>) -> Result<(Array<P>, Array<u64>)> {
    let places = Expr::axis_index(
        values.device().expect("they are in an array"),
        [values.shape()?[1]],
        0,
    );
    values.sort_pairs_axis(Descending(1), places)
}

/// Rotations make the rows orthogonal. Their lengths are the values.
fn by_rotations<P: Component>(
    r: ArrayView<'_, P>,
    has_vectors: bool,
    report: &mut Report<'_>,
) -> Result<OfSquare<P>> {
    let len = r.shape()[1];
    // An identity beside R collects the rotations.
    let mut work = match has_vectors {
        true => Array::concatenate(
            2,
            &[r, Array::eye(r.device(), [len; 2])?.broadcast(r.shape())?],
        )?,
        false => r.to_array()?,
    };
    let flags = steps::orthogonalise(work.view_mut(), len, SWEEPS)?;
    report.note(Faults::unconverged(flags.view())?)?;
    let (values, order) = descending(work.slice_axis(2, ..len)?.square().sum_axis(2)?.sqrt())?;
    if !has_vectors {
        return Ok((values, None));
    }
    let sorted = reordered_rows(work.expr(), order.view())?
        .permute(TRANSPOSED)?
        .eval()?;
    let (right, left) = (sorted.slice_axis(1, ..len)?, sorted.slice_axis(1, len..)?);
    Ok((values, Some([left.to_array()?, orthonormal(right)?])))
}

/// The band's eigenvalues are the values, and their negatives.
fn by_band<P: Component>(r: ArrayView<'_, P>, has_vectors: bool) -> Result<OfSquare<P>> {
    let (len, band) = (r.shape()[1], Band::new(r.expr(), false)?);
    let Spectrum { values, vectors } = Spectrum::new(band.diagonals.view(), has_vectors)?;
    let (values, order) = descending(values.cast::<P>())?;
    let values = values.slice_axis(1, ..len)?.maximum(P::default()).eval()?;
    let Some(vectors) = vectors else {
        return Ok((values, None));
    };
    let rows = reordered_rows(
        vectors.permute(TRANSPOSED)?.expr(),
        order.slice_axis(1, ..len)?,
    )?;
    let sorted = rows.permute(TRANSPOSED)?.eval()?;
    drop(rows);
    drop(vectors);
    let restored = |first: usize| -> Result<Array<P>> {
        let mut own = orthonormal(sorted.slice(s![.., first..;2, ..])?)?;
        band.restore(1 - first, own.view_mut()).map(|()| own)
    };
    Ok((values, Some([restored(0)?, restored(1)?])))
}

/// Of matrices that were divided by `scale`.
struct Decomposition<P> {
    scale: Array<P>,
    values: Array<P>,
    /// The longer side.
    longer: usize,
    /// U and V.
    vectors: Option<[Array<P>; 2]>,
}

impl<P: Component> Decomposition<P> {
    fn new(a: ArrayView<'_, P>, has_vectors: bool, report: &mut Report<'_>) -> Result<Self> {
        let (flat, device) = (report.batch.flatten(a)?, a.device());
        let [batch, rows, width] = sizes(&flat.view());
        let (len, longer) = (rows.min(width), rows.max(width));
        if a.is_empty() {
            let vectors = Some([
                Array::zeros(device, [batch, rows, len])?,
                Array::zeros(device, [batch, width, len])?,
            ]);
            let (scale, values) = (
                Array::full(device, [batch, 1, 1], P::from_f64(1.0))?,
                Array::zeros(device, [batch, len])?,
            );
            return Ok(Self {
                scale,
                values,
                longer,
                vectors,
            });
        }
        let tall = flat
            .view()
            .permute(if rows < width { TRANSPOSED } else { [0, 1, 2] })?;
        let Scaled { elements, scale } = Scaled::new(tall.expr(), &[1, 2], report)?;
        let factors = Factors::new(elements.eval()?)?;
        let (values, of_r) = match len <= WIDEST {
            true => by_rotations(factors.r.view(), has_vectors, report)?,
            false => by_band(factors.r.view(), has_vectors)?,
        };
        let mut vectors = None;
        if let Some([left, v]) = of_r {
            let u = factors.finish()?.0.matmul(left).eval()?;
            vectors = Some(if rows < width { [v, u] } else { [u, v] });
        }
        Ok(Self {
            scale,
            values,
            longer,
            vectors,
        })
    }

    fn values(&self, report: &Report<'_>) -> Result<Array<P>> {
        report.batch.restore(
            (&self.values * self.scale.index_axis(1, 0)?).eval()?,
            &[self.values.shape()[1]],
        )
    }

    /// Whether each value stands out from the rounding of the largest. Without the cap, which NumPy lacks,
    /// none would in 2^23 rows of `f32`.
    fn counts(&self) -> Result<Expr<'_, bool>> {
        let spacing = if size_of::<P>() == 4 {
            f32::EPSILON.into()
        } else {
            f64::EPSILON
        };
        let largest = self.values.slice_axis(1, ..self.values.shape()[1].min(1))?;
        Ok(self
            .values
            .gt(largest * P::from_f64((spacing * self.longer as f64).min(spacing.sqrt()))))
    }

    /// Uᵀ, and V with each column divided by its value, or 0 where that does not count.
    fn inverted(&self) -> Result<(ArrayView<'_, P>, Array<P>)> {
        let [u, v] = self.vectors.as_ref().expect("it has vectors");
        let divided = v / self.values.insert_axis(1)?;
        Ok((
            u.permute(TRANSPOSED)?,
            Expr::select(self.counts()?.insert_axis(1)?, divided, P::default()).eval()?,
        ))
    }
}

pub(super) fn decompose<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<(Array<P>, Array<P>, Array<P>)> {
    let mut found = Decomposition::new(a, true, report)?;
    let [mut u, v] = found.vectors.take().expect("it has vectors");
    let mut vt = v.permute(TRANSPOSED)?.to_array()?;
    if !a.is_empty() {
        let flips = leading_signs(vt.view())?;
        let row = flips.permute(TRANSPOSED)?;
        vt.update(|vt| vt * &flips)?;
        u.update(|u| u * row)?;
    }
    Ok((
        report.batch.matrices(u)?,
        found.values(report)?,
        report.batch.matrices(vt)?,
    ))
}

pub(super) fn values<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<P>> {
    Decomposition::new(a, false, report)?.values(report)
}

pub(super) fn rank<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<u64>> {
    let counts = Decomposition::new(a, false, report)?
        .counts()?
        .count_axis(1)?;
    report.batch.restore(counts, &[])
}

pub(super) fn pseudoinverse<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<P>> {
    let found = Decomposition::new(a, true, report)?;
    let (ut, divided) = found.inverted()?;
    report
        .batch
        .matrices((divided.matmul(ut) / &found.scale).eval()?)
}

pub(super) fn least_squares<P: Component>(
    a: ArrayView<'_, P>,
    b: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<Array<P>> {
    let sides = Sides::new(a, b)?;
    let found = Decomposition::new(a, true, report)?;
    let (ut, divided) = found.inverted()?;
    let spread = |own| sides.batch.flatten(report.batch.split(own)?);
    let (ut, divided, scale, b) = (
        spread(ut)?,
        spread(divided.view())?,
        spread(found.scale.view())?,
        sides.flat()?,
    );
    let b = b.view();
    if a.is_empty() || b.is_empty() {
        return sides.restore(divided.view().matmul(ut.view().matmul(b)).eval()?);
    }
    // The sides are scaled too. The ratio of the scales could overflow, so it is applied in two halves.
    let own = power_of_two(exponents(&b.abs().max_axis(Keep(1))?)).eval()?;
    let (shares, power) = (
        ut.view().matmul(b / &own).eval()?,
        (own.log2() - scale.view().log2()).round(),
    );
    let half = (&power * P::from_f64(0.5)).floor();
    let [first, second] = [
        power_of_two(power - &half).eval()?,
        power_of_two(half).eval()?,
    ];
    sides.restore((divided.view().matmul(&shares) * first * second).eval()?)
}
