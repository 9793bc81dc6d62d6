//! The kernels. The build script compiles this crate for the GPU, and cargo does for the CPU.

#![no_std]

use bytemuck::{Pod, Zeroable};
use ironwarp_kernels::prelude::*;

/// The part of the plane that a picture shows.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Window {
    pub corner: [f32; 2],
    pub step: [f32; 2],
    pub limit: u32,
}

impl Window {
    pub fn point(&self, [row, column]: [usize; 2]) -> [f32; 2] {
        let ([x, y], [across, down]) = (self.corner, self.step);
        [x + column as f32 * across, y + row as f32 * down]
    }
}

/// Calls our own library, and one from crates.io.
#[kernel]
pub fn mandelbrot(window: Window, mut picture: Output<f32, 2>) {
    if let Some(pixel) = picture.get_mut() {
        let steps = orbit::escape_time(window.point(thread::index_2d()), window.limit);
        *pixel = libm::log2f(steps as f32);
    }
}

#[kernel]
pub fn saxpy(a: f32, x: &[f32], mut y: Output<f32>) {
    let Some(y) = y.get_mut() else { return };
    let i = thread::index_1d();
    *y += a * x[i];
    println!(
        "thread {} of block {} on the {}: y[{i:2}] = {y:.1}",
        thread::thread_idx_x(),
        thread::block_idx_x(),
        if is_gpu() { "GPU" } else { "CPU" },
    );
}

/// The threads of a block of [`block_sums`].
pub const BLOCK: usize = 256;

/// Each block adds its elements in shared memory.
#[kernel]
pub fn block_sums(x: &[u32], mut sums: BlockOutput<u32>) {
    let (partial, i) = (shared_array![u32; BLOCK], thread::thread_idx_x());
    partial.set(i, x.get(thread::index_1d()).copied().unwrap_or(0));
    let mut half = BLOCK / 2;
    while half > 0 {
        thread::sync_threads();
        if i < half {
            partial.set(i, partial.get(i) + partial.get(i + half));
        }
        half /= 2;
    }
    if let Some(sum) = sums.get_mut() {
        *sum = partial.get(0);
    }
}

/// The last thread reads past the end.
#[kernel]
pub fn differences(x: &[f32], mut out: Output<f32>) {
    let i = thread::index_1d();
    out.set(x[i + 1] - x[i]);
}

/// A step for expressions.
#[elementwise]
pub fn softplus(x: f32) -> f32 {
    use math::single::{exp, ln_1p};
    if x > 20.0 { x } else { ln_1p(exp(x)) }
}
