//! Views of views. None of these copies an element.

use std::ops::RangeBounds;

use super::{Array, ArrayView, ArrayViewMut, Slicing, on_arrays};
use crate::dispatch::job::check_same_device;
use crate::error::during;
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, Shifted};
use crate::{Device, Result, Storable};

fn derive<'a, D: Into<Shifted>>(
    raw: Strided<'a>,
    operation: &'static str,
    derive: impl FnOnce(&Layout) -> Result<D>,
) -> Result<Strided<'a>> {
    during(operation, || Ok(raw.part(derive(&raw.layout)?)))
}

fn run_by<'a>(
    raw: Strided<'a>,
    operation: &'static str,
    device: &'a Device,
) -> Result<Strided<'a>> {
    during(operation, || check_same_device(raw.device(), device)).map(|()| raw.on(device))
}

/// Declares each way to derive a view once, with a shared and a mutable form.
macro_rules! derivations {
    ($(
        $(#[$doc:meta])*
        fn $name:ident, $(#[$mut_doc:meta])* $name_mut:ident($($argument:ident: $kind:ty),*) = $derive:expr;
    )*) => {
        macro_rules! shared {
            ($receiver:tt $this:ident) => {$(
                method! {
                    $(#[$doc])*
                    $name $receiver ($($argument: $kind),*) -> Result<ArrayView<'a, T>> {
                        derive($this.view().raw, stringify!($name), $derive).map(ArrayView::new)
                    }
                }
            )*};
        }
        on_arrays!(impl[T: Storable] T, shared);

        impl<'a, T: Storable> ArrayViewMut<'a, T> {$(
            #[doc = concat!("The mutable form of [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            $(#[$mut_doc])*
            pub fn $name_mut(self, $($argument: $kind),*) -> Result<Self> {
                derive(self.raw, stringify!($name_mut), $derive).map(Self::new)
            }
        )*}

        impl<T: Storable> Array<T> {$(
            #[doc = concat!("The mutable form of [`", stringify!($name), "`](Self::", stringify!($name), ").")]
            $(#[$mut_doc])*
            pub fn $name_mut(&mut self, $($argument: $kind),*) -> Result<ArrayViewMut<'_, T>> {
                self.view_mut().$name_mut($($argument),*)
            }
        )*}
    };
}

/// A public method whose receiver comes in brackets.
macro_rules! method {
    ($(#[$doc:meta])* $name:ident [$($receiver:tt)*] ($($arguments:tt)*) -> $output:ty $body:block) => {
        $(#[$doc])*
        pub fn $name($($receiver)*, $($arguments)*) -> $output $body
    };
}

derivations! {
    /// A range of the first axis, or what [`s!`](crate::s) describes.
    fn slice, slice_mut(slices: impl Slicing) = |layout| slices.select(layout);
    /// A range of `axis`.
    fn slice_axis, slice_axis_mut(axis: usize, range: impl RangeBounds<usize>) =
        |layout| layout.slice(axis, range);
    /// Every `step`-th element along `axis`, from the first.
    fn step_axis, step_axis_mut(axis: usize, step: usize) = |layout| layout.step(axis, step);
    /// `axis` in reverse.
    fn flip, flip_mut(axis: usize) = |layout| layout.flip(axis);
    /// The elements at `index` along `axis`, without that axis.
    fn index_axis, index_axis_mut(axis: usize, index: usize) = |layout| layout.index(axis, index);
    /// The axes in another order: axis `i` of the result is axis `order[i]` of this.
    fn permute, permute_mut(order: impl AsRef<[usize]>) = |layout| layout.permute(order.as_ref());
    /// The same elements, in the same row-major order, under another shape. It is an error if no
    /// strides can express that, but a [formula's](crate::Expr::reshape) takes any.
    fn reshape, reshape_mut(shape: impl AsRef<[usize]>) = |layout| layout.reshape(shape.as_ref());
    /// With a new axis of extent 1 at position `axis`.
    fn insert_axis, insert_axis_mut(axis: usize) = |layout| layout.insert_axis(axis);
    /// The main diagonal of the last two axes, as one last axis. For another, slice first.
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
    /// assert_eq!(x.diagonal()?.to_vec()?, [1, 4]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    fn diagonal,
    ///
    /// ```
    /// # use ironwarp::prelude::*;
    /// let mut x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
    /// x.diagonal_mut()?.fill(0)?;
    /// assert_eq!(x.to_vec()?, [0, 2, 3, 0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    diagonal_mut() = Layout::diagonal;
}

macro_rules! shared_only {
    ([$($receiver:tt)*] $this:ident) => {
        /// The axes in reverse order: the transpose of a matrix.
        pub fn t($($receiver)*) -> ArrayView<'a, T> {
            let raw = $this.view().raw;
            ArrayView::new(raw.part(raw.layout.transpose()))
        }

        /// The same elements, with their work run by `device`: on [another stream](Device::new_stream),
        /// or for host data, [through a GPU](Device::auto). `device` has the memory that they are in.
        pub fn on($($receiver)*, device: &'a Device) -> Result<ArrayView<'a, T>> {
            run_by($this.view().raw, "on", device).map(ArrayView::new)
        }

        /// Each run of `size` neighbours along `axis`. That axis counts the runs, and a new last
        /// axis goes along one.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?;
        /// assert_eq!(x.windows(0, 3)?.to_vec()?, [1, 2, 3, 2, 3, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "sliding_window_view", alias = "unfold")]
        pub fn windows($($receiver)*, axis: usize, size: usize) -> Result<ArrayView<'a, T>> {
            derive($this.view().raw, "windows", |layout| layout.windows(axis, size)).map(ArrayView::new)
        }

        /// Repeated to fill `shape`, by NumPy's rules.
        pub fn broadcast($($receiver)*, shape: impl AsRef<[usize]>) -> Result<ArrayView<'a, T>> {
            derive($this.view().raw, "broadcast", |layout| layout.broadcast(shape.as_ref())).map(ArrayView::new)
        }
    };
}
on_arrays!(impl[T: Storable] T, shared_only);

impl<'a, T: Storable> ArrayViewMut<'a, T> {
    /// The mutable form of [`on`](Self::on).
    pub fn on_mut(self, device: &'a Device) -> Result<Self> {
        run_by(self.raw, "on_mut", device).map(Self::new)
    }

    /// The mutable form of [`t`](Self::t).
    pub fn t_mut(self) -> Self {
        Self::new(self.raw.part(self.raw.layout.transpose()))
    }

    /// The elements before `index` along `axis`, and those from it on.
    pub fn split_at_mut(self, axis: usize, index: usize) -> Result<(Self, Self)> {
        let before = derive(self.raw, "split_at_mut", |layout| {
            layout.slice(axis, ..index)
        })?;
        let after = derive(self.raw, "split_at_mut", |layout| {
            layout.slice(axis, index..)
        })?;
        Ok((Self::new(before), Self::new(after)))
    }
}

impl<T: Storable> Array<T> {
    /// The mutable form of [`on`](Self::on).
    pub fn on_mut<'a>(&'a mut self, device: &'a Device) -> Result<ArrayViewMut<'a, T>> {
        self.view_mut().on_mut(device)
    }

    /// The mutable form of [`t`](Self::t).
    pub fn t_mut(&mut self) -> ArrayViewMut<'_, T> {
        self.view_mut().t_mut()
    }

    /// The elements before `index` along `axis`, and those from it on.
    pub fn split_at_mut(
        &mut self,
        axis: usize,
        index: usize,
    ) -> Result<(ArrayViewMut<'_, T>, ArrayViewMut<'_, T>)> {
        self.view_mut().split_at_mut(axis, index)
    }
}
