//! Launches that may start before the stream's last kernel has been flushed, which NVIDIA calls
//! programmatic dependent launches. On an H100 each saves the host 0.5 µs, and the GPU 1 µs.

use std::ffi::{CStr, c_void};
use std::ptr;

use cust::sys::{CUfunction, CUgraph, CUgraphNode, CUresult, CUstream};

use super::startup;
use super::status::{Status, call, check_code};
use crate::plan::Blocks;

const OLDEST_CAPABILITY: (u32, u32) = (9, 0);
/// Graphs hold such dependencies from this release on: ours, and those that a stream's owner captures.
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

/// `CUgraphEdgeData`: from the programmatic port to the whole node, of the programmatic type.
static PROGRAMMATIC_EDGE: [u8; 8] = [1, 0, 1, 0, 0, 0, 0, 0];

type AddDependencies =
    unsafe extern "system" fn(CUgraph, &CUgraphNode, &CUgraphNode, &[u8; 8], usize) -> u32;

/// The driver's functions for this, which are newer than `cust`.
#[derive(Clone, Copy)]
pub(crate) struct EarlyLaunch {
    launch: LaunchKernelEx,
    add_dependencies: AddDependencies,
}

/// # Safety
/// `F` is a pointer to that function, as it is in [`OLDEST_CUDA`].
pub(super) unsafe fn look_up<F>(name: &CStr) -> Status<Option<F>> {
    /// `CU_GET_PROC_ADDRESS_LEGACY_STREAM`: a null stream means what it does in our other calls.
    const LEGACY_STREAM: u64 = 1;
    let (mut function, version) = (None, 1000 * OLDEST_CUDA.0 + 10 * OLDEST_CUDA.1);
    let place = (&raw mut function).cast();
    // SAFETY: the name ends in NUL, and `place` is for a pointer.
    match unsafe {
        call!(cuGetProcAddress(
            name.as_ptr(),
            place,
            version,
            LEGACY_STREAM
        ))
    } {
        // A library that stands in for the driver may lack it.
        Err(failure) if failure.code == CUresult::CUDA_ERROR_NOT_FOUND as u32 => Ok(None),
        found => found.map(|()| function),
    }
}

impl EarlyLaunch {
    /// `None` if the GPU or its driver is too old.
    pub(super) fn find(capability: (u32, u32)) -> Status<Option<Self>> {
        if capability < OLDEST_CAPABILITY || startup::version()? < OLDEST_CUDA {
            return Ok(None);
        }
        // SAFETY: the fields have the types of these functions.
        let both =
            unsafe { look_up(c"cuLaunchKernelEx")?.zip(look_up(c"cuGraphAddDependencies")?) };
        Ok(both.map(|(launch, add_dependencies)| Self {
            launch,
            add_dependencies,
        }))
    }

    /// Orders the node `next` after `last`, as [`Self::start`] would.
    ///
    /// # Safety
    /// Both are kernel nodes of `graph`, and `next` waits as that requires.
    pub(super) unsafe fn chain(
        self,
        graph: CUgraph,
        last: CUgraphNode,
        next: CUgraphNode,
    ) -> Status {
        // SAFETY: this function requires two kernel nodes of `graph`, and one edge has one
        // description.
        let code = unsafe { (self.add_dependencies)(graph, &last, &next, &PROGRAMMATIC_EDGE, 1) };
        check_code("cuGraphAddDependencies", code)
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
        // SAFETY: this function requires the arguments of a valid launch, and `config` outlives the
        // call.
        let code = unsafe { (self.launch)(&config, function, parameters, ptr::null_mut()) };
        check_code("cuLaunchKernelEx", code)
    }
}
