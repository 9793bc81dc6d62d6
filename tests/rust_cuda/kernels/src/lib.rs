//! Kernels in `cuda_std`, for the tests of `CudaBuilder`.

#![cfg_attr(
    target_os = "cuda",
    no_std,
    feature(register_attr, asm_experimental_arch),
    register_attr(nvvm_internal)
)]
#![allow(
    improper_ctypes_definitions,
    unexpected_cfgs,
    clippy::missing_safety_doc
)]
#![deny(unused_imports, unused_attributes)]

extern crate alloc;

#[cfg(feature = "all")]
pub mod atomics;
#[cfg(feature = "all")]
pub mod blocks;
#[cfg(feature = "all")]
pub mod floats;
#[cfg(feature = "all")]
pub mod heap;
pub mod options;
#[cfg(feature = "all")]
pub mod parameters;
#[cfg(all(feature = "all", feature = "git"))]
pub mod warps;
