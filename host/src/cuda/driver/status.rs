//! Driver calls that keep their raw error code, and its translation into an [`Error`].

use std::ffi::{CStr, c_char};
use std::{fmt, ptr};

use cust::error::CudaResult;
use cust::sys::CUresult;

use crate::{Error, ErrorKind};

pub(super) const OUT_OF_MEMORY: u32 = CUresult::CUDA_ERROR_OUT_OF_MEMORY as u32;

/// A driver call that failed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Failure {
    call: &'static str,
    pub(super) code: u32,
}

/// The result of a driver call.
pub(super) type Status<T = ()> = Result<T, Failure>;

/// Calls a function of `cust::sys` and gives its [`Status`]. It needs an `unsafe` block.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        $crate::cuda::driver::status::check_raw(stringify!($function), || {
            cust::sys::$function($($argument),*)
        })
    };
}
pub(super) use call;

#[inline(always)]
pub(super) fn check_raw(call: &'static str, body: impl FnOnce() -> CUresult) -> Status {
    match ironwarp_loader::capture(body) {
        (CUresult::CUDA_SUCCESS, _) => Ok(()),
        (seen, raw) => Err(Failure {
            call,
            code: raw.map_or(seen as u32, u32::from),
        }),
    }
}

/// The result of a driver function that was not called through `cust`.
#[inline(always)]
pub(super) fn check_code(call: &'static str, code: u32) -> Status {
    if code == 0 {
        Ok(())
    } else {
        Err(Failure { call, code })
    }
}

/// Runs one of `cust`'s safe wrappers around the driver function `call`.
pub(super) fn check<T>(call: &'static str, body: impl FnOnce() -> CudaResult<T>) -> Status<T> {
    let (result, raw) = ironwarp_loader::capture(body);
    result.map_err(|seen| Failure {
        call,
        code: raw.map_or(seen as u32, u32::from),
    })
}

// `cust::sys` declares these with its closed enum, which can't hold the newer codes.
unsafe extern "C" {
    fn cuGetErrorName(code: u32, name: *mut *const c_char) -> u32;
    fn cuGetErrorString(code: u32, text: *mut *const c_char) -> u32;
}

impl Failure {
    pub(super) fn kind(self) -> ErrorKind {
        match self.code {
            OUT_OF_MEMORY => ErrorKind::OutOfMemory,
            _ => ErrorKind::Driver,
        }
    }

    fn look_up(self, ask: unsafe extern "C" fn(u32, *mut *const c_char) -> u32) -> Option<String> {
        let mut text = ptr::null();
        // SAFETY: both functions take any code, and write null or a static string.
        unsafe {
            (ask(self.code, &raw mut text) == 0 && !text.is_null())
                .then(|| CStr::from_ptr(text).to_string_lossy().into_owned())
        }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} failed with error {}", self.call, self.code)?;
        if let Some(name) = self.look_up(cuGetErrorName) {
            write!(f, ", {name}")?;
        }
        if let Some(text) = self.look_up(cuGetErrorString) {
            write!(f, ": {text}")?;
        }
        super::trap::explain(self.code, f)
    }
}

impl From<Failure> for Error {
    #[cold]
    fn from(failure: Failure) -> Self {
        Self::new(failure.kind(), failure)
    }
}
