//! A product whose rows are folded. Its kernel stores a state for each group of columns, and a reduction folds those.

use super::problem::Problem;
use super::{Tile, run as multiply};
use crate::Result;
use crate::cuda::driver::Multiprocessors;
use crate::cuda::ops::axis;
use crate::cuda::runtime::queue::Queue;
use crate::plan::{FoldedPlan, Lines, Nest, Source, Walk};

pub(super) fn run(
    queue: &impl Queue,
    FoldedPlan(plan, folding): &FoldedPlan<'_>,
    gpu: Multiprocessors,
    choose: &dyn Fn(&Problem<'_>) -> Option<Tile>,
) -> Result<()> {
    let last = plan.nest.rank - 1;
    let (mut groups, mut strides, mut count) =
        (plan.nest.extents, plan.nest.outputs()[0].strides, 1);
    groups[last] = plan.columns().div_ceil(Problem::new(plan, gpu).group());
    for axis in (0..=last).rev() {
        strides[axis] = count as isize;
        count *= groups[axis];
    }
    // So that each number of the states starts on a cache line.
    let room = count.next_multiple_of(32);
    queue.with_scratch(
        room * folding.reducer.words() * 4,
        false,
        &mut |mut next| {
            let states = Vec::from_iter(folding.reducer.fields().map(|(dtype, _)| {
                let address = next;
                next += room * dtype.size();
                Walk {
                    source: Source::Memory(dtype),
                    address,
                    strides,
                }
            }));
            let mut to_states = plan.clone();
            to_states.nest.walks.truncate(plan.nest.inputs);
            to_states.nest.walks.extend_from_slice(&states);
            let problem = Problem {
                reducer: Some(folding.reducer),
                ..Problem::new(&to_states, gpu)
            };
            multiply(queue, problem, choose(&problem))?;

            let nest = Nest {
                rank: plan.nest.rank,
                extents: groups,
                walks: states.iter().chain(plan.nest.outputs()).copied().collect(),
                inputs: states.len(),
            };
            axis::finish_states(
                queue,
                &Lines::new(nest, 1 << last, false),
                plan.scalars,
                *folding,
            )
        },
    )
}
