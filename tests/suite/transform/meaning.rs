//! Several axes, inverses and real transforms, by their definitions.

use std::f64::consts::TAU;

use ironwarp::{Complex, fft};
use test_support::{Outcome, devices, for_types};

use crate::complex::{Part, assert_near, assert_parts, filled, widened};

/// The sum of the definition, along one axis of a row-major array.
fn summed(values: &[Complex<f64>], shape: &[usize], axis: usize) -> Vec<Complex<f64>> {
    let (len, stride) = (shape[axis], shape[axis + 1..].iter().product::<usize>());
    let result = |nth: usize| {
        let frequency = nth / stride % len;
        let term = |at: usize| {
            let root = Complex::from_polar(1.0, -TAU * (at * frequency % len) as f64 / len as f64);
            values[nth - frequency * stride + at * stride] * root
        };
        (0..len).map(term).sum()
    };
    (0..values.len()).map(result).collect()
}

fn any_axes_go_there_and_back<P: Part>() -> Outcome {
    let shape = [6, 37, 20];
    for device in devices() {
        let z = filled::<P>(&device, 1, &shape)?;
        let inputs = widened(&z.to_vec()?);
        for axes in [&[][..], &[0], &[1], &[2, 0], &[0, 1, 2]] {
            let expected =
                (axes.iter()).fold(inputs.clone(), |own, &axis| summed(&own, &shape, axis));
            let (spectrum, case) = (z.fft(axes).eval()?, format!("{axes:?} on {device}"));
            assert_near(&spectrum.to_vec()?, &expected, 10.0, &case);
            assert_near(&spectrum.ifft(axes).eval()?.to_vec()?, &inputs, 10.0, &case);
        }
    }
    Ok(())
}
for_types!(any_axes_go_there_and_back: f32 f64);

fn real_transforms_keep_half_of_the_last_listed_axis<P: Part>() -> Outcome {
    for device in devices() {
        for len in [1, 2, 15, 64, 74, 100] {
            let x = filled::<P>(&device, 2, &[len, 6])?.re().eval()?;
            let inputs = widened(&x.cast::<Complex<P>>().eval()?.to_vec()?);
            let all = summed(&summed(&inputs, &[len, 6], 0), &[len, 6], 1);
            let (half, case) = (x.rfft([1, 0]).eval()?, format!("{len} on {device}"));
            assert_eq!(half.shape(), [len / 2 + 1, 6]);
            assert_near(&half.to_vec()?, &all[..half.len()], 10.0, &case);
            let back = half.irfft([1, 0], len).cast::<Complex<P>>();
            assert_near(&back.eval()?.to_vec()?, &inputs, 10.0, &case);

            let mut lines = x.rfft(0).eval()?;
            let expected = lines.irfft(0, len).eval()?.to_vec()?;
            for edge in [0, if len % 2 == 0 { len / 2 } else { 0 }] {
                assert!(
                    x.rfft(0).im().index_axis(0, edge)?.eq(P::default()).all()?,
                    "{case}"
                );
                lines
                    .index_axis_mut(0, edge)?
                    .split_complex_mut()
                    .1
                    .fill(P::from_f64(f64::NAN))?;
            }
            assert_eq!(lines.irfft(0, len).eval()?.to_vec()?, expected, "{case}");
        }
    }
    Ok(())
}
for_types!(real_transforms_keep_half_of_the_last_listed_axis: f32 f64);

#[test]
fn shifts_and_frequencies_are_numpys() -> Outcome {
    for device in devices() {
        let odd = fft::frequencies::<f64>(&device, 5, 0.2);
        assert_eq!(
            odd.clone().fft_shift(0).eval()?.to_vec()?,
            [-2.0, -1.0, 0.0, 1.0, 2.0]
        );
        assert_eq!(
            odd.ifft_shift(0).eval()?.to_vec()?,
            [2.0, -2.0, -1.0, 0.0, 1.0]
        );
        assert_eq!(
            fft::real_frequencies::<f32>(&device, 4, 0.5)
                .eval()?
                .to_vec()?,
            [0.0, 0.5, 1.0]
        );

        let z = filled::<f32>(&device, 3, &[4, 5])?;
        let centred = z.fft([0, 1]).fft_shift([0, 1]).eval()?;
        assert_eq!(centred.get([2, 2])?, z.fft([0, 1]).eval()?.get([0, 0])?);
        let (back, plain) = (
            centred.ifft_shift([0, 1]).ifft([0, 1]),
            z.fft([0, 1]).ifft([0, 1]),
        );
        assert_parts(&back.eval()?.to_vec()?, &plain.eval()?.to_vec()?, &device);
    }
    Ok(())
}
