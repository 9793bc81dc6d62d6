//! Finds or compiles the kernel of a launch, and starts it.

use std::ffi::CString;
use std::sync::Arc;

use ironwarp_kernels::ops::THREADS;
use smallvec::SmallVec;

use crate::Result;
use crate::cuda::codegen::{Arg, ENTRY, Header, Joiner, MAX_PARAMETERS, Ptx};
use crate::cuda::driver::{Entered, Kernel, Target};
use crate::error::fail;
use crate::plan::{Blocks, Usage};
use crate::sys::cache::{Cache, Key};

/// A kernel takes some tens of kilobytes on the device and in the driver.
const CACHED_KERNELS: usize = 1024;
const MAX_BLOCKS: u64 = i32::MAX as u64;

static KERNELS: Cache<Kernel> = Cache::new(CACHED_KERNELS);

/// One start of a joined kernel, as plain data.
pub(in crate::cuda) trait Launch {
    /// Adds all that [`Self::join`] and the names of the arguments depend on.
    fn describe(&self, key: &mut Key);
    /// Lists the kernel's arguments.
    fn arguments(&self, argument: &mut impl FnMut(Arg, u64));
    /// Joins the kernel's body.
    fn join(&self, joiner: &mut impl Joiner);
    /// The blocks, their threads, and the dynamic shared memory of each.
    fn grid(&self) -> Result<Blocks>;

    #[cfg(test)]
    fn key(&self) -> u64
    where
        Self: Sized,
    {
        let mut arguments = 0;
        self.arguments(&mut |_, _| arguments += 1);
        std::hash::Hasher::finish(&key(self, arguments))
    }

    /// The whole module.
    #[cfg(test)]
    fn source(&self) -> String {
        self.joined().finish()
    }

    fn joined(&self) -> Ptx {
        let mut names = Vec::new();
        self.arguments(&mut |name, _| names.push(name));
        let mut ptx = Ptx::new(&names);
        self.join(&mut ptx);
        ptx
    }
}

/// `blocks` in a row, each of [`THREADS`] threads.
#[inline]
pub(in crate::cuda) fn linear_grid(blocks: u64) -> Result<Blocks> {
    if blocks > MAX_BLOCKS {
        fail!(
            TooLarge,
            "the work needs {blocks} blocks, past the GPU's limit of {MAX_BLOCKS}"
        );
    }
    Ok(Blocks {
        blocks: [blocks as u32, 1, 1],
        threads: [THREADS, 1, 1],
        shared_bytes: 0,
    })
}

pub(in crate::cuda) type Arguments = SmallVec<[u64; 64]>;

/// What tells a launch's kernel from any other.
fn key(launch: &impl Launch, arguments: usize) -> Key {
    let mut key = Key::default();
    // Their number fixes how they are passed, whether or not the kernel reads them all.
    key.add(arguments);
    launch.describe(&mut key);
    key
}

/// The kernel of a launch that has this many arguments.
pub(in crate::cuda) fn kernel(
    on: &Entered<'_>,
    launch: &impl Launch,
    arguments: usize,
) -> Result<Arc<Kernel>> {
    let mut key = key(launch, arguments);
    key.add(on.stream().gpu().ordinal());
    KERNELS.get_or_make(&key, || {
        let mut ptx = launch.joined();
        ptx.check()?;
        if on.stream().gpu().multiprocessors.target > Target::Sm70 {
            ptx.raise_target(Header::AMPERE);
        }
        if on.stream().gpu().can_start_early() {
            ptx.wait_for_earlier_kernels();
        }
        let has_dynamic_shared_memory = ptx.has_dynamic_shared_memory();
        let source = CString::new(ptx.finish()).expect("templates hold no NUL");
        let kernel = Kernel::load(on, &source, ENTRY)?;
        if has_dynamic_shared_memory {
            kernel.allow_all_shared_memory(on)?;
        }
        // SAFETY: it waits wherever it can start early.
        Ok(unsafe { kernel.starting_early() })
    })
}

/// # Safety
/// The memory that the launch touches stays valid until the stream has run it.
pub(in crate::cuda) unsafe fn start(on: &Entered<'_>, launch: &impl Launch) -> Result<()> {
    let mut arguments = Arguments::new();
    launch.arguments(&mut |_, value| arguments.push(value));
    // SAFETY: the kernel is that of these arguments, and the memory that they name outlasts it.
    unsafe {
        start_kernel(
            on,
            &kernel(on, launch, arguments.len())?,
            launch.grid()?,
            &arguments,
        )
    }
}

/// # Safety
/// As for [`start`], of a launch with this kernel, grid and arguments.
#[inline]
pub(in crate::cuda) unsafe fn start_kernel(
    on: &Entered<'_>,
    kernel: &Arc<Kernel>,
    grid: Blocks,
    arguments: &[u64],
) -> Result<()> {
    if arguments.len() <= MAX_PARAMETERS {
        // SAFETY: the kernel takes these arguments on this grid, and their memory outlasts it.
        return unsafe { on.launch_grid(kernel, grid, &[bytemuck::cast_slice(arguments)]) };
    }
    let table = crate::cuda::new_buffer(on, size_of_val(arguments))?;
    table.order(on, Usage::Write)?;
    // SAFETY: the table has room for the arguments, and is freed in stream order. A kernel with this
    // many takes their address, and their memory outlasts it.
    unsafe {
        on.upload(table.address(), bytemuck::cast_slice(arguments))?;
        on.launch_grid(kernel, grid, &[&table.address().to_ne_bytes()])?;
    }
    table.release_after_use();
    Ok(())
}
