//! Reductions.

use std::ops::Range;

use super::finishing_nest;
use super::leaves::{Folder, Leaves};
use super::sweep::{Piece, Sweep};
use super::transposed::Transposed;
use crate::cpu::evaluate::Evaluator;
use crate::cpu::gather::Tile;
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::{Space, Stack};
use crate::plan::{AxisPlan, Nest, Program, Reducer};
use crate::sys::float_mode::in_default_mode;

/// The states of every task, which threads write without sharing any.
pub(super) struct Partials {
    _space: Space,
    address: usize,
    state_size: usize,
    bytes_per_task: usize,
    blocks: usize,
}

impl Partials {
    /// Room for them.
    pub(super) fn new(sweep: &Sweep, reducer: &Reducer) -> Self {
        let (mut space, blocks) = (Space::default(), sweep.blocks());
        let state_size = reducer.loops.state_size;
        let bytes_per_task = sweep.width * state_size;
        let address = space
            .at(0, bytes_per_task * blocks * sweep.chunks())
            .expose_provenance();
        Self {
            _space: space,
            address,
            state_size,
            bytes_per_task,
            blocks,
        }
    }

    /// Folds every task.
    ///
    /// # Safety
    /// The sweep's inputs are valid, and the schedule is that of the leaves' program.
    pub(super) unsafe fn fold(sweep: &Sweep, schedule: &Schedule<'_>, leaves: &Leaves) -> Self {
        let partials = Self::new(sweep, leaves.reducer);
        sweep.share(&|tasks| {
            let (mut folder, mut stack) = (
                Folder::new(leaves, schedule, &sweep.nest),
                Stack::new(&leaves.reducer.loops),
            );
            for task in tasks {
                // SAFETY: the sweep's inputs are valid, and no other thread writes this task's
                // states.
                unsafe {
                    let states = fold_task(sweep, leaves, &mut folder, &mut stack, task);
                    partials.set(task, sweep.lines_of(task.0).len(), states);
                }
            }
        });
        partials
    }

    /// # Safety
    /// `states` has one for each of the task's `lines`, and no other thread has the task.
    pub(super) unsafe fn set(
        &self,
        (block, chunk): (usize, usize),
        lines: usize,
        states: *const u8,
    ) {
        // SAFETY: there is room for the states of any task.
        unsafe { (self.of(block, chunk)).copy_from_nonoverlapping(states, lines * self.state_size) }
    }

    /// Joins the chunks of each line, and stores its result.
    ///
    /// # Safety
    /// Every task has its states, of the finisher's reducer, and the finisher's output is valid.
    pub(super) unsafe fn finish(&self, sweep: &Sweep, finisher: &mut Finisher<'_>) {
        let mut stack = Stack::new(&finisher.reducer.loops);
        // SAFETY: each task wrote a state for each of its lines.
        in_default_mode(|| unsafe {
            for block in 0..sweep.blocks() {
                let lines = sweep.lines_of(block);
                stack.restart(lines.len());
                for states in (0..sweep.chunks()).map(|chunk| self.of(block, chunk)) {
                    stack.push(|top| {
                        top.copy_from_nonoverlapping(states, lines.len() * self.state_size)
                    });
                }
                finisher.finish(lines, stack.total());
            }
        });
    }

    pub(super) fn of(&self, block: usize, chunk: usize) -> *mut u8 {
        (self.address + (chunk * self.blocks + block) * self.bytes_per_task) as *mut u8
    }
}

/// One thread's way from the states of lines to their elements in an output.
pub(super) struct Finisher<'s> {
    reducer: &'static Reducer,
    evaluator: Evaluator<'s>,
    most: usize,
    space: Space,
}

impl<'s> Finisher<'s> {
    /// What all threads' finishers of that output share.
    pub(super) fn prepare(
        plan: &AxisPlan<'_>,
        finish: &'s Program,
        output: usize,
    ) -> (Schedule<'s>, Nest) {
        let kept = finishing_nest(&plan.lines.nest, plan.lines.kept, output);
        (Schedule::new(finish, plan.scalars), kept)
    }

    pub(super) fn new(reducer: &'static Reducer, (finish, kept): &'s (Schedule<'s>, Nest)) -> Self {
        Self {
            reducer,
            evaluator: Evaluator::new(finish, kept),
            most: finish.tile_len(),
            space: Space::default(),
        }
    }

    /// # Safety
    /// There is a state for each of `lines`. The output is valid, and no other thread has those.
    pub(super) unsafe fn finish(&mut self, lines: Range<usize>, states: *const u8) {
        let loops = &self.reducer.loops;
        for first in lines.clone().step_by(self.most) {
            let tile = Tile::run(first, self.most.min(lines.end - first));
            let results = self.space.at(0, tile.len() * self.reducer.output.size());
            // SAFETY: the tile is some of the lines, and `results` has room for theirs.
            unsafe {
                let states = states.add((first - lines.start) * loops.state_size);
                (loops.finish)(states, tile.len(), results);
                self.evaluator.finish(results, tile);
            }
        }
    }
}

/// The states of one chunk of a block's lines.
///
/// # Safety
/// The sweep's inputs are valid, and the folder is for its nest and these leaves.
unsafe fn fold_task(
    sweep: &Sweep,
    leaves: &Leaves,
    folder: &mut Folder<'_>,
    stack: &mut Stack,
    (block, chunk): (usize, usize),
) -> *const u8 {
    stack.restart(sweep.lines_of(block).len());
    for Piece { tile, elements } in sweep.pieces(block, chunk) {
        let mut is_settled = false;
        // SAFETY: the sweep's inputs are valid, and its tiles suit the leaves.
        unsafe {
            if sweep.across {
                folder.push_columns(tile, elements.start, stack);
            } else {
                let (items, shape) = (folder.read(tile), (tile.columns, tile.rows));
                stack.push(|top| is_settled = folder.fold_rows(items, shape, elements.start, top));
            }
        }
        // A later element may fail, as it would on a GPU.
        if is_settled && !leaves.program.may_fail() {
            break;
        }
    }
    stack.total()
}

/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn reduce(plan: &AxisPlan<'_>, reducer: &'static Reducer, finish: &Program) {
    let leaves = Leaves::new(plan.program, reducer, &plan.lines);
    let schedule = Schedule::new(&leaves.program, plan.scalars);
    let finish = Finisher::prepare(plan, finish, 0);
    let finisher = || Finisher::new(reducer, &finish);

    if let Some(transposed) = Transposed::new(&leaves, &plan.lines) {
        let mut finisher = finisher();
        // SAFETY: the plan is sound, so its operands are valid, and the schedule is that of the leaves.
        return unsafe {
            transposed.fold(&schedule, &mut |line, state| {
                finisher.finish(line..line + 1, state)
            })
        };
    }
    let sweep = Sweep::with_grain(plan, &schedule, &leaves.grain(&plan.lines));
    if sweep.chunks() == 1 {
        return sweep.share(&|tasks| {
            let (mut folder, mut stack) = (
                Folder::new(&leaves, &schedule, &sweep.nest),
                Stack::new(&reducer.loops),
            );
            let mut finisher = finisher();
            for task in tasks {
                // SAFETY: the plan is sound, so the sweep's operands are valid, and the folder is
                // for its nest. One thread has each block.
                unsafe {
                    let states = fold_task(&sweep, &leaves, &mut folder, &mut stack, task);
                    finisher.finish(sweep.lines_of(task.0), states);
                }
            }
        });
    }
    // SAFETY: the plan is sound, so the sweep's operands are valid, and the schedule is that of the
    // leaves.
    unsafe { Partials::fold(&sweep, &schedule, &leaves).finish(&sweep, &mut finisher()) }
}

/// Ends a reduction that was folded elsewhere. `states` has the numbers of the state of each chunk
/// of each line, and the chunks are equal subtrees.
///
/// # Safety
/// The plan is sound, and its output is host memory.
pub(crate) unsafe fn finish_states(
    plan: &AxisPlan<'_>,
    reducer: &'static Reducer,
    finish: &Program,
    states: &[[u64; 3]],
) {
    let finish = Finisher::prepare(plan, finish, 0);
    let (mut finisher, mut stack) = (Finisher::new(reducer, &finish), Stack::new(&reducer.loops));
    in_default_mode(|| {
        for (line, chunks) in states.chunks(states.len() / plan.lines.count()).enumerate() {
            stack.restart(1);
            // SAFETY: the plan's output has an element for this line, and there is room for one state.
            unsafe {
                for &numbers in chunks {
                    stack.push(|top| (reducer.loops.assemble)(numbers, top));
                }
                finisher.finish(line..line + 1, stack.total());
            }
        }
    });
}
