//! What the C programs beside this folder can't reach: the header's source, panics, and the
//! search for overlap. The modules are compiled in here, which takes seconds and not minutes.

#![allow(dead_code, unreachable_pub, unused_imports, unused_macros)]

#[path = "../../src/boundary.rs"]
mod boundary;
#[path = "../../src/overlap.rs"]
mod overlap;

mod header;
mod overlaps;
mod panics;
