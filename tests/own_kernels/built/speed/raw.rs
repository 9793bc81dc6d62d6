//! A launch through the driver alone, with nothing looked up or checked.

use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null_mut;

use anyhow::{Result, ensure};
use libloading::Library;

type Handle = *mut c_void;
type Launch = unsafe extern "C" fn(
    Handle,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    c_uint,
    Handle,
    *mut Handle,
    *mut Handle,
) -> c_int;

/// Calls a function of the driver, whose arguments are of the given types, and gives its code.
macro_rules! call {
    ($library:expr, $name:ident($($argument:expr => $kind:ty),*)) => {
        $library.get::<unsafe extern "C" fn($($kind),*) -> c_int>(stringify!($name)).expect("the driver has it")($($argument),*)
    };
}

/// The kernel `raw_saxpy`, in the first GPU's primary context.
pub struct Saxpy {
    library: Library,
    launch: Launch,
    context: Handle,
    function: Handle,
}

/// Keeps the context current.
pub struct Entered<'a>(&'a Library);

impl Saxpy {
    /// The driver has been started.
    pub fn load(ptx: &str) -> Result<Self> {
        let (ptx, mut module) = (CString::new(ptx)?, null_mut());
        // SAFETY: these are the driver's signatures, and the pointers are texts or places for answers.
        unsafe {
            let library = Library::new("libcuda.so.1")?;
            let (launch, mut context, mut function) =
                (*library.get("cuLaunchKernel")?, null_mut(), null_mut());
            let codes = [
                call!(library, cuDevicePrimaryCtxRetain(&raw mut context => *mut Handle, 0 => c_int)),
                call!(library, cuCtxPushCurrent_v2(context => Handle)),
                call!(library, cuModuleLoadData(&raw mut module => *mut Handle, ptx.as_ptr() => *const c_char)),
                call!(library, cuModuleGetFunction(&raw mut function => *mut Handle, module => Handle, c"raw_saxpy".as_ptr() => *const c_char)),
            ];
            drop(Entered(&library));
            ensure!(codes == [0; 4], "the driver answered {codes:?}");
            Ok(Self {
                library,
                launch,
                context,
                function,
            })
        }
    }

    pub fn enter(&self) -> Entered<'_> {
        // SAFETY: the context is retained.
        unsafe { call!(self.library, cuCtxPushCurrent_v2(self.context => Handle)) };
        Entered(&self.library)
    }

    /// # Safety
    /// The context is entered. Both arrays have `len` elements, at most 1,024, and are ready on `stream`.
    pub unsafe fn launch(
        &self,
        stream: Handle,
        mut x: *const f32,
        mut y: *mut f32,
        mut len: usize,
    ) -> Result<()> {
        let (mut a, threads) = (2.0f32, len as c_uint);
        let mut arguments: [Handle; 4] = [
            (&raw mut a).cast(),
            (&raw mut x).cast(),
            (&raw mut y).cast(),
            (&raw mut len).cast(),
        ];
        // SAFETY: the context is current, the arguments are the kernel's four, and both arrays have
        // an element for each thread.
        let code = unsafe {
            (self.launch)(
                self.function,
                1,
                1,
                1,
                threads,
                1,
                1,
                0,
                stream,
                arguments.as_mut_ptr(),
                null_mut(),
            )
        };
        ensure!(code == 0, "cuLaunchKernel answered {code}");
        Ok(())
    }
}

impl Drop for Entered<'_> {
    fn drop(&mut self) {
        let mut popped = null_mut();
        // SAFETY: an `Entered` exists only after a push on this thread, so there is a context to
        // pop.
        unsafe { call!(self.0, cuCtxPopCurrent_v2(&raw mut popped => *mut Handle)) };
    }
}
