//! The views that no strides can express, and so are formulas for arrays too.

use ironwarp_kernels::scalar::{Stored, cast};
use smallvec::SmallVec;

use super::{Beyond, Mapping};
use crate::api::array::on_arrays;
use crate::api::expr::{Expr, Operand};
use crate::error::fail;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::sys::float_mode::in_default_mode;
use crate::{Border, Numeric, Result, Storable};

type Shape = SmallVec<[usize; MAX_RANK]>;

/// The shape of `layout` with `change` made to the extent of `axis`.
fn resized(layout: &Layout, axis: usize, change: impl FnOnce(usize) -> usize) -> Result<Shape> {
    layout.check_axis(axis)?;
    let mut shape = Shape::from_slice(layout.shape());
    shape[axis] = change(shape[axis]);
    Ok(shape)
}

impl<T: Storable> Expr<'_, T> {
    /// What `build` makes of the packed layout, or else a formula that reports its error.
    pub(crate) fn lazily<'b, U>(
        &self,
        name: &'static str,
        build: impl FnOnce(Layout) -> Result<Expr<'b, U>>,
    ) -> Expr<'b, U> {
        let build = |layout| build(layout).map_err(|error| error.of_lazy(name));
        self.layout().and_then(build).unwrap_or_else(Expr::invalid)
    }

    fn padded(&self, axis: usize, before: usize, after: usize, border: Border) -> Self {
        self.lazily("pad", |layout| {
            let grow = |extent: usize| extent.saturating_add(before).saturating_add(after);
            let (shape, mut filler) = (resized(&layout, axis, grow)?, T::default());
            let beyond = match border {
                Border::Constant(value) => {
                    let part: T::Part = in_default_mode(|| cast(value));
                    filler = T::from_registers([part.to_register(), 0]);
                    Beyond::Filler
                }
                _ if layout.shape()[axis] == 0 && shape[axis] > 0 => fail!(
                    Shape,
                    "axis {axis} of shape {:?} has no elements for a border of {border:?}",
                    layout.shape()
                ),
                Border::Replicate => Beyond::Edge,
                Border::Reflect => Beyond::Reflection { repeats_edge: true },
                Border::Reflect101 => Beyond::Reflection {
                    repeats_edge: false,
                },
            };
            let mapping = Mapping::Padded {
                axis,
                before,
                beyond,
            };
            self.viewed(layout, &shape, mapping, filler)
        })
    }

    fn rolled(&self, axis: usize, shift: isize) -> Self {
        self.lazily("roll", |layout| {
            layout.check_axis(axis)?;
            let extent = layout.shape()[axis].max(1) as i128;
            let start = (-(shift as i128)).rem_euclid(extent) as usize;
            let mapping = Mapping::Rolled { axis, start };
            self.viewed(layout, layout.shape(), mapping, T::default())
        })
    }

    fn repeated(&self, axis: usize, count: usize) -> Self {
        self.lazily("repeat", |layout| {
            let shape = resized(&layout, axis, |extent| extent.saturating_mul(count))?;
            self.viewed(
                layout,
                &shape,
                Mapping::Repeated { axis, count },
                T::default(),
            )
        })
    }

    fn tiled(&self, counts: &[usize]) -> Self {
        self.lazily("tile", |layout| {
            let mut shape = Shape::from_elem(1, counts.len().saturating_sub(layout.rank()));
            shape.extend_from_slice(layout.shape());
            for (extent, &count) in shape.iter_mut().rev().zip(counts.iter().rev()) {
                *extent = extent.saturating_mul(count);
            }
            self.viewed(layout, &shape, Mapping::Tiled, T::default())
        })
    }

    /// The mask is the view, so that the formula itself stays in place, and in a product's pass.
    fn triangle(&self, name: &'static str, sign: isize, diagonal: isize) -> Self {
        self.lazily(name, |layout| {
            let [rows, columns] = layout.matrix_shape()?;
            let diagonal = diagonal.clamp(-(rows as isize), columns as isize);
            let (scalar, mapping) = (Layout::packed(&[])?, Mapping::Triangle { sign, diagonal });
            let mask = (true.into_formula()).viewed(scalar, &[rows, columns], mapping, false)?;
            Ok(Expr::select(mask, self, T::default()))
        })
    }
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// With `before` and `after` more elements at the ends of `axis`. A border that is wider
        /// than the axis is reflected again.
        ///
        /// ```
        /// use ironwarp::{Border, prelude::*};
        ///
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3])?;
        /// let padded = |border| x.pad(0, 2, 1, border).eval()?.to_vec();
        /// assert_eq!(padded(Border::Constant(0.0))?, [0, 0, 1, 2, 3, 0]);
        /// assert_eq!(padded(Border::Reflect)?, [2, 1, 1, 2, 3, 3]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn pad($($receiver)*, axis: usize, before: usize, after: usize, border: Border) -> Expr<'a, T> {
            $this.into_formula().padded(axis, before, after, border)
        }

        /// Each element moved `shift` places up `axis`. Those that pass one end come in at the other.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 4])?;
        /// assert_eq!(x.roll(0, 1).eval()?.to_vec()?, [4, 1, 2]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn roll($($receiver)*, axis: usize, shift: isize) -> Expr<'a, T> {
            $this.into_formula().rolled(axis, shift)
        }

        /// Each element `count` times in a row along `axis`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 4])?;
        /// assert_eq!(x.repeat(0, 2).eval()?.to_vec()?, [1, 1, 2, 2, 4, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn repeat($($receiver)*, axis: usize, count: usize) -> Expr<'a, T> {
            $this.into_formula().repeated(axis, count)
        }

        /// The whole, `counts` times along each of the last axes. More counts than axes add axes in front.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 4])?;
        /// assert_eq!(x.tile([2]).eval()?.to_vec()?, [1, 2, 4, 1, 2, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn tile($($receiver)*, counts: impl AsRef<[usize]>) -> Expr<'a, T> {
            $this.into_formula().tiled(counts.as_ref())
        }

        /// The last two axes with zeros above a diagonal: 0 is the main one, and 1 the next above it.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
        /// assert_eq!(x.tril(0).eval()?.to_vec()?, [1, 0, 3, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn tril($($receiver)*, diagonal: isize) -> Expr<'a, T> {
            $this.into_formula().triangle("tril", 1, diagonal)
        }

        /// As [`tril`](Self::tril), with zeros below the diagonal.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?.into_shape([2, 2])?;
        /// assert_eq!(x.triu(1).eval()?.to_vec()?, [0, 2, 0, 0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn triu($($receiver)*, diagonal: isize) -> Expr<'a, T> {
            $this.into_formula().triangle("triu", -1, diagonal)
        }
    };
}
impl<'a, T: Storable> Expr<'a, T> {
    of_elements!([&self] self);
}
on_arrays!(impl[T: Storable] T, of_elements);

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// Each element along `axis` but the first, less the one before it.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 4])?;
        /// assert_eq!(x.diff(0).eval()?.to_vec()?, [1, 2]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn diff($($receiver)*, axis: usize) -> Expr<'a, T> {
            let x: Expr<'a, T> = $this.into_formula();
            x.lazily("diff", |layout| {
                layout.check_axis(axis)?;
                let extent = layout.shape()[axis];
                let count = extent.saturating_sub(1);
                Ok(x.slice_axis(axis, extent - count..)? - x.slice_axis(axis, ..count)?)
            })
        }
    };
}
impl<'a, T: Numeric> Expr<'a, T> {
    of_numbers!([&self] self);
}
on_arrays!(impl[T: Numeric] T, of_numbers);
