//! Shared memory, barriers and shuffles.

use core::mem::MaybeUninit;
use core::ptr::addr_of_mut;

use cuda_std::prelude::*;
use cuda_std::ptr::{is_in_address_space, AddressSpace};
use cuda_std::{address_space, gpu_only, shared, warp};

const TILE: usize = 16;

/// `c = a b`, for `n` by `n` matrices and blocks of `TILE` by `TILE`.
#[kernel]
pub unsafe fn tiled_product(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    product::<false>(a, b, c, n);
}

/// The same, with Rust's check of every index.
#[kernel]
pub unsafe fn checked_product(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    product::<true>(a, b, c, n);
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
unsafe fn product<const CHECKS: bool>(a: &[f32], b: &[f32], c: *mut f32, n: usize) {
    #[address_space(shared)]
    static mut A: [[MaybeUninit<f32>; TILE]; TILE] = [[MaybeUninit::uninit(); TILE]; TILE];
    #[address_space(shared)]
    static mut B: [[MaybeUninit<f32>; TILE]; TILE] = [[MaybeUninit::uninit(); TILE]; TILE];

    let (x, y) = (
        thread::thread_idx_x() as usize,
        thread::thread_idx_y() as usize,
    );
    let row = thread::block_idx_y() as usize * TILE + y;
    let column = thread::block_idx_x() as usize * TILE + x;
    let at = |matrix: &[f32], i: usize| {
        if CHECKS {
            matrix[i]
        } else {
            *matrix.get_unchecked(i)
        }
    };
    if !CHECKS {
        core::hint::assert_unchecked(x < TILE && y < TILE);
    }
    let mut sum = 0.0;
    for start in (0..n).step_by(TILE) {
        let (in_a, in_b) = (row < n && start + x < n, start + y < n && column < n);
        A[y][x] = MaybeUninit::new(if in_a {
            at(a, row * n + start + x)
        } else {
            0.0
        });
        B[y][x] = MaybeUninit::new(if in_b {
            at(b, (start + y) * n + column)
        } else {
            0.0
        });
        thread::sync_threads();
        for k in 0..TILE {
            sum += A[y][k].assume_init() * B[k][x].assume_init();
        }
        thread::sync_threads();
    }
    if row < n && column < n {
        *c.add(row * n + column) = sum;
    }
}

#[cfg(feature = "git")]
unsafe fn shuffle_down(value: f32, delta: u32) -> f32 {
    warp::warp_shuffle_down(!0, value, delta, 32).0
}

/// Release 0.2.2 has no shuffle, so its users write one.
#[cfg(not(feature = "git"))]
#[gpu_only]
unsafe fn shuffle_down(value: f32, delta: u32) -> f32 {
    let other;
    asm!("shfl.sync.down.b32 {}, {}, {}, 31, -1;", out(reg32) other, in(reg32) value, in(reg32) delta);
    other
}

/// Takes a float of dynamic shared memory for each warp.
#[kernel]
pub unsafe fn block_sums(x: &[f32], sums: *mut f32) {
    let warp_sum = |sum| {
        [16, 8, 4, 2, 1]
            .iter()
            .fold(sum, |sum, &by| sum + shuffle_down(sum, by))
    };
    let (of_warps, own) = (shared::dynamic_shared_mem::<f32>(), thread::thread_idx_x());
    let sum = warp_sum(*x.get(thread::index_1d() as usize).unwrap_or(&0.0));
    if warp::lane_id() == 0 {
        *of_warps.add(own as usize / 32) = sum;
    }
    thread::sync_threads();
    if own < thread::warp_size() {
        let warps = cuda_std::mem::dynamic_smem_size() / 4;
        let sum = warp_sum(if own < warps {
            *of_warps.add(own as usize)
        } else {
            0.0
        });
        if own == 0 {
            *sums.add(thread::block_idx_x() as usize) = sum;
        }
    }
}

#[inline(never)]
unsafe fn far_away(values: *const u32, i: usize) -> u32 {
    *values.add(i)
}

#[cfg(not(feature = "git"))]
unsafe fn scratch() -> *mut u32 {
    cuda_std::shared_array![u32; 32]
}

#[cfg(feature = "git")]
unsafe fn scratch() -> *mut u32 {
    #[address_space(shared)]
    static mut SCRATCH: [u32; 32] = [0; 32];
    addr_of_mut!(SCRATCH).cast()
}

/// Each block's shared address goes into a function, and into a choice with a global one.
#[kernel]
pub unsafe fn escapes(global: *const u32, picks_shared: bool, out: *mut u32) {
    let (shared, own) = (scratch(), thread::thread_idx_x() as usize);
    *shared.add(own) = thread::index_1d();
    thread::sync_threads();
    let picked = if picks_shared { shared } else { global };
    let spaces = [
        is_in_address_space(picked, AddressSpace::Shared),
        is_in_address_space(picked, AddressSpace::Global),
    ];
    let flags = u32::from(spaces[0]) + 2 * u32::from(spaces[1]);
    let found = *picked.add(31 - own) + 1000 * far_away(shared, own ^ 1);
    *out.add(thread::index_1d() as usize) = found + 1_000_000 * flags;
}

#[inline(never)]
unsafe fn first_zero(mut cursor: *const u32) -> *const u32 {
    while *cursor != 0 {
        cursor = cursor.add(1);
    }
    cursor
}

/// Picks one of four shared arrays, and indexes global memory by a distance within it.
#[kernel]
pub unsafe fn distance(which: u32, zero_at: usize, out: *mut u32) {
    macro_rules! array {
        () => {{
            #[address_space(shared)]
            static mut ARRAY: [u32; 8] = [0; 8];
            addr_of_mut!(ARRAY).cast::<u32>()
        }};
    }
    let array = match which % 4 {
        0 => array!(),
        1 => array!(),
        2 => array!(),
        _ => array!(),
    };
    (0..8).for_each(|i| *array.add(i) = u32::from(i != zero_at));
    *out.offset(array.add(8).offset_from(first_zero(array))) = 7;
}

/// LLVM copies this barrier into both sides of the branch.
#[kernel]
pub unsafe fn around_a_barrier(out: *mut u32) {
    #[address_space(shared)]
    static mut SLOTS: [u32; 64] = [0; 64];
    let (slots, own) = (
        addr_of_mut!(SLOTS).cast::<u32>(),
        thread::thread_idx_x() as usize,
    );
    let is_early = own % 3 == 0;
    *slots.add(own) = 1;
    if is_early {
        slots.add(own).write_volatile(2);
    }
    thread::sync_threads();
    if is_early {
        out.add(64 + own).write_volatile(7);
    }
    *out.add(own) = *slots.add(63 - own);
}

#[kernel]
pub unsafe fn votes(out: *mut [u32; 4]) {
    let is_third = u32::from(thread::thread_idx_x() % 3 == 0);
    let start = cuda_std::misc::clock();
    cuda_std::misc::profiler_counter(thread::block_idx_x());
    thread::nanosleep(1000);
    warp::sync_warp(!0);
    thread::device_fence();
    thread::system_fence();
    thread::grid_fence();
    let found = [
        thread::sync_threads_count(is_third),
        thread::sync_threads_and(is_third),
        thread::sync_threads_or(is_third),
        u32::from(cuda_std::misc::clock() > start),
    ];
    if thread::first() {
        *out = found;
    }
}
