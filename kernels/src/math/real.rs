//! What the algorithms need from a float type, so that each is written once for both widths.

use core::num::Wrapping;
use core::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Shl, Shr, Sub};

use crate::arch::{self, Ieee};

// An `if` may become a branch, which stops the vectoriser and makes warps diverge.
pub(super) use core::hint::select_unpredictable as select;

/// `f32` or `f64`.
pub(super) trait Real:
    'static
    + Ieee
    + PartialOrd
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Neg<Output = Self>
{
    /// The encoding, as an unsigned integer that wraps.
    type Bits: Copy
        + Eq
        + Add<Output = Self::Bits>
        + Sub<Output = Self::Bits>
        + BitAnd<Output = Self::Bits>
        + BitOr<Output = Self::Bits>
        + BitXor<Output = Self::Bits>
        + Shl<usize, Output = Self::Bits>
        + Shr<usize, Output = Self::Bits>;

    /// Bits in the encoding.
    const WIDTH: usize;
    /// Bits in the fraction field.
    const FRACTION: usize;
    /// The exponent field of 1.
    const BIAS: i32;
    const ZERO: Self;
    const ONE: Self;
    const INFINITY: Self;
    const NAN: Self;
    /// Adding this rounds a small number to an integer, and leaves that integer in the low bits
    /// of the sum. It vectorises well, which a saturating `as` does not.
    const ROUNDER: Self;

    /// The nearest value to `x`.
    fn of(x: f64) -> Self;
    fn of_int(n: i32) -> Self;
    fn widen(self) -> f64;
    fn bits(self) -> Self::Bits;
    fn of_bits(bits: Self::Bits) -> Self;
    fn abs(self) -> Self;
    /// The magnitude of `self` with the sign of `sign`.
    fn copysign(self, sign: Self) -> Self;
    /// `1 / self`, where both are normal.
    fn recip_of_normal(self) -> Self;
    /// Whichever slice has this type.
    fn pick<'a>(single: &'a [f32], double: &'a [f64]) -> &'a [Self];

    /// Whichever constant is meant for this width.
    #[inline(always)]
    fn either(single: f32, double: f64) -> Self {
        Self::pick(&[single], &[double])[0]
    }

    /// `2^n` for `n` in the normal range of this type.
    #[inline(always)]
    fn two_to(n: i32) -> Self {
        Self::of(f64::from_bits(((n + 1023) as u64) << 52))
    }

    /// `2^self`, for an integer in the normal range.
    #[inline(always)]
    fn power_of_two(self) -> Self {
        let biased = self + (Self::ROUNDER + Self::of_int(Self::BIAS));
        Self::of_bits(biased.bits() << Self::FRACTION)
    }

    /// The sign bit, in place.
    #[inline(always)]
    fn sign_bit(self) -> Self::Bits {
        self.bits() & (-Self::ZERO).bits()
    }

    /// The smaller of the two; NaN if `self` is.
    #[inline(always)]
    fn at_most(self, limit: Self) -> Self {
        select(self > limit, limit, self)
    }

    /// The larger of the two; NaN if `self` is.
    #[inline(always)]
    fn at_least(self, limit: Self) -> Self {
        select(self < limit, limit, self)
    }
}

macro_rules! real {
    ($float:ident, $bits:ty, $pick:tt, $recip:expr) => {
        impl Real for $float {
            type Bits = Wrapping<$bits>;

            const WIDTH: usize = <$bits>::BITS as usize;
            const FRACTION: usize = $float::MANTISSA_DIGITS as usize - 1;
            const BIAS: i32 = $float::MAX_EXP - 1;
            const ZERO: Self = 0.0;
            const ONE: Self = 1.0;
            const INFINITY: Self = $float::INFINITY;
            const NAN: Self = $float::NAN;
            const ROUNDER: Self = 1.5 / $float::EPSILON;

            #[inline(always)]
            fn of(x: f64) -> Self {
                x as Self
            }
            #[inline(always)]
            fn of_int(n: i32) -> Self {
                n as Self
            }
            #[inline(always)]
            fn widen(self) -> f64 {
                self.into()
            }
            #[inline(always)]
            fn bits(self) -> Self::Bits {
                Wrapping(self.to_bits())
            }
            #[inline(always)]
            fn of_bits(bits: Self::Bits) -> Self {
                Self::from_bits(bits.0)
            }
            #[inline(always)]
            fn abs(self) -> Self {
                $float::abs(self)
            }
            #[inline(always)]
            fn copysign(self, sign: Self) -> Self {
                $float::copysign(self, sign)
            }
            #[inline(always)]
            fn recip_of_normal(self) -> Self {
                $recip(self)
            }
            #[inline(always)]
            fn pick<'a>(single: &'a [f32], double: &'a [f64]) -> &'a [Self] {
                (single, double).$pick
            }
        }
    };
}

real!(f32, u32, 0, arch::recip_of_normal);
real!(f64, u64, 1, f64::recip);
