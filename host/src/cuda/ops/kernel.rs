//! A user's module on each GPU that has run it.

use std::ffi::CString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::cuda::driver::{Code, Entered, Kernel, note_user_kernel};
use crate::plan::Blocks;
use crate::{Error, Result};

#[derive(Default)]
struct OnGpu {
    code: Option<Arc<Code>>,
    /// Each with the most dynamic shared memory that it has been allowed.
    kernels: FxHashMap<Arc<str>, (Arc<Kernel>, u32)>,
}

/// By the GPU's ordinal. A GPU has one copy of the code, so that kernels share their statics.
pub(crate) struct Loaded(Mutex<FxHashMap<usize, OnGpu>>);

fn with_nul(text: &str) -> CString {
    CString::new(text).expect("a module with a NUL is refused when it is read")
}

fn did_not_start(name: &str, error: &Error) -> Error {
    let cause = format_args!("the kernel {name} did not start: {error}");
    Error::new(error.kind(), cause)
}

impl OnGpu {
    fn code(&mut self, on: &Entered<'_>, ptx: &str) -> Result<Arc<Code>> {
        if let Some(code) = &self.code {
            return Ok(Arc::clone(code));
        }
        let code = Code::load(on, &with_nul(ptx), "the module")?;
        Ok(Arc::clone(self.code.insert(code)))
    }
}

impl Loaded {
    pub(crate) const fn new() -> Self {
        Self(Mutex::new(FxHashMap::with_hasher(FxBuildHasher)))
    }

    fn lock(&self) -> MutexGuard<'_, FxHashMap<usize, OnGpu>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn load(&self, on: &Entered<'_>, ptx: &str) -> Result<()> {
        let mut gpus = self.lock();
        let here = gpus.entry(on.stream().gpu().ordinal()).or_default();
        here.code(on, ptx).map(drop)
    }

    #[inline]
    fn kernel(
        &self,
        on: &Entered<'_>,
        ptx: &str,
        name: &Arc<str>,
        shared_bytes: u32,
    ) -> Result<Arc<Kernel>> {
        let mut gpus = self.lock();
        let here = gpus.entry(on.stream().gpu().ordinal()).or_default();
        let (kernel, allowed) = match here.kernels.get_mut(name) {
            Some(known) => known,
            None => {
                let kernel = Arc::new(Kernel::of(on, here.code(on, ptx)?, &with_nul(name))?);
                here.kernels.entry(Arc::clone(name)).or_insert((kernel, 0))
            }
        };
        // It only grows, as graphs and other threads may launch the kernel with earlier sizes.
        if shared_bytes > *allowed {
            let granted = kernel.allow_shared_memory(on, shared_bytes);
            granted.map_err(|error| did_not_start(name, &error))?;
            *allowed = shared_bytes;
        }
        Ok(Arc::clone(kernel))
    }

    /// Launches the kernel `name` of `ptx`, which is the same in every call.
    ///
    /// # Safety
    /// As for [`Entered::launch_grid`].
    #[inline]
    pub(crate) unsafe fn launch(
        &self,
        on: &Entered<'_>,
        (ptx, name): (&str, &Arc<str>),
        grid: Blocks,
        parameters: &[&[u8]],
    ) -> Result<()> {
        let kernel = self.kernel(on, ptx, name, grid.shared_bytes)?;
        // SAFETY: the kernel was just loaded on this GPU, and this function requires it to be sound
        // with these parameters.
        unsafe { on.launch_grid(&kernel, grid, parameters) }
            .map_err(|error| did_not_start(name, &error))?;
        note_user_kernel(name);
        Ok(())
    }
}
