//! Matrix products, and the formulas around them.

pub mod counted;
mod model;

mod edges;
mod einsum;
mod errors;
mod fused;
mod gemm;
mod huge;
mod runs;
mod shapes;
mod stages;
