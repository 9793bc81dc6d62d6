//! The tables of transforms. Each is a formula's result, so it has the same bits on every device.

use std::f64::consts::FRAC_PI_2;
use std::panic::RefUnwindSafe;

use crate::dispatch::constants;
use crate::plan::layout::Layout;
use crate::plan::transform::Steps;
use crate::{Array, Complex, Component, Device, Expr, Result, Storable, assign_all};

/// Up to this size the CPU computes a table, which is quicker than to compile kernels for it.
const MOST_ON_CPU: usize = 1 << 22;

/// The first elements of the vector that `make` gives for `size`, in the packed `layout`.
pub(super) fn kept<'a, T: Storable>(
    (name, size): (&'static str, usize),
    layout: Layout,
    make: impl Fn(&Device) -> Result<Array<T>> + Send + Sync + RefUnwindSafe + 'static,
) -> Expr<'a, T> {
    Expr::made(layout, move |device| {
        let storage = constants::get(device, (name, T::DTYPE, size), &|home| {
            let (elements, storage) = match make(&if size <= MOST_ON_CPU {
                Device::cpu()
            } else {
                home.clone()
            })? {
                table if table.device() == home => table.into_parts(),
                table => table.to_device(home)?.into_parts(),
            };
            Ok((storage, elements.layout.len() * size_of::<T>()))
        })?;
        // SAFETY: a table is never written, and every layout that is asked for is within it.
        Ok(unsafe { Expr::sharing(storage, layout) })
    })
}

/// `e^(-2πi * power / order)`, for powers below the order. The angle is first reduced to an eighth of a turn.
pub(super) fn roots<P: Component>(
    powers: Expr<'static, u64>,
    order: usize,
) -> Expr<'static, Complex<P>> {
    let (fourfold, order) = (powers * 4, order as u64);
    let quarters = (&fourfold + order / 2) / order;
    let rest = (fourfold - &quarters * order).cast::<i64>().cast::<f64>();
    let angle = rest / order as f64 * FRAC_PI_2;
    let (cos, sin, is_odd) = (angle.clone().cos(), angle.sin(), (&quarters & 1).eq(1));
    let (re, im) = (
        Expr::select(&is_odd, -&sin, &cos),
        Expr::select(is_odd, -cos, -sin),
    );
    let sign = Expr::<f64>::select((quarters & 2).eq(2), -1.0, 1.0);
    Expr::complex(re, im).scale(sign).cast()
}

/// The tables of all `steps`. They are much shorter than a long line, so the CPU computes them for any size.
pub(super) fn twiddles<'a, P: Component>(steps: &Steps) -> Expr<'a, P> {
    let (steps, len) = (steps.clone(), steps.table_len());
    kept(("twiddles", steps.len()), Layout::vector(len), move |_| {
        let cpu = Device::cpu();
        let mut all = Array::<P>::zeros(&cpu, [len])?;
        for step in steps.list() {
            let mut stride = 1;
            for (nth, table) in step.tables.into_iter().flatten().enumerate() {
                let (rows, columns) = (step.radix - 1, table.columns);
                let [row, column] =
                    [0, 1].map(|axis| Expr::axis_index(&cpu, [rows, columns], axis));
                let roots = roots::<P>((row + 1) * column * stride, step.radix * step.rest);
                let own = all.slice_mut(table.start..table.start + 2 * rows * columns)?;
                let parts = match nth {
                    0 => own.reshape_mut([2, rows, columns])?,
                    _ => own.reshape_mut([columns, rows, 2])?.t_mut(),
                };
                assign_all(parts.split_at_mut(0, 1)?, (roots.clone().re(), roots.im()))?;
                stride = columns as u64;
            }
        }
        Ok(all)
    })
}
