//! Bad input.

use ironwarp::ErrorKind::{InvalidArgument, OutOfBounds, Shape, TooLarge};
use ironwarp::prelude::*;
use ironwarp::{Convolution, Keep};
use test_support::{Outcome, assert_fails, devices};

use crate::complex::filled;

#[test]
fn name_their_cause_and_write_nothing() -> Outcome {
    for device in devices() {
        let z = filled::<f32>(&device, 1, &[3, 5])?;
        let mut out = z.to_array()?;
        assert_fails(
            out.assign(z.fft(2)),
            OutOfBounds,
            &["fft", "axis 2", "[3, 5]"],
        );
        assert_fails(
            out.assign(z.ifft([1, 0, 1])),
            InvalidArgument,
            &["ifft", "axis 1", "twice"],
        );
        assert_fails(
            out.assign(z.fft_shift([0, 0])),
            InvalidArgument,
            &["fft_shift", "axis 0"],
        );
        assert_fails(out.assign(z.re().rfft(1)), Shape, &["[3, 3]", "[3, 5]"]);
        assert_eq!(out.to_vec()?, z.to_vec()?);

        assert_fails(
            z.slice(..0)?.fft([1, 0]).eval(),
            Shape,
            &["axis 0", "[0, 5]", "empty"],
        );
        assert_eq!(z.slice(..0)?.fft(1).eval()?.shape(), [0, 5]);
        assert_fails(
            z.re().rfft([0usize; 0]).eval(),
            InvalidArgument,
            &["rfft", "needs an axis"],
        );
        for len in [0, 7, 10, usize::MAX] {
            assert_fails(
                z.irfft(1, len).eval(),
                Shape,
                &["axis 1", "8 or 9", &format!("not of {len}")],
            );
        }
        for shape in [&[1 << 62][..], &[1, 1, 1, 1, 1, 1, 1, 40]] {
            let x = Expr::index(&device, shape).cast::<f32>();
            assert_fails(
                x.clone().convolve(x, Convolution::Valid).eval(),
                TooLarge,
                &["over 32 taps"],
            );
        }
        for len in [1 << 40, (1 << 31) - 1] {
            let long = Expr::index(&device, [len]).cast::<f32>();
            assert_fails(long.fft(0).eval(), TooLarge, &["axis 0", "limit"]);
        }
        assert_fails(
            z.convolve(z.t(), Convolution::Full).eval(),
            Shape,
            &["convolve", "[3, 5] and [5, 3]"],
        );
        assert_fails(
            z.re().correlate(1.0, Convolution::Full).eval(),
            Shape,
            &["correlate", "[3, 5] and []"],
        );
    }
    Ok(())
}

#[test]
fn kept_axes_are_refused() -> Outcome {
    for device in devices() {
        let z = filled::<f32>(&device, 1, &[3, 5])?;
        for (name, formula) in [
            ("fft", z.fft(Keep(0))),
            ("ifft", z.ifft(Keep([0, 1]))),
            ("rfft", z.re().rfft(Keep(1))),
            ("irfft", z.irfft(Keep(1), 8).cast()),
            ("fft_shift", z.fft_shift(Keep(0))),
            ("ifft_shift", z.ifft_shift(Keep(0))),
        ] {
            assert_fails(formula.eval(), InvalidArgument, &[name, "`Keep`"]);
        }
    }
    Ok(())
}
