//! The kernel that packs the chosen elements of one line together, in their order.

use super::grid::{ByEdge, Chunk, Cursor, Grid, WARP};
use crate::arch::gpu::{self, shared};
use crate::ops::{self, THREADS};
use crate::warp;

/// The longest run of a thread.
pub const RUN: usize = 4;
/// The turns of a thread. Each has a byte of one word for its count.
pub const TURNS: usize = 4;
/// The words of shared memory that a block needs: one for each warp.
pub const SHARED_WORDS: u32 = THREADS / WARP;

const _: () = assert!(TURNS <= size_of::<u32>() && RUN * WARP as usize <= u8::MAX as usize);

/// A thread's elements: whether each is chosen, and its value.
type Runs<V> = [[(bool, V); RUN]; TURNS];

/// `load` gives the thread's elements, of which none that is past the end is chosen. `carry` gives
/// the number that were chosen before a chunk. `store` puts a value at an index, if it is chosen.
///
/// # Safety
/// Every thread of the block makes this call, and all lie along the line. Shared memory has
/// [`SHARED_WORDS`].
#[inline(always)]
pub(super) unsafe fn compact<V: Copy>(
    grid: Grid,
    load: ByEdge<impl Fn(Cursor) -> Runs<V>, impl Fn(Cursor) -> Runs<V>>,
    carry: impl Fn(Chunk) -> u64,
    store: impl Fn((bool, u64, V)),
) {
    let thread = grid.thread();
    let (own_warp, lane) = (ops::thread() / WARP, ops::thread() % WARP);
    let before_chunk = carry(thread.chunk());
    let runs = load.call(thread, thread.cursor(0));

    // One scan over the warp serves all turns, as no byte overflows into the next.
    let mut counts = 0;
    for (turn, run) in runs.iter().enumerate() {
        for &(chosen, _) in run {
            counts += u32::from(chosen) << (8 * turn);
        }
    }
    let mut up_to_lane = counts;
    for bit in 0..WARP.ilog2() {
        let below = warp::shuffle_up(up_to_lane, 1 << bit);
        up_to_lane += if lane >= 1 << bit { below } else { 0 };
    }
    let before_lane = (up_to_lane - counts).to_le_bytes();
    let of_turns = warp::shuffle(up_to_lane, WARP as usize - 1)
        .to_le_bytes()
        .map(u32::from);

    let mut before = 0;
    // SAFETY: one thread writes each warp's word, and all threads read them after the barrier.
    unsafe {
        if lane == 0 {
            shared::store(own_warp, of_turns.iter().sum());
        }
        gpu::barrier();
        for warp in 0..SHARED_WORDS {
            let count = shared::load(warp);
            before += if warp < own_warp { count } else { 0 };
        }
    }

    for (turn, run) in runs.into_iter().enumerate() {
        let mut index = before + u32::from(before_lane[turn]);
        for (chosen, value) in run {
            store((chosen, before_chunk + u64::from(index), value));
            index += u32::from(chosen);
        }
        before += of_turns[turn];
    }
}
