//! A plugin in Rust. It needs no care for unloading: ironwarp pins it once it has started threads.

use std::ffi::c_int;
use std::{panic, slice};

use ironwarp::prelude::*;

fn saxpy(a: f32, x: &[f32], y: &mut [f32]) -> ironwarp::Result<()> {
    let device = Device::best();
    let mut result = Array::from_slice(&device, y)?;
    blas::axpy(a, &Array::from_slice(&device, x)?, &mut result)?;
    ArrayViewMut::from(y).copy_from(&result)
}

/// `y = a * x + y`, on a GPU if there is one. Gives 0 on success.
///
/// # Safety
///
/// `x` and `y` each lead to `n` floats, and don't overlap.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn plugin_saxpy(n: usize, a: f32, x: *const f32, y: *mut f32) -> c_int {
    let outcome = panic::catch_unwind(|| {
        // SAFETY: each pointer leads to `n` floats, and the two ranges are apart.
        let (x, y) = unsafe { (slice::from_raw_parts(x, n), slice::from_raw_parts_mut(y, n)) };
        saxpy(a, x, y)
    });
    c_int::from(!matches!(outcome, Ok(Ok(()))))
}
