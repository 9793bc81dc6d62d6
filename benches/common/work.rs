//! The constants, formula and inputs that every contender works on.

use std::slice;
use std::sync::atomic::{AtomicU64, Ordering};

use ironwarp::prelude::*;
use ironwarp::{Float, Result, bf16, f16};

pub const FACTOR: f32 = 1.23;
pub const FILL: f32 = 1.5;
pub const SCALE: f32 = 5.0;
pub const BIAS: f32 = 1.0;

/// `t = 1.23x + y; exp(-t*t)*x + y`.
pub fn fused<'a>(x: &'a Array<f32>, y: &'a Array<f32>) -> Expr<'a, f32> {
    let t = FACTOR * x + y;
    (-&t * &t).exp() * x + y
}

/// An element type of the benchmarks.
pub trait Sample: Element + Into<f64> {
    /// Random values lie between 0 and this.
    const SPAN: f32;
    /// What an output holds before it is written.
    const POISON: Self;
}

macro_rules! samples {
    ($($element:ty: $span:expr, $poison:expr;)*) => {$(
        impl Sample for $element {
            const SPAN: f32 = $span;
            const POISON: Self = $poison;
        }
    )*};
}
samples! {
    u8: 256.0, u8::MAX;
    i8: 128.0, i8::MAX;
    i32: 128.0, i32::MAX;
    bf16: 1.0, bf16::NAN;
    f16: 1.0, f16::NAN;
    f32: 1.0, f32::NAN;
    f64: 1.0, f64::NAN;
}

/// Uniform random values, made on the device. Each call gives other values.
pub fn random<T: Sample>(device: &Device, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
    (unit::<f32>(device, shape.as_ref()) * T::SPAN)
        .cast()
        .eval()
}

/// As [`random`], on both sides of 0. They fill an `f64`, as a card that draws less power is faster.
pub fn signed<T: Sample>(device: &Device, shape: impl AsRef<[usize]>) -> Result<Array<T>> {
    let signed = unit::<f64>(device, shape.as_ref()) * 2.0 - 1.0;
    (signed * f64::from(T::SPAN)).cast().eval()
}

fn unit<'a, T: Float>(device: &'a Device, shape: &[usize]) -> Expr<'a, T> {
    static SEED: AtomicU64 = AtomicU64::new(1);
    Expr::uniform(device, shape, SEED.fetch_add(1, Ordering::Relaxed))
}

/// A Gaussian that sums to 1.
pub fn gaussian_taps(side: usize, sigma: f64) -> Vec<f32> {
    let height = |tap| (-0.5 * ((tap as f64 - (side / 2) as f64) / sigma).powi(2)).exp();
    let total: f64 = (0..side).map(height).sum();
    (0..side).map(|tap| (height(tap) / total) as f32).collect()
}

/// The squarest image of `len` pixels, which is a power of two.
pub fn image_size(len: usize) -> Size {
    let height = 1 << (len.ilog2() / 2);
    Size {
        width: len / height,
        height,
    }
}

/// The memory of an array or image on the CPU, so that the peers work on the very same addresses.
pub trait HostMemory {
    fn memory(&mut self) -> &mut [f32];
}

impl HostMemory for Array<f32> {
    fn memory(&mut self) -> &mut [f32] {
        self.as_mut_slice().expect("the array is on the CPU")
    }
}

impl HostMemory for Image<f32> {
    fn memory(&mut self) -> &mut [f32] {
        let len = packed_len(self);
        // SAFETY: that many samples lie there, and they are borrowed exclusively.
        unsafe { slice::from_raw_parts_mut(self.as_mut_ptr(), len) }
    }
}

/// The number of samples of a CPU image whose rows have no padding.
fn packed_len(image: &Image<f32>) -> usize {
    let (size, channels) = (image.size(), image.channels());
    assert!(!image.device().is_gpu());
    assert_eq!(
        image.pitch_bytes(),
        size.width * channels * size_of::<f32>()
    );
    size.width * size.height * channels
}

/// The memory of a CPU image, for reading.
pub fn samples(image: &Image<f32>) -> &[f32] {
    // SAFETY: that many samples lie there, and they are borrowed.
    unsafe { slice::from_raw_parts(image.as_ptr(), packed_len(image)) }
}
