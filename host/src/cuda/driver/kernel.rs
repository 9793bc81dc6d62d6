//! Compiled kernels, and launching them.

use std::ffi::{CStr, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use cust::sys::{CUfunction, CUjit_option, CUmodule};
use smallvec::SmallVec;

use super::gpu::Gpu;
use super::graph::Node;
use super::status::{Failure, Status, call};
use super::stream::{Entered, Stream};
use crate::error::{Error, Result};

/// Room for the compiler's errors. The driver cuts off the rest.
const LOG_BYTES: usize = 16 << 10;

/// A module with one entry point, on one GPU.
///
/// Dropping it waits for the streams that launched it, so don't do that under a busy lock.
pub(crate) struct Kernel {
    gpu: &'static Gpu,
    module: CUmodule,
    function: CUfunction,
    /// A stream that is in `launchers`, or null, to be read without the lock. It is only compared.
    latest: AtomicPtr<Stream>,
    launchers: Mutex<Launchers>,
}

/// The shape of a launch.
#[derive(Clone, Copy)]
pub(crate) struct Grid {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    /// Dynamic shared memory for each block.
    pub(crate) shared_bytes: u32,
}

/// The streams that launched a kernel. A cached kernel must not keep them alive.
#[derive(Default)]
struct Launchers {
    streams: Vec<Weak<Stream>>,
    /// Whether any were destroyed and struck off. Their work may still be running.
    some_gone: bool,
}

// SAFETY: the driver lets any thread use a module and its functions, and several at once.
unsafe impl Send for Kernel {}
// SAFETY: as above.
unsafe impl Sync for Kernel {}

impl Kernel {
    /// Compiles `ptx` for `on`'s GPU. A failure carries the compiler's log.
    pub(crate) fn load(on: &Entered<'_>, ptx: &CStr, entry: &CStr) -> Result<Self> {
        let gpu = on.stream().gpu();
        let mut log = vec![0; LOG_BYTES];
        let module = gpu.pool.making_room(&on.current, || compile(ptx, &mut log));
        let describe = |failure| load_error(entry, failure, &log);
        let mut kernel = Self {
            gpu,
            module: module.map_err(describe)?,
            function: ptr::null_mut(),
            latest: AtomicPtr::new(ptr::null_mut()),
            launchers: Mutex::default(),
        };
        let function = &raw mut kernel.function;
        // With lazy loading, this is when the code takes up device memory.
        // SAFETY: the module is live, the name ends in NUL, and `function` is a place for it.
        let find =
            || unsafe { call!(cuModuleGetFunction(function, kernel.module, entry.as_ptr())) };
        gpu.pool.making_room(&on.current, find).map_err(describe)?;
        Ok(kernel)
    }

    fn launchers(&self) -> MutexGuard<'_, Launchers> {
        self.launchers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn function(&self) -> CUfunction {
        self.function
    }

    pub(super) fn remember(&self, stream: &Arc<Stream>) {
        let address = Arc::as_ptr(stream);
        let Launchers { streams, some_gone } = &mut *self.launchers();
        // Before any stream is struck off, after which a new one could get its address.
        self.latest.store(address.cast_mut(), Ordering::Relaxed);
        if !streams.iter().any(|known| known.as_ptr() == address) {
            let before = streams.len();
            streams.retain(|known| known.strong_count() > 0);
            *some_gone |= streams.len() < before;
            streams.push(Arc::downgrade(stream));
        }
    }
}

fn compile(ptx: &CStr, log: &mut [u8]) -> Status<CUmodule> {
    let mut options = [
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
    ];
    // The size is passed in the place of a pointer.
    let mut values: [*mut c_void; 2] = [
        log.as_mut_ptr().cast(),
        ptr::without_provenance_mut(log.len()),
    ];
    let mut module = ptr::null_mut();
    // SAFETY: the text ends in NUL, each option has its value, and the log is as long as stated.
    unsafe {
        call!(cuModuleLoadDataEx(
            &raw mut module,
            ptx.as_ptr().cast(),
            options.len() as u32,
            options.as_mut_ptr(),
            values.as_mut_ptr(),
        ))
    }?;
    Ok(module)
}

fn load_error(entry: &CStr, failure: Failure, log: &[u8]) -> Error {
    let log = log.split(|&byte| byte == 0).next().unwrap_or_default();
    let log = String::from_utf8_lossy(log);
    let cause = format!("the kernel {entry:?} did not load: {failure}\n{log}");
    Error::new(failure.kind(), cause.trim_end())
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let launchers = self.launchers.get_mut();
        let Launchers { streams, some_gone } = launchers.unwrap_or_else(PoisonError::into_inner);
        self.gpu.release(|current| {
            // If a wait fails the module is leaked, since it may still be running.
            for stream in streams {
                match stream.upgrade() {
                    Some(stream) => stream.finish(current)?,
                    None => *some_gone = true,
                }
            }
            if *some_gone {
                current.synchronize()?;
            }
            // SAFETY: the module is ours, and every launch of it has finished.
            unsafe { call!(cuModuleUnload(self.module)) }
        });
    }
}

impl Entered<'_> {
    /// Launches a one-dimensional grid. With no blocks it does nothing.
    ///
    /// # Safety
    ///
    /// The kernel was loaded on this GPU. It has one parameter, passed by value and no longer than
    /// `args`, and it is sound with those bytes on this grid. Every buffer that it touches has been
    /// ordered on `self`.
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        kernel: &Arc<Kernel>,
        blocks: u32,
        threads: u32,
        args: &[u64],
    ) -> Result<()> {
        let grid = Grid {
            blocks: [blocks, 1, 1],
            threads: [threads, 1, 1],
            shared_bytes: 0,
        };
        // SAFETY: the caller's promise.
        unsafe { self.launch_grid(kernel, grid, &[bytemuck::cast_slice(args)]) }
    }

    /// Launches any grid, or while a graph is being recorded, adds it to that.
    ///
    /// # Safety
    ///
    /// As for [`Self::launch`], with the bytes of each parameter.
    #[inline]
    pub(crate) unsafe fn launch_grid(
        &self,
        kernel: &Arc<Kernel>,
        grid: Grid,
        parameters: &[&[u8]],
    ) -> Result<()> {
        let (
            stream,
            Grid {
                blocks, threads, ..
            },
        ) = (self.stream(), grid);
        debug_assert!(ptr::eq(stream.gpu(), kernel.gpu));
        if blocks.contains(&0) {
            return Ok(());
        }
        if self.is_recording() {
            let parameters = parameters.iter().map(|bytes| bytes.to_vec()).collect();
            self.record_node(Node::Launch(Arc::clone(kernel), grid, parameters));
            return Ok(());
        }
        if !ptr::eq(kernel.latest.load(Ordering::Relaxed), Arc::as_ptr(stream)) {
            kernel.remember(stream);
        }
        let start = |bytes: &&[u8]| bytes.as_ptr().cast_mut().cast::<c_void>();
        let mut parameters: SmallVec<[_; 16]> = parameters.iter().map(start).collect();
        // SAFETY: the caller's promise. The driver only reads the parameters, before it returns.
        unsafe {
            call!(cuLaunchKernel(
                kernel.function,
                blocks[0],
                blocks[1],
                blocks[2],
                threads[0],
                threads[1],
                threads[2],
                grid.shared_bytes,
                stream.handle,
                parameters.as_mut_ptr(),
                ptr::null_mut(),
            ))
        }?;
        Ok(())
    }
}
