//! A gather as a stage, for operands that have stages or views, or the placeholder of an `update`. The
//! planner puts them in memory first, and copies one that the pass would overwrite.

use std::marker::PhantomData;

use ironwarp_kernels::scalar::DType;

use super::Gather;
use crate::api::expr::node::Node;
use crate::api::expr::{Expr, Stage};
use crate::dispatch::job::Job;
use crate::dispatch::offload::{Decision, Pass};
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::layout::Layout;
use crate::plan::{Step, Value};
use crate::{Element, Integer, Result};

struct Stored<T, I>(Gather, PhantomData<fn() -> (T, I)>);

pub(super) fn gather<'a, T: Element, I: Integer>(
    gather: Gather,
    table: Expr<'a, T>,
    indices: Expr<'a, I>,
) -> Expr<'a, T> {
    Expr::of_stage(
        Stored::<T, I>(gather, PhantomData),
        [table.untyped(), indices.untyped()],
    )
}

impl<T: Element, I: Integer> Stored<T, I> {
    /// Gives `body` the job of `formula` with the gather in place of its first step.
    fn with_job<R>(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        body: impl FnOnce(&mut Job<'_>) -> Result<R>,
    ) -> Result<R> {
        // SAFETY: the formula is dropped before the operands are.
        let [table, indices] = [0, 1].map(|nth| unsafe { Node::view(operands[nth]) });
        let gathered = self.0.fused::<T, I>(&Expr::new(table), &Expr::new(indices));
        let gathered = gathered.expect("the operands are views");
        let mut job = Job::default();
        let element = gathered.lower(&mut job)?;
        continue_with(&mut job, element, formula);
        body(&mut job)
    }
}

/// Appends `formula` and its results, with `first` for its first step, which has that type.
fn continue_with<'j, 'f: 'j>(job: &mut Job<'j>, first: Value, formula: &Job<'f>) {
    let mut values = vec![first];
    for &step in &formula.program.steps[1..] {
        let moved = |value: Value| values[usize::from(value)];
        // SAFETY: each step gets the values that it had in `formula`.
        let value = unsafe {
            match step {
                Step::Input(number, _) => job.input(formula.inputs[usize::from(number)].0),
                Step::Scalar(number, dtype) => {
                    job.raw_scalar(formula.scalars[usize::from(number)], dtype)
                }
                Step::Call(function, arguments) => {
                    job.push(Step::Call(function, arguments.map(moved)))
                }
                Step::Load(dtype, address) => job.push(Step::Load(dtype, moved(address))),
                Step::Fold(reducer, items) => job.push(Step::Fold(reducer, moved(items))),
            }
        };
        values.push(value);
    }
    let results = formula.program.results.iter();
    job.program.results = results.map(|&result| values[usize::from(result)]).collect();
}

impl<T: Element, I: Integer> Stage for Stored<T, I> {
    fn dtype(&self) -> DType {
        T::DTYPE
    }

    fn layout(&self, operands: &[&Layout]) -> Result<Layout> {
        self.0.layout(operands[0], operands[1])
    }

    unsafe fn store(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: Output<'_>,
    ) -> Result<()> {
        self.with_job(operands, formula, |job| {
            job.store(&[(job.program.results[0], out)])
        })
    }

    fn decide(
        &self,
        operands: &[&Strided<'_>],
        formula: &Job<'_>,
        out: &Strided<'_>,
    ) -> Result<Decision> {
        self.with_job(operands, formula, |job| {
            Decision::of(out.device(), job.plan_map([out])?.as_ref().map(Pass::Map))
        })
    }
}
