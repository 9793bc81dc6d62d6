//! Chooses how a block's threads lie over lines. The figures are from an H100.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;

use super::geometry::Kind;
use crate::cuda::codegen::{Access, WIDEST, floor_power_of_two};
use crate::plan::{Lines, Reducer, Source, Walk};

/// The bytes of a fold's run. With 64, two inputs overflow the L1 cache and lose a quarter.
const FOLD_RUN_BYTES: usize = 32;
/// A program with this budget or more is light. In others, the assembler puts a run's second load
/// after the arithmetic of its first. Two inputs have left the L1 cache by then, and lose a third.
const LIGHT_BUDGET: usize = 64;
/// [`FOLD_RUN_BYTES`] for sums of partial sums, which are in the L2 cache and only cost latency.
const LATER_RUN_BYTES: usize = 128;
/// The run of a thread whose accesses are narrow, or that scans. Longer ones would each touch too
/// many cache lines.
const SHORT_RUN: usize = 4;
/// The run of a thread that takes several lines. With 16, three columns lose a fifth.
const RUN_ACROSS: usize = 8;
/// A line of up to this many runs for each thread stays in one block, which saves a launch.
pub(super) const TURNS_FOR_ONE_CHUNK: usize = 4;
/// The words that a thread of a scan holds. With half as many, it loses 4% or more.
const SCAN_WORDS: usize = 64;
/// The words of state that a thread carries for its lines.
const STATE_WORDS: usize = 8;
/// Threads whose 16-byte accesses fill a cache line.
const LINE_THREADS: usize = 8;

pub(super) fn state_words(reducer: &Reducer) -> usize {
    reducer.fields().map(|(dtype, _)| dtype.size() / 4).sum()
}

/// The largest power of two that divides `number`, up to `most`.
fn dividing(number: usize, most: usize) -> usize {
    1 << number.trailing_zeros().min(most.ilog2())
}

/// How `count` neighbours along `axis` can be accessed, from any multiple of `count`.
pub(super) fn access(
    lines: &Lines,
    walk: &Walk,
    is_input: bool,
    axis: usize,
    count: usize,
) -> Access {
    let size = walk.source.size();
    let unit = count.min(WIDEST / size) as isize;
    let aligned = |lane: isize| {
        let mut others = (0..lines.nest.rank)
            .filter(|&other| other != axis)
            .map(|other| walk.strides[other]);
        ((walk.address / size) as isize - lane) % unit == 0
            && others.all(|stride| stride % unit == 0)
    };
    match walk.strides[axis] {
        1 if count > 1 && aligned(0) => Access::Lanes,
        1 if is_input && size < 4 && size * count >= 4 => Access::Unaligned,
        -1 if count > 1 && aligned(count as isize - 1) => Access::Reversed,
        _ => Access::Single,
    }
}

/// The threads of a block.
pub(super) struct Block {
    /// Threads along a line.
    pub(super) along: usize,
    pub(super) run: usize,
    pub(super) piece: usize,
    pub(super) width: usize,
    /// The turns that a thread should take within one chunk.
    pub(super) turns: usize,
}

impl Block {
    /// For lines whose own elements are neighbours in memory. A thread can afford `budget`
    /// elements at a time.
    pub(super) fn along_lines(lines: &Lines, kind: Kind<'_>, budget: usize, ragged: bool) -> Self {
        let (nest, axis) = (&lines.nest, lines.nest.rank - 1);
        let moves = |walk: &&Walk| walk.source != Source::Counter && walk.strides[axis] != 0;
        let moving = || nest.walks.iter().filter(moves);
        let moving_inputs = nest.walks[..nest.inputs].iter().filter(moves).count();
        let size = moving().map(|walk| walk.source.size()).max().unwrap_or(4);
        let piece_of = |run: usize| {
            if ragged {
                run
            } else {
                dividing(nest.extents[axis], run)
            }
        };

        let mut run = budget.min(match kind {
            Kind::Fold {
                reducer,
                lifts: false,
                ..
            } if ragged && state_words(reducer) == 1 => LATER_RUN_BYTES / size,
            Kind::Fold { .. } if moving_inputs > 1 && budget < LIGHT_BUDGET => WIDEST / size,
            Kind::Fold { .. } => FOLD_RUN_BYTES / size,
            Kind::Scan { .. } => SHORT_RUN,
            Kind::Store => piece_of(WIDEST / size),
            Kind::Histogram { .. } => WIDEST / size,
        });
        let piece = piece_of(run);
        if piece * size < WIDEST
            || moving().any(|walk| access(lines, walk, true, axis, piece) == Access::Single)
        {
            run = run.min(SHORT_RUN.max(piece.min(8 / size)));
        }
        if !ragged {
            run = run.min(lines.len().next_power_of_two());
        }

        let runs = lines.len().div_ceil(run).next_power_of_two();
        // The turns, and the threads that a line should have before any takes a second turn.
        let (turns, least) = match kind {
            Kind::Fold { .. } => (TURNS_FOR_ONE_CHUNK, WARP as usize),
            Kind::Scan {
                reducer, output, ..
            } => {
                let held = state_words(reducer) * output.values_held();
                (
                    floor_power_of_two(SCAN_WORDS / held).min(4 * budget) / run,
                    LINE_THREADS,
                )
            }
            Kind::Store => (4, LINE_THREADS),
            Kind::Histogram { .. } => (1, 1),
        };
        let all = THREADS as usize;
        let along = if ragged {
            all
        } else {
            (runs / turns).clamp(runs.min(least), all)
        };
        Self {
            along,
            run,
            piece: piece_of(run),
            width: 1,
            turns,
        }
    }

    /// For lines that lie side by side.
    pub(super) fn across_lines(lines: &Lines, reducer: &Reducer, budget: usize) -> Self {
        let (nest, axis) = (&lines.nest, lines.kept - 1);
        let wide = lines.lead().and_then(|lead| {
            let most = (WIDEST / lead.source.size())
                .min(STATE_WORDS / state_words(reducer))
                .min(budget);
            let width = dividing(nest.extents[axis], most);
            (access(lines, lead, true, axis, width) != Access::Single).then_some(width)
        });
        let width = wide.unwrap_or(1);
        let run = RUN_ACROSS
            .min(budget / width)
            .min(lines.len().next_power_of_two());
        let across = (lines.count() / width)
            .next_power_of_two()
            .min(WARP as usize);
        let along = (THREADS as usize / across).min(lines.len().div_ceil(run).next_power_of_two());
        Self {
            along,
            run,
            piece: dividing(nest.extents[nest.rank - 1], run),
            width,
            turns: 2,
        }
    }
}
