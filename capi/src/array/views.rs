//! Arrays that share the memory of another. None of these copies an element.

use std::mem::MaybeUninit;
use std::sync::Arc;

use ironwarp::MAX_RANK;

use super::Array;
use super::create::shape_of;
use crate::boundary::{Status, create, given, list};
use crate::device::{Device, chosen};
use crate::element::for_type;

/// A view of every `step`-th element from `start` up to `end` along `axis`. A negative step goes
/// backwards from `end - 1`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_slice(
    array: Option<&Array>,
    axis: usize,
    start: usize,
    end: usize,
    step: isize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_slice", out, || {
        let array = given("array", array)?;
        for_type!(any, array.element_type(), T => array.part::<T>(|view| {
            let range = view.slice_axis(axis, start..end)?;
            let range = if step < 0 { range.flip(axis)? } else { range };
            range.step_axis(axis, step.unsigned_abs())
        }))
    })
}

/// A view of the elements at `index` along `axis`, without that axis.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_index(
    array: Option<&Array>,
    axis: usize,
    index: usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_index", out, || {
        let array = given("array", array)?;
        for_type!(any, array.element_type(), T => array.part::<T>(|view| view.index_axis(axis, index)))
    })
}

/// A view whose axis `i` is axis `order[i]` of `array`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_permute(
    array: Option<&Array>,
    rank: usize,
    order: *const usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_permute", out, || {
        let array = given("array", array)?;
        // SAFETY: the header requires `order` to lead to `rank` values, or be null.
        let order = unsafe { list("order", order, rank, MAX_RANK)? };
        for_type!(any, array.element_type(), T => array.part::<T>(|view| view.permute(&order)))
    })
}

/// A view of the same elements under another shape. It is an error if that would need a copy.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_array_reshape(
    array: Option<&Array>,
    rank: usize,
    shape: *const usize,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_reshape", out, || {
        // SAFETY: the header requires `shape` to lead to `rank` values, or be null.
        let (array, shape) = (given("array", array)?, unsafe { shape_of(rank, shape)? });
        for_type!(any, array.element_type(), T => array.part::<T>(|view| view.reshape(&shape)))
    })
}

/// A view whose work goes to `device`: another stream of the same processor.
#[unsafe(no_mangle)]
pub extern "C" fn iw_array_on(
    array: Option<&Array>,
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    create("iw_array_on", out, || {
        let (array, device) = (given("array", array)?, chosen(device)?);
        let (owner, runner) = (array.0.owner.clone(), Arc::new(device.clone()));
        for_type!(any, array.element_type(), T => {
            let view = array.view::<T>("array")?.on(&runner)?;
            // SAFETY: the view borrows only the elements and the new device.
            Ok(unsafe { Array::new(view, owner, Some(runner.clone()), array.is_read_only()) })
        })
    })
}
