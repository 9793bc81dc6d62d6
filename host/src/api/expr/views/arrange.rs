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

/// Declares views that do to a formula what `Layout` does to an array. The braces hold the end of an example.
macro_rules! strided {
    ($(
        $(#[$doc:meta])*
        fn $name:ident($($argument:ident: $kind:ty),*) = $derive:expr, { $($example:literal)* }
    )*) => {$(
        $(#[$doc])*
        #[doc = ""]
        #[doc = concat!("The lazy form of [`Array::", stringify!($name), "`](crate::Array::", stringify!($name), ").")]
        ///
        /// ```
        /// # use ironwarp::{prelude::*, s};
        /// let x = Array::arange(&Device::best(), 0, 6, 1)?.into_shape([2, 3])?;
        /// let squares = x.square(); // [[0, 1, 4], [9, 16, 25]]
        $(#[doc = $example])*
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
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
        fn slice(slices: impl Slicing) = |layout| slices.select(layout), {
            "let rises = squares.slice(s![.., 1..])? - squares.slice(s![.., ..-1])?;"
            "assert_eq!(rises.eval()?.to_vec()?, [1, 3, 7, 9]);"
        }
        fn slice_axis(axis: usize, range: impl RangeBounds<usize>) =
            |layout| layout.slice(axis, (range.start_bound(), range.end_bound())), {
            "assert_eq!(squares.slice_axis(1, 1..)?.eval()?.to_vec()?, [1, 4, 16, 25]);"
        }
        fn step_axis(axis: usize, step: usize) = |layout| layout.step(axis, step), {
            "assert_eq!(squares.step_axis(1, 2)?.eval()?.to_vec()?, [0, 4, 9, 25]);"
        }
        fn flip(axis: usize) = |layout| layout.flip(axis), {
            "assert_eq!(squares.flip(1)?.eval()?.to_vec()?, [4, 1, 0, 25, 16, 9]);"
        }
        fn index_axis(axis: usize, index: usize) = |layout| layout.index(axis, index), {
            "assert_eq!(squares.index_axis(1, 2)?.eval()?.to_vec()?, [4, 25]);"
        }
        fn permute(order: impl AsRef<[usize]>) = |layout| layout.permute(order.as_ref()), {
            "assert_eq!(squares.permute([1, 0])?.eval()?.to_vec()?, [0, 9, 1, 16, 4, 25]);"
        }
        fn insert_axis(axis: usize) = |layout| layout.insert_axis(axis), {
            "assert_eq!(squares.insert_axis(1)?.shape()?, [2, 1, 3]);"
        }
        fn broadcast(shape: impl AsRef<[usize]>) = |layout| layout.broadcast(shape.as_ref()), {
            "assert_eq!(squares.broadcast([10, 2, 3])?.eq(25).count()?, 10);"
        }
        fn windows(axis: usize, size: usize) = |layout| layout.windows(axis, size), {
            "assert_eq!(squares.windows(1, 2)?.eval()?.to_vec()?, [0, 1, 1, 4, 9, 16, 16, 25]);"
        }
        fn diagonal() = Layout::diagonal, {
            "assert_eq!(squares.diagonal()?.eval()?.to_vec()?, [0, 16]);"
        }
    }

    /// The axes in reverse order: the transpose of a matrix.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let x = Array::arange(&Device::best(), 0, 6, 1)?.into_shape([2, 3])?;
    /// let squares = x.square(); // [[0, 1, 4], [9, 16, 25]]
    /// assert_eq!(squares.t().eval()?.to_vec()?, [0, 9, 1, 16, 4, 25]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    pub fn t(&self) -> Self {
        (self.derived(|layout| Ok(layout.transpose()))).unwrap_or_else(Self::invalid)
    }

    /// The same elements, in the same row-major order, under another shape. Unlike an array's
    /// [`reshape`](crate::Array::reshape), it takes any strides.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
    /// assert!(x.t().reshape([4]).is_err());
    /// assert_eq!(x.t().expr().reshape([4])?.eval()?.to_vec()?, [1, 3, 2, 4]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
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
