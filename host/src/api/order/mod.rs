//! Sorting, selecting, searching and scattering.
//!
//! Their back ends take packed rows. A formula, or an array in another layout, is stored that way first.

mod bins;
mod indices;
mod packed;
mod quantile;
mod scatter;
mod search;
mod segments;
mod sort;
mod unique;

pub use quantile::Levels;
pub use sort::{Descending, SortAxis};
pub use unique::Unique;
