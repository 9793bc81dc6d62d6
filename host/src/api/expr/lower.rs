//! Turns an expression's graph into a program, in which each distinct value is computed once.

use std::cmp::Reverse;
use std::hash::Hash;
use std::ptr;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::node::{Node, Operation};
use crate::Result;
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::error::fail;
use crate::memory::storage::Strided;
use crate::plan::{Step, Value};

/// The most distinct arrays and views that one expression can read. A later release may raise it.
pub const MAX_INPUTS: usize = 256;
/// The most operations in one expression. A clone counts once, however often it is used. A later
/// release may raise it.
pub const MAX_OPERATIONS: usize = 8192;

/// A map that is a short list until it grows, as most expressions are tiny.
pub(super) struct Memo<K, V> {
    few: SmallVec<[(K, V); 16]>,
    many: FxHashMap<K, V>,
}

impl<K: Copy + Eq + Hash, V: Copy> Memo<K, V> {
    pub(super) fn new() -> Self {
        Self {
            few: SmallVec::new(),
            many: FxHashMap::default(),
        }
    }

    pub(super) fn get(&self, key: K) -> Option<V> {
        let listed = self.few.iter().find(|(known, _)| *known == key);
        listed
            .map(|&(_, value)| value)
            .or_else(|| self.many.get(&key).copied())
    }

    pub(super) fn insert(&mut self, key: K, value: V) {
        if self.few.len() < self.few.inline_size() {
            self.few.push((key, value));
        } else {
            self.many.insert(key, value);
        }
    }
}

enum Task<'j> {
    Visit(&'j Arc<Node>),
    /// Its arguments' values are on top of the stack.
    Finish(&'j Arc<Node>),
}

/// An output, and the placeholder of its old elements if it has one.
pub(super) type Target<'e> = (&'e Strided<'e>, Option<&'e Node>);

/// The output whose old elements `placeholder` stands for.
pub(super) fn target_of<'e>(placeholder: &Node, targets: &[Target<'e>]) -> Result<&'e Strided<'e>> {
    let is_its = |(_, old): &&Target<'e>| old.is_some_and(|old| ptr::eq(old, placeholder));
    let Some(&(out, _)) = targets.iter().find(is_its) else {
        fail!(
            InvalidArgument,
            "the placeholder of an `update` is used outside the result of its closure"
        );
    };
    Ok(out)
}

/// Appends `roots`, which have no stages, to `job`, and gives the value of each.
pub(super) fn lower<'j>(
    roots: &'j [Arc<Node>],
    targets: &[Target<'j>],
    job: &mut Job<'j>,
) -> Result<SmallVec<[Value; 16]>> {
    lower_noting(roots, targets, job, None)
}

/// [`lower`], which also lists the node of each scalar that it adds.
pub(super) fn lower_noting<'j>(
    roots: &'j [Arc<Node>],
    targets: &[Target<'j>],
    job: &mut Job<'j>,
    mut scalars: Option<&mut Vec<*const Node>>,
) -> Result<SmallVec<[Value; 16]>> {
    let (mut shared, mut calls) = (Memo::new(), Memo::new());
    let mut tasks: SmallVec<[Task<'j>; 16]> = SmallVec::new();
    for root in roots.iter().rev() {
        tasks.push(Task::Visit(root));
    }
    let mut values = SmallVec::<[Value; 16]>::new();
    let mut operations = 0;
    while let Some(task) = tasks.pop() {
        let (Task::Visit(node) | Task::Finish(node)) = task;
        let is_shared = Arc::strong_count(node) > 1;
        if let Some(value) = is_shared.then(|| shared.get(Arc::as_ptr(node))).flatten() {
            values.push(value);
            continue;
        }
        let value = match (&**node, task) {
            (Node::Call(_, arguments, _), Task::Visit(_)) => {
                operations += 1;
                if operations > MAX_OPERATIONS {
                    fail!(
                        TooLarge,
                        "the expression is past the limit of {MAX_OPERATIONS} operations; evaluate a part first"
                    );
                }
                tasks.push(Task::Finish(node));
                for argument in arguments.iter().rev().flatten() {
                    tasks.push(Task::Visit(argument));
                }
                continue;
            }
            (&Node::Call(operation, ref arguments, _), Task::Finish(_)) => {
                let first = values.len() - arguments.iter().flatten().count();
                let step = match operation {
                    Operation::Function(function) => Step::call(function, &values[first..]),
                    Operation::Fold(reducer) => Step::Fold(reducer, values[first]),
                    Operation::Load(dtype) => Step::Load(dtype, values[first]),
                    Operation::Shaped(_) => {
                        values.remove(first);
                        continue;
                    }
                    Operation::Complex(..) => {
                        unreachable!("a formula is split before it is lowered")
                    }
                };
                values.truncate(first);
                calls.get(step).unwrap_or_else(|| {
                    // SAFETY: `Expr` checks the types of arguments, and `Expr::load` requires valid addresses.
                    let value = unsafe { job.push(step) };
                    calls.insert(step, value);
                    value
                })
            }
            // Equal scalars are not merged: the kernel would then depend on their values.
            (&Node::Scalar(register, dtype), _) => {
                if let Some(scalars) = &mut scalars {
                    scalars.push(Arc::as_ptr(node));
                }
                job.raw_scalar(register, dtype)
            }
            (Node::View(view) | Node::Owned(view, _), _) => input(job, view)?,
            (Node::Placeholder(_), _) => input(job, target_of(node, targets)?)?,
            // SAFETY: an input or a scalar has no arguments, and the back end or `Finish` provides it.
            (&Node::Argument(step), _) => unsafe { job.push(step) },
            (Node::Invalid(error), _) => return Err(error.clone()),
            (&Node::StageResult(part), _) => part,
            (Node::Stage(..), _) => unreachable!("a formula is settled before it is lowered"),
        };
        if is_shared {
            shared.insert(Arc::as_ptr(node), value);
        }
        values.push(value);
    }
    Ok(values)
}

/// Stores each of `roots`, which have no stages, in its output.
pub(super) fn lower_and_store(
    roots: &[Arc<Node>],
    targets: &[Target<'_>],
    outputs: &[Output<'_>],
) -> Result<()> {
    let mut job = Job::default();
    let values = lower(roots, targets, &mut job)?;
    store_values(&mut job, &values, outputs)
}

pub(super) fn store_values(
    job: &mut Job<'_>,
    values: &[Value],
    outputs: &[Output<'_>],
) -> Result<()> {
    let mut stores: SmallVec<[_; 8]> = values
        .iter()
        .copied()
        .zip(outputs.iter().copied())
        .collect();
    // A pass follows its first output, and the widest has the most bytes to move.
    stores.sort_by_key(|(_, out)| Reverse(out.source.size()));
    job.store(&stores)
}

fn input<'j>(job: &mut Job<'j>, view: &'j Strided<'j>) -> Result<Value> {
    if let Some(&(_, value)) = job.inputs.iter().find(|(known, _)| known.is_same_as(view)) {
        return Ok(value);
    }
    if job.inputs.len() >= MAX_INPUTS {
        fail!(
            TooLarge,
            "the expression is past the limit of {MAX_INPUTS} inputs; evaluate a part first"
        );
    }
    Ok(job.input(view))
}
