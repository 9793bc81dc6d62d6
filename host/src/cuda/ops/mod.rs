//! Each family of operations, on a GPU.

pub(crate) mod axis;
pub(crate) mod kernel;
pub(crate) mod map;
pub(crate) mod separable;
