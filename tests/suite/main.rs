//! The integration tests that can share a process, by family. One binary compiles the library's
//! generic code once. Each test runs on the CPU and on every GPU present.
//!
//! With `IRONWARP_REQUIRE_GPU=1`, finding no GPU is a failure. Tests with `huge` in their name
//! take gigabytes of GPU memory, or too long under a sanitizer; `--skip huge` leaves them out.

#[path = "../../benches/common/mod.rs"]
#[allow(dead_code, unused_imports, reason = "shared with the benchmarks")]
mod common;

mod array;
mod axis;
mod complex;
mod host;
mod image;
mod interop;
mod linalg;
mod map;
mod names;
mod npp;
mod order;
mod product;
mod separable;
mod tour;
mod transform;
mod views;
