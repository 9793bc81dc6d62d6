//! Each family of operations, on the CPU.

pub(crate) mod axis;
pub(crate) mod dense;
pub(crate) mod kernel;
pub(crate) mod map;
pub(crate) mod separable;
