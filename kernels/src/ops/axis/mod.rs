//! The grid of a kernel that works along lines of elements: reductions, scans and the like.
//!
//! A block takes one chunk of each of a few lines. Its threads lie `along` the lines and across
//! them. A thread takes several runs of neighbouring elements. Runs are dealt out so that each
//! level is a subtree of the reduction tree: a run, the runs of a warp's threads in one turn, all
//! the turns of a warp, and the warps of a block.

#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod look_back;
pub mod lookback_table;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod reducer_templates;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod templates;

use super::{Divisor, THREADS};

/// The threads of a warp.
pub const WARP: u32 = 32;
/// log2 of the most turns that a thread of a reduction takes.
pub const TURN_BITS: u32 = 4;

/// How a block's threads lie over its lines.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct BlockShape {
    /// log2 of the threads along a line.
    pub along_bits: u32,
    /// Whether neighbouring threads take neighbouring lines, and not runs of one line.
    pub across_first: bool,
    /// Elements in a run: a power of two.
    pub run: u32,
}

/// Where a thread works.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    /// Its line, which may lie past the last.
    pub line: u64,
    /// Its block's chunk of that line.
    pub chunk: u64,
    /// The first element of its first run.
    pub first: u64,
    /// Its place along the line, in its block.
    pub along: u32,
}

impl BlockShape {
    /// log2 of the lines of a block.
    #[inline(always)]
    pub fn across_bits(self) -> u32 {
        THREADS.ilog2() - self.along_bits
    }

    /// log2 of the distance between two threads that are neighbours along a line.
    #[inline(always)]
    pub fn neighbour_bits(self) -> u32 {
        if self.across_first {
            self.across_bits()
        } else {
            0
        }
    }

    /// log2 of the threads along a line that share a warp.
    #[inline(always)]
    pub fn warp_bits(self) -> u32 {
        WARP.ilog2()
            .saturating_sub(self.neighbour_bits())
            .min(self.along_bits)
    }

    /// The elements between one run of a thread and its next.
    #[inline(always)]
    pub fn turn_step(self) -> u32 {
        self.run << self.warp_bits()
    }

    /// The elements of a chunk, where each thread takes `turns` runs.
    #[inline(always)]
    pub fn chunk_len(self, turns: u32) -> u32 {
        (turns * self.run) << self.along_bits
    }

    /// Blocks are numbered in memory order. So `minor` is the number of groups of lines if
    /// [`Self::across_first`], and otherwise that of chunks.
    #[inline(always)]
    pub fn locate(self, block: u32, thread: u32, minor: Divisor, turns: u32) -> Position {
        let low = |value: u32, bits: u32| value & ((1 << bits) - 1);
        let (major, minor) = minor.split_short(block.into());
        let (group, chunk, across) = if self.across_first {
            (minor, major, low(thread, self.across_bits()))
        } else {
            (major, minor, thread >> self.along_bits)
        };
        let along = low(thread >> self.neighbour_bits(), self.along_bits);
        let in_warp = low(along, self.warp_bits());
        let offset = ((along - in_warp) * turns + in_warp) * self.run;
        Position {
            line: group << self.across_bits() | u64::from(across),
            chunk,
            first: chunk * u64::from(self.chunk_len(turns)) + u64::from(offset),
            along,
        }
    }
}

/// `index` if it is below `limit`. Otherwise 0, which is safe to read, and `false`.
#[inline(always)]
pub fn or_first(index: u64, limit: u64) -> (u64, bool) {
    if index < limit {
        (index, true)
    } else {
        (0, false)
    }
}

/// How many of a line's `len` elements lie at `first` or after it, if the line is `live`. Short
/// numbers keep the check of each element to one instruction.
#[inline(always)]
pub fn remaining(first: u64, len: u64, live: bool) -> u32 {
    if live {
        len.saturating_sub(first).min(u32::MAX.into()) as u32
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use std::vec;

    use super::*;

    #[test]
    fn a_grid_takes_every_run_once() {
        for (along_bits, across_first) in (0..=8).flat_map(|bits| [(bits, false), (bits, true)]) {
            let (run, turns, groups, chunks) = (2, 4, 3, 5);
            let shape = BlockShape {
                along_bits,
                across_first,
                run,
            };
            let len = (chunks * shape.chunk_len(turns)) as usize;
            let mut taken = vec![vec![0; len]; (groups << shape.across_bits()) as usize];
            let minor = Divisor::new(if across_first { groups } else { chunks }.into(), false);
            for (block, thread) in
                (0..groups * chunks).flat_map(|b| (0..THREADS).map(move |t| (b, t)))
            {
                let Position { line, first, .. } = shape.locate(block, thread, minor, turns);
                for offset in
                    (0..turns).flat_map(|turn| (0..run).map(move |i| turn * shape.turn_step() + i))
                {
                    taken[line as usize][first as usize + offset as usize] += 1;
                }
            }
            assert!(taken.iter().flatten().all(|&times| times == 1), "{shape:?}");
        }
    }
}
