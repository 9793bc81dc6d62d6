//! The owners of memory.

pub(crate) mod host;
pub(crate) mod storage;
