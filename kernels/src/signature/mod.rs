//! How arguments travel from the host to a kernel's parameters.

mod fingerprint;
mod slices;

use core::marker::PhantomData;

use bytemuck::Pod;

pub use fingerprint::source;
pub(crate) use fingerprint::{of_function, of_kernel};
pub use ironwarp_macros::next_number;
pub use slices::{Pointer, PointerMut, Slice, SliceItem};

use crate::device::view::Item;
use crate::scalar::DType;

/// Where a thread lies in its launch. Each triple is x, y and z.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct Place {
    pub thread: [u32; 3],
    pub block: [u32; 3],
    pub threads: [u32; 3],
    pub blocks: [u32; 3],
}

impl Place {
    /// The thread's coordinate in the whole grid.
    #[inline(always)]
    pub(crate) fn index(&self, axis: usize) -> usize {
        self.block[axis] as usize * self.threads[axis] as usize + self.thread[axis] as usize
    }
}

/// The words in which an array is passed. The first is always its address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Passing {
    /// No more.
    Pointer,
    /// Its length.
    Slice,
    /// Its extents, and then its strides in bytes.
    Strided,
    /// As [`Self::Strided`], and the grid has a thread for each element.
    PerThread,
    /// As [`Self::Strided`], and the grid has a block for each element.
    PerBlock,
}

/// What a parameter asks of an array.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs)]
pub struct ArrayForm {
    pub passing: Passing,
    pub rank: usize,
    pub dtype: DType,
    /// The extent of a last axis that the kernel sees as part of the item.
    pub lanes: Option<usize>,
    pub is_written: bool,
}

/// A parameter, as plain data.
#[derive(Clone, Copy, Debug)]
pub struct Form {
    /// The size of the parameter in the PTX.
    pub bytes: usize,
    /// `None` for a value.
    pub array: Option<ArrayForm>,
}

impl ArrayForm {
    pub(crate) const fn of<T: Item>(passing: Passing, rank: usize, is_written: bool) -> Self {
        Self {
            passing,
            rank,
            dtype: T::DTYPE,
            lanes: T::LANES,
            is_written,
        }
    }
}

/// A parameter that takes a `T` by value.
pub struct Value<T>(PhantomData<T>);
/// A parameter that reads an array of `T`.
pub struct Reads<T>(PhantomData<T>);
/// A parameter that may write an array of `T`.
pub struct Writes<T>(PhantomData<T>);

/// A type that a kernel can take.
///
/// # Safety
/// The items agree with each other, and with what `from_raw` allows the kernel to do.
#[diagnostic::on_unimplemented(
    message = "a kernel can't take `{Self}`",
    note = "it takes `bytemuck::Pod` values, slices, `View`, `Output`, `BlockOutput`, `ViewMut` and pointers"
)]
pub unsafe trait Parameter {
    /// [`Value`], [`Reads`] or [`Writes`].
    type Kind;
    /// What the launch passes.
    type Raw: Copy;
    /// What the function gets. The lifetime keeps it from outliving the launch.
    type Borrowed<'a>;
    /// `None` for a value.
    const ARRAY: Option<ArrayForm>;

    /// # Safety
    /// `raw` describes an argument that fits [`Self::ARRAY`], and that nothing but this parameter
    /// writes during the launch. It is called once for each `place`.
    unsafe fn from_raw<'a>(raw: &'a Self::Raw, place: &Place) -> Self::Borrowed<'a>;
}

// SAFETY: `from_raw` only copies the value, and any bytes are a valid `Pod`.
#[diagnostic::do_not_recommend]
unsafe impl<T: Pod> Parameter for T {
    type Kind = Value<T>;
    type Raw = T;
    type Borrowed<'a> = T;
    const ARRAY: Option<ArrayForm> = {
        assert!(size_of::<T>() > 0, "a kernel can't take a value of no size");
        None
    };

    #[inline(always)]
    unsafe fn from_raw(raw: &T, _: &Place) -> T {
        *raw
    }
}

/// A tuple of [`Parameter`]s.
pub trait Parameters {
    /// The tuple of what the launch passes.
    type Raw;
    /// Each one's form.
    const FORMS: &'static [Form];

    /// # Safety
    /// Each slice is as long as its form says.
    unsafe fn read(bytes: &[&[u8]]) -> Self::Raw;
}

/// Calls `$action!` for tuples of each length, with a type name, a second name and the position
/// for each field.
#[doc(hidden)]
#[macro_export]
macro_rules! each_tuple {
    ($action:ident) => {
        $crate::each_tuple!($action [] (P0 A0 0) (P1 A1 1) (P2 A2 2) (P3 A3 3) (P4 A4 4) (P5 A5 5)
            (P6 A6 6) (P7 A7 7) (P8 A8 8) (P9 A9 9) (P10 A10 10) (P11 A11 11) (P12 A12 12)
            (P13 A13 13) (P14 A14 14) (P15 A15 15));
    };
    ($action:ident [$($done:tt)*]) => {
        $action!($($done)*);
    };
    ($action:ident [$($done:tt)*] $next:tt $($rest:tt)*) => {
        $action!($($done)*);
        $crate::each_tuple!($action [$($done)* $next] $($rest)*);
    };
}

macro_rules! parameters {
    ($(($parameter:ident $_argument:ident $position:tt))*) => {
        impl<$($parameter: Parameter),*> Parameters for ($($parameter,)*) {
            type Raw = ($($parameter::Raw,)*);
            const FORMS: &'static [Form] =
                &[$(Form { bytes: size_of::<$parameter::Raw>(), array: $parameter::ARRAY }),*];

            #[allow(clippy::unused_unit, reason = "the empty tuple")]
            unsafe fn read(_bytes: &[&[u8]]) -> Self::Raw {
                // SAFETY: each slice is as long as its `Raw`, and any bytes are a valid `Raw`.
                ($(unsafe { _bytes[$position].as_ptr().cast::<$parameter::Raw>().read_unaligned() },)*)
            }
        }
    };
}
each_tuple!(parameters);
