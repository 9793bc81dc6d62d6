//! What the C library needs beyond the API. It is not part of that, and may change in any release.

use crate::sys::float_mode;
use crate::{ArrayView, ArrayViewMut, Error, Result, Storable};

/// Runs `body` in the default floating-point mode, and leaves the thread's mode as it was.
#[inline(always)]
pub fn in_default_mode<R>(body: impl FnOnce() -> R) -> R {
    float_mode::in_default_mode(body)
}

/// `error`, under the name of the call that the user made.
pub fn renamed(error: Error, operation: &'static str) -> Error {
    error.during(operation)
}

/// The address of the first element. Unlike `as_ptr`, this waits for no copy.
pub fn address<T: Storable>(view: ArrayView<'_, T>) -> usize {
    view.into_raw().address
}

/// The same elements for writing, unless some of them coincide.
///
/// # Safety
///
/// They can be written. Nothing else uses them meanwhile, except that an elementwise pass may read
/// this very view.
#[inline]
pub unsafe fn assume_mut<T: Storable>(view: ArrayView<'_, T>) -> Result<ArrayViewMut<'_, T>> {
    let raw = view.into_raw();
    if !raw.layout.is_contiguous() {
        raw.layout.check_distinct()?;
    }
    Ok(ArrayViewMut::new(raw))
}
