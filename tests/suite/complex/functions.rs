//! The elementary functions.

use std::f64::consts::{FRAC_PI_2, LN_2, PI};

use ironwarp::Complex;
use ironwarp::prelude::*;
use test_support::{Outcome, devices, for_types};

use super::{Part, assert_near, assert_parts, points, widened};

type Formula<P> = for<'a> fn(Expr<'a, Complex<P>>) -> Expr<'a, Complex<P>>;
type Model = fn(Complex<f64>) -> Complex<f64>;

fn exponent<P: Part>() -> Complex<P> {
    Complex::new(P::from_f64(0.75), P::from_f64(-0.5))
}

fn functions<P: Part>() -> Vec<(&'static str, Formula<P>, Model)> {
    macro_rules! named {
        ($($name:ident)*) => { vec![$((stringify!($name), (|z| z.$name()) as Formula<P>, (|z| z.$name()) as Model)),*] };
    }
    let mut all = named!(sqrt exp ln sin cos tan sinh cosh tanh asin acos atan asinh acosh atanh);
    all.push(("recip", |z| z.recip(), |z| z.inv()));
    all.push(("powi", |z| z.clone().powi(-3) * z.powi(5), |z| z * z));
    all.push(("powc", |z| z.powc(exponent::<P>()), |z| z.powc(exponent())));
    all.push((
        "polar",
        |z| Expr::from_polar(z.clone().norm(), z.arg()),
        |z| z,
    ));
    all
}

fn each_is_near_num_complexs_and_the_same_on_all_devices<P: Part>() -> Outcome {
    let inputs = Vec::from_iter(points::<P>(6, 400).iter().map(|z| z * P::from_f64(3.0)));
    // The models lose some bits themselves.
    let units = if size_of::<P>() == 4 { 6.0 } else { 200.0 };
    for (name, formula, model) in functions::<P>() {
        let mut first = None;
        for device in devices() {
            let found = formula(Array::from_slice(&device, &inputs)?.expr())
                .eval()?
                .to_vec()?;
            for (found, z) in found.iter().zip(widened(&inputs)) {
                assert_near(&[*found], &[model(z)], units, format_args!("{name} of {z}"));
            }
            assert_parts(
                &found,
                first.get_or_insert(found.clone()),
                format_args!("{name} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(each_is_near_num_complexs_and_the_same_on_all_devices: f32 f64);

fn branch_cuts_follow_the_sign_of_zero<P: Part>() -> Outcome {
    let beyond = (2.0 + 3f64.sqrt()).ln();
    let cases: [(Formula<P>, f64, [f64; 2]); 6] = [
        (|z| z.sqrt(), -4.0, [0.0, 2.0]),
        (|z| z.ln(), -2.0, [LN_2, PI]),
        (|z| z.asin(), 2.0, [FRAC_PI_2, beyond]),
        (|z| z.acos(), 2.0, [0.0, -beyond]),
        (|z| z.acosh(), -2.0, [beyond, PI]),
        (|z| z.atanh(), 3.0, [LN_2 / 2.0, FRAC_PI_2]),
    ];
    for device in devices() {
        for (formula, re, [a, b]) in cases {
            let sides = [0.0, -0.0].map(|im| Complex::new(P::from_f64(re), P::from_f64(im)));
            let found = formula(Array::from_slice(&device, &sides)?.expr())
                .eval()?
                .to_vec()?;
            assert_near(
                &found,
                &[Complex::new(a, b), Complex::new(a, -b)],
                2.0,
                format_args!("{re} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(branch_cuts_follow_the_sign_of_zero: f32 f64);

#[test]
fn extreme_arguments_keep_their_precision() -> Outcome {
    let (c, tiny) = (Complex::<f32>::new, f32::from_bits(3));
    let cases = [
        ("sqrt", c(f32::MAX, f32::MAX)),
        ("sqrt", c(-tiny, tiny)),
        ("sqrt", c(0.0, 0.0)),
        ("ln", c(f32::MAX, -f32::MAX)),
        ("ln", c(tiny, tiny)),
        ("ln", c(1.0, 1e-4)),
        ("exp", c(89.0, 0.8)),
        ("tanh", c(-100.0, 1.0)),
        ("atanh", c(1.0, 1e-30)),
    ];
    for device in devices() {
        for (name, z) in cases {
            let (_, formula, model) = functions().into_iter().find(|own| own.0 == name).unwrap();
            let found = formula(Array::full(&device, [1], z)?.expr())
                .eval()?
                .to_vec()?;
            assert_near(
                &found,
                &[model(widened(&[z])[0])],
                3.0,
                format_args!("{name} of {z:e}"),
            );
        }
        let z = Array::from_slice(&device, &[c(0.0, 0.0), c(200.0, 0.0), c(f32::NAN, 0.0)])?;
        assert_eq!(z.exp().eval()?.get([1])?, c(f32::INFINITY, 0.0));
        assert_eq!(z.powc(c(0.0, 0.0)).eval()?.to_vec()?, [c(1.0, 0.0); 3]);
        assert_eq!(z.powc(c(2.0, 1.0)).eval()?.get([0])?, c(0.0, 0.0));
        assert_eq!(z.is_nan().eval()?.to_vec()?, [false, false, true]);
        assert_eq!(
            z.recip().is_finite().eval()?.to_vec()?,
            [false, true, false]
        );
    }
    Ok(())
}
