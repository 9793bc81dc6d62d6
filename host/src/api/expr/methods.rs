//! The elementwise methods of real expressions, which arrays and views have too.

use ironwarp_kernels::functions::*;

use super::{Expr, Operand, on_operands};
use crate::{Element, Float, Integer, Number};

/// Methods that each call one scalar function: `name(argument: element) -> element = Function;`.
macro_rules! calls {
    ($receiver:tt $this:ident; $(
        $(#[$doc:meta])*
        $name:ident($($other:ident: $kind:ty)?) -> $output:ty = $function:ident;
    )*) => {$(
        calls!(@one $receiver $this [$(#[$doc])*] $name($($other: $kind)?) $output, $function);
    )*};
    (@one [$($receiver:tt)*] $this:ident [$($doc:tt)*] $name:ident() $output:ty, $function:ident) => {
        $($doc)*
        pub fn $name($($receiver)*) -> Expr<'a, $output> {
            $this.into_formula().unary::<$function<T>>()
        }
    };
    (@one [$($receiver:tt)*] $this:ident [$($doc:tt)*] $name:ident($other:ident: $kind:ty) $output:ty, $function:ident) => {
        $($doc)*
        pub fn $name($($receiver)*, $other: impl Operand<'a, $kind>) -> Expr<'a, $output> {
            $this.into_formula().binary::<$function<T>>($other)
        }
    };
}

macro_rules! of_elements {
    ([$($receiver:tt)*] $this:ident) => {
        calls! { [$($receiver)*] $this;
            /// `self < other`, element by element.
            #[doc(alias = "less")]
            lt(other: T) -> bool = Less;
            /// `self <= other`, element by element.
            #[doc(alias = "less_equal")]
            le(other: T) -> bool = LessOrEqual;
            /// `self > other`, element by element.
            #[doc(alias = "greater")]
            gt(other: T) -> bool = Greater;
            /// `self >= other`, element by element.
            #[doc(alias = "greater_equal")]
            ge(other: T) -> bool = GreaterOrEqual;
            /// The lower of each pair. NaN wins, and -0 is below +0.
            minimum(other: T) -> T = Minimum;
            /// The higher of each pair. NaN wins, and -0 is below +0.
            maximum(other: T) -> T = Maximum;
        }

        /// `self.maximum(low).minimum(high)`. So NaN stays, and `high` wins if the bounds cross.
        #[doc(alias = "clip")]
        pub fn clamp($($receiver)*, low: impl Operand<'a, T>, high: impl Operand<'a, T>) -> Expr<'a, T> {
            $this.maximum(low).minimum(high)
        }

        /// The conversion for pixels. To an integer type it rounds half to even and clamps, and
        /// NaN gives 0. To other types it is [`cast`](Self::cast).
        pub fn saturating_cast<U: Element>($($receiver)*) -> Expr<'a, U> {
            $this.into_formula().unary::<SaturatingCast<T, U>>()
        }
    };
}
on_operands!(impl[T: Element] T, of_elements);

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        calls! { [$($receiver)*] $this;
            /// The absolute value. That of the lowest signed integer is itself.
            abs() -> T = Abs;
            /// -1, 0 or 1 for integers. For floats, as in Rust: 1 with the element's sign, or NaN.
            ///
            /// NumPy's `sign`, which is 0 at 0, is `Expr::select(x.eq(0.0), 0.0, x.signum())`.
            #[doc(alias = "sign")]
            signum() -> T = Signum;
            /// `self / divisor`, rounded down, as NumPy's `//`. An integer divided by 0 gives 0.
            ///
            /// For floats it belongs to the exact [`rem_floor`](Self::rem_floor), so 1.0 by 0.1 gives 9.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[7, -7])?;
            /// assert_eq!(x.div_floor(2).eval()?.to_vec()?, [3, -4]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "floor_divide")]
            div_floor(divisor: T) -> T = DivFloor;
            /// The remainder of [`div_floor`](Self::div_floor), as NumPy's `%`. It has the sign of
            /// `divisor`, where that of our `%` has the sign of `self`.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[7, -7])?;
            /// assert_eq!(x.rem_floor(3).eval()?.to_vec()?, [1, 2]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "remainder", alias = "mod")]
            rem_floor(divisor: T) -> T = RemFloor;
        }

        /// `self * factor + addend`, rounded once.
        pub fn mul_add($($receiver)*, factor: impl Operand<'a, T>, addend: impl Operand<'a, T>) -> Expr<'a, T> {
            $this.into_formula().ternary::<MulAdd<T>>(factor, addend)
        }
    };
}
on_operands!(impl[T: Number] T, of_numbers);

macro_rules! of_integers {
    ($receiver:tt $this:ident) => {
        calls! { $receiver $this;
            /// `self + other`, clamped to the type's range.
            saturating_add(other: T) -> T = SaturatingAdd;
            /// `self - other`, clamped to the type's range.
            saturating_sub(other: T) -> T = SaturatingSub;
            /// `self * other`, clamped to the type's range.
            saturating_mul(other: T) -> T = SaturatingMul;
        }
    };
}
on_operands!(impl[T: Integer] T, of_integers);

macro_rules! of_floats {
    ([$($receiver:tt)*] $this:ident) => {
        calls! { [$($receiver)*] $this;
            /// Rounds down.
            floor() -> T = Floor;
            /// Rounds up.
            ceil() -> T = Ceil;
            /// Rounds towards zero.
            trunc() -> T = Trunc;
            /// Rounds to the nearest integer, and halves away from zero.
            round() -> T = Round;
            /// Rounds to the nearest integer, and halves to the even one.
            #[doc(alias = "rint")]
            round_ties_even() -> T = RoundTiesEven;
            /// The magnitude of `self` with the sign of `sign`. A NaN `sign` counts as positive.
            copysign(sign: T) -> T = Copysign;
            /// The least number above each element. NaN and +∞ stay.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[1.0f32])?;
            /// assert_eq!(x.next_up().eval()?.to_vec()?, [1.0 + f32::EPSILON]);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "nextafter")]
            next_up() -> T = NextUp;
            /// `2^self`.
            exp2() -> T = Exp2;
            /// `e^self - 1`, accurate near 0.
            #[doc(alias = "expm1")]
            exp_m1() -> T = ExpM1;
            /// The logarithm to base 2.
            log2() -> T = Log2;
            /// The logarithm to base 10.
            log10() -> T = Log10;
            /// `ln(1 + self)`, accurate near 0.
            #[doc(alias = "log1p")]
            ln_1p() -> T = Ln1p;
            /// The angle of the point `(x, self)`, from -π to π.
            #[doc(alias = "arctan2")]
            atan2(x: T) -> T = Atan2;
            /// The cube root.
            cbrt() -> T = Cbrt;
            /// `sqrt(self² + other²)`, with no overflow or underflow on the way.
            hypot(other: T) -> T = Hypot;
            /// The error function.
            erf() -> T = Erf;
            /// The logistic function, `1 / (1 + e^-self)`.
            #[doc(alias = "expit")]
            sigmoid() -> T = Sigmoid;
        }

        /// `self` to a float power.
        ///
        /// In `f32` and `f64`, a scalar exponent of ±0.5, -1, ±1.5, ±2, 2.5, 3 or 4 is done with products and roots. That is
        /// several times as fast, and its last bits may differ from those with an array of that exponent.
        #[doc(alias = "pow", alias = "power")]
        pub fn powf($($receiver)*, exponent: impl Operand<'a, T>) -> Expr<'a, T> {
            super::powers::powf($this.into_formula(), exponent.into_formula())
        }

        /// The greatest number below each element. NaN and -∞ stay.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[2.0f32])?;
        /// assert_eq!(x.next_down().eval()?.to_vec()?, [2.0 - f32::EPSILON]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn next_down($($receiver)*) -> Expr<'a, T> {
            -(-$this.into_formula()).next_up()
        }

        /// Whether each element is +∞ or -∞.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[f32::MAX, -f32::INFINITY, f32::NAN])?;
        /// assert_eq!(x.is_infinite().eval()?.to_vec()?, [false, true, false]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "isinf")]
        pub fn is_infinite($($receiver)*) -> Expr<'a, bool> {
            $this.abs().eq(T::TOP)
        }

        /// Whether each element is below zero, or -0. A NaN counts as positive, as devices differ in its sign.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[-1.0f32, -0.0, 0.0])?;
        /// assert_eq!(x.is_sign_negative().eval()?.to_vec()?, [true, true, false]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "signbit")]
        pub fn is_sign_negative($($receiver)*) -> Expr<'a, bool> {
            T::TOP.into_formula().copysign($this).eq(T::BOTTOM)
        }

        /// `ln(e^self + e^other)`, with no overflow or underflow on the way. 16-bit floats round once.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1000.0f32, -f32::INFINITY])?;
        /// assert_eq!(x.ln_add_exp(0.0).eval()?.to_vec()?, [1000.0, 0.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "logaddexp")]
        pub fn ln_add_exp($($receiver)*, other: impl Operand<'a, T>) -> Expr<'a, T> {
            ln_add_exp::<T::Wide>($this.cast(), other.into_formula().cast()).cast()
        }
    };
}
on_operands!(impl[T: Float] T, of_floats);

fn ln_add_exp<'a, T: Float>(a: Expr<'a, T>, b: Expr<'a, T>) -> Expr<'a, T> {
    // Equal infinities have no difference.
    let fall = Expr::select(a.clone().eq(&b), T::default(), -(&a - &b).abs());
    a.maximum(b) + fall.exp().ln_1p()
}
