//! The kernel that folds each chunk of each line.

use ironwarp_kernels::ops::axis::TURN_BITS;

use super::geometry::AxisLaunch;
use super::thread::{Edge, Thread};
use crate::cuda::codegen::{Joiner, Ptx, Reg, State, Tree};
use crate::plan::{Program, Reducer};

impl AxisLaunch<'_> {
    pub(super) fn join_fold(
        &self,
        ptx: &mut Ptx,
        reducer: &Reducer,
        lifts: bool,
        finish: Option<&Program>,
    ) {
        let (tree, thread, (in_warp, in_block)) =
            (&Tree::new(reducer), &self.locate_block(ptx), self.levels());
        let current = tree.variables(ptx, self.form.width);
        let kept: Vec<_> = (0..TURN_BITS)
            .map(|_| tree.variables(ptx, self.form.width))
            .collect();
        // Where the order is free, a warp's threads meet once and not in every turn.
        let (each_turn, at_end) = if reducer.any_order {
            (0..0, 0..in_block.end)
        } else {
            (in_warp, in_block)
        };

        let inputs = [thread.first, self.turn_step(), ptx.named("turns")];
        ptx.skeleton("fold_turns", &inputs, &mut |ptx, hole| {
            let (action, level) = hole.split_once(' ').unwrap_or((hole, "0"));
            let kept = &kept[level.parse::<usize>().expect("a level of the skeleton")];
            let states: Vec<State> = match action {
                "keep" => return tree.assign(ptx, kept, &current),
                "join" => kept
                    .iter()
                    .zip(&current)
                    .map(|(left, right)| tree.join(ptx, left, right))
                    .collect(),
                _ => {
                    return self.for_edges(ptx, thread, &mut |ptx, edge| {
                        let mut states = self.fold_run(ptx, tree, thread, edge, lifts);
                        let equal = Tree::of_equal_shares(reducer);
                        let across = if lifts && edge == Edge::Inside {
                            &equal
                        } else {
                            tree
                        };
                        self.join_levels(ptx, across, &mut states, each_turn.clone());
                        tree.assign(ptx, &current, &states);
                    });
                }
            };
            tree.assign(ptx, &current, &states);
        });

        let mut states = current;
        self.join_levels(ptx, tree, &mut states, at_end);
        let place = self.chunk_patch(ptx, thread);
        if let Some(finish) = finish {
            let results: Vec<Reg> = states
                .iter()
                .map(|state| tree.call(ptx, "finish", state)[0])
                .collect();
            return self.finish(ptx, finish, &place, &results);
        }
        for field in 0..states[0].len() {
            let values: Vec<Reg> = states.iter().map(|state| state[field]).collect();
            self.store(ptx, field, &place, &values);
        }
    }

    /// The states of the run that the skeleton gives.
    fn fold_run(
        &self,
        ptx: &mut Ptx,
        tree: &Tree,
        thread: &Thread,
        edge: Edge,
        lifts: bool,
    ) -> Vec<State> {
        let pieces = self.pieces(ptx, thread, Reg::Given, 1, edge);
        let results = self.evaluate(ptx, &pieces);
        let state = |element: usize| match lifts {
            true => tree.call(
                ptx,
                "lift",
                &[
                    results[0][element],
                    Reg::Given,
                    Reg::of(element / self.form.width),
                ],
            ),
            false => results.iter().map(|field| field[element]).collect(),
        };
        let states: Vec<State> = (0..pieces.len()).map(state).collect();
        self.fold_pieces(ptx, tree, &pieces.patches, &states)
    }
}
