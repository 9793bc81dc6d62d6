//! Sorts: rows that fit a block are merged there, and longer ones take a pass for each byte.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::order::{merge, radix};

use super::kernel::{CHUNKS_AT_ONCE, Kernel, chunks, with_arrays, word_bytes};
use crate::Result;
use crate::cuda::codegen::floor_power_of_two;
use crate::cuda::runtime::queue::Queue;
use crate::plan::order::{Items, SortPlan, index_size};

const DIGITS: usize = radix::DIGITS as usize;
/// Picking this many elements costs about as much as one merge of all.
const PICKS_PER_MERGE: usize = 6;
/// The threads of a block of a pass, if two such fit a multiprocessor: for items of 4 bytes, and of more.
/// On an H200, three or four smaller blocks are 3% slower with the first, and 10% with the others.
const PASS_THREADS: [usize; 2] = [512, 384];
/// The most words of counters, with their copies.
const COUNTER_WORDS: usize = 8 << 10;
/// A block has at least this many keys for each copy of the counters, which it must clear and add.
const KEYS_PER_COPY: usize = 4 << 10;

/// Whether one block can sort a row.
pub(super) fn is_short(plan: &SortPlan) -> bool {
    plan.len <= (merge::threads(word_bytes(plan.format)) * merge::RUN) as usize
}

pub(super) fn sort(queue: &impl Queue, plan: &SortPlan) -> Result<()> {
    match is_short(plan) {
        true => merge_rows(queue, plan),
        false => radix_sort(queue, plan),
    }
}

fn merge_rows(queue: &impl Queue, plan: &SortPlan) -> Result<()> {
    let (word, bits) = (
        word_bytes(plan.format),
        plan.len.next_power_of_two().ilog2(),
    );
    let (threads, merges) = (
        merge::threads(word),
        bits.saturating_sub(merge::RUN.ilog2()),
    );
    let picks = merges <= WARP.ilog2() && plan.keep <= PICKS_PER_MERGE * merges as usize;
    let blocks = plan.rows.div_ceil((threads * merge::RUN) as usize >> bits);
    let from = plan.payloads.and_then(|payloads| payloads.from);
    Kernel::of_keys("merge", (plan.format, plan.is_descending), &[])
        .arguments([plan.rows, plan.len, bits as usize, plan.keep])
        .flags([picks, from.is_none()])
        .array("keys", plan.keys)
        .array("payloads", from)
        .array("sorted keys", plan.sorted)
        .array("sorted payloads", plan.payloads.map(|payloads| payloads.to))
        .blocks(blocks, threads, merge::shared_bytes(word) as usize)
        .resident(3)
        .start(queue)
}

/// How the keys and the payloads, in that order, lie between passes.
struct Between {
    /// That of an element, or 0 if there is no such array.
    sizes: [usize; 2],
    /// Passes take turns between two arrays, of which an output may be one.
    outputs: [Option<Items>; 2],
    /// Whether positions share an element with their keys.
    is_joined: bool,
}

impl Between {
    fn new(plan: &SortPlan, payload_size: usize) -> Self {
        let (key_size, to) = (
            plan.format.bits as usize / 8,
            plan.payloads.map(|payloads| payloads.to),
        );
        let holding =
            |out: Option<Items>, size| out.filter(|out| plan.keep == plan.len && out.size >= size);
        let is_joined = [key_size, payload_size] == [4, 4]
            && holding(to, 8).is_some()
            && plan.payloads.is_some_and(|it| it.from.is_none());
        let (sizes, outputs) = match is_joined {
            true => ([8, 0], [to, None]),
            false => (
                [key_size, payload_size],
                [holding(plan.sorted, key_size), holding(to, payload_size)],
            ),
        };
        Self {
            sizes,
            outputs,
            is_joined,
        }
    }

    /// The counts and sizes of the arrays in scratch: both for an odd number of later passes, then for an even one.
    fn scratch(&self, plan: &SortPlan) -> [(usize, usize); 4] {
        std::array::from_fn(|nth| {
            let is_needed = if nth < 2 {
                plan.bytes > 1
            } else {
                plan.bytes > 2 && self.outputs[nth % 2].is_none()
            };
            (
                usize::from(is_needed) * plan.rows * plan.len,
                self.sizes[nth % 2],
            )
        })
    }

    /// Where a pass stores that has this many `later` ones.
    fn arrays(&self, scratch: [Items; 4], later: usize) -> [Option<Items>; 2] {
        [0, 1].map(|nth| {
            let size = self.sizes[nth];
            let items = if later % 2 == 1 {
                scratch[nth]
            } else {
                self.outputs[nth].unwrap_or(scratch[2 + nth])
            };
            (size > 0).then_some(Items { size, ..items })
        })
    }
}

/// Counts the digits of all passes into `counts`, which holds zeros.
fn count_digits(queue: &impl Queue, plan: &SortPlan, counts: Items) -> Result<()> {
    let chunks @ [_, per_row, chunk] =
        chunks(queue, [plan.rows, plan.len], radix::COUNTING_THREADS);
    let counters = plan.bytes * DIGITS;
    let copies =
        floor_power_of_two((chunk.min(plan.len) / KEYS_PER_COPY).min(COUNTER_WORDS / counters));
    Kernel::of_keys("radix_count", (plan.format, plan.is_descending), &[])
        .arguments(chunks)
        .constants([plan.bytes])
        .arguments([copies, counts.address])
        .array("keys", plan.keys)
        .blocks(
            plan.rows * per_row,
            radix::COUNTING_THREADS,
            4 * counters * copies,
        )
        .resident(CHUNKS_AT_ONCE)
        .start(queue)
}

fn radix_sort(queue: &impl Queue, plan: &SortPlan) -> Result<()> {
    let (rows, len, passes) = (plan.rows, plan.len, plan.bytes);
    let (from, to) = plan
        .payloads
        .map_or((None, None), |it| (it.from, Some(it.to)));
    let payload_size = to.map_or(0, |_| from.map_or(index_size(len - 1), |from| from.size));
    let payload_word = payload_size.next_multiple_of(4);
    let item_bytes = word_bytes(plan.format) + payload_word;
    let fits = |&threads: &usize| {
        2 * radix::shared_bytes(threads, item_bytes) < queue.multiprocessors().shared_bytes
    };
    let threads = Some(PASS_THREADS[usize::from(item_bytes > 4)])
        .filter(fits)
        .unwrap_or(DIGITS);
    let tiles = len.div_ceil(threads * radix::keys_per_thread(item_bytes));

    let between = Between::new(plan, payload_size);
    let tables = [passes, rows * passes * DIGITS, rows * tiles * DIGITS].map(|count| (count, 8));
    with_arrays(queue, true, tables, &mut |[tickets, counts, posts]| {
        count_digits(queue, plan, counts)?;
        with_arrays(queue, false, between.scratch(plan), &mut |scratch| {
            let mut inputs = [Some(plan.keys), from];
            for (number, later) in (0..passes).rev().enumerate() {
                let (keep, outputs) = match later {
                    0 => (plan.keep, [plan.sorted, to]),
                    _ => (len, between.arrays(scratch, later)),
                };
                Kernel::of_keys(
                    "radix_pass",
                    (plan.format, plan.is_descending),
                    &[8 * payload_word as u32],
                )
                .arguments([number])
                .constants([threads])
                .arguments([len, tiles, keep])
                .flags([
                    keep < len,
                    number == 0,
                    later == 0,
                    from.is_none(),
                    between.is_joined,
                ])
                .arguments([tickets.address, posts.address, passes])
                .array("keys", inputs[0])
                .array("payloads", inputs[1])
                .array("counts", counts)
                .array("sorted keys", outputs[0])
                .array("sorted payloads", outputs[1])
                .blocks(
                    rows * tiles,
                    threads as u32,
                    radix::shared_bytes(threads, item_bytes),
                )
                .resident(2)
                .start(queue)?;
                inputs = outputs;
            }
            Ok(())
        })
    })
}
