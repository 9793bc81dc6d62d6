//! Remembers the passes that formulas with views come to, as a loop builds the same ones at each step.
//!
//! A formula's *form* is all of it but its scalars' values and its arrays' addresses. Planning sees those
//! addresses only as distances within one storage, and by their alignment.

use std::ptr;
use std::sync::Arc;

use smallvec::SmallVec;

use super::{Formulas, regions};
use crate::Result;
use crate::api::expr::lower::{Memo, store_values};
use crate::api::expr::node::{Node, Staged};
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::memory::storage::{Storage, Strided};
use crate::plan::layout::Layout;
use crate::plan::{Program, Source, Value};
use crate::sys::cache::{Cache, Key};
use crate::sys::per_process::PerProcess;

struct Recipes(Cache<Vec<Recipe>>);

impl Default for Recipes {
    fn default() -> Self {
        Self(Cache::new(128))
    }
}

/// One pass, for any formulas of a form.
struct Recipe {
    program: Program,
    scalars: Vec<Scalar>,
    inputs: Vec<(Relative, Value)>,
    outputs: Vec<(Relative, Value)>,
}

#[derive(Clone, Copy)]
enum Scalar {
    /// The formulas' own, by its number.
    Given(usize),
    Constant(u64),
}

/// A view, by its distance from an anchor. A counter of no array has none.
struct Relative {
    anchor: Option<usize>,
    distance: usize,
    source: Source,
    layout: Layout,
}

/// What formulas have besides their form.
#[derive(Default)]
struct Particulars<'f> {
    /// The first view of each storage.
    anchors: SmallVec<[&'f Strided<'f>; 8]>,
    scalars: Vec<(*const Node, u64)>,
}

/// Stores each of `formulas` in its output. None reads an output under a view.
pub(super) fn store(formulas: &Formulas, outputs: &[Output<'_>]) -> Result<()> {
    static RECIPES: PerProcess<Recipes> = PerProcess::new();
    let (mut form, mut particulars) = (Key::default(), Particulars::default());
    let device = outputs[0].device();
    form.add((regions::Rules::of(device), outputs.len()));
    (outputs.iter()).for_each(|out| particulars.note_view(out.view(), &mut form));
    particulars.note_formulas(formulas, &mut form);
    let recipes = RECIPES.get().0.get_or_make(&form, || {
        let mut recipes = Vec::new();
        let views = Vec::from_iter(outputs.iter().map(|out| *out.view()));
        regions::plan(formulas, &views, &mut |pass| {
            recipes.push(particulars.recipe(pass));
        })
        .map(|()| recipes)
    })?;
    let nothing = Storage::nothing(device.clone());
    // SAFETY: the recipes are of this form, whose first anchors are those of `outputs`.
    (recipes.iter()).try_for_each(|recipe| unsafe { particulars.run(recipe, &nothing) })
}

impl<'f> Particulars<'f> {
    fn relative(&self, view: &Strided<'_>) -> Relative {
        let shares = |anchor: &&Strided<'_>| ptr::eq(anchor.storage.get(), view.storage.get());
        let anchor = self.anchors.iter().position(shares);
        Relative {
            anchor,
            distance: (view.address)
                .wrapping_sub(anchor.map_or(0, |nth| self.anchors[nth].address)),
            source: view.source,
            layout: view.layout,
        }
    }

    fn note_view(&mut self, view: &'f Strided<'f>, form: &mut Key) {
        let mut own = self.relative(view);
        if own.anchor.is_none() && !view.storage.get().is_nothing() {
            (own.anchor, own.distance) = (Some(self.anchors.len()), 0);
            self.anchors.push(view);
        }
        form.add((own.anchor, own.distance, own.source, own.layout));
        form.add(view.as_words().is_some());
    }

    /// With no recursion, as a chain may be long.
    fn note_formulas(&mut self, formulas: &'f Formulas, form: &mut Key) {
        let (mut numbers, mut count) = (Memo::new(), 0usize);
        let mut pending = Vec::from_iter(formulas);
        while let Some(node) = pending.pop() {
            let known = numbers.get(Arc::as_ptr(node));
            form.add(known.map_or(0, |number| number + 1));
            if known.is_some() {
                continue;
            }
            numbers.insert(Arc::as_ptr(node), count);
            count += 1;
            match &**node {
                Node::View(view) | Node::Owned(view, _) => {
                    form.add(0u8);
                    self.note_view(view, form);
                }
                &Node::Scalar(value, dtype) => {
                    form.add((1u8, dtype));
                    self.scalars.push((Arc::as_ptr(node), value));
                }
                Node::Call(operation, ..) => form.add((2u8, operation, node.arguments().count())),
                Node::Stage(Staged::Viewed(view), ..) => {
                    form.add((3u8, view.layout, view.operand, &view.mapping, view.select));
                    pending.push(&view.filler);
                }
                _ => unreachable!("the planner leaves no other node in a pass of views"),
            }
            pending.extend(node.arguments());
        }
    }

    fn recipe(&self, pass: regions::Pass<'_, '_>) -> Recipe {
        let scalar = |(&node, &value): (&*const Node, &u64)| {
            let number = self.scalars.iter().position(|given| given.0 == node);
            number.map_or(Scalar::Constant(value), Scalar::Given)
        };
        let (job, relative) = (pass.job, |(view, value)| (self.relative(view), value));
        Recipe {
            program: job.program.clone(),
            scalars: pass.scalars.iter().zip(&job.scalars).map(scalar).collect(),
            inputs: job.inputs.iter().copied().map(relative).collect(),
            outputs: (pass.outputs.iter().zip(pass.values.iter().copied()))
                .map(relative)
                .collect(),
        }
    }

    /// # Safety
    /// `recipe` is one of these formulas' form, and their outputs may be written.
    unsafe fn run(&self, recipe: &Recipe, nothing: &Storage) -> Result<()> {
        let view = |(own, _): &(Relative, Value)| {
            let of_nothing = || Strided::of(nothing, own.source, own.layout);
            let anchor = own.anchor.map_or_else(of_nothing, |nth| *self.anchors[nth]);
            Strided {
                address: anchor.address.wrapping_add(own.distance),
                source: own.source,
                layout: own.layout,
                ..anchor
            }
        };
        let [inputs, outputs] =
            [&recipe.inputs, &recipe.outputs].map(|all| Vec::from_iter(all.iter().map(view)));
        let scalars = recipe.scalars.iter().map(|scalar| match *scalar {
            Scalar::Given(number) => self.scalars[number].1,
            Scalar::Constant(value) => value,
        });
        let mut job = Job {
            program: recipe.program.clone(),
            scalars: scalars.collect(),
            inputs: (inputs.iter().zip(&recipe.inputs))
                .map(|(view, own)| (view, own.1))
                .collect(),
        };
        let values = Vec::from_iter(recipe.outputs.iter().map(|own| own.1));
        // SAFETY: these are some of an output's elements, and a formula that reads one gets this same part.
        let outputs = Vec::from_iter(outputs.iter().map(|part| unsafe { Output::new(part) }));
        store_values(&mut job, &values, &outputs)
    }
}
