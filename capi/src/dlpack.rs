//! Tensors to and from other libraries.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use ironwarp::dlpack::{Export, Tensor};
use strum::VariantArray;

use crate::array::Array;
use crate::boundary::{Result, Status, answer, fail, given, guard};
use crate::device::Device;
use crate::element::{Type, for_type};

/// Declared by dlpack.h.
///
/// cbindgen:ignore
pub struct DLManagedTensorVersioned;

/// Declared by dlpack.h.
///
/// cbindgen:ignore
pub struct DLManagedTensor;

/// An array over a DLPack tensor, with no copy. It takes the tensor over, even if it fails.
///
/// Work goes to `device`, which is the processor that holds the tensor; null means its usual stream.
/// The producer must order its work before that stream, which iw_device_cuda_stream gives. When the
/// last user of the array is freed, that waits for this stream alone and calls the tensor's deleter.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_dlpack_import(
    tensor: *mut DLManagedTensorVersioned,
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_dlpack_import", || {
        // SAFETY: the header requires a valid tensor, whose ownership passes to us.
        let tensor = unsafe { Tensor::from_raw(tensor.cast(), device.map(Device::inner))? };
        import(tensor, out)
    })
}

/// As iw_dlpack_import, for the tensors of DLPack before 1.0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_dlpack_import_legacy(
    tensor: *mut DLManagedTensor,
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_dlpack_import_legacy", || {
        // SAFETY: the header requires a valid tensor, whose ownership passes to us.
        let tensor = unsafe { Tensor::from_legacy_raw(tensor.cast(), device.map(Device::inner))? };
        import(tensor, out)
    })
}

/// A DLPack tensor that shares the array's memory. Its consumer must call its deleter.
///
/// `stream` is the consumer's, which is made to wait for our work: -1 for none, 0 or 1 for the legacy
/// default stream, 2 for the per-thread one, or a CUstream. For a GPU's memory the deleter waits for
/// all work on that GPU, as cudaFree does.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_dlpack_export(
    array: Option<&Array>,
    stream: isize,
    out: Option<&mut MaybeUninit<*mut DLManagedTensorVersioned>>,
) -> Status {
    answer("iw_dlpack_export", out, || {
        // SAFETY: the header requires `stream` to be a live stream, or one of DLPack's special
        // numbers.
        let tensor: *mut c_void = unsafe { export(given("array", array)?)?.into_raw(stream)? };
        Ok(tensor.cast())
    })
}

/// As iw_dlpack_export, for DLPack before 1.0. That has no flags, so a read-only array is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_dlpack_export_legacy(
    array: Option<&Array>,
    stream: isize,
    out: Option<&mut MaybeUninit<*mut DLManagedTensor>>,
) -> Status {
    answer("iw_dlpack_export_legacy", out, || {
        let array = given("array", array)?;
        if array.is_read_only() {
            fail!(
                ReadOnly,
                "`array` is read-only, which DLPack before 1.0 can't say"
            );
        }
        // SAFETY: the header requires `stream` to be a live stream, or one of DLPack's special
        // numbers.
        Ok(unsafe { export(array)?.into_legacy_raw(stream)? }.cast())
    })
}

fn import(tensor: Tensor, out: Option<&mut MaybeUninit<*mut Array>>) -> Result {
    let (out, read_only) = (given("out", out)?, tensor.is_read_only());
    for &candidate in Type::VARIANTS {
        for_type!(any, candidate, T => if tensor.holds::<T>() {
            // SAFETY: the producer says whether the elements can be written.
            let array = unsafe { Array::borrowing(tensor, read_only, Tensor::view::<T>)? };
            out.write(Box::into_raw(Box::new(array)));
            return Ok(());
        })
    }
    fail!(Type, "C has no name for the type of {tensor:?}")
}

fn export(array: &Array) -> Result<Export> {
    for_type!(any, array.element_type(), T => {
        let view = array.view::<T>("array")?;
        // SAFETY: the clone keeps the view valid, and the header's contract covers the ordering.
        Ok(unsafe { Export::from_view(view, array.clone(), array.is_read_only()) })
    })
}
