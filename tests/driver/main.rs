//! Opening the driver, sharing it with the rest of a program, and surviving its failures.
//!
//! The driver is loaded once in a process, so most tests run their body in a child, against a mock.
//! rustc builds that on demand. For a machine without Rust, put it beside this executable:
//!
//! ```sh
//! rustc --edition 2024 -O -Cstrip=symbols tests/driver/mock/libcuda.rs -o FOLDER/mock-driver/libcuda.so.1
//! ```

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]

#[cfg(feature = "cuda")]
mod bounded;
mod child;
mod choice;
#[cfg(feature = "cuda")]
mod control;
#[cfg(feature = "cuda")]
mod early_starts;
#[cfg(feature = "cuda")]
mod faults;
#[cfg(feature = "cuda")]
mod foreign_capture;
#[cfg(feature = "cuda")]
mod guest;
#[cfg(feature = "cuda")]
mod launches;
#[cfg(feature = "cuda")]
mod loader;
#[cfg(feature = "cuda")]
mod offload;
#[cfg(feature = "cuda")]
mod pitfalls;
#[cfg(feature = "cuda")]
mod reasons;
