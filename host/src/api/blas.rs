//! BLAS level 1, `gemv` and `gemm`, over arrays and views of any strides.
//!
//! In level 1, operands have equal shapes, of any rank. They are not broadcast. For BLAS's
//! increments, use [`step_axis`](crate::Array::step_axis) and [`flip`](crate::Array::flip).

use ironwarp_kernels::functions::{Add, Mul, MulAdd, Sub};
use ironwarp_kernels::scalar::{Stored, cast};

use crate::api::array::{Elements, check_same_shape, fast_slice_mut, fast_slices, output};
use crate::api::expr::Finish;
use crate::api::{product, reduce};
use crate::cpu::ops::dense;
use crate::dispatch::job::{Job, check_same_device};
use crate::dispatch::output::Output;
use crate::error::{during, fail};
use crate::memory::storage::Strided;
use crate::plan::Value;
use crate::sys::float_mode::in_default_mode;
use crate::{ArrayView, ArrayViewMut, AsView, AsViewMut, Element, Expr, Float, Result};

/// By its bits: a comparison would depend on the host's floating-point mode. They are hidden from
/// the compiler, which would turn this back into that comparison.
#[inline(always)]
fn is_zero<T: Float>(value: T) -> bool {
    std::hint::black_box(value.to_register()) & !T::SIGN_BIT == 0
}

fn check_pair(x: &Strided<'_>, y: &Strided<'_>) -> Result<()> {
    check_same_shape(x, y)?;
    check_same_device(x.device(), y.device())
}

/// `y = a * x + y`, rounded once. If `a` is 0, `y` is left alone, even where `x` is NaN.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let device = Device::best();
/// let x = Array::from_slice(&device, &[1.0f32, 2.0])?;
/// let mut y = Array::from_slice(&device, &[10.0, 20.0])?;
/// blas::axpy(3.0, &x, &mut y)?;
/// assert_eq!(y.to_vec()?, [13.0, 26.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[inline]
pub fn axpy<T: Float>(a: T, x: &impl AsView<T>, y: &mut impl AsViewMut<T>) -> Result<()> {
    #[inline(never)]
    fn planned<T: Float>(a: T, x: &Strided<'_>, y: Output<'_>) -> Result<()> {
        check_pair(x, &y)?;
        if is_zero(a) {
            return Ok(());
        }
        let mut job = Job::default();
        let arguments = [job.scalar(a), job.input(x), job.input(y.view())];
        let value = job.call::<MulAdd<T>>(&arguments);
        job.store(&[(value, y)])
    }

    if let Some((x, y)) = fast_slices(x, y).filter(|_| !is_zero(a)) {
        dense::update(
            x,
            y,
            #[inline(always)]
            move |x, y| T::mul_add_of(a, x, y),
        );
        return Ok(());
    }
    during("axpy", || planned(a, x.raw(), output(y)))
}

/// `y = a * x + b * y`. The sum is rounded once, with `a * x`. An operand whose factor is 0 is not
/// read, so NaN there does not spread.
pub fn axpby<T: Float>(a: T, x: &impl AsView<T>, b: T, y: &mut impl AsViewMut<T>) -> Result<()> {
    during("axpby", || {
        check_pair(x.raw(), y.raw())?;
        let (x, mut y) = (x.as_view(), y.as_view_mut());
        match (is_zero(a), is_zero(b)) {
            (true, _) => scale_or_clear(b, &mut y),
            (false, true) => y.assign(x * a),
            (false, false) => y.update(|y| x.mul_add(a, y * b)),
        }
    })
}

/// `x = a * x`. With `a` of 0, NaN and the infinities become NaN.
#[inline]
pub fn scal<T: Float>(a: T, x: &mut impl AsViewMut<T>) -> Result<()> {
    #[inline(never)]
    fn planned<T: Float>(a: T, x: Output<'_>) -> Result<()> {
        let mut job = Job::default();
        let arguments = [job.scalar(a), job.input(x.view())];
        let value = job.call::<Mul<T>>(&arguments);
        job.store(&[(value, x)])
    }

    if let Some(x) = fast_slice_mut(x) {
        dense::update_in_place(
            x,
            #[inline(always)]
            move |x| T::product_of(a, x),
        );
        return Ok(());
    }
    during("scal", || planned(a, output(x)))
}

/// `y = x`, on one device. Between devices, use [`copy_from`](crate::Array::copy_from).
pub fn copy<T: Element>(x: &impl AsView<T>, y: &mut impl AsViewMut<T>) -> Result<()> {
    during("copy", || {
        check_pair(x.raw(), y.raw())?;
        y.as_view_mut().copy_from(x)
    })
}

/// Replaces `x` and `y` with the two values that `formula` makes of them, in one pass.
fn update_both<T: Element>(
    x: &mut impl AsViewMut<T>,
    y: &mut impl AsViewMut<T>,
    formula: impl FnOnce(&mut Job<'_>, Value, Value) -> [Value; 2],
) -> Result<()> {
    let (x, y) = (output(x), output(y));
    check_pair(&x, &y)?;
    let mut job = Job::default();
    let (old_x, old_y) = (job.input(x.view()), job.input(y.view()));
    let [new_x, new_y] = formula(&mut job, old_x, old_y);
    job.store(&[(new_x, x), (new_y, y)])
}

/// Exchanges the elements of `x` and `y`.
pub fn swap<T: Element>(x: &mut impl AsViewMut<T>, y: &mut impl AsViewMut<T>) -> Result<()> {
    during("swap", || update_both(x, y, |_, x, y| [y, x]))
}

/// The plane rotation `(x, y) = (c * x + s * y, c * y - s * x)`. Each product is rounded.
pub fn rot<T: Float>(
    x: &mut impl AsViewMut<T>,
    y: &mut impl AsViewMut<T>,
    c: T,
    s: T,
) -> Result<()> {
    let rotate = |job: &mut Job<'_>, x, y| {
        let (c, s) = (job.scalar(c), job.scalar(s));
        let [cx, sy, cy, sx] =
            [[c, x], [s, y], [c, y], [s, x]].map(|pair| job.call::<Mul<T>>(&pair));
        [job.call::<Add<T>>(&[cx, sy]), job.call::<Sub<T>>(&[cy, sx])]
    };
    during("rot", || update_both(x, y, rotate))
}

/// The sum of `x * y`, added as by [`sum`](crate::Expr::sum). Products of 16-bit floats stay in `f32`.
///
/// Like NumPy's `vdot`, it gives one number for operands of any rank. **The product of two matrices**,
/// which NumPy's `dot` gives, is [`a.matmul(&b)`](Expr::matmul).
///
/// ```
/// use ironwarp::{f16, prelude::*};
///
/// let x = Array::from_slice(&Device::best(), &[300.0, -300.0].map(f16::from_f32))?;
/// let y = x.abs().eval()?;
/// assert_eq!(blas::dot(&x, &y)?, f16::ZERO);
/// assert!((&x * &y).sum()?.is_nan()); // each product is rounded to 16 bits
/// # Ok::<(), ironwarp::Error>(())
/// ```
#[doc(alias = "vdot")]
pub fn dot<T: Float>(x: &impl AsView<T>, y: &impl AsView<T>) -> Result<T> {
    during("dot", || {
        let sum = reduce::working_sum(products(x.as_view(), y.as_view())?, None);
        Ok(sum.of_all()?.unwrap_or_default())
    })
}

/// [`dot`] into an array of rank 0, without waiting.
///
/// ```
/// # use ironwarp::prelude::*;
/// let x = Array::from_slice(&Device::best(), &[3.0f32, 4.0])?;
/// let mut out = Array::zeros(x.device(), [])?;
/// blas::dot_into(&x, &x, &mut out)?;
/// assert_eq!(out.get([])?, 25.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn dot_into<T: Float>(
    x: &impl AsView<T>,
    y: &impl AsView<T>,
    out: &mut impl AsViewMut<T>,
) -> Result<()> {
    during("dot_into", || {
        let products = products(x.as_view(), y.as_view())?;
        if out.as_view().len() != 1 && x.as_view().rank() > 1 {
            let shape = out.raw().layout.shape();
            fail!(
                Shape,
                "the result is one number, but the output has shape {shape:?}; {NOT_MATMUL}"
            );
        }
        reduce::working_sum::<T>(products, None).store(None, output(out))
    })
}

const NOT_MATMUL: &str = "for a matrix product, use `a.matmul(&b)`";

/// The terms of a dot product.
#[inline]
fn products<'a, T: Float>(x: ArrayView<'a, T>, y: ArrayView<'a, T>) -> Result<Expr<'a, T::Wide>> {
    if x.rank().max(y.rank()) > 1 && x.shape() != y.shape() {
        let (x, y) = (x.shape(), y.shape());
        fail!(Shape, "the shapes {x:?} and {y:?} differ; {NOT_MATMUL}");
    }
    check_pair(x.raw(), y.raw())?;
    Ok(x.cast::<T::Wide>() * y.cast::<T::Wide>())
}

/// The Euclidean norm, in one pass, with no overflow or underflow on the way.
pub fn nrm2<T: Float>(x: &impl AsView<T>) -> Result<T> {
    during("nrm2", || {
        Ok(reduce::norm(x.as_view().expr())
            .of_all()?
            .unwrap_or_default())
    })
}

/// [`nrm2`] into an array of rank 0, without waiting.
pub fn nrm2_into<T: Float>(x: &impl AsView<T>, out: &mut impl AsViewMut<T>) -> Result<()> {
    during("nrm2_into", || {
        reduce::norm(x.as_view().expr()).store(None, output(out))
    })
}

/// The sum of the absolute values.
pub fn asum<T: Float>(x: &impl AsView<T>) -> Result<T> {
    during("asum", || x.as_view().abs().sum())
}

/// The position, from 0, of the first largest absolute value, or of the first NaN. `None` if empty.
pub fn iamax<T: Float>(x: &impl AsView<T>) -> Result<Option<usize>> {
    during("iamax", || x.as_view().abs().argmax())
}

/// `y = alpha * a x + beta * y`, for a matrix `a` of any strides. For its transpose, pass `a.t()`.
///
/// Each row is added as by [`dot`], so the bits don't depend on the layout. With `beta` of 0, `y`
/// is not read, and with `alpha` of 0, neither are `a` and `x`. A matrix with no columns gives
/// `beta * y`, where the reference BLAS returns early.
pub fn gemv<T: Float>(
    alpha: T,
    a: &impl AsView<T>,
    x: &impl AsView<T>,
    beta: T,
    y: &mut impl AsViewMut<T>,
) -> Result<()> {
    during("gemv", || {
        let (a, x, mut y) = (a.as_view(), x.as_view(), y.as_view_mut());
        if !matches!(*a.shape(), [rows, columns] if x.shape() == [columns] && y.shape() == [rows]) {
            let (a, x, y) = (a.shape(), x.shape(), y.shape());
            fail!(
                Shape,
                "a, x and y have shapes {a:?}, {x:?} and {y:?}, and not [m, n], [n] and [m]"
            );
        }
        check_same_device(a.device(), x.device())?;
        check_same_device(a.device(), y.device())?;
        if is_zero(alpha) || x.is_empty() {
            return scale_or_clear(beta, &mut y);
        }
        let factors = in_default_mode(|| [alpha, beta].map(cast::<T, T::Wide>));
        let formula: fn(Expr<'static, T::Wide>) -> Expr<'static, T> = if is_zero(beta) {
            |sum| (Expr::<T::Wide>::parameter(0) * sum).cast()
        } else {
            |sum| {
                let [alpha, beta] = [0, 1].map(Expr::<T::Wide>::parameter);
                let kept = beta * Expr::<T>::old_output().cast::<T::Wide>();
                alpha.mul_add(sum, kept).cast()
            }
        };
        let finish = |_| Finish::new(formula).with(factors);
        let products = a.cast::<T::Wide>() * x.cast::<T::Wide>();
        reduce::working_sum::<T>(products, Some(&finish)).store(Some(&[1]), output(&mut y))
    })
}

/// `c = alpha * a b + beta * c`, for matrices of any strides. For a transpose, pass `a.t()`.
///
/// `a b` is [`matmul`](Expr::matmul), batches and vectors included, and has the shape of `c`. The
/// result is `alpha.mul_add(sum, beta * c)`, which 16-bit floats compute in `f32` and round once.
/// With `beta` of 0, `c` is not read, and with `alpha` of 0, neither are `a` and `b`. An inner size of
/// 0 gives `beta * c`.
///
/// ```
/// use ironwarp::prelude::*;
///
/// let a = Array::from_slice(&Device::best(), &[1.0f32, 2.0, 3.0, 4.0])?.into_shape([2, 2])?;
/// let mut c = Array::full(a.device(), [2, 2], 2.0)?;
/// blas::gemm(1.0, &a, &a.t(), 0.5, &mut c)?;
/// assert_eq!(c.to_vec()?, [6.0, 12.0, 12.0, 26.0]);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub fn gemm<T: Float>(
    alpha: T,
    a: &impl AsView<T>,
    b: &impl AsView<T>,
    beta: T,
    c: &mut impl AsViewMut<T>,
) -> Result<()> {
    during("gemm", || {
        let (a, b, mut c) = (a.as_view(), b.as_view(), c.as_view_mut());
        let layout = product::layout_of_matmul(&a.raw().layout, &b.raw().layout)?;
        if layout.shape() != c.shape() {
            let (a, b, shape, c) = (a.shape(), b.shape(), layout.shape(), c.shape());
            fail!(
                Shape,
                "the product of shapes {a:?} and {b:?} has shape {shape:?}, but c has {c:?}"
            );
        }
        check_same_device(a.device(), b.device())?;
        check_same_device(a.device(), c.device())?;
        if is_zero(alpha) || a.is_empty() {
            return scale_or_clear(beta, &mut c);
        }
        let [one, wide_alpha, wide_beta] =
            in_default_mode(|| [T::from_f64(1.0), alpha, beta].map(cast::<T, T::Wide>));
        if is_zero(beta) && wide_alpha.to_register() == one.to_register() {
            return c.assign(a.matmul(b));
        }
        let sums = product::matmul::<T, T::Wide>(a.expr(), b.expr());
        match is_zero(beta) {
            true => c.assign((wide_alpha * sums).cast()),
            false => c.update(|c| {
                sums.mul_add(wide_alpha, wide_beta * c.cast::<T::Wide>())
                    .cast()
            }),
        }
    })
}

/// `y = beta * y`, without reading `y` if `beta` is 0.
fn scale_or_clear<T: Float>(beta: T, y: &mut ArrayViewMut<'_, T>) -> Result<()> {
    match is_zero(beta) {
        true => y.fill(T::default()),
        false => scal(beta, y),
    }
}
