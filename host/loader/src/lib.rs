//! Opens the CUDA driver on first use, so that a program that links `cust` starts without one.
//!
//! This crate is a part of ironwarp. On x86-64 Linux it defines every function that `cust_raw`
//! declares, and forwards each to `libcuda.so.1`. The definitions are weak and hidden, so a shared
//! library exports none of them. Elsewhere it defines nothing, and the driver is linked as usual.
//!
//! # Calling the driver beside ironwarp
//!
//! Calls through `cust`, or through your own declarations, reach the driver with their arguments
//! and results untouched. Without a driver they return `CUDA_ERROR_NO_DEVICE`, and a function that
//! the installed driver lacks returns `CUDA_ERROR_NOT_FOUND`.
//!
//! `-lcuda` finds this crate's empty `libcuda.a`, which has two consequences:
//!
//! - A function newer than CUDA 11.4 is not defined. Get it from `cuGetProcAddress` or `dlsym`, or
//!   link the driver by its file name, after which the program needs a driver to start:
//!   `#[link(name = "libcuda.so", modifiers = "+verbatim")]`.
//! - rustc links only the crates that a program names. One that depends on ironwarp but calls
//!   nothing except `cust` needs `use ironwarp as _;`.

#[cfg(trampolines)]
mod library;
mod scope;
#[cfg(trampolines)]
mod symbols;
#[cfg(trampolines)]
mod trampolines;

// These serve the `ironwarp` crate of the same version, and may change in any release.
#[doc(hidden)]
pub use scope::capture;

/// Opens the driver's library, unless it is open already. It is never closed.
///
/// # Errors
///
/// The dynamic linker's message, if the library is missing or can't be loaded.
#[doc(hidden)]
pub fn open() -> Result<(), String> {
    #[cfg(trampolines)]
    library::handle()?;
    Ok(())
}
