//! The ring of page-locked chunks through which pageable memory reaches a GPU.

use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::context::Priority;
use super::gpu::{Gpu, PerGpu};
use super::host_memory::HostMemory;
use super::stream::Stream;
use crate::Result;
use crate::plan::{SLOT_BYTES, SLOTS};

#[derive(Default)]
struct StagingRing {
    stock: Mutex<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    idle: Vec<Parts>,
    /// Idle, lent, or being made.
    count: usize,
}

struct Parts {
    stream: Arc<Stream>,
    memory: HostMemory,
}

impl StagingRing {
    fn stock(&self) -> MutexGuard<'_, Stock> {
        self.stock.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn of(gpu: &Gpu) -> &'static Self {
        static RINGS: PerGpu<StagingRing> = PerGpu::new();
        RINGS.get_or_make(gpu, Self::default)
    }
}

/// The page-locked bytes of `gpu`'s slots. Not for a forked child.
pub(crate) fn staging_bytes(gpu: &Gpu) -> usize {
    StagingRing::of(gpu).stock().count * SLOT_BYTES
}

/// Frees the slots of `gpu` that are not in use. Not for a forked child.
pub(crate) fn trim_staging(gpu: &Gpu) {
    let ring = StagingRing::of(gpu);
    let mut stock = ring.stock();
    let idle = std::mem::take(&mut stock.idle);
    stock.count -= idle.len();
    drop(stock);
    ring.returned.notify_all();
}

/// A chunk of page-locked memory, and a stream for the work on it. Dropping it waits for that work.
pub(crate) struct StagingSlot {
    gpu: &'static Gpu,
    ring: &'static StagingRing,
    /// `None` only while it is being made or dropped.
    parts: Option<Parts>,
    is_busy: bool,
}

impl StagingSlot {
    /// Waits for a slot if all are in use. A thread that holds one must not, or all could be waiting.
    pub(crate) fn take(gpu: &'static Gpu) -> Result<Self> {
        // This fails in a forked child, which must not touch the lock.
        let _current = gpu.enter()?;
        let is_exhausted = |stock: &mut Stock| stock.idle.is_empty() && stock.count == SLOTS;
        let ring = StagingRing::of(gpu);
        let stock = ring.returned.wait_while(ring.stock(), is_exhausted);
        Self::from_stock(gpu, ring, stock.unwrap_or_else(PoisonError::into_inner))
    }

    /// A second slot, if there is one available without waiting.
    pub(crate) fn another(&self) -> Result<Option<Self>> {
        let stock = self.ring.stock();
        let is_available = !stock.idle.is_empty() || stock.count < SLOTS;
        (is_available.then(|| Self::from_stock(self.gpu, self.ring, stock))).transpose()
    }

    fn from_stock(
        gpu: &'static Gpu,
        ring: &'static StagingRing,
        mut stock: MutexGuard<'_, Stock>,
    ) -> Result<Self> {
        let parts = stock.idle.pop();
        stock.count += usize::from(parts.is_none());
        drop(stock);
        let mut slot = Self {
            gpu,
            ring,
            parts,
            is_busy: false,
        };
        if slot.parts.is_none() {
            slot.parts = Some(Parts {
                // Or each chunk would wait for the end of whatever kernel is running.
                stream: Stream::new(gpu, Priority::Urgent)?,
                memory: HostMemory::new(&gpu.context, SLOT_BYTES)?,
            });
        }
        Ok(slot)
    }

    fn parts(&self) -> &Parts {
        self.parts.as_ref().expect("a slot has its parts")
    }

    /// Where its memory is, for the host and for the GPU.
    pub(crate) fn address(&self) -> usize {
        self.parts().memory.address()
    }

    /// Its stream, to submit work to.
    pub(crate) fn start(&mut self) -> &Arc<Stream> {
        self.is_busy = true;
        &self.parts().stream
    }

    /// Waits for its work.
    pub(crate) fn finish(&mut self) -> Result<()> {
        self.parts().stream.enter()?.finish_own_work()?;
        self.is_busy = false;
        Ok(())
    }
}

impl Drop for StagingSlot {
    fn drop(&mut self) {
        if let Some(parts) = self.parts.as_ref().filter(|_| self.is_busy) {
            // SAFETY: a slot's stream is never retired.
            self.gpu
                .release(|current| unsafe { current.drain(parts.stream.handle) });
            parts.stream.take_users_code();
        }
        let mut stock = self.ring.stock();
        match self.parts.take() {
            Some(parts) => stock.idle.push(parts),
            None => stock.count -= 1,
        }
        self.ring.returned.notify_one();
    }
}
