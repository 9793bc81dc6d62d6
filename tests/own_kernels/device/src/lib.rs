//! The kernels and functions that the tests run.

#![no_std]

pub mod arguments;
pub mod cooperation;
pub mod faults;
pub mod functions;
pub mod variant;
