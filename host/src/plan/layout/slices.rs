//! Several axes sliced at once, as `s!` describes them.

use std::ops::Bound;

use smallvec::SmallVec;

use super::{Layout, MAX_RANK, Shifted, check_rank};
use crate::Result;
use crate::error::fail;

/// What becomes of one axis. A negative position counts from the end.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Pick {
    Index(i128),
    /// A negative step goes through the same range from its end.
    Range {
        start: i128,
        end: Bound<i128>,
        step: i128,
    },
    NewAxis,
}

impl Layout {
    /// Each of `picks` but a new axis takes the next axis. Those that are left stay whole.
    pub(crate) fn pick(&self, picks: &[Pick]) -> Result<Shifted> {
        let mut axes = SmallVec::<[(usize, isize); MAX_RANK]>::new();
        let (mut axis, mut offset) = (0, 0);
        for &pick in picks {
            let (first, kept) = match pick {
                Pick::NewAxis => {
                    axes.push((1, 0));
                    continue;
                }
                Pick::Index(index) => (self.position(axis, "index", index, 1)?, None),
                Pick::Range { start, end, step } => {
                    let (first, new) = self.stepped_range(axis, start, end, step)?;
                    (first, Some(new))
                }
            };
            axes.extend(kept);
            offset += first as isize * self.strides[axis];
            axis += 1;
        }
        axes.extend(self.axes().skip(axis));
        check_rank(axes.len())?;
        let layout = Self::of_axes(axes);
        Ok(Shifted(if layout.len == 0 { 0 } else { offset }, layout))
    }

    /// The place that `given` names along `axis`, with at least `room` elements from it on.
    fn position(&self, axis: usize, role: &str, given: i128, room: i128) -> Result<usize> {
        self.check_axis(axis)?;
        let extent = self.shape[axis] as i128;
        let position = if given < 0 { given + extent } else { given };
        if position < 0 || position + room > extent {
            fail!(
                OutOfBounds,
                "{role} {given} is outside axis {axis} of shape {:?}, which has {extent} elements",
                self.shape()
            );
        }
        Ok(position as usize)
    }

    /// The first element, and the new extent and stride.
    fn stepped_range(
        &self,
        axis: usize,
        start: i128,
        end: Bound<i128>,
        step: i128,
    ) -> Result<(usize, (usize, isize))> {
        let start = self.position(axis, "the start", start, 0)?;
        let end = match end {
            Bound::Included(last) => self.position(axis, "the inclusive end", last, 1)? + 1,
            Bound::Excluded(end) => self.position(axis, "the end", end, 0)?,
            Bound::Unbounded => self.shape[axis],
        };
        if step == 0 {
            fail!(
                InvalidArgument,
                "the step along axis {axis} of shape {:?} is 0",
                self.shape()
            );
        }
        let extent = (end.saturating_sub(start)).div_ceil(step.unsigned_abs() as usize);
        let first = match extent {
            0 => 0,
            _ if step < 0 => end - 1,
            _ => start,
        };
        let step = if extent > 1 { step as isize } else { 0 };
        Ok((first, (extent, self.strides[axis] * step)))
    }
}
