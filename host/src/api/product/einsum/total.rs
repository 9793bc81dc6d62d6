//! The stage that sums one operand over some indices.

use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::api::expr::Stage;
use crate::dispatch::job::Job;
use crate::dispatch::offload::{Decision, Pass};
use crate::dispatch::ops::summation::Summation;
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::layout::{Labels, Layout};
use crate::plan::{AxisWork, Program};

pub(super) struct Total {
    pub(super) summation: &'static Summation,
    /// Those of the operand, and those of the result.
    pub(super) labels: Labels,
    pub(super) kept: Labels,
    /// The others, at least one. A sum takes its items in their row-major order.
    pub(super) summed: Labels,
}

impl Total {
    /// The operand with its summed axes last, and a bit for each of those.
    fn items<'a>(&self, operand: &Strided<'a>) -> (Strided<'a>, u8) {
        let order = [&self.kept[..], &self.summed].concat();
        let items = operand.part(operand.layout.select(&self.labels, &order));
        (items, u8::MAX << self.kept.len())
    }
}

impl Stage for Total {
    fn dtype(&self) -> DType {
        self.summation.dtype
    }

    fn layout(&self, operands: &[&Layout]) -> Result<Layout> {
        Layout::packed(operands[0].select(&self.labels, &self.kept).shape())
    }

    unsafe fn store(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        let (items, along) = self.items(operands[0]);
        (self.summation).store((&items, along), formula, out, &mut None)
    }

    fn decide(
        &self,
        operands: &[&Strided<'_>],
        _: &Job<'_>,
        out: &Strided<'_>,
    ) -> Result<Decision> {
        let (items, along) = self.items(operands[0]);
        let work = AxisWork::Reduce {
            reducer: self.summation.reducer,
            finish: &Program::EMPTY,
        };
        let (job, mut shape) = (self.summation.job_of(&items), items.layout.shape().to_vec());
        shape[self.kept.len()..].fill(1);
        let sums = out.part(out.layout.reshape(&shape)?);
        let plan = job.plan_lines(&items.layout, along, work, &sums)?;
        Decision::of(out.device(), plan.as_ref().map(Pass::Lines))
    }
}
