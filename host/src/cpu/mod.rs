//! The CPU back end: the kernels crate's scalar functions over cache-sized tiles, split by rayon.

pub(crate) mod dense;
mod evaluate;
mod filter;
mod gather;
pub(crate) mod kernel;
mod lines;
mod map;
mod memory;
pub(crate) mod panics;
mod pool;
mod schedule;
mod stack;
mod threads;

pub(crate) use filter::filter;
pub(crate) use lines::lines;
pub(crate) use map::map;
pub(crate) use memory::{HostBuffer, vec_with_capacity};
pub(crate) use threads::threads;
#[cfg(feature = "cuda")]
pub(crate) use {
    gather::{pack, unpack},
    lines::finish_states,
    threads::on_threads,
};
