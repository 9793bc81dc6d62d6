//! A device's primary context, made current for a while.

use std::marker::PhantomData;
use std::ptr;

use cust::sys::{CUcontext, CUdevice, CUstreamCaptureMode};

use super::status::{Status, call};

/// One reference to a primary context, the one that the CUDA runtime and its libraries use too.
pub(super) struct Context {
    raw: CUcontext,
    device: CUdevice,
}

// SAFETY: a context may be current on any number of threads at once.
unsafe impl Send for Context {}
// SAFETY: as above.
unsafe impl Sync for Context {}

impl Context {
    pub(super) fn retain(device: CUdevice) -> Status<Self> {
        let mut raw = ptr::null_mut();
        // SAFETY: `raw` is a place for the handle, and the driver checks the device.
        unsafe { call!(cuDevicePrimaryCtxRetain(&raw mut raw, device)) }?;
        Ok(Self { raw, device })
    }

    pub(super) fn raw(&self) -> CUcontext {
        self.raw
    }

    /// Makes this the thread's current context until the result is dropped.
    #[inline]
    pub(super) fn make_current(&self) -> Status<Current<'_>> {
        let mut current = ptr::null_mut();
        // SAFETY: `current` is a place for the handle.
        unsafe { call!(cuCtxGetCurrent(&raw mut current)) }?;
        let pushed = current != self.raw;
        if pushed {
            // SAFETY: the context is retained.
            unsafe { call!(cuCtxPushCurrent_v2(self.raw)) }?;
        }
        Ok(Current {
            pushed,
            on_this_thread: PhantomData,
        })
    }
}

// This runs only when opening a GPU fails half way: an open one is never closed.
impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: this gives back the reference that `retain` took.
        let _ = unsafe { call!(cuDevicePrimaryCtxRelease_v2(self.device)) };
    }
}

/// Proof that a context is current on this thread. Dropping it brings back what was there before.
pub(super) struct Current<'a> {
    pushed: bool,
    on_this_thread: PhantomData<*const &'a Context>,
}

impl Current<'_> {
    /// Waits for all the work in the context, other libraries' included.
    pub(super) fn synchronize(&self) -> Status {
        // SAFETY: the call has no arguments.
        unsafe { call!(cuCtxSynchronize()) }
    }

    /// Runs `wait`, and gives its result once the work has ended, even if that is a failure: the
    /// caller is about to give back memory that the work may use.
    ///
    /// A trap ends the work by itself. A wait can also be refused with the work still running, as
    /// it is while another library captures a stream, so it is repeated in the mode that allows it.
    #[inline]
    pub(super) fn outwait(&self, wait: impl Fn() -> Status) -> Status {
        wait().inspect_err(|_| {
            let mut mode = CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
            // SAFETY: `mode` is a mode, and a place for the previous one.
            let mut exchange =
                || unsafe { call!(cuThreadExchangeStreamCaptureMode(&raw mut mode)) };
            let exchanged = exchange();
            let _ = wait();
            let _ = exchanged.and_then(|()| exchange());
        })
    }

    /// Runs `free`, which has to follow some work. If `ordering` it failed, that takes a wait for
    /// the whole context, and if that fails too, the resource is leaked.
    pub(super) fn free_after(&self, ordering: Status, free: impl FnOnce() -> Status) -> Status {
        if ordering.is_ok() || self.synchronize().is_ok() {
            return ordering.and(free());
        }
        ordering
    }
}

impl Drop for Current<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.pushed {
            let mut popped = ptr::null_mut();
            // SAFETY: this undoes our own push, on the same thread. It can fail only once the
            // driver has shut down, when there is nothing left to restore.
            let _ = unsafe { call!(cuCtxPopCurrent_v2(&raw mut popped)) };
        }
    }
}
