//! What a microkernel needs of an instruction set.

use ironwarp_kernels::scalar::Arithmetic;

use super::{Microkernel, Tiles};

/// A register of elements. Every function needs a processor that has its instructions.
///
/// The compiler's own vectorisation spills a tile's sums, and does not happen in a debug build.
pub(super) trait Vector: Copy {
    const LANES: usize;
    const MATRIX_VECTOR: Option<Microkernel> = None;
    type Mask: Copy;

    /// Selects the first `lanes`, of which there is at least one.
    unsafe fn mask(lanes: usize) -> Self::Mask;
    unsafe fn zero() -> Self;
    /// One element, in every lane.
    unsafe fn splat(from: *const u8) -> Self;
    /// The lanes that `mask` selects, or else all, must be valid. No others are touched.
    unsafe fn load(from: *const u8, mask: Option<Self::Mask>) -> Self;
    /// The same holds here.
    unsafe fn store(self, to: *mut u8, mask: Option<Self::Mask>);
    /// `a * b + c`. Floats are rounded once, and integers wrap.
    unsafe fn mul_add(a: Self, b: Self, c: Self) -> Self;
    /// [`super::multiply`], compiled with these instructions.
    unsafe fn multiply<const ROWS: usize, const VECTORS: usize, const OWN_B: bool>(tiles: &Tiles);
}

/// One element. The compiler joins the neighbours in a tile's row where it can.
#[derive(Clone, Copy)]
pub(super) struct Portable<T>(T);

impl<T: Arithmetic> Vector for Portable<T> {
    const LANES: usize = 1;
    type Mask = ();

    #[inline(always)]
    unsafe fn mask(_: usize) {}

    #[inline(always)]
    unsafe fn zero() -> Self {
        Self(T::from_register(0))
    }

    #[inline(always)]
    unsafe fn splat(from: *const u8) -> Self {
        // SAFETY: the element is valid.
        Self(unsafe { *from.cast() })
    }

    #[inline(always)]
    unsafe fn load(from: *const u8, _: Option<()>) -> Self {
        // SAFETY: the one lane is valid.
        unsafe { Self::splat(from) }
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8, _: Option<()>) {
        // SAFETY: the one lane is valid.
        unsafe { *to.cast() = self.0 }
    }

    #[inline(always)]
    unsafe fn mul_add(a: Self, b: Self, c: Self) -> Self {
        Self(T::mul_add_of(a.0, b.0, c.0))
    }

    unsafe fn multiply<const ROWS: usize, const VECTORS: usize, const OWN_B: bool>(tiles: &Tiles) {
        // SAFETY: the tiles are valid, and these instructions are the build's own.
        unsafe { super::multiply::<Self, ROWS, VECTORS, OWN_B>(tiles) }
    }
}
