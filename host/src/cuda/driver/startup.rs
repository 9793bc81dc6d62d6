//! Starts the driver, or says why that can't be done.

use cust::device::Device;
use cust::sys::CUresult;
use cust::{CudaApiVersion, CudaFlags};

use super::fork;
use super::status::{Failure, Status, check};
use crate::error::{Error, ErrorKind, Result, fail};

/// Stream-ordered memory pools came with this version.
const OLDEST_CUDA: (i32, i32) = (11, 2);

const NO_DEVICE: &str = "no CUDA device was found";

/// Starts the driver if need be, and counts its devices. There is at least one.
pub(super) fn start() -> Result<usize> {
    fork::refuse_child()?;
    if let Err(message) = ironwarp_loader::open() {
        fail!(Unavailable, "no NVIDIA driver was found ({message})");
    }
    // What we keep in the driver is never given back, so a reload must find it again.
    crate::sys::keep_loaded::stay_loaded();
    fork::watch()?;

    let (major, minor) = version().map_err(explain)?;
    if (major, minor) < OLDEST_CUDA {
        fail!(
            Unavailable,
            "the NVIDIA driver is too old: it has CUDA {major}.{minor}, and {}.{} is needed",
            OLDEST_CUDA.0,
            OLDEST_CUDA.1
        );
    }
    check("cuInit", || cust::init(CudaFlags::empty())).map_err(explain)?;
    match check("cuDeviceGetCount", Device::num_devices).map_err(explain)? {
        0 => fail!(Unavailable, "{NO_DEVICE}"),
        count => Ok(count as usize),
    }
}

/// The driver's release of CUDA.
pub(super) fn version() -> Status<(i32, i32)> {
    let version = check("cuDriverGetVersion", CudaApiVersion::get)?;
    Ok((version.major(), version.minor()))
}

fn explain(failure: Failure) -> Error {
    let is = |code: CUresult| failure.code == code as u32;
    // Old stub libraries return -1.
    let reason = if is(CUresult::CUDA_ERROR_STUB_LIBRARY) || failure.code == u32::MAX {
        "libcuda.so.1 is the CUDA toolkit's stub library, not a driver"
    } else if is(CUresult::CUDA_ERROR_NO_DEVICE) {
        NO_DEVICE
    } else if is(CUresult::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH)
        || is(CUresult::CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE)
    {
        "libcuda.so.1 does not match the NVIDIA kernel driver"
    } else if is(CUresult::CUDA_ERROR_NOT_INITIALIZED) {
        "the NVIDIA driver did not start, as happens in a process forked after CUDA had started"
    } else {
        "the NVIDIA driver did not start"
    };
    Error::new(ErrorKind::Unavailable, format_args!("{reason} ({failure})"))
}
