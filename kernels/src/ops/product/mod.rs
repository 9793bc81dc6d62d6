//! Matrix products. A kernel is a main loop, which leaves a tile of sums in shared memory, and an
//! epilogue, whose hole has the user's formula and the stores.
//!
//! Where a sum does not fill its stages, zeros go before its first term. Addresses of factors are
//! therefore those of a run's end, and terms are counted back from there.

#![cfg_attr(
    all(target_arch = "nvptx64", not(feature = "entry-points")),
    allow(dead_code, reason = "users' kernels need none of these")
)]

mod direct;
mod epilogue;
mod feed;
mod fma;
pub mod hopper;
mod mma;
mod pipeline;
#[cfg(any(not(target_arch = "nvptx64"), feature = "entry-points"))]
pub mod templates;
mod tile;
mod vector;
#[cfg(target_arch = "nvptx64")]
mod warpgroups;

pub use direct::SUMS;
pub use fma::swaps_sums;
pub use tile::{GROUP, RUN};
pub use vector::LOADS;
