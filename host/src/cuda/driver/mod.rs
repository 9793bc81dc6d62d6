//! The CUDA driver behind a small interface. No other module names `cust`.
//!
//! A [`Gpu`] has [`Stream`]s. Work is submitted through the [`Entered`] that a stream gives, which
//! proves that the GPU's context is current on this thread. [`Buffer`]s and [`Kernel`]s remember
//! the streams that used them, so they can be dropped at any time and on any thread.

mod buffer;
mod context;
mod copy;
mod early_launch;
mod event;
mod foreign_capture;
mod fork;
mod frees;
mod gpu;
mod graph;
mod hazards;
mod host_memory;
mod kernel;
mod launch;
mod mailbox;
mod message;
mod pinned;
mod pointer;
mod pool;
mod readback;
mod staging;
mod startup;
mod status;
mod stream;
mod target;
mod tensor_map;
#[cfg(test)]
mod tests;
mod trap;
mod watch;

pub(crate) use buffer::Buffer;
pub(crate) use event::Event;
pub(crate) use gpu::{Gpu, Multiprocessors};
pub(crate) use graph::{Graph, Recorder};
pub(crate) use kernel::{Code, Kernel};
pub(crate) use pinned::{Pinned, Registration};
pub(crate) use staging::{StagingSlot, staging_bytes, trim_staging};
pub(crate) use stream::{Entered, Lease, Stream};
pub(crate) use target::Target;
pub(crate) use tensor_map::{TensorMap, TensorShape};
pub(crate) use trap::note_user_kernel;
pub(crate) use watch::wake_at;
