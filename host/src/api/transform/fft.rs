//! The frequencies of [Fourier transforms](crate::Expr::fft).
//!
//! ```
//! # use ironwarp::{fft, prelude::*};
//! let x = Array::from_slice(&Device::best(), &[1.0f32, 0.0, -1.0, 0.0])?;
//! let peak = x.rfft(0).norm_sqr().argmax()?.unwrap();
//! assert_eq!(fft::real_frequencies::<f32>(x.device(), 4, 0.125).eval()?.get([peak])?, 2.0);
//! # Ok::<(), ironwarp::Error>(())
//! ```

use crate::{Device, Expr, Float};

/// The frequency of each result of [`fft`](Expr::fft), for `len` samples that are `spacing` apart.
///
/// ```
/// use ironwarp::{fft, prelude::*};
///
/// let hertz = fft::frequencies::<f32>(&Device::best(), 4, 0.125);
/// assert_eq!(hertz.eval()?.to_vec()?, [0.0, 2.0, -4.0, -2.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[doc(alias = "fftfreq")]
pub fn frequencies<T: Float>(device: &Device, len: usize, spacing: f64) -> Expr<'static, T> {
    let index = Expr::index(device, [len]);
    let wrapped = Expr::select(
        index.clone().lt(len.div_ceil(2) as u64),
        &index,
        &index - len as u64,
    );
    (wrapped.cast::<i64>().cast::<f64>() / len as f64 / spacing).cast()
}

/// The same for [`rfft`](Expr::rfft), which has `len / 2 + 1` results.
///
/// ```
/// # use ironwarp::{fft, prelude::*};
/// let hertz = fft::real_frequencies::<f32>(&Device::best(), 4, 0.125);
/// assert_eq!(hertz.eval()?.to_vec()?, [0.0, 2.0, 4.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[doc(alias = "rfftfreq")]
pub fn real_frequencies<T: Float>(device: &Device, len: usize, spacing: f64) -> Expr<'static, T> {
    let count = if len == 0 { 0 } else { len / 2 + 1 };
    (Expr::index(device, [count]).cast::<f64>() / len as f64 / spacing).cast()
}
