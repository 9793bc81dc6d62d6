//! What an array is, and copies into and out of it.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ironwarp::{ArrayView, ArrayViewMut};

use super::create::row_major;
use super::{Array, IW_READ_ONLY, Output, check_apart};
use crate::boundary::{Result, Status, answer, check_list, create, fail, given, guard};
use crate::device::Device;
use crate::element::for_type;
use crate::overlap::Footprint;

/// The array's iw_type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_type(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<i32>>,
) -> Status {
    answer("iw_array_type", out, || {
        Ok(given("array", array)?.element_type() as i32)
    })
}

/// The number of axes.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_rank(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<usize>>,
) -> Status {
    answer("iw_array_rank", out, || {
        Ok(given("array", array)?.0.shape.len())
    })
}

/// The extent of each axis. The list lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_shape(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<*const usize>>,
) -> Status {
    answer("iw_array_shape", out, || {
        Ok(given("array", array)?.0.shape.as_ptr())
    })
}

/// The distance between neighbours along each axis, in elements. It is unspecified for an axis of
/// extent 1, and for every axis of an empty array. The list lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_strides(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<*const isize>>,
) -> Status {
    answer("iw_array_strides", out, || {
        Ok(given("array", array)?.0.strides.as_ptr())
    })
}

/// The array's flags, such as IW_READ_ONLY.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_flags(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<u32>>,
) -> Status {
    answer("iw_array_flags", out, || {
        Ok(u32::from(given("array", array)?.is_read_only()) * IW_READ_ONLY)
    })
}

/// The address of the first element, in the memory of the array's device.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_data(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut c_void>>,
) -> Status {
    answer("iw_array_data", out, || {
        let array = given("array", array)?;
        for_type!(any, array.element_type(), T => {
            // Through a mutable view, which also waits for queued copies that read pinned memory.
            Ok(match Output::new("array", Some(array), []).and_then(Output::view::<T>) {
                Ok(mut view) => view.as_mut_ptr().cast(),
                Err(_) => array.view::<T>("array")?.as_ptr().cast_mut().cast(),
            })
        })
    })
}

/// A new handle to the array's device.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_device(
    array: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("iw_array_device", out, || {
        let array = given("array", array)?;
        let device = for_type!(any, array.element_type(), T => array.view::<T>("array")?.device());
        Ok(Device::new(device.clone()))
    })
}

/// Copies `source` to `target`. They have one shape and type, and may be on different devices.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_copy(source: Option<&Array>, target: Option<&Array>) -> Status {
    guard("iw_array_copy", || {
        let source = given("source", source)?;
        let target = Output::new("target", target, [("source", source)])?;
        for_type!(any, source.element_type(), T => {
            Ok(target.view::<T>()?.copy_from(&source.view("source")?)?)
        })
    })
}

/// Sets the elements from `values` on the host, in row-major order. `bytes` is their exact size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_write(
    array: Option<&Array>,
    values: *const c_void,
    bytes: usize,
) -> Status {
    guard("iw_array_write", || {
        let target = Output::new("array", array, [])?;
        let (cpu, shape) = (ironwarp::Device::cpu(), &target.array.0.shape);
        let strides = host_strides(target.array, values, bytes)?;
        for_type!(any, target.element_type(), T => {
            // SAFETY: the header requires `bytes` bytes at `values`, and `host_strides` found that
            // they are the array's size and apart from it.
            let values = unsafe { ArrayView::from_raw_parts(&cpu, values.cast::<T>(), shape, &strides)? };
            Ok(target.view::<T>()?.copy_from(&values)?)
        })
    })
}

/// Copies the elements to `values` on the host, in row-major order, and waits for them. `bytes` is
/// their exact size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_read(
    array: Option<&Array>,
    values: *mut c_void,
    bytes: usize,
) -> Status {
    guard("iw_array_read", || {
        let array = given("array", array)?;
        let (cpu, shape) = (ironwarp::Device::cpu(), &array.0.shape);
        let strides = host_strides(array, values, bytes)?;
        for_type!(any, array.element_type(), T => {
            // SAFETY: the header requires `bytes` bytes at `values`, and `host_strides` found that
            // they are the array's size and apart from it.
            let mut values = unsafe { ArrayViewMut::from_raw_parts(&cpu, values.cast::<T>(), shape, &strides)? };
            Ok(values.copy_from(&array.view("array")?)?)
        })
    })
}

/// The strides of `values`, if they can hold a packed copy of `array`.
fn host_strides(array: &Array, values: *const c_void, bytes: usize) -> Result<Vec<isize>> {
    let (shape, element_type) = (&array.0.shape, array.element_type());
    let needed = shape.iter().product::<usize>() as u128 * array.0.element_bytes as u128;
    if needed != bytes as u128 {
        fail!(
            Shape,
            "shape {shape:?} of {element_type} takes {needed} bytes, not {bytes}"
        );
    }
    check_list("values", values.cast::<u8>(), bytes)?;
    let buffer = Footprint {
        first: values.addr(),
        element_bytes: 1,
        shape: &[bytes],
        strides: &[1],
    };
    check_apart(("values", buffer), ("array", array.footprint()))?;
    Ok(row_major(shape))
}
