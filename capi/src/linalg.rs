//! Solves and factorisations.

use std::mem::MaybeUninit;

use ironwarp::linalg;
use strum::FromRepr;

use crate::array::{Array, Output};
use crate::boundary::{Result, Status, constant, given, guard};
use crate::element::for_type;

/// The part of a matrix that iw_linalg_solve_triangular reads.
#[repr(C)]
#[derive(Clone, Copy, FromRepr)]
pub enum Triangle {
    /// The diagonal, and what is below it.
    Lower = 1,
    /// The diagonal, and what is above it.
    Upper = 2,
    /// What is below the diagonal, which counts as ones.
    UnitLower = 3,
    /// What is above the diagonal, which counts as ones.
    UnitUpper = 4,
}

impl Triangle {
    fn parse(code: i32) -> Result<linalg::Triangle> {
        Ok(match constant("iw_triangle", code, Self::from_repr)? {
            Self::Lower => linalg::Triangle::Lower,
            Self::Upper => linalg::Triangle::Upper,
            Self::UnitLower => linalg::Triangle::UnitLower,
            Self::UnitUpper => linalg::Triangle::UnitUpper,
        })
    }
}

/// Checks the arguments, calls the form of `$name` that `$status` asks for, and hands out its results.
macro_rules! call {
    ($class:ident $name:ident($a:ident $(, $b:ident)? $(; $option:ident)?), $status:ident => $($out:ident),*) => {{
        let $a = given(stringify!($a), $a)?;
        $(let $b = given(stringify!($b), $b)?;)?
        let places = [$(given(stringify!($out), $out)?),*];
        let inputs = [(stringify!($a), $a) $(, (stringify!($b), $b))?];
        let status = $status.map(|status| Output::new("status", Some(status), inputs)).transpose()?;
        let results = for_type!($class, stringify!($a), $a.element_type(), T => {
            let $a = $a.view::<T>(stringify!($a))?;
            $(let $b = $b.view::<T>(stringify!($b))?;)?
            #[allow(unused_parens, reason = "one result is no tuple")]
            let ($($out),*) = match status {
                None => linalg::$name(&$a $(, &$b)? $(, $option)?),
                Some(status) => linalg::queued::$name(&$a $(, &$b)? $(, $option)?, &mut status.view()?),
            }?;
            [$(Array::owning($out)?),*]
        });
        for (place, result) in places.into_iter().zip(results) {
            place.write(Box::into_raw(Box::new(result)));
        }
        Ok(())
    }};
}

/// The x for which a x = b. `b` is one vector, or has the shape [.., n, k]. Batches broadcast.
///
/// The iw_linalg functions work on the last two axes, and give new arrays. They take f32 and f64, and up
/// to iw_linalg_log_det, complex numbers too. If `status` is null they wait, and a bad matrix is
/// IW_ERROR_NUMERICAL. Otherwise it is an i32 array of the shape of the first argument's batch. Each
/// matrix gets 0 there, or -1 if it is not finite, or 1 more than the position of its bad pivot. Where
/// there are no pivots, 1 says that the iteration did not converge.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_solve(
    a: Option<&Array>,
    b: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_solve",
        || call!(signal solve(a, b), status => out),
    )
}

/// As iw_linalg_solve, with one iw_triangle of `a`. The rest is not read.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_solve_triangular(
    a: Option<&Array>,
    b: Option<&Array>,
    triangle: i32,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_linalg_solve_triangular", || {
        let triangle = Triangle::parse(triangle)?;
        call!(signal solve_triangular(a, b; triangle), status => out)
    })
}

/// The lower triangle that, times its conjugate transpose, gives `a`. It reads only the lower triangle.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_cholesky(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_cholesky",
        || call!(signal cholesky(a), status => out),
    )
}

/// As iw_linalg_solve, for the matrix whose Cholesky factor is `lower`.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_cholesky_solve(
    lower: Option<&Array>,
    b: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_cholesky_solve",
        || call!(signal cholesky_solve(lower, b), status => out),
    )
}

/// The inverse.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_inv(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_linalg_inv", || call!(signal inv(a), status => out))
}

/// The determinant, which is 0 if a pivot is.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_det(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_linalg_det", || call!(signal det(a), status => out))
}

/// The determinant's sign, and the real logarithm of its magnitude.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_log_det(
    a: Option<&Array>,
    status: Option<&Array>,
    sign: Option<&mut MaybeUninit<*mut Array>>,
    logarithm: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_log_det",
        || call!(signal ln_det(a), status => sign, logarithm),
    )
}

/// Q, with as many columns as the shorter side, and R, whose diagonal is not negative.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_qr(
    a: Option<&Array>,
    status: Option<&Array>,
    q: Option<&mut MaybeUninit<*mut Array>>,
    r: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_linalg_qr", || call!(component qr(a), status => q, r))
}

/// The x that brings a x nearest to `b`, and of several, the shortest.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_lstsq(
    a: Option<&Array>,
    b: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_lstsq",
        || call!(component lstsq(a, b), status => out),
    )
}

/// The ascending eigenvalues of a symmetric matrix, and their vectors as columns. It reads only the lower triangle.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_eigh(
    a: Option<&Array>,
    status: Option<&Array>,
    values: Option<&mut MaybeUninit<*mut Array>>,
    vectors: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_eigh",
        || call!(component eigh(a), status => values, vectors),
    )
}

/// The values of iw_linalg_eigh alone.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_eigvalsh(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_eigvalsh",
        || call!(component eigvalsh(a), status => out),
    )
}

/// U, the descending singular values, and the transpose of V. There are as many as the shorter side.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_svd(
    a: Option<&Array>,
    status: Option<&Array>,
    u: Option<&mut MaybeUninit<*mut Array>>,
    values: Option<&mut MaybeUninit<*mut Array>>,
    vt: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_svd",
        || call!(component svd(a), status => u, values, vt),
    )
}

/// The values of iw_linalg_svd alone.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_svdvals(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard(
        "iw_linalg_svdvals",
        || call!(component svdvals(a), status => out),
    )
}

/// The pseudoinverse.
#[unsafe(no_mangle)]
pub extern "C" fn iw_linalg_pinv(
    a: Option<&Array>,
    status: Option<&Array>,
    out: Option<&mut MaybeUninit<*mut Array>>,
) -> Status {
    guard("iw_linalg_pinv", || call!(component pinv(a), status => out))
}
