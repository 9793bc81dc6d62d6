//! `f16` and `bf16`. Each operation widens to `f32`, and rounds its result back.
//!
//! The `half` crate's conversions branch, so they don't vectorise, and some of them round twice.

use half::{bf16, f16};

use super::integer::small_to_f32;
use super::{Arithmetic, DType, Exact, Real, Scalar, cast};
use crate::arch;

const F32_SIGN: u32 = 1 << 31;
const F32_INFINITY: u32 = 0xff << 23;
/// The exponent biases of `f32` and `f16` differ by this, in `f32`'s position.
const REBIAS: u32 = (127 - 15) << 23;
const F16_MIN_NORMAL: u32 = REBIAS + (1 << 23);

#[inline(always)]
fn widen_f16(x: f16) -> f32 {
    if let Some(wide) = arch::widen_f16(x.to_bits()) {
        return wide;
    }
    let bits = u32::from(x.to_bits());
    let shifted = (bits & 0x7fff) << 13;
    let subnormal = f32::from_bits(shifted + F16_MIN_NORMAL) - f32::from_bits(F16_MIN_NORMAL);
    let magnitude = match bits & 0x7c00 {
        0 => subnormal.to_bits(),
        0x7c00 => shifted | F32_INFINITY,
        _ => shifted + REBIAS,
    };
    f32::from_bits(magnitude | (bits << 16) & F32_SIGN)
}

#[inline(always)]
fn narrow_f16(x: f32) -> f16 {
    if let Some(bits) = arch::narrow_f16(x) {
        return f16::from_bits(bits);
    }
    let bits = x.to_bits() & !F32_SIGN;
    // The last place of 0.5 is the spacing of f16's subnormals, so the addition rounds for us.
    let subnormal = (x.abs() + 0.5).to_bits().wrapping_sub(0.5f32.to_bits());
    let normal = drop_bits(bits.wrapping_sub(REBIAS), 13).min(0x7c00);
    let finite = if bits < F16_MIN_NORMAL {
        subnormal
    } else {
        normal
    };
    let magnitude = if x.is_nan() { 0x7e00 } else { finite };
    f16::from_bits((magnitude | (x.to_bits() & F32_SIGN) >> 16) as u16)
}

#[inline(always)]
fn widen_bf16(x: bf16) -> f32 {
    f32::from_bits(u32::from(x.to_bits()) << 16)
}

#[inline(always)]
fn narrow_bf16(x: f32) -> bf16 {
    let bits = if x.is_nan() {
        0x7fc0
    } else {
        drop_bits(x.to_bits(), 16)
    };
    bf16::from_bits(arch::narrow_bf16(x, bits as u16))
}

/// `bits >> count`, rounded half to even.
#[inline(always)]
fn drop_bits(bits: u32, count: u32) -> u32 {
    bits.wrapping_add((1 << (count - 1)) - 1 + ((bits >> count) & 1)) >> count
}

/// `value` as an `f32` whose last bit is set if anything was lost. Rounding that again, to 16
/// bits, gives what one rounding of `value` would.
#[inline(always)]
fn rounded_to_odd(value: Exact) -> f32 {
    let wide = match value {
        Exact::F32(x) => return x,
        Exact::Small(x) => return small_to_f32(x),
        Exact::F64(x) => x,
        Exact::I32(x) => x.into(),
        Exact::I64(x) if x < 0 => -sticky_f64(x.unsigned_abs()),
        Exact::I64(x) => sticky_f64(x.unsigned_abs()),
        Exact::U64(x) => sticky_f64(x),
    };
    let nearest = wide as f32;
    let back = f64::from(nearest);
    let towards_zero = nearest.to_bits() - u32::from(back.abs() > wide.abs());
    f32::from_bits(towards_zero | u32::from(back != wide))
}

/// `x` as an `f64`, with the bits that don't fit folded into one that does.
#[inline(always)]
fn sticky_f64(x: u64) -> f64 {
    const LOST: u64 = 0x7ff;
    let folded = (x | ((x & LOST) + LOST)) & !LOST;
    (if x >> 53 == 0 { x } else { folded }) as f64
}

/// `a * b + c` for 16-bit floats, as an `f64` whose last bit is set if anything was lost.
#[inline(always)]
fn mul_add_to_odd(a: f64, b: f64, c: f64) -> f64 {
    let product = a * b;
    let sum = product + c;
    let c_part = sum - product;
    let lost = (product - (sum - c_part)) + (c - c_part);
    if lost.abs() > 0.0 {
        let rounded_away = (lost < 0.0) != (sum < 0.0);
        f64::from_bits((sum.to_bits() - u64::from(rounded_away)) | 1)
    } else {
        sum
    }
}

macro_rules! half_floats {
    ($($half:ty, $dtype:ident, $widen:ident, $narrow:ident;)*) => {$(
        impl Scalar for $half {
            const DTYPE: DType = DType::$dtype;
            const BOTTOM: Self = Self::NEG_INFINITY;
            const TOP: Self = Self::INFINITY;
            type Key = u32;

            #[inline(always)]
            fn to_exact(self) -> Exact {
                Exact::F32($widen(self))
            }
            #[inline(always)]
            fn from_exact(value: Exact) -> Self {
                $narrow(rounded_to_odd(value))
            }
            half_floats!(@compare $widen: is_equal is_less is_less_or_equal wins_minimum wins_maximum);
        }

        impl Arithmetic for $half {
            half_floats!(@binary $widen $narrow: difference_of product_of quotient_of remainder_of);

            #[inline(always)]
            fn sum_of(a: Self, b: Self) -> Self {
                let sum = $narrow($widen(a) + $widen(b));
                match Self::DTYPE {
                    DType::Bf16 => Self::from_bits(arch::add_bf16(a.to_bits(), b.to_bits(), sum.to_bits())),
                    _ => sum,
                }
            }
            #[inline(always)]
            fn mul_add_of(a: Self, b: Self, c: Self) -> Self {
                cast(mul_add_to_odd(cast(a), cast(b), cast(c)))
            }
            #[inline(always)]
            fn negative_of(a: Self) -> Self {
                Self::from_bits(a.to_bits() ^ 0x8000)
            }
            #[inline(always)]
            fn magnitude_of(a: Self) -> Self {
                Self::from_bits(a.to_bits() & 0x7fff)
            }
            #[inline(always)]
            fn sign_of(a: Self) -> Self {
                $narrow($widen(a).signum())
            }
        }

        impl Real for $half {
            type Working = f32;
            const PRECISION: u32 = Self::MANTISSA_DIGITS;
        }
    )*};
    (@compare $widen:ident: $($name:ident)*) => {$(
        #[inline(always)]
        fn $name(a: Self, b: Self) -> bool {
            f32::$name($widen(a), $widen(b))
        }
    )*};
    (@binary $widen:ident $narrow:ident: $($name:ident)*) => {$(
        #[inline(always)]
        fn $name(a: Self, b: Self) -> Self {
            $narrow(f32::$name($widen(a), $widen(b)))
        }
    )*};
}

half_floats! {
    f16, F16, widen_f16, narrow_f16;
    bf16, Bf16, widen_bf16, narrow_bf16;
}
