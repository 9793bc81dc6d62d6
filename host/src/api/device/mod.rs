//! A device's streams, events and memory pool.

mod event;
mod pool;
mod streams;

pub use event::Event;
pub use pool::{Pool, PoolStats};
