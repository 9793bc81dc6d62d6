//! Solves and factorisations.

mod batches;
mod faults;
#[cfg(feature = "faer")]
mod second_opinion;
mod solves;
mod spectra;
mod units;

use ironwarp::linalg::{self, Field};
use ironwarp::prelude::*;
use ironwarp::{Complex, Component, Result};
use test_support::linalg::Dense;

/// A vector becomes a column.
fn dense<T: Field>(a: ArrayView<'_, T>) -> Dense {
    let wide = a.cast::<Complex<f64>>().eval().unwrap().to_vec().unwrap();
    let rows = a.shape().first().copied().unwrap_or(1);
    Dense::of(rows, a.shape().get(1).copied().unwrap_or(1), wide)
}

/// Rounded to `T`, which takes the real parts if it is real.
fn upload<T: Field>(device: &Device, a: &Dense) -> Array<T> {
    let wide = Array::from_slice(&Device::cpu(), &a.elements).unwrap();
    let own = match size_of::<T>() == size_of::<T::Part>() {
        true => wide.re().cast::<T>().eval(),
        false => wide.cast::<T>().eval(),
    };
    own.unwrap()
        .to_device(device)
        .unwrap()
        .into_shape([a.rows, a.columns])
        .unwrap()
}

fn random<T: Field>(device: &Device, shape: &[usize], seed: u64) -> Array<T> {
    let (columns, rest) = shape.split_last().unwrap();
    upload(
        device,
        &Dense::random(rest.iter().product(), *columns, seed),
    )
    .into_shape(shape)
    .unwrap()
}

fn matrix(device: &Device, rows: usize, values: &[f64]) -> Array<f64> {
    Array::from_slice(device, values)
        .unwrap()
        .into_shape([rows, values.len() / rows])
        .unwrap()
}

fn epsilon<T: Field>() -> f64 {
    if size_of::<T::Part>() == 4 {
        f32::EPSILON.into()
    } else {
        f64::EPSILON
    }
}

fn bits<T: Field>(x: &Array<T>) -> Vec<[u64; 2]> {
    let wide = x
        .to_device(&Device::cpu())
        .unwrap()
        .cast::<Complex<f64>>()
        .eval()
        .unwrap();
    wide.to_vec()
        .unwrap()
        .iter()
        .map(|z| [z.re.to_bits(), z.im.to_bits()])
        .collect()
}

/// Every result of the calls that take complex matrices, for a square `a` and its right-hand sides.
fn solves<T: Field>(a: ArrayView<'_, T>, b: ArrayView<'_, T>) -> Result<Vec<Array<T>>> {
    let (len, factors) = (a.shape()[a.rank() - 1], linalg::lu(&a)?);
    let shift = Array::<T::Part>::eye(a.device(), [len; 2])? * T::Part::from_f64(len as f64 + 1.0);
    let dominant = (a + shift.cast::<T>()).eval()?;
    let lower = linalg::cholesky(&dominant)?;
    Ok(vec![
        linalg::solve(&a, &b)?,
        factors.lower()?,
        factors.upper()?,
        linalg::inv(&a)?,
        linalg::det(&a)?,
        linalg::ln_det(&a)?.0,
        linalg::solve_triangular(&dominant, &b, linalg::Triangle::Upper)?,
        linalg::cholesky_solve(&lower, &b)?,
        lower,
    ])
}

/// The same for the real ones, of any shape.
fn decompositions<P: Component>(a: ArrayView<'_, P>, b: ArrayView<'_, P>) -> Result<Vec<Array<P>>> {
    let ((q, r), (u, values, vt)) = (linalg::qr(&a)?, linalg::svd(&a)?);
    let mut all = vec![q, r, u, values, vt, linalg::lstsq(&a, &b)?];
    if a.shape()[a.rank() - 2] == a.shape()[a.rank() - 1] {
        all.extend(<[_; 2]>::from(linalg::eigh(&a)?));
    }
    Ok(all)
}
