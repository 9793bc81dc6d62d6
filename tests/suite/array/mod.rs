//! Arrays and their views.

mod display;
mod errors;
mod views;
