//! Bad matrices, and arguments that don't fit.

use ironwarp::ErrorKind::{Numerical, Shape};
use ironwarp::linalg::{Triangle, queued};
use test_support::{Outcome, assert_fails, devices};

use super::*;

fn set(a: &mut Array<f64>, index: &[usize], value: f64) -> Result<()> {
    index
        .iter()
        .try_fold(a.view_mut(), |view, &at| view.index_axis_mut(0, at))?
        .fill(value)
}

fn identities(device: &Device, batch: &[usize], len: usize) -> Result<Array<f64>> {
    Array::eye(device, [len; 2])?
        .broadcast([batch, &[len; 2]].concat())?
        .to_array()
}

#[test]
fn an_error_names_the_matrix_and_the_pivot() -> Outcome {
    for device in devices() {
        let indefinite = matrix(&device, 2, &[1.0, 3.0, 3.0, 1.0]);
        assert_fails(
            linalg::cholesky(&indefinite),
            Numerical,
            &["cholesky: the matrix is not positive definite: pivot 1 "],
        );
        for (len, pivot) in [(3, 0), (3, 2), (70, 41)] {
            let (mut a, b) = (
                identities(&device, &[2, 3], len)?,
                Array::full(&device, [len], 1.0)?,
            );
            set(&mut a, &[1, 2, 0, 0], f64::NAN)?;
            set(&mut a, &[1, 0, pivot, pivot], 0.0)?;
            let quotes = ["matrix [1, 0] of the batch", &format!("pivot {pivot} ")];
            assert_fails(linalg::solve(&a, &b), Numerical, &quotes);
            assert_fails(linalg::inv(&a), Numerical, &quotes);
            assert_fails(linalg::lu(&a), Numerical, &quotes);
            assert_fails(linalg::cholesky(&a), Numerical, &quotes);
            assert_fails(linalg::cholesky_solve(&a, &b), Numerical, &quotes);
            assert_fails(
                linalg::solve_triangular(&a, &b, Triangle::Upper),
                Numerical,
                &quotes,
            );

            let mut status = Array::full(&device, [2, 3], 7)?;
            let expected = [0, 0, 0, pivot as i32 + 1, 0, -1];
            let x = queued::solve(&a, &b, &mut status)?;
            assert_eq!(
                (status.to_vec()?, x.slice(ironwarp::s![1, 1])?.to_vec()?),
                (expected.into(), b.to_vec()?)
            );
            status.fill(7)?;
            queued::cholesky(&a, &mut status)?;
            assert_eq!(status.to_vec()?, expected);
            let values = queued::svdvals(&a, &mut status)?;
            assert_eq!(
                (status.to_vec()?, values.get([1, 0, len - 1])?),
                (vec![0, 0, 0, 0, 0, -1], 0.0)
            );
        }
    }
    Ok(())
}

#[test]
fn an_element_that_is_not_finite_is_found_anywhere() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [3, 37].map(|len| (device, len)))
    {
        let places = [
            [0, 0],
            [1, 0],
            [len - 1, 0],
            [len - 1, len - 2],
            [len - 1, len - 1],
        ];
        for (place, value) in places.into_iter().flat_map(|place| {
            [f64::NAN, f64::INFINITY, f64::NEG_INFINITY].map(|value| (place, value))
        }) {
            let (mut a, b, quotes) = (
                identities(device, &[], len)?,
                Array::full(device, [len], 1.0)?,
                &["the matrix has an element that is not finite"],
            );
            set(&mut a, &place, value)?;
            for a in [a.view(), a.t()] {
                assert_fails(linalg::solve(&a, &b), Numerical, quotes);
                assert_fails(linalg::det(&a), Numerical, quotes);
                assert_fails(linalg::qr(&a), Numerical, quotes);
                assert_fails(linalg::svd(&a), Numerical, quotes);
                assert_fails(linalg::lstsq(&a, &b), Numerical, quotes);
            }
            assert_fails(linalg::cholesky(&a), Numerical, quotes);
            assert_fails(linalg::eigh(&a), Numerical, quotes);
            assert_fails(
                linalg::solve_triangular(&a, &b, Triangle::Lower),
                Numerical,
                quotes,
            );
        }
    }
    Ok(())
}

#[test]
fn a_triangle_is_judged_by_its_elements_whatever_the_sides() -> Outcome {
    let quotes = &["the matrix has an element that is not finite"];
    for device in devices() {
        for (len, count) in [(3, 0), (3, 1), (40, 3), (300, 1)] {
            // Zeros take nothing from an element, unless that is not finite.
            let mut b = Array::zeros(&device, [len, count])?;
            for place in [[1, 0], [len - 1, 0], [len - 1, len - 2]] {
                let mut a = identities(&device, &[], len)?;
                set(&mut a, &place, f64::INFINITY)?;
                for (a, triangle) in [(a.view(), Triangle::UnitLower), (a.t(), Triangle::Upper)] {
                    assert_fails(
                        linalg::solve_triangular(&a, &b, triangle),
                        Numerical,
                        quotes,
                    );
                }
                assert_fails(linalg::cholesky_solve(&a, &b), Numerical, quotes);
                linalg::solve_triangular(&a, &b, Triangle::Upper)?;
            }
            b.fill(f64::NAN)?;
            let x = linalg::solve_triangular(&identities(&device, &[], len)?, &b, Triangle::Lower)?;
            assert!(x.is_nan().all()?);
        }
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_named() -> Outcome {
    let zeros = |shape: &[usize]| Array::<f64>::zeros(&Device::cpu(), shape);
    let (wide, square) = (zeros(&[2, 3])?, zeros(&[4, 3, 3])?);
    assert_fails(linalg::inv(&wide), Shape, &["inv", "square", "[2, 3]"]);
    assert_fails(linalg::eigh(&wide), Shape, &["square"]);
    assert_fails(linalg::qr(&zeros(&[3])?), Shape, &["qr", "[3]"]);
    for shape in [&[][..], &[2], &[4, 3], &[5, 3, 1]] {
        assert_fails(
            linalg::solve(&square, &zeros(shape)?),
            Shape,
            &["[4, 3, 3]", &format!("not {shape:?}")],
        );
    }
    let mut status = Array::full(&Device::cpu(), [3], 7)?;
    assert_fails(
        queued::det(&square, &mut status),
        Shape,
        &["status of shape [4]", "[3]"],
    );
    assert_eq!(status.to_vec()?, [7; 3]);
    Ok(())
}

#[test]
fn complex_quotients_cancel_equal_rows_and_do_not_overflow() -> Outcome {
    for device in devices() {
        let row = Array::from_slice(&device, &[Complex::new(3.0, 1.0), Complex::new(1.0, 0.0)])?;
        assert_fails(
            linalg::inv::<Complex<f64>>(&row.broadcast([2, 2])?),
            Numerical,
            &["pivot 1 "],
        );
        let a = Array::full(&device, [1, 1], Complex::new(2e38f32, 2e38))?;
        let b = Array::full(&device, [1], Complex::new(1e38, 0.0))?;
        assert_eq!(linalg::solve(&a, &b)?.get([0])?, Complex::new(0.25, -0.25));
    }
    Ok(())
}
