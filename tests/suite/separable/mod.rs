//! Separable filters.

mod model;

mod closed_forms;
mod errors;
mod layouts;
mod taps;
mod types;
