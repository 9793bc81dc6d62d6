//! Fourier transforms. Both back ends run these butterflies, a GPU on numbers and the CPU on vectors.

mod butterfly;
mod roots;
pub mod templates;

pub use butterfly::{Lanes, Point, butterfly, times};

/// Calls `$action!` with every radix that has a butterfly.
#[macro_export]
#[doc(hidden)]
macro_rules! with_radices {
    ($action:ident $($prefix:tt)*) => {
        $action!($($prefix)* 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 19 23 29 31 32)
    };
}
