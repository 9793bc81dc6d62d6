//! Passes chunks through a GPU's slots, so that the host fills some while the GPU works on others.
//!
//! Each thread drives two slots by itself. No thread waits for another, and a chunk is filled and
//! emptied by the core whose cache holds it.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::cuda::{Entered, Gpu, StagingSlot};
use crate::plan::{SLOT_BYTES, SLOTS};
use crate::{Result, cpu};

/// Smaller chunks would spend more time in the driver than in copying.
const LEAST_CHUNK_BYTES: usize = 128 << 10;
/// A thread's two chunks stay in a Xeon's L2 cache. With an H100, half or twice this took up to
/// 40% longer. The rest of a slot is for lines that don't divide.
const MOST_CHUNK_BYTES: usize = SLOT_BYTES / 2;

/// Work that comes in independent chunks, each of which fits a slot.
pub(crate) trait Stages: Sync {
    /// Fills the slot's memory at `slot`, and queues the GPU's part on `on`.
    fn submit(&self, chunk: usize, slot: usize, on: &Entered<'_>) -> Result<()>;
    /// Empties the slot's memory, once the GPU's part is done.
    fn collect(&self, chunk: usize, slot: usize);
}

fn most_threads() -> usize {
    cpu::threads().min(SLOTS / 2)
}

/// The size of the chunks that keeps every thread busy with `bytes` in all.
pub(crate) fn chunk_bytes(bytes: usize) -> usize {
    let share = (bytes / (2 * most_threads())).next_power_of_two();
    share.clamp(LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES)
}

/// Runs all `chunks`, on several threads if `shared`. No work is in flight when it returns, even
/// after a failure.
pub(crate) fn run(
    gpu: &'static Gpu,
    chunks: usize,
    shared: bool,
    stages: &dyn Stages,
) -> Result<()> {
    // Recorded work would use the slots at each replay, when others have them.
    crate::dispatch::capture::refuse("streaming host data")?;
    let (next, failure) = (AtomicUsize::new(0), OnceLock::new());
    let claim = || Some(next.fetch_add(1, Ordering::Relaxed)).filter(|&chunk| chunk < chunks);
    let threads = if shared {
        most_threads().min(chunks)
    } else {
        1
    };
    cpu::on_threads(threads, &|| {
        if let Err(error) = drive(gpu, claim, stages) {
            next.store(chunks, Ordering::Relaxed);
            failure.get_or_init(|| error);
        }
    });
    failure.into_inner().map_or(Ok(()), Err)
}

fn drive(gpu: &'static Gpu, claim: impl Fn() -> Option<usize>, stages: &dyn Stages) -> Result<()> {
    let submit = |mut slot: StagingSlot, chunk: usize| {
        let address = slot.address();
        let submitted = stages.submit(chunk, address, &slot.start().enter()?);
        submitted.map(|()| (slot, chunk))
    };
    let collect = |(mut slot, chunk): (StagingSlot, usize)| -> Result<StagingSlot> {
        slot.finish()?;
        stages.collect(chunk, slot.address());
        Ok(slot)
    };
    let Some(first) = claim() else {
        return Ok(());
    };
    let (mut in_flight, mut free) = (submit(StagingSlot::take(gpu)?, first)?, None);
    while let Some(chunk) = claim() {
        let other = free
            .take()
            .map_or_else(|| in_flight.0.another(), |slot| Ok(Some(slot)))?;
        match other {
            Some(slot) => {
                let earlier = std::mem::replace(&mut in_flight, submit(slot, chunk)?);
                free = Some(collect(earlier)?);
            }
            None => in_flight = submit(collect(in_flight)?, chunk)?,
        }
    }
    drop(free);
    collect(in_flight).map(drop)
}
