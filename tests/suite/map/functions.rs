//! The float methods, for every float type, against `f64` code from std and libm.

use approx::ulps_eq;
use ironwarp::Result;
use ironwarp::prelude::*;

use test_support::{
    Outcome, Random, Sample, Table, assert_bits, devices, for_types, gpus, pairs, same_bits,
};

type Model = fn(f64, f64) -> f64;

/// The next value in the direction of `sign`, which is among the neighbouring patterns.
fn neighbour<T: Sample + Float>(x: T, sign: f64) -> T {
    let of_zero = T::of(0.0 * sign).pattern() + 1;
    let patterns = [
        x.pattern().wrapping_sub(1),
        x.pattern().wrapping_add(1),
        of_zero,
    ];
    let is_beyond = |next: &T| sign * next.to_f64() > sign * x.to_f64();
    let mut candidates = patterns
        .map(T::with_pattern)
        .into_iter()
        .take(2 + usize::from(x.to_f64() == 0.0));
    candidates.find(is_beyond).unwrap_or(x)
}

fn exact_methods<T: Sample + Float>() -> Outcome {
    let (a, b) = &pairs::<T>();
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, a)?,
            Array::from_slice(&device, b)?,
        );
        let cases: [(_, _, Model); _] = [
            ("recip", x.recip(), |x, _| 1.0 / x),
            ("sqrt", x.sqrt(), |x, _| x.sqrt()),
            ("floor", x.floor(), |x, _| x.floor()),
            ("ceil", x.ceil(), |x, _| x.ceil()),
            ("trunc", x.trunc(), |x, _| x.trunc()),
            ("round", x.round(), |x, _| x.round()),
            ("round_ties_even", x.round_ties_even(), |x, _| {
                x.round_ties_even()
            }),
            ("copysign", x.copysign(&y), |x, y| {
                x.copysign(if y.is_nan() { 1.0 } else { y })
            }),
            ("is_infinite", x.is_infinite().cast(), |x, _| {
                x.is_infinite().into()
            }),
            ("is_sign_negative", x.is_sign_negative().cast(), |x, _| {
                (x.is_sign_negative() && !x.is_nan()).into()
            }),
            ("is_nan", x.is_nan().cast(), |x, _| x.is_nan().into()),
            ("is_finite", x.is_finite().cast(), |x, _| {
                x.is_finite().into()
            }),
        ];
        let mut table = Table::new();
        for (name, formula, model) in cases {
            table.exact(name, formula, move |i| {
                T::of(model(a[i].converted(), b[i].converted()))
            });
        }
        table.exact("next_up", x.next_up(), |i| neighbour(a[i], 1.0));
        table.exact("next_down", x.next_down(), |i| neighbour(a[i], -1.0));
        table.check(&device, &|i| format!("{:?}", (a[i], b[i])))?;
    }
    Ok(())
}
for_types!(exact_methods: floats);

fn powers_of_a_scalar<T: Sample + Float>() -> Outcome {
    let (mut bases, _) = pairs::<T>();
    bases.extend(Random::new(3).patterns::<T>(20_000));
    for exponent in (-5..=9).map(|halves| f64::from(halves) / 2.0) {
        let power = |device: &Device| {
            Array::from_slice(device, &bases)?
                .powf(T::of(exponent))
                .eval()?
                .to_vec()
        };
        let on_cpu = power(&Device::cpu())?;
        for (&base, &found) in bases.iter().zip(&on_cpu) {
            let expected = T::of(libm::pow(base.to_f64(), exponent));
            let is_close =
                !found.to_f64().is_nan() && found.pattern().abs_diff(expected.pattern()) <= 4;
            assert!(
                is_close || same_bits(found, expected),
                "{base:?} to {exponent} is {found:?}, not {expected:?}"
            );
        }
        for gpu in gpus() {
            assert_bits(&power(&gpu)?, &on_cpu, exponent);
        }
    }
    Ok(())
}
for_types!(powers_of_a_scalar: f32 f64);

fn sigmoid(x: f64) -> f64 {
    x.clamp(f64::NEG_INFINITY, 0.0).exp() / (1.0 + (-x.abs()).exp())
}

/// Each with its model and its bound in ULP.
fn elementary<'a, T: Float>(
    x: &'a Array<T>,
    y: &'a Array<T>,
) -> [(&'static str, Expr<'a, T>, Model, u64); 26] {
    [
        ("exp", x.exp(), |x, _| x.exp(), 2),
        ("exp2", x.exp2(), |x, _| x.exp2(), 2),
        ("exp_m1", x.exp_m1(), |x, _| x.exp_m1(), 2),
        ("ln", x.ln(), |x, _| x.ln(), 2),
        ("log2", x.log2(), |x, _| x.log2(), 2),
        ("log10", x.log10(), |x, _| x.log10(), 2),
        ("ln_1p", x.ln_1p(), |x, _| x.ln_1p(), 2),
        ("powf", x.powf(y), libm::pow, 4),
        (
            "powi",
            x.powi(y.cast::<i32>()),
            |x, y| libm::pow(x, (y as i32).into()),
            4,
        ),
        ("sin", x.sin(), |x, _| x.sin(), 2),
        ("cos", x.cos(), |x, _| x.cos(), 2),
        ("tan", x.tan(), |x, _| x.tan(), 4),
        ("asin", x.asin(), |x, _| x.asin(), 2),
        ("acos", x.acos(), |x, _| x.acos(), 2),
        ("atan", x.atan(), |x, _| x.atan(), 2),
        ("atan2", x.atan2(y), f64::atan2, 2),
        ("sinh", x.sinh(), |x, _| x.sinh(), 2),
        ("cosh", x.cosh(), |x, _| x.cosh(), 2),
        ("tanh", x.tanh(), |x, _| x.tanh(), 2),
        ("asinh", x.asinh(), |x, _| libm::asinh(x), 2),
        (
            "acosh",
            x.acosh(),
            |x, _| if x < 1.0 { f64::NAN } else { libm::acosh(x) },
            2,
        ),
        ("atanh", x.atanh(), |x, _| libm::atanh(x), 2),
        ("cbrt", x.cbrt(), |x, _| x.cbrt(), 2),
        ("hypot", x.hypot(y), libm::hypot, 2),
        ("erf", x.erf(), |x, _| libm::erf(x), 2),
        ("sigmoid", x.sigmoid(), |x, _| sigmoid(x), 2),
    ]
}

/// Close to the model, and on a GPU the very bits that the CPU gives.
fn elementary_functions<T: Sample + Float>() -> Outcome {
    let (a, b) = &pairs::<T>();
    let upload = |device| -> Result<_> {
        Ok((Array::from_slice(device, a)?, Array::from_slice(device, b)?))
    };
    let devices = devices();
    let (x, y) = upload(&devices[0])?;
    let on_cpu = elementary(&x, &y)
        .into_iter()
        .map(|(_, formula, ..)| formula.eval()?.to_vec());
    let on_cpu = on_cpu.collect::<Result<Vec<_>>>()?;
    for device in &devices {
        let (x, y) = upload(device)?;
        let mut table = Table::new();
        for ((name, formula, model, bound), on_cpu) in elementary(&x, &y).into_iter().zip(&on_cpu) {
            // For `f64` the model's own error counts too.
            let bound = bound + u64::from(size_of::<T>() == 8);
            table.judged(name, formula, move |i, actual| {
                let expected = T::of(model(a[i].converted(), b[i].converted()));
                let close = actual.pattern().abs_diff(expected.pattern()) <= bound;
                let right = same_bits(actual, expected) || close && !actual.exact().is_nan();
                (!right || !same_bits(actual, on_cpu[i]))
                    .then(|| format!("the model gives {expected:?}, and the CPU {:?}", on_cpu[i]))
            });
        }
        table.check(device, &|i| format!("{:?}", (a[i], b[i])))?;
    }
    Ok(())
}
for_types!(elementary_functions: floats);

#[test]
fn ln_add_exp_neither_overflows_nor_loses_a_small_term() -> Outcome {
    use std::f32::consts::LN_2;
    const INF: f32 = f32::INFINITY;
    let rows = [
        [1000.0, 1000.0, 1000.0 + LN_2],
        [-1000.0, -2000.0, -1000.0],
        [-40.0, 0.0, (-40f32).exp()],
        [LN_2, 0.0, 3f32.ln()],
        [INF, INF, INF],
        [-INF, -INF, -INF],
        [-INF, INF, INF],
        [5.0, -INF, 5.0],
        [INF, f32::NAN, f32::NAN],
    ];
    for device in devices() {
        let [x, y] = [0, 1].map(|column| Array::from_slice(&device, &rows.map(|row| row[column])));
        for (found, row) in x?.ln_add_exp(y?).eval()?.to_vec()?.into_iter().zip(rows) {
            let is_close =
                same_bits(found, row[2]) || ulps_eq!(found, row[2], epsilon = 0.0, max_ulps = 2);
            assert!(is_close, "{row:?} gave {found} on {device}");
        }
    }
    Ok(())
}

#[test]
fn one_kernel_reads_five_types_and_takes_sines_of_large_angles() -> Outcome {
    const LEN: usize = 10_007;
    let mut random = Random::new(3);
    let angles = random.patterns::<f32>(LEN);
    let (bytes, masks) = (random.patterns::<u8>(LEN), random.patterns::<bool>(LEN));
    let halves = random.between::<ironwarp::f16>(0.5, 2.0, LEN);
    let doubles = random.between::<f64>(-1e15, 1e15, LEN);
    let mut on_cpu = None;
    for device in devices() {
        let (angle, byte) = (
            Array::from_slice(&device, &angles)?,
            Array::from_slice(&device, &bytes)?,
        );
        let (half, double) = (
            Array::from_slice(&device, &halves)?,
            Array::from_slice(&device, &doubles)?,
        );
        let mask = Array::from_slice(&device, &masks)?;
        let narrow = (&angle * half.cast::<f32>() + byte.cast::<f32>()).sin();
        let sines = Expr::select(&mask, narrow, double.sin().cast::<f32>())
            .eval()?
            .to_vec()?;
        for (i, &actual) in sines.iter().enumerate() {
            let narrow = angles[i] * f32::from(halves[i]) + f32::from(bytes[i]);
            let angle = if masks[i] { narrow.into() } else { doubles[i] };
            let expected = angle.sin() as f32;
            assert!(
                same_bits(actual, expected)
                    || ulps_eq!(actual, expected, epsilon = 0.0, max_ulps = 2),
                "sin({angle:e}) on {device} is {actual}, not {expected}"
            );
        }
        assert_bits(
            &sines,
            on_cpu.get_or_insert(sines.clone()),
            format!("{device} against the CPU"),
        );
    }
    Ok(())
}

fn random_numbers<T: Sample + Float>() -> Outcome {
    const LEN: usize = 40_000;
    let moments = |values: &[T]| {
        let mean = |power| {
            values
                .iter()
                .map(|x| x.converted::<f64>().powi(power))
                .sum::<f64>()
                / LEN as f64
        };
        (mean(1), mean(2))
    };
    let draw = |device: &Device, seed| -> Result<_> {
        let uniform = Expr::<T>::uniform(device, [200, 200], seed)
            .eval()?
            .to_vec()?;
        Ok((
            uniform,
            Expr::<T>::normal(device, [LEN], seed).eval()?.to_vec()?,
        ))
    };
    let on_cpu = draw(&Device::cpu(), 7)?;
    for device in devices() {
        let (uniform, normal) = draw(&device, 7)?;
        assert_bits(&uniform, &on_cpu.0, format!("uniform on {device}"));
        assert_bits(&normal, &on_cpu.1, format!("normal on {device}"));
        assert!(
            uniform
                .iter()
                .all(|x| (0.0..1.0).contains(&x.converted::<f64>())),
            "{device}"
        );
        // Five standard errors, or more.
        approx::assert_abs_diff_eq!(moments(&uniform).0, 0.5, epsilon = 0.01);
        approx::assert_abs_diff_eq!(moments(&uniform).1, 1.0 / 3.0, epsilon = 0.01);
        approx::assert_abs_diff_eq!(moments(&normal).0, 0.0, epsilon = 0.025);
        approx::assert_abs_diff_eq!(moments(&normal).1, 1.0, epsilon = 0.04);
        assert!(
            draw(&device, 8)?.0 != uniform,
            "the seed is ignored on {device}"
        );
    }
    Ok(())
}
for_types!(random_numbers: floats);

/// A GPU thread computes one block for four neighbours, if they happen to lie that way.
#[test]
fn random_numbers_follow_their_index_in_any_layout() -> Outcome {
    let all = Expr::<f32>::uniform(&Device::cpu(), [64 * 132], 3)
        .eval()?
        .to_vec()?;
    for device in devices() {
        for (shape, offset) in [
            ([1, 4099], 0),
            ([1, 4096], 1),
            ([1, 4096], 4),
            ([64, 128], 0),
            ([64, 128], 2),
            ([64, 129], 0),
            ([64, 130], 4),
        ] {
            let [rows, columns] = shape;
            let mut padded = Array::zeros(&device, [rows, columns + 8])?;
            let mut out = padded.slice_axis_mut(1, offset..offset + columns)?;
            let (numbers, case) = (
                Expr::<f32>::uniform(&device, shape, 3),
                format!("{shape:?} at {offset} on {device}"),
            );
            out.assign(&numbers)?;
            assert_bits(&out.to_vec()?, &all[..rows * columns], &case);
            out.view_mut().flip_mut(1)?.assign(&numbers)?;
            assert_bits(&out.flip(1)?.to_vec()?, &all[..rows * columns], &case);
        }
    }
    Ok(())
}

/// A GPU has shorter ways to these, which must change no bit.
#[test]
fn shortcuts_equal_the_long_way() -> Outcome {
    let all: Vec<ironwarp::bf16> = (0..1 << 16).map(Sample::with_pattern).collect();
    let expected: Vec<ironwarp::bf16> =
        (all.iter().map(|x| Sample::of(x.to_f64().tanh()))).collect();
    for device in devices() {
        let found = Array::from_slice(&device, &all)?.tanh().eval()?;
        assert_bits(&found.to_vec()?, &expected, format!("tanh on {device}"));
    }
    for gpu in gpus() {
        // Every `f32` whose `tanh` takes a reciprocal that shows in the result.
        let floats: Vec<u32> = (0.69f32.to_bits()..9.1f32.to_bits()).collect();
        let floats = ArrayView::<f32>::from(bytemuck::cast_slice(&floats));
        let found = floats.to_device(&gpu)?.tanh().eval()?.to_vec()?;
        assert_bits(&found, &floats.tanh().eval()?.to_vec()?, "tanh");

        let x = Array::from_slice(&gpu, &all)?;
        let (column, row) = (x.step_axis(0, 37)?, x.view());
        let column = column.insert_axis(1)?;
        let long = (column.cast::<f32>() + row.cast::<f32>()).cast::<ironwarp::bf16>();
        let short = column + row;
        let same = short.clone().eq(&long) & short.clone().recip().eq(long.clone().recip());
        assert!((same | (short.is_nan() & long.is_nan())).all()?);
    }
    Ok(())
}
