//! What complex numbers need beyond the functions of their parts.

use super::{Function, Position, functions};
use crate::scalar::{Real, cast};

/// The shift of the half of a word that comes first in memory.
const FIRST: u32 = if cfg!(target_endian = "little") {
    0
} else {
    32
};

/// `(re + im i)` to the magnitude of `exponent`, by squaring.
#[inline(always)]
fn power<T: Real>(mut base: [T; 2], exponent: i32) -> [T; 2] {
    let times = |[a, b]: [T; 2], [c, d]: [T; 2]| {
        let re = T::difference_of(T::product_of(a, c), T::product_of(b, d));
        [re, T::sum_of(T::product_of(a, d), T::product_of(b, c))]
    };
    // Not a product with 1, which would turn an infinity into NaN.
    let (mut result, mut left) = (None, exponent.unsigned_abs());
    while left > 0 {
        if left & 1 == 1 {
            result = Some(result.map_or(base, |result| times(result, base)));
        }
        (base, left) = (times(base, base), left >> 1);
    }
    result.unwrap_or([cast(1u8), cast(0u8)])
}

functions! { Position:
    /// The real part of the `Complex<f32>` that a word holds.
    FirstHalf[1](word: u64) -> f32 { f32::from_bits((word >> FIRST) as u32) }
    /// Its imaginary part.
    SecondHalf[1](word: u64) -> f32 { f32::from_bits((word >> (32 - FIRST)) as u32) }
    /// The word of two such parts.
    JoinHalves[1](re: f32, im: f32) -> u64 {
        u64::from(re.to_bits()) << FIRST | u64::from(im.to_bits()) << (32 - FIRST)
    }
}

functions! { Real:
    /// The real part of `(re + im i)^|exponent|`.
    PowerRe[40](re: T, im: T, exponent: i32) -> T { power([re, im], exponent)[0] }
    /// Its imaginary part.
    PowerIm[40](re: T, im: T, exponent: i32) -> T { power([re, im], exponent)[1] }
}
