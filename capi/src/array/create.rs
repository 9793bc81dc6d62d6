//! Making and freeing arrays.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ironwarp::{ArrayView, MAX_RANK};

use super::{Array, IW_READ_ONLY};
use crate::boundary::{Result, Status, create, fail, free, list};
use crate::device::{Device, chosen};
use crate::element::{Type, for_type};

/// A new row-major array of zeros. `element_type` is an iw_type.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_zeros(
    device: Option<&Device>,
    element_type: i32,
    rank: usize,
    shape: *const usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_zeros", out, || {
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let (device, shape) = (chosen(device)?, unsafe { shape_of(rank, shape)? });
        for_type!(any, Type::parse(element_type)?, T => {
            Array::owning(ironwarp::Array::<T>::zeros(device, &shape)?)
        })
    })
}

/// As iw_array_zeros, in page-locked host memory. Copies between it and `device` are queued, and
/// overlap other work; iw_array_data waits for them.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_pinned(
    device: Option<&Device>,
    element_type: i32,
    rank: usize,
    shape: *const usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_pinned", out, || {
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let (device, shape) = (chosen(device)?, unsafe { shape_of(rank, shape)? });
        for_type!(any, Type::parse(element_type)?, T => {
            Array::owning(ironwarp::Array::<T>::pinned(device, &shape)?)
        })
    })
}

/// An array over your memory on `device`, with no copy. It never frees that memory.
///
/// `strides` count elements, and may be negative or zero; null means row-major. `flags` is 0 or
/// IW_READ_ONLY. On a GPU, the driver is asked whether the array lies in one of its allocations.
/// The memory must last while the array is used, and until the work queued on it has run. Order
/// your own work on it with ours through the device's stream.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_wrap(
    device: Option<&Device>,
    element_type: i32,
    data: *const c_void,
    rank: usize,
    shape: *const usize,
    strides: *const isize,
    flags: u32,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_wrap", out, || {
        let (device, read_only) = (chosen(device)?.clone(), is_read_only(flags)?);
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let shape = unsafe { shape_of(rank, shape)? };
        let strides = match strides.is_null() {
            true => row_major(&shape),
            // SAFETY: the header requires `strides` to lead to `rank` values.
            false => unsafe { list("strides", strides, rank, MAX_RANK)? },
        };
        // SAFETY: the header requires the elements to outlive the array, and to be writable unless
        // it is read-only.
        for_type!(any, Type::parse(element_type)?, T => unsafe {
            Array::borrowing(device, read_only, |device| {
                ArrayView::from_raw_parts(device, data.cast::<T>(), &shape, &strides)
            })
        })
    })
}

/// Frees the handle, and the memory if nothing else shares it. Queued work on our own memory still
/// completes.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_free(array: Option<Box<Array>>) {
    free("iw_array_free", array);
}

/// # Safety
/// `shape` is null, or leads to `rank` values.
pub(crate) unsafe fn shape_of(rank: usize, shape: *const usize) -> Result<Vec<usize>> {
    // SAFETY: this function requires `shape` to lead to `rank` values, or be null.
    unsafe { list("shape", shape, rank, MAX_RANK) }
}

pub(crate) fn is_read_only(flags: u32) -> Result<bool> {
    if flags & !IW_READ_ONLY != 0 {
        fail!(InvalidArgument, "`flags`, {flags:#x}, has unknown bits");
    }
    Ok(flags == IW_READ_ONLY)
}

/// A shape that makes these wrap is refused with them.
pub(super) fn row_major(shape: &[usize]) -> Vec<isize> {
    let mut strides = vec![1isize; shape.len()];
    for axis in (1..shape.len()).rev() {
        strides[axis - 1] = strides[axis].wrapping_mul(shape[axis].cast_signed());
    }
    strides
}
