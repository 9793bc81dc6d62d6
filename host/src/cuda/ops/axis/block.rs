//! Chooses how a block's threads lie over lines. This is a pure function of the plan, and never
//! shows in a result. The figures are from an H100.

use std::hash::{Hash, Hasher};

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::scan::RUN_ACROSS;
use ironwarp_kernels::ops::axis::{BlockShape, WARP};

use crate::cuda::codegen::{Access, WIDEST, floor_power_of_two};
use crate::plan::{AxisPlan, Lines, Program, Source, Walk};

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
/// A pass with fewer elements than this is small. It takes microseconds, and a compilation tens of
/// milliseconds, so its kernel should serve other sizes too.
const SMALL: usize = 1 << 24;
/// It must also have fewer lines than this, since short lines gain most from a fitted kernel.
const SMALL_LINES: usize = 1 << 16;
/// With fewer elements, another launch costs more than even scattered loads do.
const BRIEF: usize = 1 << 18;
/// The most bytes of the tiny lines that a thread takes together. With more, its stores would each
/// write a part of too many sectors.
const TINY_LINES_BYTES: usize = 32;

/// A program over lines.
#[derive(Clone, Copy)]
pub(super) struct Pass<'p> {
    pub(super) program: &'p Program,
    pub(super) scalars: &'p [u64],
    pub(super) lines: &'p Lines,
    /// See [`SMALL`].
    pub(super) is_small: bool,
    /// Whether it takes what an earlier pass has left. It then counts as small.
    pub(super) is_later: bool,
    /// Whether threads should lie across the lines, however the inputs lie.
    pub(super) prefers_across: bool,
}

impl<'p> Pass<'p> {
    pub(super) fn of(plan: &'p AxisPlan<'_>) -> Self {
        Self::new(plan.program, plan.scalars, &plan.lines)
    }

    pub(super) fn new(program: &'p Program, scalars: &'p [u64], lines: &'p Lines) -> Self {
        Self {
            program,
            scalars,
            lines,
            is_later: false,
            prefers_across: false,
            is_small: lines.nest.len() < SMALL && lines.count() < SMALL_LINES,
        }
    }

    /// A pass over what this one leaves.
    pub(super) fn later(self, program: &'p Program, lines: &'p Lines) -> Self {
        Self {
            program,
            lines,
            is_small: true,
            is_later: true,
            prefers_across: false,
            ..self
        }
    }

    /// Whether neighbouring threads take neighbouring lines.
    pub(super) fn goes_across(self) -> bool {
        self.prefers_across || self.lines.lie_side_by_side()
    }

    /// The elements that a thread can afford at a time.
    pub(super) fn budget(self) -> usize {
        floor_power_of_two(INSTRUCTIONS / self.program.cost())
    }

    /// Whether it has one line with one stride. That has one kernel, whatever its length.
    pub(super) fn is_one_plain_line(self) -> bool {
        self.lines.nest.rank == 2 && self.lines.count() == 1
    }

    /// See [`BRIEF`].
    pub(super) fn is_brief(self) -> bool {
        self.is_small && self.lines.nest.len() < BRIEF
    }

    /// Whether each of its lines has one stride.
    pub(super) fn has_plain_lines(self) -> bool {
        self.lines.nest.rank - self.lines.kept == 1
    }

    /// Whether even its largest input is broadcast, so that it may have far more elements than memory.
    pub(super) fn is_broadcast(self) -> bool {
        let extents = self.lines.nest.extents();
        let repeats = |(&extent, stride): (&usize, isize)| extent > 1 && stride == 0;
        (self.lines.lead()).is_none_or(|lead| extents.iter().zip(lead.strides).any(repeats))
    }

    /// Whether it has so many and such short lines that a thread should take several.
    pub(super) fn has_tiny_lines(self) -> bool {
        !self.is_small && self.has_plain_lines() && self.lines.len() <= RUN_ACROSS
    }

    /// How many neighbours along `axis` go together: a power of two that divides their
    /// number, up to `most`. A small pass has a kernel only for all that fit one access, and for one.
    pub(super) fn piece(self, axis: usize, most: usize) -> usize {
        let extent = self.lines.nest.extents[axis];
        if !self.is_small {
            return dividing(extent, most);
        }
        let whole = floor_power_of_two(most.min(WIDEST / self.element_size()));
        if extent.is_multiple_of(whole) {
            whole
        } else {
            1
        }
    }

    /// Those of `walks` that go through memory along the lines.
    pub(super) fn moving(self, walks: &'p [Walk]) -> impl Iterator<Item = &'p Walk> {
        let axis = self.lines.nest.rank - 1;
        let moves = move |walk: &Walk| walk.strides[axis] != 0 || walk.source.is_table();
        (walks.iter()).filter(move |walk| walk.source != Source::Counter && moves(walk))
    }

    /// The size of the largest element that it reads or writes along the lines.
    pub(super) fn element_size(self) -> usize {
        // A row of a table shares one index.
        let walks = &self.lines.nest.walks;
        let table = walks.iter().find(|walk| walk.source.is_table());
        let row = table.and_then(|table| table.strides.iter().position(|stride| stride.abs() == 1));
        let sizes = self
            .moving(walks)
            .filter(|walk| row.is_none_or(|axis| walk.strides[axis] != 0))
            .map(|walk| walk.source.size());
        sizes.max().unwrap_or(4)
    }
}

/// The most lines whose states of `words` words a thread carries.
pub(super) fn most_lines(words: usize) -> usize {
    (STATE_WORDS / words).max(1)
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

/// Whether `width` whole lines of `walk`, from any multiple of `width`, fill aligned accesses.
pub(super) fn packs_lines(lines: &Lines, walk: &Walk, width: usize) -> bool {
    let (size, across) = (walk.source.size(), lines.kept - 1);
    let unit = width.min(WIDEST / size);
    walk.strides[across..=across + 1] == [lines.len() as isize, 1]
        && (walk.address / size).is_multiple_of(unit)
        && (walk.strides[..across].iter()).all(|stride| stride % unit as isize == 0)
}

/// The threads of a block.
#[derive(Clone, Copy)]
pub(super) struct Block {
    pub(super) shape: BlockShape,
    /// The neighbouring lines that a thread takes.
    pub(super) width: usize,
    /// A run is pieces of this many elements, which lie along the innermost axis.
    pub(super) piece: usize,
    /// Whether the line may end inside a piece.
    pub(super) ragged: bool,
    /// Whether the kernel has a second path, with no checks. A ragged one does.
    pub(super) has_inside: bool,
    /// Whether the threads along a line are an argument, and no part of the kernel.
    pub(super) flexible: bool,
    /// Whether a run is a whole line.
    pub(super) is_whole: bool,
}

impl Hash for Block {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let BlockShape {
            along_bits,
            across_first,
            run,
        } = self.shape;
        let along_bits = if self.flexible { u32::MAX } else { along_bits };
        (
            along_bits,
            across_first,
            run,
            self.width,
            self.piece,
            self.ragged,
            self.has_inside,
            self.is_whole,
        )
            .hash(state);
    }
}

impl Block {
    /// All threads along one line, with runs of up to `longest` elements.
    pub(super) fn along_line(pass: Pass<'_>, longest: usize, ragged: bool) -> Self {
        let (lines, size) = (pass.lines, pass.element_size());
        let (nest, axis) = (&lines.nest, lines.nest.rank - 1);
        // Scattered pieces only save divisions, which is not worth a kernel more.
        let is_scattered = |lead: &Walk| lead.strides[axis].abs() > 1;
        let has_singles =
            pass.is_brief() && !pass.has_plain_lines() && lines.lead().is_some_and(is_scattered);
        let piece_of = |run| match (ragged, has_singles) {
            (true, _) => run,
            (_, true) => 1,
            _ => pass.piece(axis, run),
        };
        let mut run = pass.budget().min(longest);
        let piece = piece_of(run);
        let any_has = |wanted| {
            (pass.moving(&nest.walks)).any(|walk| access(lines, walk, true, axis, piece) == wanted)
        };
        if piece * size < WIDEST || any_has(Access::Single) {
            run = run.min(SHORT_RUN.max(piece.min(8 / size)));
        } else if any_has(Access::Unaligned) {
            // Its words would each touch too many cache lines.
            run = run.min(SHORT_RUN.max(WIDEST / size));
        }
        if !pass.is_small && lines.count() > 1 {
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
            has_inside: ragged,
            flexible: false,
            is_whole: false,
        }
    }

    /// With fewer threads along short lines, so that each has `turns` runs. A line gets `least`
    /// threads before any takes a second turn.
    pub(super) fn fitted(mut self, lines: &Lines, turns: usize, least: usize) -> Self {
        if !self.ragged || lines.count() > 1 {
            let runs = lines.len().div_ceil(self.run()).next_power_of_two();
            self.shape.along_bits = (runs / turns)
                .clamp(runs.min(least), THREADS as usize)
                .ilog2();
        }
        self
    }

    /// With at most a warp along each line.
    pub(super) fn within_warps(mut self) -> Self {
        self.shape.along_bits = self.shape.along_bits.min(WARP.ilog2());
        self
    }

    /// With one kernel for any number of threads along a line, if the pass is small.
    pub(super) fn flexible_for(self, pass: Pass<'_>) -> Self {
        Self {
            flexible: pass.is_small && (!self.ragged || !pass.is_one_plain_line()),
            ..self
        }
    }

    /// For lines that lie side by side, of which a thread takes up to `most`.
    pub(super) fn across_lines(pass: Pass<'_>, most: usize) -> Self {
        let (lines, budget) = (pass.lines, pass.budget());
        let (across, along) = (lines.kept - 1, lines.nest.rank - 1);
        // Few lines, or the few results of an earlier pass, are not worth a kernel more.
        let may_be_wide =
            !pass.is_small || (!pass.is_later && lines.count() >= most * WARP as usize);
        let wide = lines.lead().filter(|_| may_be_wide).and_then(|lead| {
            let most = (WIDEST / lead.source.size()).min(most).min(budget);
            let width = pass.piece(across, most);
            (pass.prefers_across || access(lines, lead, true, across, width) != Access::Single)
                .then_some(width)
        });
        let width = wide.unwrap_or(1);
        let mut run = RUN_ACROSS.min(budget / width);
        if pass.prefers_across {
            // Arithmetic sets the pace, so more warps gain more than longer runs do.
            run = run.min(2 * WIDEST / pass.element_size());
        }
        if !pass.is_small {
            run = run.min(lines.len().next_power_of_two());
        }
        let lanes = (lines.count() / width)
            .next_power_of_two()
            .min(WARP as usize);
        // With no joins inside a warp, a kernel compiles in half the time, and takes fewer registers.
        let is_constant = pass.is_small && lanes == WARP as usize && (width > 1 || pass.is_later);
        let runs = lines.len().div_ceil(run).next_power_of_two();
        let threads = (THREADS as usize / lanes).min(if is_constant { usize::MAX } else { runs });
        Self {
            shape: BlockShape {
                along_bits: threads.ilog2(),
                across_first: true,
                run: run as u32,
            },
            width,
            piece: if pass.is_small {
                1
            } else {
                pass.piece(along, run)
            },
            ragged: false,
            has_inside: false,
            flexible: pass.is_small && !is_constant,
            is_whole: false,
        }
    }

    /// For tiny lines that lie one after another. A thread takes up to `most` of them, whole, so
    /// that it has enough bytes in flight.
    pub(super) fn tiny_lines(pass: Pass<'_>, most: usize) -> Option<Self> {
        let (lines, len) = (pass.lines, pass.lines.len());
        let lead = lines.lead().filter(|_| pass.has_tiny_lines())?;
        let most = (WIDEST / lead.source.size())
            .min(most)
            .min(floor_power_of_two(
                (2 * pass.budget()).min(TINY_LINES_BYTES / pass.element_size()) / len,
            ));
        let width = pass.piece(lines.kept - 1, most);
        (width > 1 && packs_lines(lines, lead, width)).then(|| Self::whole(lines, true, width, len))
    }

    /// A thread takes `width` whole lines. Their length is part of the kernel, which so has no checks.
    pub(super) fn whole(lines: &Lines, across_first: bool, width: usize, piece: usize) -> Self {
        Self {
            shape: BlockShape {
                along_bits: 0,
                across_first,
                run: lines.len() as u32,
            },
            width,
            piece,
            ragged: false,
            has_inside: false,
            flexible: false,
            is_whole: true,
        }
    }

    /// The words of shared memory in which its warps join states of `words` words.
    pub(super) fn shared_words(self, words: usize) -> u32 {
        let mut shape = self.shape;
        if self.flexible {
            shape.along_bits = THREADS.ilog2();
        }
        shape.shared_words((self.width * words) as u32)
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
