//! `cuda_std`'s atomics, and those of `core`.

use core::ptr::addr_of_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{self, *};

use cuda_std::address_space;
use cuda_std::atomic::intrinsics::*;
use cuda_std::atomic::mid::*;
use cuda_std::atomic::{AtomicF32, AtomicF64, BlockAtomicF32};
use cuda_std::prelude::*;

/// Each thread has an ordering by its place, so that all of them are compiled and run.
#[kernel]
pub unsafe fn contend(single: &AtomicF32, double: &AtomicF64, words: *mut u32, longs: *mut i64) {
    let own = thread::index_1d();
    let order: Ordering = [Relaxed, Acquire, Release, AcqRel, SeqCst][own as usize % 5];
    single.fetch_add(3.0, order);
    single.fetch_sub(1.0, order);
    double.fetch_add(0.5, order);
    atomic_fetch_max_u32_device(words, order, own);
    atomic_fetch_or_u32_system(words.add(1), order, 1 << (own % 20));
    atomic_fetch_xor_u32_device(words.add(2), order, own);
    atomic_fetch_inc_relaxed_u32_device(words.add(3));
    AtomicU32::from_ptr(words.add(4)).fetch_add(2, Relaxed);
    atomic_fetch_sub_i64_device(longs, order, 3);
    atomic_fetch_min_i64_system(longs.add(1), order, -i64::from(own));
    atomic_fetch_dec_acqrel_i64_device(longs.add(2));
    if atomic_fetch_cas_acqrel_i64_device(longs.add(3), 0, 5) == 0 {
        atomic_fetch_add_i64_device(longs.add(4), order, 1);
    }
    device_thread_fence(order);
    block_thread_fence(order);
    system_thread_fence(order);
}

#[kernel]
pub unsafe fn count_in_shared(out: &[AtomicF32]) {
    #[address_space(shared)]
    static mut COUNT: f32 = 0.0;
    let count = &*addr_of_mut!(COUNT).cast::<BlockAtomicF32>();
    let is_first = thread::thread_idx_x() == 0;
    if is_first {
        count.store(0.0, Release);
    }
    thread::sync_threads();
    count.fetch_add(1.0, Relaxed);
    thread::sync_threads();
    if is_first {
        let own = &out[thread::block_idx_x() as usize];
        own.store(count.load(Acquire) + own.load(SeqCst), SeqCst);
    }
}
