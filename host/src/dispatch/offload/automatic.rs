//! Sends each pass over host data to the faster side, and learns from it.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, TryLockError};
use std::time::Instant;

use ironwarp_kernels::scalar::DType;
use rustc_hash::FxBuildHasher;

use super::history::{History, Task, Verdict};
use super::model::{LIGHT_AND_SMALL, Rates, Work};
use super::routes::Traffic;
use super::{Decision, Pass, Reason, decision_cache, lines, measure, panels, streaming};
use crate::cuda::Gpu;
use crate::memory::device::Device;
use crate::plan::AxisWork;
use crate::{Error, ErrorKind, Result};

const LOG: &str = "ironwarp::offload";

/// The GPU of [`Device::best`], once it has been looked for.
static GPU: OnceLock<Option<&'static Gpu>> = OnceLock::new();
/// Whether measuring its rates has begun. Nobody waits for that, as the CPU can do the work
/// meanwhile.
static IS_MEASURED: AtomicBool = AtomicBool::new(false);
static HAS_FAILED: AtomicBool = AtomicBool::new(false);

/// Gives `None` if the history stays locked, as it may for good in a forked child.
fn with_history<R>(body: impl FnOnce(&mut History) -> R) -> Option<R> {
    static HISTORY: Mutex<Option<History>> = Mutex::new(None);
    for _ in 0..1000 {
        match HISTORY.try_lock() {
            Ok(mut history) => return Some(body(history.get_or_insert_default())),
            Err(TryLockError::WouldBlock) => std::thread::yield_now(),
            Err(TryLockError::Poisoned(_)) => break,
        }
    }
    None
}

/// Starts the driver if need be.
fn gpu() -> Option<&'static Gpu> {
    *GPU.get_or_init(|| {
        let device = Device::best();
        log::info!(target: LOG, "the automatic choice has {device}");
        device.related_gpu()
    })
}

fn give_up(error: &Error) {
    log::warn!(target: LOG, "host data stays on the CPU, as the GPU failed: {error}");
    HAS_FAILED.store(true, Ordering::Relaxed);
}

/// Measures the rates unless that has begun, and says whether this call got them.
fn measure_once() -> bool {
    if IS_MEASURED.swap(true, Ordering::Relaxed) {
        return false;
    }
    let is_measured = match gpu().map(measure::rates) {
        Some(Ok(rates)) => {
            log::info!(target: LOG, "measured, for each second: {rates:.0?}");
            with_history(|history| history.rates = Some(rates)).is_some()
        }
        Some(Err(error)) => {
            give_up(&error);
            false
        }
        None => false,
    };
    HAS_FAILED.store(!is_measured, Ordering::Relaxed);
    is_measured
}

/// Whether a light operation stays on the CPU, as far as this operand goes. It then needs no plan,
/// which would cost a third more.
#[inline]
pub(crate) fn light_work_stays(operand: Range<usize>) -> bool {
    operand.len() <= LIGHT_AND_SMALL || cpu_reads_faster(operand)
}

/// Whether no GPU could get at `operand` faster than the CPU does.
fn cpu_reads_faster(operand: Range<usize>) -> bool {
    if !Gpu::is_any_open() || Gpu::check_process().is_err() {
        return true;
    }
    let rates = with_history(|history| history.rates)
        .flatten()
        .unwrap_or_else(Rates::assumed);
    // The link carries both ways at once.
    let stays =
        rates.bytes >= 2.0 * rates.link_bytes || streaming::pinned(gpu(), operand).is_none();
    if stays {
        log::trace!(target: LOG, "a light operation stays on the CPU");
    }
    stays
}

fn task(pass: Pass<'_>, work: Work, traffic: Traffic) -> Task {
    // Four classes to each doubling.
    let coarse = |amount: usize| (amount as f32).to_bits() >> 21;
    let (along, line) = match pass {
        Pass::Map(_) => (None, 1),
        Pass::Product(plan) => (None, plan.depth),
        Pass::Transform(plan) => (Some((true, None)), plan.steps.len()),
        Pass::Lines(plan) => match plan.work {
            AxisWork::Reduce { reducer, .. } => (Some((true, Some(reducer))), plan.lines.len()),
            AxisWork::Scan { reducer, .. } => (Some((false, Some(reducer))), plan.lines.len()),
            _ => (Some((false, None)), plan.lines.len()),
        },
    };
    let factors = pass.terms().map(|(dtype, _)| dtype);
    let formula = FxBuildHasher.hash_one((pass.program(), along, factors));
    let amounts = [
        pass.nest().len(),
        line,
        traffic.up,
        traffic.down,
        traffic.staged,
    ];
    Task {
        formula,
        class: FxBuildHasher.hash_one((formula, amounts.map(coarse))),
        work,
        traffic,
    }
}

/// The decision, with the task if its run is worth timing.
fn decide(pass: Pass<'_>, work: Work) -> (Decision, Option<Task>) {
    let on_cpu = |reason| (Decision::on_cpu(work, reason), None);
    if work.is_small() {
        return on_cpu(Reason::Small);
    } else if let Some((DType::F16 | DType::Bf16, _)) = pass.terms() {
        return on_cpu(Reason::OtherBits);
    }
    loop {
        let is_started = Gpu::is_any_open();
        let is_lost = GPU.get().is_some_and(Option::is_none) || HAS_FAILED.load(Ordering::Relaxed);
        if is_lost || Gpu::check_process().is_err() {
            return on_cpu(Reason::NoGpu);
        }
        // Until the driver has started, we have pinned nothing.
        let gpu = if is_started { gpu() } else { None };
        let (traffic, routes) = match (pass, streaming::routes(gpu, pass)) {
            (Pass::Product(plan), _) => (panels::traffic(gpu, plan), None),
            (Pass::Transform(plan), _) => (lines::traffic(gpu, plan), None),
            (_, Ok(routes)) => (routes.traffic(), Some(routes)),
            (_, Err(_)) => return on_cpu(Reason::NotStreamable),
        };
        if work.is_light() && traffic.staged as f64 >= 0.99 * work.bytes {
            return on_cpu(Reason::CopyBound);
        } else if routes.is_some_and(|routes| streaming::chunks(routes).is_err()) {
            return on_cpu(Reason::NotStreamable);
        }
        let task = task(pass, work, traffic);
        match with_history(|history| history.choose(&task, is_started)) {
            Some(Verdict::Decided(decision)) => return (decision, Some(task)),
            Some(Verdict::Measure) if measure_once() || HAS_FAILED.load(Ordering::Relaxed) => {}
            _ => return on_cpu(Reason::NotRepaid),
        }
    }
}

/// What [`choose`] would decide now.
pub(super) fn foresee(pass: Pass<'_>) -> Decision {
    decide(pass, Work::of(pass)).0
}

/// The estimates of a pass that has to go through `gpu`.
pub(super) fn forced(gpu: &Gpu, pass: Pass<'_>) -> Result<Decision> {
    let traffic = match pass {
        Pass::Product(plan) => panels::traffic(Some(gpu), plan),
        Pass::Transform(plan) => lines::traffic(Some(gpu), plan),
        _ => streaming::cut(gpu, Ok(pass))?.traffic(),
    };
    let task = task(pass, Work::of(pass), traffic);
    let estimates = with_history(|history| history.estimates(&task));
    let [cpu, gpu] = estimates.unwrap_or_else(|| History::default().estimates(&task));
    Ok(Decision {
        uses_gpu: true,
        reason: Reason::Forced,
        cpu,
        gpu: Some(gpu),
    })
}

/// A side that was chosen for one run, which is being timed.
pub(crate) struct Choice {
    decision: Decision,
    task: Task,
    key: u64,
    start: Instant,
}

/// Chooses a side for a pass that runs next. `None` is the CPU, with no need to time it.
pub(crate) fn choose(pass: Pass<'_>) -> Option<Choice> {
    let work = Work::of(pass);
    let key = (!work.is_small()).then(|| decision_cache::key(pass));
    let key = key.filter(|&key| !decision_cache::reuse(key))?;
    let (decision, task) = decide(pass, work);
    log::debug!(target: LOG, "{} elements go {decision}", pass.nest().len());
    Some(Choice {
        decision,
        task: task?,
        key,
        start: Instant::now(),
    })
}

impl Choice {
    /// The GPU, unless the CPU was chosen.
    pub(crate) fn gpu(&self) -> Option<&'static Gpu> {
        GPU.get()
            .copied()
            .flatten()
            .filter(|_| self.decision.uses_gpu)
    }

    /// Adds the run, which has just ended, to the history.
    pub(crate) fn note_time(self) {
        let seconds = self.start.elapsed().as_secs_f64();
        let is_settled = with_history(|history| history.add(&self.task, &self.decision, seconds));
        if is_settled == Some(true)
            && !self.decision.uses_gpu
            && seconds < decision_cache::LONGEST_SECONDS
        {
            decision_cache::remember(self.key);
        }
    }
}

/// After a failure of the driver, later passes stay on the CPU. The one that failed can't be
/// repeated there, as it may have overwritten some of its input.
pub(crate) fn note_failure(error: &Error) {
    if error.kind() == ErrorKind::Driver {
        give_up(error);
    }
}
