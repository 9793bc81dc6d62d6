//! BLAS level 1, `gemv` and `gemm`.

use std::ffi::c_int;
use std::mem::MaybeUninit;

use ironwarp::{ArrayView, ArrayViewMut, Device, Float, blas};

use crate::array::{Array, Output, check_apart};
use crate::boundary::{Result, Status, answer, check_list, given, guard};
use crate::element::for_type;
use crate::overlap::Footprint;

/// y = a * x + y over `n` floats in host memory, rounded once. It is done on return.
///
/// It runs on the CPU or through a GPU, as iw_device_auto decides, with the same bits. x and y must
/// not overlap. If `a` is 0, y is left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_saxpy(n: usize, a: f32, x: *const f32, y: *mut f32) -> c_int {
    // SAFETY: the header requires `n` values at each of `x` and `y`.
    guard("iw_saxpy", || unsafe { host_axpy(n, a, x, y) })
}

/// As iw_saxpy, for doubles.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn iw_daxpy(n: usize, a: f64, x: *const f64, y: *mut f64) -> c_int {
    // SAFETY: the header requires `n` values at each of `x` and `y`.
    guard("iw_daxpy", || unsafe { host_axpy(n, a, x, y) })
}

/// # Safety
/// `x` and `y` are null, or lead to `n` values.
unsafe fn host_axpy<T: Float>(n: usize, a: T, x: *const T, y: *mut T) -> Result {
    check_list("x", x, n)?;
    check_list("y", y, n)?;
    let shape = [n];
    let footprint = |first: *const T| Footprint {
        first: first.addr(),
        element_bytes: size_of::<T>(),
        shape: &shape,
        strides: &[1],
    };
    check_apart(("y", footprint(y)), ("x", footprint(x)))?;
    let device = Device::auto();
    // SAFETY: this function requires `n` values at each, and they were just found to be apart.
    let (x, mut y) = unsafe {
        (
            ArrayView::from_raw_parts(&device, x, shape, [1])?,
            ArrayViewMut::from_raw_parts(&device, y, shape, [1])?,
        )
    };
    Ok(blas::axpy(a, &x, &mut y)?)
}

/// y = a * x + y, rounded once. If `a` is 0, y is left alone.
///
/// The iw_blas functions take float arrays of one shape and type, with any strides, and round their
/// scalars to that type. An output overlaps no other operand. To copy, use iw_array_copy.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_axpy(a: f64, x: Option<&Array>, y: Option<&Array>) -> Status {
    guard("iw_blas_axpy", || {
        let x = given("x", x)?;
        let y = Output::new("y", y, [("x", x)])?;
        for_type!(float, "x", x.element_type(), T => {
            Ok(blas::axpy(rounded::<T>(a), &x.view("x")?, &mut y.view()?)?)
        })
    })
}

/// y = a * x + b * y. An operand whose factor is 0 is not read.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_axpby(a: f64, x: Option<&Array>, b: f64, y: Option<&Array>) -> Status {
    guard("iw_blas_axpby", || {
        let x = given("x", x)?;
        let y = Output::new("y", y, [("x", x)])?;
        for_type!(float, "x", x.element_type(), T => {
            Ok(blas::axpby(rounded::<T>(a), &x.view("x")?, rounded(b), &mut y.view()?)?)
        })
    })
}

/// x = a * x.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_scal(a: f64, x: Option<&Array>) -> Status {
    guard("iw_blas_scal", || {
        let x = Output::new("x", x, [])?;
        for_type!(float, "x", x.element_type(), T => Ok(blas::scal(rounded::<T>(a), &mut x.view()?)?))
    })
}

/// Exchanges the elements of x and y, of any type.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_swap(x: Option<&Array>, y: Option<&Array>) -> Status {
    guard("iw_blas_swap", || {
        let (x, y) = two_outputs(x, y)?;
        for_type!(real, "x", x.element_type(), T => Ok(blas::swap(&mut x.view::<T>()?, &mut y.view()?)?))
    })
}

/// (x, y) = (c * x + s * y, c * y - s * x).
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_rot(x: Option<&Array>, y: Option<&Array>, c: f64, s: f64) -> Status {
    guard("iw_blas_rot", || {
        let (x, y) = two_outputs(x, y)?;
        for_type!(float, "x", x.element_type(), T => {
            Ok(blas::rot(&mut x.view::<T>()?, &mut y.view()?, rounded(c), rounded(s))?)
        })
    })
}

/// The sum of x * y, rounded to their type. It waits for the result, as the next three do.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_dot(
    x: Option<&Array>,
    y: Option<&Array>,
    out: Option<&mut MaybeUninit<f64>>,
) -> Status {
    answer("iw_blas_dot", out, || {
        let (x, y) = (given("x", x)?, given("y", y)?);
        for_type!(float, "x", x.element_type(), T => {
            Ok(Float::to_f64(blas::dot(&x.view::<T>("x")?, &y.view("y")?)?))
        })
    })
}

/// The Euclidean norm, with no overflow or underflow on the way.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_nrm2(x: Option<&Array>, out: Option<&mut MaybeUninit<f64>>) -> Status {
    answer("iw_blas_nrm2", out, || {
        let x = given("x", x)?;
        for_type!(float, "x", x.element_type(), T => Ok(Float::to_f64(blas::nrm2(&x.view::<T>("x")?)?)))
    })
}

/// The sum of the absolute values.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_asum(x: Option<&Array>, out: Option<&mut MaybeUninit<f64>>) -> Status {
    answer("iw_blas_asum", out, || {
        let x = given("x", x)?;
        for_type!(float, "x", x.element_type(), T => Ok(Float::to_f64(blas::asum(&x.view::<T>("x")?)?)))
    })
}

/// The position, from 0, of the first largest absolute value or the first NaN. -1 if x is empty.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_iamax(x: Option<&Array>, out: Option<&mut MaybeUninit<isize>>) -> Status {
    answer("iw_blas_iamax", out, || {
        let x = given("x", x)?;
        let found = for_type!(float, "x", x.element_type(), T => blas::iamax(&x.view::<T>("x")?)?);
        Ok(found.map_or(-1, usize::cast_signed))
    })
}

/// y = alpha * a x + beta * y, for shapes `[m, n]`, `[n]` and `[m]`. If `beta` is 0, y is not read.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_gemv(
    alpha: f64,
    a: Option<&Array>,
    x: Option<&Array>,
    beta: f64,
    y: Option<&Array>,
) -> Status {
    guard("iw_blas_gemv", || {
        let (a, x) = (given("a", a)?, given("x", x)?);
        let y = Output::new("y", y, [("a", a), ("x", x)])?;
        for_type!(float, "a", a.element_type(), T => {
            let (a, x) = (a.view::<T>("a")?, x.view("x")?);
            Ok(blas::gemv(rounded(alpha), &a, &x, rounded(beta), &mut y.view()?)?)
        })
    })
}

/// c = alpha * a b + beta * c, for shapes `[m, k]`, `[k, n]` and `[m, n]`. If `beta` is 0, c is not
/// read. For a transposed factor, pass a view from iw_array_permute.
#[unsafe(no_mangle)]
pub extern "C" fn iw_blas_gemm(
    alpha: f64,
    a: Option<&Array>,
    b: Option<&Array>,
    beta: f64,
    c: Option<&Array>,
) -> Status {
    guard("iw_blas_gemm", || {
        let (a, b) = (given("a", a)?, given("b", b)?);
        let c = Output::new("c", c, [("a", a), ("b", b)])?;
        for_type!(float, "a", a.element_type(), T => {
            let (a, b) = (a.view::<T>("a")?, b.view("b")?);
            Ok(blas::gemm(rounded(alpha), &a, &b, rounded(beta), &mut c.view()?)?)
        })
    })
}

/// Not `T::from_f64`, which for the 16-bit types is the half crate's, and may round twice.
fn rounded<T: Float>(value: f64) -> T {
    Float::from_f64(value)
}

fn two_outputs<'a>(x: Option<&'a Array>, y: Option<&'a Array>) -> Result<(Output<'a>, Output<'a>)> {
    let first = Output::new("x", x, [])?;
    Ok((first, Output::new("y", y, x.map(|x| ("x", x)))?))
}
