//! The vectors of AVX2 and AVX-512, for floats and integers of 32 and 64 bits.
//!
//! All types are held as bits, so only their arithmetic differs.

use std::arch::x86_64::*;
use std::marker::PhantomData;
use std::mem::transmute;

use ironwarp_kernels::scalar::{DType, Scalar};

use super::vector::Vector;
use super::{Microkernel, Microkernels, Tiles, Width, matrix_vector};

#[derive(Clone, Copy)]
pub(super) struct Avx2<T>(__m256i, PhantomData<T>);

impl<T: Scalar> Avx2<T> {
    pub(super) const MICROKERNELS: Microkernels = Microkernels::of::<Self>(
        has_avx2,
        1 << 18,
        &[Width::of::<Self, 2>(), Width::of::<Self, 1>()],
    );
}

fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[expect(
    clippy::missing_transmute_annotations,
    reason = "each is between vectors of one size"
)]
impl<T: Scalar> Vector for Avx2<T> {
    const LANES: usize = 32 / size_of::<T>();
    const MATRIX_VECTOR: Option<Microkernel> = match size_of::<T>() {
        4 => Some(matrix_vector::multiply::<Self>),
        _ => None,
    };
    /// The words of 32 bits, as a vector and as their number.
    type Mask = (__m256i, usize);

    #[inline(always)]
    unsafe fn mask(lanes: usize) -> Self::Mask {
        let words = lanes * size_of::<T>() / 4;
        // SAFETY: the processor has AVX2.
        unsafe {
            let numbers = _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7);
            (
                _mm256_cmpgt_epi32(_mm256_set1_epi32(words as i32), numbers),
                words,
            )
        }
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: any bits are a vector.
        Self(unsafe { transmute([0u8; 32]) }, PhantomData)
    }

    #[inline(always)]
    unsafe fn splat(from: *const u8) -> Self {
        // SAFETY: the element is valid, and any bits are a vector.
        let bits = unsafe {
            match const { size_of::<T>() } {
                4 => transmute(_mm256_set1_ps(*from.cast())),
                _ => transmute(_mm256_set1_pd(*from.cast())),
            }
        };
        Self(bits, PhantomData)
    }

    #[inline(always)]
    unsafe fn load(from: *const u8, mask: Option<Self::Mask>) -> Self {
        // SAFETY: the processor has AVX2, and the lanes that are read are valid.
        let bits = unsafe {
            match mask {
                Some((mask, _)) => _mm256_maskload_epi32(from.cast(), mask),
                None => _mm256_loadu_si256(from.cast()),
            }
        };
        Self(bits, PhantomData)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8, mask: Option<Self::Mask>) {
        // SAFETY: the processor has AVX2, and the lanes that are written are valid.
        unsafe {
            match mask {
                Some((_, words @ ..8)) => store_words(self.0, to, words),
                _ => _mm256_storeu_si256(to.cast(), self.0),
            }
        }
    }

    #[inline(always)]
    unsafe fn mul_add(Self(a, _): Self, Self(b, _): Self, Self(c, _): Self) -> Self {
        // SAFETY: the processor has AVX2 and FMA, and any bits are a vector.
        let bits = unsafe {
            if const { matches!(T::DTYPE, DType::F32) } {
                transmute(_mm256_fmadd_ps(transmute(a), transmute(b), transmute(c)))
            } else if const { matches!(T::DTYPE, DType::F64) } {
                transmute(_mm256_fmadd_pd(transmute(a), transmute(b), transmute(c)))
            } else if const { size_of::<T>() == 4 } {
                _mm256_add_epi32(_mm256_mullo_epi32(a, b), c)
            } else {
                // AVX2 multiplies only halves, which the compiler sees to.
                let [a, b]: [[u64; 4]; 2] = transmute([a, b]);
                let products = [
                    a[0].wrapping_mul(b[0]),
                    a[1].wrapping_mul(b[1]),
                    a[2].wrapping_mul(b[2]),
                    a[3].wrapping_mul(b[3]),
                ];
                _mm256_add_epi64(transmute(products), c)
            }
        };
        Self(bits, PhantomData)
    }

    #[target_feature(enable = "avx2,fma")]
    unsafe fn multiply<const ROWS: usize, const VECTORS: usize, const OWN_B: bool>(tiles: &Tiles) {
        // SAFETY: the tiles are valid, and the processor has AVX2 and FMA.
        unsafe { super::multiply::<Self, ROWS, VECTORS, OWN_B>(tiles) }
    }
}

/// Stores the first `words` of 32 bits. On an AMD EPYC a masked store takes several times as long.
///
/// # Safety
/// They are fewer than 8, and `to` has room for them.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn store_words(vector: __m256i, mut to: *mut u8, words: usize) {
    let mut rest = _mm256_castsi256_si128(vector);
    // SAFETY: the stores add up to `words`.
    unsafe {
        if words & 4 != 0 {
            _mm_storeu_si128(to.cast(), rest);
            (rest, to) = (_mm256_extracti128_si256::<1>(vector), to.add(16));
        }
        if words & 2 != 0 {
            _mm_storeu_si64(to, rest);
            (rest, to) = (_mm_srli_si128::<8>(rest), to.add(8));
        }
        if words & 1 != 0 {
            _mm_storeu_si32(to, rest);
        }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Avx512<T>(__m512i, PhantomData<T>);

impl<T: Scalar> Avx512<T> {
    pub(super) const MICROKERNELS: Microkernels = Microkernels::of::<Self>(
        has_avx512,
        1 << 19,
        &[
            Width::of::<Self, 4>(),
            Width::of::<Self, 2>(),
            Width::of::<Self, 1>(),
        ],
    );
}

fn has_avx512() -> bool {
    has_avx2() && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq")
}

#[expect(
    clippy::missing_transmute_annotations,
    reason = "each is between vectors of one size"
)]
impl<T: Scalar> Vector for Avx512<T> {
    const LANES: usize = 64 / size_of::<T>();
    const MATRIX_VECTOR: Option<Microkernel> = Avx2::<T>::MATRIX_VECTOR;
    type Mask = __mmask16;

    #[inline(always)]
    unsafe fn mask(lanes: usize) -> __mmask16 {
        u16::MAX >> (16 - lanes.min(Self::LANES) * size_of::<T>() / 4)
    }

    #[inline(always)]
    unsafe fn zero() -> Self {
        // SAFETY: any bits are a vector.
        Self(unsafe { transmute([0u8; 64]) }, PhantomData)
    }

    #[inline(always)]
    unsafe fn splat(from: *const u8) -> Self {
        // SAFETY: the element is valid, and any bits are a vector.
        let bits = unsafe {
            match const { size_of::<T>() } {
                4 => transmute(_mm512_set1_ps(*from.cast())),
                _ => transmute(_mm512_set1_pd(*from.cast())),
            }
        };
        Self(bits, PhantomData)
    }

    #[inline(always)]
    unsafe fn load(from: *const u8, mask: Option<__mmask16>) -> Self {
        // SAFETY: the processor has AVX-512, and the lanes that are read are valid.
        let bits = unsafe {
            match mask {
                Some(mask) => _mm512_maskz_loadu_epi32(mask, from.cast()),
                None => _mm512_loadu_si512(from.cast()),
            }
        };
        Self(bits, PhantomData)
    }

    #[inline(always)]
    unsafe fn store(self, to: *mut u8, mask: Option<__mmask16>) {
        // SAFETY: the processor has AVX-512, and the lanes that are written are valid.
        unsafe {
            match mask {
                Some(mask) => _mm512_mask_storeu_epi32(to.cast(), mask, self.0),
                None => _mm512_storeu_si512(to.cast(), self.0),
            }
        }
    }

    #[inline(always)]
    unsafe fn mul_add(Self(a, _): Self, Self(b, _): Self, Self(c, _): Self) -> Self {
        // SAFETY: the processor has AVX-512 F and DQ, and any bits are a vector.
        let bits = unsafe {
            if const { matches!(T::DTYPE, DType::F32) } {
                transmute(_mm512_fmadd_ps(transmute(a), transmute(b), transmute(c)))
            } else if const { matches!(T::DTYPE, DType::F64) } {
                transmute(_mm512_fmadd_pd(transmute(a), transmute(b), transmute(c)))
            } else if const { size_of::<T>() == 4 } {
                _mm512_add_epi32(_mm512_mullo_epi32(a, b), c)
            } else {
                _mm512_add_epi64(_mm512_mullo_epi64(a, b), c)
            }
        };
        Self(bits, PhantomData)
    }

    #[target_feature(enable = "avx512f,avx512dq")]
    unsafe fn multiply<const ROWS: usize, const VECTORS: usize, const OWN_B: bool>(tiles: &Tiles) {
        // SAFETY: the tiles are valid, and the processor has AVX-512 F and DQ.
        unsafe { super::multiply::<Self, ROWS, VECTORS, OWN_B>(tiles) }
    }
}
