//! A copy between the host and a GPU.

/// The size of a staging slot, the page-locked memory through which pageable memory reaches a GPU.
pub(crate) const SLOT_BYTES: usize = 2 << 20;
/// The most slots of a GPU, however many threads want one. They are made on demand.
pub(crate) const SLOTS: usize = 32;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Upload,
    Download,
}

/// Rows of bytes on the host and their counterparts on the device. A copy leaves the bytes between
/// them alone.
#[derive(Clone, Copy)]
pub(crate) struct Rows {
    pub(crate) host: usize,
    pub(crate) host_pitch: usize,
    pub(crate) device: u64,
    pub(crate) device_pitch: usize,
    pub(crate) row_bytes: usize,
    pub(crate) count: usize,
}

impl Rows {
    pub(crate) fn one(host: usize, device: u64, bytes: usize) -> Self {
        Self {
            host,
            host_pitch: bytes,
            device,
            device_pitch: bytes,
            row_bytes: bytes,
            count: 1,
        }
    }
}
