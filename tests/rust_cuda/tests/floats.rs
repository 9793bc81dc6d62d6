//! The functions of floats, against the host's in `f64`. Those that only the shim has are first
//! checked against mpmath.

#[path = "../../../builder/shim/special.rs"]
mod special;

use cust::memory::DeviceCopy;
use cust::prelude::*;
use half::{bf16, f16};

use crate::{download, on_gpu, upload};

/// In units of the expected value's last place, roughly.
fn error(found: f64, expected: f64, epsilon: f64) -> f64 {
    match found == expected || (found.is_nan() && expected.is_nan()) {
        true => 0.0,
        false => ((found - expected) / expected / epsilon).abs(),
    }
}

fn special(name: &str, x: f64) -> f64 {
    match name {
        "sinpi" => special::sin_cos_pi(x).0,
        "cospi" => special::sin_cos_pi(x).1,
        "erfcx" => special::erfc_scaled(x),
        "normcdf" => special::normal_cdf(x),
        "erfinv" => special::erf_inverse(x),
        "erfcinv" => special::erfc_inverse(x),
        "normcdfinv" => special::normal_cdf_inverse(x),
        _ => panic!("there is no {name}"),
    }
}

#[test]
fn the_special_functions_agree_with_mpmath() {
    for line in include_str!("special.txt").lines() {
        let words: Vec<&str> = line.split(' ').collect();
        let found = special(words[0], words[1].parse().unwrap());
        let error = error(found, words[2].parse().unwrap(), f64::EPSILON);
        assert!(error <= 4.0, "{line}: {found:e} is {error} off");
    }
}

#[test]
fn the_special_functions_have_their_limits() {
    let (inf, nan) = (f64::INFINITY, f64::NAN);
    for (name, cases) in [
        (
            "sinpi",
            &[
                (3.0, 0.0),
                (-2.0, -0.0),
                (-0.5, -1.0),
                (1e300, 0.0),
                (inf, nan),
            ][..],
        ),
        (
            "cospi",
            &[
                (0.5, 0.0),
                (-1.5, 0.0),
                (7.0, -1.0),
                (1e300, 1.0),
                (nan, nan),
            ],
        ),
        (
            "erfcx",
            &[
                (0.0, 1.0),
                (inf, 0.0),
                (-26.9, inf),
                (-inf, inf),
                (nan, nan),
            ],
        ),
        (
            "normcdf",
            &[
                (0.0, 0.5),
                (inf, 1.0),
                (-inf, 0.0),
                (-41.0, 0.0),
                (nan, nan),
            ],
        ),
        (
            "erfinv",
            &[
                (-0.0, -0.0),
                (1.0, inf),
                (-1.0, -inf),
                (1.5, nan),
                (nan, nan),
            ],
        ),
        (
            "erfcinv",
            &[(1.0, 0.0), (0.0, inf), (2.0, -inf), (-0.1, nan), (2.1, nan)],
        ),
        (
            "normcdfinv",
            &[(0.5, 0.0), (0.0, -inf), (1.0, inf), (1.1, nan), (nan, nan)],
        ),
    ] {
        for &(x, expected) in cases {
            assert_eq!(
                format!("{:?}", special(name, x)),
                format!("{expected:?}"),
                "{name}({x})"
            );
        }
    }
}

macro_rules! named {
    ($($value:expr),* $(,)?) => { vec![$((stringify!($value), $value)),*] };
}

/// In the order of the kernel. `narrow` rounds to its type.
#[rustfmt::skip]
fn expected(x: f64, y: f64, narrow: impl Fn(f64) -> f64) -> Vec<(&'static str, f64)> {
    let (n, (sinpi, cospi)) = (y as i32, special::sin_cos_pi(x));
    // As `std` computes it in that type, from the rounded quotient.
    let div_euclid = narrow(narrow(x / y).trunc() - if x % y < 0.0 { y.signum() } else { 0.0 });
    named![
        x.floor(), x.ceil(), x.round(), x.trunc(), x.fract(), x.abs(), x.signum(), x.copysign(y),
        x.mul_add(y, x), div_euclid, x.rem_euclid(y), x % y, x % 0.375, x.powi(n), x.powf(y),
        x.sqrt(), x.exp(), x.exp2(), x.ln(), x.log(y), x.log2(), x.log10(), x.cbrt(), x.hypot(y),
        x.sin(), x.cos(), x.tan(), x.asin(), x.acos(), x.atan(), x.atan2(y), x.sin(), x.cos(),
        x.exp_m1(), x.ln_1p(), x.sinh(), x.cosh(), x.tanh(), x.asinh(), x.acosh(), x.atanh(),

        cospi, libm::erf(x), libm::erfc(x), special::erfc_inverse(x), special::erfc_scaled(x),
        libm::frexp(x).0, libm::frexp(x).1.into(), x.abs().log2().floor(), libm::j0(x), libm::j1(x),
        libm::jn(3, x), x * 2f64.powi(n), libm::lgamma(x), x.ln_1p(), special::normal_cdf(x),
        special::normal_cdf_inverse(x), 1.0 / x.cbrt(), x.clamp(0.0, 1.0), x * 2f64.powi(n), sinpi,
        cospi, sinpi, libm::tgamma(x), libm::y0(x), libm::y1(x), libm::yn(3, x),

        f16::from_f64(x).to_f64(), bf16::from_f32(x as f32).to_f64(), special::erf_inverse(x),
        10f64.powf(x), 1.0 / x.sqrt(), x.round_ties_even(), x.round_ties_even(), x.max(y), x.min(y),
        (x - y).max(0.0), libm::remainder(x, y), x,
    ]
}

fn check<F>(kernel: &str, narrow: fn(f64) -> F, epsilon: f64)
where
    F: DeviceCopy + Default + Into<f64>,
{
    let xs = [
        1e-6,
        0.1,
        0.37,
        -0.62,
        1.0,
        1.3,
        2.5,
        -3.3,
        7.7,
        12.9,
        29.25,
        1e10 + 512.0,
    ];
    let pairs = xs.map(|x| [0.1, 3.0, -2.7].map(|y| (narrow(x), narrow(y))));
    let (xs, ys): (Vec<F>, Vec<F>) = pairs.into_iter().flatten().unzip();
    let round = |value: f64| narrow(value).into();
    let count = expected(1.0, 1.0, round).len();
    on_gpu(|module, stream| {
        let (x, y, out) = (
            upload(&xs),
            upload(&ys),
            upload(&vec![F::default(); count * xs.len()]),
        );
        let (kernel, threads) = (module.get_function(kernel)?, xs.len() as u32);
        unsafe {
            launch!(kernel<<<1, threads, 0, stream>>>(x.as_device_ptr(), y.as_device_ptr(), out.as_device_ptr()))?;
        }
        let mut wrong = Vec::new();
        for ((&x, &y), results) in xs.iter().zip(&ys).zip(download(&out).chunks(count)) {
            let (x, y) = (x.into(), y.into());
            for ((name, expected), &found) in expected(x, y, round).into_iter().zip(results) {
                // Near their roots, Bessel functions keep only their absolute accuracy.
                let is_bessel = name.starts_with("libm::j") || name.starts_with("libm::y");
                let (found, most) = (found.into(), if is_bessel { 64.0 } else { 5.0 });
                let error = error(found, round(expected), epsilon);
                if error.is_nan() || error > most {
                    wrong.push(format!("{name} at {x}, {y}: {found:e}, not {expected:e}"));
                }
            }
        }
        assert!(wrong.is_empty(), "{wrong:#?}");
        Ok(())
    });
}

#[test]
fn every_function_of_f32() {
    check("singles", |x| x as f32, f32::EPSILON.into());
}

#[test]
fn every_function_of_f64() {
    check("doubles", |x| x, f64::EPSILON);
}

#[test]
fn the_quick_functions_are_close() {
    on_gpu(|module, stream| {
        let (x, y, out) = (0.7f32, 2.25f32, upload(&[0f32; 14]));
        unsafe { launch!(module.quick<<<1, 1, 0, stream>>>(x, y, out.as_device_ptr()))? };
        #[rustfmt::skip]
        let expected = named![
            x.sin(), x.cos(), x.tan(), x.exp(), 10f32.powf(x), x.ln(), x.log2(), x.log10(),
            x.powf(y), x / y, x.sin(), x.cos(), y.fract(), y.trunc(),
        ];
        for ((name, expected), found) in expected.into_iter().zip(download(&out)) {
            assert!((found - expected).abs() < 4e-6, "{name}: {found}");
        }
        Ok(())
    });
}
