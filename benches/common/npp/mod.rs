//! NPP over ironwarp's images, on its stream. Calls need the GPU's context to be current.

mod arguments;
mod memory;
mod pointwise;
mod sampling;

use std::cell::RefCell;
use std::collections::HashMap;
use std::ffi::{c_int, c_uint, c_void};

use anyhow::{Context as _, Result};

pub use arguments::{Arguments, Plane, format_of};
pub use memory::NppImage;
pub use sampling::gaussian_sigma;

use super::driver::{Attribute, Gpu, Handle};
use super::library::{Loaded, succeeded};

const VERSIONS: &[u32] = &[13, 12];
/// The others need the first, and the linker may not know the folder that holds it.
const LIBRARIES: [&str; 11] = [
    "nppc", "nppial", "nppicc", "nppidei", "nppif", "nppig", "nppim", "nppist", "nppisu", "nppitc",
    "npps",
];
const STREAM_NON_BLOCKING: c_uint = 1;

/// `NppStreamContext`.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct Context {
    stream: Handle,
    device: c_int,
    multiprocessors: c_int,
    threads_per_multiprocessor: c_int,
    threads_per_block: c_int,
    shared_memory_per_block: usize,
    capability_major: c_int,
    capability_minor: c_int,
    stream_flags: c_uint,
    reserved: c_int,
}

pub struct Npp {
    libraries: Vec<Loaded>,
    /// A search of the libraries takes as long as a small kernel, and would count against NPP.
    found: RefCell<HashMap<String, *const c_void>>,
    context: Context,
}

impl Npp {
    pub fn open(gpu: &Gpu) -> Result<Self> {
        let libraries = LIBRARIES.iter().map(|name| Loaded::open(name, VERSIONS));
        Ok(Self {
            libraries: libraries.collect::<Result<_>>()?,
            found: RefCell::default(),
            context: Context {
                stream: gpu.stream,
                device: Gpu::ORDINAL,
                multiprocessors: gpu.attribute(Attribute::MultiprocessorCount)?,
                threads_per_multiprocessor: gpu
                    .attribute(Attribute::MaxThreadsPerMultiprocessor)?,
                threads_per_block: gpu.attribute(Attribute::MaxThreadsPerBlock)?,
                shared_memory_per_block: gpu.attribute(Attribute::MaxSharedMemoryPerBlock)?
                    as usize,
                capability_major: gpu.attribute(Attribute::ComputeCapabilityMajor)?,
                capability_minor: gpu.attribute(Attribute::ComputeCapabilityMinor)?,
                stream_flags: STREAM_NON_BLOCKING,
                reserved: 0,
            },
        })
    }

    fn address(&self, name: &str) -> Result<*const c_void> {
        if let Some(&address) = self.found.borrow().get(name) {
            return Ok(address);
        }
        // SAFETY: any function's address is a pointer.
        let address =
            (self.libraries.iter()).find_map(|library| unsafe { library.function(name) }.ok());
        let address = address.with_context(|| format!("{name} is missing"))?;
        self.found.borrow_mut().insert(name.to_owned(), address);
        Ok(address)
    }

    /// Calls the function `name` with a tuple of `arguments`, and then the stream's context.
    ///
    /// # Safety
    /// They have the types in NPP's header and keep its rules. The memory that they point to is
    /// freed in the stream's order, as ironwarp's is.
    pub unsafe fn call(&self, name: &str, arguments: impl Arguments) -> Result<()> {
        // SAFETY: the address is that of `name`, which takes a context last. `call` requires that
        // the other arguments match its declaration.
        succeeded(name, unsafe {
            arguments.pass(self.address(name)?, self.context)
        })
    }
}
