//! Shapes and strides.
//!
//! Every [`Layout`] keeps these invariants, which are checked once, when it is made:
//!
//! 1. Its rank is at most [`MAX_RANK`].
//! 2. The product of its non-zero extents fits in an `isize`.
//! 3. An axis of extent 1 has stride 0, and so has every axis of an empty layout. So every stride
//!    spans real memory, and sums of them can't overflow.

mod derive;
mod labels;
mod reshape;
mod slices;

use std::fmt;
use std::hash::{Hash, Hasher};

pub(crate) use derive::Shifted;
pub(crate) use labels::Labels;
pub(crate) use slices::Pick;

use crate::Result;
use crate::error::fail;

/// The most axes that an array can have. A later release may raise it.
pub const MAX_RANK: usize = 8;

/// Where the elements of an array lie, in elements from the first one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Layout {
    len: usize,
    rank: u8,
    contiguous: bool,
    shape: [usize; MAX_RANK],
    strides: [isize; MAX_RANK],
}

// In few words, as formulas are looked up by their layouts.
impl Hash for Layout {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.rank.hash(state);
        self.axes().for_each(|axis| axis.hash(state));
    }
}

impl Layout {
    /// The row-major layout of `shape`.
    pub(crate) fn packed(shape: &[usize]) -> Result<Self> {
        check_shape(shape)?;
        let mut strides = [0; MAX_RANK];
        let mut stride = 1;
        for (axis, &extent) in shape.iter().enumerate().rev() {
            strides[axis] = stride;
            stride *= extent as isize;
        }
        Ok(Self::of_axes(shape.iter().copied().zip(strides)))
    }

    /// The layout of a slice.
    #[inline]
    pub(crate) fn vector(len: usize) -> Self {
        let (mut shape, mut strides) = ([1; MAX_RANK], [0; MAX_RANK]);
        (shape[0], strides[0]) = (len, isize::from(len > 1));
        Self {
            len,
            rank: 1,
            contiguous: true,
            shape,
            strides,
        }
    }

    /// A layout whose first element is at `offset` in a slice of `available` elements, all of
    /// whose elements lie in that slice.
    pub(crate) fn inside(
        available: usize,
        offset: usize,
        shape: &[usize],
        strides: &[isize],
    ) -> Result<Self> {
        let layout = Self::strided(shape, strides)?;
        let (below, above) = layout.reach();
        let (first, last) = (offset as i128 + below, offset as i128 + above);
        let end = if layout.len == 0 { last } else { last + 1 };
        if first < 0 || end > available as i128 {
            fail!(
                OutOfBounds,
                "offset {offset}, shape {shape:?} and strides {strides:?} reach index {}, \
                 outside a slice of length {available}",
                if first < 0 { first } else { last },
            );
        }
        Ok(layout)
    }

    /// The caller checks that its [`reach`](Self::reach) is real memory, for invariant 3.
    pub(crate) fn strided(shape: &[usize], strides: &[isize]) -> Result<Self> {
        check_shape(shape)?;
        if shape.len() != strides.len() {
            fail!(
                Shape,
                "shape {shape:?} and strides {strides:?} differ in length"
            );
        }
        Ok(Self::of_axes(
            shape.iter().copied().zip(strides.iter().copied()),
        ))
    }

    /// From `(extent, stride)` pairs that keep invariants 1 and 2.
    fn of_axes(axes: impl IntoIterator<Item = (usize, isize)>) -> Self {
        let (mut shape, mut strides) = ([1; MAX_RANK], [0; MAX_RANK]);
        let (mut rank, mut len) = (0, 1);
        for (extent, stride) in axes {
            shape[rank] = extent;
            strides[rank] = if extent == 1 { 0 } else { stride };
            len *= extent;
            rank += 1;
        }
        let mut contiguous = true;
        if len == 0 {
            strides = [0; MAX_RANK];
        } else {
            let mut packed = 1;
            for axis in (0..rank).rev() {
                contiguous &= shape[axis] == 1 || strides[axis] == packed;
                packed *= shape[axis] as isize;
            }
        }
        Self {
            len,
            rank: rank as u8,
            contiguous,
            shape,
            strides,
        }
    }

    #[inline]
    pub(crate) fn rank(&self) -> usize {
        self.rank.into()
    }

    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(crate) fn shape(&self) -> &[usize] {
        &self.shape[..self.rank()]
    }

    #[inline]
    pub(crate) fn strides(&self) -> &[isize] {
        &self.strides[..self.rank()]
    }

    /// Whether the elements are in row-major order with no gaps.
    #[inline]
    pub(crate) fn is_contiguous(&self) -> bool {
        self.contiguous
    }

    /// Compares without a call to `memcmp`, which would show in the time of a small operation.
    #[inline]
    pub(crate) fn has_shape_of(&self, other: &Self) -> bool {
        let same = |axis: usize| self.shape[axis] == other.shape[axis];
        let rank = self.rank();
        // With the others and the length, the last extent follows, unless they are empty.
        (self.len, self.rank) == (other.len, other.rank)
            && (rank <= 1
                || same(0) && same(1) && (rank <= 3 && self.len > 0 || (2..rank).all(same)))
    }

    /// The `(extent, stride)` of each axis.
    pub(crate) fn axes(&self) -> impl DoubleEndedIterator<Item = (usize, isize)> + Clone + '_ {
        self.shape()
            .iter()
            .copied()
            .zip(self.strides().iter().copied())
    }

    /// The lowest and the highest offset of any element.
    pub(crate) fn reach(&self) -> (i128, i128) {
        self.axes()
            .fold((0, 0), |(below, above), (extent, stride)| {
                let span = (extent as i128 - 1) * stride as i128;
                (below + span.min(0), above + span.max(0))
            })
    }

    /// Refuses a layout unless each axis steps past all that the finer ones cover.
    pub(crate) fn check_distinct(&self) -> Result<()> {
        let mut axes = [(0, 1); MAX_RANK];
        for (slot, (extent, stride)) in axes.iter_mut().zip(self.axes()) {
            *slot = (stride.unsigned_abs(), extent);
        }
        axes.sort_unstable();
        let mut covered = 0;
        for (stride, extent) in axes
            .into_iter()
            .filter(|&(_, extent)| extent > 1 && self.len > 0)
        {
            if stride <= covered {
                fail!(
                    InvalidArgument,
                    "{self:?} overlaps itself or interleaves its axes, which a mutable view must not"
                );
            }
            covered += stride * (extent - 1);
        }
        Ok(())
    }

    /// The extents of the last two axes.
    pub(crate) fn matrix_shape(&self) -> Result<[usize; 2]> {
        let Some(&last) = self.shape().last_chunk() else {
            fail!(Shape, "shape {:?} has fewer than two axes", self.shape());
        };
        Ok(last)
    }

    pub(crate) fn check_axis(&self, axis: usize) -> Result<()> {
        if axis >= self.rank() {
            fail!(
                OutOfBounds,
                "there is no axis {axis} in shape {:?}",
                self.shape()
            );
        }
        Ok(())
    }
}

impl fmt::Debug for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "shape {:?} with strides {:?}",
            self.shape(),
            self.strides()
        )
    }
}

#[inline]
fn check_rank(rank: usize) -> Result<()> {
    if rank > MAX_RANK {
        fail!(
            TooLarge,
            "a shape of {rank} axes is past the limit of {MAX_RANK}"
        );
    }
    Ok(())
}

fn check_shape(shape: &[usize]) -> Result<()> {
    check_rank(shape.len())?;
    let len = shape
        .iter()
        .try_fold(1usize, |len, &extent| len.checked_mul(extent.max(1)));
    if len.is_none_or(|len| isize::try_from(len).is_err()) {
        fail!(TooLarge, "the size of shape {shape:?} overflows");
    }
    Ok(())
}

/// The packed layout of the shape that all of `shapes` broadcast to, by NumPy's rules.
pub(crate) fn broadcast_together<'s>(shapes: impl Iterator<Item = &'s [usize]>) -> Result<Layout> {
    let mut joint = [1; MAX_RANK];
    let mut decided_by: [&[usize]; MAX_RANK] = [&[]; MAX_RANK];
    let mut rank = 0;
    for shape in shapes {
        rank = rank.max(shape.len());
        for (axis, &extent) in (MAX_RANK - shape.len()..).zip(shape) {
            if joint[axis] == 1 {
                (joint[axis], decided_by[axis]) = (extent, shape);
            } else if extent != 1 && extent != joint[axis] {
                fail!(
                    Shape,
                    "shapes {:?} and {shape:?} do not broadcast",
                    decided_by[axis]
                );
            }
        }
    }
    Layout::packed(&joint[MAX_RANK - rank..])
}
