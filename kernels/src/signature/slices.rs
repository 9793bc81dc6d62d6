//! The stand-ins that `#[kernel]` puts for slices and pointers.

use core::marker::PhantomData;
use core::{ptr, slice};

use super::{ArrayForm, Parameter, Passing, Place, Reads, Writes};
use crate::device::view::Item;

/// What a kernel can take a shared slice of.
///
/// # Safety
/// It has the layout of the form's items, and changes through `&self` only if the form is written.
#[diagnostic::on_unimplemented(
    message = "a kernel can't take a slice of `{Self}`",
    note = "slices hold elements, arrays of elements such as `[f32; 3]`, or atomics"
)]
pub unsafe trait SliceItem: 'static {
    /// [`Reads`] or [`Writes`].
    type Kind;
    /// The slice's form.
    const FORM: ArrayForm;
}

// SAFETY: an item is its form's elements, with no interior mutability.
#[diagnostic::do_not_recommend]
unsafe impl<T: Item> SliceItem for T {
    type Kind = Reads<T::Element>;
    const FORM: ArrayForm = ArrayForm::of::<T>(Passing::Slice, 1, false);
}

/// `&[T]`.
pub struct Slice<T>(PhantomData<T>);

// SAFETY: a `SliceItem` has the layout of its form's items, and can be changed through the shared
// slice only if that form is marked as written.
unsafe impl<T: SliceItem> Parameter for Slice<T> {
    type Kind = T::Kind;
    type Raw = [u64; 2];
    type Borrowed<'a> = &'a [T];
    const ARRAY: Option<ArrayForm> = Some(T::FORM);

    #[inline(always)]
    unsafe fn from_raw<'a>(&[address, len]: &'a [u64; 2], _: &Place) -> &'a [T] {
        let first = ptr::with_exposed_provenance(address as usize);
        // SAFETY: the words describe a contiguous array of `len` items that outlives `'a`. During
        // the launch nothing writes it, except through this slice's atomics.
        unsafe { slice::from_raw_parts(first, len as usize) }
    }
}

macro_rules! pointers {
    ($($(#[$doc:meta])* $name:ident: $kind:ident, $pointer:ty, $is_written:literal;)*) => {$(
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        // SAFETY: a pointer allows nothing without `unsafe`.
        unsafe impl<T: Item> Parameter for $name<T> {
            type Kind = $kind<T::Element>;
            type Raw = u64;
            type Borrowed<'a> = $pointer;
            const ARRAY: Option<ArrayForm> =
                Some(ArrayForm::of::<T>(Passing::Pointer, 1, $is_written));

            #[inline(always)]
            unsafe fn from_raw(&address: &u64, _: &Place) -> $pointer {
                ptr::with_exposed_provenance_mut::<T>(address as usize)
            }
        }
    )*};
}

pointers! {
    /// `*const T`.
    Pointer: Reads, *const T, false;
    /// `*mut T`.
    PointerMut: Writes, *mut T, true;
}
