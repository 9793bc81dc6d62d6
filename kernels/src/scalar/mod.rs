//! The element types, and the arithmetic that differs between them.

mod float;
mod half_float;
mod integer;

pub use float::Real;
pub use integer::{Bitwise, Whole};

/// An element type, as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum DType {
    Bool,
    U8,
    U16,
    U32,
    U64,
    I8,
    I16,
    I32,
    I64,
    F16,
    Bf16,
    F32,
    F64,
    /// Only the host knows these two. It splits them into parts before any kernel runs.
    ComplexF32,
    ComplexF64,
}

impl DType {
    /// The type of its real and imaginary parts, or else itself.
    #[inline(always)]
    pub const fn part(self) -> Self {
        match self {
            Self::ComplexF32 => Self::F32,
            Self::ComplexF64 => Self::F64,
            real => real,
        }
    }

    /// Whether it has two parts.
    #[inline(always)]
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::ComplexF32 | Self::ComplexF64)
    }

    /// Bytes per element.
    #[inline(always)]
    pub const fn size(self) -> usize {
        match self {
            Self::Bool | Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 | Self::ComplexF32 => 8,
            Self::ComplexF64 => 16,
        }
    }

    /// The name of the Rust type.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Bool => "bool",
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::U32 => "u32",
            Self::U64 => "u64",
            Self::I8 => "i8",
            Self::I16 => "i16",
            Self::I32 => "i32",
            Self::I64 => "i64",
            Self::F16 => "f16",
            Self::Bf16 => "bf16",
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::ComplexF32 => "Complex<f32>",
            Self::ComplexF64 => "Complex<f64>",
        }
    }
}

/// A function's argument as it lies in memory or a register. `()` stands for an absent one.
pub trait Stored: Copy + 'static {
    /// An unsigned integer of the same size, for which every bit pattern is valid.
    type Raw: Copy + Default + Send + Sync;

    /// The value that `raw` encodes.
    fn from_raw(raw: Self::Raw) -> Self;
    /// The value's encoding.
    fn to_raw(self) -> Self::Raw;
    /// The value encoded in the low bits of `register`. The other bits may be anything.
    fn from_register(register: u64) -> Self;
    /// The value's encoding, extended with zeros.
    fn to_register(self) -> u64;
}

impl Stored for () {
    type Raw = ();

    #[inline(always)]
    fn from_raw((): ()) {}
    #[inline(always)]
    fn to_raw(self) {}
    #[inline(always)]
    fn from_register(_: u64) {}
    #[inline(always)]
    fn to_register(self) -> u64 {
        0
    }
}

macro_rules! stored {
    ($($scalar:ty as $raw:ty: $decode:expr, $encode:expr;)*) => {$(
        impl Stored for $scalar {
            type Raw = $raw;

            #[inline(always)]
            fn from_raw(raw: $raw) -> Self {
                $decode(raw)
            }
            #[inline(always)]
            fn to_raw(self) -> $raw {
                $encode(self)
            }
            #[inline(always)]
            fn from_register(register: u64) -> Self {
                Self::from_raw(register as $raw)
            }
            #[inline(always)]
            fn to_register(self) -> u64 {
                self.to_raw().into()
            }
        }
    )*};
}

stored! {
    bool as u8: |raw| raw != 0, u8::from;
    u8 as u8: u8::from, u8::from;
    u16 as u16: u16::from, u16::from;
    u32 as u32: u32::from, u32::from;
    u64 as u64: u64::from, u64::from;
    i8 as u8: u8::cast_signed, i8::cast_unsigned;
    i16 as u16: u16::cast_signed, i16::cast_unsigned;
    i32 as u32: u32::cast_signed, i32::cast_unsigned;
    i64 as u64: u64::cast_signed, i64::cast_unsigned;
    half::f16 as u16: half::f16::from_bits, half::f16::to_bits;
    half::bf16 as u16: half::bf16::from_bits, half::bf16::to_bits;
    f32 as u32: f32::from_bits, f32::to_bits;
    f64 as u64: f64::from_bits, f64::to_bits;
}

/// A value of any element type, in the narrowest of a few types that holds it exactly.
///
/// Conversions go through it, so that each type is written once and not once per pair. The
/// variant is known at compile time, so the `match` costs nothing.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub enum Exact {
    /// Of at most 16 bits.
    Small(i32),
    I32(i32),
    I64(i64),
    U64(u64),
    F32(f32),
    F64(f64),
}

/// An element type.
pub trait Scalar: Stored + Send + Sync {
    /// The type as a value.
    const DTYPE: DType;
    /// No value orders below it.
    const BOTTOM: Self;
    /// No value orders above it.
    const TOP: Self;

    /// An unsigned type of 32 or 64 bits that can tell all of its values apart.
    type Key: Whole;

    /// The value, ready for conversion.
    fn to_exact(self) -> Exact;
    /// Rust's `as`. Anything but zero is `true`.
    fn from_exact(value: Exact) -> Self;
    /// As [`Self::from_exact`], but an integer type rounds half to even and clamps.
    #[inline(always)]
    fn from_exact_clamped(value: Exact) -> Self {
        Self::from_exact(value)
    }

    /// `==`.
    fn is_equal(a: Self, b: Self) -> bool;
    /// `<`.
    fn is_less(a: Self, b: Self) -> bool;
    /// `<=`.
    fn is_less_or_equal(a: Self, b: Self) -> bool;

    /// Whether a minimum prefers `a` to `b`: NaN wins, -0 is below +0, and a tie is `false`.
    #[inline(always)]
    fn wins_minimum(a: Self, b: Self) -> bool {
        Self::is_less(a, b)
    }
    /// Whether a maximum prefers `a` to `b`, by the same rules.
    #[inline(always)]
    fn wins_maximum(a: Self, b: Self) -> bool {
        Self::is_less(b, a)
    }
}

/// Rust's `as`, for every pair of element types.
#[inline(always)]
pub fn cast<T: Scalar, U: Scalar>(value: T) -> U {
    U::from_exact(value.to_exact())
}

/// An element type with arithmetic. Integers wrap, and nothing traps.
pub trait Arithmetic: Scalar {
    /// `a + b`.
    fn sum_of(a: Self, b: Self) -> Self;
    /// `a - b`.
    fn difference_of(a: Self, b: Self) -> Self;
    /// `a * b`.
    fn product_of(a: Self, b: Self) -> Self;
    /// `a / b`; 0 for an integer divided by 0.
    fn quotient_of(a: Self, b: Self) -> Self;
    /// `a % b`; 0 for an integer divided by 0.
    fn remainder_of(a: Self, b: Self) -> Self;
    /// `a * b + c`, rounded once.
    fn mul_add_of(a: Self, b: Self, c: Self) -> Self;
    /// `-a`.
    fn negative_of(a: Self) -> Self;
    /// `|a|`.
    fn magnitude_of(a: Self) -> Self;
    /// Rust's `signum`.
    fn sign_of(a: Self) -> Self;
}

/// The comparisons of a type for which Rust's operators are right.
macro_rules! native_comparisons {
    () => {
        #[inline(always)]
        fn is_equal(a: Self, b: Self) -> bool {
            a == b
        }
        #[inline(always)]
        fn is_less(a: Self, b: Self) -> bool {
            a.lt(&b)
        }
        #[inline(always)]
        fn is_less_or_equal(a: Self, b: Self) -> bool {
            a.le(&b)
        }
    };
}
use native_comparisons;
