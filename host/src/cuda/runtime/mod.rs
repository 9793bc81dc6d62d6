//! Keeps and launches generated kernels.

#[cfg(test)]
pub(super) mod collector;
#[cfg(test)]
pub(super) mod emulated;
pub(crate) mod launch;
pub(super) mod queue;
pub(super) mod scratch;
