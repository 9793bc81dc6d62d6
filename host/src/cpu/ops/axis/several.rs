//! Several reductions in one pass. Each tile is evaluated once, and each reducer folds its own result.

use std::ops::Range;

use super::fold::{Finisher, Partials};
use super::sweep::{Piece, Sweep};
use crate::cpu::evaluate::Evaluator;
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::Stack;
use crate::plan::{AxisPlan, Nest, Program, Reducer};
use crate::simd::Panel;
use crate::simd::fold::subtree_height;
use crate::simd::row_sums::Sums;

/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn reduce_each(
    plan: &AxisPlan<'_>,
    reducers: &[&'static Reducer],
    finishes: &[Program],
) {
    let schedule = Schedule::new(plan.program, plan.scalars);
    let sweep = Sweep::new(plan, &schedule);
    let prepare = |(output, finish)| Finisher::prepare(plan, finish, output);
    let finishes: Vec<(Schedule<'_>, Nest)> = finishes.iter().enumerate().map(prepare).collect();
    let finishers = || {
        let pairs = reducers.iter().zip(&finishes);
        Vec::from_iter(pairs.map(|(reducer, finish)| Finisher::new(reducer, finish)))
    };
    let chunked = reducers.iter().filter(|_| sweep.chunks() > 1);
    let partials: Vec<Partials> = chunked
        .map(|reducer| Partials::new(&sweep, reducer))
        .collect();

    sweep.share(&|tasks| {
        let (mut evaluator, mut finishers) = (Evaluator::new(&schedule, &sweep.nest), finishers());
        let mut stacks = Vec::from_iter(reducers.iter().map(|reducer| Stack::new(&reducer.loops)));
        for (block, chunk) in tasks {
            let lines: Range<usize> = sweep.lines_of(block);
            stacks
                .iter_mut()
                .for_each(|stack| stack.restart(lines.len()));
            // SAFETY: the plan is sound, each result has its reducer's items, and no other thread has
            // this task's states, or if it is a whole block, its outputs.
            unsafe {
                for piece in sweep.pieces(block, chunk) {
                    sweep.items(&mut evaluator, piece.tile);
                    for (nth, stack) in stacks.iter_mut().enumerate() {
                        push(
                            &sweep,
                            reducers[nth],
                            &piece,
                            evaluator.result(nth).start,
                            stack,
                        );
                    }
                }
                for (nth, stack) in stacks.iter_mut().enumerate() {
                    match partials.get(nth) {
                        Some(partials) => partials.set((block, chunk), lines.len(), stack.total()),
                        None => finishers[nth].finish(lines.clone(), stack.total()),
                    }
                }
            }
        }
    });
    for (partials, mut finisher) in partials.iter().zip(finishers()) {
        // SAFETY: every task has stored its states, and the plan is sound.
        unsafe { partials.finish(&sweep, &mut finisher) };
    }
}

/// # Safety
/// `items` holds the piece, and the stack has a state for each of its lines.
unsafe fn push(
    sweep: &Sweep,
    reducer: &Reducer,
    piece: &Piece,
    items: *const u8,
    stack: &mut Stack,
) {
    let (rows, columns, loops) = (piece.tile.rows, piece.tile.columns, &reducer.loops);
    let items = Panel::packed(items, columns * reducer.item.size());
    let first = piece.elements.start;
    // SAFETY: the panel holds the tile. Subtrees come in falling sizes, so each is aligned.
    unsafe {
        if !sweep.across {
            return stack.push(|top| match Sums::of(reducer.name, reducer.item) {
                Some(sums) => (sums.fold)(items, None, columns, rows, top),
                None => (loops.fold)(items, columns, rows, first as u64, top),
            });
        }
        let mut row = 0;
        while row < rows {
            let (height, index) = (subtree_height(rows - row), (first + row) as u64);
            stack.push_subtree(height, |top| {
                (loops.fold_columns)(items.skip(row), height, columns, index, top)
            });
            row += height;
        }
    }
}
