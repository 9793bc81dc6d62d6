//! The kernel that holds whole lines in registers, so that a program can fold them and go on.

use super::geometry::AxisLaunch;
use super::thread::{Edge, Pieces};
use crate::cuda::codegen::{self, Ptx, Reg, Request, State, Tree};
use crate::plan::Reducer;

impl AxisLaunch<'_> {
    pub(super) fn join_store(&self, ptx: &mut Ptx) {
        let thread = self.locate_block(ptx);
        let pieces = self.pieces(ptx, &thread, thread.first, self.turns, Edge::BetweenPieces);
        let results = codegen::evaluate(
            ptx,
            self.pass.program,
            &pieces.live().collect::<Vec<_>>(),
            |ptx, request| match request {
                Request::Input(input) => self.load(ptx, input, &pieces),
                Request::Fold(reducer, items) => {
                    vec![self.fold_line(ptx, reducer, &pieces, items); items.len()]
                }
            },
        );
        self.store(ptx, 0, &pieces, &results[0]);
    }

    /// The result of the line, in all of its threads. The reducer commutes, and uses no index.
    fn fold_line(&self, ptx: &mut Ptx, reducer: &Reducer, pieces: &Pieces, items: &[Reg]) -> Reg {
        let (tree, (in_warp, in_block)) = (&Tree::new(reducer), self.levels());
        let states: Vec<State> = items
            .iter()
            .map(|&item| tree.call(ptx, "lift", &[item, Reg::of(0), Reg::of(0)]))
            .collect();
        // Where the order is free, all of a thread's turns are joined before the warp's threads meet.
        let parts = if reducer.any_order { 1 } else { self.turns };
        let by_part = pieces
            .patches
            .chunks(pieces.patches.len() / parts)
            .zip(states.chunks(states.len() / parts));
        let mut of_warp: Vec<State> = by_part
            .flat_map(|(patches, states)| self.fold_pieces(ptx, tree, patches, states))
            .collect();
        self.join_levels(ptx, tree, &mut of_warp, in_warp);
        let mut total = [tree.fold(ptx, &of_warp)];
        self.join_levels(ptx, tree, &mut total, in_block);
        tree.call(ptx, "finish", &total[0])[0]
    }
}
