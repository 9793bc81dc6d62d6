//! Every operator and exact method, for every type, against scalar code.

use ironwarp::prelude::*;
use ironwarp::{Integer, Number, bf16, f16};

use test_support::{Exact, Outcome, Random, Sample, Table, assert_bits, devices, for_types, pairs};

fn comparisons<T: Sample>() -> Outcome {
    let (a, b) = &pairs::<T>();
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, a)?,
            Array::from_slice(&device, b)?,
        );
        let mut table = Table::new();
        table.exact("eq", x.eq(&y), |i| a[i] == b[i]);
        table.exact("ne", x.ne(&y), |i| a[i] != b[i]);
        table.exact("lt", x.lt(&y), |i| a[i] < b[i]);
        table.exact("le", x.le(&y), |i| a[i] <= b[i]);
        table.exact("gt", x.gt(&y), |i| a[i] > b[i]);
        table.exact("ge", x.ge(&y), |i| a[i] >= b[i]);
        table.check(&device, &|i| format!("{} {:?}", T::NAME, (a[i], b[i])))?;
    }
    Ok(())
}
for_types!(comparisons: all);

fn arithmetic<T: Sample + Number>() -> Outcome {
    let (a, b) = &pairs::<T>();
    let c = &Random::new(2).values::<T>(a.len());
    for device in devices() {
        let [x, y, z] = [a, b, c].map(|values| Array::from_slice(&device, values).unwrap());
        let mut table = Table::new();
        for (name, formula) in [
            ("+", &x + &y),
            ("-", &x - &y),
            ("*", &x * &y),
            ("/", &x / &y),
            ("%", &x % &y),
            ("minimum", x.minimum(&y)),
            ("maximum", x.maximum(&y)),
        ] {
            table.exact(name, formula, move |i| a[i].binary(name, b[i]));
        }
        for (name, formula) in [
            ("neg", -&x),
            ("abs", x.abs()),
            ("signum", x.signum()),
            ("square", x.square()),
        ] {
            table.exact(name, formula, move |i| a[i].unary(name));
        }
        table.exact("mul_add", x.mul_add(&y, &z), |i| a[i].fused(b[i], c[i]));
        table.exact("* then +", &x * &y + &z, |i| {
            a[i].binary("*", b[i]).binary("+", c[i])
        });
        table.exact("clamp", x.clamp(&y, &z), |i| {
            a[i].binary("maximum", b[i]).binary("minimum", c[i])
        });
        table.check(&device, &|i| format!("{:?}", (a[i], b[i], c[i])))?;
    }
    Ok(())
}
for_types!(arithmetic: numbers);

fn bits_and_saturation<T: Sample + Integer>() -> Outcome {
    let (a, b) = &pairs::<T>();
    let [lowest, highest] = [f64::MIN, f64::MAX].map(|x| T::of(x).exact().int());
    let width = 8 * size_of::<T>() as i128;
    let clamped = |x: i128| x.clamp(lowest, highest);
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, a)?,
            Array::from_slice(&device, b)?,
        );
        let cases: [(_, _, &dyn Fn(i128, i128) -> i128); _] = [
            ("&", &x & &y, &|a, b| a & b),
            ("|", &x | &y, &|a, b| a | b),
            ("^", &x ^ &y, &|a, b| a ^ b),
            ("!", !&x, &|a, _| !a),
            ("<<", &x << &y, &|a, b| a << b.rem_euclid(width)),
            (">>", &x >> &y, &|a, b| a >> b.rem_euclid(width)),
            ("saturating_add", x.saturating_add(&y), &|a, b| {
                clamped(a + b)
            }),
            ("saturating_sub", x.saturating_sub(&y), &|a, b| {
                clamped(a - b)
            }),
            ("saturating_mul", x.saturating_mul(&y), &|a, b| {
                clamped(a.saturating_mul(b))
            }),
        ];
        let mut table = Table::new();
        for (name, formula, model) in cases {
            table.exact(name, formula, move |i| {
                T::nearest(Exact::Int(model(a[i].exact().int(), b[i].exact().int())))
            });
        }
        table.check(&device, &|i| format!("{:?}", (a[i], b[i])))?;
    }
    Ok(())
}
for_types!(bits_and_saturation: integers);

#[test]
fn logic() -> Outcome {
    let (a, b) = ([false, false, true, true], [false, true, false, true]);
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, &a)?,
            Array::from_slice(&device, &b)?,
        );
        let mut table = Table::new();
        table.exact("&", &x & &y, |i| a[i] & b[i]);
        table.exact("|", &x | &y, |i| a[i] | b[i]);
        table.exact("^", &x ^ &y, |i| a[i] ^ b[i]);
        table.exact("!", !&x, |i| !a[i]);
        table.exact("true ^", true ^ &x, |i| !a[i]);
        table.exact("minimum", x.minimum(&y), |i| a[i] & b[i]);
        table.exact("maximum", x.maximum(&y), |i| a[i] | b[i]);
        table.check(&device, &|i| format!("{:?}", (a[i], b[i])))?;
    }
    Ok(())
}

#[test]
fn scalars_go_on_either_side() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[1i16, -3, 4])?;
        let formula =
            (100 - &x) / 2 + (50 / x.view()) * (17 % &x.view()) + (1 << x.abs()) - (-64 >> x.abs());
        let model =
            |x: i16| (100 - x) / 2 + (50 / x) * (17 % x) + (1 << x.abs()) - (-64 >> x.abs());
        assert_bits(&formula.eval()?.to_vec()?, &[1, -3, 4].map(model), &device);

        let x = Array::from_slice(&device, &[f16::ONE, f16::of(4.0)])?;
        let formula = bf16::of(3.0) - (f16::of(2.0) / &x).cast::<bf16>();
        assert_bits(
            &formula.eval()?.to_vec()?,
            &[1.0, 2.5].map(bf16::of),
            &device,
        );
    }
    Ok(())
}

#[test]
fn the_remainder_of_a_large_float_is_exact() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[1e10f32, -1e10])?;
        assert_bits(&(&x % 3.0).eval()?.to_vec()?, &[1.0, -1.0], &device);
    }
    Ok(())
}
