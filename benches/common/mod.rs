//! What the benchmarks share: their inputs, and the peers that run in the same process.

pub mod cublas;
pub mod cufft;
pub mod driver;
pub mod library;
pub mod loops;
pub mod machine;
pub mod npp;
pub mod timing;
pub mod work;
