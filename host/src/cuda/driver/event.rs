//! Points in a stream's work.

use std::ptr;
use std::sync::Arc;
use std::time::Duration;

use cust::sys::{CUevent, CUevent_flags, CUresult, CUstream};

use super::context::Current;
use super::gpu::Gpu;
use super::status::{Status, call};
use crate::Result;

/// Whether an event notes its time, which makes it slower to wait for.
#[derive(Clone, Copy)]
pub(super) enum Timing {
    On,
    Off,
}

/// An event that is recorded once.
pub(crate) struct Event {
    gpu: &'static Gpu,
    handle: CUevent,
}

// SAFETY: the driver lets any thread use an event, and several at once.
unsafe impl Send for Event {}
// SAFETY: the driver lets several threads query and wait for an event at once.
unsafe impl Sync for Event {}

impl Event {
    /// # Safety
    ///
    /// `stream` is a live stream of `gpu`, whose context is the current one.
    pub(super) unsafe fn record(
        _: &Current<'_>,
        gpu: &'static Gpu,
        stream: CUstream,
        timing: Timing,
    ) -> Status<Arc<Self>> {
        let flags = match timing {
            Timing::On => CUevent_flags::CU_EVENT_DEFAULT,
            Timing::Off => CUevent_flags::CU_EVENT_DISABLE_TIMING,
        };
        let mut handle = ptr::null_mut();
        // SAFETY: `handle` is a place for the event.
        unsafe { call!(cuEventCreate(&raw mut handle, flags as u32)) }?;
        let event = Self { gpu, handle };
        // SAFETY: the event is new, and this function requires a live stream of the same context.
        unsafe { call!(cuEventRecord(handle, stream)) }?;
        Ok(Arc::new(event))
    }

    pub(crate) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// Makes later work on `stream`, which may be of another GPU, wait for this event.
    ///
    /// # Safety
    ///
    /// `stream` is live.
    pub(super) unsafe fn hold_up(&self, stream: CUstream) -> Status {
        // SAFETY: the event is live, and this function requires that the stream is.
        unsafe { call!(cuStreamWaitEvent(stream, self.handle, 0)) }
    }

    pub(super) fn query(&self, _: &Current<'_>) -> Status<bool> {
        // SAFETY: the event is live.
        match unsafe { call!(cuEventQuery(self.handle)) } {
            Err(failure) if failure.code == CUresult::CUDA_ERROR_NOT_READY as u32 => Ok(false),
            result => result.map(|()| true),
        }
    }

    pub(super) fn finish(&self, current: &Current<'_>) -> Status {
        // SAFETY: the event is live.
        current.outwait(|| unsafe { call!(cuEventSynchronize(self.handle)) })
    }

    pub(crate) fn is_done(&self) -> Result<bool> {
        let done = self.query(&self.gpu.enter()?)?;
        if done {
            self.gpu.after_wait()?;
        }
        Ok(done)
    }

    /// Whether [`Self::is_done`] would give anything but `Ok(false)`. It uses up no report of a failure.
    pub(super) fn has_ended(&self) -> bool {
        let done = (self.gpu.context.make_current()).and_then(|current| self.query(&current));
        done.unwrap_or(true)
    }

    /// An earlier failure is reported only after the wait, which callers rely on.
    pub(crate) fn wait(&self) -> Result<()> {
        self.finish(&self.gpu.context.enter_quietly()?)?;
        self.gpu.after_wait()
    }

    /// The time from `earlier`, or zero if that came later. Both are done, timed and of one GPU.
    pub(crate) fn since(&self, earlier: &Self) -> Result<Duration> {
        let (_current, mut milliseconds) = (self.gpu.enter()?, 0.0);
        let place = &raw mut milliseconds;
        // SAFETY: both events are live, and `place` is a place for the answer.
        unsafe { call!(cuEventElapsedTime(place, earlier.handle, self.handle)) }?;
        Ok(Duration::try_from_secs_f64(f64::from(milliseconds) / 1e3).unwrap_or_default())
    }
}

impl Drop for Event {
    fn drop(&mut self) {
        // SAFETY: the handle is ours. An event may be destroyed while streams wait for it.
        self.gpu
            .release(|_| unsafe { call!(cuEventDestroy_v2(self.handle)) });
    }
}
