//! Images.

mod buffers;
mod color;
mod errors;
mod foreign;
mod harness;
mod layouts;
mod pointwise;
mod resize;
mod scale_bias;
mod statistics;
mod views;
