//! Convolutions and correlations, beside plain sums.

use ironwarp::Complex;
use ironwarp::Convolution;
use ironwarp::prelude::*;
use test_support::{Outcome, devices, for_types};

use crate::complex::{Part, assert_near, assert_parts, filled, widened};

fn summed(x: &[Complex<f64>], taps: &[Complex<f64>], mode: Convolution) -> Vec<Complex<f64>> {
    let mut all = vec![Complex::default(); x.len() + taps.len() - 1];
    for (i, x) in x.iter().enumerate() {
        all[i..]
            .iter_mut()
            .zip(taps)
            .for_each(|(sum, tap)| *sum += x * tap);
    }
    let (long, short) = (x.len().max(taps.len()), x.len().min(taps.len()));
    match mode {
        Convolution::Full => all,
        Convolution::Same => all[(short - 1) / 2..][..long].to_vec(),
        Convolution::Valid => all[short - 1..long].to_vec(),
        _ => unreachable!("{mode:?} has no model"),
    }
}

fn both_methods_give_the_sums<P: Part>() -> Outcome {
    let cases = [
        (1, 1, Convolution::Full),
        (50, 32, Convolution::Same),
        (4, 9, Convolution::Valid),
        (50, 33, Convolution::Full),
        (3000, 40, Convolution::Same),
        (300, 2500, Convolution::Valid),
    ];
    for (len, count, mode) in cases {
        let mut first = None;
        for device in devices() {
            let (z, taps) = (
                filled::<P>(&device, 1, &[2, len])?,
                filled::<P>(&device, 2, &[count])?,
            );
            let case = format!("{len} with {count} on {device}");
            let expected =
                |z: Expr<'_, Complex<P>>, taps: Expr<'_, Complex<P>>| -> ironwarp::Result<_> {
                    let (z, taps) = (
                        widened(&z.eval()?.to_vec()?),
                        widened(&taps.eval()?.to_vec()?),
                    );
                    Ok(Vec::from_iter(
                        z.chunks(len).flat_map(|line| summed(line, &taps, mode)),
                    ))
                };
            let found = z.convolve(&taps, mode).eval()?.to_vec()?;
            assert_near(&found, &expected(z.expr(), taps.expr())?, 8.0, &case);
            assert_parts(&found, first.get_or_insert(found.clone()), &case);
            let real = z
                .re()
                .convolve(taps.re(), mode)
                .cast::<Complex<P>>()
                .eval()?;
            assert_near(
                &real.to_vec()?,
                &expected(z.re().cast(), taps.re().cast())?,
                8.0,
                &case,
            );
        }
    }
    Ok(())
}
for_types!(both_methods_give_the_sums: f32 f64);

#[test]
fn correlations_are_numpys() -> Outcome {
    for device in devices() {
        let (a, v) = (
            Array::from_slice(&device, &[1.0f32, 2.0])?,
            Array::from_slice(&device, &[1.0, 2.0, 3.0])?,
        );
        assert_eq!(
            a.correlate(&v, Convolution::Full).eval()?.to_vec()?,
            [3.0, 8.0, 5.0, 2.0]
        );
        assert_eq!(
            a.correlate(&v, Convolution::Same).eval()?.to_vec()?,
            [8.0, 5.0, 2.0]
        );
        assert_eq!(
            v.correlate(&a, Convolution::Same).eval()?.to_vec()?,
            [2.0, 5.0, 8.0]
        );
        let unbounded = Array::from_slice(&device, &[f32::INFINITY, 1.0])?;
        assert_eq!(
            v.convolve(&unbounded, Convolution::Full).eval()?.get([3])?,
            3.0
        );
        let z = Array::from_slice(&device, &[Complex::new(3.0f32, 4.0)])?;
        assert_eq!(
            z.correlate(&z, Convolution::Valid).eval()?.to_vec()?,
            [Complex::new(25.0, 0.0)]
        );
    }
    Ok(())
}
