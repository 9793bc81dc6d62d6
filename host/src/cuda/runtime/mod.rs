//! Keeps and launches generated kernels, and reads what they send back.

pub(crate) mod cache;
pub(crate) mod launch;
pub(crate) mod message;
