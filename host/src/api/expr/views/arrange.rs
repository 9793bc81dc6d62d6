//! The views that arrays have too, which select or rearrange elements.

use std::ops::RangeBounds;

use super::Mapping;
use super::places::{Place, Sum};
use crate::api::array::Slicing;
use crate::api::expr::Expr;
use crate::api::expr::node::Node;
use crate::error::{during, fail};
use crate::plan::layout::{Layout, MAX_RANK, Shifted};
use crate::{Result, Storable};

/// The coordinates in `operand` of each element of a view of `shape`. Each is the offset that the
/// view would have in an array whose only stride is a 1 along that axis.
fn coordinates(
    operand: &Layout,
    shape: &[usize],
    derive: &dyn Fn(&Layout) -> Result<Shifted>,
) -> Result<Place> {
    let coordinate = |axis: usize| {
        let unit: [isize; MAX_RANK] = std::array::from_fn(|other| isize::from(other == axis));
        let Shifted(start, view) = derive(&operand.with_strides(&unit))?;
        // `derive` asks the caller's `RangeBounds` or `AsRef` anew, and with another shape these
        // coordinates could leave the operand.
        if view.shape() != shape {
            fail!(
                InvalidArgument,
                "the argument gave shape {shape:?}, and then {:?}",
                view.shape()
            );
        }
        let steps = view.strides().iter().copied().enumerate();
        let parts = steps.filter(|&(_, step)| step != 0).collect();
        Ok(Sum { start, parts })
    };
    (0..operand.rank()).map(coordinate).collect()
}

/// Declares views that do to a formula what `Layout` does to an array.
macro_rules! strided {
    ($($(#[$doc:meta])* fn $name:ident($($argument:ident: $kind:ty),*) = $derive:expr;)*) => {$(
        $(#[$doc])*
        #[doc = ""]
        #[doc = concat!("The lazy form of [`Array::", stringify!($name), "`](crate::Array::", stringify!($name), ").")]
        pub fn $name(&self, $($argument: $kind),*) -> Result<Self> {
            during(stringify!($name), || self.derived($derive))
        }
    )*};
}

impl<T: Storable> Expr<'_, T> {
    fn derived<D: Into<Shifted>>(&self, derive: impl Fn(&Layout) -> Result<D>) -> Result<Self> {
        let derive = |layout: &Layout| derive(layout).map(D::into);
        if let Node::View(array) | Node::Owned(array, _) = &*self.node {
            return Ok(Self::new(self.node.with_layout(derive(&array.layout)?)));
        }
        let operand = self.layout()?;
        let Shifted(_, view) = derive(&operand)?;
        let mapping = Mapping::Strided(coordinates(&operand, view.shape(), &derive)?);
        self.viewed(operand, view.shape(), mapping, T::default())
    }

    strided! {
        /// A range of the first axis, or what [`s!`](crate::s) describes.
        ///
        /// Like every view of a formula, it computes nothing, and joins the pass that uses it. An
        /// element that several views need is computed once for each element of the result.
        ///
        /// ```
        /// use ironwarp::{prelude::*, s};
        ///
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 4, 8])?;
        /// let squares = x.square();
        /// let rises = squares.slice(s![1..])? - squares.slice(s![..-1])?;
        /// assert_eq!(rises.eval()?.to_vec()?, [3, 12, 48]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        fn slice(slices: impl Slicing) = |layout| slices.select(layout);
        fn slice_axis(axis: usize, range: impl RangeBounds<usize>) =
            |layout| layout.slice(axis, (range.start_bound(), range.end_bound()));
        fn step_axis(axis: usize, step: usize) = |layout| layout.step(axis, step);
        fn flip(axis: usize) = |layout| layout.flip(axis);
        fn index_axis(axis: usize, index: usize) = |layout| layout.index(axis, index);
        fn permute(order: impl AsRef<[usize]>) = |layout| layout.permute(order.as_ref());
        fn insert_axis(axis: usize) = |layout| layout.insert_axis(axis);
        fn broadcast(shape: impl AsRef<[usize]>) = |layout| layout.broadcast(shape.as_ref());
        fn windows(axis: usize, size: usize) = |layout| layout.windows(axis, size);
        fn diagonal() = Layout::diagonal;
    }

    /// The axes in reverse order: the transpose of a matrix.
    pub fn t(&self) -> Self {
        (self.derived(|layout| Ok(layout.transpose()))).unwrap_or_else(Self::invalid)
    }

    /// The same elements, in the same row-major order, under another shape. Unlike an array's
    /// [`reshape`](crate::Array::reshape), it takes any strides.
    pub fn reshape(&self, shape: impl AsRef<[usize]>) -> Result<Self> {
        let shape = shape.as_ref();
        during("reshape", || {
            if let Node::View(array) | Node::Owned(array, _) = &*self.node
                && let Ok(layout) = array.layout.reshape(shape)
            {
                return Ok(Self::new(self.node.with_layout(layout)));
            }
            let operand = self.layout()?;
            operand.reshape(shape)?;
            self.viewed(operand, shape, Mapping::Reshaped, T::default())
        })
    }
}
