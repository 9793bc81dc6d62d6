//! Chooses how a block's threads lie over lines. This is a pure function of the plan, and never
//! shows in a result. The figures are from an H100.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::scan::RUN_ACROSS;
use ironwarp_kernels::ops::axis::{BlockShape, WARP};

use crate::cuda::codegen::{Access, WIDEST, floor_power_of_two};
use crate::plan::{AxisPlan, Lines, Program, Reducer, Source, Walk};

/// About the most instructions of a thread's run. It bounds registers and compile time.
const INSTRUCTIONS: usize = 1024;
/// Threads take more turns only while there are this many blocks: four waves.
const BLOCKS: usize = 4096;
/// The run of a thread whose accesses are narrow. Longer ones would each touch too many cache lines.
const SHORT_RUN: usize = 4;
/// The words of state that a thread carries for its lines.
const STATE_WORDS: usize = 8;
/// Threads whose 16-byte accesses fill a cache line.
pub(super) const CACHE_LINE_THREADS: usize = 8;

/// A program over lines.
#[derive(Clone, Copy)]
pub(super) struct Pass<'p> {
    pub(super) program: &'p Program,
    pub(super) scalars: &'p [u64],
    pub(super) lines: &'p Lines,
}

impl<'p> Pass<'p> {
    pub(super) fn of(plan: &'p AxisPlan<'_>) -> Self {
        Self {
            program: plan.program,
            scalars: plan.scalars,
            lines: &plan.lines,
        }
    }

    /// The elements that a thread can afford at a time.
    pub(super) fn budget(self) -> usize {
        floor_power_of_two(INSTRUCTIONS / self.program.cost())
    }

    /// Whether it has one line with one stride. That has one kernel, whatever its length.
    pub(super) fn is_one_plain_line(self) -> bool {
        self.lines.nest.rank == 2 && self.lines.count() == 1
    }

    /// Those of `walks` that go through memory along the lines.
    pub(super) fn moving(self, walks: &'p [Walk]) -> impl Iterator<Item = &'p Walk> {
        let axis = self.lines.nest.rank - 1;
        (walks.iter()).filter(move |walk| walk.source != Source::Counter && walk.strides[axis] != 0)
    }

    /// The size of the largest element that it reads or writes along the lines.
    pub(super) fn element_size(self) -> usize {
        let sizes = self
            .moving(&self.lines.nest.walks)
            .map(|walk| walk.source.size());
        sizes.max().unwrap_or(4)
    }
}

pub(super) fn state_words(reducer: &Reducer) -> usize {
    reducer.fields().map(|(dtype, _)| dtype.size() / 4).sum()
}

/// The largest power of two that divides `number`, up to `most`.
pub(super) fn dividing(number: usize, most: usize) -> usize {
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
#[derive(Clone, Copy, Hash)]
pub(super) struct Block {
    pub(super) shape: BlockShape,
    /// The neighbouring lines that a thread takes.
    pub(super) width: usize,
    /// A run is pieces of this many elements, which lie along the innermost axis.
    pub(super) piece: usize,
    /// Whether the line may end inside a piece.
    pub(super) ragged: bool,
}

impl Block {
    /// All threads along one line, with runs of up to `longest` elements.
    pub(super) fn along_line(pass: Pass<'_>, longest: usize, ragged: bool) -> Self {
        let (lines, size) = (pass.lines, pass.element_size());
        let (nest, axis) = (&lines.nest, lines.nest.rank - 1);
        let piece_of = |run| {
            if ragged {
                run
            } else {
                dividing(nest.extents[axis], run)
            }
        };
        let mut run = pass.budget().min(longest);
        let piece = piece_of(run);
        let is_scattered = |walk| access(lines, walk, true, axis, piece) == Access::Single;
        if piece * size < WIDEST || pass.moving(&nest.walks).any(is_scattered) {
            run = run.min(SHORT_RUN.max(piece.min(8 / size)));
        }
        if !ragged {
            run = run.min(lines.len().next_power_of_two());
        }
        Self {
            shape: BlockShape {
                along_bits: THREADS.ilog2(),
                across_first: false,
                run: run as u32,
            },
            width: 1,
            piece: piece_of(run),
            ragged,
        }
    }

    /// With fewer threads along short lines, so that each has `turns` runs. A line gets `least`
    /// threads before any takes a second turn.
    pub(super) fn fitted(mut self, lines: &Lines, turns: usize, least: usize) -> Self {
        if !self.ragged {
            let runs = lines.len().div_ceil(self.run()).next_power_of_two();
            self.shape.along_bits = (runs / turns)
                .clamp(runs.min(least), THREADS as usize)
                .ilog2();
        }
        self
    }

    /// For lines that lie side by side.
    pub(super) fn across_lines(pass: Pass<'_>, reducer: &Reducer) -> Self {
        let (lines, budget) = (pass.lines, pass.budget());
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
            shape: BlockShape {
                along_bits: along.ilog2(),
                across_first: true,
                run: run as u32,
            },
            width,
            piece: dividing(nest.extents[nest.rank - 1], run),
            ragged: false,
        }
    }

    pub(super) fn run(self) -> usize {
        self.shape.run as usize
    }

    /// The elements of a line that the block takes in one turn.
    pub(super) fn turn_len(self) -> usize {
        self.shape.chunk_len(1) as usize
    }

    /// The groups of lines that blocks take.
    pub(super) fn groups(self, lines: &Lines) -> usize {
        (lines.count() / self.width).div_ceil(1 << self.shape.across_bits())
    }

    /// The turns that make a line one chunk.
    pub(super) fn turns_for_line(self, lines: &Lines) -> usize {
        lines.len().div_ceil(self.turn_len()).next_power_of_two()
    }

    /// The most turns that leave enough blocks to fill the GPU.
    pub(super) fn turns_to_fill(self, lines: &Lines) -> usize {
        let whole = self.turns_for_line(lines);
        floor_power_of_two(self.groups(lines).saturating_mul(whole) / BLOCKS).min(whole)
    }
}
