//! From a checked call to a back end: ordering, graph recording, transfers and the choice of side.

pub(crate) mod capture;
pub(crate) mod fast_path;
pub(crate) mod job;
pub mod offload;
#[cfg(feature = "cuda")]
pub(crate) mod pipeline;
pub(crate) mod transfer;
