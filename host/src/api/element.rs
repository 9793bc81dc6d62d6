//! The element types, and the classes that generic code can ask for.

use std::fmt::{Debug, Display};
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Rem, Sub};

use half::{bf16, f16};
use ironwarp_kernels::arch::Ieee;
use ironwarp_kernels::reducers::Accumulator;
use ironwarp_kernels::scalar::{self, Arithmetic, Bitwise, Real, Whole};
use num_complex::Complex;

use crate::memory::typed::{Half, Primitive, Typed};
use crate::{Array, ArrayView, ArrayViewMut, Expr};

pub(crate) trait Sealed: Primitive {
    /// The type that sums are kept in.
    type Accumulator: Number + Accumulator;
}

pub(crate) trait SealedFloat: Real {
    /// The type that it is computed in: `f32` for the 16-bit floats, and otherwise itself.
    type Wide: Float + Accumulator + Ieee;
}

/// An element with an order: `bool`, the 8- to 64-bit integers, [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
/// Arrays hold these, and [complex numbers](Storable).
///
/// This trait is sealed, as are the narrower ones below it. Generic code may rely on their own
/// items, and on their supertraits from `std`. The other supertraits are not part of the API: their
/// items are private, or hidden ones of `ironwarp-kernels` that may change in any release.
///
/// ```compile_fail,E0624
/// fn accumulator<T: ironwarp::Element>() -> usize {
///     size_of::<T::Accumulator>()
/// }
/// ```
#[diagnostic::on_unimplemented(
    note = "complex numbers have no order: compare their `norm()`, `re()` or `im()`"
)]
pub trait Element:
    Sealed + Copy + Debug + Default + Display + PartialOrd + Send + Sync + 'static
{
    /// The type of a sum: 64 bits for integers and `bool`, and itself for a float.
    type Sum: Number;
}

/// An element with arithmetic: all but `bool`.
pub trait Number: Element + Arithmetic {}

/// An element with the bit operators: `bool` or an integer.
pub trait Bits:
    Element
    + Bitwise
    + BitAnd<Output = Self>
    + BitOr<Output = Self>
    + BitXor<Output = Self>
    + Not<Output = Self>
{
}

/// An integer element.
pub trait Integer: Number + Bits + Whole {}

/// A float element: [`f16`](struct@f16), [`bf16`], `f32` or `f64`.
///
/// This one bound gives generic code all of the float operations, and scalars on either side.
pub trait Float:
    Number
    + Element<Sum = Self>
    + SealedFloat
    + Neg<Output = Self>
    + Operators<Self, Self>
    + Operators<Array<Self>, Expr<'static, Self>>
    + for<'a> Operators<&'a Array<Self>, Expr<'a, Self>>
    + for<'a> Operators<ArrayView<'a, Self>, Expr<'a, Self>>
    + for<'a, 'b> Operators<&'b ArrayView<'a, Self>, Expr<'a, Self>>
    + for<'a, 'b> Operators<&'a ArrayViewMut<'b, Self>, Expr<'a, Self>>
    + for<'a> Operators<Expr<'a, Self>, Expr<'a, Self>>
    + for<'a, 'b> Operators<&'b Expr<'a, Self>, Expr<'a, Self>>
{
    /// The nearest value to `value`.
    fn from_f64(value: f64) -> Self {
        scalar::cast(value)
    }

    /// The same value as an `f64`.
    fn to_f64(self) -> f64 {
        scalar::cast(self)
    }
}

/// What an array can hold: an [`Element`], `Complex<f32>` or `Complex<f64>`. This trait is sealed.
///
/// ```
/// # use ironwarp::{Complex, Storable, prelude::*};
/// fn last<T: Storable>(x: &Array<T>) -> ironwarp::Result<T> {
///     x.flip(0)?.get([0])
/// }
/// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
/// assert_eq!(last(&z)?, Complex::new(3.0, 4.0));
/// # Ok::<(), ironwarp::Error>(())
/// ```
///
/// Complex numbers have no order:
///
/// ```compile_fail,E0599
/// # use ironwarp::{Complex, prelude::*};
/// let z = Array::<Complex<f32>>::zeros(&Device::cpu(), [4])?;
/// z.maximum(&z);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Storable:
    Typed + Copy + Debug + Default + Display + PartialEq + Send + Sync + 'static
{
    /// The type of the real and the imaginary part, or for an [`Element`], itself.
    type Part: Element;
    /// The type of a sum: [`Element::Sum`], or for a complex number, itself.
    type Summed: Storable<Part = <Self::Part as Element>::Sum>;
}

/// A [`Number`] or a complex number.
///
/// ```
/// # use ironwarp::{Complex, Numeric, prelude::*};
/// fn twice<T: Numeric>(x: &Array<T>) -> Expr<'_, T> {
///     x + x
/// }
/// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
/// assert_eq!(twice(&z).sum()?, Complex::new(6.0, 8.0));
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Numeric: Storable<Part: Number> {}

/// A [`Float`] or a complex number.
///
/// ```
/// # use ironwarp::{Complex, Inexact, prelude::*};
/// fn mean_square<T: Inexact>(x: &Array<T>) -> ironwarp::Result<T> {
///     x.square().mean()
/// }
/// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
/// assert_eq!(mean_square(&z)?, Complex::new(-7.0, 24.0));
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Inexact: Numeric + Storable<Part: Float> {}

/// What complex numbers are made of: `f32` or `f64`.
///
/// ```
/// # use ironwarp::{Complex, Component, prelude::*};
/// fn energy<P: Component>(z: &Array<Complex<P>>) -> ironwarp::Result<P> {
///     z.norm_sqr().sum()
/// }
/// let z = Array::from_slice(&Device::best(), &[Complex::new(3.0f32, 4.0)])?;
/// assert_eq!(energy(&z)?, 25.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Component: Float + Half + num_traits::Num {}

impl Component for f32 {}
impl Component for f64 {}

// Not supertraits, whose items' names could clash with those of generic code.
impl<T: Element> Storable for T {
    type Part = T;
    type Summed = T::Sum;
}
impl<T: Number> Numeric for T {}
impl<T: Float> Inexact for T {}

impl<P: Component> Storable for Complex<P> {
    type Part = P;
    type Summed = Self;
}
impl<P: Component> Numeric for Complex<P> {}
impl<P: Component> Inexact for Complex<P> {}

/// `+`, `-`, `*`, `/` and `%` with one right-hand side.
pub trait Operators<Rhs, Output>:
    Add<Rhs, Output = Output>
    + Sub<Rhs, Output = Output>
    + Mul<Rhs, Output = Output>
    + Div<Rhs, Output = Output>
    + Rem<Rhs, Output = Output>
{
}

impl<T, R, O> Operators<R, O> for T where
    T: Add<R, Output = O>
        + Sub<R, Output = O>
        + Mul<R, Output = O>
        + Div<R, Output = O>
        + Rem<R, Output = O>
{
}

macro_rules! elements {
    ($($($element:ty),* => $sum:ty, $accumulator:ty: $classes:tt;)*) => {$($(
        impl Sealed for $element {
            type Accumulator = $accumulator;
        }
        impl Element for $element {
            type Sum = $sum;
        }
        elements!(@classes $element $classes);
    )*)*};
    (@classes $element:ty [$($class:ident)*]) => { $(impl $class for $element {})* };
}

elements! {
    bool => u64, u64: [Bits];
    u8, u16, u32, u64 => u64, u64: [Number Bits Integer];
    i8, i16, i32, i64 => i64, u64: [Number Bits Integer];
    f16, bf16, f32 => Self, f32: [Number Float];
    f64 => Self, f64: [Number Float];
}

macro_rules! widened {
    ($($float:ty),*) => {$(
        impl SealedFloat for $float {
            type Wide = <Self as Real>::Working;
        }
    )*};
}
widened!(f16, bf16, f32, f64);
