//! Fourier transforms and convolutions.

use std::mem::MaybeUninit;

use strum::FromRepr;

use super::{Expr, Formula};
use crate::boundary::{Result, Status, constant, create, given};
use crate::element::for_type;
use crate::reduce::listed_axes;

/// Something that is done along some axes, with the meaning and the scaling that it has in NumPy.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Transform {
    /// Of f32, f64 or complex numbers, as is IFFT.
    Fft = 1,
    /// The inverse, which is divided by the number of points.
    Ifft = 2,
    /// Of f32 or f64. Of the n points of the last listed axis, n / 2 + 1 frequencies are left.
    Rfft = 3,
    /// Of any type. It moves frequency 0 to the middle.
    FftShift = 4,
    /// It moves that back.
    IfftShift = 5,
}

/// How much of a convolution of n points with m or fewer is kept.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Convolution {
    /// All n + m - 1 points.
    Full = 1,
    /// The n in the middle.
    Same = 2,
    /// The n - m + 1 at which the two overlap wholly.
    Valid = 3,
}

/// # Safety
/// As for [`listed_axes`].
unsafe fn axes_of(a: &Expr, count: usize, axes: *const usize) -> Result<Vec<usize>> {
    // SAFETY: the two functions have the same requirement.
    match unsafe { listed_axes(count, axes)? } {
        Some(axes) => Ok(axes),
        None => Ok(
            (0..for_type!(any, a.element_type(), T => a.typed::<T>("a")?.shape()?).len()).collect(),
        ),
    }
}

/// Applies an iw_transform along `axes`, which are checked at evaluation. `axis_count` may be
/// IW_ALL_AXES. The elementwise formulas before and after a transform run in its own pass.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_transform(
    transform: i32,
    a: Option<&Expr>,
    axis_count: usize,
    axes: *const usize,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_transform", out, || {
        let (transform, a) = (
            constant("iw_transform", transform, Transform::from_repr)?,
            given("a", a)?,
        );
        // SAFETY: the header requires `axes` to lead to `axis_count` values, or be null.
        let axes = unsafe { axes_of(a, axis_count, axes)? };
        macro_rules! apply {
            ([$($class:tt)*] $method:ident) => {
                for_type!($($class)*, a.element_type(), T => Formula::new(a.typed::<T>("a")?.$method(axes)))
            };
        }
        let formula = match transform {
            Transform::Fft => apply!([signal, "a"] fft),
            Transform::Ifft => apply!([signal, "a"] ifft),
            Transform::Rfft => apply!([component, "a"] rfft),
            Transform::FftShift => apply!([any] fft_shift),
            Transform::IfftShift => apply!([any] ifft_shift),
        };
        Ok(Expr::of_factors(formula, &[a]))
    })
}

/// The inverse of IW_TRANSFORM_RFFT, with `len` points along the last listed axis. That axis must
/// have len / 2 + 1 now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_expr_irfft(
    a: Option<&Expr>,
    axis_count: usize,
    axes: *const usize,
    len: usize,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_irfft", out, || {
        let a = given("a", a)?;
        // SAFETY: the header requires `axes` to lead to `axis_count` values, or be null.
        let axes = unsafe { axes_of(a, axis_count, axes)? };
        let formula = for_type!(complex, "a", a.element_type(), T => {
            Formula::new(a.typed::<T>("a")?.irfft(axes, len))
        });
        Ok(Expr::of_factors(formula, &[a]))
    })
}

/// The convolution along the last axes, by an iw_convolution. Earlier axes broadcast. The two have one
/// type: f32, f64 or a complex one.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_convolve(
    convolution: i32,
    a: Option<&Expr>,
    b: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_convolve", out, || {
        convolve(convolution, a, b, false)
    })
}

/// As iw_expr_convolve, with `b` reversed and conjugated.
#[unsafe(no_mangle)]
pub extern "C" fn iw_expr_correlate(
    convolution: i32,
    a: Option<&Expr>,
    b: Option<&Expr>,
    out: Option<&mut MaybeUninit<*mut Expr>>,
) -> Status {
    create("iw_expr_correlate", out, || {
        convolve(convolution, a, b, true)
    })
}

fn convolve(
    convolution: i32,
    a: Option<&Expr>,
    b: Option<&Expr>,
    correlates: bool,
) -> Result<Expr> {
    let mode = match constant("iw_convolution", convolution, Convolution::from_repr)? {
        Convolution::Full => ironwarp::Convolution::Full,
        Convolution::Same => ironwarp::Convolution::Same,
        Convolution::Valid => ironwarp::Convolution::Valid,
    };
    let (a, b) = (given("a", a)?, given("b", b)?);
    let formula = for_type!(signal, "a", a.element_type(), T => {
        let (a, b) = (a.typed::<T>("a")?, b.typed::<T>("b")?);
        Formula::new(if correlates { a.correlate(b, mode) } else { a.convolve(b, mode) })
    });
    Ok(Expr::of_factors(formula, &[a, b]))
}
