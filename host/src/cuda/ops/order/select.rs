//! Selections: rounds of counting narrow each rank down, and only what is left gets sorted.

use ironwarp_kernels::ops::order::Format;
use ironwarp_kernels::ops::order::select::{
    BUCKET_WORDS, CHUNK_THREADS, NARROWING_BYTES, NARROWING_THREADS, WIDEST_DIGIT,
};

use super::kernel::{CHUNKS_AT_ONCE, Kernel, chunks, with_arrays};
use super::sort;
use crate::Result;
use crate::cuda::runtime::queue::Queue;
use crate::plan::order::{Items, Payloads, RanksPlan, SortPlan, index_format, index_size};

/// A row is sorted whole if more than one of this many elements is kept.
const SELECTS_BELOW: usize = 64;
/// Candidates may be one of this many elements, up to a number that one block sorts. With fewer, more
/// rounds are needed.
const CANDIDATES: (usize, usize) = (256, 2048);
/// A digit has no more values than one for this many elements, but at least 256.
const ELEMENTS_PER_DIGIT: usize = 64;

/// Ranks that are sought in rows of keys.
struct Selection {
    keys: Items,
    order: (Format, bool),
    rows: usize,
    len: usize,
    /// With none, the one rank is `keep - 1`.
    ranks: Option<Items>,
    keep: usize,
    targets: usize,
    /// The most elements that may be left up to a bucket's end. With 0, it narrows to one key.
    room: usize,
    found: Option<Items>,
}

impl Selection {
    /// Queues all rounds, and then runs `body` with the buckets.
    fn narrow(&self, queue: &impl Queue, body: &dyn Fn(Items) -> Result<()>) -> Result<()> {
        let Self {
            rows,
            len,
            targets,
            order,
            ..
        } = *self;
        let widest = (len / ELEMENTS_PER_DIGIT)
            .clamp(256, 1 << WIDEST_DIGIT)
            .ilog2() as usize;
        let digits = |all: usize, is_of_positions| {
            let ends = (1..=all).rev().step_by(widest);
            ends.map(move |end| (end.saturating_sub(widest), end.min(widest), is_of_positions))
        };
        let position_bits = if self.room > 0 {
            len.next_power_of_two().ilog2()
        } else {
            0
        };
        let chunks @ [_, per_row, _] = chunks(queue, [rows, len], CHUNK_THREADS);
        let tables = [
            ((rows * targets) << widest, 8),
            (rows, 8),
            (rows * targets * BUCKET_WORDS, 8),
        ];
        with_arrays(queue, true, tables, &mut |[counts, nans, buckets]| {
            let rounds =
                digits(order.0.bits as usize, false).chain(digits(position_bits as usize, true));
            for (number, (shift, bits, is_of_positions)) in rounds.enumerate() {
                let with_round = |kernel: Kernel| {
                    let round = [targets, shift, bits, 1 << widest, usize::from(number == 0)];
                    kernel.arguments(round).array("buckets", buckets)
                };
                let blocks = rows * per_row * if number == 0 { 1 } else { targets };
                with_round(Kernel::of_keys("select_count", order, &[]).arguments(chunks))
                    .flags([is_of_positions])
                    .arguments([counts.address, nans.address])
                    .array("keys", self.keys)
                    .blocks(blocks, CHUNK_THREADS, (4 << bits) + 4)
                    .resident(CHUNKS_AT_ONCE)
                    .start(queue)?;
                with_round(Kernel::of_keys("select_narrow", order, &[]))
                    .arguments([
                        usize::from(is_of_positions),
                        self.keep.saturating_sub(1),
                        self.room,
                    ])
                    .array("ranks", self.ranks)
                    .array("counts", counts)
                    .array("nans", nans)
                    .array("found", self.found)
                    .blocks(rows, NARROWING_THREADS, NARROWING_BYTES as usize)
                    .start(queue)?;
            }
            body(buckets)
        })
    }
}

pub(super) fn ranks(queue: &impl Queue, plan: &RanksPlan) -> Result<()> {
    let selection = Selection {
        keys: plan.keys,
        order: (plan.format, false),
        rows: plan.rows,
        len: plan.len,
        ranks: Some(plan.ranks),
        keep: 0,
        targets: plan.targets,
        room: 0,
        found: Some(plan.found),
    };
    selection.narrow(queue, &|_| Ok(()))
}

/// Sorts only candidates, where few of a long row's elements and their positions are wanted.
pub(super) fn first_elements(queue: &impl Queue, plan: &SortPlan) -> Result<()> {
    let SortPlan {
        keys,
        rows,
        len,
        keep,
        ..
    } = *plan;
    let to = match plan.payloads {
        Some(Payloads { from: None, to })
            if !sort::is_short(plan) && keep <= len / SELECTS_BELOW =>
        {
            to
        }
        _ => return sort::sort(queue, plan),
    };
    let room = (2 * keep).max((len / CANDIDATES.0).min(CANDIDATES.1));
    let (order, count, size) = (
        (plan.format, plan.is_descending),
        rows * room,
        index_size(len),
    );
    let selection = Selection {
        keys,
        order,
        rows,
        len,
        ranks: None,
        keep,
        targets: 1,
        room,
        found: None,
    };
    let arrays = [
        (rows, 8),
        (count, size),
        (count, size),
        (count, size),
        (count, keys.size),
    ];
    selection.narrow(queue, &|buckets| {
        with_arrays(queue, true, arrays, &mut |[
            lens,
            candidates,
            in_order,
            positions,
            found,
        ]| {
            let chunks @ [_, per_row, _] = chunks(queue, [rows, len], CHUNK_THREADS);
            Kernel::of_keys("select_collect", order, &[])
                .arguments(chunks)
                .arguments([room, lens.address])
                .array("keys", keys)
                .array("buckets", buckets)
                .array("candidates", candidates)
                .blocks(rows * per_row, CHUNK_THREADS, 0)
                .resident(CHUNKS_AT_ONCE)
                .start(queue)?;
            // By position first, so that the stable sort by key breaks ties with it.
            let by_position = SortPlan {
                keys: candidates,
                format: index_format(size),
                is_descending: true,
                bytes: size,
                rows,
                len: room,
                keep: room,
                sorted: Some(in_order),
                payloads: None,
            };
            sort::sort(queue, &by_position)?;
            Kernel::of_keys("select_fetch", order, &[])
                .arguments([len, room, count])
                .array("keys", keys)
                .array("candidates", in_order)
                .array("found", found)
                .array("positions", positions)
                .threads(count)
                .start(queue)?;
            let payloads = Some(Payloads {
                from: Some(positions),
                to,
            });
            sort::sort(
                queue,
                &SortPlan {
                    keys: found,
                    len: room,
                    payloads,
                    ..*plan
                },
            )
        })
    })
}
