//! `s!`, and the lazy views of formulas.

mod model;

mod chains;
mod errors;
mod repeats;
mod slices;
mod stencils;
