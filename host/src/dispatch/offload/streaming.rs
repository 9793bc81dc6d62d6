//! Runs a pass over host memory on a GPU, chunk by chunk.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::Pass;
use super::chunks::{Chunks, Piece, Routes};
use crate::cuda::{self, Entered, Gpu, GpuPlan};
use crate::dispatch::pipeline::{self, Stages};
use crate::plan::SLOT_BYTES;
use crate::{Error, ErrorKind, Result, cpu};

/// The error for work that was sent to `gpu`, and can't be streamed.
fn refusal(gpu: &Gpu, reason: &str) -> Error {
    let cause = format_args!(
        "this can't be streamed through cuda:{}, as {reason}; copy the data there with \
         `to_device`, or use `Device::auto`",
        gpu.ordinal()
    );
    Error::new(ErrorKind::InvalidArgument, cause)
}

/// Where `gpu` reaches `bytes`, if they are pinned. With no `gpu`, nothing is.
pub(super) fn pinned(gpu: Option<&Gpu>, bytes: Range<usize>) -> Option<usize> {
    // If the driver fails here, it fails again where that can be reported.
    gpu?.address_of_pinned(bytes).ok().flatten()
}

pub(super) fn routes<'p>(gpu: Option<&Gpu>, pass: Pass<'p>) -> Result<Routes<'p>, &'static str> {
    Routes::new(pass, |bytes| pinned(gpu, bytes))
}

pub(super) fn chunks(routes: Routes<'_>) -> Result<Chunks<'_>, &'static str> {
    routes.cut(pipeline::chunk_bytes, SLOT_BYTES)
}

/// The chunks of work that has to go through `gpu`, given its pass or the reason that it has none.
pub(crate) fn cut<'p>(gpu: &Gpu, pass: Result<Pass<'p>, &'static str>) -> Result<Chunks<'p>> {
    let chunks = pass
        .and_then(|pass| routes(Some(gpu), pass))
        .and_then(chunks);
    chunks.map_err(|reason| refusal(gpu, reason))
}

/// Runs the pass to its end.
///
/// # Safety
/// The chunks were cut for `gpu`, from a sound plan over memory that the host may use.
pub(crate) unsafe fn run(gpu: &'static Gpu, chunks: &Chunks<'_>) -> Result<()> {
    let subtrees = chunks.split_by().map_or(0, |_| chunks.number());
    let streamed = Streamed {
        states: Mutex::new(vec![[0; 3]; subtrees]),
        chunks,
    };
    pipeline::run(gpu, chunks.number(), chunks.are_staged(), &streamed)?;
    if let (Pass::Lines(plan), Some(reducer)) = (chunks.pass(), chunks.split_by()) {
        let states = streamed
            .states
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner);
        let finish = plan.work.finish().expect("a reduction is finished");
        // SAFETY: the host may write the plan's output, and the GPU has filled in every state.
        unsafe { cpu::ops::axis::finish_states(plan, reducer, finish, &states) };
    }
    Ok(())
}

/// The chunks of a sound plan, over memory that the host may use.
struct Streamed<'p> {
    chunks: &'p Chunks<'p>,
    states: Mutex<Vec<[u64; 3]>>,
}

impl Stages for Streamed<'_> {
    fn submit(&self, chunk: usize, slot: usize, on: &Entered<'_>) -> Result<()> {
        // SAFETY: this thread has the chunk and the slot until their work is done, and the piece's
        // addresses are in page-locked memory.
        unsafe {
            match self.chunks.stage(chunk, slot) {
                Piece::Map(plan) => plan.queue(on),
                Piece::Lines(plan) => (&plan).queue(on),
                Piece::Subtree(plan, reducer) => cuda::fold_to_states(on, &plan, reducer),
            }
        }
    }

    fn collect(&self, chunk: usize, slot: usize) {
        // SAFETY: this thread has the chunk and the slot, and the pipeline has waited for their work.
        unsafe {
            match self.chunks.split_by() {
                None => self.chunks.unstage(chunk, slot),
                Some(reducer) => {
                    let mut states = self.states.lock().unwrap_or_else(PoisonError::into_inner);
                    states[chunk] = self.chunks.state(reducer, chunk, slot);
                }
            }
        }
    }
}
