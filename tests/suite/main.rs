//! The integration tests. Each runs on the CPU and on every GPU present.
//!
//! With `IRONWARP_REQUIRE_GPU=1`, finding no GPU is a failure. Tests with `huge` in their name
//! take gigabytes of GPU memory or many seconds; `--skip huge` leaves them out.

mod support;

mod arrays;
mod axpy;
mod casts;
mod display;
mod dlpack;
mod errors;
mod expressions;
mod functions;
mod host;
mod huge;
mod limits;
mod ndarray_views;
mod npy;
mod operators;
mod properties;
mod tour;
