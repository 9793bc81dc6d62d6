//! Kernels that work along lines of elements: reductions, scans, compaction and histograms.
//!
//! Each is generic over how it loads and stores. On the GPU those closures are holes, which the
//! host fills with the user's formula. Most of a [`Grid`] is constant by then, so the assembler
//! drops the branches on it.

#![cfg_attr(
    all(target_arch = "nvptx64", not(feature = "entry-points")),
    allow(dead_code, reason = "users' kernels need none of these")
)]

pub mod batches;
mod collectives;
pub mod compact;
pub mod fold;
mod grid;
pub mod histogram;
pub mod look_back;
pub mod lookback_table;
pub mod open;
mod partial;
mod rotated;
pub mod rows;
pub mod running_count;
pub mod scan;
#[cfg(any(not(target_arch = "nvptx64"), feature = "entry-points"))]
pub mod templates;

pub use grid::{BlockShape, Grid, WARP};
