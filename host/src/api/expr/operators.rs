//! Rust's operators on expressions, arrays, views and scalars.

use std::ops;

use half::{bf16, f16};
use ironwarp_kernels::functions;

use super::complex::{arithmetic, operation};
use super::{Expr, Operand};
use crate::{Array, ArrayView, ArrayViewMut, Bits, Complex, Component, Integer, Number, Numeric};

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

/// `$action!` for each type that holds arrays, with its generics and the lifetime of its formula.
macro_rules! each_array {
    ($element:ty, $action:ident $($rest:tt)*) => {
        each_operand!($element, $action ['a,] 'a $($rest)*);
        $action!(Array<$element>, [] 'static $($rest)*);
    };
}

/// The node of an operator that gives `$result`. It is real, unless there is a rule for complex numbers.
macro_rules! applied {
    ($result:ty, [$operator:ident $method:ident] $($argument:expr),*) => {
        Expr::of_terms(operation!($result, functions::$operator<$result>), [$($argument),*])
    };
    ($result:ty, [$operator:ident $method:ident or_complex] $($argument:expr),*) => {{
        type Part<T> = <T as crate::Storable>::Part;
        let operation = operation!($result, functions::$operator<Part<$result>>, $result => arithmetic::$method::<Part<$result>>);
        Expr::of_terms(operation, [$($argument),*])
    }};
}

macro_rules! unary {
    ($operand:ty, [$($generic:tt)*] $life:lifetime $class:ident [$operator:ident $method:ident $($rule:ident)?]) => {
        impl<$($generic)* T: $class> ops::$operator for $operand {
            type Output = Expr<$life, T>;

            fn $method(self) -> Self::Output {
                applied!(T, [$operator $method $($rule)?] self.into_formula().untyped())
            }
        }
    };
}
each_array!(T, unary Numeric [Neg neg or_complex]);
each_array!(T, unary Bits [Not not]);

/// One operator, whose sides are operands of their own types.
macro_rules! binary {
    ([$($generic:tt)*] $left:ty: $of_left:ty, $right:ty: $of_right:ty => $life:lifetime $result:ty,
        [$operator:ident $method:ident $($rule:ident)?]) => {
        impl<$($generic)*> ops::$operator<$right> for $left {
            type Output = Expr<$life, $result>;

            // Inline, so that only programs which use it compile its CPU loops.
            #[inline]
            fn $method(self, right: $right) -> Self::Output {
                let sides = (Operand::<$of_left>::into_formula(self), Operand::<$of_right>::into_formula(right));
                applied!($result, [$operator $method $($rule)?] sides.0.untyped(), sides.1.untyped())
            }
        }
    };
}

macro_rules! operand_on_left {
    ($operand:ty, $class:ident $operator:tt) => {
        binary!(['a, T: $class, R: Operand<'a, T>] $operand: T, R: T => 'a T, $operator);
    };
}

/// An owned array has no lifetime to give the result, so each right side names its own.
macro_rules! array_on_left {
    ($operand:ty, [$($generic:tt)*] $life:lifetime $class:ident $operator:tt) => {
        binary!([$($generic)* T: $class] Array<T>: T, $operand: T => $life T, $operator);
    };
}

macro_rules! scalar_on_left {
    ($operand:ty, [$($generic:tt)*] $life:lifetime [$($more:tt)*] $scalar:ty, $element:ty => $result:ty, $operator:tt) => {
        binary!([$($generic)* $($more)*] $scalar: $scalar, $operand: $element => $life $result, $operator);
    };
}

macro_rules! operators {
    ($class:ident $scalars:tt: $($operator:tt)*) => {$(
        each_operand!(T, operand_on_left $class $operator);
        each_array!(T, array_on_left $class $operator);
        array_on_left!(T, [] 'static $class $operator);
        operators!(@scalars $scalars $operator);
    )*};
    (@scalars [$($scalar:ident)*] $operator:tt) => {$(
        each_array!($scalar, scalar_on_left [] $scalar, $scalar => $scalar, $operator);
    )*};
}
operators!(Number [u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64]: [Rem rem]);
operators!(Bits [bool u8 u16 u32 u64 i8 i16 i32 i64]: [BitAnd bitand] [BitOr bitor] [BitXor bitxor]);
operators!(Integer [u8 u16 u32 u64 i8 i16 i32 i64]: [Shl shl] [Shr shr]);

/// Those that complex numbers have too. If they took real operands, the type of `x.cast() * 2.0f32` could
/// not be inferred. Only a complex scalar on the left does.
macro_rules! arithmetic {
    ($($operator:tt)*) => {$(
        operators!(Numeric [u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64]: $operator);
        each_array!(T, scalar_on_left [P: Component, T: Numeric<Part = P>] Complex<P>, T => Complex<P>, $operator);
    )*};
}
arithmetic!([Add add or_complex] [Sub sub or_complex] [Mul mul or_complex] [Div div or_complex]);
