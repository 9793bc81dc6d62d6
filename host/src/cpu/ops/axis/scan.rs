//! Running results: sums, products and extremes.

use super::finishing_nest;
use super::fold::Partials;
use super::leaves::Leaves;
use super::sweep::{Piece, Sweep};
use crate::cpu::evaluate::Evaluator;
use crate::cpu::schedule::Schedule;
use crate::cpu::stack::{Space, Stack};
use crate::plan::{AxisPlan, Program, Reducer};
use crate::simd::Panel;
use crate::sys::float_mode::in_default_mode;

/// Stores the running sums through `finish`.
///
/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn scan(plan: &AxisPlan<'_>, reducer: &'static Reducer, finish: &Program) {
    let schedule = Schedule::new(plan.program, plan.scalars);
    let sweep = Sweep::new(plan, &schedule);
    // SAFETY: the plan is sound, and the sweep is its own.
    let starts = (sweep.chunks() > 1).then(|| unsafe { starts_of_chunks(plan, &sweep, reducer) });
    let finish = Schedule::new(finish, plan.scalars);
    let finishing = finishing_nest(&sweep.nest, sweep.nest.rank, 0);

    sweep.share(&|tasks| {
        let (mut evaluator, mut stack) = (
            Evaluator::new(&schedule, &sweep.nest),
            Stack::new(&reducer.loops),
        );
        let mut finisher = Evaluator::new(&finish, &finishing);
        let mut space = Space::default();
        for (block, chunk) in tasks {
            let lines = sweep.lines_of(block).len();
            // SAFETY: the plan is sound, and no other thread writes this task's part of the output.
            unsafe {
                stack.restart_scan(
                    lines,
                    starts
                        .as_ref()
                        .map(|starts| starts.of(block, chunk).cast_const()),
                );
                for piece in sweep.pieces(block, chunk) {
                    let (items, len) = (sweep.items(&mut evaluator, piece.tile), piece.tile.len());
                    let sums = space.at(0, len * reducer.output.size());
                    scan_piece(&sweep, reducer, &mut stack, &piece, items, sums);
                    finisher.finish(sums, piece.tile);
                }
            }
        }
    });
}

/// The states before each chunk.
///
/// # Safety
/// The plan is sound, its addresses are host memory, and the sweep is its own.
unsafe fn starts_of_chunks(
    plan: &AxisPlan<'_>,
    sweep: &Sweep,
    reducer: &'static Reducer,
) -> Partials {
    let leaves = Leaves::for_scan(plan.program, reducer, &plan.lines);
    let schedule = Schedule::new(&leaves.program, plan.scalars);
    // SAFETY: the sweep's inputs are valid, and the schedule is that of the leaves. The tiles of a
    // sweep for the evaluator suit the leaves of a scan.
    let partials = unsafe { Partials::fold(sweep, &schedule, &leaves) };
    let (mut stack, mut space) = (Stack::new(&reducer.loops), Space::default());
    // SAFETY: each task has a state for each line.
    in_default_mode(|| unsafe {
        for block in 0..sweep.blocks() {
            let lines = sweep.lines_of(block).len();
            let bytes = lines * reducer.loops.state_size;
            let before = space.at(0, bytes);
            stack.restart_scan(lines, None);
            for states in (0..sweep.chunks()).map(|chunk| partials.of(block, chunk)) {
                before.copy_from_nonoverlapping(stack.before(), bytes);
                stack.push_scanned(|top| top.copy_from_nonoverlapping(states, bytes));
                states.copy_from_nonoverlapping(before, bytes);
            }
        }
    });
    partials
}

/// The state before each of a line's equal subtrees, from their own. Each is a register's bits.
pub(crate) fn states_before(reducer: &'static Reducer, totals: &[u64]) -> Vec<u64> {
    let (mut stack, bytes) = (Stack::new(&reducer.loops), reducer.loops.state_size);
    assert!(bytes <= size_of::<u64>());
    // SAFETY: a state fits a `u64`, and lies at its start.
    in_default_mode(|| unsafe {
        stack.restart_scan(1, None);
        let before = |total: &u64| {
            let mut before = 0u64;
            (&raw mut before)
                .cast::<u8>()
                .copy_from_nonoverlapping(stack.before(), bytes);
            stack.push_scanned(|top| {
                top.copy_from_nonoverlapping(std::ptr::from_ref(total).cast(), bytes)
            });
            before
        };
        totals.iter().map(before).collect()
    })
}

/// # Safety
/// `items` and `sums` hold the tile. The reducer's items, states and results are one type.
unsafe fn scan_piece(
    sweep: &Sweep,
    reducer: &Reducer,
    stack: &mut Stack,
    piece: &Piece,
    items: *const u8,
    sums: *mut u8,
) {
    let (loops, len) = (&reducer.loops, piece.elements.len());
    let lines = piece.tile.len() / len;
    // SAFETY: `items` and `sums` each hold the piece, and the stack has a state for each of its
    // lines.
    unsafe {
        if !sweep.across {
            (loops.scan)(items, len, lines, stack.before(), sums);
            if piece.tile.pitch > len {
                let items = Panel::packed(items, len * loops.state_size);
                stack.push_scanned(|states| (loops.fold)(items, len, lines, 0, states));
            }
            return;
        }
        let bytes = lines * loops.state_size;
        for (items, sums) in (0..len).map(|row| (items.add(row * bytes), sums.add(row * bytes))) {
            sums.copy_from_nonoverlapping(stack.before(), bytes);
            (loops.join)(sums, items, lines);
            stack.push_scanned(|states| states.copy_from_nonoverlapping(items, bytes));
        }
    }
}
