//! Which arguments each kind of parameter takes.

use bytemuck::Pod;
use ironwarp_kernels::each_tuple;
use ironwarp_kernels::signature::{Parameter, Reads, Value, Writes};
use smallvec::SmallVec;

use crate::api::array::Elements;
use crate::memory::storage::Strided;
use crate::{Array, ArrayView, ArrayViewMut, Element, Image, ImageView, ImageViewMut, Pixel};

/// An argument, with its type erased.
#[derive(Clone, Copy)]
pub(crate) enum Given<'a> {
    Value(&'a [u8]),
    Array(&'a Strided<'a>),
}

pub(crate) trait One<Kind> {
    fn given(&self) -> Given<'_>;
}

pub(crate) trait All<Parameters> {
    fn given(&self) -> SmallVec<[Given<'_>; 16]>;
}

/// An array, an image, or a view of either.
pub(crate) trait Holder: Elements {
    type Element;
}

/// One of those whose elements can be written through `&mut`.
pub(crate) trait HolderMut: Holder {}

macro_rules! holders {
    ($class:ident: $($holder:ty),*; $($mutable:ty),*) => {
        $(impl<T: $class> Holder for $holder {
            type Element = T;
        })*
        $(impl<T: $class> HolderMut for $mutable {})*
    };
}
holders!(Element: Array<T>, ArrayView<'_, T>, ArrayViewMut<'_, T>; Array<T>, ArrayViewMut<'_, T>);
holders!(Pixel: Image<T>, ImageView<'_, T>, ImageViewMut<'_, T>; Image<T>, ImageViewMut<'_, T>);

// So that `&x` works where `x` is already a reference.
impl<A: Holder> Holder for &A {
    type Element = A::Element;
}
impl<A: Holder> Holder for &mut A {
    type Element = A::Element;
}
impl<A: HolderMut> HolderMut for &mut A {}

/// What a launch can pass for one kind of parameter. This trait is sealed.
///
/// A value is passed as itself. An array, an image or a view is passed by `&` if the kernel only
/// reads it, and by `&mut` if it may write. So an output can't alias another argument:
///
/// ```compile_fail,E0502
/// # use ironwarp::{Array, Device, Grid, Module};
/// # use ironwarp_kernels::{Output, kernel};
/// #[kernel]
/// fn copy(x: &[u8], y: Output<u8>) {}
///
/// let mut x = Array::<u8>::zeros(&Device::cpu(), [4])?;
/// Module::cpu_only().launch::<copy>(&Device::cpu(), Grid::new(1, 4), (&x, &mut x))?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
///
/// Nor can it be shared:
///
/// ```compile_fail,E0277
/// # use ironwarp::{Array, Device, Grid, Module};
/// # use ironwarp_kernels::{Output, kernel};
/// #[kernel]
/// fn clear(y: Output<u8>) {}
///
/// let y = Array::<u8>::zeros(&Device::cpu(), [4])?;
/// Module::cpu_only().launch::<clear>(&Device::cpu(), Grid::new(1, 4), (&mut y.view(),))?;
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an argument for a parameter that is `{Kind}`",
    note = "pass a value as itself, `&` an array that is read, and `&mut` one that is written"
)]
pub trait Argument<Kind>: One<Kind> {}

impl<T: Pod> Argument<Value<T>> for T {}
impl<T: Pod> One<Value<T>> for T {
    #[inline(always)]
    fn given(&self) -> Given<'_> {
        Given::Value(bytemuck::bytes_of(self))
    }
}

impl<T, A: Holder<Element = T>> Argument<Reads<T>> for &A {}
impl<T, A: Holder<Element = T>> One<Reads<T>> for &A {
    #[inline(always)]
    fn given(&self) -> Given<'_> {
        Given::Array(A::raw(self))
    }
}

impl<T, A: HolderMut<Element = T>> Argument<Writes<T>> for &mut A {}
impl<T, A: HolderMut<Element = T>> One<Writes<T>> for &mut A {
    #[inline(always)]
    fn given(&self) -> Given<'_> {
        Given::Array(A::raw(self))
    }
}

/// A tuple with an [`Argument`] for each of a kernel's parameters. This trait is sealed.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tuple of arguments for the parameters `{Parameters}`"
)]
pub trait Arguments<Parameters>: All<Parameters> {}

macro_rules! tuples {
    ($(($parameter:ident $argument:ident $position:tt))*) => {
        impl<$($parameter: Parameter, $argument: Argument<$parameter::Kind>),*>
            Arguments<($($parameter,)*)> for ($($argument,)*) {}

        impl<$($parameter: Parameter, $argument: Argument<$parameter::Kind>),*>
            All<($($parameter,)*)> for ($($argument,)*)
        {
            #[inline(always)]
            fn given(&self) -> SmallVec<[Given<'_>; 16]> {
                SmallVec::from_slice(&[$(self.$position.given()),*])
            }
        }
    };
}
each_tuple!(tuples);
