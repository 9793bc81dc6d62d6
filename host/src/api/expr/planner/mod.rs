//! Evaluates formulas that have stages.
//!
//! A stage needs its operands in memory, so a graph with stages takes several passes. [`cut`]
//! checks the graph and chooses the values that are stored, and [`passes`] computes those in turn.
//! Each pass has at most one stage, and the elementwise formula around it. Views of formulas come
//! this way too, but join the pass that uses them, unless [`crowds`] finds too many. So do complex
//! numbers, which each [`pass`] splits into their parts.

mod bare;
mod crowds;
mod cut;
mod folded;
mod pass;
mod passes;

use std::panic::RefUnwindSafe;
use std::sync::Arc;

use super::lower::Target;
use super::node::{Node, Staged};
use super::{Enclosing, Expr, Stage};
use crate::dispatch::offload::Decision;
use crate::dispatch::output::Output;
use crate::memory::storage::Strided;
use crate::plan::layout::{Labels, Layout};
use crate::{Array, Device, Result, Storable};
use bare::Bare;
use cut::{Consumer, Cuts};
pub(crate) use folded::Foldable;

impl<'a, T: Storable> Expr<'a, T> {
    fn staged<U: 'a>(staged: Staged, operands: impl IntoIterator<Item = Expr<'a, U>>) -> Self {
        let operands = operands.into_iter().map(|operand| operand.node);
        Self::new(Node::stage(staged, operands.collect()))
    }

    pub(crate) fn of_stage<U, const N: usize>(
        stage: impl Stage + 'static,
        operands: [Expr<'a, U>; N],
    ) -> Self {
        assert!(stage.dtype() == T::DTYPE);
        Self::staged(Staged::Computed(Box::new(stage)), operands)
    }

    /// # Safety
    /// `stage` is for the shape and the type of `operand`, and for what `tables` hold.
    pub(crate) unsafe fn enclosed<U: Storable, const N: usize>(
        stage: impl Enclosing + 'static,
        operand: Expr<'a, U>,
        tables: [Expr<'a, ()>; N],
    ) -> Self {
        assert!(stage.dtype() == T::DTYPE);
        Self::staged(
            Staged::Enclosed(Box::new(stage)),
            [operand.untyped()].into_iter().chain(tables),
        )
    }

    /// The one input that `make` gives for the device that evaluates this. It has the packed `layout`.
    pub(crate) fn made(
        layout: Layout,
        make: impl Fn(&Device) -> Result<Expr<'static, T>> + Send + Sync + RefUnwindSafe + 'static,
    ) -> Self {
        let maker = move |device: &Device| Ok(make(device)?.node);
        Self::staged::<()>(
            Staged::Made(Box::new((layout, T::DTYPE)), Box::new(maker)),
            [],
        )
    }

    /// The elements that [`Layout::select`] picks.
    ///
    /// # Safety
    /// No axis that is left out is empty.
    pub(crate) unsafe fn selected(self, labels: Labels, wanted: Labels) -> Self {
        Self::staged(Staged::Selected(labels, wanted), [self])
    }

    /// The formula that `expand` makes of all `operands` and their packed layouts.
    pub(crate) fn deferred(
        operands: Vec<Self>,
        expand: impl for<'x> Fn(Vec<Expr<'x, T>>, &[&Layout]) -> Result<Expr<'x, T>>
        + Send
        + Sync
        + RefUnwindSafe
        + 'static,
    ) -> Self {
        let expansion = move |operands: &[Arc<Node>], layouts: &[&Layout]| {
            let operands = operands.iter().cloned().map(Expr::of_node);
            Ok(expand(operands.collect(), layouts)?.node)
        };
        Self::staged(Staged::Deferred(Box::new(expansion)), operands)
    }

    /// Whether it has stages or complex numbers.
    #[inline(always)]
    pub(crate) fn needs_planner(&self) -> bool {
        T::DTYPE.is_complex() || self.has_stages()
    }

    /// [`Self::eval`] of a formula with stages.
    #[inline(never)]
    pub(super) fn eval_in_passes(&self) -> Result<Array<T>> {
        if let Some(bare) = Bare::of(&self.node) {
            // SAFETY: the array is new, and of the result's shape and device.
            return Array::written_by(bare.device(), bare.layout, |out| unsafe { bare.store(out) });
        }
        let cuts = Cuts::new(&[&self.node], Consumer::NewArray)?;
        // Before the result is allocated, which can then take the memory of a temporary.
        let last = cuts.compute()?;
        Array::written_by(cuts.device, cuts.layout, |out| last.store(&[out]))
    }
}

impl<'a, T> Expr<'a, T> {
    /// Whether it has to be [settled](Self::settled) before it can be lowered.
    #[inline(always)]
    pub(crate) fn has_stages(&self) -> bool {
        self.node.height() > 0
    }

    /// The same values with no stages, as those have been computed. First `check` gets their packed
    /// layout, unless there are no stages. `out` is the array that they are meant for.
    #[inline]
    pub(crate) fn settled(
        self,
        out: Option<&Strided<'_>>,
        check: &dyn Fn(&Layout) -> Result<()>,
    ) -> Result<Self> {
        let check = |layouts: &[&Layout]| check(layouts[0]);
        let [settled] = Self::settled_together([self], out, &check)?;
        Ok(settled)
    }

    /// [`Self::settled`] for formulas that broadcast together. A stage that they share is computed once.
    #[inline]
    pub(crate) fn settled_together<const N: usize>(
        mut formulas: [Self; N],
        out: Option<&Strided<'_>>,
        check: &dyn Fn(&[&Layout]) -> Result<()>,
    ) -> Result<[Self; N]> {
        if formulas.iter().any(Self::has_stages) {
            let nodes = settle(&formulas.each_ref().map(|x| &x.node), out, check)?;
            for (formula, node) in formulas.iter_mut().zip(nodes) {
                formula.node = node;
            }
        }
        Ok(formulas)
    }

    /// The packed layout of a formula with stages.
    pub(super) fn layout_of_passes(&self) -> Result<Layout> {
        Ok(Cuts::new(&[&self.node], Consumer::NewArray)?.layout)
    }

    /// The decision for the longest of the passes that store this formula in `out`.
    pub(crate) fn decide_passes_into(&self, out: &Strided<'_>) -> Result<Decision> {
        let targets = [(out, None)];
        let cuts = Cuts::new(&[&self.node], Consumer::Store(&targets))?;
        cuts.decide(&|last| last.decide(out))
    }

    /// The same for the passes that [settle](Self::settled) it, and one more that `decide` is about.
    ///
    /// # Safety
    /// `decide` does not evaluate its formula, whose temporaries have no memory.
    pub(crate) unsafe fn decide_passes_before(
        &self,
        decide: &dyn Fn(&Expr<'_, T>) -> Result<Decision>,
    ) -> Result<Decision> {
        let cuts = Cuts::new(&[&self.node], Consumer::Other(None))?;
        cuts.decide(&|last| decide(&Expr::of_node(Arc::clone(&last.formulas[0]))))
    }
}

/// Stores a formula with stages in `out`, whose old elements `old` stands for.
#[inline(never)]
pub(super) fn store(value: &Arc<Node>, out: Output<'_>, old: Option<&Node>) -> Result<()> {
    if let Some(bare) = &Bare::of(value)
        && bare.fits(&out)
    {
        // SAFETY: `out` fits.
        return unsafe { bare.store(out) };
    }
    let targets = [(out.view(), old)];
    let cuts = Cuts::new(&[value], Consumer::Store(&targets))?;
    cuts.compute()?.store(&[out])
}

/// Stores formulas with stages in two or more outputs, which are those of `targets`.
#[inline(never)]
pub(super) fn store_several(
    formulas: &[Arc<Node>],
    targets: &[Target<'_>],
    outputs: &[Output<'_>],
) -> Result<()> {
    assert!(targets.len() > 1);
    let cuts = Cuts::new(&Vec::from_iter(formulas), Consumer::Store(targets))?;
    cuts.compute()?.store(outputs)
}

/// The packed layout of a stage's result.
pub(super) fn layout_of_stage(stage: &Arc<Node>) -> Result<Layout> {
    Ok(Cuts::listed(&[stage], Consumer::Shape)?.layout)
}

pub(super) fn settle(
    formulas: &[&Arc<Node>],
    out: Option<&Strided<'_>>,
    check: &dyn Fn(&[&Layout]) -> Result<()>,
) -> Result<Vec<Arc<Node>>> {
    let cuts = Cuts::new(formulas, Consumer::Other(out.map(Strided::device)))?;
    check(&cuts.layouts_of(&cuts.roots))?;
    Ok(cuts.compute()?.formulas.into_vec())
}
