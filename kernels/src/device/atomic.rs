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
//! Threads update these much faster than the atomics of `core`, for which the GPU always takes
//! the strongest ordering.

use core::convert::identity;
use core::fmt;
use core::sync::atomic;
pub use core::sync::atomic::{Ordering, fence};

use crate::arch::{Update, current};
use crate::signature::{ArrayForm, Passing, SliceItem, Writes};

macro_rules! updates {
    ($integer:ty; $($(#[$doc:meta])* $name:ident = $update:ident, $operand:expr;)*) => {$(
        $(#[$doc])*
        #[doc = " Returns the value before."]
        #[inline(always)]
        pub fn $name(&self, operand: $integer, order: Ordering) -> $integer {
            // SAFETY: the pointer is that of an atomic, so it is aligned and all accesses are
            // atomic. The type has no constructor, so it lies in an argument's global memory.
            unsafe { current::update(self.0.as_ptr(), Update::$update, $operand(operand), order) }
        }
    )*};
}

macro_rules! integers {
    ($($name:ident: $integer:ty),*) => {$(
        #[doc = concat!("A `", stringify!($integer), "` that threads share. Its methods are as those of `core`.")]
        #[derive(Debug)]
        #[repr(transparent)]
        pub struct $name(atomic::$name);

        impl $name {
            /// The value.
            #[inline(always)]
            pub fn load(&self, order: Ordering) -> $integer {
                self.0.load(order)
            }

            /// Sets the value.
            #[inline(always)]
            pub fn store(&self, value: $integer, order: Ordering) {
                self.0.store(value, order);
            }

            /// Sets the value if it is `current`. Either way, returns the value before.
            #[inline(always)]
            pub fn compare_exchange(&self, current: $integer, new: $integer, success: Ordering, failure: Ordering) -> Result<$integer, $integer> {
                self.0.compare_exchange(current, new, success, failure)
            }

            updates! { $integer;
                /// Sets the value.
                swap = Swap, identity;
                /// Adds, and wraps.
                fetch_add = Add, identity;
                /// Subtracts, and wraps.
                fetch_sub = Add, <$integer>::wrapping_neg;
                /// Keeps the lower one.
                fetch_min = Min, identity;
                /// Keeps the higher one.
                fetch_max = Max, identity;
                /// A bitwise and.
                fetch_and = And, identity;
                /// A bitwise or.
                fetch_or = Or, identity;
                /// A bitwise exclusive or.
                fetch_xor = Xor, identity;
            }
        }
    )*};
}
integers!(AtomicU32: u32, AtomicI32: i32, AtomicU64: u64, AtomicI64: i64);

macro_rules! floats {
    ($($(#[$doc:meta])* $name:ident($bits:ident): $float:ident;)*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        pub struct $name($bits);

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_tuple(stringify!($name)).field(&self.load(Ordering::Relaxed)).finish()
            }
        }

        impl $name {
            /// The value.
            #[inline(always)]
            pub fn load(&self, order: Ordering) -> $float {
                $float::from_bits(self.0.load(order))
            }

            /// Sets the value.
            #[inline(always)]
            pub fn store(&self, value: $float, order: Ordering) {
                self.0.store(value.to_bits(), order);
            }

            /// Adds in one step, and returns the value before. Timing decides the order of
            /// additions, so a rounded sum differs from run to run.
            #[inline(always)]
            pub fn fetch_add(&self, amount: $float, order: Ordering) -> $float {
                // SAFETY: the pointer is that of an atomic of the float's size, so it is aligned
                // and all accesses are atomic. The type has no constructor, so it lies in an
                // argument's global memory.
                unsafe { current::update(self.0.0.as_ptr().cast(), Update::Add, amount, order) }
            }
        }
    )*};
}

floats! {
    /// An `f32` that threads share. A GPU's addition takes subnormals as zero.
    AtomicF32(AtomicU32): f32;
    /// An `f64` that threads share.
    AtomicF64(AtomicU64): f64;
}

macro_rules! slice_items {
    ($($atomic:ty: $plain:ty),*) => {$(
        // SAFETY: the atomic has the size and alignment of the plain type, and its form is marked
        // as written, so the launch borrows the array exclusively.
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
