//! Kernels whose threads wait for each other.

use ironwarp_kernels::atomic::{AtomicU32, Ordering};
use ironwarp_kernels::prelude::*;
use ironwarp_kernels::shared;

pub const TILE: usize = 16;

#[kernel]
pub fn transpose(from: View<f32, 2>, mut to: Output<f32, 2>) {
    let tile = shared_array![f32; TILE * (TILE + 1)];
    let (x, y) = (thread::thread_idx_x(), thread::thread_idx_y());
    let source = [
        thread::block_idx_x() * TILE + y,
        thread::block_idx_y() * TILE + x,
    ];
    tile.set(y * (TILE + 1) + x, from.get(source).copied().unwrap_or(0.0));
    thread::sync_threads();
    to.set(tile.get(x * (TILE + 1) + y));
}

/// Counts in dynamic shared memory first.
#[kernel]
pub fn histogram(x: &[u8], bins: &[AtomicU32]) {
    let near = shared::dynamic::<u32>();
    let own_bins = || (thread::thread_idx_x()..near.len()).step_by(thread::block_dim_x());
    own_bins().for_each(|bin| near.set(bin, 0));
    thread::sync_threads();
    if let Some(&x) = x.get(thread::index_1d()) {
        near.fetch_add(x.into(), 1);
    }
    thread::sync_threads();
    for bin in own_bins() {
        bins[bin].fetch_add(near.get(bin), Ordering::Relaxed);
    }
}

#[kernel]
pub fn warp_operations(mut out: Output<[u64; 8]>) {
    let (i, lane) = (thread::index_1d() as u64, warp::lane_id());
    let bytes = shared_array![u8; 64];
    bytes.set(thread::thread_idx_x(), i as u8);
    warp::sync_warp();
    out.set([
        warp::shuffle(i << 33 | i, 5),
        warp::shuffle_up(i as u32, 3).into(),
        warp::shuffle_down(i as f64, 2) as u64,
        warp::shuffle_xor(i as u8, 17).into(),
        warp::ballot(lane.is_multiple_of(3)).into(),
        warp::any(i == 40).into(),
        warp::all(i != 40).into(),
        bytes.get(thread::thread_idx_x() ^ 1).into(),
    ]);
}

/// One thread panics, while the others go on to a shuffle and a barrier.
#[kernel]
pub fn deserter(who: usize, mut out: Output<u32>) {
    assert!(thread::index_1d() != who, "deserted");
    let own = warp::shuffle(1u32, warp::lane_id());
    thread::sync_threads();
    out.set(own);
}

/// Sums each block's elements pairwise. The threads are a power of two, and each has a shared `u32`.
#[kernel]
pub fn tree_sums(x: &[u32], mut sums: BlockOutput<u32>) {
    let (partial, i) = (shared::dynamic::<u32>(), thread::thread_idx_x());
    partial.set(i, x.get(thread::index_1d()).copied().unwrap_or(0));
    let mut half = thread::block_dim_x() / 2;
    while half > 0 {
        thread::sync_threads();
        if i < half {
            partial.set(i, partial.get(i) + partial.get(i + half));
        }
        half /= 2;
    }
    if i == 0 {
        sums.set(partial.get(0));
    }
}

/// Only the threads whose numbers are in `from..to` stay. Each notes which lanes are left, and the
/// number of its mirror image among them. Odd and even ones wait at different calls.
#[kernel]
pub fn survivors(from: usize, to: usize, mut out: Output<[u32; 2], 3>) {
    let row = thread::thread_idx_z() * thread::block_dim_y() + thread::thread_idx_y();
    let i = row * thread::block_dim_x() + thread::thread_idx_x();
    if !(from..to).contains(&i) {
        return;
    }
    let (numbers, lanes) = (shared_array![u32; 128], warp::ballot(true));
    numbers.set(i, i as u32);
    if i.is_multiple_of(2) {
        thread::sync_threads();
        out.set([lanes, numbers.get(from + to - 1 - i)]);
    } else {
        thread::sync_threads();
        out.set([!lanes, numbers.get(from + to - 1 - i)]);
    }
}

/// Each kind of shuffle of the thread's index, with the block's index as the operand.
#[kernel]
pub fn shuffles(mut out: Output<[u32; 4]>) {
    let (i, operand) = (thread::thread_idx_x() as u32, thread::block_idx_x());
    out.set([
        warp::shuffle(i, operand + warp::lane_id()),
        warp::shuffle_up(i, operand),
        warp::shuffle_down(i, operand),
        warp::shuffle_xor(i, operand),
    ]);
}
