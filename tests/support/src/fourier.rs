//! Fourier transforms to compare with: sums in fixed point with 60 bits, and RustFFT's.

use ironwarp::Complex;
use rustfft::{FftNum, FftPlanner};

const BITS: u32 = 60;
/// π, with those bits after the point.
const PI: i128 = 0x3243_f6a8_885a_308d;
/// The bits that a product drops, so that a sum of many fits.
const DROPPED: u32 = 30;

/// The cosine and the sine of `-2π nth / len`, by Horner's rule.
fn root(nth: usize, len: usize) -> [i128; 2] {
    let turns = if 2 * nth > len {
        (len - nth) as i128
    } else {
        -(nth as i128)
    };
    let angle = 2 * PI * turns / len as i128;
    (1..=32).rev().fold([1 << BITS, 0], |[re, im], power: i64| {
        let step = |part: i128| i128::from(((part * angle) >> (BITS + 1)) as i64 / power) * 2;
        [(1 << BITS) - step(im), step(re)]
    })
}

/// Some frequencies of each line of `len` points, whose parts are at most 1.
pub struct Spectrum {
    /// Each with its position among all results.
    samples: Vec<(usize, [i128; 2])>,
}

fn fixed(value: f64, bits: u32) -> i128 {
    (value * 2f64.powi(bits as i32)) as i128
}

impl Spectrum {
    /// It takes at most `most` frequencies of a line, which are spread over all.
    pub fn new(points: &[Complex<f64>], len: usize, most: usize) -> Self {
        let roots = Vec::from_iter((0..len).map(|nth| root(nth, len)));
        let spread =
            |nth: usize| ((nth as f64 * 0.618_033_988_749_895).fract() * len as f64) as usize;
        let mut samples = Vec::new();
        for (row, line) in points.chunks(len).enumerate() {
            let line = Vec::from_iter(
                line.iter()
                    .map(|z| [z.re, z.im].map(|part| fixed(part, BITS))),
            );
            for frequency in
                (0..len.min(most)).map(|nth| if len > most { spread(nth) } else { nth })
            {
                let (mut sum, mut power) = ([0; 2], 0);
                for [a, b] in &line {
                    let [c, d] = roots[power];
                    sum = [
                        sum[0] + ((a * c - b * d) >> DROPPED),
                        sum[1] + ((a * d + b * c) >> DROPPED),
                    ];
                    power += frequency;
                    power -= if power >= len { len } else { 0 };
                }
                samples.push((row * len + frequency, sum));
            }
        }
        Self { samples }
    }

    /// The norm of the errors of `found`, as a share of that of the values.
    pub fn error(&self, found: &[Complex<f64>]) -> f64 {
        let (mut errors, mut values) = (0.0, 0.0);
        for &(position, exact) in &self.samples {
            for (part, exact) in [found[position].re, found[position].im]
                .into_iter()
                .zip(exact)
            {
                assert!(part.is_finite(), "result {position} is {part}");
                errors += ((fixed(part, 2 * BITS - DROPPED) - exact) as f64).powi(2);
                values += (exact as f64).powi(2);
            }
        }
        (errors / values).sqrt()
    }
}

fn in_precision<T: FftNum + Into<f64>>(points: &[Complex<f64>], len: usize) -> Vec<Complex<f64>> {
    let narrow = |part| T::from_f64(part).expect("it is a float");
    let mut points = Vec::from_iter(
        points
            .iter()
            .map(|z| Complex::new(narrow(z.re), narrow(z.im))),
    );
    FftPlanner::new().plan_fft_forward(len).process(&mut points);
    points
        .iter()
        .map(|z| Complex::new(z.re.into(), z.im.into()))
        .collect()
}

/// RustFFT's transform of each line of `len` points, in the precision whose parts have `size` bytes.
pub fn rustfft(points: &[Complex<f64>], len: usize, size: usize) -> Vec<Complex<f64>> {
    match size {
        4 => in_precision::<f32>(points, len),
        _ => in_precision::<f64>(points, len),
    }
}
