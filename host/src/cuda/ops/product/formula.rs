//! What all kernels of products share: the operands, the formula and its stores.

use ironwarp_kernels::scalar::DType;

use super::problem::{Problem, STEPS};
use crate::cuda::codegen::{
    self, Access, Arg, Extent, Joiner, Operands, Patch, Reg, Tree, WIDEST, floor_power_of_two,
};
use crate::plan::{Nest, Reducer, Source, Walk};
use crate::sys::cache::Key;

/// About the most instructions of the elements that a thread takes at once.
const INSTRUCTIONS: usize = 2048;
/// The most bytes of their inputs, which wait in registers.
const BYTES: usize = 128;

pub(super) struct Formula<'p> {
    pub(super) problem: &'p Problem<'p>,
    /// The plan's, with any mirror image of the output, and then the factors, after its walks.
    nest: Nest,
    operands: Operands,
    /// The neighbours in a row that a thread stores at once. They divide the row.
    pub(super) lanes: usize,
    /// The most elements that a thread should take at once.
    pub(super) budget: usize,
}

impl<'p> Formula<'p> {
    pub(super) fn new(problem: &'p Problem<'p>, most_lanes: usize) -> Self {
        let plan = problem.plan;
        let (mut nest, across) = (plan.nest.clone(), plan.nest.rank - 1);
        let moving = |walk: &&Walk| walk.strides[across - 1] != 0;
        let inputs = plan.nest.walks[1..plan.nest.inputs].iter().filter(moving);
        let sizes = inputs
            .chain(&plan.nest.walks[..1])
            .map(|walk| walk.source.size().max(2));
        let budget = (INSTRUCTIONS / plan.program.cost()).min(BYTES / sizes.sum::<usize>());
        let budget = floor_power_of_two(budget);

        let fits = |walk: &Walk, lanes: usize| {
            let mut bytes = (0..across)
                .map(|axis| walk.step(axis) as usize)
                .chain([walk.address]);
            let access = (lanes * walk.source.size()).min(WIDEST);
            walk.strides[across] == 1 && bytes.all(|bytes| bytes.is_multiple_of(access))
        };
        let (output, folds) = (plan.nest.outputs()[0], problem.reducer.is_some());
        let mut lanes = match folds {
            true => WIDEST / problem.wide().size(),
            false => (WIDEST / output.source.size()).min(most_lanes).min(budget),
        };
        while lanes > 1
            && !((folds || fits(&output, lanes)) && plan.columns().is_multiple_of(lanes))
        {
            lanes /= 2;
        }
        if problem.mirrored.is_some() {
            let mut image = output;
            image.strides.swap(across - 1, across);
            nest.walks.push(image);
        }
        nest.walks.extend(problem.factors.map(|factor| factor.walk));
        let operands = Operands::new(&nest, (across - 1, across), |walk, is_input| {
            match lanes > 1 && (is_input || !folds) && fits(walk, lanes) {
                true => Access::Lanes,
                false => Access::Single,
            }
        });
        Self {
            problem,
            nest,
            operands,
            lanes,
            budget,
        }
    }

    pub(super) fn describe(&self, key: &mut Key) {
        let Problem {
            plan,
            factors,
            gpu,
            reducer,
            mirrored,
        } = self.problem;
        key.add((
            reducer,
            mirrored,
            factors.map(|factor| factor.gap.is_some()),
        ));
        key.add((
            gpu.target,
            plan.program,
            &self.operands,
            self.lanes,
            self.budget,
        ));
        key.add(factors.map(|factor| (factor.is_deep, factor.is_aligned, factor.unit_steps())));
    }

    pub(super) fn arguments(&self, argument: &mut impl FnMut(Arg, u64)) {
        (self.operands).arguments(&self.nest, self.problem.plan.scalars, argument);
        for (factor, [line, term]) in self.problem.factors.iter().zip(STEPS) {
            argument(Arg::Named(line), factor.line_step as u64);
            argument(Arg::Named(term), factor.term_step as u64);
        }
    }

    /// The address after the last term of the factor on this `side`, at the loops' `coordinates`.
    pub(super) fn end(&self, joiner: &mut impl Joiner, side: usize, coordinates: &[Reg]) -> Reg {
        (self.operands).address(joiner, self.nest.walks.len() - 2 + side, coordinates)
    }

    /// Stores the formula of `sums`, which are those of `patches` in turn, and of type `given`.
    pub(super) fn store(
        &self,
        joiner: &mut impl Joiner,
        (patches, extent): (&[Patch], Extent),
        (sums, given): (&[Reg], DType),
    ) {
        let mut sums = sums.to_vec();
        if let Source::Memory(half @ (DType::F16 | DType::Bf16)) = self.nest.walks[0].source
            && given != half
        {
            let cast = format!("Cast_f32_{}", half.name());
            sums.iter_mut()
                .for_each(|sum| *sum = joiner.call(&cast, &[*sum])[0]);
        }
        let live = |patch: &Patch| std::iter::repeat_n(patch.live, extent.len());
        let live: Vec<Reg> = patches.iter().flat_map(live).collect();
        let program = self.problem.plan.program;
        let results = codegen::evaluate_elementwise(joiner, program, &live, |joiner, input| {
            let load = |patch| self.operands.load(joiner, input, patch, extent);
            match input {
                0 => sums.clone(),
                _ => patches.iter().flat_map(load).collect(),
            }
        });
        if let Some(reducer) = self.problem.reducer {
            return self.store_state(joiner, reducer, &patches[0], (&results[0], &live));
        }
        for (patch, values) in patches.iter().zip(results[0].chunks(extent.len())) {
            (self.operands).store(joiner, self.nest.inputs, patch, extent, values);
            if let (Some(side), &[.., row, column]) =
                (self.problem.mirrored, &patch.coordinates[..])
            {
                let last = joiner.call("BitOr_u64", &[column, Reg::of(side - 1)])[0];
                let is_below = joiner.call("Less_u64", &[last, row])[0];
                let live = joiner.call("BitAnd_bool", &[patch.live, is_below])[0];
                let image = Patch {
                    live,
                    ..patch.clone()
                };
                (self.operands).store(joiner, self.nest.inputs + 1, &image, extent, values);
            }
        }
    }

    /// Stores the state of the group of `items` that starts with `first`.
    fn store_state(
        &self,
        joiner: &mut impl Joiner,
        reducer: &Reducer,
        first: &Patch,
        (items, live): (&[Reg], &[Reg]),
    ) {
        let (tree, mut place) = (Tree::new(reducer), first.clone());
        let lifted = |(nth, (&item, &live))| {
            let state = tree.call(joiner, "lift", &[item, Reg::of(nth)]);
            tree.select(joiner, live, &state, &tree.identity())
        };
        let states = Vec::from_iter(items.iter().zip(live).enumerate().map(lifted));
        let (mut state, column) = (
            tree.fold(joiner, &states),
            &mut place.coordinates[self.nest.rank - 1],
        );
        if reducer.indexes {
            state[1] = joiner.advance(*column, state[1], Reg::of(1));
        }
        *column = joiner.call("Shr_u64", &[*column, Reg::of(items.len().ilog2() as usize)])[0];
        for (output, number) in (self.nest.inputs..).zip(state) {
            (self.operands).store(joiner, output, &place, Extent::ONE, &[number]);
        }
    }
}
