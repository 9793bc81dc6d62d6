//! Turns the borrow of an array or a view into what dispatch needs: the right to write, or a slice.

use super::{AsView, AsViewMut};
use crate::Element;
use crate::dispatch::output::Output;

/// The elements of `out`, for an operation to write.
#[inline(always)]
pub(crate) fn output<T: Element, A: AsViewMut<T>>(out: &mut A) -> Output<'_> {
    // SAFETY: an `AsViewMut` has distinct elements that can be written, and is borrowed exclusively.
    unsafe { Output::new(A::raw(out)) }
}

/// The elements, if a light operation can take the fast path over them.
#[inline(always)]
pub(crate) fn fast_slice<T: Element>(x: &impl AsView<T>) -> Option<&[T]> {
    // SAFETY: an `AsView<T>` holds `T`, and nothing writes it while it is borrowed.
    unsafe { x.raw().as_slice() }
}

/// As [`fast_slice`], for writing.
#[inline(always)]
pub(crate) fn fast_slice_mut<T: Element, A: AsViewMut<T>>(out: &mut A) -> Option<&mut [T]> {
    // SAFETY: an `AsViewMut<T>` holds `T`, and is borrowed exclusively.
    unsafe { A::raw(out).as_mut_slice() }
}

/// Both of those, if the two have one shape.
#[inline(always)]
pub(crate) fn fast_slices<'a, T: Element, A: AsViewMut<T>>(
    x: &'a impl AsView<T>,
    out: &'a mut A,
) -> Option<(&'a [T], &'a mut [T])> {
    // SAFETY: both hold `T`. `x` is borrowed, and `out` exclusively.
    unsafe { x.raw().as_slice_with(A::raw(out)) }
}
