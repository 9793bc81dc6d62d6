//! Chooses how lines are laid over the grid. This is a pure function of the plan, and never shows
//! in a result.

use ironwarp_kernels::ops::axis::{BlockShape, TURN_BITS};
use ironwarp_kernels::ops::{Divisor, THREADS};

use super::block::{Block, TURNS_FOR_ONE_CHUNK, access, state_words};
use crate::cuda::codegen::{Operands, floor_power_of_two};
use crate::plan::{AxisPlan, Lines, Program, Reducer};

/// About the most instructions of a thread's run. It bounds registers and compile time.
const INSTRUCTIONS: usize = 1024;
/// Threads take more turns only while there are this many blocks: four waves of an H100.
const BLOCKS: usize = 4096;
/// A block of a histogram takes up to this many turns, to repay adding its counts to the table.
const HISTOGRAM_TURNS: usize = 256;
/// A chunk has at least this many elements for each word of its state, which keeps the states
/// under a hundredth of the input.
const CHUNK_PER_WORD: usize = 128;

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
}

/// Where a chunk of a scan learns the sum before it.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Carry {
    None,
    /// From the last input, by chunk.
    Given,
    /// From the blocks before it.
    LookBack,
}

/// What a scan stores.
#[derive(Clone, Copy, Hash)]
pub(super) enum Scanned<'p> {
    /// Running sums, through a finishing program.
    Running(&'p Program),
    /// The sum before each element.
    Before,
    /// The sum of each chunk.
    Total,
    /// The second result wherever the first is 1, at the index of the sum before it.
    Compacted,
}

impl Scanned<'_> {
    /// About how many items' worth of registers an element takes.
    pub(super) fn values_held(self) -> usize {
        if let Self::Compacted = self { 2 } else { 1 }
    }
}

#[derive(Clone, Copy, Hash)]
pub(super) enum Kind<'p> {
    /// Stores each chunk's state, or with `finish`, its result. The program gives items if `lifts`,
    /// and otherwise states.
    Fold {
        reducer: &'static Reducer,
        lifts: bool,
        finish: Option<&'p Program>,
    },
    Scan {
        reducer: &'static Reducer,
        carry: Carry,
        output: Scanned<'p>,
    },
    /// Holds whole lines in registers, for a program with folds.
    Store,
    /// Counts in shared memory first if `near`.
    Histogram { near: bool },
}

/// What a kernel assumes of a launch.
#[derive(Clone, Hash)]
pub(super) struct AxisForm {
    pub(super) shape: BlockShape,
    pub(super) kept: usize,
    /// The neighbouring lines that a thread takes.
    pub(super) width: usize,
    /// A run is pieces of this many elements, which lie along the innermost axis.
    pub(super) piece: usize,
    /// Whether the line may end inside a piece.
    pub(super) ragged: bool,
    /// The turns of a kernel that has no loop.
    pub(super) unrolled: usize,
    /// Whether indices need 64-bit division.
    pub(super) long: bool,
    pub(super) operands: Operands,
}

pub(super) struct AxisLaunch<'p> {
    pub(super) pass: Pass<'p>,
    pub(super) kind: Kind<'p>,
    pub(super) form: AxisForm,
    pub(super) turns: usize,
    pub(super) chunks: usize,
    /// The address of a scan's table, or the number of a histogram's bins.
    pub(super) extra: usize,
}

fn operands(lines: &Lines, across_first: bool, width: usize, piece: usize) -> Operands {
    let (across, along) = (lines.kept - 1, lines.nest.rank - 1);
    let (axes, count) = if across_first {
        ((along, across), width)
    } else {
        ((across, along), piece)
    };
    Operands::new(&lines.nest, axes, |walk, is_input| {
        access(lines, walk, is_input, axes.1, count)
    })
}

impl<'p> AxisLaunch<'p> {
    pub(super) fn new(pass: Pass<'p>, kind: Kind<'p>) -> Self {
        let lines = pass.lines;
        let (count, len) = (lines.count(), lines.len());
        let budget = floor_power_of_two(INSTRUCTIONS / pass.program.cost());
        let across = match kind {
            Kind::Fold { reducer, .. } | Kind::Scan { reducer, .. } if lines.lie_side_by_side() => {
                Some(reducer)
            }
            _ => None,
        };
        // One plain line has one kernel, whatever its length.
        let ragged =
            count == 1 && lines.nest.rank == 2 && across.is_none() && !matches!(kind, Kind::Store);
        let Block {
            turns: preferred,
            along,
            run,
            piece,
            width,
        } = match across {
            Some(reducer) => Block::across_lines(lines, reducer, budget),
            None => Block::along_lines(lines, kind, budget, ragged),
        };
        let shape = BlockShape {
            along_bits: along.ilog2(),
            across_first: across.is_some(),
            run: run as u32,
        };

        let needed = len.div_ceil(along * run).next_power_of_two();
        let groups = (count / width).div_ceil(THREADS as usize / along);
        let filling = |most: usize| {
            floor_power_of_two(groups.saturating_mul(needed) / BLOCKS)
                .min(most)
                .min(needed)
        };
        let (turns, looped) = match kind {
            Kind::Fold { .. } if needed <= TURNS_FOR_ONE_CHUNK => (needed, true),
            Kind::Fold { reducer, .. } => {
                let least =
                    (CHUNK_PER_WORD * state_words(reducer)).next_power_of_two() / (along * run);
                (
                    filling(needed).max(least).min(needed).min(1 << TURN_BITS),
                    true,
                )
            }
            Kind::Histogram { .. } => (filling(HISTOGRAM_TURNS), true),
            Kind::Store => (needed, false),
            Kind::Scan { .. } if ragged => (preferred, false),
            Kind::Scan { .. } => (preferred.min(needed), false),
        };
        let form = AxisForm {
            shape,
            kept: lines.kept,
            width,
            piece,
            ragged,
            unrolled: if looped { 0 } else { turns },
            long: lines.nest.rank > 2 && count.max(len) as u64 >= Divisor::SHORT_LIMIT,
            operands: operands(lines, shape.across_first, width, piece),
        };
        Self {
            pass,
            kind,
            form,
            turns,
            chunks: len.div_ceil(along * run * turns),
            extra: 0,
        }
    }

    /// The same grid over the same inputs, with other walks after them.
    pub(super) fn redirected<'q>(&self, lines: &'q Lines, kind: Kind<'q>) -> AxisLaunch<'q>
    where
        'p: 'q,
    {
        let operands = operands(
            lines,
            self.form.shape.across_first,
            self.form.width,
            self.form.piece,
        );
        let form = AxisForm {
            operands,
            ..self.form
        };
        AxisLaunch {
            pass: Pass { lines, ..self.pass },
            kind,
            form,
            turns: self.turns,
            chunks: self.chunks,
            extra: 0,
        }
    }

    pub(super) fn with_table(self, address: usize) -> Self {
        Self {
            extra: address,
            ..self
        }
    }

    pub(super) fn with_bins(self, bins: usize) -> Self {
        Self {
            extra: bins,
            ..self
        }
    }

    /// The groups of lines that blocks take.
    pub(super) fn groups(&self) -> usize {
        (self.pass.lines.count() / self.form.width).div_ceil(1 << self.form.shape.across_bits())
    }

    /// Room for a value of `size` bytes for each chunk of each line, in whole cache lines.
    pub(super) fn bytes_for_chunks(&self, size: usize) -> usize {
        let values = self.pass.lines.count() * self.chunks;
        values.div_ceil(128).saturating_mul(128 * size)
    }
}
