//! Fourier transforms and convolutions.

mod accuracy;
mod convolutions;
mod errors;
mod fusion;
mod meaning;
