//! A complex product as one real product. Each element on the left is a row of its two parts, and each on
//! the right is the 2 x 2 matrix that multiplies such a row by it.

use super::contraction::layout_of_matmul;
use crate::plan::layout::Layout;
use crate::{Border, Expr, Numeric, Operand, Result};

/// `true` and `false`, in turn, for this many pairs.
fn firsts<'a>(pairs: usize) -> Result<Expr<'a, bool>> {
    let first = true.into_formula().insert_axis(0)?;
    Ok(first.pad(0, 0, 1, Border::Constant(0.0)).tile([pairs]))
}

/// `left` comes with its packed layout.
pub(super) fn matmul<'a, T: Numeric>(
    (left, of_left): (&Expr<'a, T>, Layout),
    right: &Expr<'a, T>,
) -> Result<Expr<'a, T>> {
    let of_right = right.layout()?;
    let rank = layout_of_matmul(&of_left, &of_right)?.rank();
    if of_right.rank() == 1 {
        return matmul((left, of_left), &right.insert_axis(1)?)?.index_axis(rank, 0);
    }
    let [depth, columns] = of_right.matrix_shape()?;
    let rows = match left.to_interleaved() {
        Some(rows) => rows,
        None => {
            let [re, im] = left
                .to_parts()
                .map(|part| part.repeat(of_left.rank() - 1, 2));
            Expr::select(firsts(depth)?, re, im)
        }
    };
    let last = of_right.rank() - 1;
    let [re, im] = right
        .to_parts()
        .map(|part| part.repeat(last - 1, 2).repeat(last, 2));
    let is_upper = firsts(depth)?.insert_axis(1)?;
    let corners = Expr::select(&is_upper, &im, -&im);
    let blocks = Expr::select(is_upper.eq(firsts(columns)?), re, corners);
    let parts = super::matmul::<T::Part, T::Part>(rows, blocks);
    let half = |nth: usize| {
        parts
            .slice_axis(rank - 1, nth.min(columns)..)?
            .step_axis(rank - 1, 2)
    };
    Ok(Expr::of_parts([half(0)?, half(1)?]))
}
