//! Products whose results a GPU folds along an axis, and never stores.

use super::Factors;
use crate::Result;
use crate::cuda::{Entered, GpuPlan};
use crate::dispatch::capture::HostStep;
use crate::dispatch::job::Job;
use crate::dispatch::offload::Pass;
use crate::dispatch::operation::{self, Operation};
use crate::dispatch::ops::axis::with_unit_axes;
use crate::dispatch::output::Output;
use crate::memory::device::Device;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{FoldedPlan, Folding, Source};

impl Job<'_> {
    /// Folds the results that [`Self::multiply`] would store in `layout` along `axis`, if there is a kernel for that.
    /// Says whether there was. `out` has an element for each line.
    ///
    /// # Safety
    /// As for that. The results are the reducer's items, and its finish gives the output's elements.
    pub(crate) unsafe fn fold_products(
        &self,
        factors: &Factors<'_>,
        (layout, axis): (&Layout, usize),
        folding: Folding<'_>,
        out: Output<'_>,
    ) -> Result<bool> {
        let out = with_unit_axes(&out, layout, 1 << axis)?;
        // The loops follow this, in which `axis` is the innermost.
        let extent = layout.shape()[axis];
        let mut strides = Vec::from_iter(
            (layout.strides().iter().enumerate())
                .map(|(own, &stride)| stride * if own > axis { extent as isize } else { 1 }),
        );
        strides[axis] = 1;
        let order = Strided {
            source: Source::Counter,
            layout: layout.with_strides(&strides),
            ..out
        };
        let Some(mut plan) = self.plan_product(factors, &[&order, &out])? else {
            return Ok(false);
        };
        let order = plan.nest.walks.remove(plan.nest.inputs);
        let is_along_columns = order.strides[plan.nest.rank - 1] == 1 && plan.columns() == extent;
        let plan = &FoldedPlan(plan, folding);
        if !(out.device().is_gpu() && is_along_columns && plan.suits()) {
            return Ok(false);
        }
        let mut reads = Vec::from_iter(&factors.firsts);
        for view in self.views().skip(1) {
            reads.push(view);
        }
        operation::run(Folded {
            reads: &reads,
            out: &out,
            plan,
        })
        .map(|()| true)
    }
}

struct Folded<'a> {
    reads: &'a [&'a Strided<'a>],
    out: &'a Strided<'a>,
    plan: &'a FoldedPlan<'a>,
}

// SAFETY: `plan_product` made the plan of these views, and found them all on the device, which is a GPU.
unsafe impl<'a> Operation<'a> for Folded<'a> {
    fn device(&self) -> &'a Device {
        self.out.device()
    }

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        self.reads.iter().copied()
    }

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>> {
        [self.out].into_iter()
    }

    unsafe fn run_on_cpu(self) -> Result<()> {
        unreachable!("its operands are on a GPU")
    }

    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the plan's addresses are those of the operands, which are ordered on the stream.
        unsafe { self.plan.queue(on) }
    }

    fn as_pass(&self) -> Result<Pass<'_>, &'static str> {
        Err("its operands are on a GPU")
    }

    fn keep(self) -> HostStep {
        unreachable!("its operands are on a GPU")
    }
}
