//! Elementwise work: expressions, `axpy` and `fill`.

mod axpy;
mod blocks;
mod casts;
mod expressions;
mod floored;
mod functions;
mod gathers;
mod huge;
mod layouts;
mod limits;
mod operands;
mod operators;
mod properties;
mod seeds;
mod several;
