//! Matrix products, as stages of a formula.

mod complex;
mod contraction;
mod einsum;

use half::{bf16, f16};

pub(crate) use contraction::layout_of_matmul;
pub use einsum::einsum;

use crate::api::expr::on_operands;
use crate::dispatch::ops::product::Multiplier;
use crate::{Expr, Number, Numeric, Operand};
use contraction::Contraction;

/// An element whose products can be summed in a wider type: [`f16`](struct@f16), [`bf16`] or `i8`.
///
/// ```
/// # use ironwarp::{Narrow, prelude::*};
/// fn sum_of_squares<T: Narrow>(x: &Array<T>) -> ironwarp::Result<T::Widened> {
///     x.widening_matmul(x).eval()?.get([])
/// }
/// assert_eq!(sum_of_squares(&Array::full(&Device::best(), [2], 100i8)?)?, 20_000);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Narrow: Number {
    /// The result of [`widening_matmul`](Expr::widening_matmul): `f32`, or `i32` for `i8`.
    type Widened: Number;
}

impl Narrow for f16 {
    type Widened = f32;
}

impl Narrow for bf16 {
    type Widened = f32;
}

impl Narrow for i8 {
    type Widened = i32;
}

/// The matrix product with sums of type `S`, which is `T` or its widened type.
pub(crate) fn matmul<'a, T: Number, S: Number>(
    left: Expr<'a, T>,
    right: Expr<'a, T>,
) -> Expr<'a, S> {
    let stage = Contraction {
        multiplier: Multiplier::of::<T, S, S::Accumulator>(),
        indices: None,
    };
    Expr::of_stage(stage, [left, right])
}

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// The matrix product over the last two axes, by NumPy's rules.
        ///
        /// Earlier axes are batches, and broadcast. A vector is a row on the left and a column on the
        /// right, and the result lacks that axis. An inner size of 0 gives zeros. Evaluation reports
        /// shapes that don't fit.
        ///
        /// The elementwise formula around a product runs in the product's own kernel. An operand that
        /// is a formula goes to a temporary array first.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let device = Device::best();
        /// let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0, 4.0])?.into_shape([2, 2])?;
        /// let bias = Array::from_slice(&device, &[-6.0, 0.5])?;
        /// let y = (x.matmul(x.t()) + &bias).maximum(0.0).eval()?;
        /// assert_eq!(y.to_vec()?, [0.0, 11.5, 5.0, 25.5]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        ///
        /// Integers wrap. An element of `f32` or `f64` is a chain of fused multiply-adds, with the
        /// same bits on every device. 16-bit floats are added in `f32` and rounded once, and their
        /// bits depend on the device's tensor cores. A complex product is one real product with twice the
        /// terms. It takes temporaries for the result, and for twice the right operand.
        pub fn matmul($($receiver)*, other: impl Operand<'a, T>) -> Expr<'a, T> {
            let (left, right) = ($this.into_formula(), other.into_formula());
            if const { T::DTYPE.is_complex() } {
                return left.lazily("matmul", |layout| complex::matmul((&left, layout), &right));
            }
            matmul::<T::Part, T::Part>(left.retyped(), right.retyped()).retyped()
        }
    };
}
on_operands!(impl[T: Numeric] T, of_numbers);

macro_rules! of_narrow_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// [`matmul`](Self::matmul) whose sums stay in `f32`, or in `i32` for `i8`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[100i8, -100])?;
        /// assert_eq!(x.widening_matmul(&x).eval()?.get([])?, 20_000);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn widening_matmul($($receiver)*, other: impl Operand<'a, T>) -> Expr<'a, T::Widened> {
            matmul($this.into_formula(), other.into_formula())
        }
    };
}
on_operands!(impl[T: Narrow] T, of_narrow_numbers);
