//! What the library needs of the process that it runs in.

pub(crate) mod allocation;
pub(crate) mod cache;
pub(crate) mod float_mode;
pub(crate) mod keep_loaded;
pub(crate) mod per_process;
