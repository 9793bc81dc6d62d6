//! Fourier transforms. A pass runs as many steps as a block's shared memory has room for.
//!
//! Between passes the points are in scratch, in Stockham's order, so that every pass reads and writes
//! neighbours. No grouping of the steps changes a bit.

mod block;
mod operands;
mod pass;
#[cfg(test)]
mod tests;

use std::ops::Range;

use ironwarp_kernels::ops::transform::templates::MOST_STEPS;
use pass::Pass;
use smallvec::SmallVec;

use super::GpuPlan;
use crate::Result;
use crate::cuda::driver::Entered;
use crate::cuda::runtime::queue::{OnStream, Queue};
use crate::plan::transform::{Step, TransformPlan};
use crate::plan::{MAX_LOOPS, Program, Source, Walk};

/// The most bytes of points in a block.
const MOST_BYTES: usize = 64 << 10;
/// What a pass reads or writes of each row, at least, if its lines lie side by side.
const SECTOR: usize = 32;

impl GpuPlan for &TransformPlan<'_> {
    unsafe fn queue(self, on: &Entered<'_>) -> Result<()> {
        // SAFETY: the launches are of this plan, which is sound and on this GPU.
        transform(&unsafe { OnStream::new(on) }, self)
    }
}

/// The steps of each pass, if none has more than `most` points. A radix is never cut.
fn grouped(steps: &[Step], most: usize) -> SmallVec<[Range<usize>; 4]> {
    let mut passes = SmallVec::<[Range<usize>; 4]>::new();
    for (nth, step) in steps.iter().enumerate() {
        match passes.last_mut() {
            Some(pass)
                if pass.len() < MOST_STEPS
                    && step.done / steps[pass.start].done * step.radix <= most =>
            {
                pass.end += 1
            }
            _ => passes.push(nth..nth + 1),
        }
    }
    passes
}

fn transform(queue: &impl Queue, plan: &TransformPlan<'_>) -> Result<()> {
    let (steps, point) = (plan.steps.list(), 2 * plan.steps.dtype.size());
    // The rest is for the gaps between rows.
    let room = MOST_BYTES.min(queue.multiprocessors().shared_bytes / 3 * 2);
    let whole = Pass::new(plan.clone(), 0..steps.len(), room);
    let most = room / if whole.is_strided() { SECTOR } else { point };
    if grouped(&steps, most).len() == 1 {
        return queue.start(&whole);
    }
    // The fewest passes, with the shortest lines, as a block then takes more of them.
    let fewest = grouped(&steps, room / SECTOR);
    let shorter = (5..(room / SECTOR).ilog2()).map(|bits| grouped(&steps, 1 << bits));
    let passes = { shorter }
        .find(|own| own.len() == fewest.len())
        .unwrap_or(fewest);
    let bytes = (plan.lines().saturating_mul(plan.steps.len() * point)).saturating_add(255) & !255;
    let copying = Program::copying([plan.steps.dtype; 2]);
    queue.with_scratch(
        bytes.saturating_mul((passes.len() - 1).min(2)),
        false,
        &mut |scratch| {
            for (nth, steps) in passes.iter().enumerate() {
                let (mut own, len) = (plan.clone(), plan.steps.len());
                let buffer = |nth: usize| scratch_walks(plan, scratch + nth % 2 * bytes);
                if nth + 1 < passes.len() {
                    own.nest.walks.truncate(own.loaded + 2);
                    own.nest.walks.extend(buffer(nth));
                    (own.nest.inputs, own.programs[1], own.kept) = (own.loaded + 2, &copying, len);
                }
                if nth > 0 {
                    own.nest.walks.drain(..own.loaded);
                    own.nest.walks.insert_many(0, buffer(nth - 1));
                    own.nest.inputs = own.nest.inputs - own.loaded + 2;
                    (own.loaded, own.programs[0], own.given) = (2, &copying, len);
                }
                queue.start(&Pass::new(own, steps.clone(), room))?;
            }
            Ok(())
        },
    )
}

/// The two parts of whole lines at `address`, which lie side by side if the output's do.
fn scratch_walks(plan: &TransformPlan<'_>, address: usize) -> [Walk; 2] {
    let mut inward: SmallVec<[usize; MAX_LOOPS]> = (0..plan.nest.rank).collect();
    if plan.runs_across(&plan.nest.outputs()[0]) {
        inward.swap(plan.axis() - 1, plan.axis());
    }
    let (mut strides, mut stride) = ([0; MAX_LOOPS], 2);
    for &axis in inward.iter().rev() {
        strides[axis] = stride;
        stride *= plan.nest.extents[axis] as isize;
    }
    [0, plan.steps.dtype.size()].map(|offset| Walk {
        source: Source::Memory(plan.steps.dtype),
        address: address + offset,
        strides,
    })
}
