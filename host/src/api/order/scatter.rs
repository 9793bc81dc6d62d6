//! Scatters: the inverses of gathers.

use ironwarp_kernels::ops::order::Update;

use super::indices::Indices;
use super::packed::{Packed, items};
use super::segments::{Check, Destinations, Tallying};
use crate::api::array::output;
use crate::api::reduce::check_indices;
use crate::dispatch::capture;
use crate::dispatch::job::check_same_device;
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::Source;
use crate::plan::layout::{Layout, broadcast_together};
use crate::plan::order::{Items, index_size};
use crate::{
    Array, ArrayView, ArrayViewMut, Element, Expr, Integer, Numeric, Operand, Result, Storable,
};

/// Which elements the indices name.
#[derive(Clone, Copy)]
struct Scatter {
    axis: usize,
    /// Whether the indices have the output's axes. Otherwise theirs replace `axis`.
    is_along: bool,
}

impl Scatter {
    /// The packed layout of the values.
    fn layout(self, out: &Layout, indices: &Layout) -> Result<Layout> {
        let (axis, shape, of_indices) = (self.axis, out.shape(), indices.shape());
        out.check_axis(axis)?;
        let with = |middle: &[usize]| [&shape[..axis], middle, &shape[axis + 1..]].concat();
        if !self.is_along {
            return Layout::packed(&with(of_indices));
        }
        match broadcast_together([&with(&[1]), of_indices].into_iter()) {
            Ok(layout)
                if indices.rank() == out.rank() && layout.shape() == with(&[of_indices[axis]]) =>
            {
                Ok(layout)
            }
            _ => fail!(
                Shape,
                "the indices have shape {of_indices:?}, but need the rank of {shape:?}, and to broadcast to it \
                 except along axis {axis}"
            ),
        }
    }

    /// Each value's destination, as a distance from the output's lowest element.
    fn distances<'a>(
        self,
        out: &Strided<'a>,
        values: &Layout,
        indices: &Indices<'a>,
    ) -> Result<Expr<'a, u64>> {
        let (shape, (lowest, highest)) = (out.layout.shape(), out.layout.reach());
        let (mut strides, mut index) = (out.layout.strides().to_vec(), indices.wide.clone());
        let stride = strides[self.axis];
        strides.splice(
            self.axis..=self.axis,
            vec![0; values.rank() + 1 - shape.len()],
        );
        if !self.is_along {
            let rank = indices.view().layout.rank();
            for _ in self.axis + 1..shape.len() {
                index = index.insert_axis(rank)?;
            }
        }
        let starts = Strided {
            address: -lowest as usize,
            source: Source::Counter,
            layout: values.with_strides(&strides),
            ..*out
        };
        let distance = index
            .clone()
            .mul_add(stride as u64, ArrayView::<u64>::new(starts));
        Ok(Expr::select(
            index.lt(shape[self.axis] as u64),
            distance,
            (highest - lowest + 1) as u64,
        ))
    }

    /// `tallying` is for the parts of `T`, which `out` holds.
    fn run<T: Storable, I: Integer>(
        self,
        tallying: Tallying,
        out: Output<'_>,
        indices: Expr<'_, I>,
        values: Expr<'_, T>,
    ) -> Result<()> {
        if const { !T::DTYPE.is_complex() } {
            return self.run_real::<T::Part, I>(tallying, out, indices, values.retyped());
        }
        // Both once, for the two parts.
        let Packed(indices) = Packed::filling(out.device(), indices.layout()?, indices)?;
        let Packed(values) = Packed::filling(out.device(), values.layout()?, values)?;
        for (half, part) in out.halves().iter().zip(values.to_halves()) {
            // SAFETY: it has half of the bytes of the `Output`.
            let half = unsafe { Output::new(half) };
            self.run_real(tallying, half, indices.clone(), part)?;
        }
        Ok(())
    }

    fn run_real<T: Element, I: Integer>(
        self,
        tallying: Tallying,
        out: Output<'_>,
        indices: Expr<'_, I>,
        values: Expr<'_, T>,
    ) -> Result<()> {
        let (device, shape, of_indices) = (out.device(), out.layout.shape(), indices.layout()?);
        let layout = self.layout(&out.layout, &of_indices)?;
        let given = values.layout()?;
        if given.strides_over(layout.shape()).is_none() {
            fail!(
                Shape,
                "the values have shape {:?}, which does not broadcast to {:?}",
                given.shape(),
                layout.shape()
            );
        }
        tallying.check_terms(if self.is_along {
            layout.shape()[self.axis]
        } else {
            of_indices.len()
        })?;
        let indices = Packed::filling(device, of_indices, indices)?;
        check_same_device(indices.view().device(), device)?;
        // First, so that the GPU has work while the host waits for the check.
        let values = Packed::filling(device, layout, values)?;
        check_same_device(values.view().device(), device)?;
        if layout.len() == 0 || out.layout.len() == 0 {
            return Indices::checked(indices, self.axis, shape).map(drop);
        }

        let (extent, columns) = (shape[self.axis], shape[self.axis + 1..].iter().product());
        let takes_rows = out.layout.is_contiguous() && extent * columns == out.layout.len();
        if takes_rows && of_indices.len() * columns == layout.len() {
            let to = Destinations {
                out,
                first: items(&out),
                extent,
                columns,
            };
            let (unchecked, given) = (indices.0.clone(), ArrayView::<I>::new(*indices.view()));
            let check: Check<'_> = &|meanwhile| check_indices(given, (self.axis, shape), meanwhile);
            let (indices, check) = match capture::is_active() {
                true => (Indices::checked(Packed(unchecked), self.axis, shape)?, None),
                false => (Indices::trusted(unchecked)?, Some(check)),
            };
            // SAFETY: each index that passes names a row of `out` or is the extent, and has its values.
            return unsafe { tallying.scatter(&indices, values.view(), to, check) };
        }
        let mut indices = Indices::checked(indices, self.axis, shape)?;
        let (distances, (lowest, highest)) =
            (self.distances(&out, &layout, &indices)?, out.layout.reach());
        let (extent, size) = ((highest - lowest + 1) as usize, size_of::<T>());
        indices = match index_size(extent) {
            4 => Indices::trusted(distances.cast::<u32>())?,
            _ => Indices::trusted(distances)?,
        };
        let first = Items {
            address: out
                .address
                .wrapping_add_signed(lowest as isize * size as isize),
            size,
        };
        let to = Destinations {
            out,
            first,
            extent,
            columns: 1,
        };
        // SAFETY: each index names an element of `out` or is the extent, and has its value.
        unsafe { tallying.scatter(&indices, values.view(), to, None) }
    }
}

/// The two forms of an update: of whole slices, and along an axis.
macro_rules! scatter {
    ($(#[$doc:meta])* $name:ident, $(#[$along_doc:meta])* $along:ident = $tallying:expr) => {
        scatter!(@one $(#[$doc])* $name false $tallying);
        scatter! { @one
            #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") as the inverse of [`gather_along`](Self::gather_along):")]
            /// each value goes to the element with its index along `axis`, and with its own other coordinates.
            $(#[$along_doc])*
            $along true $tallying
        }
    };
    (@one $(#[$doc:meta])* $name:ident $is_along:literal $tallying:expr) => {
        $(#[$doc])*
        pub fn $name<'i, 'v, I: Integer>(&mut self, axis: usize, indices: impl Operand<'i, I>, values: impl Operand<'v, T>) -> Result<()> {
            during(stringify!($name), || {
                Scatter { axis, is_along: $is_along }.run($tallying, output(self), indices.into_formula(), values.into_formula())
            })
        }
    };
}

macro_rules! on_outputs {
    ($($output:ty),*) => {$(
        impl<T: Storable> $output {
            scatter! {
                /// Sets the elements at `indices` along `axis` to `values`: NumPy's `y[indices] = values`. Of
                /// repeated indices, the last wins.
                ///
                /// The values are broadcast to the shape that [`gather`](Self::gather) would give. It waits to
                /// check the indices first. If one is negative or too large, nothing is written. In a
                /// [graph](crate::Graph), such an index is an error of the replay or of the next wait.
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::zeros(&Device::best(), [3, 2])?;
                /// let rows = Array::from_slice(y.device(), &[2, 0])?;
                /// y.scatter(0, &rows, Array::from_slice(y.device(), &[1, 2, 3, 4])?.into_shape([2, 2])?)?;
                /// assert_eq!(y.to_vec()?, [3, 4, 0, 0, 1, 2]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                #[doc(alias = "put", alias = "index_put", alias = "index_copy")]
                scatter,
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[1, 2, 3, 8])?.into_shape([2, 2])?;
                /// let columns = Array::from_slice(y.device(), &[1, 0])?.into_shape([2, 1])?;
                /// y.scatter_along(1, &columns, 0)?;
                /// assert_eq!(y.to_vec()?, [1, 0, 0, 8]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                #[doc(alias = "put_along_axis")]
                scatter_along = Tallying::picking::<T::Part>(Update::Replace)
            }
        }

        impl<T: Element> $output {
            scatter! {
                /// [`scatter`](Self::scatter) that keeps the [`minimum`](Self::minimum) of an element and all its values.
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[5, 5])?;
                /// let ids = Array::from_slice(y.device(), &[0, 0, 1])?;
                /// let values = Array::from_slice(y.device(), &[3, 4, 7])?;
                /// y.scatter_min(0, &ids, &values)?;
                /// assert_eq!(y.to_vec()?, [3, 5]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                scatter_min,
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[1, 2, 3, 8])?.into_shape([2, 2])?;
                /// let columns = Array::from_slice(y.device(), &[1, 0])?.into_shape([2, 1])?;
                /// y.scatter_min_along(1, &columns, 2)?;
                /// assert_eq!(y.to_vec()?, [1, 2, 2, 8]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                scatter_min_along = Tallying::picking::<T>(Update::Min)
            }
            scatter! {
                /// [`scatter`](Self::scatter) that keeps the [`maximum`](Self::maximum) of an element and all its values.
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[5, 5])?;
                /// let ids = Array::from_slice(y.device(), &[0, 0, 1])?;
                /// let values = Array::from_slice(y.device(), &[3, 4, 7])?;
                /// y.scatter_max(0, &ids, &values)?;
                /// assert_eq!(y.to_vec()?, [5, 7]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                scatter_max,
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[1, 2, 3, 8])?.into_shape([2, 2])?;
                /// let columns = Array::from_slice(y.device(), &[1, 0])?.into_shape([2, 1])?;
                /// y.scatter_max_along(1, &columns, 5)?;
                /// assert_eq!(y.to_vec()?, [1, 5, 5, 8]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                scatter_max_along = Tallying::picking::<T>(Update::Max)
            }
        }

        impl<T: Numeric> $output {
            scatter! {
                /// [`scatter`](Self::scatter) that adds all its values to an element: NumPy's `add.at`.
                ///
                /// Floats are added in a wide fixed-point form, and rounded once. So a sum has the same bits in
                /// any order, on any device, and is nearly always the exact sum, rounded. Integers wrap.
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut sums = Array::<f32>::zeros(&Device::best(), [2])?;
                /// sums.scatter_add(0, Expr::index(sums.device(), [10_000]) % 2, 0.1)?;
                /// assert_eq!(sums.to_vec()?, [500.0, 500.0]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                #[doc(alias = "index_add", alias = "add_at")]
                scatter_add,
                ///
                /// ```
                /// # use ironwarp::prelude::*;
                /// let mut y = Array::from_slice(&Device::best(), &[1, 2, 3, 8])?.into_shape([2, 2])?;
                /// let columns = Array::from_slice(y.device(), &[1, 0])?.into_shape([2, 1])?;
                /// y.scatter_add_along(1, &columns, 10)?;
                /// assert_eq!(y.to_vec()?, [1, 12, 13, 8]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                scatter_add_along = Tallying::adding::<T::Part>()
            }
        }
    )*};
}
on_outputs!(Array<T>, ArrayViewMut<'_, T>);
