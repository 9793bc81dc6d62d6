//! Turns formulas of complex numbers into formulas of their parts, so that no back end sees one.

use std::sync::Arc;

use ironwarp_kernels::functions::{self, FirstHalf, JoinHalves, SecondHalf};
use ironwarp_kernels::scalar::DType;
use smallvec::SmallVec;

use super::lower::Memo;
use super::node::{Node, Operation, Parts};
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::Function;

/// Real formulas, each with the view that it goes to.
pub(super) struct Reals<'o> {
    pub(super) formulas: SmallVec<[Arc<Node>; 3]>,
    pub(super) views: SmallVec<[Strided<'o>; 2]>,
}

impl<'o> Reals<'o> {
    /// The formulas have no stages or views.
    pub(super) fn new<'v>(
        formulas: &[Arc<Node>],
        outputs: impl Iterator<Item = &'v Strided<'o>>,
    ) -> Self
    where
        'o: 'v,
    {
        let mut reals = Self {
            formulas: SmallVec::new(),
            views: SmallVec::new(),
        };
        for (Parts { re, im }, out) in split(formulas).into_iter().zip(outputs) {
            if let Some(words) = out.as_words() {
                reals.formulas.push(call::<JoinHalves<u64>>([Some(re), im]));
                reals.views.push(words);
                continue;
            }
            reals.formulas.extend([re].into_iter().chain(im));
            match out.source.dtype().is_complex() {
                true => reals.views.extend(out.halves()),
                false => reals.views.push(*out),
            }
        }
        reals
    }

    /// # Safety
    /// It was made of the views of `Output`s, which outlive the result.
    pub(super) unsafe fn outputs(&self) -> SmallVec<[Output<'_>; 8]> {
        // SAFETY: these are the same bytes, and a formula that reads one gets this same view of it.
        (self.views.iter().map(|view| unsafe { Output::new(view) })).collect()
    }
}

/// The parts of each of `roots`, which have no stages or views. What they share stays shared.
pub(super) fn split(roots: &[Arc<Node>]) -> SmallVec<[Parts; 3]> {
    let (mut numbers, mut done) = (Memo::<_, usize>::new(), SmallVec::<[Parts; 8]>::new());
    let mut pending: SmallVec<[&Arc<Node>; 16]> = roots.iter().collect();
    while let Some(&node) = pending.last() {
        let number_of = |node: &Arc<Node>| numbers.get(Arc::as_ptr(node));
        if number_of(node).is_some() {
            pending.pop();
        } else if node.height() > 0
            && let Some(argument) = node.arguments().find(|own| number_of(own).is_none())
        {
            pending.push(argument);
        } else {
            let arguments = node.arguments().filter_map(number_of);
            let arguments: SmallVec<[Parts; 3]> = arguments.map(|own| done[own].clone()).collect();
            numbers.insert(Arc::as_ptr(node), done.len());
            done.push(parts_of(node, &arguments));
        }
    }
    let numbers = roots
        .iter()
        .filter_map(|root| numbers.get(Arc::as_ptr(root)));
    numbers.map(|number| done[number].clone()).collect()
}

fn parts_of(node: &Arc<Node>, arguments: &[Parts]) -> Parts {
    let real = |nth: usize| arguments.get(nth).map(|own| Arc::clone(&own.re));
    let [re, im] = match **node {
        Node::Call(Operation::Complex(_, rule), ..) => return rule(arguments),
        Node::Call(Operation::Load(dtype), ..) if dtype.is_complex() => {
            let size = Node::Scalar(dtype.part().size() as u64, DType::U64);
            let second = call::<functions::Add<u64>>([real(0), Some(Arc::new(size))]);
            let load = |address| Node::call(Operation::Load(dtype.part()), [address, None, None]);
            [real(0), Some(second)].map(load).map(Arc::new)
        }
        Node::View(ref view) | Node::Owned(ref view, _) if view.source.dtype().is_complex() => {
            let input = |part| Arc::new(node.with_view(|_| part));
            match view.as_words().map(input) {
                Some(words) => [
                    call::<FirstHalf<u64>>([Some(Arc::clone(&words)), None]),
                    call::<SecondHalf<u64>>([Some(words), None]),
                ],
                None => view.halves().map(input),
            }
        }
        Node::Call(operation, _, 1..) => {
            let re = Arc::new(Node::call(operation, [0, 1, 2].map(real)));
            return Parts { re, im: None };
        }
        _ => {
            let re = Arc::clone(node);
            return Parts { re, im: None };
        }
    };
    Parts { re, im: Some(im) }
}

fn call<F: functions::Function>([a, b]: [Option<Arc<Node>>; 2]) -> Arc<Node> {
    Arc::new(Node::call(
        Operation::Function(Function::of::<F>()),
        [a, b, None],
    ))
}
