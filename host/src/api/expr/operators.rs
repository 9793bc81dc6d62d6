//! Rust's operators on expressions, arrays, views and scalars.

use std::ops;

use half::{bf16, f16};
use ironwarp_kernels::functions;

use super::{Expr, Operand};
use crate::{Array, ArrayView, ArrayViewMut, Bits, Integer, Number};

/// Calls `$action!` for each operand type that borrows for `'a`.
macro_rules! each_operand {
    ($element:ty, $action:ident $($rest:tt)*) => {
        $action!(Expr<'a, $element>, $($rest)*);
        $action!(&Expr<'a, $element>, $($rest)*);
        $action!(&'a Array<$element>, $($rest)*);
        $action!(ArrayView<'a, $element>, $($rest)*);
        $action!(&ArrayView<'a, $element>, $($rest)*);
        $action!(&'a ArrayViewMut<'_, $element>, $($rest)*);
    };
}

macro_rules! unary {
    ($operand:ty, [$($generic:tt)*] $life:lifetime $class:ident $operator:ident $method:ident) => {
        impl<$($generic)* T: $class> ops::$operator for $operand {
            type Output = Expr<$life, T>;

            fn $method(self) -> Self::Output {
                self.into_formula().unary::<functions::$operator<T>>()
            }
        }
    };
}
each_operand!(T, unary ['a,] 'a Number Neg neg);
each_operand!(T, unary ['a,] 'a Bits Not not);
unary!(Array<T>, [] 'static Number Neg neg);
unary!(Array<T>, [] 'static Bits Not not);

macro_rules! operand_on_left {
    ($operand:ty, $class:ident $operator:ident $method:ident) => {
        impl<'a, T: $class, R: Operand<'a, T>> ops::$operator<R> for $operand {
            type Output = Expr<'a, T>;

            fn $method(self, right: R) -> Expr<'a, T> {
                self.into_formula().binary::<functions::$operator<T>>(right)
            }
        }
    };
}

/// An owned array has no lifetime to give the result, so each right side names its own.
macro_rules! array_on_left {
    ($operand:ty, [$($generic:tt)*] $life:lifetime $class:ident $operator:ident $method:ident) => {
        impl<$($generic)* T: $class> ops::$operator<$operand> for Array<T> {
            type Output = Expr<$life, T>;

            fn $method(self, right: $operand) -> Self::Output {
                Expr::owning(self).binary::<functions::$operator<T>>(right)
            }
        }
    };
}

macro_rules! scalar_on_left {
    ($operand:ty, [$($generic:tt)*] $life:lifetime $scalar:ident $operator:ident $method:ident) => {
        impl<$($generic)*> ops::$operator<$operand> for $scalar {
            type Output = Expr<$life, $scalar>;

            // Inline, so that only programs which use it compile its CPU loops.
            #[inline]
            fn $method(self, right: $operand) -> Self::Output {
                self.into_formula()
                    .binary::<functions::$operator<$scalar>>(right)
            }
        }
    };
}

macro_rules! binary {
    ($class:ident $scalars:tt: $($operator:ident $method:ident),*) => {$(
        each_operand!(T, operand_on_left $class $operator $method);
        each_operand!(T, array_on_left ['a,] 'a $class $operator $method);
        array_on_left!(Array<T>, [] 'static $class $operator $method);
        array_on_left!(T, [] 'static $class $operator $method);
        binary!(@scalars $scalars $operator $method);
    )*};
    (@scalars [$($scalar:ident)*] $operator:ident $method:ident) => {$(
        each_operand!($scalar, scalar_on_left ['a] 'a $scalar $operator $method);
        scalar_on_left!(Array<$scalar>, [] 'static $scalar $operator $method);
    )*};
}
binary!(Number [u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64]: Add add, Sub sub, Mul mul, Div div, Rem rem);
binary!(Bits [bool u8 u16 u32 u64 i8 i16 i32 i64]: BitAnd bitand, BitOr bitor, BitXor bitxor);
binary!(Integer [u8 u16 u32 u64 i8 i16 i32 i64]: Shl shl, Shr shr);
