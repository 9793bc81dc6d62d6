//! Wide windows as a few formulas, in a time that hardly depends on their size.

use ironwarp_kernels::scalar::{Exact, cast};

use crate::api::image::channels::converted;
use crate::api::image::{Pixel, working};
use crate::sys::float_mode::in_default_mode;
use crate::{Array, ArrayView, Border, Device, Element, Expr, Float, Result};

/// The windows that one pass joins into a wider one.
const AT_ONCE: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Wide {
    Mean,
    Lowest,
    Highest,
}

/// By van Herk's, Gil's and Werman's method. The axis is cut into blocks as long as the window, which is then the end of
/// one block and the start of the next. Nothing is subtracted, so NaN stays in its windows.
fn mean_along<'a, W: Float + Element<Sum = W>>(
    x: Expr<'a, W>,
    axis: usize,
    taps: usize,
    border: Border,
) -> Result<Expr<'a, W>> {
    let mut shape = x.shape()?;
    let (len, padded) = (shape[axis], (shape[axis] + taps - 1).next_multiple_of(taps));
    shape[axis] = padded;
    let extended = x
        .pad(axis, taps / 2, padded - len - taps / 2, border)
        .eval()?;
    drop(x);
    let blocks =
        extended.reshape([&shape[..axis], &[padded / taps, taps], &shape[axis + 1..]].concat())?;
    let (starts, mut ends) = (
        blocks.cumsum_axis(axis + 1)?,
        Array::zeros(blocks.device(), blocks.shape())?,
    );
    blocks
        .flip(axis + 1)?
        .cumsum_axis_into(axis + 1, &mut ends.flip_mut(axis + 1)?)?;
    let end = Expr::owning(ends.into_shape(&shape)?).slice_axis(axis, ..len)?;
    let start =
        Expr::owning(starts.into_shape(&shape)?).slice_axis(axis, taps - 1..len + taps - 1)?;
    let mut along = vec![1; shape.len() - axis];
    along[0] = len;
    let is_a_block = Expr::owning(
        (Expr::index(extended.device(), along) % taps as u64)
            .eq(0)
            .eval()?,
    );
    Ok(Expr::select(is_a_block, &end, &end + start) / in_default_mode(|| W::from_f64(taps as f64)))
}

/// [`mean_along`], in slabs of the `other` axis where the padding would outgrow the images.
fn mean_in_slabs<'a, W: Float + Element<Sum = W>>(
    x: Expr<'a, W>,
    [axis, other]: [usize; 2],
    taps: usize,
    (device, border): (&Device, Border),
) -> Result<Expr<'a, W>> {
    let shape = x.shape()?;
    if taps <= shape[axis] {
        return mean_along(x, axis, taps, border);
    }
    let (mut means, lines) = (
        Array::zeros(device, &shape)?,
        (shape[other] * shape[axis]).div_ceil(taps),
    );
    for first in (0..shape[other]).step_by(lines) {
        let slab = first..shape[other].min(first + lines);
        let mean = mean_along(x.slice_axis(other, slab.clone())?, axis, taps, border)?;
        means.slice_axis_mut(other, slab)?.assign(mean)?;
    }
    Ok(Expr::owning(means))
}

/// Each pass makes the windows up to eight times as long. They may overlap, as that changes no extreme.
fn extreme_along<T: Pixel>(
    mut x: Array<T>,
    axis: usize,
    taps: usize,
    wide: Wide,
) -> Result<Array<T>> {
    let mut covered = 1;
    while covered < taps {
        let further = taps.min(AT_ONCE * covered) - covered;
        let part = |first: usize| x.slice_axis(axis, first..first + x.shape()[axis] - further);
        let mut joined = part(further)?.expr();
        for first in (0..further).step_by(covered) {
            joined = if wide == Wide::Lowest {
                joined.minimum(part(first)?)
            } else {
                joined.maximum(part(first)?)
            };
        }
        let longer = joined.eval()?;
        (x, covered) = (longer, covered + further);
    }
    Ok(x)
}

/// The images have rank 2, 3 or 4.
pub(super) fn by_formulas<T: Pixel, U: Pixel>(
    source: ArrayView<'_, T>,
    wide: Wide,
    taps: [usize; 2],
    border: Border,
) -> Result<Expr<'_, U>> {
    let axes = [source.rank() / 4, source.rank() / 4 + 1];
    if source.is_empty() {
        return Ok(converted(source.expr()));
    } else if wide == Wide::Mean {
        return working!(W for T, U => {
            let down = mean_in_slabs(source.cast::<W>(), axes, taps[0], (source.device(), border))?;
            Ok(converted(mean_in_slabs(down, [axes[1], axes[0]], taps[1], (source.device(), border))?))
        });
    }
    let border = match border {
        Border::Constant(value) => Border::Constant(in_default_mode(|| {
            cast(T::from_exact_clamped(Exact::F64(value)))
        })),
        other => other,
    };
    // Past twice the axis, a longer window holds nothing new.
    let taps = [0, 1].map(|nth| taps[nth].min(2 * source.shape()[axes[nth]] + 1));
    let mut x = (0..2)
        .fold(source.expr(), |x, nth| {
            x.pad(axes[nth], taps[nth] / 2, (taps[nth] - 1) / 2, border)
        })
        .eval()?;
    for (axis, taps) in axes.into_iter().zip(taps) {
        x = extreme_along(x, axis, taps, wide)?;
    }
    Ok(converted(Expr::owning(x)))
}
