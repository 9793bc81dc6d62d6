//! Scatters: through a table of tallies, or segment by segment.

use ironwarp_kernels::ops::Divisor;
use ironwarp_kernels::ops::order::segments::{FAN_BITS, WIDE, spans_below};
use ironwarp_kernels::ops::order::table::{BATCH, THREADS, slot_bytes};

use super::kernel::{Kernel, with_arrays};
use crate::Result;
use crate::cuda::runtime::queue::Queue;
use crate::plan::order::{ScatterPlan, SegmentsPlan};

/// The blocks that share a multiprocessor, and so its shared memory.
const RESIDENT: usize = 3;
/// The most elements of a block. A cache starts afresh after them, as the crowded destinations may change.
const LONGEST_CHUNK: usize = 1 << 16;

pub(super) fn through_table(queue: &impl Queue, plan: &ScatterPlan) -> Result<()> {
    let ScatterPlan {
        rule, len, extent, ..
    } = *plan;
    let (gpu, limbs) = (queue.multiprocessors(), rule.limbs());
    let chunk = len.div_ceil(gpu.count * RESIDENT).min(LONGEST_CHUNK);
    let chunk = chunk.next_multiple_of(BATCH * THREADS as usize);
    with_arrays(queue, true, [(extent * (1 + limbs) + 1, 8)], &mut |[
        table,
    ]| {
        let parts = [
            ("table_marks", usize::from(limbs != 1)),
            ("table_limbs", limbs),
        ];
        for (stem, words) in parts.into_iter().filter(|&(_, words)| words > 0) {
            let most = (gpu.shared_bytes / RESIDENT / slot_bytes(words)).min(chunk);
            let slot_bits = most.min(extent.next_power_of_two()).max(2).ilog2();
            Kernel::of_tallies(stem, rule)
                .arguments([len, chunk, extent, slot_bits as usize, table.address])
                .array("indices", plan.indices)
                .array("values", plan.values)
                .array("table", table)
                .blocks(len.div_ceil(chunk), THREADS, slot_bytes(words) << slot_bits)
                .resident(2)
                .start(queue)?;
        }
        Kernel::of_tallies("table_apply", rule)
            .arguments([extent])
            .array("table", table)
            .array("values", plan.values)
            .array("old", plan.out)
            .array("new", plan.out)
            .threads(extent)
            .start(queue)
    })
}

pub(super) fn segments(queue: &impl Queue, plan: &SegmentsPlan) -> Result<()> {
    let SegmentsPlan {
        rule,
        rows,
        columns,
        ..
    } = *plan;
    let levels = plan.longest.max(1).ilog2() / FAN_BITS;
    let tallies = spans_below(rows as u64, levels + 1) as usize * columns;
    // Wider sums have no registers to spare, and a warp should still read whole cache lines.
    let is_wide = rule.limbs() == 3 && columns % WIDE == 0 && columns >= 16 * WIDE;
    with_arrays(
        queue,
        false,
        [(tallies * (1 + rule.limbs()), 8)],
        &mut |[spans]| {
            for level in (1..=levels).chain([0]) {
                let lines = if level > 0 {
                    rows >> (FAN_BITS * level)
                } else {
                    plan.count
                };
                let reads_spans = levels > 0 && level != 1;
                let (stem, columns, resident) = match is_wide && level == 0 {
                    true => ("wide_segments", columns / WIDE, 3),
                    false => ("segments", columns, 4 - usize::from(reads_spans)),
                };
                let Divisor { magic, shift, .. } = Divisor::new(columns as u64, true);
                Kernel::of_tallies(stem, rule)
                    .arguments([rows, columns, magic as usize, shift as usize])
                    .arguments([plan.count, plan.extent, tallies])
                    .flags([level > 0])
                    .arguments([level as usize])
                    .flags([plan.is_fresh, plan.keys.is_some(), reads_spans])
                    .array("keys", plan.keys)
                    .array("offsets", plan.offsets)
                    .array_or_indices("order", plan.order)
                    .array_or_indices("destinations", plan.destinations)
                    .array("values", plan.values)
                    .array("spans", spans)
                    .array("old", (!plan.is_fresh).then_some(plan.out))
                    .array("new", plan.out)
                    .threads(lines * columns)
                    .resident(resident)
                    .start(queue)?;
            }
            Ok(())
        },
    )
}
