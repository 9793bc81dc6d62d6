//! Fast memory that the threads of one block share, on a GPU and on the CPU.
//!
//! ```
//! use ironwarp_kernels::prelude::*;
//!
//! /// Reverses each run of 256 elements.
//! #[kernel]
//! pub fn reverse(x: &[f32], mut out: Output<f32>) {
//!     let tile = shared_array![f32; 256];
//!     tile.set(thread::thread_idx_x(), x[thread::index_1d()]);
//!     thread::sync_threads();
//!     out.set(tile.get(255 - thread::thread_idx_x()));
//! }
//! ```

use core::fmt;
use core::marker::PhantomData;

use crate::arch::current::{self, Region};
use crate::device::view::Item;
use crate::scalar::Arithmetic;

/// An integer or a float, for which any bits are a value. This trait is sealed.
pub trait Number: Item + Arithmetic {}

/// A number that the GPU can add to atomically: an integer or float of 32 or 64 bits. This trait
/// is sealed.
pub trait Addend: Number {}

macro_rules! members {
    ($class:ident: $($number:ty)*) => { $(impl $class for $number {})* };
}
members!(Number: u8 u16 u32 u64 i8 i16 i32 i64 half::f16 half::bf16 f32 f64);
members!(Addend: u32 u64 i32 i64 f32 f64);

/// An array in the block's shared memory, from [`shared_array!`](crate::shared_array) or [`dynamic`].
///
/// Its elements are unspecified until they are set. Indices are checked, and each access is a
/// relaxed atomic one. So a missing [`sync_threads`](crate::thread::sync_threads) gives stale
/// numbers, but never undefined behaviour. The CPU runs threads in a fixed order, which can hide
/// such a mistake.
#[derive(Clone, Copy)]
pub struct Shared<T> {
    region: Region,
    len: usize,
    of_one_block: PhantomData<*mut T>,
}

/// Declares `[T; LEN]` in shared memory, and gives it as a [`Shared<T>`](crate::shared::Shared).
///
/// As with a `static`, each place where it is written is one array, however often it runs. A
/// kernel's arrays hold 48 KiB at most.
#[macro_export]
macro_rules! shared_array {
    [$number:ty; $len:expr] => {
        $crate::shared::Shared::<$number>::declared::<{ $len }, {
            let place = ::core::concat!(::core::file!(), ::core::line!(), ::core::module_path!());
            $crate::signature::source(place, $crate::signature::next_number!())
        }>()
    };
}

/// The shared memory that the launch asked for with `Grid::shared_bytes`, as whole elements of `T`.
///
/// Every call gives the same memory.
#[inline(always)]
pub fn dynamic<T: Number>() -> Shared<T> {
    let (region, bytes) = current::dynamic_shared();
    Shared {
        region,
        len: bytes / size_of::<T>(),
        of_one_block: PhantomData,
    }
}

impl<T: Number> Shared<T> {
    /// The array that is declared at `SITE`.
    #[doc(hidden)]
    #[inline(always)]
    pub fn declared<const LEN: usize, const SITE: u64>() -> Self {
        Self {
            region: current::static_shared::<[T; LEN], SITE>(),
            len: LEN,
            of_one_block: PhantomData,
        }
    }

    /// The number of elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// Its address in PTX's `.shared` space, for `asm!`. It is a multiple of 16. Only a GPU has this.
    #[cfg(any(doc, target_arch = "nvptx64"))]
    #[inline(always)]
    pub fn address(&self) -> u32 {
        self.region.0
    }

    #[inline(always)]
    #[track_caller]
    fn offset(&self, index: usize) -> usize {
        // Indexing a slice of nothing gives the language's own check and message.
        let () = [(); usize::MAX][..self.len][index];
        index * size_of::<T>()
    }

    /// The element at `index`. Panics past the end.
    #[inline(always)]
    #[track_caller]
    pub fn get(&self, index: usize) -> T {
        // SAFETY: `offset` checks the index, so it gives an aligned element inside the region.
        unsafe { self.region.load(self.offset(index)) }
    }

    /// Sets the element at `index`. Panics past the end.
    #[inline(always)]
    #[track_caller]
    pub fn set(&self, index: usize, value: T) {
        // SAFETY: `offset` checks the index, so it gives an aligned element inside the region.
        unsafe { self.region.store(self.offset(index), value) }
    }

    /// Adds to the element at `index` in one step, and returns what it was. Integers wrap. Panics
    /// past the end.
    #[inline(always)]
    #[track_caller]
    pub fn fetch_add(&self, index: usize, amount: T) -> T
    where
        T: Addend,
    {
        // SAFETY: `offset` checks the index, so it gives an aligned element inside the region.
        unsafe { self.region.fetch_add(self.offset(index), amount) }
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Shared")
            .field("len", &self.len)
            .finish_non_exhaustive()
    }
}
