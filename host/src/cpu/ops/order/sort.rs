//! Sorts rows, or finds their first elements. An item is an element's key, and its position if that is needed.

use std::sync::atomic::{AtomicBool, Ordering};

use ironwarp_kernels::ops::order::{Order, Word};
use ironwarp_kernels::scalar::Stored;

use super::radix::{self, Load, Payload, WORK, for_each_block, range_of};
use super::share;
use crate::Result;
use crate::plan::order::{Items, SortPlan, index_size};
use crate::simd::vectorized;
use crate::sys::allocation::vec_with_capacity;

/// A row is sorted whole if more than one of this many elements is kept.
const SELECTS_BELOW: usize = 8;
/// One of this many elements is in a sample.
const SAMPLED: usize = 251;

/// # Safety
/// The plan is sound on the host, and `W` holds its keys. It has payloads if `CARRIES`.
pub(crate) unsafe fn sort<W: Word, const CARRIES: bool>(plan: &SortPlan) -> Result<()> {
    // SAFETY: this function requires the same, and each type holds the positions.
    unsafe {
        if const { !CARRIES } {
            sort_rows::<W, ()>(plan)
        } else if index_size(plan.len - 1) == 4 {
            sort_rows::<W, u32>(plan)
        } else {
            sort_rows::<W, u64>(plan)
        }
    }
}

/// # Safety
/// As for [`sort`], and `P` holds the positions.
unsafe fn sort_rows<W: Word, P: Payload + Stored + Ord>(plan: &SortPlan) -> Result<()> {
    let SortPlan { len, keep, .. } = *plan;
    let order = Order::<W>::new(plan.format, plan.is_descending);
    // SAFETY: each access is to this thread's row, at a position below its length, or a rank below `keep`.
    share(plan.rows, len * WORK, &|buffers, rows| unsafe {
        for row in rows {
            let (keys, sorted) = (
                plan.keys.skip(row * len),
                plan.sorted.map(|out| out.skip(row * keep)),
            );
            let has_lost_bits = AtomicBool::new(false);
            let load = |first, items: &mut [(W, P)]| {
                if load_keys(order, (keys, first), items) {
                    has_lost_bits.store(true, Ordering::Relaxed);
                }
            };
            let store = |first: usize, items: &[(W, P)]| {
                let items = &items[..items.len().min(keep.saturating_sub(first))];
                if let Some(sorted) = sorted {
                    store_elements(order, items, sorted.skip(first));
                }
                if let Some(payloads) = plan.payloads {
                    for (to, &(_, position)) in (row * keep + first..).zip(items) {
                        let position = position.to_register();
                        let from = payloads
                            .from
                            .map(|from| from.get(row * len + position as usize));
                        payloads.to.set(to, from.unwrap_or(position));
                    }
                }
            };
            // Fresh pages cost more than a pass over them.
            let room = sorted.filter(|out| {
                keep == len && out.size == size_of::<(W, P)>() && size_of::<P>() == 0
            });
            match size_of::<P>() > 0 && keep <= len / SELECTS_BELOW {
                true => store(0, &first_items(len, keep, &load)?),
                false => radix::sort(
                    0..len,
                    (&load, &store),
                    buffers,
                    room.map(|out| out.address),
                )?,
            }
            if let Some(sorted) = sorted.filter(|_| has_lost_bits.into_inner()) {
                restore_bits(order, (keys, len), (sorted, keep));
            }
        }
        Ok(())
    })
}

vectorized! {
    /// Makes items of the elements from `first` on. Says whether any can't be told from its key.
    ///
    /// # Safety
    /// Those elements exist.
    unsafe fn load_keys<W: Word, P: Stored>(order: Order<W>, (elements, first): (Items, usize), items: &mut [(W, P)]) -> bool {
        let mut lost = W::NONE;
        elements.with_constant_size(#[inline(always)] |elements| {
            for (position, item) in (first..).zip(&mut *items) {
                // SAFETY: the element exists.
                let code = order.code(unsafe { elements.get(position) });
                *item = (order.key(code), P::from_register(position as u64));
                lost = lost.max(order.code_with(item.0) ^ code);
            }
        });
        lost != W::NONE
    }
}

vectorized! {
    /// # Safety
    /// `out` has an element for each item, which is this thread's.
    unsafe fn store_elements<W: Word, P: Copy>(order: Order<W>, items: &[(W, P)], out: Items) {
        out.with_constant_size(#[inline(always)] |out| {
            for (to, item) in items.iter().enumerate() {
                // SAFETY: the element is this thread's.
                unsafe { out.set(to, order.bits(order.code_with(item.0))) };
            }
        });
    }
}

/// Copies the zeros and the NaNs of a row over the sorted elements that stand for them.
///
/// # Safety
/// Both have that many elements, and `sorted` is this thread's.
unsafe fn restore_bits<W: Word>(
    order: Order<W>,
    (row, len): (Items, usize),
    (sorted, keep): (Items, usize),
) {
    // SAFETY: positions are below `len`, and ranks below `keep`.
    unsafe {
        let mut next = [order.key_of(0), order.rough_key(W::ALL)].map(|key| {
            let (mut low, mut high) = (0, keep);
            while low < high {
                let middle = low.midpoint(high);
                (low, high) = if order.key_of(sorted.get(middle)) < key {
                    (middle + 1, high)
                } else {
                    (low, middle)
                };
            }
            low
        });
        let elements = (0..len).map(|position| row.get(position));
        for bits in elements.filter(|&bits| order.is_shared(order.key_of(bits))) {
            let next = &mut next[usize::from(order.is_nan(order.key_of(bits)))];
            if *next < keep {
                sorted.set(*next, bits);
                *next += 1;
            }
        }
    }
}

/// The `keep` lowest of `len` items in order, and maybe some more. Only those under a bar are looked at twice.
fn first_items<W: Word, P: Payload + Ord>(
    len: usize,
    keep: usize,
    load: Load<'_, W, P>,
) -> Result<Vec<(W, P)>> {
    let room = 2 * keep + 16;
    let (mut best, mut bar) = (vec_with_capacity(room)?, None);
    let mut offer = |best: &mut Vec<(W, P)>, items: &[(W, P)]| {
        if bar.is_some_and(|bar: (W, P)| range_of(items)[0] > bar.0.into()) {
            return;
        }
        for &item in items {
            if bar.is_none_or(|bar| item <= bar) {
                best.push(item);
                if best.len() == room {
                    bar = Some(*best.select_nth_unstable(keep - 1).1);
                    best.truncate(keep);
                }
            }
        }
    };
    // A sample from the end sets the first bar, or falling keys would each pass it.
    let mut sample = [(W::NONE, P::default())];
    for position in (0..len).rev().step_by(SAMPLED) {
        load(position, &mut sample);
        offer(&mut best, &sample);
    }
    best.clear();
    for_each_block(&(0..len), load, |_, block| offer(&mut best, block));
    best.sort_unstable();
    Ok(best)
}
