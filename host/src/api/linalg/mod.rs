//! Solves and factorisations, of the last two axes of any batch.
//!
//! A matrix has the same bits on every device, alone or in a batch. These calls wait to see whether a matrix
//! has a *fault*, and then return [`ErrorKind::Numerical`](crate::ErrorKind::Numerical) with its place in the
//! batch. An element that is not finite is always one. Those in [`queued`] leave a status on the device instead.
//! The manual's page on linear algebra has the methods and their limits.
//!
//! ```
//! # use ironwarp::{ErrorKind, linalg, prelude::*};
//! let a = Array::from_slice(&Device::best(), &[2.0, 4.0])?.into_shape([2, 1, 1])?; // two matrices
//! assert_eq!(linalg::inv(&a)?.to_vec()?, [0.5, 0.25]);
//! assert_eq!(linalg::inv(&(&a - 2.0).eval()?).unwrap_err().kind(), ErrorKind::Numerical);
//! # Ok::<(), ironwarp::Error>(())
//! ```

mod band;
mod batch;
mod cholesky;
mod eigh;
mod formulas;
mod lu;
mod qr;
mod report;
mod steps;
mod svd;
mod triangular;
mod tridiagonal;

pub use lu::Lu;
use report::Report;
pub use triangular::Triangle;

use crate::error::during;
use crate::{Array, ArrayView, ArrayViewMut, AsView, AsViewMut, Component, Inexact, Result};

/// `f32`, `f64`, or a complex number.
///
/// ```
/// # use ironwarp::{linalg, prelude::*};
/// fn det<T: linalg::Field>(a: &Array<T>) -> ironwarp::Result<T> {
///     linalg::det(a)?.get([])
/// }
/// assert_eq!(det(&Array::<f64>::eye(&Device::best(), [2, 2])?)?, 1.0);
/// # Ok::<(), ironwarp::Error>(())
/// ```
pub trait Field: Inexact<Part: Component> {}

impl<T: Inexact<Part: Component>> Field for T {}

fn reported<T: Field, R>(
    name: &'static str,
    a: ArrayView<'_, T>,
    status: Option<ArrayViewMut<'_, i32>>,
    work: impl FnOnce(&mut Report<'_>) -> Result<R>,
) -> Result<R> {
    during(name, || {
        let mut report = Report::new(a, status)?;
        let result = work(&mut report)?;
        report.finish().map(|()| result)
    })
}

/// Declares each call once, in the form that waits and the form that does not. The braces hold the middle of the
/// second one's example.
macro_rules! calls {
    ($(
        $(#[$doc:meta])*
        fn $name:ident<T: $class:ident>($a:ident $(, $b:ident)? $(; $option:ident: $kind:ty)?) -> $result:ty = $work:path,
        queued { $($example:literal)* }
    )*) => {
        $(
            $(#[$doc])*
            pub fn $name<T: $class>($a: &impl AsView<T> $(, $b: &impl AsView<T>)? $(, $option: $kind)?) -> Result<$result> {
                reported(stringify!($name), $a.as_view(), None, |report| {
                    $work($a.as_view(), $($b.as_view(),)? $($option,)? report)
                })
            }
        )*

        /// The same calls, which never wait. So one bad matrix does not lose the batch, and a
        /// [`Graph`](crate::Graph) can capture them.
        ///
        /// `status` has the shape of the first argument's batch. The results of a matrix mean something only
        /// if its status is 0.
        ///
        /// | Status | Meaning |
        /// |---|---|
        /// | -1 | An element is not finite, or overflows during an elimination |
        /// | n, above 0 | Pivot n - 1 is zero, or in `cholesky`, not above zero. Where there are no pivots, 1 says that the iteration did not converge |
        ///
        /// ```
        /// # use ironwarp::{linalg, prelude::*};
        /// let a = Array::from_slice(&Device::best(), &[4.0, -1.0, f32::NAN])?.into_shape([3, 1, 1])?;
        /// let mut status = Array::zeros(a.device(), [3])?;
        /// let lower = linalg::queued::cholesky(&a, &mut status)?;
        /// assert_eq!((lower.get([0, 0, 0])?, status.to_vec()?), (2.0, vec![0, 1, -1]));
        /// # Ok::<(), ironwarp::Error>(())
        /// ```
        pub mod queued {
            use super::*;

            $(
                #[doc = concat!("[`linalg::", stringify!($name), "`](super::", stringify!($name), "()), with a status for each matrix.")]
                ///
                /// ```
                /// # use ironwarp::{linalg, prelude::*};
                /// let a = Array::from_slice(&Device::best(), &[4.0, f64::NAN])?.into_shape([2, 1, 1])?; // two matrices
                /// let mut status = Array::zeros(a.device(), [2])?;
                $(#[doc = $example])*
                /// assert_eq!(status.to_vec()?, [0, -1]);
                /// # Ok::<(), ironwarp::Error>(())
                /// ```
                pub fn $name<T: $class>(
                    $a: &impl AsView<T>,
                    $($b: &impl AsView<T>,)?
                    $($option: $kind,)?
                    status: &mut impl AsViewMut<i32>,
                ) -> Result<$result> {
                    reported(stringify!($name), $a.as_view(), Some(status.as_view_mut()), |report| {
                        $work($a.as_view(), $($b.as_view(),)? $($option,)? report)
                    })
                }
            )*
        }
    };
}

calls! {
    /// The `x` for which `a x = b`. `b` is one vector, or has the shape `[.., n, k]`. A pivot of zero is a fault.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0, 1.0, 0.0, 4.0])?.into_shape([2, 2])?;
    /// let b = Array::from_slice(a.device(), &[4.0, 8.0])?;
    /// assert_eq!(linalg::solve(&a, &b)?.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    fn solve<T: Field>(a, b) -> Array<T> = lu::solve,
    queued {
        "let b = Array::from_slice(a.device(), &[8.0])?;"
        "let x = linalg::queued::solve(&a, &b, &mut status)?;"
        "assert_eq!(x.get([0, 0])?, 2.0);"
    }

    /// [`solve`] with one triangle of `a`. The rest is not read.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0, 9.0, 1.0, 4.0])?.into_shape([2, 2])?;
    /// let b = Array::from_slice(a.device(), &[2.0, 9.0])?;
    /// let x = linalg::solve_triangular(&a, &b, linalg::Triangle::Lower)?;
    /// assert_eq!(x.to_vec()?, [1.0, 2.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "trsm")]
    fn solve_triangular<T: Field>(a, b; triangle: Triangle) -> Array<T> = triangular::solve,
    queued {
        "let b = Array::from_slice(a.device(), &[8.0])?;"
        "let x = linalg::queued::solve_triangular(&a, &b, linalg::Triangle::Lower, &mut status)?;"
        "assert_eq!(x.get([0, 0])?, 2.0);"
    }

    /// The factors of Gaussian elimination, for many solves. A pivot of zero is a fault.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[0.0, 2.0, 4.0, 1.0])?.into_shape([2, 2])?;
    /// let b = Array::from_slice(a.device(), &[2.0, 5.0])?;
    /// let factors = linalg::lu(&a)?;
    /// assert_eq!(factors.order()?.to_vec()?, [1, 0]);
    /// assert_eq!(factors.solve(&b)?.to_vec()?, [1.0, 1.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "lu_factor", alias = "getrf")]
    fn lu<T: Field>(a) -> Lu<T> = lu::factor,
    queued {
        "let factors = linalg::queued::lu(&a, &mut status)?;"
        "assert_eq!(factors.upper()?.get([0, 0, 0])?, 4.0);"
    }

    /// The lower triangle L for which `a = L Lᴴ`. It reads only the lower triangle of `a`. A matrix that is not
    /// positive definite is a fault.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[4.0, 2.0, 2.0, 10.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::cholesky(&a)?.to_vec()?, [2.0, 0.0, 1.0, 3.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "potrf")]
    fn cholesky<T: Field>(a) -> Array<T> = cholesky::factor,
    queued {
        "let lower = linalg::queued::cholesky(&a, &mut status)?;"
        "assert_eq!(lower.get([0, 0, 0])?, 2.0);"
    }

    /// [`solve`] for the matrix whose [`cholesky`](cholesky()) factor is `lower`.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[4.0, 2.0, 2.0, 10.0])?.into_shape([2, 2])?;
    /// let b = Array::from_slice(a.device(), &[6.0, 12.0])?;
    /// let lower = linalg::cholesky(&a)?;
    /// assert_eq!(linalg::cholesky_solve(&lower, &b)?.to_vec()?, [1.0, 1.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "cho_solve", alias = "potrs")]
    fn cholesky_solve<T: Field>(lower, b) -> Array<T> = cholesky::solve,
    queued {
        "let b = Array::from_slice(a.device(), &[8.0])?;"
        "let x = linalg::queued::cholesky_solve(&a, &b, &mut status)?;"
        "assert_eq!(x.get([0, 0])?, 0.5);"
    }

    /// The inverse. To multiply by it, [`solve`] is faster and more accurate. A pivot of zero is a fault.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0, 1.0, 0.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::inv(&a)?.to_vec()?, [0.5, -0.125, 0.0, 0.25]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "inverse")]
    fn inv<T: Field>(a) -> Array<T> = lu::inverse,
    queued {
        "let inverse = linalg::queued::inv(&a, &mut status)?;"
        "assert_eq!(inverse.get([0, 0, 0])?, 0.25);"
    }

    /// The determinant. The product of the pivots does not overflow on the way.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 3.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::det(&a)?.get([])?, -2.0);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "determinant")]
    fn det<T: Field>(a) -> Array<T> = lu::determinant,
    queued {
        "let det = linalg::queued::det(&a, &mut status)?;"
        "assert_eq!(det.get([0])?, 4.0);"
    }

    /// The determinant's sign, and the logarithm of its magnitude. A pivot of zero gives 0 and minus infinity.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[0.0, 1.0, 1.0, 0.0])?.into_shape([2, 2])?;
    /// let (sign, ln) = linalg::ln_det(&a)?;
    /// assert_eq!((sign.get([])?, ln.get([])?), (-1.0, 0.0));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "slogdet", alias = "logdet")]
    fn ln_det<T: Field>(a) -> (Array<T>, Array<T::Part>) = lu::ln_determinant,
    queued {
        "let (sign, ln) = linalg::queued::ln_det(&a, &mut status)?;"
        "assert!((sign.get([0])? * ln.get([0])?.exp() - 4.0).abs() < 1e-6);"
    }

    /// Q with orthonormal columns, as many as the shorter side, and the upper triangle R for which `a = Q R`.
    /// R's diagonal is not negative.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[3.0, 4.0])?.into_shape([2, 1])?;
    /// let (q, r) = linalg::qr(&a)?;
    /// assert_eq!((q.shape(), r.to_vec()?), (&[2, 1][..], vec![5.0]));
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "geqrf")]
    fn qr<T: Component>(a) -> (Array<T>, Array<T>) = qr::factor,
    queued {
        "let (q, r) = linalg::queued::qr(&a, &mut status)?;"
        "assert_eq!((q.get([0, 0, 0])?, r.get([0, 0, 0])?), (1.0, 4.0));"
    }

    /// The `x` that brings `a x` nearest to `b`, and of several, the shortest. The rank is that of [`matrix_rank`].
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0f64, 1.0])?.into_shape([2, 1])?;
    /// let b = Array::from_slice(a.device(), &[1.0, 3.0])?;
    /// assert!((linalg::lstsq(&a, &b)?.get([0])? - 2.0).abs() < 1e-14);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "least_squares")]
    fn lstsq<T: Component>(a, b) -> Array<T> = svd::least_squares,
    queued {
        "let b = Array::from_slice(a.device(), &[8.0])?;"
        "let x = linalg::queued::lstsq(&a, &b, &mut status)?;"
        "assert_eq!(x.get([0, 0])?, 2.0);"
    }

    /// The eigenvalues of a symmetric matrix, ascending, and their vectors as columns. It reads only the lower
    /// triangle. The largest element of each vector is positive.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[3.0, 0.0, 0.0, -1.0])?.into_shape([2, 2])?;
    /// let (values, vectors) = linalg::eigh(&a)?;
    /// assert_eq!(values.to_vec()?, [-1.0, 3.0]);
    /// assert_eq!(vectors.to_vec()?, [0.0, 1.0, 1.0, 0.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "syevd")]
    fn eigh<T: Component>(a) -> (Array<T>, Array<T>) = eigh::decompose,
    queued {
        "let (values, vectors) = linalg::queued::eigh(&a, &mut status)?;"
        "assert_eq!((values.get([0, 0])?, vectors.get([0, 0, 0])?), (4.0, 1.0));"
    }

    /// The values of [`eigh`](eigh()) alone.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0f64, 1.0, 1.0, 2.0])?.into_shape([2, 2])?;
    /// assert!((linalg::eigvalsh(&a)?.get([1])? - 3.0).abs() < 1e-14);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "eigenvalues")]
    fn eigvalsh<T: Component>(a) -> Array<T> = eigh::values,
    queued {
        "let values = linalg::queued::eigvalsh(&a, &mut status)?;"
        "assert_eq!(values.get([0, 0])?, 4.0);"
    }

    /// U, the singular values from the largest down, and Vᵀ. There are as many as the shorter side. The largest
    /// element of each row of Vᵀ is positive.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0, 0.0, 0.0, -4.0])?.into_shape([2, 2])?;
    /// let (u, values, vt) = linalg::svd(&a)?;
    /// assert_eq!(values.to_vec()?, [4.0, 2.0]);
    /// assert_eq!((&u * &values).matmul(&vt).eval()?.to_vec()?, a.to_vec()?);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "gesvd")]
    fn svd<T: Component>(a) -> (Array<T>, Array<T>, Array<T>) = svd::decompose,
    queued {
        "let (u, values, vt) = linalg::queued::svd(&a, &mut status)?;"
        "assert_eq!((u.get([0, 0, 0])?, values.get([0, 0])?, vt.get([0, 0, 0])?), (1.0, 4.0, 1.0));"
    }

    /// The values of [`svd`](svd()) alone.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[3.0, 4.0])?.into_shape([1, 2])?;
    /// assert_eq!(linalg::svdvals(&a)?.to_vec()?, [5.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    #[doc(alias = "singular_values")]
    fn svdvals<T: Component>(a) -> Array<T> = svd::values,
    queued {
        "let values = linalg::queued::svdvals(&a, &mut status)?;"
        "assert_eq!(values.get([0, 0])?, 4.0);"
    }

    /// The pseudoinverse. The rank is that of [`matrix_rank`].
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[2.0, 0.0, 0.0, 0.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::pinv(&a)?.to_vec()?, [0.5, 0.0, 0.0, 0.0]);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    fn pinv<T: Component>(a) -> Array<T> = svd::pseudoinverse,
    queued {
        "let inverse = linalg::queued::pinv(&a, &mut status)?;"
        "assert_eq!(inverse.get([0, 0, 0])?, 0.25);"
    }

    /// How many singular values are above the largest times a tolerance: the longer side times epsilon, but at
    /// most the square root of epsilon.
    ///
    /// ```
    /// # use ironwarp::{linalg, prelude::*};
    /// let a = Array::from_slice(&Device::best(), &[1.0, 2.0, 2.0, 4.0])?.into_shape([2, 2])?;
    /// assert_eq!(linalg::matrix_rank(&a)?.get([])?, 1);
    /// # Ok::<(), ironwarp::Error>(())
    /// ```
    fn matrix_rank<T: Component>(a) -> Array<u64> = svd::rank,
    queued {
        "let ranks = linalg::queued::matrix_rank(&a, &mut status)?;"
        "assert_eq!(ranks.get([0])?, 1);"
    }
}
