//! Sorts, and the first elements of a sort.

use ironwarp_kernels::ops::order::Format;
use smallvec::SmallVec;

use super::packed::{Packed, Rows, check_shape, items};
use crate::api::array::output;
use crate::api::expr::on_operands;
use crate::cpu;
use crate::dispatch::job::check_same_device;
use crate::dispatch::ops::whole::{self, OnCpu};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::{Layout, MAX_RANK};
use crate::plan::order::{Payloads, SortPlan};
use crate::{Array, AsViewMut, Element, Expr, Operand, Result};

pub(crate) trait Direction {
    /// The axis, and whether the sort is descending.
    fn parts(self) -> (usize, bool);
}

/// The axis of a sort: a `usize` for an ascending one, or a [`Descending`]. This trait is sealed.
///
/// ```
/// # use ironwarp::{Descending, prelude::*};
/// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
/// assert_eq!(x.sort_axis(0)?.to_vec()?, [1, 5, 9]);
/// assert_eq!(x.sort_axis(Descending(0))?.to_vec()?, [9, 5, 1]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not the axis of a sort",
    note = "write `1` or `Descending(1)`; axes are `usize`, so the last one is `x.rank() - 1` and not `-1`"
)]
pub trait SortAxis: Direction {}

/// An axis to sort along from the highest element down. NaN comes first, and equal elements keep their order.
///
/// ```
/// use ironwarp::{Descending, prelude::*};
///
/// let x = Array::from_slice(&Device::best(), &[1, 3, 1])?;
/// assert_eq!(x.argsort_axis(Descending(0))?.to_vec()?, [1, 0, 2]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Descending(pub usize);

impl Direction for usize {
    fn parts(self) -> (usize, bool) {
        (self, false)
    }
}
impl SortAxis for usize {}

impl Direction for Descending {
    fn parts(self) -> (usize, bool) {
        (self.0, true)
    }
}
impl SortAxis for Descending {}

/// A sort whose arguments are checked.
pub(super) struct Sorting<'a, T> {
    keys: Packed<'a, T>,
    rows: Rows,
    /// That of the results.
    layout: Layout,
    is_descending: bool,
    keep: usize,
}

impl<'a, T: Element> Sorting<'a, T> {
    /// With `keep`, only so many of each line's first elements are wanted.
    pub(super) fn new(x: Expr<'a, T>, along: impl SortAxis, keep: Option<usize>) -> Result<Self> {
        let ((axis, is_descending), whole) = (along.parts(), x.layout()?);
        whole.check_axis(axis)?;
        let mut shape = SmallVec::<[usize; MAX_RANK]>::from(whole.shape());
        let keep = keep.unwrap_or(shape[axis]);
        if keep > shape[axis] {
            fail!(
                OutOfBounds,
                "k is {keep}, which is beyond axis {axis} of shape {shape:?}"
            );
        }
        shape[axis] = keep;
        let rows = Rows::new(&whole, |other| other == axis);
        Ok(Self {
            keys: rows.pack(x)?,
            rows,
            layout: Layout::packed(&shape)?,
            is_descending,
            keep,
        })
    }

    /// Stores the keys, and if `CARRIES` the payloads: those of `from`, or else the keys' positions.
    /// `sorted` holds `T`, and `payloads` that type or `u64`.
    fn store<const CARRIES: bool>(
        &self,
        sorted: Option<Output<'_>>,
        (from, payloads): (Option<&Strided<'_>>, Option<Output<'_>>),
    ) -> Result<()> {
        let keys = self.keys.view();
        for out in sorted.iter().chain(&payloads) {
            check_shape(out, self.layout.shape())?;
            check_same_device(keys.device(), out.device())?;
        }
        if self.layout.len() == 0 {
            return Ok(());
        }
        let on_cpu: OnCpu<SortPlan> = match const { size_of::<T>() == 8 } {
            true => cpu::ops::order::sort::<u64, CARRIES>,
            false => cpu::ops::order::sort::<u32, CARRIES>,
        };
        self.rows.store(sorted, |sorted| {
            self.rows.store(payloads, |payloads| {
                let plan = SortPlan {
                    keys: items(keys),
                    format: Format::of(T::DTYPE),
                    is_descending: self.is_descending,
                    bytes: size_of::<T>(),
                    rows: self.rows.count,
                    len: self.rows.len,
                    keep: self.keep,
                    sorted: sorted.as_deref().map(items),
                    payloads: payloads.map(|to| Payloads {
                        from: from.map(items),
                        to: items(&to),
                    }),
                };
                let reads = SmallVec::<[_; 2]>::from_iter([keys].into_iter().chain(from));
                let writes = Vec::from_iter(sorted.into_iter().chain(payloads));
                // SAFETY: the plan is of these views, whose rows have the lengths that it says.
                unsafe { whole::run((plan, on_cpu), &reads, &writes) }
            })
        })
    }

    fn new_array<U: Element>(
        &self,
        write: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<Array<U>> {
        Array::written_by(self.keys.view().device(), self.layout, write)
    }

    /// Two new arrays, for the keys and their payloads.
    fn new_pair<V: Element>(
        &self,
        write: impl FnOnce(Output<'_>, Output<'_>) -> Result<()>,
    ) -> Result<(Array<T>, Array<V>)> {
        let mut keys = self.new_array(|_| Ok(()))?;
        let payloads = self.new_array(|payloads| write(output(&mut keys), payloads))?;
        Ok((keys, payloads))
    }

    pub(super) fn sorted(&self) -> Result<Array<T>> {
        self.new_array(|out| self.store::<false>(Some(out), (None, None)))
    }

    fn store_with_positions(&self, keys: Output<'_>, positions: Output<'_>) -> Result<()> {
        self.store::<true>(Some(keys), (None, Some(positions)))
    }

    pub(super) fn with_positions(&self) -> Result<(Array<T>, Array<u64>)> {
        self.new_pair(|keys, positions| self.store_with_positions(keys, positions))
    }

    fn store_pairs<V: Element>(
        &self,
        values: Expr<'_, V>,
        keys: Output<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        let values = match values.layout()?.has_shape_of(&self.layout) {
            true => values,
            false => Packed::filling(self.keys.view().device(), self.layout, values)?.0,
        };
        self.store::<true>(
            Some(keys),
            (Some(self.rows.pack(values)?.view()), Some(out)),
        )
    }
}

/// The two forms of a selection of the first `k` elements of a sort.
macro_rules! first_k {
    ([$($receiver:tt)*] $this:ident; $(#[$doc:meta])* [$name:ident $(#[$example:meta])* $into:ident]: $along:path) => {
        $(#[$doc])*
        pub fn $name($($receiver)*, axis: usize, k: usize) -> Result<(Array<T>, Array<u64>)> {
            during(stringify!($name), || Sorting::new($this.into_formula(), $along(axis), Some(k))?.with_positions())
        }

        #[doc = concat!("[`", stringify!($name), "`](Self::", stringify!($name), ") into `values` and `indices`.")]
        $(#[$example])*
        pub fn $into(
            $($receiver)*,
            axis: usize,
            k: usize,
            values: &mut impl AsViewMut<T>,
            indices: &mut impl AsViewMut<u64>,
        ) -> Result<()> {
            during(stringify!($into), || {
                Sorting::new($this.into_formula(), $along(axis), Some(k))?.store_with_positions(output(values), output(indices))
            })
        }
    };
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// Each line along `axis` in ascending order, or in the other with [`Descending`].
        ///
        /// The sort is stable. -0 equals +0, every NaN is above infinity, and all elements keep their bits.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[3, 1, 2, 9, 8, 7])?.into_shape([2, 3])?;
        /// assert_eq!(x.sort_axis(1)?.to_vec()?, [1, 2, 3, 7, 8, 9]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "sort")]
        pub fn sort_axis($($receiver)*, axis: impl SortAxis) -> Result<Array<T>> {
            during("sort_axis", || Sorting::new($this.into_formula(), axis, None)?.sorted())
        }

        /// [`sort_axis`](Self::sort_axis) into `out`, which has the same shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
        /// let mut out = Array::zeros(x.device(), [3])?;
        /// x.sort_axis_into(0, &mut out)?;
        /// assert_eq!(out.to_vec()?, [1, 5, 9]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn sort_axis_into($($receiver)*, axis: impl SortAxis, out: &mut impl AsViewMut<T>) -> Result<()> {
            during("sort_axis_into", || {
                Sorting::new($this.into_formula(), axis, None)?.store::<false>(Some(output(out)), (None, None))
            })
        }

        /// Where along `axis` each element of [`sort_axis`](Self::sort_axis) comes from.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
        /// assert_eq!(x.argsort_axis(0)?.to_vec()?, [2, 0, 1]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "argsort")]
        pub fn argsort_axis($($receiver)*, axis: impl SortAxis) -> Result<Array<u64>> {
            during("argsort_axis", || {
                let sorting = Sorting::new($this.into_formula(), axis, None)?;
                sorting.new_array(|out| sorting.store::<true>(None, (None, Some(out))))
            })
        }

        /// [`argsort_axis`](Self::argsort_axis) into `out`, which has the same shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
        /// let mut out = Array::zeros(x.device(), [3])?;
        /// x.argsort_axis_into(0, &mut out)?;
        /// assert_eq!(out.to_vec()?, [2, 0, 1]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn argsort_axis_into($($receiver)*, axis: impl SortAxis, out: &mut impl AsViewMut<u64>) -> Result<()> {
            during("argsort_axis_into", || {
                Sorting::new($this.into_formula(), axis, None)?.store::<true>(None, (None, Some(output(out))))
            })
        }

        /// These keys as [`sort_axis`](Self::sort_axis) gives them, and `values` in the same order. The
        /// values are broadcast to the keys' shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let ages = Array::from_slice(&Device::best(), &[40u8, 7, 19])?;
        /// let heights = Array::from_slice(ages.device(), &[1.7f32, 1.2, 1.8])?;
        /// let (_, by_age) = ages.sort_pairs_axis(0, &heights)?;
        /// assert_eq!(by_age.to_vec()?, [1.2, 1.8, 1.7]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "sort_by_key")]
        pub fn sort_pairs_axis<V: Element>($($receiver)*, axis: impl SortAxis, values: impl Operand<'a, V>) -> Result<(Array<T>, Array<V>)> {
            during("sort_pairs_axis", || {
                let sorting = Sorting::new($this.into_formula(), axis, None)?;
                sorting.new_pair(|keys, out| sorting.store_pairs(values.into_formula(), keys, out))
            })
        }

        /// [`sort_pairs_axis`](Self::sort_pairs_axis) into two outputs of the keys' shape.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
        /// # let (mut keys, mut values) = (Array::zeros(x.device(), [3])?, Array::zeros(x.device(), [3])?);
        /// x.sort_pairs_axis_into(0, -&x, &mut keys, &mut values)?;
        /// assert_eq!((keys.to_vec()?, values.to_vec()?), (vec![1, 5, 9], vec![-1, -5, -9]));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn sort_pairs_axis_into<V: Element>(
            $($receiver)*,
            axis: impl SortAxis,
            values: impl Operand<'a, V>,
            sorted_keys: &mut impl AsViewMut<T>,
            sorted_values: &mut impl AsViewMut<V>,
        ) -> Result<()> {
            during("sort_pairs_axis_into", || {
                let sorting = Sorting::new($this.into_formula(), axis, None)?;
                sorting.store_pairs(values.into_formula(), output(sorted_keys), output(sorted_values))
            })
        }

        first_k! { [$($receiver)*] $this;
            /// The `k` highest elements along `axis`, from the highest down, and their indices. NaN is the
            /// highest, and ties go to the first index. A long line is not sorted.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[5, 9, 1, 9])?;
            /// let (top, at) = x.top_k_axis(0, 3)?;
            /// assert_eq!((top.to_vec()?, at.to_vec()?), (vec![9, 9, 5], vec![1, 3, 0]));
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "topk", alias = "argpartition", alias = "nlargest")]
            [top_k_axis
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
            /// # let (mut values, mut at) = (Array::zeros(x.device(), [2])?, Array::zeros(x.device(), [2])?);
            /// x.top_k_axis_into(0, 2, &mut values, &mut at)?;
            /// assert_eq!((values.to_vec()?, at.to_vec()?), (vec![9, 5], vec![1, 0]));
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            top_k_axis_into]: Descending
        }
        first_k! { [$($receiver)*] $this;
            /// The `k` lowest elements along `axis`, from the lowest up, and their indices. All else is as for
            /// [`top_k_axis`](Self::top_k_axis).
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
            /// let (lowest, at) = x.bottom_k_axis(0, 2)?;
            /// assert_eq!((lowest.to_vec()?, at.to_vec()?), (vec![1, 5], vec![2, 0]));
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "partition", alias = "nsmallest")]
            [bottom_k_axis
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[5, 9, 1])?;
            /// # let (mut values, mut at) = (Array::zeros(x.device(), [2])?, Array::zeros(x.device(), [2])?);
            /// x.bottom_k_axis_into(0, 2, &mut values, &mut at)?;
            /// assert_eq!((values.to_vec()?, at.to_vec()?), (vec![1, 5], vec![2, 0]));
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            bottom_k_axis_into]: usize::from
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);
