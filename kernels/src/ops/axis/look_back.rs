//! How a block of a one-pass scan learns the sum of all the chunks before its own.

use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::axis::lookback_table::{self, FAN_BITS};
use crate::ops::{THREADS, thread};
use crate::scalar::Stored;
use crate::warp;

/// The words of shared memory that a block needs to look back.
pub const SHARED_WORDS: u32 = 2 * FAN_BITS * THREADS / WARP;

/// The block's number. Blocks take these as they start, so one only ever waits for others that are
/// running.
///
/// # Safety
/// All threads of the block call it. `counter` is the address of a `u64` that starts at 0, and
/// nothing else uses the word `slot` of shared memory.
#[inline(always)]
pub(crate) unsafe fn ticket(counter: u64, slot: u32) -> u32 {
    // SAFETY: one thread writes the slot, and all read it after the barrier.
    unsafe {
        if thread() == 0 {
            shared::store(slot, gpu::fetch_add(counter, 1) as u32);
        }
        gpu::barrier();
        shared::load(slot)
    }
}

/// Marks a word of the table as posted. Each carries its own mark, so no fence is needed.
const POSTED: u64 = 1 << 32;

#[inline(always)]
fn to_words<T: Stored>(value: T, mut visit: impl FnMut(u32, u32)) {
    for word in 0..size_of::<T>() as u32 / 4 {
        visit(word, (value.to_register() >> (32 * word)) as u32);
    }
}

#[inline(always)]
fn from_words<T: Stored>(mut read: impl FnMut(u32) -> u32) -> T {
    let low = u64::from(read(0));
    T::from_register(if size_of::<T>() == 8 {
        u64::from(read(1)) << 32 | low
    } else {
        low
    })
}

/// One line's part of the table, which starts out zeroed.
#[derive(Clone, Copy)]
pub(super) struct LookbackTable {
    address: u64,
    chunks: u32,
}
wired!(LookbackTable { address, chunks });

impl LookbackTable {
    #[inline(always)]
    fn entry<T>(self, level: u32, index: u32) -> u64 {
        self.address
            + u64::from(lookback_table::level_start(self.chunks, level) + index)
                * 2
                * size_of::<T>() as u64
    }

    /// # Safety
    /// The entry exists.
    #[inline(always)]
    unsafe fn post<T: Stored>(self, level: u32, index: u32, total: T) {
        let entry = self.entry::<T>(level, index);
        // SAFETY: the entry exists, and has a `u64` for each word of a `T`.
        to_words(total, |at, word| unsafe {
            gpu::store_relaxed(entry + 8 * u64::from(at), POSTED | u64::from(word))
        });
    }

    /// # Safety
    /// The entry exists, and a block that has started will post it.
    #[inline(always)]
    unsafe fn wait<T: Stored>(self, level: u32, index: u32) -> T {
        let entry = self.entry::<T>(level, index);
        // SAFETY: the entry exists, and has a `u64` for each word of a `T`.
        from_words(|at| unsafe { gpu::wait_for(entry + 8 * u64::from(at)) } as u32)
    }
}

/// Posts this chunk's `total`, and returns the sum of the chunks before it. Each warp reads one
/// level, and leaves the subtrees that lie to the left in shared memory from `slot` on. `join`
/// commutes, and `nothing` is its identity.
///
/// # Safety
/// All threads of the block call it with the same arguments. Earlier chunks have started. The
/// [`SHARED_WORDS`] from `slot` on are this call's alone.
#[inline(always)]
pub(super) unsafe fn look_back<T: Stored>(
    table: LookbackTable,
    chunk: u32,
    total: T,
    slot: u32,
    (nothing, join): (T, impl Fn(T, T) -> T),
) -> T {
    let (level, lane) = (thread() / WARP, thread() % WARP);
    let levels = lookback_table::levels(table.chunks);
    let subtree_slot = |number: u32, word: u32| slot + number * (size_of::<T>() as u32 / 4) + word;
    // SAFETY: it posts only its own entries, and waits only for those of earlier chunks. Each word of
    // shared memory has one writer before the barrier. A warp takes each branch that shuffles as a whole.
    unsafe {
        if thread() == 0 {
            table.post(0, chunk, total);
        }
        if level < levels {
            // The last chunk under an entry of the next level posts it. That must not wait for
            // higher levels, or each such entry would wait for the one before.
            let closes = chunk.trailing_ones() >= FAN_BITS * (level + 1);
            let (mut at, mut own) = (if closes { 0 } else { level }, total);
            while at <= level {
                let index = chunk >> (FAN_BITS * at);
                let place = index % WARP;
                let mut sum = if lane < place {
                    table.wait(at, index - place + lane)
                } else {
                    own
                };
                for bit in 0..FAN_BITS {
                    let other: T = from_words(|word| {
                        warp::shuffle_xor((sum.to_register() >> (32 * word)) as u32, 1 << bit)
                    });
                    if at == level && lane == place {
                        let left = if place >> bit & 1 == 1 {
                            other
                        } else {
                            nothing
                        };
                        to_words(left, |word, value| {
                            shared::store(subtree_slot(FAN_BITS * level + bit, word), value)
                        });
                    }
                    sum = join(sum, other);
                }
                (at, own) = (at + 1, sum);
            }
            if closes && lane == 0 {
                table.post(level + 1, chunk >> (FAN_BITS * level) >> FAN_BITS, own);
            }
        }
        gpu::barrier();
        let mut before = nothing;
        for level in (0..levels).rev() {
            for bit in (0..FAN_BITS).rev() {
                before = join(
                    before,
                    from_words(|word| shared::load(subtree_slot(FAN_BITS * level + bit, word))),
                );
            }
        }
        before
    }
}
