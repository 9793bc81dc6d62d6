//! Fourier transforms, as stages of a formula.

mod convolve;
pub mod fft;
mod signal;
mod tables;

pub use convolve::Convolution;
use signal::{Signal, reciprocal};

use crate::api::expr::on_operands;
use crate::api::reduce::AxisSet;
use crate::error::fail;
use crate::plan::layout::Layout;
use crate::{Axes, Complex, Component, Expr, Inexact, Operand, Result, Storable};

/// Refuses a [`Keep`](crate::Keep), which would otherwise be ignored.
fn listed(axes: &dyn Axes) -> Result<&[usize]> {
    if axes.are_kept() {
        fail!(
            InvalidArgument,
            "`Keep` is only for reductions: give the axes {:?} without it",
            axes.list()
        );
    }
    Ok(axes.list())
}

/// Refuses an axis that is missing, repeated or empty.
fn checked<'a, P>(
    values: &Expr<'a, Complex<P>>,
    layout: Layout,
    axes: &[usize],
) -> Result<Signal<'a, P>>
where
    P: Component,
{
    AxisSet::new(&layout, Some(axes))?;
    if let Some(axis) = axes.iter().find(|&&axis| layout.shape()[axis] == 0) {
        fail!(
            Shape,
            "axis {axis} of shape {:?} is empty, so it has no transform",
            layout.shape()
        );
    }
    let values = values.clone();
    Ok(Signal { values, layout })
}

/// The last axis goes first.
fn along_each<'a, P: Component>(signal: Signal<'a, P>, axes: &[usize]) -> Result<Signal<'a, P>> {
    axes.iter().rev().try_fold(signal, |signal, &axis| {
        let len = signal.layout.shape()[axis];
        signal.forward(axis, len, len)
    })
}

fn points(layout: &Layout, axes: &[usize]) -> usize {
    axes.iter().map(|&axis| layout.shape()[axis]).product()
}

fn real_axis(axes: &[usize]) -> Result<(usize, &[usize])> {
    let Some((&last, others)) = axes.split_last() else {
        fail!(
            InvalidArgument,
            "a real transform needs an axis, but the list is empty"
        );
    };
    Ok((last, others))
}

fn forward<'a, P: Component>(z: Expr<'a, Complex<P>>, axes: &dyn Axes) -> Expr<'a, Complex<P>> {
    z.lazily("fft", |layout| {
        let axes = listed(axes)?;
        Ok(along_each(checked(&z, layout, axes)?, axes)?.values)
    })
}

/// With the parts exchanged on both sides, a forward transform is an inverse one.
fn inverse<'a, P: Component>(z: Expr<'a, Complex<P>>, axes: &dyn Axes) -> Expr<'a, Complex<P>> {
    z.lazily("ifft", |layout| {
        let axes = listed(axes)?;
        let sums = along_each(checked(&z, layout, axes)?.map(Expr::swapped), axes)?;
        Ok(sums
            .values
            .swapped()
            .scale(reciprocal::<P>(points(&layout, axes))))
    })
}

fn from_real<'a, P: Component>(z: Expr<'a, Complex<P>>, axes: &dyn Axes) -> Expr<'a, Complex<P>> {
    z.lazily("rfft", |layout| {
        let axes = listed(axes)?;
        let (signal, (last, others)) = (checked(&z, layout, axes)?, real_axis(axes)?);
        Ok(along_each(signal.half_spectrum(last, layout.shape()[last])?, others)?.values)
    })
}

fn to_real<'a, P: Component>(z: Expr<'a, Complex<P>>, axes: &dyn Axes, len: usize) -> Expr<'a, P> {
    z.lazily("irfft", |layout| {
        let axes = listed(axes)?;
        let (signal, (last, others)) = (checked(&z, layout, axes)?, real_axis(axes)?);
        let (shape, extent) = (layout.shape(), layout.shape()[last]);
        if len == 0 || len / 2 + 1 != extent {
            let lens = match 2 * extent - 1 {
                1 => "1".to_owned(),
                odd => format!("{} or {odd}", odd - 1),
            };
            fail!(Shape, "axis {last} of shape {shape:?} holds the frequencies of length {lens}, and not of {len}");
        }
        let total = points(&layout, others).saturating_mul(len);
        along_each(signal.map(Expr::swapped), others)?.real_signal(last, len, total)
    })
}

/// Rolls each axis by half of its extent, `direction` times.
fn shifted<'a, T: Storable>(
    x: Expr<'a, T>,
    name: &'static str,
    axes: &dyn Axes,
    direction: isize,
) -> Expr<'a, T> {
    x.lazily(name, |layout| {
        let axes = listed(axes)?;
        AxisSet::new(&layout, Some(axes))?;
        let roll = |x: Expr<'a, T>, &axis: &usize| {
            x.roll(axis, direction * (layout.shape()[axis] / 2) as isize)
        };
        Ok(axes.iter().fold(x.clone(), roll))
    })
}

macro_rules! of_signals {
    ([$($receiver:tt)*] $this:ident) => {
        /// The discrete Fourier transform along `axes`, of any length up to 2^30, with no scaling.
        ///
        /// It is lazy. The formulas before and after it run in its own loads and stores, and change no
        /// bit of it. Nor do the device, the strides or the other lines. Evaluation reports an axis that
        /// is missing, repeated or empty, or in a [`Keep`](crate::Keep).
        ///
        /// ```
        /// use ironwarp::{Complex, prelude::*};
        ///
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 0.0, 0.0])?;
        /// assert_eq!(x.fft([0]).eval()?.get([1])?, Complex::new(1.0, -2.0));
        /// assert_eq!(x.fft([0]).ifft([0]).re().eval()?.to_vec()?, x.to_vec()?);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "fft2", alias = "fftn")]
        pub fn fft($($receiver)*, axes: impl Axes) -> Expr<'a, Complex<T::Part>> {
            forward($this.cast(), &axes)
        }

        /// The inverse of [`fft`](Self::fft). It is divided by the number of points, as in NumPy.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(4.0f32, 0.0), Complex::new(2.0, 0.0)])?;
        /// assert_eq!(z.ifft(0).re().eval()?.to_vec()?, [3.0, 1.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "ifft2", alias = "ifftn")]
        pub fn ifft($($receiver)*, axes: impl Axes) -> Expr<'a, Complex<T::Part>> {
            inverse($this.cast(), &axes)
        }

        /// The convolution along the last axes. Earlier ones are batches, and broadcast.
        ///
        /// If the shorter operand has at most 32 points, this is a direct sum that joins the pass around
        /// it. Otherwise it goes through transforms, where a NaN or an infinity spoils a whole block.
        ///
        /// ```
        /// use ironwarp::{Convolution, prelude::*};
        ///
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 3.0])?;
        /// let taps = Array::from_slice(x.device(), &[1.0, -1.0])?;
        /// assert_eq!(x.convolve(&taps, Convolution::Full).eval()?.to_vec()?, [1.0, 1.0, 1.0, -3.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "fftconvolve", alias = "oaconvolve")]
        pub fn convolve($($receiver)*, other: impl Operand<'a, T>, mode: Convolution) -> Expr<'a, T> {
            let x = $this.into_formula();
            x.lazily("convolve", |_| convolve::convolve([x.clone(), other.into_formula()], mode, false))
        }

        /// [`convolve`](Self::convolve) with `other` reversed and conjugated, as NumPy's `correlate`.
        ///
        /// ```
        /// # use ironwarp::{Convolution, prelude::*};
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 3.0])?;
        /// let taps = Array::from_slice(x.device(), &[1.0, -1.0])?;
        /// assert_eq!(x.correlate(&taps, Convolution::Valid).eval()?.to_vec()?, [-1.0, -1.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub fn correlate($($receiver)*, other: impl Operand<'a, T>, mode: Convolution) -> Expr<'a, T> {
            let x = $this.into_formula();
            x.lazily("correlate", |_| convolve::convolve([x.clone(), other.into_formula()], mode, true))
        }
    };
}
on_operands!(impl[T: Inexact<Part: Component>] T, of_signals);

macro_rules! of_reals {
    ([$($receiver:tt)*] $this:ident) => {
        /// [`fft`](Self::fft) without the negative frequencies of the last listed axis, which mirror the
        /// others. Of its `n` points, `n / 2 + 1` results are left.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[1.0f32, 0.0, -1.0, 0.0])?;
        /// assert_eq!(x.rfft([0]).norm_sqr().eval()?.to_vec()?, [0.0, 4.0, 0.0]);
        /// assert_eq!(x.rfft([0]).irfft([0], 4).eval()?.to_vec()?, x.to_vec()?);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "rfft2", alias = "rfftn")]
        pub fn rfft($($receiver)*, axes: impl Axes) -> Expr<'a, Complex<P>> {
            from_real($this.cast(), &axes)
        }
    };
}
on_operands!(impl[P: Component] P, of_reals);

macro_rules! of_spectra {
    ([$($receiver:tt)*] $this:ident) => {
        /// The inverse of [`rfft`](Expr::rfft), with `len` points along the last listed axis. That axis
        /// must have `len / 2 + 1` now.
        ///
        /// As in NumPy, it ignores the imaginary parts there of frequency 0, and of the highest if `len` is even.
        ///
        /// ```
        /// # use ironwarp::{Complex, prelude::*};
        /// let z = Array::from_slice(&Device::best(), &[Complex::new(4.0f32, 0.0), Complex::new(2.0, 0.0)])?;
        /// assert_eq!(z.irfft(0, 2).eval()?.to_vec()?, [3.0, 1.0]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "irfft2", alias = "irfftn")]
        pub fn irfft($($receiver)*, axes: impl Axes, len: usize) -> Expr<'a, P> {
            to_real($this.into_formula(), &axes, len)
        }
    };
}
on_operands!(impl[P: Component] Complex<P>, of_spectra);

macro_rules! of_all {
    ([$($receiver:tt)*] $this:ident) => {
        /// With frequency 0 moved to the middle of each of `axes`.
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[0, 1, 2, -2, -1])?;
        /// assert_eq!(x.fft_shift([0]).eval()?.to_vec()?, [-2, -1, 0, 1, 2]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "fftshift")]
        pub fn fft_shift($($receiver)*, axes: impl Axes) -> Expr<'a, T> {
            shifted($this.into_formula(), "fft_shift", &axes, 1)
        }

        /// The inverse of [`fft_shift`](Self::fft_shift).
        ///
        /// ```
        /// # use ironwarp::prelude::*;
        /// let x = Array::from_slice(&Device::best(), &[-2, -1, 0, 1, 2])?;
        /// assert_eq!(x.ifft_shift([0]).eval()?.to_vec()?, [0, 1, 2, -2, -1]);
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        #[doc(alias = "ifftshift")]
        pub fn ifft_shift($($receiver)*, axes: impl Axes) -> Expr<'a, T> {
            shifted($this.into_formula(), "ifft_shift", &axes, -1)
        }
    };
}
on_operands!(impl[T: Storable] T, of_all);
