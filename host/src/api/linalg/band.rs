//! Reflections that reduce a square to a tridiagonal or a bidiagonal matrix.

use ironwarp_kernels::ops::linalg::{MOST_LANES, Project, Reflect, WIDEST};

use super::batch::{TRANSPOSED, part};
use super::qr::Reflections;
use super::steps::{Teams, sizes};
use crate::api::array::{Elements, output};
use crate::{Array, ArrayViewMut, Component, Expr, Result, s};

/// A symmetric tridiagonal matrix, and the reflections that led to it.
///
/// That of a square which is not symmetric is Golub and Kahan's. It has twice the size, the two diagonals in turn
/// beside its own, and zeros on that. Its eigenvectors have the elements of left and right singular vectors in turn.
pub(super) struct Band<P> {
    /// The diagonal, and the one beside it with a 0 at its end.
    pub(super) diagonals: Array<P>,
    /// As the kernels have them.
    vectors: Array<P>,
}

impl<P: Component> Band<P> {
    /// The elements of `a` are at most about 1.
    pub(super) fn new(a: Expr<'_, P>, is_symmetric: bool) -> Result<Self> {
        let (device, shape) = (a.device().expect("it is of an array"), a.shape()?);
        let (batch, len, turns) = (shape[0], shape[1], if is_symmetric { 1 } else { 2 });
        let width = len.next_multiple_of(4);
        let mut squares = Vec::new();
        for order in [[0, 1, 2], TRANSPOSED].into_iter().take(turns) {
            squares.push(Array::zeros(device, [batch, len, width])?);
            squares
                .last_mut()
                .expect("it was pushed")
                .slice_axis_mut(2, ..len)?
                .assign(a.permute(order)?)?;
        }
        let mut band = Self {
            diagonals: Array::zeros(device, [batch, 2, turns * len])?,
            vectors: Array::zeros(device, [batch, 2 * turns * len + 4, width])?,
        };
        let shared = [output(&mut band.vectors), output(&mut band.diagonals)];
        for step in 0..turns * len {
            let (square, row) = (&mut squares[step % turns], step / turns);
            let (fours, options) = ((len - row).div_ceil(4), [step, is_symmetric.into(), 0]);
            let one = Teams {
                parts: 1,
                ..Teams::over(fours, 4, MOST_LANES)
            };
            let each_row = Teams {
                parts: len - row - 1,
                ..Teams::over(fours.div_ceil(4), 4, WIDEST)
            };
            // SAFETY: the rows are new, packed and padded, and the steps come in order.
            unsafe {
                let matrices = [
                    Some(square.raw()),
                    Some(shared[0].view()),
                    Some(shared[1].view()),
                    None,
                ];
                one.run::<Reflect, P>(matrices, options, &shared)?;
                let outputs = [output(square), shared[0]];
                let matrices = [Some(outputs[0].view()), Some(outputs[1].view()), None, None];
                each_row.run::<Project, P>(matrices, options, &outputs)?;
            }
        }
        Ok(band)
    }

    /// Turns the band's vectors into the square's. If that is not symmetric, `turn` is 0 for right ones and 1 for left.
    pub(super) fn restore(&self, turn: usize, mut x: ArrayViewMut<'_, P>) -> Result<()> {
        const AT_ONCE: usize = 4 * WIDEST;
        let len = sizes(&x)[1];
        let stride = 2 * (self.diagonals.shape()[2] / len) as isize;
        let rows = self.vectors.slice(s![.., 4 + 2 * turn..;stride, ..])?;
        for first in (0..len).step_by(AT_ONCE).rev() {
            let own = part(rows, first..len.min(first + AT_ONCE), first..len)?;
            Reflections::of_rows(own)?.apply(false, x.view_mut().slice_axis_mut(1, first..)?)?;
        }
        Ok(())
    }
}
