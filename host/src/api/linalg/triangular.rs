//! Solves with a triangle: substitution in narrow blocks, and products for the rest.

use super::batch::{Sides, blocks, part, side};
use super::formulas::{are_finite, conjugate, subtract_product};
use super::report::{Faults, Report};
use super::{Field, steps};
use crate::{Array, ArrayView, ArrayViewMut, Result};

/// The part of a matrix that [`solve_triangular`](super::solve_triangular) reads.
///
/// ```
/// # use ironwarp::{linalg::{self, Triangle}, prelude::*};
/// let a = Array::from_slice(&Device::best(), &[2.0, 1.0, 9.0, 4.0])?.into_shape([2, 2])?;
/// let b = Array::from_slice(a.device(), &[4.0, 4.0])?;
/// assert_eq!(linalg::solve_triangular(&a, &b, Triangle::Upper)?.to_vec()?, [1.5, 1.0]);
/// assert_eq!(linalg::solve_triangular(&a, &b, Triangle::UnitUpper)?.to_vec()?, [0.0, 4.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Triangle {
    /// The diagonal, and what is below it.
    Lower,
    /// The diagonal, and what is above it.
    Upper,
    /// What is below the diagonal, which counts as ones.
    UnitLower,
    /// What is above the diagonal, which counts as ones.
    UnitUpper,
}

impl Triangle {
    fn is_upper(self) -> bool {
        matches!(self, Self::Upper | Self::UnitUpper)
    }

    fn is_unit(self) -> bool {
        matches!(self, Self::UnitLower | Self::UnitUpper)
    }

    /// Replaces `x` by the solutions with this part of `a`, or of its conjugate.
    pub(super) fn solve<T: Field>(
        self,
        a: ArrayView<'_, T>,
        is_conjugate: bool,
        mut x: ArrayViewMut<'_, T>,
    ) -> Result<()> {
        let (len, flags) = (a.shape()[1], [self.is_unit(), is_conjugate]);
        if x.is_empty() {
            return Ok(());
        }
        if len <= steps::longest_triangle(x.shape()[2]) {
            return match self.is_upper() {
                true => steps::substitute(a.flip(1)?.flip(2)?, flags, None, x.flip_mut(1)?),
                false => steps::substitute(a, flags, None, x),
            };
        }
        for block in blocks(0..len) {
            let (own, rest, mut known, others);
            if self.is_upper() {
                (own, rest) = (len - block.end..len - block.start, 0..len - block.end);
                (others, known) = x
                    .view_mut()
                    .slice_axis_mut(1, ..own.end)?
                    .split_at_mut(1, own.start)?;
            } else {
                (own, rest) = (block.clone(), block.end..len);
                (known, others) = x
                    .view_mut()
                    .slice_axis_mut(1, own.start..)?
                    .split_at_mut(1, own.len())?;
            }
            self.solve(
                part(a, own.clone(), own.clone())?,
                is_conjugate,
                known.view_mut(),
            )?;
            let beside = part(a, rest, own)?.expr();
            subtract_product(
                others,
                if is_conjugate {
                    conjugate(beside)
                } else {
                    beside
                },
                known.expr(),
            )?;
        }
        Ok(())
    }

    /// Reports a zero on the diagonal, or an element that is not finite. `x` are solutions with the `flat` matrices of `a`.
    pub(super) fn check<T: Field>(
        self,
        a: ArrayView<'_, T>,
        [flat, x]: [ArrayView<'_, T>; 2],
        report: &mut Report<'_>,
    ) -> Result<()> {
        if report.waits() && !x.is_empty() {
            // Whatever is not finite off the diagonal reaches `x`, so the rest of a sound matrix is not read again.
            let (pivots, mut is_sound) = (flat.diagonal()?.insert_axis(2)?, x.is_finite());
            if !self.is_unit() {
                is_sound = is_sound & pivots.is_finite() & pivots.ne(T::default());
            }
            if is_sound.all()? {
                return Ok(());
            }
        }
        let (flat, skipped) = (report.batch.flatten(a)?, isize::from(self.is_unit()));
        let a = flat.view();
        let read = if self.is_upper() {
            a.triu(skipped)
        } else {
            a.tril(-skipped)
        };
        let is_finite = are_finite(read)?;
        report.note(match self.is_unit() {
            true => Faults::unless_finite(is_finite),
            false => Faults::singular(a.diagonal()?.expr(), is_finite)?,
        })
    }
}

pub(super) fn solve<T: Field>(
    a: ArrayView<'_, T>,
    b: ArrayView<'_, T>,
    triangle: Triangle,
    report: &mut Report<'_>,
) -> Result<Array<T>> {
    side(a)?;
    let sides = Sides::new(a, b)?;
    let (flat, mut x) = (sides.batch.flatten(a)?, sides.flat()?.view().to_array()?);
    triangle.solve(flat.view(), false, x.view_mut())?;
    // Last, so that a GPU has its work by the time that the host waits.
    triangle.check(a, [flat.view(), x.view()], report)?;
    sides.restore(x)
}
