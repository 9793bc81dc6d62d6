//! The kernels and functions that the tests run.

#![no_std]
#![cfg_attr(
    all(feature = "hopper", target_arch = "nvptx64"),
    feature(asm_experimental_arch)
)]

pub mod arguments;
pub mod cooperation;
pub mod faults;
pub mod functions;
#[cfg(any(feature = "hopper", not(target_arch = "nvptx64")))]
pub mod hopper;
pub mod resources;
pub mod variant;
