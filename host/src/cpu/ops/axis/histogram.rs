//! Counting by bin.

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use super::sweep::Sweep;
use crate::cpu::evaluate::Evaluator;
use crate::cpu::schedule::Schedule;
use crate::plan::AxisPlan;

/// Each thread has its own table of up to this many bins. A larger one is shared, as two threads rarely hit one bin.
const PRIVATE_BINS: usize = 1 << 16;

/// # Safety
/// The plan is sound, and its addresses are host memory.
pub(super) unsafe fn count(plan: &AxisPlan<'_>, bins: usize) {
    let schedule = Schedule::new(plan.program, plan.scalars);
    let sweep = Sweep::new(plan, &schedule);
    // SAFETY: the output has that many aligned `u64`s, and is ours.
    let table =
        unsafe { slice::from_raw_parts(sweep.nest.outputs()[0].address as *const AtomicU64, bins) };
    sweep.share(&|tasks| {
        let mut evaluator = Evaluator::new(&schedule, &sweep.nest);
        let mut private = vec![0; if bins <= PRIVATE_BINS { bins } else { 0 }];
        for piece in tasks.flat_map(|(block, chunk)| sweep.pieces(block, chunk)) {
            // SAFETY: the plan is sound, so the sweep's inputs are valid. There is a `u32` for each
            // element of the tile.
            let items = unsafe {
                slice::from_raw_parts(
                    sweep.items(&mut evaluator, piece.tile).cast::<u32>(),
                    piece.tile.len(),
                )
            };
            for bin in items.iter().map(|&bin| bin as usize) {
                if let Some(count) = private.get_mut(bin) {
                    *count += 1;
                } else if let Some(count) = table.get(bin) {
                    count.fetch_add(1, Ordering::Relaxed);
                }
            }
        }
        for (total, count) in table.iter().zip(private) {
            total.fetch_add(count, Ordering::Relaxed);
        }
    });
}
