//! Applies values to their destinations: through a table, or sorted into segments.
//!
//! Both ways give the same bits, so the choice is one of speed and memory.

use ironwarp_kernels::ops::order::{Format, Rule, Update};

use super::indices::{Indices, check_rising};
use super::packed::{Numbers, Packed, check_shape, items, with_packed};
use crate::api::array::{fill, output};
use crate::api::expr::on_operands;
use crate::cpu::ops::order as on_cpu;
use crate::dispatch::job::check_same_device;
use crate::dispatch::ops::whole::{self, OnCpu};
use crate::dispatch::output::{Meanwhile, Output};
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::order::{
    Items, Payloads, ScatterPlan, SearchPlan, SegmentsPlan, SortPlan, index_format,
};
use crate::{Array, AsViewMut, Element, Expr, Integer, Number, Operand, Result};

/// A table of this many destinations costs less than a sort, however few the values.
const SMALL_TABLE: usize = 1 << 12;

/// A rule for one type of element, with the CPU's code for it.
#[derive(Clone, Copy)]
pub(super) struct Tallying {
    rule: Rule,
    scatter: OnCpu<ScatterPlan>,
    segments: OnCpu<SegmentsPlan>,
    /// These two are the same for all types. Named from generic code, they are compiled only where used.
    sort: OnCpu<SortPlan>,
    search: OnCpu<SearchPlan>,
}

/// Refuses indices that are out of range.
pub(super) type Check<'c> = &'c dyn Fn(Meanwhile<'_>) -> Result<()>;

/// Packed rows of `columns` elements, which are all among those of `out`.
#[derive(Clone, Copy)]
pub(super) struct Destinations<'a> {
    pub(super) out: Output<'a>,
    pub(super) first: Items,
    pub(super) extent: usize,
    pub(super) columns: usize,
}

impl Tallying {
    fn new<T: Element, const LIMBS: usize>(update: Update) -> Self {
        let rule = Rule {
            update,
            format: Format::of(T::DTYPE),
        };
        assert_eq!(rule.limbs(), LIMBS);
        Self {
            rule,
            scatter: on_cpu::scatter::<T, LIMBS>,
            segments: on_cpu::segments::<T, LIMBS>,
            sort: on_cpu::sort::<u64, true>,
            search: on_cpu::search::<u64>,
        }
    }

    /// For any update but a sum.
    pub(super) fn picking<T: Element>(update: Update) -> Self {
        Self::new::<T, 0>(update)
    }

    pub(super) fn adding<T: Number>() -> Self {
        match const {
            Rule {
                update: Update::Add,
                format: Format::of(T::DTYPE),
            }
            .limbs()
        } {
            1 => Self::new::<T, 1>(Update::Add),
            3 => Self::new::<T, 3>(Update::Add),
            _ => Self::new::<T, 4>(Update::Add),
        }
    }

    /// Refuses more values than one destination could take.
    pub(super) fn check_terms(self, terms: usize) -> Result<()> {
        if self.rule.limbs() > 1 && terms as u64 > Rule::MOST_TERMS {
            fail!(
                TooLarge,
                "a float could get {terms} terms, past the limit of {}; add them in parts",
                Rule::MOST_TERMS
            );
        }
        Ok(())
    }

    /// Applies a row of `values` for each index.
    ///
    /// # Safety
    /// Once they pass any `check`, the indices are of at most the extent, and name only elements of the
    /// output. That and the packed values have this rule's type. No count is 0.
    pub(super) unsafe fn scatter(
        self,
        indices: &Indices<'_>,
        values: &Strided<'_>,
        to: Destinations<'_>,
        check: Option<Check<'_>>,
    ) -> Result<()> {
        let (indices, Destinations { extent, .. }) = (indices.view(), to);
        let (device, len) = (indices.device(), indices.layout.len());
        if to.columns == 1 && extent <= len.clamp(SMALL_TABLE, u32::MAX as usize - 1) {
            check.map_or(Ok(()), |check| check(None))?;
            let (rule, out) = (self.rule, to.first);
            let plan = ScatterPlan {
                rule,
                indices: items(indices),
                values: items(values),
                len,
                out,
                extent,
            };
            // SAFETY: the plan is of these views, as this function requires.
            return unsafe { whole::run((plan, self.scatter), &[indices, values], &[to.out]) };
        }

        let (mut sorted, mut order) = (
            Numbers::new(device, len, extent)?,
            Numbers::new(device, len, len)?,
        );
        // With few indices, each is a segment, and only the last of equal ones has any rows.
        let destinations = (extent >= len).then_some(sorted.items);
        let count = len.min(extent + 1);
        let mut offsets = Numbers::new(device, count, len)?;
        let format = index_format(sorted.items.size);
        let sort = SortPlan {
            keys: items(indices),
            format,
            is_descending: false,
            bytes: extent.ilog2() as usize / 8 + 1,
            rows: 1,
            len,
            keep: len,
            sorted: Some(sorted.items),
            payloads: Some(Payloads {
                from: None,
                to: order.items,
            }),
        };
        let (table, places) = (sorted.items, offsets.items);
        let search = SearchPlan {
            table,
            len,
            format,
            queries: destinations,
            count,
            is_right: false,
            places,
        };
        let segments = SegmentsPlan {
            order: Some(order.items),
            keys: Some(sorted.items),
            destinations,
            is_fresh: false,
            ..self.segments(values, (places, count), to)
        };
        // SAFETY: each plan is of its views, and writes all that the next reads. Any keys will do.
        let mut arrange = || unsafe {
            whole::run(
                (sort, self.sort),
                &[indices],
                &[sorted.output(), order.output()],
            )?;
            whole::run((search, self.search), &[sorted.view()], &[offsets.output()])
        };
        match check {
            Some(check) => check(Some(&mut arrange))?,
            None => arrange()?,
        }
        let reads = [values, sorted.view(), order.view(), offsets.view()];
        // SAFETY: the plan is of these views. The order is one of the rows, and equal destinations have
        // one segment with rows.
        unsafe { whole::run((segments, self.segments), &reads, &[to.out]) }
    }

    /// The plan for segments that lie in order, and fill the destinations.
    fn segments(
        self,
        values: &Strided<'_>,
        (offsets, count): (Items, usize),
        to: Destinations<'_>,
    ) -> SegmentsPlan {
        SegmentsPlan {
            rule: self.rule,
            values: items(values),
            rows: values.layout.len() / to.columns,
            columns: to.columns,
            order: None,
            keys: None,
            offsets,
            count,
            longest: values.layout.len() / to.columns,
            destinations: None,
            out: to.first,
            extent: to.extent,
            is_fresh: true,
        }
    }
}

/// Sums of segments whose arguments are checked.
struct SegmentSums<'a, S, I> {
    values: Packed<'a, S>,
    offsets: Packed<'a, I>,
    /// No segment has more rows.
    longest: usize,
    layout: Layout,
}

impl<'a, S: Number, I: Integer> SegmentSums<'a, S, I> {
    fn new(values: Expr<'a, S>, offsets: Expr<'a, I>) -> Result<Self> {
        let whole = values.layout()?;
        whole.check_axis(0)?;
        let (offsets, mut stored) = (Packed::of(offsets)?, None);
        let mut store = || Packed::of(values.clone()).map(|values| stored = Some(values));
        let longest = check_rising(&offsets, "offset", Some(whole.shape()[0]), Some(&mut store))?;
        let values = stored.expect("the check has passed");
        check_same_device(values.view().device(), offsets.view().device())?;
        Tallying::adding::<S>().check_terms(longest)?;
        let layout =
            Layout::packed(&[&[offsets.view().layout.len() - 1], &whole.shape()[1..]].concat())?;
        Ok(Self {
            values,
            offsets,
            longest,
            layout,
        })
    }

    fn store(&self, out: Output<'_>) -> Result<()> {
        let (values, offsets, tallying) = (
            self.values.view(),
            self.offsets.view(),
            Tallying::adding::<S>(),
        );
        check_shape(&out, self.layout.shape())?;
        check_same_device(values.device(), out.device())?;
        if values.layout.len() == 0 || self.layout.len() == 0 {
            return fill(out, S::default());
        }
        with_packed(out, |out| {
            let extent = self.layout.shape()[0];
            let to = Destinations {
                out,
                first: items(&out),
                extent,
                columns: self.layout.len() / extent,
            };
            let plan = SegmentsPlan {
                longest: self.longest,
                ..tallying.segments(values, (items(offsets), extent + 1), to)
            };
            // SAFETY: the plan is of these views, and each segment has its own row of the output.
            unsafe { whole::run((plan, tallying.segments), &[values, offsets], &[out]) }
        })
    }
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        /// The sums of segments of the first axis. Segment `i` is from `offsets[i]` to before
        /// `offsets[i + 1]`, so there is one sum fewer than there are offsets. An empty segment gives 0.
        ///
        /// Types are as for [`sum`](Self::sum), and floats are added as by
        /// [`scatter_add`](crate::Array::scatter_add). It waits to check that the offsets don't fall or pass the axis.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 4.0])?;
        /// let offsets = Array::from_slice(x.device(), &[0, 2, 2, 3])?;
        /// assert_eq!(x.segment_sum(&offsets)?.to_vec()?, [3.0, 0.0, 4.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "reduceat", alias = "segment_reduce")]
        pub fn segment_sum<I: Integer>($($receiver)*, offsets: impl Operand<'a, I>) -> Result<Array<T::Sum>> {
            during("segment_sum", || {
                let sums = SegmentSums::new($this.into_formula().cast::<T::Sum>(), offsets.into_formula())?;
                Array::written_by(sums.values.view().device(), sums.layout, |out| sums.store(out))
            })
        }

        /// [`segment_sum`](Self::segment_sum) into `out`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 4.0])?;
        /// let offsets = Array::from_slice(x.device(), &[0, 2, 3])?;
        /// let mut out = Array::zeros(x.device(), [2])?;
        /// x.segment_sum_into(&offsets, &mut out)?;
        /// assert_eq!(out.to_vec()?, [3.0, 4.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn segment_sum_into<I: Integer>(
            $($receiver)*,
            offsets: impl Operand<'a, I>,
            out: &mut impl AsViewMut<T::Sum>,
        ) -> Result<()> {
            during("segment_sum_into", || {
                SegmentSums::new($this.into_formula().cast::<T::Sum>(), offsets.into_formula())?.store(output(out))
            })
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);
