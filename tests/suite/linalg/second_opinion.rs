//! Beside faer, with `cargo test --features faer`.

use faer::Side;
use faer::linalg::solvers::{Solve, SolveLstsq};
use test_support::{Outcome, devices};

use super::*;

fn theirs(a: &Array<f64>) -> faer::Mat<f64> {
    let a = dense(a.view());
    faer::Mat::from_fn(a.rows, a.columns, |row, column| a.at(row, column).re)
}

#[track_caller]
fn assert_near(ours: &Array<f64>, expected: faer::MatRef<'_, f64>) {
    let distance = (theirs(ours) - expected).norm_max();
    assert!(distance <= 1e-10 * expected.norm_max(), "{distance}");
}

#[test]
fn faer_agrees() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [3, 32, 90].map(|len| (device, len)))
    {
        let [a, tall, b] = [[len, len], [2 * len, len], [2 * len, 2]]
            .map(|shape| random::<f64>(device, &shape, shape[1] as u64));
        let (top, definite) = (b.slice(..len)?.to_array()?, tall.t().matmul(&tall).eval()?);
        assert_near(
            &linalg::solve(&a, &top)?,
            theirs(&a).partial_piv_lu().solve(theirs(&top)).as_ref(),
        );
        assert_near(
            &linalg::cholesky(&definite)?,
            theirs(&definite).llt(Side::Lower).unwrap().L(),
        );
        assert_near(
            &linalg::lstsq(&tall, &b)?,
            theirs(&tall).qr().solve_lstsq(theirs(&b)).as_ref(),
        );
        assert_near(
            &linalg::det(&a)?,
            faer::ColRef::from_slice(&[theirs(&a).determinant()]).as_mat(),
        );
        let (singular, eigen) = (
            theirs(&tall).singular_values().unwrap(),
            theirs(&a).self_adjoint_eigenvalues(Side::Lower).unwrap(),
        );
        assert_near(
            &linalg::svdvals(&tall)?,
            faer::ColRef::from_slice(&singular).as_mat(),
        );
        assert_near(
            &linalg::eigvalsh(&a)?,
            faer::ColRef::from_slice(&eigen).as_mat(),
        );
    }
    Ok(())
}
