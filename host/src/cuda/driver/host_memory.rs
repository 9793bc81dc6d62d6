//! Page-locked host memory, which copy engines and kernels reach directly.

use std::ops::Range;
use std::ptr;

use cust::sys;

use super::gpu::Gpu;
use super::status::{OUT_OF_MEMORY, call};
use crate::error::{Result, fail};

/// Uninitialised, page-locked memory. It has the same address on the host and on every GPU.
///
/// Its owner sees to it that no work uses it when it is dropped.
pub(crate) struct HostMemory {
    gpu: &'static Gpu,
    address: usize,
}

impl HostMemory {
    /// `bytes` is not 0. The address is a multiple of 256.
    pub(crate) fn new(gpu: &'static Gpu, bytes: usize) -> Result<Self> {
        let (_current, mut start) = (gpu.enter()?, ptr::null_mut());
        let flags = sys::CU_MEMHOSTALLOC_PORTABLE | sys::CU_MEMHOSTALLOC_DEVICEMAP;
        // SAFETY: `start` is a place for the address.
        match unsafe { call!(cuMemHostAlloc(&raw mut start, bytes, flags)) } {
            Err(failure) if failure.code == OUT_OF_MEMORY => fail!(
                OutOfMemory,
                "out of page-locked memory on the host for {bytes} bytes ({failure})"
            ),
            result => result?,
        }
        let address = start.expose_provenance();
        Ok(Self { gpu, address })
    }

    #[inline]
    pub(crate) fn address(&self) -> usize {
        self.address
    }

    pub(super) fn gpu(&self) -> &'static Gpu {
        self.gpu
    }
}

impl Drop for HostMemory {
    fn drop(&mut self) {
        // SAFETY: the memory is ours, and no longer in use.
        self.gpu
            .release(|_| unsafe { call!(cuMemFreeHost(self.address as *mut _)) });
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
        // SAFETY: the caller's promise.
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
