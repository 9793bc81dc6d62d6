//! The error beside a transform in higher precision, and beside RustFFT's.

use ironwarp::prelude::*;
use test_support::fourier::{Spectrum, rustfft};
use test_support::{Outcome, for_types, gpus};

use crate::complex::{Part, assert_parts, points, widened};

/// The results that an error is taken from.
const SAMPLES: usize = 128;

/// As docs/results.md states it, in epsilons.
fn bound(len: usize) -> f64 {
    let largest_is_small = (2..32).fold(len, |mut left, factor| {
        while left % factor == 0 {
            left /= factor;
        }
        left
    }) == 1;
    (len as f64).log2().sqrt() * if largest_is_small { 0.5 } else { 1.0 }
}

fn check<P: Part>(len: usize, samples: usize) -> Outcome {
    let shape = [samples.div_ceil(len), len];
    let inputs = points::<P>(len as u64, shape[0] * len);
    let transform = |device: &Device| {
        Array::from_slice(device, &inputs)?
            .reshape(shape)?
            .fft(1)
            .eval()?
            .to_vec()
    };
    let (found, wide) = (transform(&Device::cpu())?, widened(&inputs));
    let exact = Spectrum::new(&wide, len, samples);
    let [ours, theirs] = [widened(&found), rustfft(&wide, len, size_of::<P>())]
        .map(|own| exact.error(&own) / P::EPSILON);
    println!("{len} {ours} {theirs}");
    assert!(
        ours <= bound(len).min(2.0 * theirs),
        "{len}: {ours} epsilons, and RustFFT has {theirs}"
    );
    for gpu in gpus() {
        assert_parts(&transform(&gpu)?, &found, format_args!("{len} on {gpu}"));
    }
    Ok(())
}

/// In parts, as a GPU compiles a kernel for most lengths.
macro_rules! every_length {
    ($($name:ident $first:literal)*) => {$(
        fn $name<P: Part>() -> Outcome {
            ($first..=1100).step_by(7).try_for_each(|len| check::<P>(len, SAMPLES))
        }
        for_types!($name: f32 f64);
    )*};
}
every_length!(from_1 1 from_2 2 from_3 3 from_4 4 from_5 5 from_6 6 from_7 7);

fn large_powers<P: Part>() -> Outcome {
    let lens = [
        1 << 13,
        1 << 16,
        1 << 20,
        3usize.pow(10),
        5usize.pow(7),
        31usize.pow(3),
        100_000,
    ];
    lens.into_iter()
        .try_for_each(|len| check::<P>(len, SAMPLES / 2))
}
for_types!(large_powers: f32 f64);

fn large_primes<P: Part>() -> Outcome {
    [8191, 65_537, 37 * 4096, 262_147]
        .into_iter()
        .try_for_each(|len| check::<P>(len, SAMPLES / 2))
}
for_types!(large_primes: f32 f64);

/// Three passes on a GPU. A wave has one frequency.
#[test]
fn a_huge_line_finds_its_wave() -> Outcome {
    const LEN: usize = 1 << 26;
    for gpu in gpus() {
        let turns = (Expr::index(&gpu, [LEN]) * 12_345_677 % LEN as u64).cast::<f64>() / LEN as f64;
        let wave =
            Expr::from_polar(1.0, turns * std::f64::consts::TAU).cast::<ironwarp::Complex<f32>>();
        let sizes = (wave.eval()?.fft(0).norm() / LEN as f32).eval()?;
        assert!((sizes.get([12_345_677])? - 1.0).abs() < 1e-6);
        assert_eq!(sizes.gt(1e-6).count()?, 1);
    }
    Ok(())
}
