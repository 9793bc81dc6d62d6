//! Elements that any thread may change. A kernel takes a slice of them, and the launch passes
//! `&mut` an array of the plain type.
//!
//! ```
//! use ironwarp_kernels::atomic::{AtomicU32, Ordering};
//! use ironwarp_kernels::prelude::*;
//!
//! #[kernel]
//! pub fn count(bytes: &[u8], bins: &[AtomicU32]) {
//!     if let Some(&byte) = bytes.get(thread::index_1d()) {
//!         bins[usize::from(byte)].fetch_add(1, Ordering::Relaxed);
//!     }
//! }
//! ```
//!
//! The integers are those of `core`. The GPU has no atomics for a thread's own variables, so use
//! them only in arguments and statics.

pub use core::sync::atomic::{AtomicI32, AtomicI64, AtomicU32, AtomicU64, Ordering, fence};

use crate::arch::current;
use crate::signature::{ArrayForm, Passing, SliceItem, Writes};

macro_rules! floats {
    ($($(#[$doc:meta])* $name:ident($bits:ident): $float:ident, $add:ident;)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name($bits);

        impl $name {
            /// The value. This is relaxed, as the other methods are.
            #[inline(always)]
            pub fn load(&self) -> $float {
                $float::from_bits(self.0.load(Ordering::Relaxed))
            }

            /// Sets the value.
            #[inline(always)]
            pub fn store(&self, value: $float) {
                self.0.store(value.to_bits(), Ordering::Relaxed);
            }

            /// Adds in one step, and returns the value before. Timing decides the order of
            /// additions, so a rounded sum differs from run to run.
            #[inline(always)]
            pub fn fetch_add(&self, amount: $float) -> $float {
                current::$add(&self.0, amount)
            }
        }
    )*};
}

floats! {
    /// An `f32` that threads share. A GPU's addition takes subnormals as zero.
    AtomicF32(AtomicU32): f32, fetch_add_f32;
    /// An `f64` that threads share.
    AtomicF64(AtomicU64): f64, fetch_add_f64;
}

macro_rules! slice_items {
    ($($atomic:ty: $plain:ty),*) => {$(
        // SAFETY: it has the layout of the plain type, and the form is written.
        unsafe impl SliceItem for $atomic {
            type Kind = Writes<$plain>;
            const FORM: ArrayForm = {
                assert!(align_of::<$atomic>() == align_of::<$plain>());
                ArrayForm::of::<$plain>(Passing::Slice, 1, true)
            };
        }
    )*};
}
slice_items!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64, AtomicF32: f32, AtomicF64: f64);
