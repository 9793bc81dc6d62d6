//! Convolution along the last axis: a sum of shifted views, or by overlap-save.

use super::signal::{Signal, reciprocal};
use crate::error::fail;
use crate::plan::layout::{Layout, MAX_RANK, broadcast_together};
use crate::plan::transform::LONGEST_LINE;
use crate::{Border, Complex, Component, Expr, Inexact, Result};

/// Up to this many taps, the sum is direct.
const MOST_DIRECT: usize = 32;
/// A block has this many points, or four times the taps.
const SHORTEST_BLOCK: usize = 1024;

/// How much of a [convolution](Expr::convolve) of `n` points with `m` or fewer is kept, as in NumPy.
///
/// ```
/// # use ironwarp::{Convolution, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 3.0])?;
/// let taps = Array::from_slice(x.device(), &[1.0, -1.0])?;
/// assert_eq!(x.convolve(&taps, Convolution::Same).eval()?.to_vec()?, [1.0, 1.0, 1.0]);
/// assert_eq!(x.convolve(&taps, Convolution::Valid).eval()?.to_vec()?, [1.0, 1.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Convolution {
    /// All `n + m - 1` points at which the two overlap.
    Full,
    /// The `n` in the middle.
    Same,
    /// The `n - m + 1` at which they overlap wholly.
    Valid,
}

/// If it `correlates`, the second operand is reversed and conjugated.
pub(super) fn convolve<'a, T: Inexact<Part: Component>>(
    mut operands: [Expr<'a, T>; 2],
    mode: Convolution,
    correlates: bool,
) -> Result<Expr<'a, T>> {
    let layouts = [operands[0].layout()?, operands[1].layout()?];
    let [a, b] = layouts.each_ref().map(Layout::shape);
    let (Some((&first @ 1.., batch)), Some((&second @ 1.., other))) =
        (a.split_last(), b.split_last())
    else {
        fail!(
            Shape,
            "shapes {a:?} and {b:?} both need a last axis that is not empty"
        );
    };
    if broadcast_together([batch, other].into_iter()).is_err() {
        fail!(
            Shape,
            "shapes {a:?} and {b:?} do not broadcast before their last axes"
        );
    }
    if correlates {
        operands[1] = operands[1].flip(other.len())?;
        if T::DTYPE.is_complex() {
            operands[1] = operands[1]
                .clone()
                .cast::<Complex<T::Part>>()
                .conj()
                .retyped();
        }
    }
    let (len, taps, is_swapped) = (first.max(second), first.min(second), second > first);
    let (start, count) = match mode {
        Convolution::Full => (0, len + taps - 1),
        Convolution::Same => ((taps - 1 + usize::from(correlates && is_swapped)) / 2, len),
        Convolution::Valid => (taps - 1, len - taps + 1),
    };
    let [(signal, axis), (filter, filter_axis)] = [is_swapped, !is_swapped].map(|nth| {
        (
            &operands[usize::from(nth)],
            layouts[usize::from(nth)].rank() - 1,
        )
    });
    // Each result is of the points from its own position on.
    let before = taps - 1 - start;
    let padded =
        |x: Expr<'a, T>, axis, results: usize| match (before, results + taps - 1 - before - len) {
            (0, 0) => x,
            (_, after) => x.pad(axis, before, after, Border::Constant(0.0)),
        };
    if taps <= MOST_DIRECT {
        // The products are padded, as an infinite tap times 0 would be NaN.
        let term = |tap: usize| {
            let (first, last) = (taps - 1 - tap, axis.max(filter_axis));
            padded(
                signal * filter.slice_axis(filter_axis, tap..=tap)?,
                last,
                count,
            )
            .slice_axis(last, first..first + count)
        };
        return (1..taps).try_fold(term(0)?, |sum, tap| Ok(sum + term(tap)?));
    }
    if taps > LONGEST_LINE / 4 || a.len().max(b.len()) == MAX_RANK {
        fail!(
            TooLarge,
            "with over {MOST_DIRECT} taps, the limits are {} taps and {} axes, but the shapes are {a:?} and {b:?}",
            LONGEST_LINE / 4,
            MAX_RANK - 1
        );
    }
    let block = (4 * taps)
        .max(SHORTEST_BLOCK)
        .min(count + taps - 1)
        .next_power_of_two();
    let hop = block - taps + 1;
    let blocks = padded(signal.clone(), axis, count.next_multiple_of(hop))
        .windows(axis, block)?
        .step_axis(axis, hop)?;
    let results = circular(blocks, filter.insert_axis(filter_axis)?, block)?;
    let mut shape = results.layout()?.shape().to_vec();
    shape.pop();
    let last = shape.len() - 1;
    shape[last] *= hop;
    (results.slice_axis(last + 1, taps - 1..)?.reshape(shape)?).slice_axis(last, ..count)
}

/// The circular convolution along the last axes, which zeros extend to `len` points.
fn circular<'a, T: Inexact<Part: Component>>(
    a: Expr<'a, T>,
    b: Expr<'a, T>,
    len: usize,
) -> Result<Expr<'a, T>> {
    let spectrum = |x: Expr<'a, T>| {
        let (layout, kept) = (
            x.layout()?,
            if T::DTYPE.is_complex() {
                len
            } else {
                len / 2 + 1
            },
        );
        let values = x.cast::<Complex<T::Part>>();
        Signal { values, layout }
            .forward(layout.rank() - 1, len, kept)
            .map(|own| own.values)
    };
    let values = (spectrum(a)? * spectrum(b)?).swapped();
    let layout = values.layout()?;
    let (product, axis) = (Signal { values, layout }, layout.rank() - 1);
    Ok(match T::DTYPE.is_complex() {
        true => product
            .forward(axis, len, len)?
            .values
            .swapped()
            .scale(reciprocal::<T::Part>(len))
            .retyped(),
        false => product.real_signal(axis, len, len)?.retyped(),
    })
}
