//! Copies between views, on one device or across two.

mod across;
mod staged;

use ironwarp_kernels::scalar::Scalar;

use super::capture;
use super::job::Job;
use super::output::Output;
use crate::Result;
use crate::memory::storage::{HOST, Strided};
use crate::plan::layout::Layout;
use crate::sys::allocation::vec_with_capacity;

/// Copies `from` to `to`, which has the same shape and type. Host memory is done with on return,
/// unless it is that of a pinned array.
pub(crate) fn copy(from: &Strided<'_>, to: Output<'_>) -> Result<()> {
    if from.device() != to.device() {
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

/// Copies `from` to `out` in row-major order. They have as many elements, of one type.
pub(crate) fn copy_to_slice<T: Scalar>(from: &Strided<'_>, out: &mut [T]) -> Result<()> {
    assert!(from.layout.len() == out.len() && from.source.dtype() == T::DTYPE);
    let to = &Strided::on_host(out.as_mut_ptr(), Layout::packed(from.layout.shape())?);
    // SAFETY: the view covers exactly `out`, which is borrowed exclusively.
    copy(from, unsafe { Output::new(to) })
}

/// The elements of `from`, which are of type `T`, in row-major order.
pub(crate) fn to_vec<T: Scalar>(from: &Strided<'_>) -> Result<Vec<T>> {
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
