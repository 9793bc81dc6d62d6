//! Images.

mod batches;
mod buffers;
mod color;
mod errors;
mod filters;
mod foreign;
mod fusion;
mod harness;
mod layouts;
mod pointwise;
mod resample;
mod resize;
mod scale_bias;
mod statistics;
mod views;
mod warps;
