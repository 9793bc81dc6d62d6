//! A stable radix sort of keys with payloads. Threads split a long run into parts that fit their caches,
//! by its highest bits, and then each sorts whole parts from their lowest bits up.

use std::mem::{replace, swap};
use std::ops::Range;
use std::ptr::{with_exposed_provenance, with_exposed_provenance_mut};

use ironwarp_kernels::ops::order::Word;

use super::{each, share};
use crate::Result;
use crate::cpu::pool;
use crate::simd::{prefetch, vectorized};
use crate::sys::allocation::vec_with_capacity;

/// Up to this length, comparisons are faster.
const COMPARED: usize = 64;
/// The most items that are sorted without a split.
const CACHED: usize = 1 << 16;
/// The items that a split loads at a time.
const BLOCK: usize = 1 << 10;
/// The bits that a split counts. Neighbouring values share a part, so skewed keys give even parts too.
const SPLIT_BITS: u32 = 16;
/// The most bits of a digit within a part.
const DIGIT_BITS: u32 = 11;
/// A split has about this many parts at most. With more, its writes miss the cache.
const PARTS: usize = 2048;

/// The work of sorting one item, in the pool's terms.
pub(super) const WORK: usize = 64;

/// What goes along with a key.
pub(super) trait Payload: Copy + Default + Send + Sync {}
impl<P: Copy + Default + Send + Sync> Payload for P {}

/// Fills a slice with the items from some number on.
pub(super) type Load<'a, W, P> = &'a (dyn Fn(usize, &mut [(W, P)]) + Sync);
/// Takes the sorted items from some position on.
pub(super) type Store<'a, W, P> = &'a (dyn Fn(usize, &[(W, P)]) + Sync);
/// A thread's buffers.
pub(super) type Buffers<W, P> = [Vec<(W, P)>; 2];

/// Sorts the items with these numbers, which will have the same positions. A split goes to `room`, or else
/// to new memory.
///
/// # Safety
/// `room` is the address of as many items. Only `store` uses them too, each at its own position.
pub(super) unsafe fn sort<W: Word, P: Payload>(
    numbers: Range<usize>,
    (load, store): (Load<'_, W, P>, Store<'_, W, P>),
    buffers: &mut Buffers<W, P>,
    room: Option<usize>,
) -> Result<()> {
    let (first, len) = (numbers.start, numbers.len());
    if len <= CACHED {
        let [items, spare] = buffers.each_mut().map(|buffer| {
            buffer.resize(len.max(buffer.len()), (W::NONE, P::default()));
            &mut buffer[..len]
        });
        load(first, items);
        store(first, sort_cached(items, spare));
        return Ok(());
    }
    let size = len.div_ceil(pool::threads_for(len * WORK)).max(CACHED);
    let pieces = Vec::from_iter(
        numbers
            .clone()
            .step_by(size)
            .map(|start| start..numbers.end.min(start + size)),
    );
    let ranges = each(&pieces, size * WORK, |piece| {
        let mut range = NO_KEYS;
        for_each_block(piece, load, |_, block| {
            range = widened(range, range_of(block))
        });
        range
    });
    let (lowest, bits) = spread(ranges.into_iter().fold(NO_KEYS, widened));
    if bits == 0 {
        each(&pieces, size * WORK, |piece| {
            for_each_block(piece, load, store)
        });
        return Ok(());
    }
    let mut own = vec_with_capacity::<(W, P)>(if room.is_some() { 0 } else { len })?;
    let room = room.unwrap_or(own.as_mut_ptr().expose_provenance());
    // SAFETY: there is room for all, and the split writes each before any is loaded. A part has
    // loaded a position before it stores that.
    unsafe {
        let bounds = split(&pieces, load, (lowest, bits), room);
        let load = |number: usize, out: &mut [(W, P)]| {
            let from = with_exposed_provenance::<(W, P)>(room).add(number - first);
            from.copy_to_nonoverlapping(out.as_mut_ptr(), out.len());
        };
        share(
            bounds.len() - 1,
            len / bounds.len() * WORK,
            &|buffers, mut parts| {
                parts.try_for_each(|part| {
                    sort(
                        first + bounds[part]..first + bounds[part + 1],
                        (&load, store),
                        buffers,
                        None,
                    )
                })
            },
        )
    }
}

/// Visits the items with these numbers a block at a time, with the number of its first.
pub(super) fn for_each_block<W: Word, P: Payload>(
    numbers: &Range<usize>,
    load: Load<'_, W, P>,
    mut visit: impl FnMut(usize, &[(W, P)]),
) {
    let mut room = vec![(W::NONE, P::default()); BLOCK.min(numbers.len())];
    for start in numbers.clone().step_by(BLOCK) {
        let block = &mut room[..BLOCK.min(numbers.end - start)];
        load(start, block);
        visit(start, block);
    }
}

/// Gives whichever of the two ends up sorted.
fn sort_cached<'a, W: Word, P: Payload>(
    mut items: &'a mut [(W, P)],
    mut spare: &'a mut [(W, P)],
) -> &'a [(W, P)] {
    if items.len() <= COMPARED {
        items.sort_by_key(|item| item.0);
        return items;
    }
    let (lowest, bits) = spread(range_of(items));
    let passes = bits.div_ceil(items.len().ilog2().min(DIGIT_BITS));
    let (width, mut counts) = (bits.div_ceil(passes.max(1)), [0u32; 1 << DIGIT_BITS]);
    for pass in 0..passes {
        let mask = ((1 << width) - 1) % counts.len();
        let digit = |item: &(W, P)| ((item.0.into() - lowest) >> (pass * width)) as usize & mask;
        counts[..=mask].fill(0);
        items.iter().for_each(|item| counts[digit(item)] += 1);
        (counts[..=mask].iter_mut()).fold(0, |start, count| start + replace(count, start));
        for item in &*items {
            let next = &mut counts[digit(item)];
            spare[*next as usize] = *item;
            *next += 1;
        }
        swap(&mut items, &mut spare);
    }
    items
}

/// Writes the items of all pieces in parts of rising keys, and gives where those start and end.
///
/// # Safety
/// That many items can be written at `address`.
unsafe fn split<W: Word, P: Payload>(
    pieces: &[Range<usize>],
    load: Load<'_, W, P>,
    (lowest, bits): (u64, u32),
    address: usize,
) -> Vec<usize> {
    let (len, work): (usize, _) = (pieces.iter().map(Range::len).sum(), pieces[0].len() * WORK);
    let shift = bits.saturating_sub(SPLIT_BITS.min(len.ilog2() - 6));
    let digits = 1 << (bits - shift);
    let digit = move |item: &(W, P)| ((item.0.into() - lowest) >> shift) as usize;
    let counts = each(pieces, work, |piece| {
        let mut counts = vec![0usize; digits];
        for_each_block(piece, load, |_, block| {
            // Copies, which the compiler knows that no count overwrites.
            let (digit, counts) = (digit, &mut counts[..]);
            block.iter().for_each(|item| counts[digit(item)] += 1);
        });
        counts
    });

    // A part takes digits while it stays within `room`, so a crowded digit is a part of its own.
    let room = (len / PARTS).max(CACHED / 2);
    let (mut part_of, mut bounds, mut end) = (Vec::new(), vec![0], 0);
    for digit in 0..digits {
        let count: usize = counts.iter().map(|counts| counts[digit]).sum();
        let size = end - bounds[bounds.len() - 1];
        if size > 0 && count > 0 && size + count > room {
            bounds.push(end);
        }
        part_of.push((bounds.len() - 1) as u16);
        end += count;
    }
    let mut next = bounds.clone();
    let starts = pieces.iter().zip(counts).map(|(piece, counts)| {
        let starts = next.clone();
        (part_of.iter().zip(counts)).for_each(|(&part, count)| next[usize::from(part)] += count);
        (piece, starts)
    });

    each(&Vec::from_iter(starts), work, |(piece, starts)| {
        let first = with_exposed_provenance_mut::<(W, P)>(address);
        let mut next = starts.clone();
        for_each_block(piece, load, |_, block| {
            let (digit, part_of, next, first) = (digit, &part_of[..], &mut next[..], first);
            for &item in block {
                let next = &mut next[usize::from(part_of[digit(&item)])];
                let place = first.wrapping_add(replace(next, *next + 1));
                // SAFETY: the counts give each item a place of its own, below `len`.
                unsafe { place.write(item) };
                prefetch(place.cast::<u8>().wrapping_add(64));
            }
        });
    });
    bounds.push(len);
    bounds
}

const NO_KEYS: [u64; 2] = [u64::MAX, 0];

fn widened([a, b]: [u64; 2], [c, d]: [u64; 2]) -> [u64; 2] {
    [a.min(c), b.max(d)]
}

vectorized! {
    /// The lowest and the highest key.
    pub(super) fn range_of<W: Word, P: Payload>(items: &[(W, P)]) -> [u64; 2] {
        let keys = || items.iter().map(|item| item.0);
        [keys().fold(W::ALL, W::min).into(), keys().fold(W::NONE, W::max).into()]
    }
}

/// The lowest key, and the bits of the distance to the highest.
fn spread([lowest, highest]: [u64; 2]) -> (u64, u32) {
    (lowest, u64::BITS - (highest - lowest).leading_zeros())
}
