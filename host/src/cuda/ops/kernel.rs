//! A user's module on each GPU that has run it.

use std::ffi::CString;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::Result;
use crate::cuda::driver::{Code, Entered, Kernel, note_user_kernel};
use crate::plan::Blocks;

#[derive(Default)]
struct OnGpu {
    code: Option<Arc<Code>>,
    kernels: FxHashMap<Arc<str>, Arc<Kernel>>,
}

/// By the GPU's ordinal. A GPU has one copy of the code, so that kernels share their statics.
pub(crate) struct Loaded(Mutex<FxHashMap<usize, OnGpu>>);

fn with_nul(text: &str) -> CString {
    CString::new(text).expect("a module with a NUL is refused when it is read")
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
    fn kernel(&self, on: &Entered<'_>, ptx: &str, name: &Arc<str>) -> Result<Arc<Kernel>> {
        let mut gpus = self.lock();
        let here = gpus.entry(on.stream().gpu().ordinal()).or_default();
        if let Some(kernel) = here.kernels.get(name) {
            return Ok(Arc::clone(kernel));
        }
        let kernel = Arc::new(Kernel::of(on, here.code(on, ptx)?, &with_nul(name))?);
        here.kernels.insert(Arc::clone(name), Arc::clone(&kernel));
        Ok(kernel)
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
        let kernel = self.kernel(on, ptx, name)?;
        // SAFETY: the kernel was just loaded on this GPU, and this function requires it to be sound
        // with these parameters.
        unsafe { on.launch_grid(&kernel, grid, parameters) }.map_err(|error| {
            let cause = format_args!("the kernel {name} did not start: {error}");
            crate::Error::new(error.kind(), cause)
        })?;
        note_user_kernel(name);
        Ok(())
    }
}
