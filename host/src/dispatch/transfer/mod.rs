//! Copies between views, on one device or across two.

mod across;
mod staged;

use super::capture;
use super::job::Job;
use super::output::Output;
use crate::Result;
use crate::memory::storage::{HOST, Strided};
use crate::memory::typed::Typed;
use crate::plan::layout::Layout;
use crate::sys::allocation::vec_with_capacity;

/// Copies `from` to `to`, which has the same shape and type. Host memory is done with on return,
/// unless it is that of a pinned array.
pub(crate) fn copy(from: &Strided<'_>, to: Output<'_>) -> Result<()> {
    if from.source.dtype().is_complex() {
        return copy_complex(from, to);
    } else if from.device() != to.device() {
        assert!(from.source == to.source && from.layout.has_shape_of(&to.layout));
        capture::refuse("copying between devices")?;
        // SAFETY: the two have one shape and type, and an `Output` may be written.
        return unsafe { across::copy(from, &to) };
    }
    // A copy within the host is never worth a GPU, and is not work that a caller can send there.
    let to = &if to.device().is_gpu() {
        *to
    } else {
        to.on(HOST.device())
    };
    let mut job = Job::default();
    let value = job.input(from);
    // SAFETY: these are the elements of the `Output`. Only their device differs.
    job.store(&[(value, unsafe { Output::new(to) })])
}

#[inline(never)]
fn copy_complex(from: &Strided<'_>, to: Output<'_>) -> Result<()> {
    // SAFETY: these are the bytes of the `Output`, or half of them.
    let copy = |(from, to): (Strided<'_>, Strided<'_>)| copy(&from, unsafe { Output::new(&to) });
    let whole =
        (from.as_words().zip(to.as_words())).or_else(|| from.interleaved().zip(to.interleaved()));
    match whole {
        Some(both) => copy(both),
        None => from
            .halves()
            .into_iter()
            .zip(to.halves())
            .try_for_each(copy),
    }
}

/// Copies `from` to `out` in row-major order. They have as many elements, of one type.
pub(crate) fn copy_to_slice<T: Typed>(from: &Strided<'_>, out: &mut [T]) -> Result<()> {
    assert!(from.layout.len() == out.len() && from.source.dtype() == T::DTYPE);
    let to = &Strided::on_host(out.as_mut_ptr(), Layout::packed(from.layout.shape())?);
    // SAFETY: the view covers exactly `out`, which is borrowed exclusively.
    copy(from, unsafe { Output::new(to) })
}

/// The elements of `from`, which are of type `T`, in row-major order.
pub(crate) fn to_vec<T: Typed>(from: &Strided<'_>) -> Result<Vec<T>> {
    assert!(from.source.dtype() == T::DTYPE && !capture::is_active());
    let layout = Layout::packed(from.layout.shape())?;
    let mut values = vec_with_capacity::<T>(layout.len())?;
    let to = &Strided::on_host(values.as_mut_ptr(), layout);
    // SAFETY: the vector is new and has room, and outside a capture the copy writes every element.
    unsafe {
        copy(from, Output::new(to))?;
        values.set_len(layout.len());
    }
    Ok(values)
}
