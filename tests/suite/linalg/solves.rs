//! The residuals of eliminations and substitutions.

use ironwarp::linalg::Triangle;
use test_support::{Outcome, devices, for_types};

use super::units::{check, scales, spectra};
use super::*;

fn check_solves<T: Field>(device: &Device, a: &Dense, scale: f64, case: &str) -> Outcome {
    let (len, given) = (a.rows, upload::<T>(device, &a.scaled(scale)));
    let (a, sides) = (
        dense(given.view()).scaled(1.0 / scale),
        Dense::random(len, 3, 5),
    );
    let factors = linalg::lu(&given)?;
    let order = factors.order()?.to_vec()?;
    let reordered = Dense::from_fn(len, len, |row, column| a.at(order[row] as usize, column));
    let product =
        dense(factors.lower()?.view()).times(&dense(factors.upper()?.view()).scaled(1.0 / scale));
    check::<T>("lu", case, product.distance(&reordered), len, a.norm());

    let b = upload::<T>(device, &a.times(&sides).scaled(scale / 16.0));
    let (x, b) = (
        dense(linalg::solve(&given, &b)?.view()),
        dense(b.view()).scaled(1.0 / scale),
    );
    check::<T>(
        "solve",
        case,
        a.times(&x).distance(&b),
        len,
        a.norm() * x.norm(),
    );
    if scale == 1.0 {
        let (inverse, identity) = (
            dense(linalg::inv(&given)?.view()),
            Dense::diagonal(len, len, &vec![1.0; len]),
        );
        check::<T>(
            "inv",
            case,
            a.times(&inverse).distance(&identity),
            len,
            a.norm() * inverse.norm(),
        );
    }
    Ok(())
}

fn check_cholesky<T: Field>(device: &Device, a: &Dense, scale: f64, case: &str) -> Outcome {
    let (len, a) = (a.rows, dense(upload::<T>(device, a).view()));
    let unread = Dense::from_fn(len, len, |row, column| {
        if row < column {
            f64::NAN.into()
        } else {
            a.at(row, column) * scale
        }
    });
    let factor = linalg::cholesky(&upload::<T>(device, &unread))?;
    let lower = dense(factor.view()).scaled(1.0 / scale.sqrt());
    assert!((0..len).all(|row| (row + 1..len).all(|column| lower.at(row, column) == 0.0.into())));
    check::<T>(
        "cholesky",
        case,
        lower.times(&lower.adjoint()).distance(&a),
        len,
        a.norm(),
    );

    let b = upload::<T>(
        device,
        &a.times(&Dense::random(len, 2, 5)).scaled(scale / 16.0),
    );
    let (x, b) = (
        dense(linalg::cholesky_solve(&factor, &b)?.view()),
        dense(b.view()).scaled(1.0 / scale),
    );
    check::<T>(
        "cholesky_solve",
        case,
        a.times(&x).distance(&b),
        len,
        a.norm() * x.norm(),
    );
    Ok(())
}

fn of_solves<T: Field>() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [1, 2, 3, 7, 16, 32, 33, 70, 291].map(|len| (device, len)))
    {
        let random = dense(upload::<T>(device, &Dense::random(len, len, 1)).view());
        let mut definite = random.times(&random.adjoint());
        (0..len).for_each(|nth| definite.elements[nth * len + nth] += 0.1);
        let mut cases = vec![(
            "random",
            random.scaled(0.25),
            definite.scaled(1.0 / len as f64),
        )];
        for (name, values) in spectra::<T>(len)
            .into_iter()
            .take(if len < 100 { 3 } else { 0 })
        {
            let [general, symmetric] = [false, true]
                .map(|is_symmetric| Dense::with_spectrum(len, len, &values, is_symmetric));
            cases.push((name, general, symmetric));
        }
        for ((name, general, definite), scale) in cases
            .iter()
            .flat_map(|case| scales::<T>(len).into_iter().map(move |scale| (case, scale)))
        {
            let case = format!("{len}, {name}, times {scale:e}, on {device}");
            check_solves::<T>(device, general, scale, &case)?;
            check_cholesky::<T>(device, definite, scale, &case)?;
        }
    }
    Ok(())
}

fn of_triangles<T: Field>() -> Outcome {
    use Triangle::{Lower, UnitLower, UnitUpper, Upper};
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [1, 5, 32, 45, 270].map(|len| (device, len)))
    {
        let (all, b) = (
            dense(random::<T>(device, &[len, len], 1).view()),
            random::<T>(device, &[len, 70], 2),
        );
        for triangle in [Lower, Upper, UnitLower, UnitUpper] {
            let (is_unit, is_upper) = (
                matches!(triangle, UnitLower | UnitUpper),
                matches!(triangle, Upper | UnitUpper),
            );
            let filled = |rest: f64, unit: f64| {
                Dense::from_fn(len, len, |row, column| match row == column {
                    true if is_unit => unit.into(),
                    true => all.at(row, row) + 2.0,
                    false if (row < column) == is_upper => all.at(row, column) / 8.0,
                    false => rest.into(),
                })
            };
            let x = dense(
                linalg::solve_triangular(
                    &upload::<T>(device, &filled(f64::NAN, f64::NAN)),
                    &b,
                    triangle,
                )?
                .view(),
            );
            let (a, case) = (
                filled(0.0, 1.0),
                format!("{len}, {triangle:?}, on {device}"),
            );
            check::<T>(
                "solve_triangular",
                &case,
                a.times(&x).distance(&dense(b.view())),
                len,
                a.norm() * x.norm(),
            );
        }
    }
    Ok(())
}

fn of_complex_numbers<P: Component>() -> Outcome {
    of_solves::<Complex<P>>().and_then(|()| of_triangles::<Complex<P>>())
}

for_types!(of_solves: f32 f64);
for_types!(of_triangles: f32 f64);
for_types!(of_complex_numbers: f32 f64);

#[test]
fn lu_takes_wide_and_tall_matrices() -> Outcome {
    for (device, [rows, columns]) in devices()
        .iter()
        .flat_map(|device| [[2, 5], [5, 2], [40, 75], [2100, 33]].map(|shape| (device, shape)))
    {
        let given = random::<f64>(device, &[rows, columns], 1);
        let (a, factors) = (dense(given.view()), linalg::lu(&given)?);
        let (order, product) = (
            factors.order()?.to_vec()?,
            dense(factors.lower()?.view()).times(&dense(factors.upper()?.view())),
        );
        let reordered = Dense::from_fn(rows, columns, |row, column| {
            a.at(order[row] as usize, column)
        });
        check::<f64>(
            "lu",
            &format!("{rows} x {columns}"),
            product.distance(&reordered),
            rows.min(columns),
            a.norm(),
        );
    }
    Ok(())
}

#[test]
fn determinants_have_their_signs_and_do_not_overflow_on_the_way() -> Outcome {
    for device in devices() {
        for len in [1, 2, 3, 6, 33, 40] {
            let mut values = vec![1.5; len];
            values[0] = -1.5;
            let a = upload::<f64>(&device, &Dense::with_spectrum(len, len, &values, true));
            let ((sign, ln), size) = (linalg::ln_det(&a)?, 1.5f64.powi(len as i32));
            assert!(sign.get([])? == -1.0 && (ln.get([])? - size.ln()).abs() < 1e-12);
            assert!((linalg::det(&a)?.get([])? / size + 1.0).abs() < 1e-12);
        }
        let diagonal = |values: &[f64]| {
            upload::<f32>(
                &device,
                &Dense::diagonal(values.len(), values.len(), values),
            )
        };
        let [far, near] = [100, -100].map(|power| 2f64.powi(power));
        assert_eq!(
            linalg::det(&diagonal(&[far, far, near, -near]))?.get([])?,
            -1.0
        );
        assert_eq!(linalg::det(&diagonal(&[far; 4]))?.get([])?, f32::INFINITY);
        assert_eq!(linalg::det(&diagonal(&[far, far, far, 0.0]))?.get([])?, 0.0);
        assert!(
            (linalg::ln_det(&diagonal(&[far; 4]))?.1.get([])? - 400.0 * 2f32.ln()).abs() < 1e-4
        );
        let (sign, ln) = linalg::ln_det(&matrix(&device, 2, &[1.0, 2.0, 2.0, 4.0]))?;
        assert_eq!((sign.get([])?, ln.get([])?), (0.0, f64::NEG_INFINITY));
        let z = [(0.0, 0.0), (0.0, 2.0), (3.0, 0.0), (1.0, 1.0)]
            .map(|(re, im)| Complex::<f64>::new(re, im));
        let z = Array::from_slice(&device, &z)?.into_shape([2, 2])?;
        assert_eq!(
            (linalg::det(&z)?.get([])?, linalg::ln_det(&z)?.0.get([])?),
            (Complex::new(0.0, -6.0), -Complex::I)
        );
    }
    Ok(())
}
