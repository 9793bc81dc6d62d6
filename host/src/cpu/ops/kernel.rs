//! Runs a user's kernel. Its blocks are shared among the CPU's threads, which each have an executor.

use std::cell::Cell;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use ironwarp_kernels::Kernel;
use ironwarp_kernels::arch::current;
use ironwarp_kernels::signature::{Parameters, Place};

use crate::Result;
use crate::cpu::{executor, pool};
use crate::plan::Blocks;
use crate::simd::vectorized;

/// A guess at one thread's work, in bytes of memory traffic.
const WORK_PER_THREAD: usize = 64;

/// [`run_blocks`] for some kernel.
pub(crate) type RunBlocks = unsafe fn(&[&[u8]], &Place, usize, &Cell<bool>) -> usize;

vectorized! {
    @without_avx512
    /// The [`executor::ThreadLoop`] of a kernel. It is the only place that the kernel is compiled into.
    ///
    /// # Safety
    /// As for `Kernel::run`, of the bytes of each parameter. No other call runs the same threads.
    pub(crate) unsafe fn run_blocks<K: Kernel>(
        parameters: &[&[u8]],
        first: &Place,
        blocks: usize,
        stop: &Cell<bool>,
    ) -> usize {
        // SAFETY: the caller passes the bytes of `K`'s own parameters, so each has its form's length.
        let raw = unsafe { K::Parameters::read(parameters) };
        let Place { thread: [mut first_x, mut first_y, mut first_z], threads, .. } = *first;
        let mut place = *first;
        for begun in 1..=blocks {
            for z in first_z..threads[2] {
                for y in first_y..threads[1] {
                    for x in first_x..threads[0] {
                        place.thread = [x, y, z];
                        current::move_to(place);
                        // SAFETY: the caller has checked the arguments, and runs each place only here.
                        unsafe { K::run(&raw, &place) };
                        if stop.get() {
                            return begun;
                        }
                    }
                    first_x = 0;
                }
                first_y = 0;
            }
            first_z = 0;
            place.block = following(place.block, place.blocks);
        }
        blocks
    }
}

/// The block after this one. Counting spares each block the divisions of its number.
#[inline(always)]
fn following([x, y, z]: [u32; 3], [width, height, _]: [u32; 3]) -> [u32; 3] {
    if x + 1 < width {
        [x + 1, y, z]
    } else if y + 1 < height {
        [0, y + 1, z]
    } else {
        [0, 0, z + 1]
    }
}

/// Runs the grid to its end, or until a thread panics.
///
/// # Safety
/// The parameters are those of the kernel of `run`, which is sound with them on this grid.
pub(crate) unsafe fn launch(run: RunBlocks, grid: Blocks, parameters: &[&[u8]]) -> Result<()> {
    let [blocks, threads] = [grid.blocks, grid.threads].map(executor::count);
    let first_panic = OnceLock::new();
    let (workers, needs_stacks) = (AtomicUsize::new(0), OnceLock::new());
    pool::share(blocks, threads * WORK_PER_THREAD, &|claims| {
        // Workers past the limit of stacks join only once the first blocks have ended without any.
        let is_past_limit =
            (workers.fetch_add(1, Ordering::Relaxed) + 1) * threads > executor::MOST_STACKS;
        if is_past_limit && *needs_stacks.wait() {
            return;
        }
        let thread_loop = |first: &Place, blocks, has_coroutines: &Cell<bool>| {
            // SAFETY: the parameters are this kernel's. No other OS thread claims these blocks, and the
            // executor starts each of their threads once.
            let begun = unsafe { run(parameters, first, blocks, has_coroutines) };
            needs_stacks.get_or_init(|| has_coroutines.get());
            begun
        };
        let claims = claims.take_while(|_| first_panic.get().is_none());
        if let Err(panic) = executor::run(grid, claims, &thread_loop) {
            first_panic.get_or_init(|| panic);
        }
        // After a panic, or with no block left, those who wait have nothing to do.
        needs_stacks.get_or_init(|| true);
    });
    first_panic
        .into_inner()
        .map_or(Ok(()), |panic| Err(panic.into_error("cpu")))
}
