//! The residuals of orthogonal factorisations.

use test_support::{Outcome, devices, for_types};

use super::units::{check, scales, spectra};
use super::*;

fn has_positive_leaders(columns: &Dense) -> bool {
    let leader = |column| {
        (0..columns.rows)
            .map(|row| columns.at(row, column).re)
            .fold(
                0.0,
                |best: f64, x| if x.abs() > best.abs() { x } else { best },
            )
    };
    (0..columns.columns).all(|column| leader(column) > 0.0)
}

fn check_qr<P: Component>(given: &Array<P>, scale: f64, case: &str) -> Outcome {
    let (a, (q, r)) = (dense(given.view()).scaled(1.0 / scale), linalg::qr(given)?);
    let (q, r, size) = (
        dense(q.view()),
        dense(r.view()).scaled(1.0 / scale),
        a.rows.max(a.columns),
    );
    check::<P>("qr", case, q.times(&r).distance(&a), size, a.norm());
    check::<P>("q", case, q.skew(), size, 1.0);
    assert!(
        (0..r.rows)
            .all(|row| r.at(row, row).re >= 0.0
                && (0..row).all(|column| r.at(row, column).re == 0.0))
    );
    Ok(())
}

fn check_svd<P: Component>(given: &Array<P>, expected: &[f64], scale: f64, case: &str) -> Outcome {
    let (a, (u, found, vt)) = (dense(given.view()).scaled(1.0 / scale), linalg::svd(given)?);
    assert_eq!(bits(&linalg::svdvals(given)?), bits(&found), "{case}");
    let (u, values, v) = (
        dense(u.view()),
        dense(found.view()).scaled(1.0 / scale).reals(),
        dense(vt.t()),
    );
    let (len, size) = (values.len(), a.rows.max(a.columns));
    let product = u
        .times(&Dense::diagonal(len, len, &values))
        .times(&v.adjoint());
    check::<P>("svd", case, product.distance(&a), size, a.norm());
    check::<P>("u and v", case, u.skew() + v.skew(), size, 2.0);
    assert!(
        values.is_sorted_by(|a, b| a >= b) && has_positive_leaders(&v),
        "{case}"
    );
    for (found, expected) in values.iter().zip(expected) {
        check::<P>(
            "a singular value",
            case,
            (found - expected).abs(),
            size,
            1.0,
        );
    }
    Ok(())
}

fn of_rectangles<P: Component>() -> Outcome {
    let shapes = [
        [1, 1],
        [2, 2],
        [3, 3],
        [5, 1],
        [1, 6],
        [7, 9],
        [32, 32],
        [33, 17],
        [20, 50],
        [257, 3],
        [70, 70],
        [300, 35],
    ];
    for (device, [rows, columns]) in devices()
        .iter()
        .flat_map(|device| shapes.map(|shape| (device, shape)))
    {
        for (name, values) in spectra::<P>(rows.min(columns)) {
            let a = Dense::with_spectrum(rows, columns, &values, false);
            for scale in scales::<P>(rows.max(columns)) {
                let (given, case) = (
                    upload::<P>(device, &a.scaled(scale)),
                    format!("{rows} x {columns}, {name}, times {scale:e}, on {device}"),
                );
                check_qr(&given, scale, &case)?;
                check_svd(&given, &values, scale, &case)?;
            }
        }
    }
    Ok(())
}

fn of_symmetric<P: Component>() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [1, 2, 3, 4, 5, 17, 32, 33, 70].map(|len| (device, len)))
    {
        for ((name, mut expected), scale) in spectra::<P>(len).into_iter().flat_map(|case| {
            scales::<P>(len)
                .into_iter()
                .map(move |scale| (case.clone(), scale))
        }) {
            expected
                .iter_mut()
                .step_by(3)
                .for_each(|value| *value = -*value);
            let (a, case) = (
                Dense::with_spectrum(len, len, &expected, true),
                format!("{len}, {name}, times {scale:e}, on {device}"),
            );
            let given = upload::<P>(
                device,
                &Dense::from_fn(len, len, |row, column| {
                    if row < column {
                        f64::NAN.into()
                    } else {
                        a.at(row, column) * scale
                    }
                }),
            );
            let (found, vectors) = linalg::eigh(&given)?;
            assert_eq!(bits(&linalg::eigvalsh(&given)?), bits(&found), "{case}");
            let (values, v) = (
                dense(found.view()).scaled(1.0 / scale).reals(),
                dense(vectors.view()),
            );
            check::<P>(
                "eigh",
                &case,
                a.times(&v)
                    .distance(&v.times(&Dense::diagonal(len, len, &values))),
                len,
                a.norm(),
            );
            check::<P>("the vectors", &case, v.skew(), len, 1.0);
            assert!(values.is_sorted() && has_positive_leaders(&v), "{case}");
            expected.sort_by(f64::total_cmp);
            for (found, expected) in values.iter().zip(expected) {
                check::<P>("an eigenvalue", &case, (found - expected).abs(), len, 1.0);
            }
        }
    }
    Ok(())
}

/// Penrose's conditions, and that `lstsq` agrees.
fn of_pseudoinverses<P: Component>() -> Outcome {
    for (device, [rows, columns]) in devices()
        .iter()
        .flat_map(|device| [[4, 4], [40, 9], [9, 40], [45, 38]].map(|shape| (device, shape)))
    {
        for (name, values) in spectra::<P>(rows.min(columns))
            .into_iter()
            .filter(|(name, _)| matches!(*name, "even" | "rank-deficient" | "zero"))
        {
            let (given, case) = (
                upload::<P>(device, &Dense::with_spectrum(rows, columns, &values, false)),
                format!("{rows} x {columns}, {name}, on {device}"),
            );
            assert_eq!(
                linalg::matrix_rank(&given)?.get([])?,
                values.iter().filter(|&&value| value > 0.0).count() as u64,
                "{case}"
            );
            let (a, x, size) = (
                dense(given.view()),
                dense(linalg::pinv(&given)?.view()),
                rows.max(columns),
            );
            let (ax, xa, both) = (a.times(&x), x.times(&a), a.norm() * x.norm());
            check::<P>(
                "a x a",
                &case,
                ax.times(&a).distance(&a),
                size,
                both * a.norm(),
            );
            check::<P>(
                "x a x",
                &case,
                xa.times(&x).distance(&x),
                size,
                both * x.norm(),
            );
            check::<P>(
                "symmetry",
                &case,
                ax.distance(&ax.adjoint()) + xa.distance(&xa.adjoint()),
                size,
                both,
            );
            let b = random::<P>(device, &[rows], 3);
            let (fit, b) = (dense(linalg::lstsq(&given, &b)?.view()), dense(b.view()));
            check::<P>(
                "lstsq",
                &case,
                fit.distance(&x.times(&b)),
                size,
                x.norm() * b.norm(),
            );
        }
    }
    Ok(())
}

for_types!(of_rectangles: f32 f64);
for_types!(of_symmetric: f32 f64);
for_types!(of_pseudoinverses: f32 f64);

#[test]
fn qr_takes_several_levels_of_blocks_and_columns_of_any_scale() -> Outcome {
    for device in devices() {
        check_qr(
            &random::<f64>(&device, &[2305, 32], 1),
            1.0,
            "a tall matrix",
        )?;
        check_qr(
            &matrix(&device, 2, &[0.0, 3.0, 0.0, 4.0]),
            1.0,
            "a column of zeros",
        )?;
        let (_, r) = linalg::qr(&matrix(&device, 2, &[3e-300, 0.0, 4e-300, 1e300]))?;
        assert!(
            (r.get([0, 0])? / 5e-300 - 1.0).abs() < 1e-15
                && (r.get([1, 1])? / 6e299 - 1.0).abs() < 1e-15
        );
    }
    Ok(())
}

#[test]
fn least_squares_do_not_overflow_on_the_way() -> Outcome {
    for device in devices() {
        let fit = |a: &[f32], b: &[f32]| {
            let a = Array::from_slice(&device, a)?.into_shape([2, a.len() / 2])?;
            linalg::lstsq(&a, &Array::from_slice(&device, b)?)?.to_vec()
        };
        assert_eq!(fit(&[0.0; 4], &[5.0, 5.0])?, [0.0, 0.0]);
        assert!((fit(&[3e38; 2], &[3e38; 2])?[0] - 1.0).abs() < 1e-6);
        let x = fit(&[1e-20, 0.0, 0.0, 0.0], &[1e-10, 1e20])?;
        assert!((x[0] / 1e10 - 1.0).abs() < 1e-6 && x[1] == 0.0, "{x:?}");
    }
    Ok(())
}

#[test]
fn many_rows_do_not_hide_a_column() -> Outcome {
    for device in devices() {
        let scales = Array::from_slice(&device, &[1.0, 1e-3])?;
        let a = (random::<f32>(&device, &[20_000, 2], 1) * scales).eval()?;
        assert_eq!(linalg::matrix_rank(&a)?.get([])?, 2);
    }
    Ok(())
}

/// Their poles coincide or nearly so, and their couplings vanish or span all scales.
fn of_hard_bands<P: Component>() -> Outcome {
    const LEN: usize = 147;
    type Element = fn(f64) -> f64;
    let glued: Element = |at| (at % 21.0 - 10.0).abs();
    let bands: [(&str, Element, Element); 7] = [
        ("Wilkinson's", |at| (at - 73.0).abs(), |_| 1.0),
        (
            "glued",
            glued,
            |at| if at % 21.0 == 20.0 { 1e-7 } else { 1.0 },
        ),
        (
            "split",
            glued,
            |at| if at % 21.0 == 20.0 { 0.0 } else { 1.0 },
        ),
        ("Toeplitz", |_| 2.0, |_| -1.0),
        (
            "Clement's",
            |_| 0.0,
            |at| ((at + 1.0) * (146.0 - at)).sqrt(),
        ),
        ("graded", |at| 0.5f64.powf(at), |at| 0.5f64.powf(at + 0.6)),
        ("almost the identity", |_| 1.0, |at| 1e-17 * at.sin()),
    ];
    for device in devices() {
        for (name, diagonal, beside) in bands {
            let band = Dense::from_fn(LEN, LEN, |row, column| match row.abs_diff(column) {
                0 => diagonal(row as f64).into(),
                1 => beside(row.min(column) as f64).into(),
                _ => 0.0.into(),
            });
            let given = upload::<P>(&device, &band);
            let (a, (values, v)) = (dense(given.view()), linalg::eigh(&given)?);
            let (values, v) = (
                Dense::diagonal(LEN, LEN, &dense(values.view()).reals()),
                dense(v.view()),
            );
            check::<P>(
                "eigh",
                name,
                a.times(&v).distance(&v.times(&values)),
                LEN,
                a.norm(),
            );
            check::<P>("the vectors", name, v.skew(), LEN, 1.0);
            check_svd(&given, &[], 1.0, name)?;
        }
    }
    Ok(())
}

/// Repeated blocks that barely touch, at each size, so that the halves meet in many ways.
#[test]
fn clusters_of_any_size_stay_orthogonal() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| (33..100).step_by(3).map(move |len| (device, len)))
    {
        let (period, glue) = (2 + len % 7, 0.1f64.powi(len as i32 % 19));
        let band = Dense::from_fn(len, len, |row, column| match row.abs_diff(column) {
            0 => ((row % period) as f64 - 1.0).into(),
            1 => (if row.max(column) % period == 0 {
                glue
            } else {
                1.0
            })
            .into(),
            _ => 0.0.into(),
        });
        let (given, case) = (upload::<f64>(device, &band), format!("{len} on {device}"));
        check::<f64>(
            "the vectors",
            &case,
            dense(linalg::eigh(&given)?.1.view()).skew(),
            len,
            1.0,
        );
        check_svd(&given, &[], 1.0, &case)?;
    }
    Ok(())
}

for_types!(of_hard_bands: f32 f64);

#[test]
fn a_large_diagonal_matrix_has_exact_values_and_vectors() -> Outcome {
    for device in devices() {
        let values: Vec<f64> = (0..45).map(|nth| f64::from(nth / 4 - 3)).collect();
        let (found, vectors) =
            linalg::eigh(&upload::<f64>(&device, &Dense::diagonal(45, 45, &values)))?;
        assert_eq!(found.to_vec()?, values);
        assert_eq!(vectors.eq(0.0).count()?, 45 * 44);
    }
    Ok(())
}
