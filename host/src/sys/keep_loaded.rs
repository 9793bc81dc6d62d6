//! Keeps a shared library that holds this crate in memory, once its code can run between calls.
//!
//! A host may `dlclose` a plugin whenever no call into it is running. Our threads, the driver's
//! objects and the deleters of exported tensors all outlive a call.

use std::sync::atomic::{AtomicBool, Ordering};

/// Makes `dlclose` leave this code loaded. In an executable it does nothing.
///
/// It takes the dynamic linker's lock, so call it while holding no other.
pub(crate) fn stay_loaded() {
    // Not a `Once`, which a fork could leave locked. Pinning twice does no harm.
    static PINNED: AtomicBool = AtomicBool::new(false);
    if !PINNED.load(Ordering::Acquire) {
        pin((&raw const PINNED).cast());
        PINNED.store(true, Ordering::Release);
    }
}

/// Pins the library that holds `address`.
#[cfg(any(target_os = "linux", target_os = "macos", target_os = "freebsd"))]
fn pin(address: *const std::ffi::c_void) {
    let mut found = std::mem::MaybeUninit::<libc::Dl_info>::zeroed();
    // SAFETY: `found` is a place for the answer, and is valid as zeros. The name ends in NUL.
    unsafe {
        libc::dladdr(address, found.as_mut_ptr());
        let name = found.assume_init().dli_fname;
        let flags = libc::RTLD_LAZY | libc::RTLD_NOLOAD | libc::RTLD_NODELETE;
        if !name.is_null() && libc::dlopen(name, flags).is_null() {
            // An executable can't be opened. The host's next `dlerror` must not report that.
            libc::dlerror();
        }
    }
}

#[cfg(windows)]
fn pin(address: *const std::ffi::c_void) {
    use std::ffi::c_void;

    #[link(name = "kernel32")]
    unsafe extern "system" {
        fn GetModuleHandleExW(flags: u32, name: *const c_void, module: *mut *mut c_void) -> i32;
    }
    const PIN: u32 = 1;
    const FROM_ADDRESS: u32 = 4;
    let mut module = std::ptr::null_mut();
    // SAFETY: with these flags the name is any address in the module, and is not read.
    unsafe { GetModuleHandleExW(PIN | FROM_ADDRESS, address, &raw mut module) };
}

#[cfg(not(any(
    target_os = "linux",
    target_os = "macos",
    target_os = "freebsd",
    windows
)))]
fn pin(_: *const std::ffi::c_void) {}
