//! Reductions, scans and BLAS.

mod kinds;
mod model;
mod races;
mod report;

mod blas;
mod blocks;
mod errors;
mod fitted;
mod host;
mod huge;
mod indexed;
mod logarithms;
mod nonzero;
mod results;
mod rows;
mod scans;
mod several;
mod shapes;
mod views;
