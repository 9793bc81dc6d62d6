//! Finds the driver and its functions. Nothing here takes a lock that a `fork` could leave held.

use std::ffi::{CStr, c_char, c_void};
use std::ptr;
use std::sync::atomic::{AtomicPtr, Ordering};

const CUDA_ERROR_INVALID_VALUE: u32 = 1;
const CUDA_ERROR_NO_DEVICE: u32 = 100;
const CUDA_ERROR_NOT_FOUND: u32 = 500;

/// The handle of the open driver, or the reason why it can't be opened.
pub(crate) fn handle() -> Result<*mut c_void, String> {
    static HANDLE: AtomicPtr<c_void> = AtomicPtr::new(ptr::null_mut());

    let mut handle = HANDLE.load(Ordering::Acquire);
    if handle.is_null() {
        // SAFETY: the name ends in NUL. Threads that race here all get the same handle.
        handle = unsafe { libc::dlopen(c"libcuda.so.1".as_ptr(), libc::RTLD_LAZY) };
        if handle.is_null() {
            return Err(linker_message());
        }
        HANDLE.store(handle, Ordering::Release);
    }
    Ok(handle)
}

fn linker_message() -> String {
    // SAFETY: `dlerror` gives null, or a string that lasts until this thread's next `dl*` call.
    unsafe {
        match libc::dlerror() {
            message if message.is_null() => "libcuda.so.1 could not be opened".to_owned(),
            message => CStr::from_ptr(message).to_string_lossy().into_owned(),
        }
    }
}

/// Looks up the function `name` and caches it in `slot`. Gives a stand-in if there is none.
///
/// # Safety
///
/// `name` ends in NUL.
pub(crate) unsafe extern "C" fn bind(
    slot: &AtomicPtr<c_void>,
    name: *const c_char,
) -> *const c_void {
    let Ok(handle) = handle() else {
        // SAFETY: this function requires `name` to be a C string.
        return match unsafe { CStr::from_ptr(name) }.to_bytes() {
            b"cuGetErrorName" | b"cuGetErrorString" => describe_no_driver as _,
            _ => no_driver as _,
        };
    };
    // SAFETY: the handle stays open, and the name ends in NUL.
    let function = unsafe { libc::dlsym(handle, name) };
    if function.is_null() {
        return no_function as _;
    }
    slot.store(function, Ordering::Release);
    function
}

extern "C" fn no_driver() -> u32 {
    CUDA_ERROR_NO_DEVICE
}

extern "C" fn no_function() -> u32 {
    CUDA_ERROR_NOT_FOUND
}

/// `cust` asks the driver for the text of an error, and printing it panics if that fails.
extern "C" fn describe_no_driver(_code: u32, text: *mut *const c_char) -> u32 {
    if text.is_null() {
        return CUDA_ERROR_INVALID_VALUE;
    }
    // SAFETY: both functions that this stands in for take a place to write to.
    unsafe { text.write(c"no NVIDIA driver is installed".as_ptr()) };
    0
}
