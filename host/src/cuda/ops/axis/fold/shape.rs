//! Chooses the block and the turns of a reduction. The figures are from an H100 and an H200.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::axis::fold::TURN_BITS;
use ironwarp_kernels::reducers::{LogSumExp, Reducer as _};

use super::Fold;
use crate::cuda::codegen::WIDEST;
use crate::cuda::ops::axis::block::{Block, Pass, most_lines};
use crate::cuda::ops::axis::tiling::Tiling;

/// The bytes of a run. With 64, two inputs overflow an H100's L1 cache and lose a quarter.
const RUN_BYTES: usize = 32;
/// A program with this budget or more is light. In others, the assembler puts a run's second load
/// after the arithmetic of its first. Two inputs have left the L1 cache by then, and lose a third.
const LIGHT_BUDGET: usize = 64;
/// [`RUN_BYTES`] for sums of partial sums, which are in the L2 cache and only cost latency.
const LATER_RUN_BYTES: usize = 128;
/// [`RUN_BYTES`] where a join takes an exponential. A warp's threads meet after each run, and those five
/// joins cost as much as five more elements. Half or twice this loses a fifth.
const COSTLY_RUN_BYTES: usize = 64;
/// The elements of such a run, if they are loaded one by one.
const COSTLY_RAGGED_RUN: usize = 8;
/// A line of up to this many runs for each thread stays in one block, which saves a launch.
const TURNS_FOR_ONE_CHUNK: usize = 4;
/// The same for many ragged lines. With more turns, fewer are at the end of a line.
const RAGGED_TURNS: usize = 8;
/// The most elements of a thread that takes whole lines.
const WHOLE_ELEMENTS: usize = 128;
/// The most loads in such a line. With more, each would touch too many cache lines in a warp.
const WHOLE_LOADS: usize = 64;
/// Up to this many bytes, that beats even aligned runs, unless they are a power of two.
const WHOLE_BYTES: usize = 192;
/// The same for a reducer that counts, such as a variance.
const COUNTED_BYTES: usize = 256;
/// A chunk has at least this many elements for each word of its state, which keeps the states
/// under a hundredth of the input. Only `by_rows` and `rotated` store more.
const CHUNK_PER_WORD: usize = 128;

/// Whether the kernel may depend on the length of the lines.
fn is_fitted(pass: Pass<'_>) -> bool {
    !pass.is_small && pass.has_plain_lines() && pass.lines.count() > 1
}

impl Fold<'_> {
    fn has_costly_joins(self) -> bool {
        self.reducers()
            .any(|reducer| reducer.name == LogSumExp::<f32>::NAME)
    }

    /// The longest run that pays, along a line.
    fn longest_run(self, pass: Pass<'_>) -> usize {
        let nest = &pass.lines.nest;
        let bytes = if !self.lifts && pass.is_one_plain_line() && self.words() == 1 {
            LATER_RUN_BYTES
        } else if !self.lifts && self.counts() {
            // Each of its joins has a division to compile.
            WIDEST
        } else if pass.budget() < LIGHT_BUDGET
            && pass.moving(&nest.walks[..nest.inputs]).count() > 1
        {
            WIDEST
        } else if self.lifts && self.has_costly_joins() {
            COSTLY_RUN_BYTES
        } else {
            RUN_BYTES
        };
        bytes / pass.element_size()
    }

    fn block(self, pass: Pass<'_>) -> Block {
        let mut block = match pass.goes_across() {
            true => self.block_across(pass),
            false => self.block_along(pass),
        };
        // Counts that are no constants cost a division in each join.
        block.has_inside |= self.lifts && self.counts() && !pass.has_plain_lines();
        block
    }

    /// Whether a thread can take `width` whole lines.
    fn fits_thread(pass: Pass<'_>, width: usize) -> bool {
        is_fitted(pass) && width * pass.lines.len() <= WHOLE_ELEMENTS.min(pass.budget())
    }

    /// Whether the kernel should have a path for the inside of a line, and one for any end.
    fn is_ragged(self, pass: Pass<'_>, piece: usize) -> bool {
        let len = pass.lines.len();
        let wants_constants = self.counts() && len > WHOLE_ELEMENTS;
        // A small pass has one kernel for all lengths.
        pass.has_plain_lines()
            && (!is_fitted(pass) || !len.is_multiple_of(piece) || wants_constants)
    }

    fn block_across(self, pass: Pass<'_>) -> Block {
        let lines = pass.lines;
        let mut block = Block::across_lines(pass, most_lines(self.words()));
        if Self::fits_thread(pass, block.width) {
            return Block::whole(lines, true, block.width, block.run().min(lines.len()));
        }
        if self.is_ragged(pass, block.run()) && self.lifts {
            (block.ragged, block.has_inside, block.piece) = (true, true, block.run());
        }
        block
    }

    fn block_along(self, pass: Pass<'_>) -> Block {
        let (lines, len, size) = (pass.lines, pass.lines.len(), pass.element_size());
        if let Some(block) = Block::tiny_lines(pass, most_lines(self.words())) {
            return block;
        }
        let widest = (WIDEST / size).min(pass.budget());
        let aligned = pass.piece(lines.nest.rank - 1, widest);
        // Most turns of a longer aligned line are inside it, where counts are constants too.
        let is_long =
            is_fitted(pass) && self.counts() && aligned == widest && len * size > COUNTED_BYTES;
        let ragged = is_long || self.is_ragged(pass, widest.min(len.next_power_of_two()));
        let is_short = self.counts() || len * size <= WHOLE_BYTES;
        if (ragged || (is_short && !len.is_power_of_two()))
            && !is_long
            && Self::fits_thread(pass, 1)
            && len * size <= WHOLE_LOADS * (aligned * size).max(4)
        {
            // Less than a word is loaded through the words around it.
            let is_unaligned = aligned * size <= 4 && size < 4;
            return Block::whole(lines, false, 1, if is_unaligned { widest } else { aligned });
        }
        let mut block = Block::along_line(pass, self.longest_run(pass), ragged);
        if ragged && self.lifts && self.has_costly_joins() {
            let run = COSTLY_RAGGED_RUN
                .min(pass.budget())
                .min(len.next_power_of_two());
            block.piece = block.run().max(run);
            block.shape.run = block.piece as u32;
        }
        if !(ragged && is_fitted(pass)) {
            return (block.fitted(lines, TURNS_FOR_ONE_CHUNK, WARP as usize)).flexible_for(pass);
        }
        // More threads touch fewer cache lines in each load, but may have to meet in every turn.
        let least = if self.reducer.any_order && self.others.is_empty() {
            4
        } else {
            2
        };
        let block = block.fitted(lines, RAGGED_TURNS, least);
        // Where lines fill a block, its warps past the end of a line would only take up room.
        match lines.count() >= (THREADS / WARP) as usize {
            true => block.within_warps(),
            false => block,
        }
    }

    pub(super) fn tiling<'p>(self, pass: Pass<'p>) -> Tiling<'p> {
        let (lines, block) = (pass.lines, self.block(pass));
        let mut turns = block.turns_for_line(lines);
        if turns > TURNS_FOR_ONE_CHUNK {
            let least_len = (CHUNK_PER_WORD * self.words()).next_power_of_two();
            let wanted = block.turns_to_fill(lines).max(least_len / block.turn_len());
            turns = turns.min(wanted).min(1 << TURN_BITS);
        }
        Tiling::new(pass, block, turns)
    }
}
