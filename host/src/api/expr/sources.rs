//! Expressions that read no memory: indices and random numbers.

use ironwarp_kernels::functions::{Normal, NormalDraw, Uniform};

use super::{Expr, IntoExpr, Node};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::{Device, Float, Result};

impl Expr<'static, u64> {
    fn counter(device: &Device, layout: Result<Layout>) -> Self {
        Self::new(layout.map_or_else(Node::Invalid, |layout| Node::counter(device, layout)))
    }

    /// Each element's position in the row-major order of `shape`.
    pub fn index(device: &Device, shape: impl AsRef<[usize]>) -> Self {
        Self::counter(device, Layout::packed(shape.as_ref()))
    }

    /// Each element's coordinate along `axis` of `shape`.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let rows = Expr::axis_index(&Device::best(), [2, 3], 0);
    /// assert_eq!(rows.eval()?.to_vec()?, [0, 0, 0, 1, 1, 1]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn axis_index(device: &Device, shape: impl AsRef<[usize]>, axis: usize) -> Self {
        let layout = |shape: &[usize]| {
            Layout::packed(shape)?.check_axis(axis)?;
            let mut line = vec![1; shape.len()];
            line[axis] = shape[axis];
            Layout::packed(&line)?.broadcast(shape)
        };
        Self::counter(device, layout(shape.as_ref()))
    }
}

impl<'a> Expr<'a, u64> {
    /// `start + i * step` for `i` below `len`, along an axis that has `trailing` more after it.
    ///
    /// It is for addresses in `memory`, and counts as reading it: that decides the device, and
    /// orders the pass after writes on other streams.
    pub(crate) fn ramp(
        memory: Strided<'a>,
        (start, step): (usize, isize),
        len: usize,
        trailing: usize,
    ) -> Self {
        // SAFETY: the storage is valid for `'a`, and so while the expression can be used.
        let node = |ramp: Strided<'_>| unsafe { Node::view(&ramp) };
        Self::new(
            memory
                .ramp((start, step), len, trailing)
                .map_or_else(Node::Invalid, node),
        )
    }
}

impl<T: Float> Expr<'static, T> {
    /// Random numbers, uniform on `[0, 1)`.
    ///
    /// Each is a function of `seed` and its [`index`](Expr::index) alone (Philox4x32-10), so it is
    /// the same on every device and in every run. Use another seed for other numbers.
    pub fn uniform(device: &Device, shape: impl AsRef<[usize]>, seed: u64) -> Self {
        let index = || Expr::index(device, shape.as_ref());
        seed.into_expr().ternary::<Uniform<T>>(index(), index())
    }

    /// Random numbers from the standard normal distribution, repeatable as for
    /// [`uniform`](Self::uniform).
    pub fn normal(device: &Device, shape: impl AsRef<[usize]>, seed: u64) -> Self {
        let index = || Expr::index(device, shape.as_ref());
        let own = index();
        let draw = seed.into_expr().ternary::<NormalDraw<T>>(index(), &own);
        draw.binary::<Normal<T>>(own)
    }
}
