//! Wide windows by van Herk's, Gil's and Werman's method, in a time that does not depend on their size.
//!
//! An axis is cut into blocks as long as the window. A window is then the end of one block and the start of the next.

use ironwarp_kernels::scalar::{Exact, cast};

use crate::api::image::channels::converted;
use crate::api::image::{Pixel, working};
use crate::sys::float_mode::in_default_mode;
use crate::{Array, ArrayView, Border, Expr, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Scan {
    Mean,
    Lowest,
    Highest,
}

type Running<V> = fn(Expr<'_, V>, usize) -> Result<Array<V>>;

impl Scan {
    fn along<'a, V: Pixel>(
        self,
        running: Running<V>,
        x: Expr<'a, V>,
        axis: usize,
        taps: usize,
        border: Border,
    ) -> Result<Expr<'a, V>> {
        let mut shape = x.shape()?;
        if taps == 1 || shape.contains(&0) {
            return Ok(x);
        }
        let (len, padded) = (shape[axis], (shape[axis] + taps - 1).next_multiple_of(taps));
        shape[axis] = padded;
        let extended = x
            .pad(axis, taps / 2, padded - len - taps / 2, border)
            .eval()?;
        drop(x);
        let blocks = extended
            .reshape([&shape[..axis], &[padded / taps, taps], &shape[axis + 1..]].concat())?;
        let starts = running(blocks.expr(), axis + 1)?.into_shape(&shape)?;
        let mut ends = running(blocks.flip(axis + 1)?.expr(), axis + 1)?;
        drop(extended);
        ends = ends.flip(axis + 1)?.to_array()?.into_shape(&shape)?;
        let (end, start) = (
            Expr::owning(ends).slice_axis(axis, ..len)?,
            Expr::owning(starts).slice_axis(axis, taps - 1..len + taps - 1)?,
        );
        Ok(match self {
            Self::Lowest => end.minimum(start),
            Self::Highest => end.maximum(start),
            Self::Mean => {
                let mut along = vec![1; shape.len() - axis];
                along[0] = len;
                let is_a_block = (Expr::index(end.device().expect("it is of an array"), along)
                    % taps as u64)
                    .eq(0);
                Expr::select(is_a_block, &end, &end + start)
                    / in_default_mode(|| cast::<u64, V>(taps as u64))
            }
        })
    }
}

/// The images have rank 2, 3 or 4.
pub(super) fn by_scans<T: Pixel, U: Pixel>(
    source: ArrayView<'_, T>,
    scan: Scan,
    [down, across]: [usize; 2],
    border: Border,
) -> Result<Expr<'_, U>> {
    let rows = source.rank() / 4;
    if scan == Scan::Mean {
        return working!(W for T, U => {
            let running: Running<W> = |x, axis| x.cumsum_axis(axis);
            Ok(converted(scan.along(running, scan.along(running, source.cast(), rows, down, border)?, rows + 1, across, border)?))
        });
    }
    let border = match border {
        Border::Constant(value) => Border::Constant(in_default_mode(|| {
            cast(T::from_exact_clamped(Exact::F64(value)))
        })),
        other => other,
    };
    let running: Running<T> = match scan {
        Scan::Lowest => |x, axis| x.cummin_axis(axis),
        _ => |x, axis| x.cummax_axis(axis),
    };
    Ok(converted(scan.along(
        running,
        scan.along(running, source.expr(), rows, down, border)?,
        rows + 1,
        across,
        border,
    )?))
}
