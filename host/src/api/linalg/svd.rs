//! The singular value decomposition, and what follows from it. After a QR factorisation, rotations make the
//! rows of R orthogonal. Their lengths are the singular values.

use super::batch::{Sides, TRANSPOSED};
use super::formulas::{Scaled, exponents, leading_signs, power_of_two};
use super::qr::Factors;
use super::report::{Faults, Report};
use super::steps::{self, sizes};
use crate::{Array, ArrayView, Component, Descending, Expr, Keep, Result};

/// A matrix that needs more is reported.
const SWEEPS: usize = 60;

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
        // An identity beside R collects the rotations.
        let mut work = match has_vectors {
            true => Array::concatenate(
                2,
                &[
                    factors.r.view(),
                    Array::eye(device, [len; 2])?.broadcast([batch, len, len])?,
                ],
            )?,
            false => factors.r.to_array()?,
        };
        report.note(Faults::unconverged(
            steps::orthogonalise(work.view_mut(), len, SWEEPS)?.view(),
        )?)?;
        let lengths = work.slice_axis(2, ..len)?.square().sum_axis(2)?;
        let (values, order) = lengths
            .sqrt()
            .sort_pairs_axis(Descending(1), Expr::axis_index(device, [len], 0))?;
        let mut vectors = None;
        if has_vectors {
            let sorted = work
                .gather_along(1, order.insert_axis(2)?.broadcast(work.shape())?)
                .permute(TRANSPOSED)?
                .eval()?;
            let u = factors
                .finish()?
                .0
                .matmul(sorted.slice_axis(1, len..)?)
                .eval()?;
            // Dividing by the lengths would leave the shortest rows far from orthogonal.
            let (v, _) = Factors::new(sorted.slice_axis(1, ..len)?.to_array()?)?.with_signs()?;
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
