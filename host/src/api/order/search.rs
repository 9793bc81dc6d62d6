//! Searches of sorted arrays.

use std::marker::PhantomData;

use ironwarp_kernels::ops::order::Format;
use ironwarp_kernels::scalar::DType;

use super::packed::{Packed, items};
use crate::api::array::{Elements, fill};
use crate::api::expr::{Stage, on_operands};
use crate::dispatch::job::Job;
use crate::dispatch::offload::Decision;
use crate::dispatch::ops::summation::store_formula_of;
use crate::dispatch::ops::whole::{self, OnCpu, UNSTREAMED};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::order::SearchPlan;
use crate::{Array, ArrayView, Element, Expr, Operand, Result, cpu};

struct Search<T> {
    is_right: bool,
    element: PhantomData<fn() -> T>,
}

fn search<'a, T: Element>(
    table: Expr<'a, T>,
    queries: Expr<'a, T>,
    is_right: bool,
) -> Expr<'a, u64> {
    Expr::of_stage(
        Search::<T> {
            is_right,
            element: PhantomData,
        },
        [table, queries],
    )
}

impl<T: Element> Search<T> {
    /// `out` is contiguous, with a `u64` for each query.
    fn store_places(&self, operands: &[&Strided<'_>], out: Output<'_>) -> Result<()> {
        if operands.iter().any(|operand| operand.layout.len() == 0) {
            return fill(out, 0u64);
        }
        let packed = |nth: usize| Packed::of(ArrayView::<T>::new(*operands[nth]).into_formula());
        let (table, queries) = (packed(0)?, packed(1)?);
        let plan = SearchPlan {
            table: items(table.view()),
            len: operands[0].layout.len(),
            format: Format::of(T::DTYPE),
            queries: Some(items(queries.view())),
            count: operands[1].layout.len(),
            is_right: self.is_right,
            places: items(&out),
        };
        let on_cpu: OnCpu<SearchPlan> = match const { size_of::<T>() == 8 } {
            true => cpu::ops::order::search::<u64>,
            false => cpu::ops::order::search::<u32>,
        };
        // SAFETY: the plan is of these views.
        unsafe { whole::run((plan, on_cpu), &[table.view(), queries.view()], &[out]) }
    }
}

impl<T: Element> Stage for Search<T> {
    fn dtype(&self) -> DType {
        DType::U64
    }

    fn layout(&self, operands: &[&Layout]) -> Result<Layout> {
        if operands[0].rank() != 1 {
            fail!(
                Shape,
                "`search_sorted` searches one axis, and not shape {:?}",
                operands[0].shape()
            );
        }
        Layout::packed(operands[1].shape())
    }

    unsafe fn store(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        if formula.program.steps.len() == 1 && out.layout.is_contiguous() {
            return self.store_places(operands, out);
        }
        let layout = Layout::packed(operands[1].layout.shape())?;
        let places = Array::<u64>::written_by(out.device(), layout, |places| {
            self.store_places(operands, places)
        })?;
        store_formula_of(places.raw(), formula, out)
    }

    fn decide(&self, _: &[&Strided<'_>], _: &Job<'_>, out: &Strided<'_>) -> Result<Decision> {
        Decision::of_unstreamed(out.device(), UNSTREAMED)
    }
}

fn is_in<'a, T: Element>(x: Expr<'a, T>, set: Expr<'_, T>) -> Result<Expr<'a, bool>> {
    if let Some(only) = set.as_scalar() {
        return Ok(x.eq(only));
    }
    let len = set.layout()?.len();
    if len == 0 {
        return Ok(x.clone().lt(x));
    }
    let mut set = set.reshape([len])?;
    // Scalars have no device, so their sort would be on the CPU even where `x` is not.
    if let (None, Some(device)) = (set.device(), x.device()) {
        set = Packed::filling(device, Layout::vector(len), set)?.0;
    }
    let sorted = Expr::owning(set.sort_axis(0)?);
    let places = search(sorted.clone(), x.clone(), false).minimum(len as u64 - 1);
    Ok(sorted.gather(0, places).eq(x))
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// For each of `values`, how many elements of this vector are below it: the first place where it
        /// could be inserted.
        ///
        /// The vector is in the order of [`sort_axis`](Self::sort_axis). If it is not, each result is some
        /// place from 0 to its length. The search is lazy, and takes a pass of its own.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let edges = Array::from_slice(&Device::best(), &[10, 20, 30])?;
        /// let x = Array::from_slice(edges.device(), &[5, 20, 35])?;
        /// assert_eq!(edges.search_sorted(&x).eval()?.to_vec()?, [0, 1, 3]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "searchsorted", alias = "bucketize", alias = "lower_bound")]
        pub fn search_sorted($($receiver)*, values: impl Operand<'a, T>) -> Expr<'a, u64> {
            search($this.into_formula(), values.into_formula(), false)
        }

        /// [`search_sorted`](Self::search_sorted) that counts equal elements too, and so gives the last place.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let edges = Array::from_slice(&Device::best(), &[10, 20, 30])?;
        /// let x = Array::from_slice(edges.device(), &[5, 20, 35])?;
        /// assert_eq!(edges.search_sorted_right(&x).eval()?.to_vec()?, [0, 2, 3]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "digitize", alias = "upper_bound")]
        pub fn search_sorted_right($($receiver)*, values: impl Operand<'a, T>) -> Expr<'a, u64> {
            search($this.into_formula(), values.into_formula(), true)
        }

        /// Whether each element equals one of `set`, which may have any shape. NaN equals none. The set is
        /// sorted now, and the rest is lazy.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1, 2, 3, 4])?;
        /// let wanted = Array::from_slice(x.device(), &[4, 2])?;
        /// assert_eq!(x.filter(x.is_in(&wanted)?)?.to_vec()?, [2, 4]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "isin")]
        pub fn is_in<'s>($($receiver)*, set: impl Operand<'s, T>) -> Result<Expr<'a, bool>> {
            during("is_in", || is_in($this.into_formula(), set.into_formula()))
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);
