//! The kernels that count the elements of one line by bin.
//!
//! A block counts in shared memory, and adds to the table in global memory at its end. An atomic
//! update there is ten times as slow, and a thousand times if many go to one bin.

use super::batches::{Batches, SINGLES, own_warp};
use super::grid::{ByEdge, Cursor, WARP};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::{ops, warp};

/// The threads of a block. One block may have all the shared memory of a multiprocessor, and must
/// then keep it busy alone.
pub const THREADS: u32 = 1024;
/// The most elements that a thread has in a batch of `privatized`.
pub const PRIVATIZED_ELEMENTS: usize = 32;
/// The same for `cached`.
pub const CACHED_ELEMENTS: usize = 8;

/// Past the last bin of any table.
const NO_BIN: u32 = u32::MAX;

/// A `u64` for each bin.
#[derive(Clone, Copy)]
pub(super) struct Table {
    address: u64,
    bins: u32,
}
wired!(Table { address, bins });

impl Table {
    /// Does nothing past the last bin.
    ///
    /// # Safety
    /// The table can be written.
    #[inline(always)]
    unsafe fn add(self, bin: u32, count: u32) {
        if bin < self.bins && count > 0 {
            // SAFETY: the bin is one of the table's.
            unsafe { gpu::fetch_add(self.address + 8 * u64::from(bin), count.into()) };
        }
    }
}

/// The keys that a block of `privatized` counts. Where shared memory can't hold all, neighbouring
/// blocks read the same elements, and each counts those in its own window.
#[derive(Clone, Copy)]
pub(super) struct Windows {
    count: u32,
    /// The keys of each.
    len: u32,
    /// The counters of a key: a power of two. Lanes with different ones use different banks.
    copies: u32,
}
wired!(Windows { count, len, copies });

/// Counts keys, and adds each key's count to the bin that `bin_of` gives it.
///
/// # Safety
/// Every thread of the block makes this call. The table can be written, and shared memory has a
/// word for each counter of a window, and of a spare key for each lane.
#[inline(always)]
pub(super) unsafe fn privatized(
    (batches, table, windows): (Batches, Table, Windows),
    load: ByEdge<impl Fn(Cursor) -> [u32; PRIVATIZED_ELEMENTS], impl Fn(Cursor) -> [u32; SINGLES]>,
    bin_of: impl Fn(u32) -> u32,
) {
    let Windows { len, copies, .. } = windows;
    let (chunk, first_key) = match windows.count {
        0 | 1 => (ops::block(), 0),
        count => (ops::block() / count, ops::block() % count * len),
    };
    let own_copy = ops::thread() & (copies - 1);
    // Hidden from the optimiser, which would make two instructions of each counter's address.
    let (own_start, key_bytes) = (
        gpu::opaque(shared::address(own_copy)),
        gpu::opaque(4 * copies),
    );
    // SAFETY: each counter has a word, which one thread clears before the first barrier. Between
    // the barriers all updates are atomic, and nothing writes after the second.
    unsafe {
        ops::deal_out(len * copies, THREADS, |counter| shared::store(counter, 0));
        gpu::barrier();
        for_each_element(batches, chunk, load, |key| {
            // Spare keys take all others, as a branch around the update would cost more.
            let key = key.wrapping_sub(first_key).min(len + ops::thread() % WARP);
            shared::increment_at(own_start + key * key_bytes);
        });
        gpu::barrier();
        ops::deal_out(len, THREADS, |key| {
            let (mut count, mut copy) = (0, 0);
            while copy < copies {
                count += shared::load(key * copies + (copy ^ own_copy));
                copy = gpu::opaque(copy + 1);
            }
            table.add(bin_of(first_key + key), count);
        });
    }
}

/// For tables far larger than shared memory, which then caches `2^slot_bits` bins. A slot belongs to
/// the first bin that asks for it, so a crowded bin nearly always has one. The other elements go
/// straight to the table.
///
/// # Safety
/// Every thread of the block makes this call. The table can be written, and shared memory has two
/// words for each slot.
#[inline(always)]
pub(super) unsafe fn cached(
    (batches, table, slot_bits): (Batches, Table, u32),
    load: ByEdge<impl Fn(Cursor) -> [u32; CACHED_ELEMENTS], impl Fn(Cursor) -> [u32; SINGLES]>,
) {
    let (slots, lane) = (1 << slot_bits, ops::thread() % WARP);
    // Neighbouring bins get neighbouring slots. Which distant ones collide differs between blocks.
    let scramble = (2 * ops::block() + 1).wrapping_mul(0x9e37_79b1);
    let slot_of = |bin: u32| {
        let shift = (bin >> slot_bits).wrapping_mul(scramble) >> (u32::BITS - slot_bits);
        bin.wrapping_add(shift) & (slots - 1)
    };
    let counter_of = |slot: u32| slots + slot;
    // SAFETY: each slot has a word for its owner and one for its count, which one thread sets before
    // the first barrier. Between the barriers all accesses are atomic, and nothing writes after the
    // second. A warp takes the branch that compares its lanes as a whole.
    unsafe {
        ops::deal_out(slots, THREADS, |slot| {
            shared::store(slot, NO_BIN);
            shared::store(counter_of(slot), 0);
        });
        gpu::barrier();
        for_each_element(batches, ops::block(), load, |bin| {
            let slot = slot_of(bin);
            let mut owner = shared::load_relaxed(slot);
            let is_counted = bin < table.bins;
            if is_counted && owner == NO_BIN {
                owner = shared::compare_and_swap(slot, NO_BIN, bin);
                owner = if owner == NO_BIN { bin } else { owner };
            }
            if is_counted && owner == bin {
                shared::increment_at(shared::address(counter_of(slot)));
            }
            let has_missed = is_counted && owner != bin;
            if warp::any(has_missed) {
                // For a crowded bin that came too late: a warp adds to it once.
                let equals = gpu::lanes_with(if has_missed { bin } else { NO_BIN });
                if has_missed && equals >> lane == 1 {
                    table.add(bin, equals.count_ones());
                }
            }
        });
        gpu::barrier();
        ops::deal_out(slots, THREADS, |slot| {
            table.add(shared::load(slot), shared::load(counter_of(slot)))
        });
    }
}

/// Calls `count` with the thread's keys in a chunk, and with [`NO_BIN`] past the end of the line.
/// The threads of a warp make their calls together.
#[inline(always)]
fn for_each_element<const ELEMENTS: usize>(
    batches: Batches,
    chunk: u32,
    load: ByEdge<impl Fn(Cursor) -> [u32; ELEMENTS], impl Fn(Cursor) -> [u32; SINGLES]>,
    count: impl Fn(u32),
) {
    const WARPS: u32 = THREADS / WARP;
    let first = u64::from(chunk) * u64::from(batches.per_warp * WARPS);
    batches.fold(
        (first + u64::from(own_warp()), WARPS),
        (),
        #[inline(always)]
        |(), cursor| for_first(batches.run * batches.turns, load.0(cursor), &count),
        #[inline(always)]
        |(), cursor| for_first(batches.singles, load.1(cursor), &count),
    );
}

#[inline(always)]
fn for_first<const N: usize>(used: u32, keys: [u32; N], visit: &impl Fn(u32)) {
    for (nth, &key) in keys.iter().enumerate() {
        if (nth as u32) < used {
            visit(key);
        }
    }
}
