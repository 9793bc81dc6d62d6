//! What code on the GPU has around it: threads, warps, shared memory, atomics, arrays and printing.

pub mod atomic;
#[doc(hidden)]
pub mod mailbox;
pub(crate) mod output;
mod print;
pub mod shared;
pub mod thread;
pub(crate) mod view;
pub mod warp;
