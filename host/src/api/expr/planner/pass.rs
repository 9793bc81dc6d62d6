//! One pass: some formulas, and at most one stage that they are fused with.

use std::sync::Arc;
use std::{iter, slice};

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::api::expr::lower::{lower, store_values};
use crate::api::expr::node::Node;
use crate::api::expr::node::view::Resolver;
use crate::api::expr::split::{Reals, split};
use crate::api::expr::stage::{Enclosing, Stage};
use crate::dispatch::job::Job;
use crate::dispatch::offload::{self, Decision};
use crate::dispatch::output::Output;
use crate::memory::storage::{HOST, Strided};
use crate::plan::Source;
use crate::plan::layout::Layout;
use crate::{Device, Result};

pub(super) type Nodes = SmallVec<[Arc<Node>; 3]>;

/// A stage, and its operands.
#[derive(Clone)]
pub(super) enum Fused<'c> {
    /// They are in memory.
    After(&'c dyn Stage, Nodes),
    /// The first is a formula with no stage in it but views.
    Around(&'c dyn Enclosing, Nodes),
}

/// Formulas with no stage in them but views. Only the last pass can have several.
pub(super) struct Pass<'c> {
    pub(super) formulas: Nodes,
    /// What gives their [`Node::StageResult`].
    pub(super) stage: Option<Fused<'c>>,
    pub(super) resolver: Option<Resolver>,
}

/// The job of the formula that a stage encloses, which is otherwise empty, and that of the pass's own.
type Jobs<'b, 'j> = (&'b Job<'j>, &'b mut Job<'j>);

impl Pass<'_> {
    /// What resolves the views of `formulas`, if they may have any.
    fn resolver_of(&self, formulas: &[Arc<Node>]) -> Option<Resolver> {
        (self.resolver).filter(|_| formulas.iter().any(|formula| formula.height() > 0))
    }

    /// `formulas` with no views, over a layout that they broadcast to.
    pub(super) fn resolved(
        &self,
        formulas: &[Arc<Node>],
        layout: &Layout,
        device: &Device,
    ) -> Nodes {
        match self.resolver_of(formulas) {
            Some(resolver) => (resolver.resolve)(formulas, layout, device).into(),
            None => formulas.into(),
        }
    }

    /// Gives `body` the jobs, and the real views of the outputs. Those have the shape and the device.
    pub(super) fn lowered<'o, R>(
        &self,
        mut outputs: impl Iterator<Item = &'o Strided<'o>> + Clone,
        body: impl FnOnce(Jobs<'_, '_>, &Reals<'_>) -> Result<R>,
    ) -> Result<R> {
        let (all, out) = (
            outputs.clone(),
            outputs.next().expect("a pass has an output"),
        );
        let reals = Reals::new(
            &self.resolved(&self.formulas, &out.layout, out.device()),
            all,
        );
        let (result, operand): (_, Nodes);
        let (mut before, mut job) = (Job::default(), Job::default());
        match &self.stage {
            Some(Fused::After(stage, _)) => {
                result = stand_in(stage.dtype(), out)?;
                job.input(&result);
            }
            Some(Fused::Around(stage, nodes)) => {
                let resolved = self.resolved(&nodes[..1], stage.layouts()[0], out.device());
                let parts = split(&resolved).remove(0);
                operand = iter::once(parts.re).chain(parts.im).collect();
                before.program.results = lower(&operand, &[], &mut before)?[..].into();
                job.scalars.clone_from(&before.scalars);
                result = stand_in(stage.dtype().part(), out)?;
                for _ in 0..=usize::from(stage.dtype().is_complex()) {
                    job.input(&result);
                }
            }
            None => {}
        }
        job.program.results = lower(&reals.formulas, &[], &mut job)?[..].into();
        body((&before, &mut job), &reals)
    }

    /// The outputs are new, or are the consumer's.
    pub(super) fn store(&self, outputs: &[Output<'_>]) -> Result<()> {
        if let (None, Some(resolver)) = (&self.stage, self.resolver_of(&self.formulas)) {
            return (resolver.store)(&self.formulas, outputs);
        }
        // SAFETY: the views are those of `outputs`. `Cuts` checked the shapes, and fuses only a stage of
        // the output's size. An operand in memory that was the output is a copy, as is a view of it.
        self.lowered(
            outputs.iter().map(|out| out.view()),
            |(before, job), reals| unsafe {
                let outputs = reals.outputs();
                match &self.stage {
                    Some(Fused::After(stage, nodes)) => {
                        stage.store(&memories(nodes), job, outputs[0])
                    }
                    Some(Fused::Around(stage, nodes)) => {
                        stage.store([before, job], &memories(&nodes[1..]), &outputs)
                    }
                    None => store_values(job, &job.program.results.clone(), &outputs),
                }
            },
        )
    }

    pub(super) fn decide(&self, out: &Strided<'_>) -> Result<Decision> {
        self.lowered(
            slice::from_ref(out).iter(),
            |(before, job), reals| match &self.stage {
                Some(Fused::After(stage, nodes)) => stage.decide(&memories(nodes), job, out),
                Some(Fused::Around(stage, _)) => stage.decide([before, job], &reals.views),
                None => {
                    let plan = job.plan_map(reals.views.as_slice())?;
                    Decision::of(out.device(), plan.as_ref().map(offload::Pass::Map))
                }
            },
        )
    }
}

/// The input that stands for the result of a stage, in a job that writes `out`.
pub(super) fn stand_in<'a>(dtype: DType, out: &Strided<'a>) -> Result<Strided<'a>> {
    Ok(Strided::of(&HOST, Source::Memory(dtype), Layout::packed(&[])?).on(out.device()))
}

pub(super) fn memory_of(node: &Node) -> &Strided<'_> {
    node.memory().expect("the operands of a stage are stored")
}

pub(super) fn memories(nodes: &[Arc<Node>]) -> SmallVec<[&Strided<'_>; 3]> {
    nodes.iter().map(|node| memory_of(node)).collect()
}
