//! A merge sort of the rows that fit a block's shared memory.
//!
//! Rows are padded to a power of two. Each key carries its slot in the tile, which breaks ties, and
//! leads back to what the key came with.

use core::array::from_fn;
use core::hint::select_unpredictable;

use super::arrays::{Load, Store};
use super::key::{Order, Word};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::{block, thread};
use crate::warp;

/// The neighbours that a thread sorts in its registers.
pub const RUN: u32 = 16;

/// The threads of a block, by the bytes of a [`Word`].
pub const fn threads(word_bytes: usize) -> u32 {
    1024 / word_bytes as u32
}

/// The bytes of its shared memory. An empty slot after each run keeps threads on different banks.
pub const fn shared_bytes(word_bytes: usize) -> u32 {
    (threads(word_bytes) * (RUN + 1) + 1) * 2 * word_bytes as u32
}

/// The rows of a launch, and what is wanted of them.
#[derive(Clone, Copy)]
pub(super) struct Rows {
    count: u64,
    len: u32,
    /// A row has `2^bits` slots.
    bits: u32,
    /// How many of its first elements are stored.
    keep: u32,
    /// Whether those are picked one by one from the threads' runs. A row then lies in one warp.
    picks: bool,
    /// Whether a key's position in its row is its payload.
    numbers: bool,
}
wired!(Rows {
    count,
    len,
    bits,
    keep,
    picks,
    numbers
});

#[derive(Clone, Copy)]
struct Item<W> {
    key: W,
    slot: u32,
}

impl<W: Word> Item<W> {
    #[inline(always)]
    fn is_before(self, other: Self) -> bool {
        let joined = |item: Self| u128::from(item.key.into()) << 32 | u128::from(item.slot);
        joined(self) < joined(other)
    }

    #[inline(always)]
    fn or_if(self, is_other: bool, other: Self) -> Self {
        Self {
            key: select_unpredictable(is_other, other.key, self.key),
            slot: select_unpredictable(is_other, other.slot, self.slot),
        }
    }

    #[inline(always)]
    fn address(place: u32) -> u32 {
        shared::address(0) + (place + place / RUN) * 2 * size_of::<W>() as u32
    }

    /// # Safety
    /// `place` is at most the tile's length, and a barrier lies between this and others' writes.
    #[inline(always)]
    unsafe fn read(place: u32) -> Self {
        // SAFETY: the place exists, and no write races with this read.
        let [slot, key]: [W; 2] = unsafe { shared::read(Self::address(place)) };
        let slot = slot.into() as u32;
        Self { key, slot }
    }

    /// # Safety
    /// `place` is in the tile, and a barrier lies between this and others' uses of it.
    #[inline(always)]
    unsafe fn write(self, place: u32) {
        let words = [W::from_register(self.slot.into()), self.key];
        // SAFETY: the place exists, and no other access races with this write.
        unsafe { shared::write(Self::address(place), words) }
    }
}

/// Sorts each aligned group of up to `2^bits` items, by Batcher's odd-even merges.
#[inline(always)]
fn sort_run<W: Word>(items: &mut [Item<W>; RUN as usize], bits: u32) {
    for level in 0..RUN.ilog2() {
        if level >= bits {
            return;
        }
        for round in 0..RUN.ilog2() {
            let Some(bit) = level.checked_sub(round) else {
                continue;
            };
            for low in 0..RUN as usize {
                let high = low + (1 << bit);
                let is_lower = (low >> bit & 1 == 1) == (round > 0);
                if is_lower && high >> (level + 1) == low >> (level + 1) {
                    let (a, b) = (items[low], items[high % RUN as usize]);
                    let swaps = b.is_before(a);
                    (items[low], items[high % RUN as usize]) =
                        (a.or_if(swaps, b), b.or_if(swaps, a));
                }
            }
        }
    }
}

/// The thread's run of the merge of two neighbouring sorted parts of `len` items.
///
/// # Safety
/// The parts are in the tile, and no thread writes it meanwhile.
#[inline(always)]
unsafe fn merged_run<W: Word>(len: u32) -> [Item<W>; RUN as usize] {
    let before = (thread() * RUN) & (2 * len - 1);
    let start = thread() * RUN - before;
    let (middle, end) = (start + len, start + 2 * len);
    // SAFETY: each place is at most `end`.
    let read = |place| unsafe { Item::<W>::read(place) };

    // How many of the items before this run come from the left part.
    let (mut least, mut most) = (before.saturating_sub(len), before.min(len));
    while least < most {
        let guess = (least + most) / 2;
        let is_enough = read(middle + before - guess - 1).key < read(start + guess).key;
        most = select_unpredictable(is_enough, guess, most);
        least = select_unpredictable(is_enough, least, guess + 1);
    }
    let (mut on_left, mut on_right) = (start + least, middle + before - least);
    let (mut left, mut right) = (read(on_left), read(on_right));
    from_fn(
        #[inline(always)]
        |_| {
            let is_right = (on_right < end) & ((on_left == middle) | (right.key < left.key));
            let taken = left.or_if(is_right, right);
            on_right += u32::from(is_right);
            on_left += u32::from(!is_right);
            let next = read(select_unpredictable(is_right, on_right, on_left));
            (left, right) = (next.or_if(is_right, left), right.or_if(is_right, next));
            taken
        },
    )
}

/// Sorts the block's rows.
///
/// # Safety
/// Every thread of a block of [`threads`] makes this call, and it has [`shared_bytes`].
#[inline(always)]
pub(super) unsafe fn sort<W: Word>(
    (order, rows): (Order<W>, Rows),
    (keys, payloads): (impl Load, impl Load),
    (sorted_keys, sorted_payloads): (impl Store, impl Store),
) {
    let (threads, own) = (threads(size_of::<W>()), thread() * RUN);
    let Rows {
        len, bits, keep, ..
    } = rows;
    let first_row = u64::from(block()) * u64::from((threads * RUN) >> bits);
    let own_rows = (rows.count - first_row).min((threads * RUN).into()) as u32;
    let (first, first_kept) = (first_row * u64::from(len), first_row * u64::from(keep));
    let split = |slot: u32| (slot >> bits, slot & ((1 << bits) - 1));
    let store = |live: bool, rank: u32, item: Item<W>| {
        let (row, column) = split(item.slot);
        let (live, from, to) = (
            live & (row < own_rows),
            row * len + column,
            row * keep + rank,
        );
        let is_shared = order.is_shared(item.key);
        let own_bits = keys.at(live & is_shared, first, from);
        let decoded = order.bits(order.code_with(item.key));
        sorted_keys.put(
            live,
            first_kept,
            to,
            if is_shared { own_bits } else { decoded },
        );
        let payload = payloads.at(live, first, from);
        let payload = if rows.numbers { column.into() } else { payload };
        sorted_payloads.put(live, first_kept, to, payload);
    };

    let loaded: [Item<W>; RUN as usize] = from_fn(
        #[inline(always)]
        |nth| {
            let slot = nth as u32 * threads + thread();
            let (row, column) = split(slot);
            let live = (column < len) & (row < own_rows);
            let key = order.key_of(keys.at(live, first, row * len + column));
            let key = if live { key } else { W::ALL };
            Item { key, slot }
        },
    );
    // SAFETY: all places are in the tile, and barriers separate its writes from others' reads. Loops
    // with barriers or shuffles take the same turns in all threads.
    unsafe {
        loaded.iter().for_each(|item| item.write(item.slot));
        gpu::barrier();
        let mut items = from_fn(|nth| Item::<W>::read(own + nth as u32));
        sort_run(&mut items, bits);
        let mut sorted = RUN;
        loop {
            (own..)
                .zip(items)
                .for_each(|(place, item)| item.write(place));
            gpu::barrier();
            if rows.picks || sorted >> bits != 0 {
                break;
            }
            items = merged_run(sorted);
            sorted = gpu::opaque(2 * sorted);
            gpu::barrier();
        }

        if rows.picks {
            let (mut next, mut rank) = (own, 0);
            while rank < keep {
                let none = Item {
                    key: W::ALL,
                    slot: u32::MAX,
                };
                let head = Item::read(next).or_if(next == own + RUN, none);
                let mut best = head;
                for bit in 0..WARP.ilog2() {
                    if bit + RUN.ilog2() >= bits {
                        break;
                    }
                    let key = warp::shuffle_xor(best.key, 1 << bit);
                    let other = Item {
                        key,
                        slot: warp::shuffle_xor(best.slot, 1 << bit),
                    };
                    best = best.or_if(other.is_before(best), other);
                }
                store(best.slot == head.slot, rank, best);
                next += u32::from(best.slot == head.slot);
                rank = gpu::opaque(rank + 1);
            }
            return;
        }
        for nth in 0..RUN {
            let place = nth * threads + thread();
            let (_, rank) = split(place);
            store(rank < keep, rank, Item::read(place));
        }
    }
}
