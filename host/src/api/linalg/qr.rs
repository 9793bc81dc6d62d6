//! The QR factorisation.
//!
//! A narrow panel is factored in blocks of rows, whose Rs are factored again. Its Q is then rewritten as
//! reflections, by Ballard and others' "Reconstructing Householder vectors from tall-skinny QR" (2015), and
//! those reach the other columns as products.

use ironwarp_kernels::ops::linalg::WIDEST;

use super::Triangle;
use super::batch::{TRANSPOSED, part_mut};
use super::formulas::{Scaled, signs, subtract_product};
use super::report::Report;
use super::steps::{self, sizes};
use crate::{Array, ArrayView, ArrayViewMut, Component, Expr, Result};

/// Q and R. Q may have more rows than the panel, which mean nothing.
fn of_panel<P: Component>(panel: ArrayView<'_, P>) -> Result<(Array<P>, Array<P>)> {
    let ([batch, _, width], (mut q, mut r)) = (sizes(&panel), steps::householder(panel)?);
    let (parts, height) = (q.shape()[1], q.shape()[2]);
    if parts > 1 {
        let inner;
        (inner, r) = of_panel(r.view())?;
        let joined = q
            .matmul(
                inner
                    .slice_axis(1, ..parts * width)?
                    .reshape([batch, parts, width, width])?,
            )
            .eval()?;
        q = joined;
    }
    Ok((q.into_shape([batch, parts * height, width])?, r))
}

/// The orthogonal matrix `I - wᵀ y`. Both are wide, so that the lanes of a substitution take neighbours.
pub(super) struct Reflections<P> {
    w: Array<P>,
    y: Array<P>,
}

impl<P: Component> Reflections<P> {
    /// Those whose first columns are the orthonormal `q` times a row of signs, and that row.
    fn starting_with(q: ArrayView<'_, P>) -> Result<(Self, Array<P>)> {
        let [_, rows, width] = sizes(&q);
        let factors = steps::eliminate_shifted(q.slice_axis(1, ..width)?)?;
        let flips = (-signs(factors.diagonal()?.insert_axis(1)?.expr())).eval()?;
        let [row, column] = [0, 1].map(|axis| Expr::axis_index(q.device(), [width, rows], axis));
        let (turned, beside) = (q.permute(TRANSPOSED)?, flips.permute(TRANSPOSED)?);
        let mut y = Expr::select(row.eq(column), turned - beside, turned).eval()?;
        let mut w = (-&y * beside).eval()?;
        Triangle::Lower.solve(factors.permute(TRANSPOSED)?, false, y.view_mut())?;
        Triangle::UnitLower.solve(factors.view(), false, w.view_mut())?;
        Ok((Self { w, y }, flips))
    }

    /// The product of `I - v vᵀ` for each row v, from the first on the left.
    pub(super) fn of_rows(rows: ArrayView<'_, P>) -> Result<Self> {
        let (y, mut w) = (rows.to_array()?, rows.to_array()?);
        let overlaps = y.matmul(y.permute(TRANSPOSED)?).eval()?;
        Triangle::UnitLower.solve(overlaps.view(), false, w.view_mut())?;
        Ok(Self { w, y })
    }

    pub(super) fn apply(&self, is_transposed: bool, x: ArrayViewMut<'_, P>) -> Result<()> {
        let (outer, inner) = if is_transposed {
            (&self.y, &self.w)
        } else {
            (&self.w, &self.y)
        };
        let shares = inner.matmul(x.view()).eval()?;
        subtract_product(x, outer.permute(TRANSPOSED)?.expr(), shares.expr())
    }
}

/// Q and R of matrices that are not wide or empty, with elements of at most about 1. R's diagonal has any signs.
pub(super) struct Factors<P> {
    /// Each panel's own Q, from its diagonal down.
    panels: Array<P>,
    reflections: Vec<Reflections<P>>,
    pub(super) r: Array<P>,
}

impl<P: Component> Factors<P> {
    pub(super) fn new(mut work: Array<P>) -> Result<Self> {
        let [batch, rows, width] = sizes(&work);
        if width <= WIDEST && rows <= WIDEST {
            let (panels, r) = of_panel(work.view())?;
            return Ok(Self {
                panels,
                reflections: Vec::new(),
                r,
            });
        }
        let (mut r, mut reflections) = (
            Array::zeros(work.device(), [batch, width, width])?,
            Vec::new(),
        );
        for first in (0..width).step_by(WIDEST) {
            let len = WIDEST.min(width - first);
            let (mut panel, mut later) =
                part_mut(work.view_mut(), first..rows, first..width)?.split_at_mut(2, len)?;
            let (mut square, mut beside) =
                part_mut(r.view_mut(), first..first + len, first..width)?.split_at_mut(2, len)?;
            let (own_q, own_r) = of_panel(panel.view())?;
            let own_q = own_q.slice_axis(1, ..rows - first)?;
            if later.is_empty() {
                panel.assign(own_q)?;
                square.assign(&own_r)?;
                break;
            }
            let (own, flips) = Reflections::starting_with(own_q)?;
            panel.assign(own_q * &flips)?;
            square.assign(&own_r * flips.permute(TRANSPOSED)?)?;
            own.apply(true, later.view_mut())?;
            let mut top = later.slice_axis_mut(1, ..len)?;
            beside.assign(&top)?;
            top.fill(P::default())?;
            reflections.push(own);
        }
        Ok(Self {
            panels: work,
            reflections,
            r,
        })
    }

    /// Q and R.
    pub(super) fn finish(self) -> Result<(Array<P>, Array<P>)> {
        let (mut q, r) = (self.panels, self.r);
        let [_, rows, width] = sizes(&q);
        for (nth, own) in self.reflections.into_iter().enumerate().rev() {
            own.apply(
                false,
                part_mut(q.view_mut(), nth * WIDEST..rows, (nth + 1) * WIDEST..width)?,
            )?;
        }
        Ok((q, r))
    }

    /// Q and R, with no negative element on R's diagonal.
    pub(super) fn with_signs(self) -> Result<(Array<P>, Array<P>)> {
        let (mut q, mut r) = self.finish()?;
        let flips = signs(r.diagonal()?.expr()).eval()?;
        let (row, column) = (flips.insert_axis(1)?, flips.insert_axis(2)?);
        q.update(|q| q * row)?;
        r.update(|r| r * column)?;
        Ok((q, r))
    }
}

pub(super) fn factor<P: Component>(
    a: ArrayView<'_, P>,
    report: &mut Report<'_>,
) -> Result<(Array<P>, Array<P>)> {
    let flat = report.batch.flatten(a)?;
    let [batch, rows, width] = sizes(&flat.view());
    let len = rows.min(width);
    let (q, r) = if a.is_empty() {
        (
            Array::zeros(a.device(), [batch, rows, len])?,
            Array::zeros(a.device(), [batch, len, width])?,
        )
    } else {
        let Scaled { elements, scale } = Scaled::new(flat.view().expr(), &[1], report)?;
        let (q, mut r) = Factors::new(elements.slice_axis(2, ..len)?.eval()?)?.with_signs()?;
        if width > len {
            let beside = q
                .permute(TRANSPOSED)?
                .matmul(elements.slice_axis(2, len..)?)
                .eval()?;
            r = Array::concatenate(2, &[&r, &beside])?;
        }
        r.update(|r| (r * &scale).triu(0))?;
        (q, r)
    };
    Ok((report.batch.matrices(q)?, report.batch.matrices(r)?))
}
