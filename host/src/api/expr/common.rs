//! The elementwise methods that real and complex numbers share.

use ironwarp_kernels::functions::*;

use super::complex::{arithmetic, elementary, operation};
use super::{Expr, Operand, on_operands};
use crate::api::array::on_arrays;
use crate::{Inexact, Numeric, Storable};

/// Methods that call a scalar function, or have a rule: `name(argument: element) -> element = Function | rule;`.
macro_rules! calls {
    ($receiver:tt $this:ident; $(
        $(#[$doc:meta])*
        $name:ident($($other:ident: $kind:ty)?) -> $output:ty = $function:ident | $module:ident::$rule:ident;
    )*) => {$(
        calls!(@one $receiver $this [$(#[$doc])*] $name($($other: $kind)?) $output, $function $module $rule);
    )*};
    (@one [$($receiver:tt)*] $this:ident [$($doc:tt)*] $name:ident() $output:ty, $function:ident $module:ident $rule:ident) => {
        $($doc)*
        pub fn $name($($receiver)*) -> Expr<'a, $output> {
            let operation = operation!(T, $function<T::Part>, $output => |x| $module::$rule(x[0].pair::<T::Part>()).into());
            Expr::of_terms(operation, [$this.into_formula().untyped()])
        }
    };
    (@one [$($receiver:tt)*] $this:ident [$($doc:tt)*] $name:ident($other:ident: $kind:ty) $output:ty, $function:ident $module:ident $rule:ident) => {
        $($doc)*
        pub fn $name($($receiver)*, $other: impl Operand<'a, $kind>) -> Expr<'a, $output> {
            let operation = operation!(T, $function<T::Part>, $output => $module::$rule::<T::Part>);
            Expr::of_terms(operation, [$this.into_formula().untyped(), $other.into_formula().untyped()])
        }
    };
}

macro_rules! of_arrays {
    ([$($receiver:tt)*] $this:ident) => {
        /// The elements as an expression.
        pub fn expr($($receiver)*) -> Expr<'a, T> {
            $this.into_formula()
        }
    };
}
on_arrays!(impl[T: Storable] T, of_arrays);

macro_rules! of_all {
    ([$($receiver:tt)*] $this:ident) => {
        calls! { [$($receiver)*] $this;
            /// `self == other`, element by element.
            #[doc(alias = "equal")]
            eq(other: T) -> bool = Equal | arithmetic::equal;
            /// `self != other`, element by element.
            #[doc(alias = "not_equal")]
            ne(other: T) -> bool = NotEqual | arithmetic::unequal;
        }

        /// Rust's `as`: floats truncate and clamp on the way to an integer, and integers wrap.
        /// `bool` is 0 or 1, and anything but zero is `true`.
        ///
        /// A real number becomes a complex one's real part. The reverse is an error of the evaluation.
        #[doc(alias = "astype")]
        pub fn cast<U: Storable>($($receiver)*) -> Expr<'a, U> {
            $this.into_formula().converted()
        }
    };
}
on_operands!(impl[T: Storable] T, of_all);

macro_rules! of_numbers {
    ([$($receiver:tt)*] $this:ident) => {
        /// `self * self`.
        pub fn square($($receiver)*) -> Expr<'a, T> {
            let value = $this.into_formula();
            value.clone() * value
        }
    };
}
on_operands!(impl[T: Numeric] T, of_numbers);

macro_rules! of_floats {
    ($receiver:tt $this:ident) => {
        calls! { $receiver $this;
            /// `1 / self`.
            #[doc(alias = "reciprocal")]
            recip() -> T = Recip | elementary::recip;
            /// The square root. On the negative real axis, a complex one has the sign of the imaginary zero.
            sqrt() -> T = Sqrt | elementary::sqrt;
            /// Whether each element is NaN.
            #[doc(alias = "isnan")]
            is_nan() -> bool = IsNan | elementary::is_nan;
            /// Whether each element is neither infinite nor NaN.
            #[doc(alias = "isfinite")]
            is_finite() -> bool = IsFinite | elementary::is_finite;
            /// `e^self`.
            exp() -> T = Exp | elementary::exp;
            /// The natural logarithm. A complex one has the branch cut of [`sqrt`](Self::sqrt).
            #[doc(alias = "log")]
            ln() -> T = Ln | elementary::ln;
            /// `self` to an integer power. [`square`](Self::square) is much faster than `powi(2)`.
            powi(exponent: i32) -> T = Powi | elementary::whole_power;
            /// The sine, in radians.
            sin() -> T = Sin | elementary::sin;
            /// The cosine, in radians.
            cos() -> T = Cos | elementary::cos;
            /// The tangent, in radians.
            tan() -> T = Tan | elementary::tan;
            /// The arcsine.
            #[doc(alias = "arcsin")]
            asin() -> T = Asin | elementary::asin;
            /// The arccosine.
            #[doc(alias = "arccos")]
            acos() -> T = Acos | elementary::acos;
            /// The arctangent.
            #[doc(alias = "arctan")]
            atan() -> T = Atan | elementary::atan;
            /// The hyperbolic sine.
            sinh() -> T = Sinh | elementary::sinh;
            /// The hyperbolic cosine.
            cosh() -> T = Cosh | elementary::cosh;
            /// The hyperbolic tangent.
            tanh() -> T = Tanh | elementary::tanh;
            /// The inverse hyperbolic sine.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[0.75f32])?;
            /// assert!((x.asinh().eval()?.get([0])? - std::f32::consts::LN_2).abs() < 1e-6);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "arcsinh")]
            asinh() -> T = Asinh | elementary::asinh;
            /// The inverse hyperbolic cosine.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[1.25f32])?;
            /// assert!((x.acosh().eval()?.get([0])? - std::f32::consts::LN_2).abs() < 1e-6);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "arccosh")]
            acosh() -> T = Acosh | elementary::acosh;
            /// The inverse hyperbolic tangent.
            ///
            /// ```
            /// # use ironwarp::prelude::*;
            /// let x = Array::from_slice(&Device::best(), &[0.6f32])?;
            /// assert!((x.atanh().eval()?.get([0])? - std::f32::consts::LN_2).abs() < 1e-6);
            /// # Ok::<(), ironwarp::Error>(())
            /// ```
            #[doc(alias = "arctanh")]
            atanh() -> T = Atanh | elementary::atanh;
        }
    };
}
on_operands!(impl[T: Inexact] T, of_floats);
