//! Element types as values, and the step from such a value to generic code.

use ironwarp::{Complex, Float, Storable, bf16, f16};
use strum::{Display, FromRepr, VariantArray};

use crate::boundary::{Code, Failure, Result, constant, fail};

/// An element type. A bool is one byte, 0 or 1. A complex number is its real and then its imaginary
/// part, as in C. It has no order, and so no minimum, maximum or sort.
#[repr(C)]
#[derive(Clone, Copy, Debug, Display, FromRepr, PartialEq, Eq, VariantArray)]
#[strum(serialize_all = "lowercase")]
#[allow(missing_docs)]
pub enum Type {
    Bool = 1,
    U8 = 2,
    U16 = 3,
    U32 = 4,
    U64 = 5,
    I8 = 6,
    I16 = 7,
    I32 = 8,
    I64 = 9,
    F16 = 10,
    Bf16 = 11,
    F32 = 12,
    F64 = 13,
    #[strum(serialize = "complex f32")]
    ComplexF32 = 14,
    #[strum(serialize = "complex f64")]
    ComplexF64 = 15,
}

impl Type {
    pub(crate) fn parse(code: i32) -> Result<Self> {
        constant("iw_type", code, Self::from_repr)
    }

    pub(crate) fn is_complex(self) -> bool {
        matches!(self, Self::ComplexF32 | Self::ComplexF64)
    }

    #[cold]
    pub(crate) fn is_not(self, wanted: impl std::fmt::Display, name: &str) -> Failure {
        let cause = format_args!("`{name}` is of type {self}, but must be {wanted}");
        Failure::new(Code::Type, cause)
    }
}

/// An element type that C can name.
pub(crate) trait Typed: Storable {
    const TYPE: Type;

    /// The nearest float, or the same integer.
    fn from_number(value: f64) -> Option<Self>;
}

/// The argument `name` as a `T`.
pub(crate) fn number<T: Typed>(name: &str, value: f64) -> Result<T> {
    match T::from_number(value) {
        Some(number) => Ok(number),
        None => fail!(
            InvalidArgument,
            "`{name}` is {value}, which is not a value of {}",
            T::TYPE
        ),
    }
}

fn whole(value: f64) -> Option<i128> {
    (value.fract() == 0.0).then_some(value as i128)
}

macro_rules! typed {
    ($($($element:ident $variant:ident),* => $from_number:expr;)*) => {$($(
        impl Typed for $element {
            const TYPE: Type = Type::$variant;

            fn from_number(value: f64) -> Option<Self> {
                $from_number(value)
            }
        }
    )*)*};
}

pub(crate) type C32 = Complex<f32>;
pub(crate) type C64 = Complex<f64>;

typed! {
    C32 ComplexF32, C64 ComplexF64 => |value| Some(Complex::new(Float::from_f64(value), 0.0));
    bool Bool => |value| whole(value).filter(|bit| matches!(bit, 0 | 1)).map(|bit| bit == 1);
    u8 U8, u16 U16, u32 U32, u64 U64, i8 I8, i16 I16, i32 I32, i64 I64
        => |value| whole(value)?.try_into().ok();
    f16 F16, bf16 Bf16, f32 F32, f64 F64 => |value| Some(Float::from_f64(value));
}

/// `for_type!(class, "name", element_type, T => body)` runs `body` with `T` as that type, or fails
/// if the type of the argument `name` is outside the class.
macro_rules! for_type {
    (any, $found:expr, $T:ident => $body:expr) => {
        for_type!(@among "any type" [Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64,
            ComplexF32 $crate::element::C32, ComplexF64 $crate::element::C64] "", $found, $T => $body)
    };
    (real, $($rest:tt)*) => {
        for_type!(@among "real" [Bool bool, U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64] $($rest)*)
    };
    (numeric, $($rest:tt)*) => {
        for_type!(@among "a number" [U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64,
            ComplexF32 $crate::element::C32, ComplexF64 $crate::element::C64] $($rest)*)
    };
    (inexact, $($rest:tt)*) => {
        for_type!(@among "a float, or complex" [F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64,
            ComplexF32 $crate::element::C32, ComplexF64 $crate::element::C64] $($rest)*)
    };
    (signal, $($rest:tt)*) => {
        for_type!(@among "f32, f64 or complex" [F32 f32, F64 f64,
            ComplexF32 $crate::element::C32, ComplexF64 $crate::element::C64] $($rest)*)
    };
    (complex, $($rest:tt)*) => {
        for_type!(@among "complex" [ComplexF32 $crate::element::C32, ComplexF64 $crate::element::C64] $($rest)*)
    };
    (component, $($rest:tt)*) => {
        for_type!(@among "f32 or f64" [F32 f32, F64 f64] $($rest)*)
    };
    (number, $($rest:tt)*) => {
        for_type!(@among "a number that is real" [U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64,
            F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64] $($rest)*)
    };
    (bits, $($rest:tt)*) => {
        for_type!(@among "an integer or bool" [Bool bool, U8 u8, U16 u16, U32 u32, U64 u64,
            I8 i8, I16 i16, I32 i32, I64 i64] $($rest)*)
    };
    (integer, $($rest:tt)*) => {
        for_type!(@among "an integer" [U8 u8, U16 u16, U32 u32, U64 u64, I8 i8, I16 i16, I32 i32, I64 i64] $($rest)*)
    };
    (float, $($rest:tt)*) => {
        for_type!(@among "a float" [F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64] $($rest)*)
    };
    (wide, $($rest:tt)*) => {
        for_type!(@among "u64 or i64" [U64 u64, I64 i64] $($rest)*)
    };
    (sum, $($rest:tt)*) => {
        for_type!(@among "u64, i64 or a float" [U64 u64, I64 i64,
            F16 ironwarp::f16, Bf16 ironwarp::bf16, F32 f32, F64 f64] $($rest)*)
    };
    (narrow, $($rest:tt)*) => {
        for_type!(@among "i8, f16 or bf16" [I8 i8, F16 ironwarp::f16, Bf16 ironwarp::bf16] $($rest)*)
    };
    (mask, $($rest:tt)*) => {
        for_type!(@among "bool" [Bool bool] $($rest)*)
    };
    (pixel, $($rest:tt)*) => {
        for_type!(@among "u8, u16, i16, f16, f32 or f64" [U8 u8, U16 u16, I16 i16,
            F16 ironwarp::f16, F32 f32, F64 f64] $($rest)*)
    };
    (index, $($rest:tt)*) => {
        for_type!(@among "u8 or u16" [U8 u8, U16 u16] $($rest)*)
    };
    (@among $class:literal [$($variant:ident $element:ty),*] $name:expr, $found:expr, $T:ident => $body:expr) => {
        match $found {
            $($crate::element::Type::$variant => {
                type $T = $element;
                $body
            })*
            #[allow(unreachable_patterns)]
            other => return Err(other.is_not($class, $name)),
        }
    };
}
pub(crate) use for_type;
