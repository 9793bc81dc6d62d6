//! The scalar functions of expressions. Each is one type, which both back ends run.

mod basic;
mod complex;
mod convert;
mod float;
mod floored;
mod index;
mod norm;
mod order;

pub use basic::*;
pub use complex::*;
pub use convert::*;
pub use float::*;
pub use floored::*;
pub use index::*;
pub use norm::*;
pub use order::*;

use crate::scalar::{DType, Scalar, Stored};

/// A function of up to three elements. The arguments that it lacks are `()`.
pub trait Function: 'static {
    /// With [`Self::TYPES`], the name of its PTX template.
    const NAME: &'static str;
    /// Its type parameters.
    const TYPES: &'static [DType];
    /// About how many instructions it takes.
    const COST: u16;

    /// The first argument.
    type A: Stored;
    /// The second argument.
    type B: Stored;
    /// The third argument.
    type C: Stored;
    /// The result.
    type Output: Scalar;

    /// Computes the function.
    fn call(a: Self::A, b: Self::B, c: Self::C) -> Self::Output;

    /// Whether [`Self::call_common`] is right for this first argument.
    #[inline(always)]
    fn is_common(_: Self::A) -> bool {
        true
    }

    /// [`Self::call`] without its rare branch, so that a loop over it vectorises.
    #[inline(always)]
    fn call_common(a: Self::A, b: Self::B, c: Self::C) -> Self::Output {
        Self::call(a, b, c)
    }
}

/// The one type of positions and addresses.
pub trait Position: Scalar {}

impl Position for u64 {}

/// Calls `$action!($($prefix)* type)` for each type of a class.
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
macro_rules! each_type {
    (Position, $($rest:tt)*) => { $crate::functions::each_type!([u64], $($rest)*); };
    (Real, $($rest:tt)*) => { $crate::functions::each_type!([f16 bf16 f32 f64], $($rest)*); };
    (Whole, $($rest:tt)*) => {
        $crate::functions::each_type!([u8 u16 u32 u64 i8 i16 i32 i64], $($rest)*);
    };
    (Bitwise, $($rest:tt)*) => {
        $crate::functions::each_type!(Whole, $($rest)*);
        $crate::functions::each_type!([bool], $($rest)*);
    };
    (Arithmetic, $($rest:tt)*) => {
        $crate::functions::each_type!(Whole, $($rest)*);
        $crate::functions::each_type!(Real, $($rest)*);
    };
    (Scalar, $($rest:tt)*) => {
        $crate::functions::each_type!(Bitwise, $($rest)*);
        $crate::functions::each_type!(Real, $($rest)*);
    };
    ([$($scalar:ident)*], $action:ident $prefix:tt) => {$(
        const _: () = {
            #[allow(unused_imports)]
            use half::{bf16, f16};
            $action!($prefix $scalar);
        };
    )*};
}
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
pub(crate) use each_type;

/// Exports `$function` of the given types as a template.
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
macro_rules! export {
    ([$function:ident $($first:ident)?] $last:ident) => {
        type F = $function<$($first,)? $last>;
        $crate::arch::ports::template!(
            concat!(stringify!($function), $("_", stringify!($first),)? "_", stringify!($last)),
            |a: <F as Function>::A, b: <F as Function>::B, c: <F as Function>::C| F::call(a, b, c)
        );
    };
}
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
use export;

/// Declares functions for every type `T` of a class, each with its cost and its templates.
macro_rules! functions {
    ($class:ident: $(
        $(#[$doc:meta])*
        $name:ident[$cost:literal]($a:ident: $A:ty $(, $b:ident: $B:ty $(, $c:ident: $C:ty)?)?)
            -> $output:ty $body:block
        $(=> common if $test:block $common:block)?
    )*) => {$(
        $(#[$doc])*
        pub struct $name<T>(core::marker::PhantomData<T>);

        impl<T: $class> Function for $name<T> {
            const NAME: &'static str = stringify!($name);
            const TYPES: &'static [$crate::scalar::DType] = &[T::DTYPE];
            const COST: u16 = $cost;
            type A = $A;
            type B = functions!(@or_unit $($B)?);
            type C = functions!(@or_unit $($($C)?)?);
            type Output = $output;

            #[inline(always)]
            fn call($a: $A, _b: Self::B, _c: Self::C) -> $output {
                $(let $b = _b; $(let $c = _c;)?)?
                $body
            }
            $(
                #[inline(always)]
                fn is_common($a: $A) -> bool $test
                #[inline(always)]
                fn call_common($a: $A, (): (), (): ()) -> $output $common
            )?
        }

        #[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
        const _: () = {
            use $crate::functions::{each_type, export};
            each_type!($class, export[$name]);
        };
    )*};
    (@or_unit) => { () };
    (@or_unit $kind:ty) => { $kind };
}
use functions;
