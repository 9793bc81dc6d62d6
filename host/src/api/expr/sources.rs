//! Expressions that read no memory: indices and random numbers.

use std::ops::{Bound, RangeBounds};

use ironwarp_kernels::functions::{Normal, NormalDraw, Uniform, UpTo};
use ironwarp_kernels::scalar::cast;

use super::{Expr, Node, Operand};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::{Device, Error, ErrorKind, Float, Integer, Result};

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
        Self::uniform_from(device, shape, seed)
    }

    /// Random numbers from the standard normal distribution, repeatable as for
    /// [`uniform`](Self::uniform).
    pub fn normal(device: &Device, shape: impl AsRef<[usize]>, seed: u64) -> Self {
        Self::normal_from(device, shape, seed)
    }
}

impl<'a, T: Float> Expr<'a, T> {
    /// [`uniform`](Self::uniform), with a seed that may come from an array or a formula, and so differ
    /// between the replays of a [`Graph`](crate::Graph). It broadcasts with `shape`.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let device = Device::best();
    /// let seed = Array::full(&device, [], 7u64)?;
    /// let drawn = Expr::<f32>::uniform_from(&device, [4], &seed + 1).eval()?;
    /// assert_eq!(drawn.to_vec()?, Expr::<f32>::uniform(&device, [4], 8).eval()?.to_vec()?);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn uniform_from(
        device: &Device,
        shape: impl AsRef<[usize]>,
        seed: impl Operand<'a, u64>,
    ) -> Self {
        let index = || Expr::index(device, shape.as_ref());
        seed.into_formula().ternary::<Uniform<T>>(index(), index())
    }

    /// [`normal`](Self::normal), with a seed as for [`uniform_from`](Self::uniform_from).
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let seed = Array::full(&Device::best(), [], 7u64)?;
    /// let drawn = Expr::<f32>::normal_from(seed.device(), [4], &seed).eval()?;
    /// assert_eq!(drawn.to_vec()?, Expr::<f32>::normal(seed.device(), [4], 7).eval()?.to_vec()?);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn normal_from(
        device: &Device,
        shape: impl AsRef<[usize]>,
        seed: impl Operand<'a, u64>,
    ) -> Self {
        let index = || Expr::index(device, shape.as_ref());
        let own = index();
        let draw = seed.into_formula().ternary::<NormalDraw<T>>(index(), &own);
        draw.binary::<Normal<T>>(own)
    }
}

impl<'a, T: Integer> Expr<'a, T> {
    /// Random integers, uniform in `range`, with a seed as for [`uniform_from`](Self::uniform_from).
    ///
    /// Each value's probability is off by less than 2^-128. Evaluation reports an empty range.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let dice = Expr::<u8>::integers(&Device::best(), [1000], 1..=6, 7);
    /// assert_eq!((dice.clone().min()?, dice.max()?), (Some(1), Some(6)));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "randint")]
    pub fn integers(
        device: &Device,
        shape: impl AsRef<[usize]>,
        range: impl RangeBounds<T>,
        seed: impl Operand<'a, u64>,
    ) -> Self {
        let wide = |value: T| match value < T::default() {
            true => i128::from(cast::<T, i64>(value)),
            false => i128::from(cast::<T, u64>(value)),
        };
        let included = |bound: Bound<&T>, inward: i128, end: T| match bound {
            Bound::Included(&value) => wide(value),
            Bound::Excluded(&value) => wide(value) + inward,
            Bound::Unbounded => wide(end),
        };
        let low = included(range.start_bound(), 1, T::BOTTOM);
        let high = included(range.end_bound(), -1, !T::BOTTOM);
        if low > high {
            let cause =
                format_args!("the range is empty: it starts at {low}, and ends with {high}");
            return Self::invalid(Error::new(ErrorKind::InvalidArgument, cause));
        }
        let index = Expr::index(device, shape);
        let above = seed
            .into_formula()
            .ternary::<UpTo<u64>>(index, (high - low) as u64);
        (above + low as u64).cast()
    }
}
