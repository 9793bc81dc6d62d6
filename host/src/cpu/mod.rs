//! The CPU back end: the kernels crate's scalar functions over cache-sized tiles, split by rayon.

mod evaluate;
pub(crate) mod executor;
mod gather;
pub(crate) mod ops;
pub(crate) mod panics;
mod pool;
mod schedule;
mod stack;
mod threads;

pub(crate) use ops::axis::axis;
pub(crate) use ops::map::map;
pub(crate) use ops::separable::separable;
pub(crate) use threads::threads;
#[cfg(feature = "cuda")]
pub(crate) use {
    gather::{pack, unpack},
    ops::axis::finish_states,
    threads::on_threads,
};
