//! What every operation provides, and the one function that runs it.

use super::capture::{self, HostStep};
use super::offload::automatic::{self, Choice};
use super::offload::{Pass, streaming};
use super::order;
use crate::cuda::{Entered, Gpu};
use crate::memory::device::{Backend, Device, Offload};
use crate::memory::storage::Strided;
use crate::{Result, cpu};

/// Checked work over some views, which is ready for either back end.
///
/// # Safety
/// A value proves that its work is sound. That work reads only [`reads`](Self::reads) and
/// [`writes`](Self::writes), and writes only the latter, which it has to itself. All are in the
/// memory of [`device`](Self::device). A replay lists none, as its graph owns and orders them.
pub(super) unsafe trait Operation<'a>: Sized {
    fn device(&self) -> &'a Device;

    fn reads(&self) -> impl Iterator<Item = &'a Strided<'a>>;

    fn writes(&self) -> impl Iterator<Item = &'a Strided<'a>>;

    /// Runs it to its end.
    ///
    /// # Safety
    /// The operands are in host memory, and no queued copy conflicts with their use.
    unsafe fn run_on_cpu(self) -> Result<()>;

    /// # Safety
    /// `on` is the device's stream, and the operands have been ordered on it.
    unsafe fn queue_on_gpu(self, on: &Entered<'_>) -> Result<()>;

    /// The pass that can go through a GPU, or the reason that there is none.
    fn as_pass(&self) -> Result<Pass<'_>, &'static str>;

    /// Fails if [`stream`](Self::stream) would refuse it.
    fn check_streamable(&self, gpu: &Gpu) -> Result<()> {
        streaming::cut(gpu, self.as_pass()).map(drop)
    }

    /// Runs it to its end, through `gpu`.
    ///
    /// # Safety
    /// As for [`run_on_cpu`](Self::run_on_cpu).
    unsafe fn stream(self, gpu: &'static Gpu) -> Result<()> {
        // SAFETY: the chunks are cut for `gpu`, from a sound plan that the host may run.
        unsafe { streaming::run(gpu, &streaming::cut(gpu, self.as_pass())?) }
    }

    /// For a graph on the host: a step that owns a copy of the plan, and gives it to [`run`].
    fn keep(self) -> HostStep;
}

/// Queues `operation` on its GPU, or runs it to its end over host memory. While a graph is
/// captured, it is recorded instead.
#[inline]
pub(super) fn run<'a>(operation: impl Operation<'a>) -> Result<()> {
    let device = operation.device();
    if let Backend::Cuda(stream) = device.backend() {
        let on = order::enter(stream, operation.reads(), operation.writes())?;
        // SAFETY: the operands were just ordered on the device's stream, which also puts off their
        // release. During a capture the driver layer records the launches.
        return unsafe { operation.queue_on_gpu(&on) };
    }
    order::enter_host(operation.reads(), operation.writes())?;
    if capture::is_active() {
        if let Some(Offload::Always(gpu)) = device.offload() {
            // What can't be streamed fails now, and not in each replay.
            operation.check_streamable(gpu)?;
        }
        capture::defer(operation.keep());
        return Ok(());
    }
    // SAFETY: the operands are in host memory, and `enter_host` waited for their copies.
    cpu::panics::guard_pass(|| unsafe {
        match device.offload() {
            None => operation.run_on_cpu(),
            Some(Offload::Always(gpu)) => operation.stream(gpu),
            Some(Offload::IfFaster) => run_on_faster_side(operation),
        }
    })
}

/// # Safety
/// As for [`Operation::run_on_cpu`].
#[inline(never)]
unsafe fn run_on_faster_side<'a>(operation: impl Operation<'a>) -> Result<()> {
    let choice = operation.as_pass().ok().and_then(automatic::choose);
    // SAFETY: an operation's plan is sound, and this function requires that the host may use it.
    unsafe {
        match choice.as_ref().and_then(Choice::gpu) {
            Some(gpu) => operation.stream(gpu).inspect_err(automatic::note_failure)?,
            None => operation.run_on_cpu()?,
        }
    }
    if let Some(choice) = choice {
        choice.note_time();
    }
    Ok(())
}
