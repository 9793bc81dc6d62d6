//! A reduction that joins the pass of a stage, whose results then never reach memory.

use std::iter;
use std::sync::Arc;

use super::cut::{Consumer, Cuts, LAST};
use super::pass::{Fused, memories};
use crate::api::expr::Expr;
use crate::api::expr::lower::Memo;
use crate::api::expr::node::{Node, Staged};
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::dispatch::temporary::Temporary;
use crate::memory::storage::{HOST, Strided};
use crate::plan::layout::Layout;
use crate::plan::{Folding, Program, Reducer, Source};
use crate::{Device, Result};

/// Fewer results stay in a cache, and are not worth a kernel of their own.
const FEWEST_RESULTS: usize = 1 << 21;

/// A formula on a GPU whose last pass has a stage that can fold.
pub(crate) struct Foldable<'e>(Cuts<'e>);

fn folds(node: &Node) -> bool {
    matches!(node, Node::Stage(Staged::Computed(stage), ..) if stage.folds())
}

/// Whether it has such a stage under no other. That takes far less time than planning.
fn may_fold(root: &Arc<Node>) -> bool {
    let (mut seen, mut pending) = (Memo::new(), vec![root]);
    while let Some(node) = pending.pop() {
        match **node {
            Node::Stage(Staged::Deferred(_), ..) => return true,
            _ if folds(node) => return true,
            Node::Call(.., 1..) if seen.get(Arc::as_ptr(node)).is_none() => {
                seen.insert(Arc::as_ptr(node), ());
                pending.extend(node.arguments());
            }
            _ => {}
        }
    }
    false
}

impl<T> Expr<'_, T> {
    /// `None` for any other formula, and for one with an error.
    pub(crate) fn foldable(&self) -> Option<Foldable<'_>> {
        if !may_fold(&self.node) || !self.device()?.is_gpu() {
            return None;
        }
        let cuts = Cuts::new(&[&self.node], Consumer::NewArray).ok()?;
        let is_last = (cuts.values.iter()).any(|value| value.pass == LAST && folds(&value.node));
        (is_last && cuts.layout.len() >= FEWEST_RESULTS).then_some(Foldable(cuts))
    }
}

impl Foldable<'_> {
    pub(crate) fn layout(&self) -> &Layout {
        &self.0.layout
    }

    pub(crate) fn device(&self) -> &Device {
        self.0.device
    }

    /// [`Job::reduce`] along `axis`. `finish` adds its scalars to a job.
    pub(crate) fn reduce(
        &self,
        axis: usize,
        reducer: &'static Reducer,
        finish: &dyn Fn(&mut Job<'_>) -> Program,
        out: Output<'_>,
    ) -> Result<()> {
        let (last, layout, dtype) = (self.0.compute()?, self.layout(), reducer.item);
        let Some(Fused::After(stage, operands)) = &last.stage else {
            unreachable!("the last pass has a stage");
        };
        let items = Strided::of(&HOST, Source::Memory(dtype), *layout).on(out.device());
        let is_done = last.lowered(iter::once(&items), |(_, job), _| {
            let finish = &finish(job);
            assert!(job.program.size_of(job.program.results[0]) == dtype.size());
            assert!(finish.size_of(finish.results[0]) == out.source.size());
            let along = ((layout, axis), Folding { reducer, finish });
            // SAFETY: `Cuts` checked the shapes, and the types are as above. No formula reads an `Output`.
            unsafe { stage.fold(&memories(operands), job, along, out) }
        })?;
        if is_done {
            return Ok(());
        }
        let mut room = Temporary::new(out.device(), layout, dtype)?;
        let items = room.written_by(*layout, |items| last.store(&[items]))?;
        let mut job = Job::default();
        let value = job.input(&items);
        job.program.results.push(value);
        let finish = finish(&mut job);
        job.reduce(layout, 1 << axis, (reducer, &finish), out)
    }
}
