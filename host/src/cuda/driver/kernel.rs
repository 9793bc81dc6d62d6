//! Compiled kernels, and the streams that must finish before one is unloaded.

use std::ffi::{CStr, c_void};
use std::fmt::Display;
use std::sync::atomic::{AtomicPtr, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::{mem, ptr};

use cust::sys::{CUfunction, CUfunction_attribute, CUjit_option, CUmodule, CUresult};

use super::early_launch::EarlyLaunch;
use super::frees::FreeingStream;
use super::gpu::Gpu;
use super::mailbox;
use super::status::{Failure, Status, call};
use super::stream::{Entered, Stream};
use crate::error::{Error, Result, fail};

/// Room for the compiler's errors. The driver cuts off the rest.
const LOG_BYTES: usize = 16 << 10;

/// A module on one GPU.
pub(crate) struct Code {
    gpu: &'static Gpu,
    module: CUmodule,
    /// Whether it has a mailbox.
    may_panic: bool,
}

/// An entry point of a module.
///
/// Dropping it waits for the streams that launched it, so don't do that under a busy lock.
pub(crate) struct Kernel {
    pub(super) gpu: &'static Gpu,
    code: Arc<Code>,
    function: CUfunction,
    pub(super) early_launch: Option<EarlyLaunch>,
    /// A stream that is in `launchers`, or null, to be read without the lock. It is only compared.
    latest: AtomicPtr<Stream>,
    launchers: Mutex<Launchers>,
}

/// The streams that launched a kernel. A cached kernel must not keep them alive.
#[derive(Default)]
struct Launchers {
    streams: Vec<Weak<Stream>>,
    /// Whether any were destroyed and removed. Their work may still be running.
    some_gone: bool,
}

// SAFETY: the driver lets any thread use a module and its functions, and several at once.
unsafe impl Send for Kernel {}
// SAFETY: the driver lets several threads launch a function at once, and the launchers are locked.
unsafe impl Sync for Kernel {}
// SAFETY: the driver lets any thread use and unload a module.
unsafe impl Send for Code {}
// SAFETY: the driver lets several threads look up a module's functions at once.
unsafe impl Sync for Code {}

impl Code {
    /// Compiles `ptx` for `on`'s GPU. A failure names it as `what`, and carries the compiler's log.
    pub(crate) fn load(on: &Entered<'_>, ptx: &CStr, what: impl Display) -> Result<Arc<Self>> {
        let gpu = on.stream().gpu();
        let mut log = vec![0; LOG_BYTES];
        let module = gpu.pool.making_room(&on.current, || compile(ptx, &mut log));
        let module = module.map_err(|failure| {
            let (target, card) = (target_of(ptx), gpu.name());
            load_error(
                format_args!("on {card}, {what} for {target}"),
                failure,
                &log,
            )
        })?;
        let may_panic = ptx
            .to_string_lossy()
            .contains(&*mailbox::SYMBOL.to_string_lossy());
        let code = Arc::new(Self {
            gpu,
            module,
            may_panic,
        });
        if may_panic {
            gpu.mailbox
                .connect(&on.current, &gpu.context, &gpu.pool, module)?;
        }
        Ok(code)
    }
}

impl Drop for Code {
    fn drop(&mut self) {
        // SAFETY: the module is ours. Each of its kernels has waited for its launches, or else
        // leaked its share of it.
        self.gpu
            .release(|_| unsafe { call!(cuModuleUnload(self.module)) });
    }
}

impl Kernel {
    /// Compiles `ptx`, of which `entry` is the one kernel. A failure carries the compiler's log.
    pub(crate) fn load(on: &Entered<'_>, ptx: &CStr, entry: &CStr) -> Result<Self> {
        Self::of(
            on,
            Code::load(on, ptx, format_args!("the kernel {entry:?}"))?,
            entry,
        )
    }

    /// One of the kernels of `code`, which is on `on`'s GPU.
    pub(crate) fn of(on: &Entered<'_>, code: Arc<Code>, entry: &CStr) -> Result<Self> {
        let (gpu, mut function) = (code.gpu, ptr::null_mut());
        // With lazy loading, this is when the code takes up device memory.
        // SAFETY: the module is live, the name ends in NUL, and `function` is a place for it.
        let find = || unsafe {
            call!(cuModuleGetFunction(
                &raw mut function,
                code.module,
                entry.as_ptr()
            ))
        };
        let found = gpu.pool.making_room(&on.current, find);
        found.map_err(|failure| load_error(format_args!("the kernel {entry:?}"), failure, &[]))?;
        Ok(Self {
            gpu,
            code,
            function,
            early_launch: None,
            latest: AtomicPtr::new(ptr::null_mut()),
            launchers: Mutex::default(),
        })
    }

    /// Lets it start before the kernel ahead of it is quite done, where the GPU can do that.
    ///
    /// # Safety
    /// On such a GPU, each of its threads runs `griddepcontrol.wait` before it uses memory.
    pub(crate) unsafe fn starting_early(mut self) -> Self {
        self.early_launch = self.gpu.early_launch;
        self
    }

    /// Lets its blocks have all the dynamic shared memory that the GPU allows, and not only 48 KiB.
    /// It must have no static shared memory.
    pub(crate) fn allow_all_shared_memory(&self, on: &Entered<'_>) -> Result<()> {
        Ok(self.set_shared_limit(on, self.gpu.multiprocessors.shared_bytes as u32)?)
    }

    fn set_shared_limit(&self, _: &Entered<'_>, bytes: u32) -> Status {
        let attribute = CUfunction_attribute::CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function is live, and its context is current.
        unsafe { call!(cuFuncSetAttribute(self.function, attribute, bytes as i32)) }
    }

    /// Lets its blocks have up to `bytes` of dynamic shared memory, beside their static arrays.
    pub(crate) fn allow_shared_memory(&self, on: &Entered<'_>, bytes: u32) -> Result<()> {
        match self.set_shared_limit(on, bytes) {
            Err(failure) if failure.code == CUresult::CUDA_ERROR_INVALID_VALUE as u32 => fail!(
                TooLarge,
                "{bytes} bytes of shared memory and the kernel's own arrays are past the limit of {} on {} ({failure})",
                self.gpu.multiprocessors.shared_bytes,
                self.gpu.name()
            ),
            other => Ok(other?),
        }
    }

    fn launchers(&self) -> MutexGuard<'_, Launchers> {
        self.launchers
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub(super) fn may_panic(&self) -> bool {
        self.code.may_panic
    }

    #[inline]
    pub(super) fn function(&self) -> CUfunction {
        self.function
    }

    /// Notes that `stream` launches it.
    #[inline]
    pub(super) fn remember(&self, stream: &Arc<Stream>) {
        if !ptr::eq(self.latest.load(Ordering::Relaxed), Arc::as_ptr(stream)) {
            self.add_launcher(stream);
        }
    }

    fn add_launcher(&self, stream: &Arc<Stream>) {
        let address = Arc::as_ptr(stream);
        let Launchers { streams, some_gone } = &mut *self.launchers();
        // Before any stream is removed, after which a new one could get its address.
        self.latest.store(address.cast_mut(), Ordering::Relaxed);
        if !streams.iter().any(|known| known.as_ptr() == address) {
            let before = streams.len();
            streams.retain(|known| known.strong_count() > 0);
            *some_gone |= streams.len() < before;
            streams.push(Arc::downgrade(stream));
        }
    }
}

fn target_of(ptx: &CStr) -> String {
    let text = ptx.to_string_lossy();
    let mut lines = text.lines();
    let target = lines.find_map(|line| line.trim_start().strip_prefix(".target"));
    let target = target.and_then(|rest| rest.split_whitespace().next());
    target
        .unwrap_or("no target")
        .trim_end_matches(',')
        .to_owned()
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

fn load_error(what: impl Display, failure: Failure, log: &[u8]) -> Error {
    let log = log.split(|&byte| byte == 0).next().unwrap_or_default();
    let log = String::from_utf8_lossy(log);
    let cause = format!("{what} did not load: {failure}\n{log}");
    Error::new(failure.kind(), cause.trim_end())
}

impl Drop for Kernel {
    fn drop(&mut self) {
        let launchers = self.launchers.get_mut();
        let Launchers { streams, some_gone } = launchers.unwrap_or_else(PoisonError::into_inner);
        // If no wait succeeds the module is leaked, since it may still be running.
        let mut share = mem::ManuallyDrop::new(Some(Arc::clone(&self.code)));
        self.gpu.release(|current| {
            let live: Option<Vec<_>> = streams.iter().map(Weak::upgrade).collect();
            let waited = match live.filter(|_| !*some_gone) {
                Some(live) => live.iter().try_for_each(|stream| stream.finish(current)),
                None => current.synchronize(),
            };
            current.free_after(waited, || {
                *share = None;
                Ok(())
            })
        });
    }
}
