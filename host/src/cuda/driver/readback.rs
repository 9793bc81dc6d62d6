//! One value that kernels write straight to the host, which saves an allocation and a copy.

use std::mem::ManuallyDrop;
use std::ptr;
use std::sync::Arc;

use super::event::Event;
use super::host_memory::HostMemory;
use super::stream::Stream;
use crate::Result;

/// That of the widest element.
const CELL_BYTES: usize = 8;

impl Stream {
    /// Gives `queue` a place that holds the default value, waits for the work that it queues on this
    /// stream, and gives what is then there. If it gives an event, the place is written by then, and the
    /// wait ends there.
    #[inline]
    pub(crate) fn read_back<T: Copy + Default>(
        self: &Arc<Self>,
        queue: impl FnOnce(*mut T) -> Result<Option<Arc<Event>>>,
    ) -> Result<T> {
        const { assert!(size_of::<T>() <= CELL_BYTES) };
        let (on, gpu) = (self.enter()?, self.gpu());
        let idle = gpu.cells.idle().pop();
        let cell = idle.map_or_else(|| HostMemory::new(&gpu.context, CELL_BYTES), Ok)?;
        // It is leaked unless the work is known to have ended.
        let cell = ManuallyDrop::new(cell);
        let place = ptr::with_exposed_provenance_mut::<T>(cell.address());
        // SAFETY: the cell is large enough and aligned, and no work uses it.
        unsafe { place.write(T::default()) };
        let finished =
            queue(place).and_then(|end| end.map_or_else(|| on.finish(), |end| end.wait()));
        // SAFETY: the work on the cell has ended.
        let value = finished.map(|()| unsafe { place.read() });
        if value.is_ok() || gpu.outwait(Some(self)) {
            gpu.cells.idle().push(ManuallyDrop::into_inner(cell));
        }
        value
    }
}
