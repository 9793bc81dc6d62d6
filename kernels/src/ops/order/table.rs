//! A scatter of single elements, through a table with a tally for each destination.
//!
//! One launch raises the marks, the next adds to the limbs, and the last applies the tallies. Both
//! updates are atomic. A block caches the destinations that come first in shared memory, so a small
//! table or a crowded destination gets few updates in global memory.

use core::array::from_fn;

use super::arrays::{Load, Store, grid_thread};
use super::tally::{Rule, Tally};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::{self, block, deal_out, thread};
use crate::warp;

/// The threads of a block that tallies.
pub const THREADS: u32 = 512;
/// The elements that a thread loads at once.
pub const BATCH: usize = 4;

const NO_OWNER: u32 = u32::MAX;

/// The bytes of shared memory for each destination in a cache of this many `u64`s.
pub const fn slot_bytes(words: usize) -> usize {
    8 * words + 4
}

/// The elements of a launch, and where they go.
#[derive(Clone, Copy)]
pub(super) struct Scatter {
    len: u64,
    /// Those of a block.
    chunk: u32,
    /// The destinations. An index past them is skipped.
    extent: u32,
    /// The cache has `2^slot_bits` slots, and at least two.
    slot_bits: u32,
    /// The marks of all destinations, then each of their limbs, and last the highest mark.
    table: u64,
}
wired!(Scatter {
    len,
    chunk,
    extent,
    slot_bits,
    table
});

/// Raises the marks if `MARKS`, and otherwise adds to the limbs. `WORDS` is the number of those.
///
/// # Safety
/// Every thread of the block makes this call. The table can be written, and shared memory has the
/// [`slot_bytes`] of each slot.
#[inline(always)]
pub(super) unsafe fn tally<const LIMBS: usize, const MARKS: bool, const WORDS: usize>(
    (rule, scatter): (Rule, Scatter),
    (indices, values, marks): (impl Load, impl Load, impl Load),
) {
    let Scatter {
        extent, slot_bits, ..
    } = scatter;
    let slots = 1 << slot_bits;
    let cached = |slot: u32, nth: usize| shared::address(2 * (nth as u32 * slots + slot));
    let owner_of = |slot: u32| 2 * WORDS as u32 * slots + slot;
    let update = |destination: u32, nth: usize, word: u64| {
        let plane = if MARKS { 0 } else { 1 + nth as u64 };
        let address = scatter.table + 8 * (plane * u64::from(extent) + u64::from(destination));
        // SAFETY: the destination is one of the table's.
        unsafe {
            match MARKS {
                _ if word == 0 => {}
                true => gpu::raise(address, word),
                false => _ = gpu::fetch_add(address, word),
            }
        }
    };
    // From the end, where the marks of a replacement are highest, so that few others raise them.
    let end = scatter.len - u64::from(block()) * u64::from(scatter.chunk);
    let count = end.min(scatter.chunk.into()) as u32;

    // Most floats reach the highest bin of all. That is then their destination's too, which needs no load.
    let highest_at = (1 + LIMBS as u64) * u64::from(extent);
    let mut highest = marks.at(!MARKS && LIMBS > 1, highest_at, 0);

    // SAFETY: one thread sets each slot's words before the first barrier. Between the barriers all
    // accesses are atomic, and nothing writes after the second.
    unsafe {
        deal_out(slots, THREADS, |slot| {
            shared::store(owner_of(slot), NO_OWNER);
            (0..WORDS).for_each(|nth| shared::write(cached(slot, nth), [0u64]));
        });
        gpu::barrier();
        let mut done = thread();
        while done < count {
            let elements: [(bool, u32, u64, u64); BATCH] = from_fn(
                #[inline(always)]
                |nth| {
                    let back = done + nth as u32 * THREADS;
                    let (live, position) = (back < count, end.saturating_sub(u64::from(back) + 1));
                    let (index, bits) =
                        (indices.at(live, position, 0), values.at(live, position, 0));
                    (live & (index < extent.into()), index as u32, bits, position)
                },
            );
            let words: [[u64; WORDS]; BATCH] = from_fn(
                #[inline(always)]
                |nth| {
                    let (live, destination, bits, position) = elements[nth];
                    let own = Tally::<LIMBS>::mark_of(rule, bits, position);
                    if MARKS {
                        highest = highest.max(own);
                        return [own; WORDS];
                    }
                    let mark = own.max(marks.at(live && own < highest, 0, destination));
                    let limbs = Tally::<LIMBS>::limbs_of(rule, bits, mark);
                    from_fn(|nth| limbs[nth])
                },
            );
            for (&(live, destination, ..), words) in elements.iter().zip(&words) {
                if !live {
                    continue;
                }
                let shift =
                    (destination >> slot_bits).wrapping_mul(0x9e37_79b1) >> (32 - slot_bits);
                let slot = (destination ^ shift) & (slots - 1);
                let mut owner = shared::load_relaxed(owner_of(slot));
                if owner == NO_OWNER {
                    owner = shared::compare_and_swap(owner_of(slot), NO_OWNER, destination);
                }
                for (nth, &word) in words.iter().enumerate() {
                    match (owner == destination || owner == NO_OWNER, MARKS) {
                        (false, _) => update(destination, nth, word),
                        (true, true) => shared::raise_at(cached(slot, nth), word),
                        (true, false) => add_in_halves(cached(slot, nth), word),
                    }
                }
            }
            done = gpu::opaque(done + BATCH as u32 * THREADS);
        }
        if MARKS && LIMBS > 1 {
            for bit in 0..WARP.ilog2() {
                highest = highest.max(warp::shuffle_xor(highest, 1 << bit));
            }
            if thread().is_multiple_of(WARP) {
                gpu::raise(scatter.table + 8 * highest_at, highest);
            }
        }
        gpu::barrier();
        deal_out(
            slots,
            THREADS,
            #[inline(always)]
            |slot| {
                // A slot with no owner has only zeros.
                let owner = shared::load(owner_of(slot));
                for nth in 0..WORDS {
                    let [word] = shared::read(cached(slot, nth));
                    update(owner, nth, word);
                }
            },
        );
    }
}

/// Adds to a `u64` in shared memory, where only an atomic addition of 32 bits is one instruction.
///
/// # Safety
/// It exists, and a barrier lies between this and any access to it that is not atomic.
#[inline(always)]
unsafe fn add_in_halves(address: u32, amount: u64) {
    let (low, mut high) = (amount as u32, (amount >> 32) as u32);
    // SAFETY: both halves exist, and only atomic updates race with these.
    unsafe {
        if low != 0 {
            high = high.wrapping_add((shared::fetch_add_at(address, low) > !low).into());
        }
        if high != 0 {
            shared::fetch_add_at(address + 4, high);
        }
    }
}

/// The tally with this number, in a table whose planes have `count` entries. Unless `live`, it is empty.
#[inline(always)]
pub(super) fn load_tally<const LIMBS: usize>(
    table: &impl Load,
    live: bool,
    count: u64,
    number: u64,
) -> Tally<LIMBS> {
    Tally {
        mark: table.at(live, number, 0),
        limbs: from_fn(
            #[inline(always)]
            |nth| table.at(live, (1 + nth as u64) * count + number, 0),
        ),
    }
}

/// Applies the thread's tally to its destination. One with no values is not touched.
#[inline(always)]
pub(super) fn apply<const LIMBS: usize>(
    (rule, extent): (Rule, u64),
    (table, values, old): (impl Load, impl Load, impl Load),
    new: impl Store,
) {
    let own = grid_thread(ops::THREADS);
    if own < extent {
        let tally = load_tally::<LIMBS>(&table, true, extent, own);
        if !tally.is_empty() {
            new.set(
                own,
                tally.applied(rule, old.get(own), |position| values.get(position)),
            );
        }
    }
}
