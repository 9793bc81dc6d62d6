//! The tests of host data, streams and graphs. Each runs on the CPU and on every GPU present.
//!
//! With `IRONWARP_REQUIRE_GPU=1`, finding no GPU is a failure.

#[allow(dead_code, unused_imports, reason = "shared with the other suites")]
#[path = "../suite/support/mod.rs"]
mod support;

mod automatic;
mod copies;
mod graphs;
mod pinned;
mod raw;
mod replays;
mod streamed;
mod streams;
