//! Keeps and launches generated kernels.

pub(crate) mod cache;
pub(crate) mod launch;
