#![cfg_attr(
    target_os = "cuda",
    no_std,
    feature(register_attr),
    register_attr(nvvm_internal)
)]
#![allow(improper_ctypes_definitions, unexpected_cfgs)]

use cuda_std::prelude::*;

/// `y = a * x + y`.
///
/// # Safety
/// `y` has as many elements as `x`.
#[kernel]
pub unsafe fn saxpy(a: f32, x: &[f32], y: *mut f32) {
    let i = thread::index_1d() as usize;
    if i < x.len() {
        *y.add(i) += a * x[i];
    }
}

/// # Safety
/// `y` has `len` elements.
#[kernel]
pub unsafe fn fill(y: *mut f32, len: usize, value: f32) {
    let i = thread::index_1d() as usize;
    if i < len {
        *y.add(i) = value;
    }
}

/// Scales and offsets an image in place. The padding after each row stays as it is.
///
/// # Safety
/// `image` has `height` rows of `width` floats, which start `pitch` bytes apart.
#[kernel]
pub unsafe fn scale_bias(
    image: *mut f32,
    pitch: usize,
    width: u32,
    height: u32,
    scale: f32,
    bias: f32,
) {
    let at = thread::index_2d();
    if at.x < width && at.y < height {
        let pixel = image.byte_add(at.y as usize * pitch).add(at.x as usize);
        *pixel = *pixel * scale + bias;
    }
}
