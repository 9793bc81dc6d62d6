//! Runs a user's kernel. Blocks are shared among the CPU's threads, and a block's threads run in turn.

use std::ops::Range;
use std::sync::OnceLock;

use ironwarp_kernels::Kernel;
use ironwarp_kernels::arch::current::{self, Running};
use ironwarp_kernels::signature::{Parameters, Place};

use crate::Result;
use crate::cpu::{panics, pool};
use crate::plan::Blocks;
use crate::simd::vectorized;

/// A guess at one thread's work, in bytes of memory traffic.
const WORK_PER_THREAD: usize = 64;

/// [`run_blocks`] for some kernel.
pub(crate) type RunBlocks = unsafe fn(&[&[u8]], Blocks, Range<usize>, &Running);

vectorized! {
    @without_avx512
    /// Runs the blocks with these numbers.
    ///
    /// # Safety
    /// As for `Kernel::run`, of the bytes of each parameter. No other call gets those blocks.
    pub(crate) unsafe fn run_blocks<K: Kernel>(
        parameters: &[&[u8]],
        grid: Blocks,
        numbers: Range<usize>,
        running: &Running,
    ) {
        // SAFETY: the caller's promise.
        let raw = unsafe { K::Parameters::read(parameters) };
        let Blocks { blocks, threads, .. } = grid;
        let [width, height, _] = blocks.map(|count| count as usize);
        for number in numbers {
            let block = [number % width, number / width % height, number / width / height];
            let block = block.map(|coordinate| coordinate as u32);
            for z in 0..threads[2] {
                for y in 0..threads[1] {
                    for x in 0..threads[0] {
                        let place = Place { thread: [x, y, z], block, threads, blocks };
                        running.move_to(place);
                        // SAFETY: the caller's promise, and each place comes once.
                        unsafe { K::run(&raw, &place) };
                    }
                }
            }
        }
    }
}

/// Runs the grid to its end, or until a thread panics.
///
/// # Safety
/// The parameters are those of the kernel of `run`, which is sound with them on this grid.
pub(crate) unsafe fn launch(run: RunBlocks, grid: Blocks, parameters: &[&[u8]]) -> Result<()> {
    let count = |counts: [u32; 3]| {
        counts
            .iter()
            .map(|&count| count as usize)
            .product::<usize>()
    };
    let (first_panic, work) = (OnceLock::new(), count(grid.threads) * WORK_PER_THREAD);
    pool::share(count(grid.blocks), work, &|claims| {
        let running = Running::new(grid.shared_bytes as usize);
        for numbers in claims.take_while(|_| first_panic.get().is_none()) {
            // SAFETY: the caller's promise, and no other thread has this claim.
            let blocks = || unsafe { run(parameters, grid, numbers, &running) };
            if let Err(mut panic) = panics::catch(blocks) {
                let Place { thread, block, .. } = current::place();
                panic.thread = Some((thread, block));
                first_panic.get_or_init(|| panic);
            }
        }
    });
    first_panic
        .into_inner()
        .map_or(Ok(()), |panic| Err(panic.into_error("cpu")))
}
