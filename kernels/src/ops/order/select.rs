//! Radix selection: finds the element of a given rank in each row, a digit at a time.
//!
//! Elements are ordered by key and then by position. A round counts the next digit among the elements
//! of a bucket, and then narrows that to the digit which holds the rank. All state is on the device,
//! so the host queues every round, and those that are not needed end at once.

use core::array::from_fn;

use super::arrays::{Chunks, Load, SUM_WORDS, SUMMING, Store, divided, grid_thread, sum_before};
use super::key::{Order, Word};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::{THREADS, block, deal_out, thread};

/// The threads of a block that goes through a chunk.
pub const CHUNK_THREADS: u32 = 512;
/// The threads of a block of `narrow`.
pub const NARROWING_THREADS: u32 = SUMMING;
/// The bytes of its shared memory.
pub const NARROWING_BYTES: u32 = 4 * SUM_WORDS;
/// The most bits of a digit.
pub const WIDEST_DIGIT: u32 = 12;
/// The `u64`s that hold a bucket.
pub const BUCKET_WORDS: usize = 6;

/// The elements among which a rank lies.
#[derive(Clone, Copy)]
struct Bucket {
    /// The lowest and the highest key.
    keys: [u64; 2],
    /// The same of positions. They narrow once one key is left.
    positions: [u64; 2],
    /// The rank among its own elements.
    rank: u64,
    /// Whether it is narrow enough.
    is_done: bool,
}

impl Bucket {
    #[inline(always)]
    fn load(buckets: &impl Load, number: u64) -> Self {
        let [a, b, c, d, rank, is_done]: [u64; BUCKET_WORDS] = from_fn(
            #[inline(always)]
            |nth| buckets.at(true, number * BUCKET_WORDS as u64, nth as u32),
        );
        Self {
            keys: [a, b],
            positions: [c, d],
            rank,
            is_done: is_done != 0,
        }
    }

    #[inline(always)]
    fn store(self, buckets: &impl Store, number: u64) {
        let ([a, b], [c, d]) = (self.keys, self.positions);
        for (nth, &word) in [a, b, c, d, self.rank, self.is_done.into()]
            .iter()
            .enumerate()
        {
            buckets.put(true, number * BUCKET_WORDS as u64, nth as u32, word);
        }
    }
}

/// One digit.
#[derive(Clone, Copy)]
pub(super) struct Round {
    /// The ranks that are sought in each row.
    targets: u32,
    shift: u32,
    bits: u32,
    /// The `u64`s of each target in the table of counts.
    stride: u32,
    is_first: bool,
    /// Whether it is a digit of positions.
    is_of_positions: bool,
}
wired!(Round {
    targets,
    shift,
    bits,
    stride,
    is_first,
    is_of_positions
});

impl Round {
    #[inline(always)]
    fn bucket(self, buckets: &impl Load, row: u64, target: u32) -> Bucket {
        let all = [0, u64::MAX];
        match self.is_first {
            true => Bucket {
                keys: all,
                positions: all,
                rank: 0,
                is_done: false,
            },
            false => Bucket::load(buckets, row * u64::from(self.targets) + u64::from(target)),
        }
    }

    #[inline(always)]
    fn first_count(self, row: u64, target: u32) -> u64 {
        (row * u64::from(self.targets) + u64::from(target)) * u64::from(self.stride)
    }
}

/// Adds the block's chunk to a target's `counts`, unless the target before has the same bucket. The
/// first round also adds to the row's `u64` in `nans`, if it meets one.
///
/// # Safety
/// Every thread of the block makes this call. Both tables can be written, and shared memory has a
/// word for each digit, and one more.
#[inline(always)]
pub(super) unsafe fn count<W: Word>(
    (order, chunks, round): (Order<W>, Chunks, Round),
    (counts, nans): (u64, u64),
    (keys, buckets): (impl Load, impl Load),
) {
    // Neighbouring blocks read the same chunk, and so share the L2 cache's lines.
    let targets = if round.is_first { 1 } else { round.targets };
    let (chunk, target) = divided(block(), targets);
    let (row, [first, last]) = chunks.nth(chunk);
    let bucket = round.bucket(&buckets, row, target);
    let is_repeat = target > 0 && round.bucket(&buckets, row, target - 1).keys[0] == bucket.keys[0];
    let [first, last] = [
        first.max(bucket.positions[0]),
        last.min(bucket.positions[1]),
    ];
    if bucket.is_done || is_repeat || first > last {
        return;
    }
    let (digits, lowest) = (1u32 << round.bits, W::from_register(bucket.keys[0]));
    let (first_word, mut has_nan) = (gpu::opaque(shared::address(0)), false);
    // SAFETY: each digit has a word, which one thread clears before the first barrier. Between the
    // barriers all updates are atomic, and nothing writes after the second.
    unsafe {
        deal_out(digits, CHUNK_THREADS, |digit| shared::store(digit, 0));
        gpu::barrier();
        chunks.for_each(
            (row, [first, last]),
            CHUNK_THREADS,
            &keys,
            #[inline(always)]
            |position, bits| {
                let key = order.key_of(bits);
                has_nan |= order.is_nan(key);
                let digit = match round.is_of_positions {
                    true if key != lowest => W::ALL,
                    true => W::from_register((position - bucket.positions[0]) >> round.shift),
                    false => key.minus(lowest) >> round.shift,
                };
                // A spare word takes all others, as a branch around the update would cost more.
                let digit = digit.min(W::from_register(digits.into())).into() as u32;
                shared::increment_at(first_word + 4 * digit);
            },
        );
        gpu::barrier();
        deal_out(digits, CHUNK_THREADS, |digit| {
            let (count, entry) = (
                shared::load(digit),
                round.first_count(row, target) + u64::from(digit),
            );
            if count > 0 {
                gpu::fetch_add(counts + 8 * entry, count.into());
            }
        });
        if round.is_first && has_nan {
            gpu::store_relaxed(nans + 8 * row, 1);
        }
    }
}

/// Narrows each bucket of the block's row, and clears the counts. Ranks count from `base`. A bucket is
/// done once it and the elements before it are no more than `room`. `found` gets its lowest element, or
/// NaN if the row has one.
///
/// # Safety
/// Every thread of a block of [`NARROWING_THREADS`] makes this call, and it has [`NARROWING_BYTES`].
#[inline(always)]
pub(super) unsafe fn narrow<W: Word>(
    (order, round, base, room): (Order<W>, Round, u64, u64),
    (ranks, counts, nans, buckets): (impl Load, impl Load, impl Load, impl Load),
    (cleared, narrowed, found): (impl Store, impl Store, impl Store),
) {
    const OWN_DIGITS: usize = (1 << WIDEST_DIGIT) / SUMMING as usize;
    let (row, digits) = (u64::from(block()), 1u32 << round.bits);
    let own_digits = digits.div_ceil(SUMMING);
    let first_digit = thread() * own_digits;
    let (mut target, mut counted_key) = (0, None);
    let (mut own_counts, mut before) = ([0; OWN_DIGITS], 0);
    while target < round.targets {
        let (mut bucket, wanted) = (
            round.bucket(&buckets, row, target),
            base + ranks.get(target.into()),
        );
        if bucket.is_done {
            return;
        }
        if round.is_first {
            bucket.rank = wanted;
        }
        // SAFETY: all threads have the same bucket. After this barrier none reads it, or the last sums.
        unsafe { gpu::barrier() };
        if counted_key != Some(bucket.keys[0]) {
            let first = round.first_count(row, target) + u64::from(first_digit);
            let is_live = |nth: u32| (nth < own_digits) & (first_digit < digits);
            own_counts = from_fn(
                #[inline(always)]
                |nth| counts.at(is_live(nth as u32), first, nth as u32),
            );
            for (nth, &count) in own_counts.iter().enumerate() {
                cleared.put(count > 0, first, nth as u32, 0);
            }
            // SAFETY: all threads take this branch, and the words are this call's.
            before = unsafe { sum_before(own_counts.iter().sum(), 0) };
            counted_key = Some(bucket.keys[0]);
        }

        let (mut rank, mut held) = (bucket.rank.wrapping_sub(before), None);
        for (nth, &count) in own_counts.iter().enumerate() {
            if rank < count {
                held = Some((first_digit + nth as u32, rank, count));
            }
            rank = rank.wrapping_sub(count);
        }
        if let Some((digit, rank, count)) = held {
            let within = |[lowest, _]: [u64; 2]| {
                let lowest = lowest + (u64::from(digit) << round.shift);
                [lowest, lowest + ((1 << round.shift) - 1)]
            };
            match round.is_of_positions {
                true => bucket.positions = within(bucket.positions),
                false => bucket.keys = within(bucket.keys),
            }
            (bucket.rank, bucket.is_done) = (rank, wanted - rank + count <= room);
            let number = row * u64::from(round.targets) + u64::from(target);
            bucket.store(&narrowed, number);
            let code = order.code_with(W::from_register(bucket.keys[0]));
            found.set(
                number,
                order.bits(if nans.get(row) > 0 {
                    order.last_code()
                } else {
                    code
                }),
            );
        }
        target = gpu::opaque(target + 1);
    }
}

/// Lists the elements of the block's chunk that are not past the row's one bucket, in any order. Each
/// is named by its distance from the row's end, so a place that stays 0 names none.
///
/// # Safety
/// `lens` has a `u64` for each row, which starts at 0. The bucket is done for this `room`.
#[inline(always)]
pub(super) unsafe fn collect<W: Word>(
    (order, chunks, room, lens): (Order<W>, Chunks, u64, u64),
    (keys, buckets): (impl Load, impl Load),
    candidates: impl Store,
) {
    let chunk @ (row, _) = chunks.nth(block());
    let bucket = Bucket::load(&buckets, row);
    let [lowest, highest] = bucket.keys.map(W::from_register);
    chunks.for_each(
        chunk,
        CHUNK_THREADS,
        &keys,
        #[inline(always)]
        |position, bits| {
            let key = order.key_of(bits);
            if key <= highest && (key < lowest || position <= bucket.positions[1]) {
                // SAFETY: the row's counter exists.
                let place = unsafe { gpu::fetch_add(lens + 8 * row, 1) };
                // Another library's kernel could change the keys meanwhile.
                candidates.put(place < room, row * room + place, 0, chunks.len - position);
            }
        },
    );
}

/// Gives each of `count` candidates its position and its key, or the last key if it names none.
#[inline(always)]
pub(super) fn fetch<W: Word>(
    (order, len, room, count): (Order<W>, u64, u64, u64),
    (keys, candidates): (impl Load, impl Load),
    (found, positions): (impl Store, impl Store),
) {
    let own = grid_thread(THREADS);
    if own < count {
        let distance = candidates.get(own);
        let key = keys.at(distance > 0, own / room.max(1) * len + len - distance, 0);
        found.set(
            own,
            if distance > 0 {
                key
            } else {
                order.bits(order.last_code())
            },
        );
        positions.set(own, len - distance);
    }
}
