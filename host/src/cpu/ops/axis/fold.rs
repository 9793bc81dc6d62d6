//! Reductions.

use super::finishing_nest;
use super::sweep::Sweep;
use crate::cpu::evaluate::Evaluator;
use crate::cpu::gather::Tile;
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::{Space, Stack};
use crate::plan::{AxisPlan, Program, Reducer};
use crate::sys::float_mode::in_default_mode;

/// The states of every task, which threads write without sharing any.
pub(super) struct Partials {
    _space: Space,
    address: usize,
    bytes_per_task: usize,
    blocks: usize,
}

impl Partials {
    /// Folds every task.
    ///
    /// # Safety
    /// The sweep's inputs are valid, and the schedule is that of its plan.
    pub(super) unsafe fn fold(
        sweep: &Sweep,
        schedule: &Schedule<'_>,
        reducer: &'static Reducer,
    ) -> Self {
        let (mut space, blocks) = (Space::default(), sweep.blocks());
        let bytes_per_task = sweep.width * reducer.loops.state_size;
        let address = space
            .at(0, bytes_per_task * blocks * sweep.chunks())
            .expose_provenance();
        let partials = Self {
            _space: space,
            address,
            bytes_per_task,
            blocks,
        };
        sweep.share(&|tasks| {
            let (mut evaluator, mut stack) = (
                Evaluator::new(schedule, &sweep.nest),
                Stack::new(&reducer.loops),
            );
            for (block, chunk) in tasks {
                let bytes = sweep.lines_of(block).len() * reducer.loops.state_size;
                // SAFETY: the sweep's inputs are valid, and no other thread writes this task's
                // states.
                unsafe {
                    let states =
                        fold_task(sweep, reducer, &mut evaluator, &mut stack, (block, chunk));
                    partials
                        .of(block, chunk)
                        .copy_from_nonoverlapping(states, bytes);
                }
            }
        });
        partials
    }

    pub(super) fn of(&self, block: usize, chunk: usize) -> *mut u8 {
        (self.address + (chunk * self.blocks + block) * self.bytes_per_task) as *mut u8
    }
}

/// The states of one chunk of a block's lines.
///
/// # Safety
/// The sweep's inputs are valid, and the evaluator is for its nest.
unsafe fn fold_task(
    sweep: &Sweep,
    reducer: &Reducer,
    evaluator: &mut Evaluator<'_>,
    stack: &mut Stack,
    (block, chunk): (usize, usize),
) -> *const u8 {
    let (lines, loops) = (sweep.lines_of(block).len(), &reducer.loops);
    stack.restart(lines);
    for piece in sweep.pieces(block, chunk) {
        // SAFETY: the sweep's inputs are valid, and the loops read only the items of the piece's
        // tile.
        unsafe {
            let items = sweep.items(evaluator, piece.tile);
            if !sweep.across {
                stack.push(|states| {
                    (loops.fold)(
                        items,
                        piece.elements.len(),
                        lines,
                        piece.elements.start as u64,
                        states,
                    )
                });
                continue;
            }
            for (row, index) in piece.elements.enumerate() {
                let items = items.add(row * lines * reducer.item.size());
                stack.push(|states| (loops.lift)(items, lines, index as u64, states));
            }
        }
    }
    stack.total()
}

/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn reduce(plan: &AxisPlan<'_>, reducer: &'static Reducer, finish: &Program) {
    let schedule = Schedule::new(plan.program, plan.scalars);
    let sweep = Sweep::new(plan, &schedule);
    let (finish, kept) = (
        Schedule::new(finish, plan.scalars),
        finishing_nest(&plan.lines.nest, plan.lines.kept),
    );
    let finisher = || {
        let (mut evaluator, mut space, sweep) =
            (Evaluator::new(&finish, &kept), Space::default(), &sweep);
        move |block: usize, states: *const u8| {
            let lines = sweep.lines_of(block);
            let results = space.at(0, lines.len() * reducer.output.size());
            // SAFETY: there is a state for each line, and one thread finishes each block.
            unsafe {
                (reducer.loops.finish)(states, lines.len(), results);
                evaluator.finish(results, Tile::run(lines.start, lines.len()));
            }
        }
    };

    if sweep.chunks() == 1 {
        return sweep.share(&|tasks| {
            let (mut evaluator, mut stack) = (
                Evaluator::new(&schedule, &sweep.nest),
                Stack::new(&reducer.loops),
            );
            let mut finish = finisher();
            for task in tasks {
                // SAFETY: the plan is sound, so the sweep's inputs are valid, and the evaluator is
                // for its nest.
                finish(task.0, unsafe {
                    fold_task(&sweep, reducer, &mut evaluator, &mut stack, task)
                });
            }
        });
    }
    // SAFETY: the plan is sound, so the sweep's inputs are valid, and the schedule is that of the
    // plan.
    let partials = unsafe { Partials::fold(&sweep, &schedule, reducer) };
    let (mut stack, mut finish) = (Stack::new(&reducer.loops), finisher());
    in_default_mode(|| {
        for block in 0..sweep.blocks() {
            let lines = sweep.lines_of(block).len();
            stack.restart(lines);
            for states in (0..sweep.chunks()).map(|chunk| partials.of(block, chunk)) {
                // SAFETY: the task wrote a state for each line.
                unsafe {
                    stack.push(|top| {
                        top.copy_from_nonoverlapping(states, lines * reducer.loops.state_size)
                    })
                };
            }
            finish(block, stack.total());
        }
    });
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
    let finish = Schedule::new(finish, plan.scalars);
    let kept = finishing_nest(&plan.lines.nest, plan.lines.kept);
    let (mut evaluator, mut stack) = (Evaluator::new(&finish, &kept), Stack::new(&reducer.loops));
    let mut space = Space::default();
    in_default_mode(|| {
        for (line, chunks) in states.chunks(states.len() / plan.lines.count()).enumerate() {
            let result = space.at(0, reducer.output.size());
            stack.restart(1);
            // SAFETY: the plan's output has an element for this line, and there is room for one
            // state and one result.
            unsafe {
                for &numbers in chunks {
                    stack.push(|top| (reducer.loops.assemble)(numbers, top));
                }
                (reducer.loops.finish)(stack.total(), 1, result);
                evaluator.finish(result, Tile::run(line, 1));
            }
        }
    });
}
