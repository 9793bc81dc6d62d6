//! Kernels that bound their blocks, or take much shared memory.

use ironwarp_kernels::prelude::*;
use ironwarp_kernels::shared;

pub const FEW: usize = 96;
/// The bytes of shared memory that `ends` declares itself.
pub const OWN_BYTES: usize = 4096;

#[kernel(max_threads = FEW)]
pub fn number_in_few(mut out: Output<u32, 2>) {
    let [y, x] = thread::index_2d();
    out.set((1000 * y + x) as u32);
}

/// It would keep all of its values in registers, were it not for the bounds.
#[kernel(max_threads = 1024, min_blocks = 2)]
pub fn crowded(x: &[u32], mut out: Output<u32>) {
    out.set(stirred(x));
}

#[kernel]
pub fn roomy(x: &[u32], mut out: Output<u32>) {
    out.set(stirred(x));
}

#[inline(always)]
pub fn stirred(x: &[u32]) -> u32 {
    let mut state: [u32; 48] = x[..48].try_into().unwrap();
    for &step in x {
        for i in 0..48 {
            state[i] = state[i].wrapping_mul(step) ^ state[(i + 1) % 48];
        }
    }
    state[thread::index_1d() % 2]
}

/// Numbers the words of dynamic shared memory. Each thread then reads one from the far end, and
/// adds one from an array that takes room beside it.
#[kernel]
pub fn ends(mut out: Output<u32>) {
    let (words, own) = (shared::dynamic::<u32>(), shared_array![u32; OWN_BYTES / 4]);
    let i = thread::thread_idx_x();
    own.set(i, 1);
    for word in (i..words.len()).step_by(thread::block_dim_x()) {
        words.set(word, word as u32);
    }
    thread::sync_threads();
    out.set(words.get(words.len() - 1 - i) + own.get(i));
}
