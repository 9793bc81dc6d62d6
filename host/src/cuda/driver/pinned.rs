//! Page-locked memory that users see: a pinned array with its pending copies, or their own buffer.

use std::mem::ManuallyDrop;
use std::ops::Range;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use cust::sys;

use super::event::Event;
use super::fork;
use super::gpu::Gpu;
use super::host_memory::HostMemory;
use super::status::call;
use super::stream::Entered;
use crate::Result;
use crate::plan::Usage;

/// Page-locked memory that copies use after their calls have returned. Dropping it waits for them.
pub(crate) struct Pinned {
    gpu: &'static Gpu,
    memory: ManuallyDrop<HostMemory>,
    /// Whether `pending` may hold anything, to be read without the lock.
    is_busy: AtomicBool,
    pending: Mutex<Vec<Copy>>,
}

/// A write follows all earlier copies, so there is at most one.
#[derive(Clone)]
struct Copy {
    stream: u64,
    usage: Usage,
    end: Arc<Event>,
}

impl Copy {
    fn conflicts_with(&self, usage: Usage) -> bool {
        self.usage == Usage::Write || usage == Usage::Write
    }
}

impl Pinned {
    /// `bytes` is not 0. They are uninitialised.
    pub(crate) fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        Ok(Self {
            gpu,
            memory: ManuallyDrop::new(HostMemory::new(&gpu.context, bytes)?),
            is_busy: AtomicBool::new(false),
            pending: Mutex::default(),
        })
    }

    pub(crate) fn address(&self) -> usize {
        self.memory.address()
    }

    fn pending(&self) -> MutexGuard<'_, Vec<Copy>> {
        self.pending.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs `submit`, which queues a copy on `on`, in order with the other copies of this memory.
    pub(crate) fn queue(
        &self,
        on: &Entered<'_>,
        usage: Usage,
        submit: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let (mut pending, stream) = (self.pending(), on.stream().id());
        for copy in pending.iter() {
            if copy.stream != stream && copy.conflicts_with(usage) {
                on.wait_for(&copy.end)?;
            }
        }
        // Part of a failed copy may be in flight, with no event to wait for.
        let end = (submit().and_then(|()| on.record())).inspect_err(|_| _ = on.drain())?;
        pending.retain(|copy| match (usage, copy.usage) {
            (Usage::Write, _) => false,
            (Usage::Read, Usage::Write) => true,
            (Usage::Read, Usage::Read) => {
                copy.stream != stream && !copy.end.query(&on.current).unwrap_or(false)
            }
        });
        pending.push(Copy { stream, usage, end });
        self.is_busy.store(true, Ordering::Release);
        Ok(())
    }

    /// The end of the copy that is writing this memory, if there may be one.
    pub(crate) fn writer(&self) -> Result<Option<Arc<Event>>> {
        fork::refuse_child()?;
        let pending = self.pending();
        let writer = pending.iter().find(|copy| copy.usage == Usage::Write);
        Ok(writer.map(|copy| Arc::clone(&copy.end)))
    }

    /// Waits until the host may use the memory. A forked child never may, as it has no such pages.
    #[inline]
    pub(crate) fn settle(&self, usage: Usage) -> Result<()> {
        fork::refuse_child()?;
        if self.is_busy.load(Ordering::Acquire) {
            self.wait(usage)?;
        }
        Ok(())
    }

    /// [`Self::settle`] for callers that can't return an error. The GPU's next call reports it.
    pub(crate) fn try_settle(&self, usage: Usage) -> bool {
        let settled = self.settle(usage);
        (settled.map_err(|error| self.gpu.context.defer(error))).is_ok()
    }

    fn wait(&self, usage: Usage) -> Result<()> {
        // Not under the lock, which would stop other threads from queueing.
        let mut awaited = self.pending().clone();
        awaited.retain(|copy| copy.conflicts_with(usage));
        // All are waited for even if one fails, as each may still be using the memory.
        let waits = awaited.iter().map(|copy| copy.end.wait());
        waits.fold(Ok(()), Result::and)?;
        let mut pending = self.pending();
        pending.retain(|copy| !awaited.iter().any(|done| Arc::ptr_eq(&done.end, &copy.end)));
        self.is_busy.store(!pending.is_empty(), Ordering::Release);
        Ok(())
    }
}

impl Drop for Pinned {
    fn drop(&mut self) {
        let pending = self.pending.get_mut();
        let (pending, gpu) = (pending.unwrap_or_else(PoisonError::into_inner), self.gpu);
        gpu.release(|current| {
            let free = || {
                // SAFETY: it is not used again.
                unsafe { ManuallyDrop::drop(&mut self.memory) };
                Ok(())
            };
            let waited = pending.iter().try_for_each(|copy| copy.end.finish(current));
            // A wait for this GPU's context says nothing of a copy on another.
            if pending.iter().any(|copy| !ptr::eq(copy.end.gpu(), gpu)) {
                waited?;
            }
            current.free_after(waited, free)
        });
    }
}

/// Keeps someone else's memory page-locked until it is dropped.
pub(crate) struct Registration {
    gpu: &'static Gpu,
    address: usize,
}

impl Registration {
    /// # Safety
    ///
    /// `bytes` is writable host memory, not empty, which outlives the result and all work on it.
    pub(crate) unsafe fn new(gpu: &'static Gpu, bytes: Range<usize>) -> Result<Self> {
        let (_current, address, len) = (gpu.enter()?, bytes.start, bytes.len());
        let flags = sys::CU_MEMHOSTREGISTER_PORTABLE | sys::CU_MEMHOSTREGISTER_DEVICEMAP;
        // SAFETY: this function requires writable host memory that outlives the registration.
        let registered = unsafe { call!(cuMemHostRegister_v2(address as *mut _, len, flags)) };
        if let Err(failure) = registered {
            let cause = format_args!("{len} bytes can't be page-locked: {failure}");
            return Err(crate::Error::new(failure.kind(), cause));
        }
        Ok(Self { gpu, address })
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        // SAFETY: this undoes our own registration.
        self.gpu
            .release(|_| unsafe { call!(cuMemHostUnregister(self.address as *mut _)) });
    }
}
