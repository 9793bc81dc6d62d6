//! How these kernels reach their arrays, and what their threads do together.

use core::array::from_fn;

use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::{block, thread};
use crate::warp;

/// The elements that a thread loads at once, where a block goes through a chunk.
pub const BATCH: usize = 16;

/// An array that is read. Elements are extended with zeros.
pub(super) trait Load: Fn((bool, u64, u32)) -> u64 {
    /// Element `first + offset` if `live`, and otherwise 0. A constant `offset` costs no instruction.
    #[inline(always)]
    fn at(&self, live: bool, first: u64, offset: u32) -> u64 {
        self((live, first, offset))
    }

    #[inline(always)]
    fn get(&self, index: u64) -> u64 {
        self.at(true, index, 0)
    }
}
impl<F: Fn((bool, u64, u32)) -> u64> Load for F {}

/// An array that is written. Elements are cut to its size.
pub(super) trait Store: Fn((bool, u64, u32, u64)) {
    #[inline(always)]
    fn put(&self, live: bool, first: u64, offset: u32, value: u64) {
        self((live, first, offset, value));
    }

    #[inline(always)]
    fn set(&self, index: u64, value: u64) {
        self.put(true, index, 0, value);
    }
}
impl<F: Fn((bool, u64, u32, u64))> Store for F {}

/// Rows of `len` elements, each cut into `count` chunks of `size`.
#[derive(Clone, Copy)]
pub(super) struct Chunks {
    pub(super) len: u64,
    count: u32,
    size: u32,
}
wired!(Chunks { len, count, size });

impl Chunks {
    /// The row of the chunk with this number, and its first and last position there.
    #[inline(always)]
    pub(super) fn nth(self, number: u32) -> (u64, [u64; 2]) {
        let (row, chunk) = divided(number, self.count);
        let start = u64::from(chunk) * u64::from(self.size);
        let end = self.len.min(start + u64::from(self.size));
        (row.into(), [start, end - 1])
    }

    /// Deals the positions from `first` to `last` of a row out to `threads` threads, and visits each
    /// with its element.
    #[inline(always)]
    pub(super) fn for_each(
        self,
        (row, [first, last]): (u64, [u64; 2]),
        threads: u32,
        elements: &impl Load,
        mut visit: impl FnMut(u64, u64),
    ) {
        let mut at = first + u64::from(thread());
        let offset = |nth: usize| nth as u32 * threads;
        while at + u64::from(offset(BATCH - 1)) <= last {
            let batch: [u64; BATCH] = from_fn(
                #[inline(always)]
                |nth| elements.at(true, row * self.len + at, offset(nth)),
            );
            for (nth, &element) in batch.iter().enumerate() {
                visit(at + u64::from(offset(nth)), element);
            }
            at += u64::from(offset(BATCH));
        }
        while at <= last {
            visit(at, elements.get(row * self.len + at));
            at += u64::from(gpu::opaque(threads));
        }
    }
}

/// The quotient and the remainder, with no path for a panic.
#[inline(always)]
pub(super) fn divided(number: u32, divisor: u32) -> (u32, u32) {
    (number / divisor.max(1), number % divisor.max(1))
}

/// The thread's number in a grid of blocks of `threads`.
#[inline(always)]
pub(super) fn grid_thread(threads: u32) -> u64 {
    u64::from(block()) * u64::from(threads) + u64::from(thread())
}

/// The threads that take part in [`sum_before`].
pub(super) const SUMMING: u32 = 256;
/// The words of shared memory that it needs.
pub(super) const SUM_WORDS: u32 = 2 * SUMMING / WARP;

/// For each of the first [`SUMMING`] threads, the sum of the earlier ones' values.
///
/// # Safety
/// All threads of the block call it. It has the [`SUM_WORDS`] from the even `word` on to itself, until
/// the next barrier after it.
#[inline(always)]
pub(super) unsafe fn sum_before(own: u64, word: u32) -> u64 {
    let (own_warp, lane) = (thread() / WARP, thread() % WARP);
    let mut sum = own;
    // SAFETY: each warp writes its own total before the barrier, and takes each branch as a whole.
    unsafe {
        if thread() < SUMMING {
            for bit in 0..WARP.ilog2() {
                let below = warp::shuffle_up(sum, 1 << bit);
                sum += if lane >> bit != 0 { below } else { 0 };
            }
            if lane == WARP - 1 {
                shared::write(shared::address(word + 2 * own_warp), [sum]);
            }
        }
        gpu::barrier();
        if thread() < SUMMING {
            for earlier in 0..SUMMING / WARP - 1 {
                let [total]: [u64; 1] = shared::read(shared::address(word + 2 * earlier));
                sum += if earlier < own_warp { total } else { 0 };
            }
        }
    }
    sum - own
}
