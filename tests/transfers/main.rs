//! Host data, streams and graphs. Each test runs on the CPU and on every GPU present.
//!
//! They have a process of their own because they set its logger, and because the automatic choice
//! times a GPU, which the suite's huge tests would keep busy.

mod automatic;
mod copies;
mod graphs;
mod pinned;
mod products;
mod raw;
mod replays;
mod streamed;
mod streams;
mod transforms;
