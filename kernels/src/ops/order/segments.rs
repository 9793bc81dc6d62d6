//! Tallies of segments of rows. A thread takes one column of a segment, or a few.
//!
//! So that no thread has long to go, earlier launches tally each aligned span of 32, 32², ... rows that
//! lies within one segment. A segment is then a few spans of each level.

use core::array::from_fn;

use super::arrays::{Load, Store, grid_thread};
use super::key::Format;
use super::short_sum::ShortSum;
use super::table::load_tally;
use super::tally::{Rule, Tally};
use crate::arch::wire::wired;
use crate::ops::{Divisor, THREADS, repeat};

/// A span is `2^FAN_BITS` of the level below.
pub const FAN_BITS: u32 = 5;
/// The rows, or the spans, that a thread loads at once.
const BATCH: usize = 4;
/// The columns of a thread in wide rows. With one, a sum of a few rows mostly waits for its offsets
/// and its order.
pub const WIDE: usize = 4;

/// How many spans of `rows` rows are on the levels from 1 to below `level`.
#[inline(always)]
pub fn spans_below(rows: u64, level: u32) -> u64 {
    let (mut count, mut below) = (0, 1);
    while below < level {
        count += rows >> (FAN_BITS * below);
        below = crate::arch::gpu::opaque(below + 1);
    }
    count
}

/// The values and their segments.
#[derive(Clone, Copy)]
pub(super) struct Segments {
    rows: u64,
    /// The threads of a row. That is also how far apart the columns of each are.
    columns: Divisor,
    /// The offsets. The last segment ends with the rows.
    count: u64,
    /// The destinations. A segment whose own is past them is skipped.
    extent: u64,
    /// The tallies of all spans and columns.
    tallies: u64,
    /// Whether the launch tallies spans, and of which level.
    is_of_spans: bool,
    level: u32,
    /// Whether the destinations hold nothing yet, so that an empty segment is stored too.
    is_fresh: bool,
    /// Whether there are keys, which tell the segments apart without a search.
    has_keys: bool,
    /// Whether it may load spans, which takes more registers.
    reads_spans: bool,
}
wired!(Segments {
    rows,
    columns,
    count,
    extent,
    tallies,
    is_of_spans,
    level,
    is_fresh,
    has_keys,
    reads_spans
});

/// Visits the thread's values in each row of a short range, with the place of the first among all values.
#[inline(always)]
fn for_each_row<const AT_ONCE: usize, const COLUMNS: usize>(
    [mut at, end]: [u64; 2],
    (order, in_row, values): (&impl Load, impl Fn(u64) -> u64, &impl Load),
    apart: u64,
    mut visit: impl FnMut([u64; COLUMNS], u64),
) {
    let mut left = (end - at) as i32;
    while left > 0 {
        let is_live = |nth: usize| (nth as i32) < left;
        let places: [u64; AT_ONCE] = from_fn(
            #[inline(always)]
            |nth| in_row(order.at(is_live(nth), at, nth as u32)),
        );
        let batch: [[u64; COLUMNS]; AT_ONCE] = from_fn(
            #[inline(always)]
            |nth| {
                from_fn(
                    #[inline(always)]
                    |column| values.at(is_live(nth), places[nth] + column as u64 * apart, 0),
                )
            },
        );
        for (nth, (&row, &place)) in batch.iter().zip(&places).enumerate() {
            if is_live(nth) {
                visit(row, place);
            }
        }
        (at, left) = (at + AT_ONCE as u64, left - AT_ONCE as i32);
    }
}

/// Tallies the thread's span, or applies its segment. `order` gives the row of `values` at each
/// position. Offsets that fall give any result, but no access out of bounds.
///
/// A [`ShortSum`] loads `SHORT_BATCH` rows at once.
#[inline(always)]
pub(super) fn tally<const LIMBS: usize, const COLUMNS: usize, const SHORT_BATCH: usize>(
    (rule, segments): (Rule, Segments),
    (offsets, order, keys, destinations): (impl Load, impl Load, impl Load, impl Load),
    (values, spans, old): (impl Load, impl Load, impl Load),
    (tallied, new): (impl Store, impl Store),
) {
    let Segments {
        rows,
        count,
        tallies,
        is_of_spans,
        ..
    } = segments;
    let (own, column) = segments.columns.split_long(grid_thread(THREADS));
    let apart = segments.columns.value;
    let in_row = |row: u64| row * (COLUMNS as u64 * apart) + column;
    let end_of = |segment: u64| match segment + 1 < count {
        true => offsets.get(segment + 1).min(rows),
        false => rows,
    };

    let (first, end, highest_level, destination);
    if is_of_spans {
        let bits = FAN_BITS * segments.level;
        (first, end, highest_level, destination) =
            (own << bits, (own + 1) << bits, segments.level - 1, 0);
        let is_in_one_segment = end <= rows
            && match segments.has_keys {
                true => keys.get(first) == keys.get(end - 1),
                false => end <= end_of(last_starting_by(first, count, &offsets)),
            };
        if !is_in_one_segment {
            return;
        }
    } else {
        if own >= count {
            return;
        }
        (first, end, highest_level, destination) = (
            // Unclamped, a negative offset would wrap around to a short segment before the values.
            offsets.get(own).min(rows),
            end_of(own),
            u32::MAX,
            destinations.get(own),
        );
        if destination >= segments.extent || (first >= end && !segments.is_fresh) {
            return;
        }
    }

    // A bit for each column that is still to be done.
    let mut left = (1u32 << COLUMNS) - 1;
    if LIMBS > 1 && !is_of_spans && end.wrapping_sub(first) <= ShortSum::MOST_TERMS {
        let bits = if LIMBS == 4 {
            64
        } else {
            rule.format.bits.min(32)
        };
        let format = Format {
            bits,
            ..rule.format
        };
        let to = |nth: usize| in_row(destination) + nth as u64 * apart;
        let own_bits: [u64; COLUMNS] = from_fn(
            #[inline(always)]
            |nth| old.get(to(nth)),
        );
        let mut sums = [ShortSum::EMPTY; COLUMNS];
        for_each_row::<SHORT_BATCH, COLUMNS>(
            [first, end],
            (&order, in_row, &values),
            apart,
            #[inline(always)]
            |row, _| {
                sums = from_fn(
                    #[inline(always)]
                    |nth| sums[nth].with(format, row[nth]),
                )
            },
        );
        let _: [(); COLUMNS] = from_fn(
            #[inline(always)]
            |nth| {
                if let Some(bits) = sums[nth].with(format, own_bits[nth]).rounded(format) {
                    new.set(to(nth), bits);
                    left ^= 1 << nth;
                }
            },
        );
    }

    while left != 0 {
        let shift = u64::from(left.trailing_zeros()) * apart;
        left &= left - 1;
        let in_row = |row: u64| in_row(row) + shift;
        let span = |level: u32, first: u64| {
            in_row(spans_below(rows, level) + (first >> (FAN_BITS * level)))
        };
        let (mut tally, mut at) = (Tally::<LIMBS>::EMPTY, first);
        while at < end {
            let level = (at.trailing_zeros().min((end - at).ilog2()) / FAN_BITS).min(highest_level);
            if segments.reads_spans && level > 0 {
                // A few at once, up to where a larger one may start.
                let (bits, first, fan) = (FAN_BITS * level, span(level, at), 1 << FAN_BITS);
                let most = if LIMBS <= 3 { BATCH } else { BATCH / 2 };
                let count = ((end - at) >> bits)
                    .min(fan - (at >> bits) % fan)
                    .min(most as u64);
                let batch: [Tally<LIMBS>; BATCH] = from_fn(
                    #[inline(always)]
                    |nth| {
                        let number = first + nth as u64 * (COLUMNS as u64 * apart);
                        load_tally(
                            &spans,
                            (nth < most) & ((nth as u64) < count),
                            tallies,
                            number,
                        )
                    },
                );
                repeat::<BATCH>(
                    #[inline(always)]
                    |nth| {
                        if nth < most {
                            tally = tally.joined(batch[nth])
                        }
                    },
                );
                at += count << bits;
                continue;
            }
            let stop = end.min((at | ((1 << FAN_BITS) - 1)) + 1);
            let loads = (&order, in_row, &values);
            // The lowest spans take most of the rows, and would mostly wait for their loads.
            match is_of_spans && !segments.reads_spans && LIMBS <= 3 {
                true => for_each_row::<{ 2 * BATCH }, 1>(
                    [at, stop],
                    loads,
                    0,
                    inlined!(|[bits], at| tally = tally.with(rule, bits, at)),
                ),
                false => for_each_row::<BATCH, 1>(
                    [at, stop],
                    loads,
                    0,
                    inlined!(|[bits], at| tally = tally.with(rule, bits, at)),
                ),
            }
            at = stop;
        }

        if is_of_spans {
            let number = span(segments.level, first);
            tallied.set(number, tally.mark);
            for (nth, &limb) in tally.limbs.iter().enumerate() {
                tallied.set((1 + nth as u64) * tallies + number, limb);
            }
        } else {
            let to = in_row(destination);
            new.set(
                to,
                tally.applied(rule, old.get(to), |position| values.get(position)),
            );
        }
    }
}

/// The last of `count` segments that starts by `position`.
#[inline(always)]
fn last_starting_by(position: u64, count: u64, offsets: &impl Load) -> u64 {
    let (mut segment, mut len) = (0, count);
    while len > 1 {
        let middle = segment + len / 2;
        segment = if offsets.get(middle) <= position {
            middle
        } else {
            segment
        };
        len -= len / 2;
    }
    segment
}
