//! Asking where an operation on host data would run.

use ironwarp_kernels::reducers::Sum;

use crate::dispatch::job::Job;
use crate::dispatch::offload::{Decision, Pass};
use crate::error::during;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{AxisWork, Program, Reducer};
use crate::{AsView, Element, Expr, Operand, Result, Storable};

impl Decision {
    /// For storing `value` in `out`. That stands for `update`, `eval` and BLAS too, so `value` may
    /// read `out`. With matrix products there may be several passes, each with a choice of its own.
    /// This is then about the one that takes the CPU longest.
    ///
    /// # Errors
    ///
    /// Those of [`assign`](crate::Array::assign), the data is on a GPU, or a graph is being captured.
    pub fn for_assign<'e, T: Storable>(
        out: &impl AsView<T>,
        value: impl Operand<'e, T>,
    ) -> Result<Self> {
        during("Decision::for_assign", || {
            let (value, mut job) = (value.into_formula(), Job::default());
            if value.needs_planner() {
                return value.decide_passes_into(out.raw());
            }
            let result = value.lower(&mut job)?;
            job.program.results.push(result);
            let plan = job.plan_map([out.raw()])?;
            Self::of(out.raw().device(), plan.as_ref().map(Pass::Map))
        })
    }

    /// For the [`sum`](crate::Expr::sum) of `value`. Other reductions are timed by themselves, but
    /// start from much the same estimates.
    ///
    /// # Errors
    ///
    /// Those of `sum`, the data is on a GPU, or a graph is being captured.
    pub fn for_sum<'e, T: Element>(value: impl Operand<'e, T>) -> Result<Self> {
        during("Decision::for_sum", || {
            let items = value.into_formula().cast::<T::Accumulator>();
            match items.has_stages() {
                // SAFETY: a decision evaluates nothing.
                true => unsafe { items.decide_passes_before(&Self::for_sum_of::<T>) },
                false => Self::for_sum_of::<T>(&items),
            }
        })
    }

    fn for_sum_of<T: Element>(items: &Expr<'_, T::Accumulator>) -> Result<Self> {
        let ((job, layout), sum) = (items.to_job()?, T::Sum::default());
        let work = AxisWork::Reduce {
            reducer: Reducer::of::<Sum<T::Accumulator>>(),
            finish: &Program::EMPTY,
        };
        let out = Strided::on_host(&raw const sum, Layout::packed(&[])?).on(job.device());
        let plan = job.plan_lines(&layout, u8::MAX, work, &out)?;
        Self::of(job.device(), plan.as_ref().map(Pass::Lines))
    }
}
