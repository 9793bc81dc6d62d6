//! Which axes an operation runs along.

use std::fmt;

use smallvec::SmallVec;

use crate::error::fail;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::{Error, ErrorKind, Result};

pub(crate) trait List {
    fn list(&self) -> &[usize];

    /// Whether a new array keeps them, with extent 1.
    fn are_kept(&self) -> bool {
        false
    }
}

/// One axis, as a `usize`, or several, as an array or a slice. This trait is sealed.
///
/// The result of a reduction lacks them, unless they are in a [`Keep`], and their order does not matter.
/// A [transform](crate::Expr::fft) refuses `Keep`, and takes its axes from the last listed to the first.
/// That last one is the axis that [`rfft`](crate::Expr::rfft) halves.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an axis or a list of axes",
    note = "write `1`, `[0, 2]` or `Keep(1)`; axes are `usize`, so the last one is `x.rank() - 1` and not `-1`"
)]
pub trait Axes: List {}

/// Axes that the result of a reduction keeps with extent 1, so that it broadcasts against the input.
///
/// ```
/// use ironwarp::{Keep, prelude::*};
///
/// let x = Array::from_slice(&Device::best(), &[1.0f32, 3.0, 10.0, 20.0])?.into_shape([2, 2])?;
/// let centred = (&x - x.mean_axis(Keep(1))?).eval()?;
/// assert_eq!(centred.to_vec()?, [-1.0, 1.0, -5.0, 5.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[doc(alias = "keepdims")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Keep<A>(pub A);

impl<A: Axes> List for Keep<A> {
    fn list(&self) -> &[usize] {
        self.0.list()
    }

    fn are_kept(&self) -> bool {
        true
    }
}
impl<A: Axes> Axes for Keep<A> {}

impl List for usize {
    fn list(&self) -> &[usize] {
        std::slice::from_ref(self)
    }
}
impl Axes for usize {}

macro_rules! lists {
    ($([$($parameter:tt)*] $list:ty),*) => {$(
        impl<$($parameter)*> List for $list {
            fn list(&self) -> &[usize] {
                &self[..]
            }
        }
        impl<$($parameter)*> Axes for $list {}
    )*};
}
lists!([const N: usize] [usize; N], [const N: usize] &[usize; N], [] &[usize], [] Vec<usize>, [] &Vec<usize>);

type Shape = SmallVec<[usize; MAX_RANK]>;

/// Some axes of a shape, as a bit for each.
#[derive(Clone, Copy)]
pub(crate) struct AxisSet(u8);

impl AxisSet {
    /// With no `axes`, all.
    pub(crate) fn new(layout: &Layout, axes: Option<&[usize]>) -> Result<Self> {
        let Some(axes) = axes else {
            return Ok(Self(((1u32 << layout.rank()) - 1) as u8));
        };
        let mut set = Self(0);
        for &axis in axes {
            layout.check_axis(axis)?;
            if set.has(axis) {
                fail!(InvalidArgument, "axis {axis} is named twice in {axes:?}");
            }
            set.0 |= 1 << axis;
        }
        Ok(set)
    }

    pub(super) fn bits(self) -> u8 {
        self.0
    }

    pub(crate) fn has(self, axis: usize) -> bool {
        self.0 >> axis & 1 == 1
    }

    /// Each extent of `layout`, and whether its axis is one of these.
    fn extents(self, layout: &Layout) -> impl Iterator<Item = (usize, bool)> {
        layout
            .shape()
            .iter()
            .enumerate()
            .map(move |(axis, &extent)| (extent, self.has(axis)))
    }

    /// The elements along these axes.
    pub(super) fn len_in(self, layout: &Layout) -> usize {
        self.extents(layout)
            .filter_map(|(extent, has)| has.then_some(extent))
            .product()
    }

    /// The shape without these axes.
    pub(crate) fn removed(self, layout: &Layout) -> Shape {
        self.extents(layout)
            .filter_map(|(extent, has)| (!has).then_some(extent))
            .collect()
    }

    /// The packed layout of a reduction's result.
    pub(super) fn reduced(self, layout: &Layout, keeps: bool) -> Result<Layout> {
        Layout::packed(&if keeps {
            self.collapsed(layout)
        } else {
            self.removed(layout)
        })
    }

    /// Refuses an output unless it lacks these axes of `layout`, or has them with extent 1.
    #[inline]
    pub(super) fn check_reduced(self, layout: &Layout, out: &Layout) -> Result<()> {
        let (reduced, shape) = (self.removed(layout), out.shape());
        if shape != &*reduced && shape != &*self.collapsed(layout) {
            fail!(
                Shape,
                "reducing shape {:?} along {self} gives {reduced:?}, but the output has {shape:?}",
                layout.shape()
            );
        }
        Ok(())
    }

    /// The error of a reduction that has no result for no elements.
    #[cold]
    pub(super) fn has_no_elements(self, layout: &Layout) -> Error {
        let cause = format_args!(
            "there are no elements along {self} of shape {:?}",
            layout.shape()
        );
        Error::new(ErrorKind::Shape, cause)
    }

    /// The shape with extent 1 along these axes.
    pub(crate) fn collapsed(self, layout: &Layout) -> Shape {
        self.extents(layout)
            .map(|(extent, has)| if has { 1 } else { extent })
            .collect()
    }
}

impl fmt::Display for AxisSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "axes {:?}",
            (0..MAX_RANK)
                .filter(|&axis| self.has(axis))
                .collect::<Vec<_>>()
        )
    }
}
