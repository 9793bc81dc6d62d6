//! Goes through the passes of a graph that has been cut.
//!
//! The graph is built anew from its leaves, with a temporary in place of each stored value. So a
//! temporary is released with the last formula that reads it.

use std::sync::Arc;
use std::{iter, slice};

use ironwarp_kernels::functions::Cast;
use ironwarp_kernels::scalar::DType;
use smallvec::{SmallVec, smallvec};

use super::cut::{Consumer, Cuts, LAST, Value};
use super::pass::{Fused, Nodes, Pass, memory_of};
use crate::Result;
use crate::api::expr::Expr;
use crate::api::expr::lower::target_of;
use crate::api::expr::node::view::View;
use crate::api::expr::node::{Node, Operation, Staged};
use crate::api::expr::split::split;
use crate::dispatch::offload::Decision;
use crate::dispatch::temporary::Temporary;
use crate::memory::storage::{HOST, Storage, Strided};
use crate::plan::{Function, Source};

/// Makes the node that holds the result of a pass, which has the shape and the type of a value.
type Storing<'s> = &'s mut dyn FnMut(&Pass<'_>, &Value<'_>) -> Result<Node>;

impl Cuts<'_> {
    /// Runs every pass but the last, and gives that.
    pub(super) fn compute(&self) -> Result<Pass<'_>> {
        self.rebuild(&mut |pass, value| {
            let mut temporary = Temporary::new(self.device, &value.layout, value.dtype)?;
            temporary.written_by(value.layout, |out| pass.store(&[out]))?;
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
        let mut check =
            |pass: &Pass<'_>, out: &Strided<'_>| pass.lowered(iter::repeat(out), |_, _| Ok(()));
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
            let is_unchanged = (value.node.arguments().zip(&arguments))
                .all(|(old, new)| Arc::ptr_eq(old, new) && !matches!(**new, Node::Owned(..)));
            let mut node = match (&*value.node, self.consumer) {
                (Node::Call(..) | Node::Stage(Staged::Viewed(_), ..), _) if is_unchanged => {
                    Arc::clone(&value.node)
                }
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
                    stages[value.pass.min(count)] = Some(Fused::After(&**stage, arguments));
                    Arc::new(Node::StageResult(0))
                }
                (Node::Stage(Staged::Enclosed(stage), ..), _) => {
                    stages[value.pass.min(count)] = Some(Fused::Around(&**stage, arguments));
                    let [re, im] = [0, 1].map(Node::StageResult).map(Arc::new);
                    match value.dtype.is_complex() {
                        true => Arc::new(Node::complex(value.dtype, [re, im])),
                        false => re,
                    }
                }
                (Node::Stage(Staged::Made(_, make), ..), _) => make(self.device)?,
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
        if let Consumer::Other(_) = self.consumer {
            last.formulas = self.ready_to_lower(&last)?;
        }
        Ok(last)
    }

    /// The formulas of the last pass, which are real, with no views and nothing complex in them.
    fn ready_to_lower(&self, last: &Pass<'_>) -> Result<Nodes> {
        let layouts = self.layouts_of(&self.roots);
        let mut formulas = match layouts.iter().all(|own| **own == self.layout) {
            true => last.resolved(&last.formulas, &self.layout, self.device),
            false => (last.formulas.chunks(1).zip(&layouts))
                .flat_map(|(formula, layout)| last.resolved(formula, layout, self.device))
                .collect(),
        };
        if formulas.iter().all(|formula| formula.height() == 0) {
            return Ok(formulas);
        }
        for ((parts, formula), &root) in split(&formulas)
            .into_iter()
            .zip(&mut formulas)
            .zip(&self.roots)
        {
            let (part, value) = (Expr::<()>::of_node(parts.re), &self.values[root]);
            // One part of a number may lack the inputs that gave the whole its shape.
            *formula = match part.layout()? == value.layout && part.device() == Some(self.device) {
                true => part.node,
                false => {
                    let shape = Arc::new(Node::counter(self.device, value.layout));
                    let arguments = [Some(shape), Some(computed(part.node)), None];
                    Arc::new(Node::call(Operation::Shaped(value.dtype), arguments))
                }
            };
        }
        Ok(formulas)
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

/// `node`, or a function of it if it is a part that is only a scalar. Reductions need a value for each element.
fn computed(node: Arc<Node>) -> Arc<Node> {
    let copy = match *node {
        Node::Scalar(_, DType::F32) => Function::of::<Cast<f32, f32>>(),
        Node::Scalar(_, DType::F64) => Function::of::<Cast<f64, f64>>(),
        _ => return node,
    };
    Arc::new(Node::call(
        Operation::Function(copy),
        [Some(node), None, None],
    ))
}
