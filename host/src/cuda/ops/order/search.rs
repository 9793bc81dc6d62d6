//! Searches of a sorted table: a block for each multiprocessor, or fewer.

use ironwarp_kernels::ops::order::search::{AT_ONCE, THREADS};

use super::kernel::{Kernel, word_bytes};
use crate::Result;
use crate::cuda::runtime::queue::Queue;
use crate::plan::order::SearchPlan;

pub(super) fn search(queue: &impl Queue, plan: &SearchPlan) -> Result<()> {
    let (gpu, word) = (queue.multiprocessors(), word_bytes(plan.format));
    let per_block = (plan.count.div_ceil(gpu.count)).next_multiple_of(THREADS as usize);
    let levels = plan.len.next_power_of_two().ilog2();
    // A cached node is one scattered load, as is a level of a query that is not cached.
    let cached = levels.min((gpu.shared_bytes / word).min(per_block * AT_ONCE).ilog2());
    Kernel::of_keys("search", (plan.format, false), &[])
        .arguments([
            plan.len,
            levels as usize,
            cached as usize,
            plan.count,
            per_block,
        ])
        .flags([plan.is_right])
        .array("table", plan.table)
        .array_or_indices("queries", plan.queries)
        .array("places", plan.places)
        .blocks(plan.count.div_ceil(per_block), THREADS, word << cached)
        .start(queue)
}
