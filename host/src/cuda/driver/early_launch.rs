//! Launches that may start before the stream's last kernel has been flushed, which NVIDIA calls
//! programmatic dependent launches. On an H100 each saves the host 0.5 µs, and the GPU 1 µs.

use std::ffi::c_void;
use std::ptr;

use cust::sys::{CUfunction, CUresult, CUstream};

use super::startup;
use super::status::{Status, call, check_code};
use crate::plan::Blocks;

const OLDEST_CAPABILITY: (u32, u32) = (9, 0);
/// A stream's owner may be capturing it, and graphs hold such dependencies from this release on.
const OLDEST_CUDA: (i32, i32) = (12, 3);

/// `CUlaunchAttribute`.
#[repr(C)]
struct Attribute {
    id: u32,
    value: [u64; 8],
}

static MAY_START_EARLY: Attribute = Attribute {
    // `CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION`.
    id: 6,
    value: [1, 0, 0, 0, 0, 0, 0, 0],
};

/// `CUlaunchConfig`.
#[repr(C)]
struct Config {
    blocks: [u32; 3],
    threads: [u32; 3],
    shared_bytes: u32,
    stream: CUstream,
    attributes: *const Attribute,
    attribute_count: u32,
}

type LaunchKernelEx =
    unsafe extern "system" fn(&Config, CUfunction, *mut *mut c_void, *mut *mut c_void) -> u32;

/// `cuLaunchKernelEx`, which is newer than `cust`.
#[derive(Clone, Copy)]
pub(crate) struct EarlyLaunch(LaunchKernelEx);

impl EarlyLaunch {
    /// `None` if the GPU or its driver is too old.
    pub(super) fn find(capability: (u32, u32)) -> Status<Option<Self>> {
        /// `CU_GET_PROC_ADDRESS_LEGACY_STREAM`: a null stream means what it does in our other calls.
        const LEGACY_STREAM: u64 = 1;
        const SIGNATURE_OF_CUDA: i32 = 12_000;
        if capability < OLDEST_CAPABILITY || startup::version()? < OLDEST_CUDA {
            return Ok(None);
        }
        let mut function: Option<LaunchKernelEx> = None;
        // SAFETY: the name ends in NUL, and `function` is a place for a pointer of that signature.
        let found = unsafe {
            call!(cuGetProcAddress(
                c"cuLaunchKernelEx".as_ptr(),
                (&raw mut function).cast(),
                SIGNATURE_OF_CUDA,
                LEGACY_STREAM,
            ))
        };
        match found {
            // A library that stands in for the driver may lack either function.
            Err(failure) if failure.code == CUresult::CUDA_ERROR_NOT_FOUND as u32 => Ok(None),
            found => found.map(|()| function.map(Self)),
        }
    }

    /// # Safety
    /// As for `cuLaunchKernel`, and each thread runs `griddepcontrol.wait` before it uses memory.
    #[inline]
    pub(super) unsafe fn start(
        self,
        function: CUfunction,
        grid: Blocks,
        stream: CUstream,
        parameters: *mut *mut c_void,
    ) -> Status {
        let config = Config {
            blocks: grid.blocks,
            threads: grid.threads,
            shared_bytes: grid.shared_bytes,
            stream,
            attributes: &raw const MAY_START_EARLY,
            attribute_count: 1,
        };
        // SAFETY: the caller's promise.
        let code = unsafe { self.0(&config, function, parameters, ptr::null_mut()) };
        check_code("cuLaunchKernelEx", code)
    }
}
