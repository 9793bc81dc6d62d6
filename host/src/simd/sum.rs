//! The reduction tree of a float sum, in x86 vectors. Compilers vectorise additions of neighbours poorly.

use std::any::TypeId;

/// The longest run that [`tree_sum`] takes.
pub(crate) const LONGEST: usize = 8192;

/// The tree sum of 1 to [`LONGEST`] `items`, if they are `f32` or `f64` and the processor has AVX2.
#[inline(always)]
pub(crate) fn tree_sum<T: Copy + 'static>(items: &[T]) -> Option<T> {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") {
        // SAFETY: the processor has AVX2, and the casts are between a type and itself.
        unsafe {
            let items = std::ptr::from_ref(items);
            if TypeId::of::<T>() == TypeId::of::<f32>() {
                return Some(std::mem::transmute_copy(&avx2::of_f32(
                    &*(items as *const [f32]),
                )));
            } else if TypeId::of::<T>() == TypeId::of::<f64>() {
                return Some(std::mem::transmute_copy(&avx2::of_f64(
                    &*(items as *const [f64]),
                )));
            }
        }
    }
    let _ = (items, TypeId::of::<T>());
    None
}

#[cfg(target_arch = "x86_64")]
pub(super) mod avx2 {
    use std::arch::x86_64::*;
    use std::mem::MaybeUninit;

    use super::LONGEST;

    /// A pass turns each vector into its sum, `$lanes` vectors at a time. Missing elements are -0,
    /// which changes no sum.
    macro_rules! tree {
        ($name:ident, $float:ty, $lanes:literal, $vector:ty, $load_part:ident, $sums:ident, $total:ident, $wide_pass:path) => {
            #[target_feature(enable = "avx2")]
            pub(super) fn $name(items: &[$float]) -> $float {
                let mut space =
                    [MaybeUninit::<[$float; $lanes]>::uninit(); LONGEST / $lanes / $lanes];
                assert!((1..=LONGEST).contains(&items.len()));
                let (mut from, mut len, to) = (items.as_ptr(), items.len(), space.as_mut_ptr());
                // SAFETY: a pass reads `len` elements, and writes behind where it has read.
                unsafe {
                    // A pass with vectors twice as long leaves a sum for each of those.
                    while len.is_multiple_of(4 * $lanes * $lanes)
                        && is_x86_feature_detected!("avx512f")
                    {
                        $wide_pass(from, len, to.cast());
                        (from, len) = (to.cast_const().cast(), len / (2 * $lanes));
                    }
                    while len > 2 * $lanes {
                        let whole = len / ($lanes * $lanes);
                        for group in 0..whole {
                            let vectors = from.add(group * $lanes * $lanes).cast::<[_; $lanes]>();
                            to.add(group)
                                .cast::<$vector>()
                                .write_unaligned($sums(vectors.read_unaligned()));
                        }
                        let (rest, left) =
                            (from.add(whole * $lanes * $lanes), len % ($lanes * $lanes));
                        if left > 0 {
                            let part = |i: usize| {
                                $load_part(
                                    rest.wrapping_add(i * $lanes),
                                    left as i32 - (i * $lanes) as i32,
                                    -0.0,
                                )
                            };
                            to.add(whole)
                                .cast::<$vector>()
                                .write_unaligned($sums(std::array::from_fn(part)));
                        }
                        (from, len) = (to.cast_const().cast(), len.div_ceil($lanes));
                    }
                    // The last two vectors stay in registers.
                    let part = |i: usize| match len >= (i + 1) * $lanes {
                        true => from.cast::<$vector>().add(i).read_unaligned(),
                        false => $load_part(
                            from.wrapping_add(i * $lanes),
                            len as i32 - (i * $lanes) as i32,
                            -0.0,
                        ),
                    };
                    $total(part(0), part(1))
                }
            }
        };
    }
    tree!(
        of_f32,
        f32,
        8,
        __m256,
        first_f32s,
        sums_of_f32s,
        total_of_f32s,
        super::avx512::pass_of_f32s
    );
    tree!(
        of_f64,
        f64,
        4,
        __m256d,
        first_f64s,
        sums_of_f64s,
        total_of_f64s,
        super::avx512::pass_of_f64s
    );

    #[inline]
    #[target_feature(enable = "avx2")]
    fn total_of_f32s(a: __m256, b: __m256) -> f32 {
        let pairs = _mm256_add_ps(
            _mm256_shuffle_ps::<0x88>(a, b),
            _mm256_shuffle_ps::<0xdd>(a, b),
        );
        let fours = _mm256_add_ps(pairs, _mm256_movehdup_ps(pairs));
        let eights = _mm_add_ps(
            _mm256_castps256_ps128(fours),
            _mm256_extractf128_ps::<1>(fours),
        );
        _mm_cvtss_f32(_mm_add_ss(eights, _mm_movehl_ps(eights, eights)))
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    fn total_of_f64s(a: __m256d, b: __m256d) -> f64 {
        let pairs = _mm256_add_pd(_mm256_unpacklo_pd(a, b), _mm256_unpackhi_pd(a, b));
        let fours = _mm_add_pd(
            _mm256_castpd256_pd128(pairs),
            _mm256_extractf128_pd::<1>(pairs),
        );
        _mm_cvtsd_f64(_mm_add_sd(fours, _mm_unpackhi_pd(fours, fours)))
    }

    /// Hides where a vector came from. The compiler would turn a blend and a shuffle into `hadd`.
    #[inline]
    #[target_feature(enable = "avx2")]
    fn opaque(mut vector: __m256) -> __m256 {
        // SAFETY: there are no instructions.
        unsafe {
            std::arch::asm!("/* {0} */", inout(ymm_reg) vector, options(pure, nomem, nostack, preserves_flags))
        };
        vector
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub(in crate::simd) fn sums_of_f32s([a, b, c, d, e, f, g, h]: [__m256; 8]) -> __m256 {
        // Blends run on every port, so this is three times as fast as `hadd`.
        let singles = |x, y| {
            _mm256_add_ps(
                opaque(_mm256_blend_ps::<0xaa>(x, y)),
                _mm256_permute_ps::<0xb1>(_mm256_blend_ps::<0xaa>(y, x)),
            )
        };
        let pairs = |x, y| {
            _mm256_add_ps(
                opaque(_mm256_blend_ps::<0xcc>(x, y)),
                _mm256_shuffle_ps::<0x4e>(x, y),
            )
        };
        let (low, high) = (
            pairs(singles(a, b), singles(c, d)),
            pairs(singles(e, f), singles(g, h)),
        );
        _mm256_add_ps(
            _mm256_blend_ps::<0xf0>(low, high),
            _mm256_permute2f128_ps::<0x21>(low, high),
        )
    }

    #[inline]
    #[target_feature(enable = "avx2")]
    pub(in crate::simd) fn sums_of_f64s([a, b, c, d]: [__m256d; 4]) -> __m256d {
        let pairs = |x, y| {
            let blend = opaque(_mm256_castpd_ps(_mm256_blend_pd::<0xa>(x, y)));
            _mm256_add_pd(_mm256_castps_pd(blend), _mm256_shuffle_pd::<0x5>(x, y))
        };
        let (low, high) = (pairs(a, b), pairs(c, d));
        _mm256_add_pd(
            _mm256_blend_pd::<0xc>(low, high),
            _mm256_permute2f128_pd::<0x21>(low, high),
        )
    }

    /// The first `count` elements, and `missing` for the others.
    ///
    /// # Safety
    /// The first `count` elements can be read.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(in crate::simd) unsafe fn first_f32s(from: *const f32, count: i32, missing: f32) -> __m256 {
        let (nothing, mask) = (
            _mm256_set1_ps(missing),
            _mm256_cmpgt_epi32(
                _mm256_set1_epi32(count),
                _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7),
            ),
        );
        if count <= 0 {
            return nothing;
        }
        // SAFETY: the mask selects only the first `count` elements, which can be read.
        _mm256_blendv_ps(
            nothing,
            unsafe { _mm256_maskload_ps(from, mask) },
            _mm256_castsi256_ps(mask),
        )
    }

    /// The first `count` elements, and `missing` for the others.
    ///
    /// # Safety
    /// The first `count` elements can be read.
    #[inline]
    #[target_feature(enable = "avx2")]
    pub(in crate::simd) unsafe fn first_f64s(
        from: *const f64,
        count: i32,
        missing: f64,
    ) -> __m256d {
        let (nothing, mask) = (
            _mm256_set1_pd(missing),
            _mm256_cmpgt_epi64(
                _mm256_set1_epi64x(count.into()),
                _mm256_setr_epi64x(0, 1, 2, 3),
            ),
        );
        if count <= 0 {
            return nothing;
        }
        // SAFETY: the mask selects only the first `count` elements, which can be read.
        _mm256_blendv_pd(
            nothing,
            unsafe { _mm256_maskload_pd(from, mask) },
            _mm256_castsi256_pd(mask),
        )
    }
}

#[cfg(target_arch = "x86_64")]
mod avx512 {
    use std::arch::x86_64::*;

    /// Each level joins two vectors into one: places with that bit clear take a pair of neighbours
    /// from the first, and the others from the second. So place `i` ends with the sum of vector `i`.
    macro_rules! pass {
        ($name:ident, $float:ty, $index:ty, $lanes:literal, [$($bit:literal)*], $vector:ty, $blend:ident, $permute:ident, $add:ident) => {
            /// # Safety
            /// `from` holds `len` elements, in whole groups, and `to` has room for a sum of each vector.
            #[target_feature(enable = "avx512f")]
            pub(super) unsafe fn $name(from: *const $float, len: usize, to: *mut $float) {
                for group in 0..len / ($lanes * $lanes) {
                    // The additions fill the processor's queues, so it starts too few loads by itself.
                    let ahead = from.wrapping_add(group * $lanes * $lanes).cast::<i8>().wrapping_add(2048);
                    (0..$lanes).for_each(|line| _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(64 * line)));
                    // SAFETY: `from` holds `len` elements, and this group lies below that.
                    let vectors = unsafe { from.cast::<[$vector; $lanes]>().add(group).read_unaligned() };
                    $(
                        let (second, others) = const {
                            let (mut second, mut others, mut place) = (0, [0 as $index; $lanes], 0);
                            while place < $lanes {
                                let is_second = place & $bit != 0;
                                second |= (is_second as u32) << place;
                                others[place] = (place ^ $bit | if is_second { $lanes } else { 0 }) as $index;
                                place += 1;
                            }
                            // SAFETY: both are 64 bytes of integers.
                            (second, unsafe { std::mem::transmute::<[$index; $lanes], __m512i>(others) })
                        };
                        let vectors: [$vector; $lanes / (2 * $bit)] = std::array::from_fn(|i| {
                            let (x, y) = (vectors[2 * i], vectors[2 * i + 1]);
                            $add($blend(second as _, x, y), $permute(x, others, y))
                        });
                    )*
                    // SAFETY: `to` has room for a sum of each vector, which makes one vector for
                    // each group.
                    unsafe { to.cast::<$vector>().add(group).write_unaligned(vectors[0]) };
                }
            }
        };
    }
    pass!(pass_of_f32s, f32, u32, 16, [1 2 4 8], __m512, _mm512_mask_blend_ps, _mm512_permutex2var_ps, _mm512_add_ps);
    pass!(pass_of_f64s, f64, u64, 8, [1 2 4], __m512d, _mm512_mask_blend_pd, _mm512_permutex2var_pd, _mm512_add_pd);
}
