//! ironwarp as a C library. `include/ironwarp.h` is generated from this crate.

#![allow(
    clippy::missing_safety_doc,
    reason = "one contract covers every function, at the top of the header"
)]

pub mod array;
pub mod blas;
pub mod boundary;
pub mod device;
pub mod dlpack;
pub mod element;
pub mod expr;
pub mod image;
pub mod linalg;
mod overlap;
pub mod reduce;
pub mod scatter;
pub mod sort;

/// The version of this header: 10000 * major + 100 * minor + patch.
pub const IW_VERSION: u32 = 101;

/// The library's version, counted as IW_VERSION is. It has all that any earlier one had.
#[unsafe(no_mangle)]
pub extern "C" fn iw_version() -> u32 {
    IW_VERSION
}
