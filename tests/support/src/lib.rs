//! What the tests share: devices, comparisons, and models of elements and views in plain Rust.
//!
//! This crate is optimised and the tests are not, so loops over many elements belong here, in code
//! that is not generic.

mod bulk;
mod compare;
pub mod devices;
mod exact;
pub mod fourier;
pub mod linalg;
#[cfg(target_arch = "x86_64")]
pub mod mxcsr;
mod order;
mod random;
mod raster;
mod sample;
mod separable;
mod table;
mod views;

pub use bulk::Bulk;
pub use compare::{assert_bits, assert_fails, same_bits};
pub use devices::{devices, gpus, host_devices, skip};
pub use exact::Exact;
pub use order::{sort_order, sorted_places};
pub use random::Random;
pub use raster::{Raster, samples_of};
pub use sample::Sample;
pub use separable::Filter;
pub use table::{Table, pairs};
pub use views::{Operand, Selection};

/// A test body's result, so that it can use `?`.
pub type Outcome = ironwarp::Result<()>;

/// Makes a module of tests, one for each type, from a generic function that returns [`Outcome`].
#[macro_export]
macro_rules! for_types {
    ($test:ident: all) => {
        $crate::for_types!($test: bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
    };
    ($test:ident: numbers) => {
        $crate::for_types!($test: u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
    };
    ($test:ident: integers) => {
        $crate::for_types!($test: u8 u16 u32 u64 i8 i16 i32 i64);
    };
    ($test:ident: floats) => {
        $crate::for_types!($test: f16 bf16 f32 f64);
    };
    ($test:ident: $($element:ident)*) => {
        mod $test {
            #[allow(unused_imports)]
            use ironwarp::{bf16, f16};
            $(
                #[test]
                fn $element() -> $crate::Outcome {
                    super::$test::<$element>()
                }
            )*
        }
    };
}
