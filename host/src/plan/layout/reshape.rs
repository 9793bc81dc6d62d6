//! A new shape for the same elements, without moving them.

use super::{Layout, MAX_RANK};
use crate::Result;
use crate::error::fail;

impl Layout {
    pub(crate) fn reshape(&self, shape: &[usize]) -> Result<Self> {
        let packed = Self::packed(shape)?;
        if packed.len != self.len {
            fail!(
                Shape,
                "shape {:?} has {} elements, but {shape:?} has {}",
                self.shape(),
                self.len,
                packed.len
            );
        }
        if self.contiguous {
            return Ok(packed);
        }
        let Some(strides) = self.strides_for(shape) else {
            fail!(
                Shape,
                "{self:?} can't be viewed as {shape:?}; copy it first with `to_array`"
            );
        };
        Ok(Self::of_axes(shape.iter().copied().zip(strides)))
    }

    /// Deals evenly spaced runs of elements out to the new axes, from the last one. A new axis
    /// may take in several old ones, if they continue each other.
    fn strides_for(&self, shape: &[usize]) -> Option<[isize; MAX_RANK]> {
        let mut old = self.axes().rev().filter(|&(extent, _)| extent > 1);
        let mut strides = [0; MAX_RANK];
        let (mut run, mut step) = (1, 0);
        for (axis, &extent) in shape.iter().enumerate().rev() {
            while run % extent != 0 {
                let (next_extent, next_stride) = old.next()?;
                if run == 1 {
                    step = next_stride;
                } else if next_stride != step.checked_mul(run as isize)? {
                    return None;
                }
                run *= next_extent;
            }
            strides[axis] = step;
            run /= extent;
            step = step.wrapping_mul(extent as isize);
        }
        Some(strides)
    }
}
