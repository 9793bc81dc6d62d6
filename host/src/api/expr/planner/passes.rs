//! Goes through the passes of a graph that has been cut.
//!
//! The graph is built anew from its leaves, with a temporary in place of each stored value. So a
//! temporary is released with the last formula that reads it.

use std::slice;
use std::sync::Arc;

use smallvec::{SmallVec, smallvec};

use super::cut::{Consumer, Cuts, LAST, Value};
use crate::api::expr::lower::{lower, target_of};
use crate::api::expr::node::view::{Resolver, View};
use crate::api::expr::node::{Node, Staged};
use crate::api::expr::stage::Stage;
use crate::dispatch::job::Job;
use crate::dispatch::offload::{self, Decision};
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::storage::{HOST, Storage, Strided};
use crate::plan::Source;
use crate::plan::layout::Layout;
use crate::{Device, Result};

type Nodes = SmallVec<[Arc<Node>; 3]>;
/// A stage, and its operands, which are in memory.
type Fused<'c> = (&'c dyn Stage, Nodes);

/// Formulas with no stage in them but views. Only the last pass can have several.
pub(super) struct Pass<'c> {
    pub(super) formulas: Nodes,
    /// What gives their [`Node::StageResult`].
    stage: Option<Fused<'c>>,
    resolver: Option<Resolver>,
}

impl Pass<'_> {
    /// What resolves the formulas' views, if they have any.
    pub(super) fn resolver(&self) -> Option<Resolver> {
        (self.resolver).filter(|_| self.formulas.iter().any(|formula| formula.height() > 0))
    }

    /// The formulas with no views, over a layout that they broadcast to.
    fn resolved(&self, layout: &Layout, device: &Device) -> Nodes {
        match self.resolver() {
            Some(resolver) => (resolver.resolve)(&self.formulas, layout, device).into(),
            None => self.formulas.clone(),
        }
    }

    /// Gives `body` the formulas' job, and the stage's operands. `out` has the shape and the device.
    fn lowered<R>(
        &self,
        out: &Strided<'_>,
        body: impl FnOnce(&mut Job<'_>, &[&Strided<'_>]) -> Result<R>,
    ) -> Result<R> {
        let result;
        let formulas = self.resolved(&out.layout, out.device());
        let (mut job, mut operands) = (Job::default(), SmallVec::<[_; 3]>::new());
        if let Some((stage, nodes)) = &self.stage {
            result = stand_in(*stage, out)?;
            job.input(&result);
            operands.extend(nodes.iter().map(|node| memory_of(node)));
        }
        let values = lower(&formulas, &[], &mut job)?;
        job.program.results.extend_from_slice(&values);
        body(&mut job, &operands)
    }

    /// `out` is new, or is the consumer's.
    pub(super) fn store(&self, out: Output<'_>) -> Result<()> {
        if let (None, Some(resolver)) = (&self.stage, self.resolver()) {
            return (resolver.store)(&self.formulas, &[out]);
        }
        self.lowered(&out, |job, operands| match self.stage {
            // SAFETY: `Cuts` checked the shapes, and fuses only a stage of the output's size. An
            // operand that was the output is a copy.
            Some((stage, _)) => unsafe { stage.store(operands, job, out) },
            None => job.store(&[(job.program.results[0], out)]),
        })
    }

    pub(super) fn decide(&self, out: &Strided<'_>) -> Result<Decision> {
        self.lowered(out, |job, operands| match self.stage {
            Some((stage, _)) => stage.decide(operands, job, out),
            None => {
                let plan = job.plan_map([out])?;
                Decision::of(out.device(), plan.as_ref().map(offload::Pass::Map))
            }
        })
    }
}

/// The input that stands for the result of `stage`, in a job that writes `out`.
pub(super) fn stand_in<'a>(stage: &dyn Stage, out: &Strided<'a>) -> Result<Strided<'a>> {
    let source = Source::Memory(stage.dtype());
    Ok(Strided::of(&HOST, source, Layout::packed(&[])?).on(out.device()))
}

fn memory_of(node: &Node) -> &Strided<'_> {
    node.memory().expect("the operands of a stage are stored")
}

/// Makes the node that holds the result of a pass, which has the shape and the type of a value.
type Storing<'s> = &'s mut dyn FnMut(&Pass<'_>, &Value<'_>) -> Result<Node>;

impl Cuts<'_> {
    /// Runs every pass but the last, and gives that.
    pub(super) fn compute(&self) -> Result<Pass<'_>> {
        self.rebuild(&mut |pass, value| {
            let mut temporary = Temporary::new(self.device, &value.layout, value.dtype)?;
            temporary.written_by(value.layout, |out| pass.store(out))?;
            let source = Source::Memory(value.dtype);
            Ok(Node::owning(temporary.into_storage(), source, value.layout))
        })
    }

    /// Shows `look` every pass but the last, with an output that has no memory. Gives the last,
    /// which must not be run.
    fn rehearse(
        &self,
        look: &mut dyn FnMut(&Pass<'_>, &Strided<'_>) -> Result<()>,
    ) -> Result<Pass<'_>> {
        self.rebuild(&mut |pass, value| {
            let nothing = Arc::new(Storage::nothing(self.device.clone()));
            let node = Node::owning(nothing, Source::Memory(value.dtype), value.layout);
            look(pass, memory_of(&node))?;
            Ok(node)
        })
    }

    /// Refuses a pass that has too many inputs or operations.
    pub(super) fn check_limits(&self) -> Result<()> {
        let mut check = |pass: &Pass<'_>, out: &Strided<'_>| pass.lowered(out, |_, _| Ok(()));
        let last = self.rehearse(&mut check)?;
        check(&last, &Strided::of(&HOST, Source::Counter, self.layout))
    }

    /// The decision for the pass that takes the CPU longest. `of_last` must not run its pass.
    pub(super) fn decide(
        &self,
        of_last: &dyn Fn(&Pass<'_>) -> Result<Decision>,
    ) -> Result<Decision> {
        let mut decisions = Vec::new();
        let last =
            self.rehearse(&mut |pass, out| pass.decide(out).map(|new| decisions.push(new)))?;
        decisions.push(of_last(&last)?);
        let longest = (decisions.into_iter()).max_by_key(|decision| decision.cpu.time);
        Ok(longest.expect("there is a last pass"))
    }

    fn rebuild(&self, store: Storing<'_>) -> Result<Pass<'_>> {
        let count = self.values.len();
        // Each value's new node, and the uses that it has left.
        let mut built: SmallVec<[(Option<Arc<Node>>, usize); 8]> = smallvec![(None, 0); count];
        let arguments = self.values.iter().flat_map(|value| &value.arguments);
        (arguments.chain(&self.roots)).for_each(|&used| built[used].1 += 1);
        let take = |built: &mut [(Option<Arc<Node>>, usize)], numbers: &[usize]| -> Nodes {
            let mut take = |&number: &usize| {
                let (node, uses) = &mut built[number];
                *uses -= 1;
                if *uses == 0 {
                    node.take()
                } else {
                    node.clone()
                }
            };
            numbers.iter().filter_map(&mut take).collect()
        };
        // The stage of each pass, and then that of the last.
        let mut stages: SmallVec<[Option<Fused<'_>>; 4]> = smallvec![None; count + 1];
        for (number, value) in self.values.iter().enumerate() {
            let mut arguments = take(&mut built, &value.arguments);
            let mut node = match (&*value.node, self.consumer) {
                (Node::Call(operation, ..), _) => {
                    let mut arguments = arguments.into_iter();
                    Arc::new(Node::call(*operation, [(); 3].map(|()| arguments.next())))
                }
                (Node::Stage(Staged::Computed(stage), ..), _) => {
                    if value.pass == LAST {
                        for (operand, &of) in arguments.iter_mut().zip(&value.arguments) {
                            self.part_from_output(operand, &self.values[of], store)?;
                        }
                    }
                    stages[value.pass.min(count)] = Some((&**stage, arguments));
                    Arc::new(Node::StageResult)
                }
                (Node::Stage(Staged::Selected(labels, wanted), ..), _) => {
                    let layout = memory_of(&arguments[0]).layout.select(labels, wanted);
                    let mut selected = Arc::new(arguments[0].with_layout(layout));
                    self.part_from_output(&mut selected, value, store)?;
                    selected
                }
                (Node::Stage(Staged::Viewed(view), ..), _) => self.view_of(view, arguments),
                (Node::Placeholder(_), consumer) => {
                    let out = target_of(&value.node, consumer.targets())?;
                    // SAFETY: the consumer's view outlives these cuts, and so their passes.
                    let mut old = Arc::new(unsafe { Node::view(out) });
                    if value.is_viewed {
                        self.part_from_output(&mut old, value, store)?;
                    }
                    old
                }
                _ => Arc::clone(&value.node),
            };
            if value.is_stored && node.memory().is_none() {
                let pass = Pass {
                    formulas: smallvec![node],
                    stage: stages[number].take(),
                    resolver: self.resolver,
                };
                node = Arc::new(store(&pass, value)?);
            }
            built[number].0 = Some(node);
        }
        let mut last = Pass {
            formulas: take(&mut built, &self.roots),
            stage: stages[count].take(),
            resolver: self.resolver,
        };
        // Such a consumer lowers the formulas itself.
        if let (Consumer::Other(_), Some(resolver)) = (self.consumer, last.resolver()) {
            let layouts = self.layouts_of(&self.roots);
            if layouts.iter().all(|own| **own == self.layout) {
                last.formulas = last.resolved(&self.layout, self.device);
            } else {
                for (formula, layout) in last.formulas.chunks_mut(1).zip(layouts) {
                    formula.clone_from_slice(&(resolver.resolve)(formula, layout, self.device));
                }
            }
        }
        Ok(last)
    }

    /// A view of a temporary is in memory if strides can express it, so a stage reads it in place.
    fn view_of(&self, view: &Arc<View>, operand: Nodes) -> Arc<Node> {
        let is_temporary = matches!(*operand[0], Node::Owned(..));
        let viewed = Staged::Viewed(Arc::clone(view));
        let node = Arc::new(Node::stage(viewed, operand.into_iter().collect()));
        let resolve =
            || (view.resolver.resolve)(slice::from_ref(&node), &view.layout, self.device).pop();
        let plain = is_temporary.then(resolve).flatten();
        plain
            .filter(|plain| plain.memory().is_some())
            .unwrap_or(node)
    }

    /// Replaces `node` with a copy if it views the output, as the last pass would overwrite
    /// elements that it has yet to read. Every such view starts where the output does.
    fn part_from_output(
        &self,
        node: &mut Arc<Node>,
        value: &Value<'_>,
        store: Storing<'_>,
    ) -> Result<()> {
        let address = memory_of(node).address;
        if (self.consumer.targets().iter()).any(|(out, _)| out.address == address) {
            let copy = Pass {
                formulas: smallvec![Arc::clone(node)],
                stage: None,
                resolver: None,
            };
            *node = Arc::new(store(&copy, value)?);
        }
        Ok(())
    }
}
