//! Shares memory with NPP, and compares results with NPP's. It is opened at run time.
//!
//! Without a GPU or NPP the tests are skipped, or fail with `IRONWARP_REQUIRE_GPU=1`. Each
//! comparison prints how far the two are apart; `bounds.rs` says how far they may be.

mod bounds;
mod comparison;

mod color;
mod memory;
mod pointwise;
mod sampling;
mod statistics;
