//! The owners of memory.

pub(crate) mod storage;
