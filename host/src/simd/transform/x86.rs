//! The vectors of AVX2 and AVX-512. One is only made by a kernel that [`available`] gave.

use std::arch::x86_64::*;
use std::ops::{Add, Mul, Neg, Sub};

use ironwarp_kernels::ops::transform::Lanes;
use ironwarp_kernels::scalar::{DType, Scalar};

use super::{Butterflies, Kernels, Rows, Vector};

macro_rules! vector {
    ($name:ident($register:ty) of $float:ty, $features:literal: $splat:ident $add:ident $sub:ident $mul:ident $xor:ident $fused:ident) => {
        #[derive(Clone, Copy)]
        #[repr(transparent)]
        struct $name($register);

        vector!(@operator $name Add add $add);
        vector!(@operator $name Sub sub $sub);
        vector!(@operator $name Mul mul $mul);

        impl Neg for $name {
            type Output = Self;

            #[inline(always)]
            fn neg(self) -> Self {
                // SAFETY: the processor has the instructions.
                Self(unsafe { $xor(self.0, $splat(-0.0)) })
            }
        }

        impl Lanes for $name {
            #[inline(always)]
            fn constant(value: f64) -> Self {
                // SAFETY: the processor has the instruction.
                Self(unsafe { $splat(value as $float) })
            }

            #[inline(always)]
            fn fused(self, factor: Self, addend: Self) -> Self {
                // SAFETY: the processor has the instruction.
                Self(unsafe { $fused(self.0, factor.0, addend.0) })
            }
        }

        impl Vector for $name {
            const LANES: usize = size_of::<$register>() / size_of::<$float>();

            #[inline(always)]
            unsafe fn splat(from: *const u8) -> Self {
                // SAFETY: the element is valid, and the processor has the instruction.
                Self(unsafe { $splat(*from.cast()) })
            }

            #[target_feature(enable = $features)]
            unsafe fn run<const R: usize>(butterflies: &Butterflies) {
                // SAFETY: the memory is valid, and the processor has the instructions.
                unsafe { super::run::<Self, R>(butterflies) }
            }
        }
    };
    (@operator $name:ident $operator:ident $method:ident $instruction:ident) => {
        impl $operator for $name {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                // SAFETY: the processor has the instruction.
                Self(unsafe { $instruction(self.0, other.0) })
            }
        }
    };
}

vector!(F32x8(__m256) of f32, "avx2,fma": _mm256_set1_ps _mm256_add_ps _mm256_sub_ps _mm256_mul_ps _mm256_xor_ps _mm256_fmadd_ps);
vector!(F64x4(__m256d) of f64, "avx2,fma": _mm256_set1_pd _mm256_add_pd _mm256_sub_pd _mm256_mul_pd _mm256_xor_pd _mm256_fmadd_pd);
vector!(F32x16(__m512) of f32, "avx512f,avx512dq": _mm512_set1_ps _mm512_add_ps _mm512_sub_ps _mm512_mul_ps _mm512_xor_ps _mm512_fmadd_ps);
vector!(F64x8(__m512d) of f64, "avx512f,avx512dq": _mm512_set1_pd _mm512_add_pd _mm512_sub_pd _mm512_mul_pd _mm512_xor_pd _mm512_fmadd_pd);

impl Rows {
    /// From a row on, without its first `bytes`.
    #[inline(always)]
    fn skip(self, rows: usize, bytes: usize) -> Self {
        let start =
            (self.start).wrapping_add(rows % 2 * self.steps[0] + rows / 2 * self.steps[1] + bytes);
        Self { start, ..self }
    }
}

/// # Safety
/// As for a [`Transpose`](super::Transpose) of `T`, and the processor has the instructions.
#[target_feature(enable = "avx512f")]
unsafe fn transpose<T>(from: Rows, to: Rows, [rows, columns]: [usize; 2]) {
    let (size, lanes) = (size_of::<T>(), 64 / size_of::<T>());
    // The last square overlaps the one before it.
    let starts =
        |count: usize| (0..count.div_ceil(lanes)).map(move |nth| (nth * lanes).min(count - lanes));
    for long in starts(rows.max(columns)) {
        for short in starts(rows.min(columns)) {
            let [row, column] = if rows > columns {
                [long, short]
            } else {
                [short, long]
            };
            // SAFETY: the square is in both sides.
            unsafe { square::<T>(from.skip(row, column * size), to.skip(column, row * size)) };
        }
    }
}

/// Each round interleaves the first half of the rows with the second.
///
/// # Safety
/// Both sides hold a square of vectors of `T`, and the processor has the instructions.
#[inline]
#[target_feature(enable = "avx512f")]
unsafe fn square<T>(from: Rows, to: Rows) {
    let lanes = 64 / size_of::<T>();
    let mut rows = [_mm512_setzero_si512(); 16];
    // SAFETY: the picks are vectors, and so is each row of either side.
    unsafe {
        let low = _mm512_loadu_si512(const { &interleaving(size_of::<T>() / 4) }.as_ptr().cast());
        let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
        for (nth, row) in rows[..lanes].iter_mut().enumerate() {
            *row = _mm512_loadu_si512(from.skip(nth, 0).start.cast());
        }
        for _ in 0..lanes.ilog2() {
            let old = rows;
            for nth in 0..lanes / 2 {
                rows[2 * nth] = _mm512_permutex2var_epi32(old[nth], low, old[nth + lanes / 2]);
                rows[2 * nth + 1] = _mm512_permutex2var_epi32(old[nth], high, old[nth + lanes / 2]);
            }
        }
        for (nth, &row) in rows[..lanes].iter().enumerate() {
            _mm512_storeu_si512(to.skip(nth, 0).start.cast(), row);
        }
    }
}

/// The words of two vectors that interleave their first halves, whose elements have this many `words`.
const fn interleaving(words: usize) -> [u32; 16] {
    let (mut picks, mut word) = ([0; 16], 0);
    while word < 16 {
        let element = word / words;
        picks[word] = (element % 2 * 16 + element / 2 * words + word % words) as u32;
        word += 1;
    }
    picks
}

pub(super) fn available<T: Scalar>() -> [Option<Kernels>; 2] {
    let has_avx2 = is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma");
    let has_avx512 =
        has_avx2 && is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512dq");
    let [wide, narrow] = if const { matches!(T::DTYPE, DType::F32) } {
        [Kernels::of::<F32x16>(), Kernels::of::<F32x8>()]
    } else {
        [Kernels::of::<F64x8>(), Kernels::of::<F64x4>()]
    };
    let wide = Kernels {
        transpose: Some(transpose::<T>),
        ..wide
    };
    [has_avx512.then_some(wide), has_avx2.then_some(narrow)]
}
