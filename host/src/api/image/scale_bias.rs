//! `x * scale + bias` for every sample.

use ironwarp_kernels::functions::{MulAdd, SaturatingCast};
use ironwarp_kernels::scalar::cast;

use super::arguments::image_output;
use super::{AsImageMut, Pixel, check_image, form_of, on_images, on_mutable_images, working};
use crate::api::array::Elements;
use crate::cpu::ops::dense;
use crate::dispatch::job::Job;
use crate::dispatch::output::Output;
use crate::error::during;
use crate::memory::storage::Strided;
use crate::sys::float_mode::in_default_mode;
use crate::{Float, Result};

macro_rules! reading {
    ($receiver:tt $this:ident) => {
        /// Writes `x * scale + bias` of each sample to `out`, which has the same size and channels.
        ///
        /// It rounds once, in `f32` unless either type is `f64`. On the way to an integer type it
        /// then rounds half to even and clamps, and NaN gives 0.
        #[inline]
        pub fn scale_bias_into<U: Pixel>(
            &self,
            out: &mut impl AsImageMut<U>,
            scale: f64,
            bias: f64,
        ) -> Result<()> {
            during("scale_bias_into", || {
                let (input, out) = (self.pixels.raw(), image_output(out));
                // SAFETY: the images hold `T` and `U`, and their borrows keep them apart.
                unsafe { scale_bias::<T, U>(Some(input), out, scale, bias) }
            })
        }
    };
}
on_images!(reading);

macro_rules! writing {
    () => {
        /// [`scale_bias_into`](Self::scale_bias_into), in place.
        #[inline]
        pub fn scale_bias(&mut self, scale: f64, bias: f64) -> Result<()> {
            // SAFETY: the image holds `T`.
            during("scale_bias", || unsafe {
                scale_bias::<T, T>(None, image_output(self), scale, bias)
            })
        }
    };
}
on_mutable_images!(writing);

/// With no `input`, works in place.
///
/// # Safety
/// The views hold `T` and `U`, which are one type if in place. An `input` is apart from `out`.
#[inline(always)]
unsafe fn scale_bias<T: Pixel, U: Pixel>(
    input: Option<&Strided<'_>>,
    out: Output<'_>,
    scale: f64,
    bias: f64,
) -> Result<()> {
    working!(W for T, U => {
        // SAFETY: this function requires views of `T` and `U` that are apart.
        unsafe { working_in::<T, W, U>(input, out, scale, bias) }
    })
}

/// # Safety
/// As for [`scale_bias`].
#[inline(always)]
unsafe fn working_in<T: Pixel, W: Float, U: Pixel>(
    input: Option<&Strided<'_>>,
    out: Output<'_>,
    scale: f64,
    bias: f64,
) -> Result<()> {
    #[inline(always)]
    fn sample<T: Pixel, W: Float, U: Pixel>(x: T, scale: f64, bias: f64) -> U {
        // Here, where the floating-point mode is ours. The compiler takes it out of the loop.
        let (scale, bias) = (cast(scale), cast(bias));
        U::from_exact_clamped(W::mul_add_of(cast(x), scale, bias).to_exact())
    }

    // SAFETY: the views hold `T` and `U` and are apart, and an `Output` may be written.
    unsafe {
        if let Some(input) = input {
            if let Some((input, out)) = input.as_slice_with::<T, U>(out.view()) {
                dense::update(
                    input,
                    out,
                    #[inline(always)]
                    move |x, _| sample::<T, W, U>(x, scale, bias),
                );
                return Ok(());
            }
        } else if let Some(out) = out.as_mut_slice::<U>() {
            dense::update_in_place(
                out,
                #[inline(always)]
                move |x| sample::<U, W, U>(x, scale, bias),
            );
            return Ok(());
        }
        planned::<T, W, U>(input.unwrap_or(out.view()), out, scale, bias)
    }
}

#[inline(never)]
fn planned<T: Pixel, W: Float, U: Pixel>(
    input: &Strided<'_>,
    out: Output<'_>,
    scale: f64,
    bias: f64,
) -> Result<()> {
    check_image("output", &out, form_of(input.layout.shape()))?;
    let (scale, bias) = in_default_mode(|| (W::from_f64(scale), W::from_f64(bias)));
    let mut job = Job::default();
    let input = job.input(input);
    let arguments = [job.cast::<T, W>(input), job.scalar(scale), job.scalar(bias)];
    let mut value = job.call::<MulAdd<W>>(&arguments);
    if U::DTYPE != W::DTYPE {
        value = job.call::<SaturatingCast<W, U>>(&[value]);
    }
    job.store(&[(value, out)])
}
