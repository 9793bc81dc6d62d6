//! The eigenvalues and vectors of symmetric tridiagonal matrices, by Cuppen's divide and conquer.
//!
//! A matrix is two halves plus a matrix of rank one. All halves of one size are solved as one batch.

use ironwarp_kernels::ops::linalg::{Secular, WIDEST};

use super::formulas::signs;
use super::steps::{Teams, unset};
use crate::api::array::output;
use crate::{Array, ArrayView, Border, Component, Expr, Result, s};

/// Values in any order, and their vectors as columns. Each may have one more at its end, which means nothing.
pub(super) struct Spectrum<P> {
    pub(super) values: Array<f64>,
    pub(super) vectors: Option<Array<P>>,
}

impl<P: Component> Spectrum<P> {
    /// `diagonals` are those of a [`Band`](super::band::Band).
    pub(super) fn new(diagonals: ArrayView<'_, P>, has_vectors: bool) -> Result<Self> {
        /// Above all eigenvalues.
        const CEILING: f64 = (1u64 << 40) as f64;
        let couplings = diagonals.index_axis(1, 1)?.cast::<f64>().eval()?;
        let torn = diagonals.index_axis(1, 0)?.cast::<f64>()
            - couplings.abs()
            - couplings.abs().roll(1, 1);
        let leaves = ((torn / Secular::GRID).round() * Secular::GRID).eval()?;
        Self::of_torn(leaves.view(), couplings.view(), CEILING, has_vectors)
    }

    /// `leaves` are the diagonal, less the magnitudes of the couplings on both sides. The last coupling is not read.
    fn of_torn(
        leaves: ArrayView<'_, f64>,
        couplings: ArrayView<'_, f64>,
        ceiling: f64,
        has_vectors: bool,
    ) -> Result<Self> {
        let (device, batch, len) = (leaves.device(), leaves.shape()[0], leaves.shape()[1]);
        if len == 1 {
            let vectors = Some(Array::full(device, [batch, 1, 1], P::from_f64(1.0))?);
            return Ok(Self {
                values: leaves.to_array()?,
                vectors,
            });
        }
        if len % 2 == 1 {
            // An element that is coupled to none, and whose value therefore stays the highest and the last.
            let leaves = leaves.pad(1, 0, 1, Border::Constant(ceiling)).eval()?;
            let couplings = couplings
                .slice_axis(1, ..len - 1)?
                .pad(1, 0, 2, Border::Constant(0.0))
                .eval()?;
            return Self::of_torn(leaves.view(), couplings.view(), 2.0 * ceiling, has_vectors);
        }
        let half = len / 2;
        let [leaves_apart, couplings_apart] =
            [leaves, couplings].map(|own| own.reshape([2 * batch, half]));
        let halves = Self::of_torn(leaves_apart?, couplings_apart?, ceiling, true)?;
        let vectors = halves.vectors.expect("it has vectors");
        let vectors = vectors
            .slice(s![.., ..half, ..half])?
            .reshape([batch, 2, half, half])?;

        let mut table =
            Array::<f64>::zeros(device, [batch, Secular::ROWS, len.next_multiple_of(4)])?;
        let poles = halves
            .values
            .slice_axis(1, ..half)?
            .reshape([batch, 2, half])?;
        let coupling = couplings.slice(s![.., half - 1..half])?.insert_axis(2)?;
        let [last, first] =
            [half - 1, 0].map(|row| vectors.index_axis(2, row).map(|row| row.cast::<f64>()));
        let is_upper = Expr::axis_index(device, [2, 1], 0).eq(0);
        let z =
            Expr::select(is_upper, last?, first? * signs(coupling.expr())) * coupling.abs().sqrt();
        for (row, given) in [poles.expr(), z].into_iter().enumerate() {
            table
                .slice_mut(s![.., row, ..len])?
                .reshape_mut([batch, 2, half])?
                .assign(given)?;
        }
        let (values, turn) = solve_secular::<P>(table, len, has_vectors)?;
        let joined = |turn: Array<P>| {
            vectors
                .matmul(turn.reshape([batch, 2, half, len])?)
                .eval()?
                .into_shape([batch, len, len])
        };
        Ok(Self {
            values,
            vectors: turn.map(joined).transpose()?,
        })
    }
}

/// The eigenvalues and vectors of the first `len` columns of a table for [`Secular`].
fn solve_secular<P: Component>(
    mut table: Array<f64>,
    len: usize,
    has_vectors: bool,
) -> Result<(Array<f64>, Option<Array<P>>)> {
    let (device, batch, teams) = (
        table.device().clone(),
        table.shape()[0],
        Teams::over(len, 4, WIDEST),
    );
    // SAFETY: the table's rows are new, packed and padded. The stages come in order, and fill both results.
    unsafe {
        let mut values = unset(&device, [batch, 1, len])?;
        let mut vectors = has_vectors
            .then(|| unset(&device, [batch, len, len]))
            .transpose()?;
        let (table, first) = (output(&mut table), output(&mut values));
        let later = vectors.as_mut().map(output);
        for (stage, result) in [Some(first), later, later]
            .into_iter()
            .flatten()
            .enumerate()
        {
            let matrices = [Some(table.view()), Some(result.view()), None, None];
            teams.run::<Secular, P>(matrices, [len, stage, 0], &[table, result])?;
        }
        Ok((values.into_shape([batch, len])?, vectors))
    }
}
