//! Layouts that select or rearrange the elements of another.

use std::ops::{Bound, RangeBounds};

use super::{Layout, MAX_RANK, check_shape};
use crate::Result;
use crate::error::fail;

/// A derived layout, and the offset of its first element in the one it came from.
pub(crate) struct Shifted(pub(crate) isize, pub(crate) Layout);

impl From<Layout> for Shifted {
    fn from(layout: Layout) -> Self {
        Self(0, layout)
    }
}

impl Layout {
    /// Replaces `axis`, or removes it, and starts at its element `first`.
    fn with_axis(&self, axis: usize, first: usize, new: Option<(usize, isize)>) -> Shifted {
        let layout = Self::of_axes(
            self.axes()
                .take(axis)
                .chain(new)
                .chain(self.axes().skip(axis + 1)),
        );
        // An empty view stays where it was, so that its address is still inside the allocation.
        let offset = if layout.len == 0 {
            0
        } else {
            first as isize * self.strides[axis]
        };
        Shifted(offset, layout)
    }

    pub(crate) fn slice(&self, axis: usize, range: impl RangeBounds<usize>) -> Result<Shifted> {
        self.check_axis(axis)?;
        let extent = self.shape[axis];
        let start = match range.start_bound() {
            Bound::Included(&start) => start as u128,
            Bound::Excluded(&start) => start as u128 + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&end) => end as u128 + 1,
            Bound::Excluded(&end) => end as u128,
            Bound::Unbounded => extent as u128,
        };
        if start > end || end > extent as u128 {
            let shape = self.shape();
            fail!(
                OutOfBounds,
                "{start}..{end} is not a range within axis {axis} of shape {shape:?}"
            );
        }
        let new = ((end - start) as usize, self.strides[axis]);
        Ok(self.with_axis(axis, start as usize, Some(new)))
    }

    pub(crate) fn step(&self, axis: usize, step: usize) -> Result<Shifted> {
        self.check_axis(axis)?;
        if step == 0 {
            fail!(InvalidArgument, "the step along axis {axis} is 0");
        }
        let extent = self.shape[axis].div_ceil(step);
        let stride = if extent > 1 {
            self.strides[axis] * step as isize
        } else {
            0
        };
        Ok(self.with_axis(axis, 0, Some((extent, stride))))
    }

    pub(crate) fn flip(&self, axis: usize) -> Result<Shifted> {
        self.check_axis(axis)?;
        let extent = self.shape[axis];
        Ok(self.with_axis(
            axis,
            extent.saturating_sub(1),
            Some((extent, -self.strides[axis])),
        ))
    }

    pub(crate) fn index(&self, axis: usize, index: usize) -> Result<Shifted> {
        self.check_axis(axis)?;
        if index >= self.shape[axis] {
            fail!(
                OutOfBounds,
                "index {index} is outside axis {axis} of shape {:?}",
                self.shape()
            );
        }
        Ok(self.with_axis(axis, index, None))
    }

    /// The rank-0 layout of one element.
    pub(crate) fn element(&self, index: &[usize]) -> Result<Shifted> {
        let shape = self.shape();
        if index.len() != shape.len() || index.iter().zip(shape).any(|(i, extent)| i >= extent) {
            fail!(
                OutOfBounds,
                "there is no element {index:?} in shape {shape:?}"
            );
        }
        let offset = index
            .iter()
            .zip(self.strides)
            .map(|(&i, stride)| i as isize * stride)
            .sum();
        Ok(Shifted(offset, Self::of_axes([])))
    }

    /// The same shape with other strides, which must keep invariant 3.
    pub(crate) fn with_strides(&self, strides: &[isize]) -> Self {
        Self::of_axes(self.shape().iter().copied().zip(strides.iter().copied()))
    }

    pub(crate) fn transpose(&self) -> Self {
        Self::of_axes(self.axes().rev())
    }

    pub(crate) fn permute(&self, order: &[usize]) -> Result<Self> {
        if order.len() != self.rank() || !(0..self.rank()).all(|axis| order.contains(&axis)) {
            let shape = self.shape();
            fail!(
                InvalidArgument,
                "{order:?} does not name each axis of shape {shape:?} once"
            );
        }
        Ok(Self::of_axes(
            order
                .iter()
                .map(|&axis| (self.shape[axis], self.strides[axis])),
        ))
    }

    pub(crate) fn insert_axis(&self, axis: usize) -> Result<Self> {
        let shape = self.shape();
        if axis > self.rank() {
            fail!(
                OutOfBounds,
                "there is no place for an axis {axis} in shape {shape:?}"
            );
        }
        if self.rank() == MAX_RANK {
            fail!(
                TooLarge,
                "shape {shape:?} is at the limit of {MAX_RANK} axes"
            );
        }
        Ok(Self::of_axes(
            self.axes()
                .take(axis)
                .chain([(1, 0)])
                .chain(self.axes().skip(axis)),
        ))
    }

    /// Each run of `size` elements along `axis`, along a new last axis.
    pub(crate) fn windows(&self, axis: usize, size: usize) -> Result<Self> {
        self.check_axis(axis)?;
        let extent = self.shape[axis];
        if !(1..=extent).contains(&size) {
            fail!(
                OutOfBounds,
                "a window of {size} does not fit axis {axis} of shape {:?}: it takes 1 to {extent} elements",
                self.shape()
            );
        }
        let mut windows = self.insert_axis(self.rank())?;
        (windows.shape[axis], windows.shape[self.rank()]) = (extent - size + 1, size);
        windows.strides[self.rank()] = self.strides[axis];
        Self::strided(windows.shape(), windows.strides())
    }

    /// The last two axes as one, along which both advance.
    pub(crate) fn diagonal(&self) -> Result<Self> {
        let ([rows, columns], batch) = (self.matrix_shape()?, self.rank() - 2);
        let stride = self.strides[batch] + self.strides[batch + 1];
        let diagonal = (rows.min(columns), stride);
        Ok(Self::of_axes(self.axes().take(batch).chain([diagonal])))
    }

    /// The strides that repeat this layout over `shape`, if it broadcasts to that.
    #[inline]
    pub(crate) fn strides_over(&self, shape: &[usize]) -> Option<[isize; MAX_RANK]> {
        let added = shape.len().checked_sub(self.rank())?;
        let mut strides = [0; MAX_RANK];
        for (axis, (extent, stride)) in (added..).zip(self.axes()) {
            if extent != 1 && extent != shape[axis] {
                return None;
            }
            strides[axis] = stride;
        }
        Some(strides)
    }

    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        let Some(strides) = self.strides_over(shape) else {
            fail!(
                Shape,
                "shape {:?} does not broadcast to {shape:?}",
                self.shape()
            );
        };
        Ok(Self::of_axes(shape.iter().copied().zip(strides)))
    }
}
