//! Runs a pass over host memory on a GPU, chunk by chunk.

use std::ops::Range;
use std::sync::{Mutex, PoisonError};

use super::chunks::{Chunks, Phase, Piece};
use super::routes::Routes;
use super::{Pass, tables};
use crate::cuda::{self, Entered, Gpu, GpuPlan};
use crate::dispatch::pipeline::{self, Stages};
use crate::plan::{AxisPlan, AxisWork, SLOT_BYTES};
use crate::{Error, ErrorKind, Result, cpu};

/// The error for work that was sent to `gpu`, and can't be streamed.
pub(crate) fn refusal(gpu: &Gpu, reason: &str) -> Error {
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
    if !chunks.pass().program().has_loads() {
        // SAFETY: the two functions have the same requirements.
        return unsafe { run_phases(gpu, chunks) };
    }
    // SAFETY: the plan is sound, and the one that replaces it loads the same values from the GPU.
    unsafe {
        tables::on_gpu(gpu, chunks.pass(), &|pass| {
            run_phases(gpu, &cut(gpu, Ok(pass))?)
        })
    }
}

/// # Safety
/// As for [`run`], and the GPU reaches what the program loads.
unsafe fn run_phases(gpu: &'static Gpu, chunks: &Chunks<'_>) -> Result<()> {
    let run_phase = |phase: &(dyn Fn(usize) -> Phase + Sync)| {
        let has_totals = matches!(phase(0), Phase::Total);
        let streamed = Streamed {
            totals: Mutex::new(vec![[0; 3]; if has_totals { chunks.number() } else { 0 }]),
            chunks,
            phase,
        };
        pipeline::run(gpu, chunks.number(), chunks.are_staged(), &streamed)?;
        Ok(streamed
            .totals
            .into_inner()
            .unwrap_or_else(PoisonError::into_inner))
    };
    match (chunks.pass(), chunks.split_by(), chunks.carried_along()) {
        (Pass::Lines(plan), Some(reducer), _) => {
            let states = run_phase(&|_| Phase::Total)?;
            let finish = plan.work.finish().expect("a reduction is finished");
            // SAFETY: the host may write the plan's output, and the GPU has filled in every state.
            unsafe { cpu::ops::axis::finish_states(plan, reducer, finish, &states) };
            Ok(())
        }
        (Pass::Lines(plan), _, Some(per_line)) => {
            let totals: Vec<u64> = run_phase(&|_| Phase::Total)?
                .iter()
                .map(|total| total[0])
                .collect();
            let before: Vec<u64> = totals
                .chunks(per_line)
                .flat_map(|line| totals_before(plan, line))
                .collect();
            let results = |chunk: usize| Phase::Results {
                before: before[chunk],
                own: totals[chunk],
            };
            run_phase(&results).map(drop)
        }
        _ => run_phase(&|_| Phase::Whole).map(drop),
    }
}

/// For each chunk of a line, the total of those before it.
fn totals_before(plan: &AxisPlan<'_>, totals: &[u64]) -> Vec<u64> {
    if let AxisWork::Scan { reducer, .. } = plan.work {
        return cpu::ops::axis::states_before(reducer, totals);
    }
    let add = |kept: &mut u64, count: &u64| Some(std::mem::replace(kept, *kept + count));
    totals.iter().scan(0, add).collect()
}

/// The chunks of a sound plan, over memory that the host may use.
struct Streamed<'p> {
    chunks: &'p Chunks<'p>,
    phase: &'p (dyn Fn(usize) -> Phase + Sync),
    totals: Mutex<Vec<[u64; 3]>>,
}

impl Stages for Streamed<'_> {
    fn submit(&self, chunk: usize, slot: usize, on: &Entered<'_>) -> Result<()> {
        // SAFETY: this thread has the chunk and the slot until their work is done, and the piece's
        // addresses are in page-locked memory.
        unsafe {
            match self.chunks.stage(chunk, (self.phase)(chunk), slot) {
                Piece::Map(plan) => plan.queue(on),
                Piece::Lines(plan) => (&plan).queue(on),
                Piece::Subtree(plan, reducer) => cuda::fold_to_states(on, &plan, reducer),
                Piece::Continued(plan, start) => cuda::continue_scan(on, &plan, start),
            }
        }
    }

    fn collect(&self, chunk: usize, slot: usize) {
        // SAFETY: this thread has the chunk and the slot, and the pipeline has waited for their work.
        unsafe {
            match (self.phase)(chunk) {
                Phase::Total => {
                    let mut totals = self.totals.lock().unwrap_or_else(PoisonError::into_inner);
                    totals[chunk] = self.chunks.total(chunk, slot);
                }
                phase => self.chunks.unstage(chunk, phase, slot),
            }
        }
    }
}
