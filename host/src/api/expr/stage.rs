//! Stages: the nodes of a formula that are not elementwise, such as matrix products.

use std::panic::RefUnwindSafe;

use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::dispatch::job::Job;
use crate::dispatch::offload::Decision;
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::Folding;
use crate::plan::layout::Layout;

/// An operation on whole operands, which gives each element of its result to a formula.
///
/// In that job, the first step and input 0 stand for the element. `out` has the result's shape, but
/// may have more leading axes of extent 1. It shares no element with the operands.
pub(crate) trait Stage: Send + Sync + RefUnwindSafe {
    /// The type of the result.
    fn dtype(&self) -> DType;

    /// The packed layout of the result, or what is wrong with the operands' shapes.
    fn layout(&self, operands: &[&Layout]) -> Result<Layout>;

    /// # Safety
    /// The operands' shapes have passed [`Self::layout`], and `out` is as described above.
    unsafe fn store(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: Output<'_>,
    ) -> Result<()>;

    /// Whether [`Self::fold`] ever succeeds.
    fn folds(&self) -> bool {
        false
    }

    /// In place of storing the results in a layout, folds them along one of its axes. Says whether it could.
    ///
    /// # Safety
    /// As for [`Self::store`]. The results are the reducer's items, and `out` takes its finish of each line.
    unsafe fn fold(
        &self,
        _operands: &[&Strided<'_>],
        _formula: &Job<'_>,
        _along: ((&Layout, usize), Folding<'_>),
        _out: Output<'_>,
    ) -> Result<bool> {
        Ok(false)
    }

    /// Where [`Self::store`] would run. The views need have no memory.
    fn decide(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: &Strided<'_>,
    ) -> Result<Decision>;
}

/// A stage that has a formula on either side.
///
/// The first job gives the operand, or its two parts if it is complex. In the second, the first steps and inputs
/// stand for those of the result, and there is a result for each output. Its scalars start with the first job's.
pub(crate) trait Enclosing: Send + Sync + RefUnwindSafe {
    fn dtype(&self) -> DType;

    /// The packed layouts of the operand and of the result.
    fn layouts(&self) -> [&Layout; 2];

    /// # Safety
    /// `tables` are the node's other operands. The outputs have the result's shape, but may have more
    /// leading axes of extent 1. An input that shares memory with one is that very view.
    unsafe fn store(
        &self,
        jobs: [&Job<'_>; 2],
        tables: &[&Strided<'_>],
        outputs: &[Output<'_>],
    ) -> Result<()>;

    /// Where [`Self::store`] would run. The views need have no memory.
    fn decide(&self, jobs: [&Job<'_>; 2], outputs: &[Strided<'_>]) -> Result<Decision>;
}
