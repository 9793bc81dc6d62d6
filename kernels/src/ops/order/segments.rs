//! Tallies of segments of rows. A thread takes one column of a segment.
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
use crate::ops::{Divisor, THREADS};

/// A span is `2^FAN_BITS` of the level below.
pub const FAN_BITS: u32 = 5;
/// The rows that a thread loads at once.
const BATCH: usize = 4;
/// The same for a [`ShortSum`].
const SHORT_BATCH: usize = 8;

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
}
wired!(Segments {
    rows,
    columns,
    count,
    extent,
    tallies,
    is_of_spans,
    level,
    is_fresh
});

/// Visits the thread's value in each row of a short range, with its place among all values.
#[inline(always)]
fn for_each_row<const AT_ONCE: usize>(
    [mut at, end]: [u64; 2],
    (order, in_row, values): (&impl Load, impl Fn(u64) -> u64, &impl Load),
    mut visit: impl FnMut(u64, u64),
) {
    let mut left = (end - at) as i32;
    while left > 0 {
        let is_live = |nth: usize| (nth as i32) < left;
        let places: [u64; AT_ONCE] = from_fn(
            #[inline(always)]
            |nth| in_row(order.at(is_live(nth), at, nth as u32)),
        );
        let batch: [u64; AT_ONCE] = from_fn(
            #[inline(always)]
            |nth| values.at(is_live(nth), places[nth], 0),
        );
        for (nth, (&bits, &place)) in batch.iter().zip(&places).enumerate() {
            if is_live(nth) {
                visit(bits, place);
            }
        }
        (at, left) = (at + AT_ONCE as u64, left - AT_ONCE as i32);
    }
}

/// Tallies the thread's span, or applies its segment. `order` gives the row of `values` at each
/// position. Offsets that fall give any result, but no access out of bounds.
#[inline(always)]
pub(super) fn tally<const LIMBS: usize>(
    (rule, segments): (Rule, Segments),
    (offsets, order, destinations): (impl Load, impl Load, impl Load),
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
    let in_row = |row: u64| row * segments.columns.value + column;
    let span =
        |level: u32, first: u64| in_row(spans_below(rows, level) + (first >> (FAN_BITS * level)));
    let end_of = |segment: u64| match segment + 1 < count {
        true => offsets.get(segment + 1).min(rows),
        false => rows,
    };

    let (first, end, highest_level, destination);
    if is_of_spans {
        let bits = FAN_BITS * segments.level;
        (first, end, highest_level, destination) =
            (own << bits, (own + 1) << bits, segments.level - 1, 0);
        // The last segment that starts by `first`.
        let (mut segment, mut len) = (0, count);
        while len > 1 {
            let middle = segment + len / 2;
            segment = if offsets.get(middle) <= first {
                middle
            } else {
                segment
            };
            len -= len / 2;
        }
        if end > end_of(segment) {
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

    let to = in_row(destination);
    let own_bits = old.at(!is_of_spans, to, 0);
    if LIMBS > 1 && !is_of_spans && end.wrapping_sub(first) <= ShortSum::MOST_TERMS {
        let format = Format {
            bits: if LIMBS == 4 {
                64
            } else {
                rule.format.bits.min(32)
            },
            ..rule.format
        };
        let mut sum = ShortSum::EMPTY;
        for_each_row::<SHORT_BATCH>(
            [first, end],
            (&order, in_row, &values),
            #[inline(always)]
            |bits, _| {
                sum = sum.with(format, bits);
            },
        );
        if let Some(bits) = sum.with(format, own_bits).rounded(format) {
            return new.set(to, bits);
        }
    }

    let (mut tally, mut at) = (Tally::<LIMBS>::EMPTY, first);
    while at < end {
        let level = (at.trailing_zeros().min((end - at).ilog2()) / FAN_BITS).min(highest_level);
        if level > 0 {
            tally = tally.joined(load_tally(&spans, tallies, span(level, at)));
            at += 1 << (FAN_BITS * level);
            continue;
        }
        let stop = end.min((at | ((1 << FAN_BITS) - 1)) + 1);
        for_each_row::<BATCH>(
            [at, stop],
            (&order, in_row, &values),
            #[inline(always)]
            |bits, position| {
                tally = tally.with(rule, bits, position);
            },
        );
        at = stop;
    }

    if is_of_spans {
        let number = span(segments.level, first);
        tallied.set(number, tally.mark);
        for (nth, &limb) in tally.limbs.iter().enumerate() {
            tallied.set((1 + nth as u64) * tallies + number, limb);
        }
    } else {
        new.set(
            to,
            tally.applied(rule, own_bits, |position| values.get(position)),
        );
    }
}
