//! The shapes of blocks, and what follows from one for a problem.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::product::hopper::{BARRIER_BYTES, STASHED_BYTES};
use ironwarp_kernels::ops::product::{LOADS, swaps_sums};
use ironwarp_kernels::scalar::DType;

use super::problem::{Factor, Problem};
use crate::cuda::codegen::WIDEST;
use crate::cuda::driver::Target;

/// What multiplies a tile.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Core {
    Fma,
    /// Fused multiply-adds, for one column.
    Vector,
    Mma,
    Wgmma,
}

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Tile {
    pub(super) core: Core,
    /// The bytes of an element in shared memory.
    pub(super) size: usize,
    /// The rows and columns of a warp's sums, and the warps that multiply, down and across.
    pub(super) warp: [usize; 2],
    pub(super) warps: [usize; 2],
    /// The steps of a stage, and the most stages that pay.
    pub(super) steps: usize,
    pub(super) stages: usize,
    /// The blocks that a multiprocessor's registers must hold.
    pub(super) resident: usize,
}

/// A factor's part of a stage, in bytes.
#[derive(Clone, Copy)]
pub(super) struct Staged {
    pub(super) offset: usize,
    pub(super) end: usize,
    /// From one line to the next, and from one term to the next.
    pub(super) pitches: [usize; 2],
}

/// Rows of sums in shared memory.
#[derive(Clone, Copy, Hash)]
pub(super) struct Stash {
    pub(super) dtype: DType,
    /// Whether each two neighbours have changed places.
    pub(super) is_swapped: bool,
    pub(super) width: usize,
    /// In bytes.
    pub(super) pitch: usize,
}

impl Tile {
    /// Its rows and columns.
    pub(super) fn sides(&self) -> [usize; 2] {
        [self.warp[0] * self.warps[0], self.warp[1] * self.warps[1]]
    }

    /// Those that multiply.
    pub(super) fn threads(&self) -> usize {
        self.warps[0] * self.warps[1] * WARP as usize
    }

    /// The terms of a stage.
    pub(super) fn depth(&self) -> usize {
        match self.core {
            Core::Fma => self.steps,
            Core::Vector => self.steps * LOADS * WIDEST / self.size,
            // The largest part of a warp has the registers for twice the terms.
            Core::Mma if self.size == 8 && self.warp[0] == 64 => self.steps * 8,
            Core::Mma | Core::Wgmma => self.steps * 32 / self.size,
        }
    }

    /// The tiles down and across a matrix.
    pub(super) fn counts(&self, problem: &Problem<'_>) -> [usize; 2] {
        [0, 1].map(|side| problem.factors[side].lines.div_ceil(self.sides()[side]))
    }

    /// Those of a matrix that are computed.
    pub(super) fn per_matrix(&self, problem: &Problem<'_>) -> usize {
        let [down, across] = self.counts(problem);
        problem
            .mirrored
            .map_or(down * across, |_| down * (down + 1) / 2)
    }

    /// Those of all matrices.
    pub(super) fn count(&self, problem: &Problem<'_>) -> usize {
        problem.batches() * self.per_matrix(problem)
    }

    pub(super) fn template(&self, problem: &Problem<'_>) -> String {
        let ([rows, columns], steps) = (self.warp, self.steps);
        let tensor = problem.tensor_dtype().map_or("", DType::name);
        match self.core {
            Core::Fma => format!(
                "product_fma_{}_{rows}x{columns}_{steps}",
                problem.wide().name()
            ),
            Core::Vector => format!("product_vector_{}_{steps}", problem.wide().name()),
            Core::Mma => format!("product_mma_{tensor}_{rows}x{columns}_{steps}"),
            Core::Wgmma => format!("product_wgmma_{tensor}_{columns}"),
        }
    }

    /// The problem as it takes it: a vector is always copied along its terms, and square tiles have mirror images.
    pub(super) fn adapted<'p>(&self, mut problem: Problem<'p>) -> Problem<'p> {
        let vector = &mut problem.factors[1];
        if self.core == Core::Vector && !vector.is_deep {
            (vector.is_deep, vector.is_aligned) = (true, false);
        }
        let [height, width] = self.sides();
        let is_mirrored = height == width && height < problem.plan.rows() && problem.is_symmetric();
        problem.mirrored = is_mirrored.then_some(height);
        problem
    }

    /// Whether its stages take the factor in the widest accesses, which can neither transpose nor widen.
    pub(super) fn copies_whole(&self, factor: &Factor) -> bool {
        let is_transposed = factor.is_deep && self.core == Core::Fma;
        factor.is_aligned && factor.size() == self.size && !is_transposed
    }

    /// If the factor on this `side` is first copied, whether that copy is deep.
    pub(super) fn packing(&self, problem: &Problem<'_>, side: usize) -> Option<bool> {
        let (factor, uses) = (&problem.factors[side], problem.factors[1 - side].lines);
        // Copies of single words cost an H200 3% for each factor, and a launch 3 µs.
        let work = (problem.plan.nest.len()).saturating_mul(problem.depth());
        let is_worth_it = uses >= 3072 && factor.lines >= 64 && work as u64 >= 1 << 32;
        let (is_fit, is_deep) = match (self.core, self.size) {
            // No asynchronous copy takes less than a word, and tensor cores transpose no bytes.
            (_, 1) => (factor.is_aligned && factor.is_deep, true),
            (_, 2) => (
                factor.is_aligned,
                factor.is_deep || factor.lines * 2 < WIDEST,
            ),
            (Core::Fma, 4) if factor.size() == 4 && is_worth_it && factor.gap.is_none() => {
                (self.copies_whole(factor), false)
            }
            _ => return None,
        };
        (!is_fit).then_some(is_deep)
    }

    /// Rows are padded, so that those which a warp reads at once fall in different banks.
    pub(super) fn staged(&self, problem: &Problem<'_>) -> [Staged; 2] {
        let padding = match self.core {
            Core::Wgmma => 0,
            Core::Mma if self.size == 8 => 2 * WIDEST,
            _ => WIDEST,
        };
        let mut end = 0;
        [0, 1].map(|side| {
            // Threads that have no part of a vector to copy write zeros in the lines after it.
            let copied = self.threads() * WIDEST / (self.depth() * self.size);
            let (offset, lines) = match (self.core, side) {
                (Core::Vector, 1) => (end, copied.max(1)),
                _ => (end, self.sides()[side]),
            };
            let pitches =
                match self.core != Core::Fma && (problem.factors[side].is_deep || self.size == 1) {
                    true => [self.depth() * self.size + padding, self.size],
                    false => [self.size, lines * self.size + padding],
                };
            end += (lines * pitches[0]).max(self.depth() * pitches[1]);
            Staged {
                offset,
                end,
                pitches,
            }
        })
    }

    pub(super) fn stash(&self, problem: &Problem<'_>) -> Stash {
        let (mut dtype, mut width) = (problem.wide(), self.sides()[1]);
        if self.core == Core::Wgmma {
            if matches!(problem.plan.sum_dtype(), DType::F16 | DType::Bf16) {
                dtype = problem.plan.sum_dtype();
            }
            width = width.min(STASHED_BYTES as usize / dtype.size());
        }
        let padding = if self.core == Core::Fma {
            WIDEST
        } else {
            8 * dtype.size()
        };
        Stash {
            dtype,
            is_swapped: self.core == Core::Fma && swaps_sums(dtype.size()),
            width,
            pitch: width * dtype.size() + padding,
        }
    }

    /// The bytes of a stage, and those of the sums.
    fn bytes(&self, problem: &Problem<'_>) -> (usize, usize) {
        (
            self.staged(problem)[1].end,
            self.sides()[0] * self.stash(problem).pitch,
        )
    }

    /// The places for sums of a block that stays for many tiles. With two, its epilogue never waits.
    pub(super) fn stashes(&self, problem: &Problem<'_>) -> usize {
        let (stage, sums) = self.bytes(problem);
        1 + usize::from(4 * stage + 2 * sums + BARRIER_BYTES as usize <= problem.gpu.shared_bytes)
    }

    /// As many as fit, but at least two.
    pub(super) fn stages(&self, problem: &Problem<'_>) -> usize {
        let ((stage, sums), room) = (self.bytes(problem), problem.gpu.shared_bytes);
        let room = match self.core {
            // Its copies are done when they are issued.
            _ if problem.gpu.target == Target::Sm70 => 0,
            Core::Wgmma => {
                room.saturating_sub(self.stashes(problem) * sums + BARRIER_BYTES as usize)
            }
            _ => room,
        };
        // Reading many tiles ahead only crowds the L2 cache.
        let is_short = self.core == Core::Wgmma && problem.depth() <= 2 * self.depth();
        (room / stage).clamp(2, if is_short { 4 } else { self.stages })
    }

    pub(super) fn shared_bytes(&self, problem: &Problem<'_>) -> usize {
        let (stage, sums) = self.bytes(problem);
        match self.core {
            Core::Wgmma => {
                self.stages(problem) * stage + self.stashes(problem) * sums + BARRIER_BYTES as usize
            }
            _ => (self.stages(problem) * stage).max(sums),
        }
    }
}
