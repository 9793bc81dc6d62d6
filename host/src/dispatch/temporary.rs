//! Memory for values that one pass hands to the next.

use std::sync::Arc;

use ironwarp_kernels::scalar::DType;

use super::output::Output;
use super::{capture, transfer};
use crate::Result;
use crate::memory::device::Device;
use crate::memory::storage::{Storage, Strided};
use crate::plan::Source;
use crate::plan::layout::Layout;

/// Room for some elements. A graph that is being captured keeps it for its replays.
pub(crate) struct Temporary {
    storage: Arc<Storage>,
    dtype: DType,
    room: usize,
}

impl Temporary {
    pub(crate) fn new(device: &Device, layout: &Layout, dtype: DType) -> Result<Self> {
        let storage = Arc::new(Storage::new(device, layout, dtype, false)?);
        capture::adopt(&storage);
        Ok(Self {
            storage,
            dtype,
            room: layout.len(),
        })
    }

    /// The elements of a packed layout, which `write` must fill unless it fails.
    pub(crate) fn written_by(
        &mut self,
        layout: Layout,
        write: impl FnOnce(Output<'_>) -> Result<()>,
    ) -> Result<Strided<'_>> {
        assert!(layout.is_contiguous() && layout.len() <= self.room);
        let view = Strided::of(&self.storage, Source::Memory(self.dtype), layout);
        // SAFETY: the elements are distinct and fit the storage, which is borrowed exclusively.
        write(unsafe { Output::new(&view) })?;
        Ok(view)
    }

    /// A packed copy of `from`, which may be on any device.
    pub(crate) fn copy_of(&mut self, from: &Strided<'_>) -> Result<Strided<'_>> {
        let layout = Layout::packed(from.layout.shape())?;
        self.written_by(layout, |out| transfer::copy(from, out))
    }

    pub(crate) fn into_storage(self) -> Arc<Storage> {
        self.storage
    }
}
