//! Processors and their streams.

use std::ffi::{CString, c_char, c_void};
use std::mem::MaybeUninit;
use std::ptr;

use ironwarp::dlpack;

use crate::boundary::{Result, Status, answer, create, free, given, guard};

/// The CPU, or a GPU together with the stream that its work goes to.
pub struct Device {
    inner: ironwarp::Device,
    name: CString,
}

impl Device {
    pub(crate) fn new(inner: ironwarp::Device) -> Self {
        let name = CString::new(inner.to_string()).unwrap_or_default();
        Self { inner, name }
    }

    pub(crate) fn inner(&self) -> &ironwarp::Device {
        &self.inner
    }
}

/// The argument `device`.
pub(crate) fn chosen(device: Option<&Device>) -> Result<&ironwarp::Device> {
    given("device", device).map(Device::inner)
}

/// The CPU. It never opens the driver.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_cpu(out: Option<&mut MaybeUninit<*mut Device>>) -> Status {
    create("iw_device_cpu", out, || {
        Ok(Device::new(ironwarp::Device::cpu()))
    })
}

/// The GPU with this ordinal, or IW_ERROR_UNAVAILABLE and the reason.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_cuda(
    ordinal: usize,
    out: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("iw_device_cuda", out, || {
        Ok(Device::new(ironwarp::Device::cuda(ordinal)?))
    })
}

/// The first usable GPU, or else the CPU, whose name then gives the reason. The environment
/// variable IRONWARP_DEVICE (`cpu`, `cuda` or `cuda:N`) steers it.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_best(out: Option<&mut MaybeUninit<*mut Device>>) -> Status {
    create("iw_device_best", out, || {
        Ok(Device::new(ironwarp::Device::best()))
    })
}

/// Host memory, whose work goes to the CPU or through a GPU, whichever should be faster.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_auto(out: Option<&mut MaybeUninit<*mut Device>>) -> Status {
    create("iw_device_auto", out, || {
        Ok(Device::new(ironwarp::Device::auto()))
    })
}

/// The same processor, with a new non-blocking stream.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_new_stream(
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("iw_device_new_stream", out, || {
        Ok(Device::new(chosen(device)?.new_stream()?))
    })
}

/// The same GPU, with its work on your CUstream or cudaStream_t of the primary context.
///
/// Null is the legacy default stream; the per-thread one is refused. The stream must outlive the
/// new device, and every array, expression and exported tensor that was made on it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_device_with_cuda_stream(
    device: Option<&Device>,
    stream: *mut c_void,
    out: Option<&mut MaybeUninit<*mut Device>>,
) -> Status {
    create("iw_device_with_cuda_stream", out, || {
        // SAFETY: the header requires `stream` to outlive the device, and all that is made on it.
        Ok(Device::new(unsafe {
            chosen(device)?.with_cuda_stream(stream)?
        }))
    })
}

/// The CUstream that a GPU's work goes to, and so the `stream` for a DLPack producer. Null for
/// host memory, and never for a GPU.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_cuda_stream(
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*mut c_void>>,
) -> Status {
    answer("iw_device_cuda_stream", out, || {
        let number = dlpack::stream_number(chosen(device)?).unwrap_or(0);
        Ok(ptr::with_exposed_provenance_mut(number.cast_unsigned()))
    })
}

/// 1 if the device's arrays are in a GPU's memory, and otherwise 0.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_is_gpu(
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<i32>>,
) -> Status {
    answer("iw_device_is_gpu", out, || {
        Ok(chosen(device)?.is_gpu().into())
    })
}

/// A description for people, which lasts as long as the handle.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_name(
    device: Option<&Device>,
    out: Option<&mut MaybeUninit<*const c_char>>,
) -> Status {
    answer("iw_device_name", out, || {
        Ok(given("device", device)?.name.as_ptr())
    })
}

/// Waits for the work that was queued on the device.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_synchronize(device: Option<&Device>) -> Status {
    guard("iw_device_synchronize", || {
        Ok(chosen(device)?.synchronize()?)
    })
}

/// Makes later work on `device` wait for what is queued on `other` so far.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_wait_for(device: Option<&Device>, other: Option<&Device>) -> Status {
    guard("iw_device_wait_for", || {
        let (device, other) = (chosen(device)?, given("other", other)?);
        Ok(device.wait_for(&other.inner.record()?)?)
    })
}

/// Gives the driver back the memory that a GPU's pool keeps from freed arrays, so that other
/// libraries can have it. It waits for queued work. On the CPU it does nothing.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_trim(device: Option<&Device>) -> Status {
    guard("iw_device_trim", || {
        Ok(chosen(device)?.pool().map_or(Ok(()), |pool| pool.trim())?)
    })
}

/// Frees the handle. The device's arrays stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn iw_device_free(device: Option<Box<Device>>) {
    free("iw_device_free", device);
}
