//! What the tests need of the driver itself.

#[cfg(feature = "cuda")]
use std::ffi::c_void;

use ironwarp::Device;

/// Holds the device's stream up for long enough that unordered work elsewhere gets ahead.
#[cfg_attr(not(feature = "cuda"), expect(unused_variables))]
pub fn stall(device: &Device) {
    #[cfg(feature = "cuda")]
    if let Some(stream) = device.cuda_stream() {
        unsafe extern "C" fn sleep(_: *mut c_void) {
            std::thread::sleep(std::time::Duration::from_millis(150));
        }
        // SAFETY: the stream is alive, and the function takes no data.
        in_context_of(stream, || unsafe {
            cust::sys::cuLaunchHostFunc(stream.cast(), Some(sleep), std::ptr::null_mut())
        });
    }
}

/// Runs `body` with a stream of `device`'s GPU that ironwarp did not make, and then destroys it.
#[cfg(feature = "cuda")]
pub fn with_own_stream<R>(device: &Device, body: impl FnOnce(*mut c_void) -> R) -> R {
    let (home, mut stream) = (device.cuda_stream().unwrap(), std::ptr::null_mut());
    // SAFETY: `stream` is a place for the answer.
    in_context_of(home, || unsafe {
        cust::sys::cuStreamCreate(&raw mut stream, 1)
    });
    let result = body(stream.cast());
    // SAFETY: the stream is ours.
    in_context_of(home, || unsafe { cust::sys::cuStreamDestroy_v2(stream) });
    result
}

#[cfg(feature = "cuda")]
fn in_context_of(stream: *mut c_void, call: impl FnOnce() -> cust::sys::CUresult) {
    use cust::sys::{self, CUresult::CUDA_SUCCESS};
    let mut context = std::ptr::null_mut();
    // SAFETY: the stream is alive, and the push is undone.
    unsafe {
        assert_eq!(
            sys::cuStreamGetCtx(stream.cast(), &raw mut context),
            CUDA_SUCCESS
        );
        assert_eq!(sys::cuCtxPushCurrent_v2(context), CUDA_SUCCESS);
        assert_eq!(call(), CUDA_SUCCESS);
        assert_eq!(sys::cuCtxPopCurrent_v2(&raw mut context), CUDA_SUCCESS);
    }
}
