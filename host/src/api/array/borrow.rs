//! Turns the borrow of an array or a view into what dispatch needs: the right to write, or a slice.

use super::{AsView, AsViewMut};
use crate::Storable;
use crate::dispatch::output::Output;

/// The elements of `out`, for an operation to write.
#[inline(always)]
pub(crate) fn output<T: Storable, A: AsViewMut<T>>(out: &mut A) -> Output<'_> {
    // SAFETY: an `AsViewMut` has distinct elements that can be written, and is borrowed exclusively.
    unsafe { Output::new(A::raw(out)) }
}

/// The elements, if a light operation can take the fast path to write them.
#[inline(always)]
pub(crate) fn fast_slice_mut<T: Storable, A: AsViewMut<T>>(out: &mut A) -> Option<&mut [T]> {
    // SAFETY: an `AsViewMut<T>` holds `T`, and is borrowed exclusively.
    unsafe { A::raw(out).as_mut_slice() }
}

/// The same for reading, unless they are complex.
#[inline(always)]
pub(crate) fn fast_reals<T: Storable>(x: &impl AsView<T>) -> Option<&[T::Part]> {
    // SAFETY: a real `T` is its own part, and nothing writes it while it is borrowed.
    (!T::DTYPE.is_complex()).then(|| unsafe { x.raw().as_slice() })?
}

/// The same for writing.
#[inline(always)]
pub(super) fn fast_reals_mut<T: Storable, A: AsViewMut<T>>(out: &mut A) -> Option<&mut [T::Part]> {
    // SAFETY: a real `T` is its own part, and `out` is borrowed exclusively.
    (!T::DTYPE.is_complex()).then(|| unsafe { A::raw(out).as_mut_slice() })?
}

/// Those of an input and an output, if the two have one shape.
#[inline(always)]
pub(crate) fn fast_slices<'a, T: Storable, A: AsViewMut<T>>(
    x: &'a impl AsView<T>,
    out: &'a mut A,
) -> Option<(&'a [T], &'a mut [T])> {
    // SAFETY: both hold `T`. `x` is borrowed, and `out` exclusively.
    unsafe { x.raw().as_slice_with(A::raw(out)) }
}
