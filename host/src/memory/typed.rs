//! The Rust types that memory can hold.

use half::{bf16, f16};
use ironwarp_kernels::scalar::{DType, Scalar};
use num_complex::Complex;

/// A type of one part. Unlike [`Scalar`], it is ours, so the compiler knows that `Complex` is none.
pub(crate) trait Primitive: Scalar {}

macro_rules! primitives {
    ($($primitive:ty),*) => { $(impl Primitive for $primitive {})* };
}
primitives!(
    bool, u8, u16, u32, u64, i8, i16, i32, i64, f16, bf16, f32, f64
);

/// A primitive that complex numbers are made of.
pub(crate) trait Half: Primitive {}
impl Half for f32 {}
impl Half for f64 {}

pub(crate) trait Typed: Copy {
    const DTYPE: DType;

    /// The encodings of its parts. A real number has only the first.
    fn to_registers(self) -> [u64; 2];
    fn from_registers(registers: [u64; 2]) -> Self;
}

impl<T: Primitive> Typed for T {
    const DTYPE: DType = <T as Scalar>::DTYPE;

    #[inline(always)]
    fn to_registers(self) -> [u64; 2] {
        [self.to_register(), 0]
    }

    #[inline(always)]
    fn from_registers([own, _]: [u64; 2]) -> Self {
        T::from_register(own)
    }
}

impl<P: Half> Typed for Complex<P> {
    const DTYPE: DType = match size_of::<P>() {
        4 => DType::ComplexF32,
        _ => DType::ComplexF64,
    };

    #[inline(always)]
    fn to_registers(self) -> [u64; 2] {
        [self.re, self.im].map(P::to_register)
    }

    #[inline(always)]
    fn from_registers([re, im]: [u64; 2]) -> Self {
        Self::new(P::from_register(re), P::from_register(im))
    }
}
