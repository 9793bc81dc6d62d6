//! Checks a graph that has stages, and cuts it into passes. Nothing here computes an element.
//!
//! A value is stored if a stage needs it in memory, if it depends on a stage and several passes
//! need it, or if its stage could not be part of the next pass, as under a view. So each stage is
//! computed once, and the time of planning is linear in the graph.

use std::cmp::Reverse;
use std::sync::Arc;

use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use crate::api::expr::lower::{MAX_INPUTS, Memo, Target, target_of};
use crate::api::expr::node::view::{Mapping, Resolver};
use crate::api::expr::node::{Node, Staged};
use crate::dispatch::job::{check_same_device, walk};
use crate::memory::storage::{HOST, Strided, bytes_of};
use crate::plan::layout::{Layout, broadcast_together};
use crate::{Device, Result};

/// Values, by their positions.
type Numbers = SmallVec<[usize; 3]>;

/// In place of a pass's number: the consumer's pass, none so far, and more than one.
pub(super) const LAST: usize = usize::MAX;
const UNUSED: usize = LAST - 1;
const SEVERAL: usize = LAST - 2;

/// What takes the values of the formulas.
#[derive(Clone, Copy)]
pub(super) enum Consumer<'e> {
    /// They go to a new array.
    NewArray,
    /// Each goes to its own output. Those have one shape and one device.
    Store(&'e [Target<'e>]),
    /// A pass that can hold no stage. It runs on this device, or else on that of the first input.
    Other(Option<&'e Device>),
    /// Only their shape is wanted, so they may hold any placeholder.
    Shape,
}

impl<'e> Consumer<'e> {
    pub(super) fn targets(self) -> &'e [Target<'e>] {
        match self {
            Self::Store(targets) => targets,
            _ => &[],
        }
    }
}

/// A node, and what is known of its elements.
pub(super) struct Value<'e> {
    pub(super) node: Arc<Node>,
    pub(super) arguments: Numbers,
    /// Packed.
    pub(super) layout: Layout,
    pub(super) dtype: DType,
    /// That of its first input.
    device: Option<&'e Device>,
    /// Whether it is in memory before any pass uses it.
    pub(super) is_stored: bool,
    /// The stored value whose pass computes this one, or [`LAST`].
    pub(super) pass: usize,
    /// Whether the last pass may read it through a view.
    pub(super) is_viewed: bool,
}

/// A checked graph, in passes.
pub(super) struct Cuts<'e> {
    /// Each follows its arguments.
    pub(super) values: Vec<Value<'e>>,
    pub(super) roots: Numbers,
    pub(super) consumer: Consumer<'e>,
    /// The packed layout that the roots broadcast to.
    pub(super) layout: Layout,
    /// It runs every pass.
    pub(super) device: &'e Device,
    /// `None` if there are no views.
    pub(super) resolver: Option<Resolver>,
}

enum Task {
    Visit(Arc<Node>),
    /// Its arguments are listed.
    Finish(Arc<Node>),
    /// A deferred node, and its expansion, which is listed.
    Replace(Arc<Node>, Arc<Node>),
}

impl<'e> Cuts<'e> {
    /// With its values and its layout, but no passes yet.
    pub(super) fn listed(roots: &[&'e Arc<Node>], consumer: Consumer<'e>) -> Result<Self> {
        let mut cuts = Self {
            values: Vec::with_capacity(4),
            roots: Numbers::new(),
            consumer,
            layout: Layout::vector(0),
            device: HOST.device(),
            resolver: None,
        };
        cuts.list(roots)?;
        cuts.layout = cuts.joint_layout(&cuts.roots)?;
        Ok(cuts)
    }

    pub(super) fn new(roots: &[&'e Arc<Node>], consumer: Consumer<'e>) -> Result<Self> {
        let mut cuts = Self::listed(roots, consumer)?;
        let (of_inputs, mut len) = (cuts.joint_device(&cuts.roots)?, Some(cuts.layout.len()));
        cuts.device = match consumer {
            Consumer::Store(targets) => targets[0].0.device(),
            Consumer::Other(Some(device)) => device,
            _ => of_inputs.unwrap_or(HOST.device()),
        };
        of_inputs.map_or(Ok(()), |device| check_same_device(device, cuts.device))?;
        match consumer {
            Consumer::NewArray => drop(bytes_of(&cuts.layout, cuts.values[cuts.roots[0]].dtype)?),
            Consumer::Store(targets) => {
                let (out, _) = targets[0];
                walk(&out.part(cuts.layout), out.layout.shape())?;
                // A stage can store only one output.
                len = (targets.len() == 1).then_some(out.layout.len());
            }
            Consumer::Other(_) | Consumer::Shape => len = None,
        }
        if cuts.resolver.is_some() {
            cuts.store_repeated_values();
            cuts.store_crowded_values();
        }
        cuts.assign_passes();
        if cuts.separate_stages() {
            cuts.assign_passes();
        }
        for (number, value) in cuts.values.iter_mut().enumerate() {
            if value.is_stage() && value.pass == LAST && len != Some(value.layout.len()) {
                (value.is_stored, value.pass) = (true, number);
            }
            if value.is_stored && value.node.memory().is_none() {
                bytes_of(&value.layout, value.dtype)?;
            }
        }
        // No pass of a smaller graph can be past a limit.
        if cuts.values.len() >= MAX_INPUTS {
            cuts.check_limits()?;
        }
        Ok(cuts)
    }

    /// Lists the nodes, with no recursion. The tallest argument comes first, so that no temporary
    /// waits while a long chain is computed.
    fn list(&mut self, roots: &[&Arc<Node>]) -> Result<()> {
        let mut numbers = Memo::<*const Node, usize>::new();
        let mut tasks: SmallVec<[Task; 16]> = SmallVec::new();
        tasks.extend(roots.iter().rev().map(|&root| Task::Visit(root.clone())));
        // Kept, so that no other node gets the address of one that is listed.
        let mut expansions = Vec::new();
        while let Some(task) = tasks.pop() {
            let number_of = |node: &Arc<Node>| numbers.get(Arc::as_ptr(node));
            let arguments_of = |node: &Node| node.arguments().filter_map(number_of).collect();
            match task {
                Task::Visit(node) if number_of(&node).is_some() => {}
                Task::Visit(node) if node.is_deep() => {
                    let tallest = node.arguments().min_by_key(|own| Reverse(own.height()));
                    tasks.push(Task::Finish(Arc::clone(&node)));
                    // A second visit does nothing.
                    for argument in node
                        .arguments()
                        .rev()
                        .chain(tallest.filter(|own| own.height() > 0))
                    {
                        tasks.push(Task::Visit(Arc::clone(argument)));
                    }
                }
                Task::Visit(node) | Task::Finish(node) => {
                    let arguments: Numbers = arguments_of(&node);
                    if let Node::Stage(Staged::Deferred(expand), operands, _) = &*node {
                        let expansion = expand(operands, &self.layouts_of(&arguments))?;
                        tasks.push(Task::Replace(node, expansion.clone()));
                        tasks.push(Task::Visit(expansion));
                    } else {
                        numbers.insert(Arc::as_ptr(&node), self.values.len());
                        self.add(node, arguments)?;
                    }
                }
                Task::Replace(node, expansion) => {
                    let number = number_of(&expansion).expect("it is listed");
                    let operands: Numbers = arguments_of(&node);
                    // The expansion may have them in another order.
                    self.values[number].device = self.joint_device(&operands)?;
                    numbers.insert(Arc::as_ptr(&node), number);
                    expansions.push(expansion);
                }
            }
        }
        let number_of = |root: &&Arc<Node>| numbers.get(Arc::as_ptr(root));
        self.roots = roots.iter().filter_map(number_of).collect();
        Ok(())
    }

    fn add(&mut self, node: Arc<Node>, arguments: Numbers) -> Result<()> {
        let mut device = self.joint_device(&arguments)?;
        let mut of_view = |view: &Strided<'e>| -> Result<_> {
            device = Some(view.device());
            Ok((Layout::packed(view.layout.shape())?, view.source.dtype()))
        };
        let (layout, dtype) = match (&*node, self.consumer) {
            (Node::View(view) | Node::Owned(view, _), _) => of_view(view)?,
            // Nothing asks for its type.
            (Node::Placeholder(out), Consumer::Shape) => (Layout::packed(out.shape())?, DType::U8),
            (Node::Placeholder(_), consumer) => of_view(target_of(&node, consumer.targets())?)?,
            (Node::Invalid(error), _) => return Err(error.clone()),
            (&Node::Scalar(_, dtype), _) => (Layout::packed(&[])?, dtype),
            (Node::Call(operation, ..), _) => (self.joint_layout(&arguments)?, operation.dtype()),
            (Node::Stage(Staged::Computed(stage), ..), _) => {
                (stage.layout(&self.layouts_of(&arguments))?, stage.dtype())
            }
            (Node::Stage(Staged::Enclosed(stage), ..), _) => (*stage.layouts()[1], stage.dtype()),
            (Node::Stage(Staged::Made(form, _), ..), _) => **form,
            (Node::Stage(Staged::Selected(labels, wanted), ..), _) => {
                let operand = &self.values[arguments[0]];
                let selected = operand.layout.select(labels, wanted);
                (Layout::packed(selected.shape())?, operand.dtype)
            }
            (Node::Stage(Staged::Viewed(view), ..), _) => {
                self.resolver = Some(view.resolver);
                (view.layout, self.values[arguments[0]].dtype)
            }
            (
                Node::Stage(Staged::Deferred(_), ..) | Node::Argument(_) | Node::StageResult(_),
                _,
            ) => {
                unreachable!("the node is not a value of a user's formula")
            }
        };
        if matches!(*node, Node::Stage(..)) && node.as_view().is_none() {
            for &operand in &arguments[usize::from(node.encloses())..] {
                self.store_for_stage(operand);
            }
        }
        self.values.push(Value {
            is_stored: matches!(*node, Node::Stage(Staged::Selected(..), ..)),
            pass: UNUSED,
            is_viewed: false,
            node,
            arguments,
            layout,
            dtype,
            device,
        });
        Ok(())
    }

    /// Under strides that repeat elements, such as `windows`, it is the smaller value that takes memory.
    fn store_for_stage(&mut self, operand: usize) {
        self.values[operand].is_stored = true;
        let mut source = operand;
        while (self.values[source].node.as_view())
            .is_some_and(|view| matches!(view.mapping, Mapping::Strided(_)))
        {
            source = self.values[source].arguments[0];
        }
        let is_repeated = self.values[source].layout.len() < self.values[operand].layout.len();
        self.values[source].is_stored |= is_repeated;
    }

    pub(super) fn layouts_of(&self, numbers: &[usize]) -> SmallVec<[&Layout; 3]> {
        let layout = |&number: &usize| &self.values[number].layout;
        numbers.iter().map(layout).collect()
    }

    fn joint_layout(&self, numbers: &[usize]) -> Result<Layout> {
        match *numbers {
            [only] => Ok(self.values[only].layout),
            _ => broadcast_together(self.layouts_of(numbers).into_iter().map(Layout::shape)),
        }
    }

    /// The first device of these values, which all have its memory.
    fn joint_device(&self, numbers: &[usize]) -> Result<Option<&'e Device>> {
        let mut devices = (numbers.iter()).filter_map(|&number| self.values[number].device);
        let Some(first) = devices.next() else {
            return Ok(None);
        };
        devices.try_for_each(|other| check_same_device(first, other))?;
        Ok(Some(first))
    }

    /// Gives each value to the pass that uses it, and stores what several would get from a stage.
    fn assign_passes(&mut self) {
        let values = &mut self.values;
        (values.iter_mut()).for_each(|value| (value.pass, value.is_viewed) = (UNUSED, false));
        self.roots.iter().for_each(|&root| values[root].pass = LAST);
        for number in (0..values.len()).rev() {
            let (earlier, [value, ..]) = values.split_at_mut(number) else {
                unreachable!("the number is in range");
            };
            value.is_stored |= value.pass == SEVERAL && value.node.height() > 0;
            if value.is_stored {
                value.pass = number;
            }
            let views = matches!(value.pass, LAST | SEVERAL)
                && (value.is_viewed || value.node.as_view().is_some());
            for &argument in &value.arguments {
                earlier[argument].is_viewed |= views;
                let pass = &mut earlier[argument].pass;
                *pass = match *pass == UNUSED || *pass == value.pass {
                    true => value.pass,
                    false => SEVERAL,
                };
            }
        }
    }

    /// Stores arguments until each value has at most one stage in its pass, which is of its own size.
    /// Says whether it stored any.
    ///
    /// Whichever stage stays, one temporary is saved. It is that of the shortest argument, so that a
    /// long sum of stages keeps its running total, and not each term.
    fn separate_stages(&mut self) -> bool {
        let (values, mut has_changed) = (&mut self.values, false);
        let mut stages = SmallVec::<[Option<usize>; 16]>::new();
        for number in 0..values.len() {
            let stage_of = |argument: usize| {
                let stage = stages[argument].filter(|_| !values[argument].is_stored);
                Some((argument, stage.filter(|&stage| !values[stage].is_stored)?))
            };
            let value = &values[number];
            let offered: SmallVec<[_; 3]> =
                (value.arguments.iter().copied().filter_map(stage_of)).collect();
            let kept = (offered.iter().rev())
                .filter(|_| value.node.as_view().is_none() && !value.node.encloses())
                // Other stages can store only a real output.
                .filter(|&&(_, stage)| values[stage].node.encloses() || !value.dtype.is_complex())
                .filter(|&&(_, stage)| values[stage].layout.len() == value.layout.len())
                .min_by_key(|&&(argument, _)| values[argument].node.height())
                .map(|&(_, stage)| stage);
            stages.push(value.is_stage().then_some(number).or(kept));
            for (argument, stage) in offered {
                if Some(stage) != kept {
                    (values[argument].is_stored, has_changed) = (true, true);
                }
            }
        }
        has_changed
    }
}

impl Value<'_> {
    fn is_stage(&self) -> bool {
        matches!(
            *self.node,
            Node::Stage(Staged::Computed(_) | Staged::Enclosed(_), ..)
        )
    }
}
