//! What the builder's options change.

use cuda_std::prelude::*;
use cuda_std::GpuFloat;

#[kernel]
pub unsafe fn arithmetic(x: &[f32], out: *mut [f32; 4]) {
    *out = [
        x[0] * x[1] + x[2],
        x[3] * x[4],
        x[5] / x[6],
        GpuFloat::sqrt(x[5]),
    ];
}

#[kernel]
pub unsafe fn overflows(x: u32, out: *mut u32) {
    *out = x + 2;
}
