//! The shape of a launch.

use crate::Result;
use crate::error::fail;
use crate::plan::Blocks;

/// These are the same on every GPU from sm_70 on, and the CPU keeps to them too.
const MAX_THREADS: usize = 1024;
const MAX_BLOCK: [usize; 3] = [1024, 1024, 64];
const MAX_GRID: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
/// The most that any GPU gives a block.
const MAX_SHARED_BYTES: usize = 227 << 10;

/// The size of a block where the caller leaves the choice to us.
const THREADS: usize = ironwarp_kernels::ops::THREADS as usize;
const WARP: usize = ironwarp_kernels::warp::WARP_SIZE;

/// A count along each of a launch's axes. It comes from `x`, `(x, y)` or `(x, y, z)`.
///
/// The counts are `usize`, as lengths and shapes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Dim3([usize; 3]);

impl From<usize> for Dim3 {
    fn from(x: usize) -> Self {
        Self([x, 1, 1])
    }
}

impl From<(usize, usize)> for Dim3 {
    fn from((x, y): (usize, usize)) -> Self {
        Self([x, y, 1])
    }
}

impl From<(usize, usize, usize)> for Dim3 {
    fn from(counts: (usize, usize, usize)) -> Self {
        Self(counts.into())
    }
}

/// The blocks of a launch, and the threads of each.
///
/// A launch checks it. A block has 1 to 1,024 threads, and at most 64 along z. A grid has up to
/// 2^31 - 1 blocks along x, and 65,535 along y and z. With no blocks, nothing runs.
///
/// ```
/// use ironwarp::Grid;
///
/// let for_each_pixel = Grid::covering([480, 640]);
/// let in_tiles = Grid::new((40, 30), (16, 16)).shared_bytes(16 * 16 * 4);
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Grid {
    blocks: Dim3,
    threads: Dim3,
    shared_bytes: usize,
    /// The threads that are needed along each axis, if the blocks are ours to choose.
    covered: Option<Dim3>,
}

impl Grid {
    /// As CUDA's `<<<blocks, threads>>>`.
    #[inline]
    pub fn new(blocks: impl Into<Dim3>, threads: impl Into<Dim3>) -> Self {
        Self {
            blocks: blocks.into(),
            threads: threads.into(),
            shared_bytes: 0,
            covered: None,
        }
    }

    /// At least a thread for each element of a shape of one to three axes, whose last one is x.
    /// The shape of the blocks is ours to choose, within the kernel's `max_threads`, and may change:
    /// use [`new`](Self::new) for a kernel that depends on it.
    #[inline]
    pub fn covering<const N: usize>(shape: [usize; N]) -> Self {
        const { assert!(matches!(N, 1..=3), "a grid has one to three axes") };
        let extents: [usize; 3] = std::array::from_fn(|axis| match axis < N {
            true => shape[N - 1 - axis],
            false => 1,
        });
        // Blocks grow taller or deeper where the grid could not otherwise reach.
        let least = |axis: usize| {
            let needed = extents[axis].div_ceil(MAX_GRID[axis]);
            needed.min(MAX_BLOCK[axis]).next_power_of_two()
        };
        let usual_rows = if N == 1 { 1 } else { THREADS / WARP / least(2) };
        let (y, z) = (least(1).max(usual_rows), least(2));
        Self::in_blocks_of([(THREADS / (y * z)).max(1), y, z], extents)
    }

    #[inline]
    fn in_blocks_of(threads: [usize; 3], extents: [usize; 3]) -> Self {
        let blocks = std::array::from_fn(|axis| extents[axis].div_ceil(threads[axis]));
        Self {
            covered: Some(Dim3(extents)),
            ..Self::new(Dim3(blocks), Dim3(threads))
        }
    }

    /// Gives each block this many bytes, which a kernel gets from `shared::dynamic`.
    ///
    /// With the kernel's own arrays they must fit the GPU: every one has 64 KiB for a block, an A100
    /// 163 KiB, and an H100 227 KiB. The CPU gives up to 227 KiB.
    #[must_use]
    pub fn shared_bytes(self, shared_bytes: usize) -> Self {
        Self {
            shared_bytes,
            ..self
        }
    }

    /// [`Self::checked`] for the kernel `name`, whose blocks may have a bound.
    #[inline]
    pub(super) fn checked_for(self, name: &str, max_threads: Option<usize>) -> Result<Blocks> {
        let (grid, threads) = (self.checked()?, self.threads.0);
        let is_exceeded = |&most: &usize| threads.iter().product::<usize>() > most;
        let Some(most) = max_threads.filter(is_exceeded) else {
            return Ok(grid);
        };
        match self.with_half_the_threads() {
            Some(smaller) => smaller.checked_for(name, max_threads),
            None => fail!(
                TooLarge,
                "a block of the kernel {name} has at most {most} threads, and not {threads:?}"
            ),
        }
    }

    /// If the blocks are ours to choose. Rows go first, so that a warp keeps to one.
    #[cold]
    fn with_half_the_threads(self) -> Option<Self> {
        let (Dim3(extents), Dim3(mut threads)) = (self.covered?, self.threads);
        let can_halve = |&axis: &usize| {
            threads[axis] > 1 && extents[axis].div_ceil(threads[axis] / 2) <= MAX_GRID[axis]
        };
        threads[(0..3).rev().find(can_halve)?] /= 2;
        Some(Self::in_blocks_of(threads, extents).shared_bytes(self.shared_bytes))
    }

    #[inline]
    fn checked(self) -> Result<Blocks> {
        let (Dim3(blocks), Dim3(threads)) = (self.blocks, self.threads);
        let fits = |counts: [usize; 3], most: [usize; 3]| (0..3).all(|i| counts[i] <= most[i]);
        if threads.contains(&0) {
            fail!(InvalidArgument, "a block of {threads:?} threads is empty");
        }
        if !fits(threads, MAX_BLOCK) || threads.iter().product::<usize>() > MAX_THREADS {
            fail!(
                TooLarge,
                "a block of {threads:?} threads is past the limit of {MAX_BLOCK:?}, and {MAX_THREADS} in all"
            );
        }
        if !fits(blocks, MAX_GRID) {
            fail!(
                TooLarge,
                "a grid of {blocks:?} blocks is past the limit of {MAX_GRID:?}"
            );
        }
        if self.shared_bytes > MAX_SHARED_BYTES {
            fail!(
                TooLarge,
                "{} bytes of shared memory are past the limit of {MAX_SHARED_BYTES}",
                self.shared_bytes
            );
        }
        Ok(Blocks {
            blocks: blocks.map(|count| count as u32),
            threads: threads.map(|count| count as u32),
            shared_bytes: self.shared_bytes as u32,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_covering_grid_is_valid_and_has_no_spare_block() {
        let shapes = [
            [1, 1, 1],
            [1, 600_000, 3],
            [1, 60_000_000, 2],
            [70_000, 5, 9],
            [0, 4, 4],
        ];
        for shape in shapes {
            let Blocks {
                blocks, threads, ..
            } = Grid::covering(shape).checked().unwrap();
            for axis in 0..3 {
                let (threads, extent) = (threads[axis] as usize, shape[2 - axis]);
                let reach = blocks[axis] as usize * threads;
                assert!((extent..extent + threads).contains(&reach), "{shape:?}");
            }
        }
        assert!(Grid::covering([usize::MAX; 3]).checked().is_err());
    }
}
