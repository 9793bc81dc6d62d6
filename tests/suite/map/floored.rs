//! Division that rounds down.

use ironwarp::Integer;
use ironwarp::prelude::*;
use test_support::{Outcome, Sample, Table, assert_bits, devices, for_types, pairs};

fn of_integers<T: Sample + Integer>() -> Outcome {
    let (a, b) = &pairs::<T>();
    let model = |i: usize| {
        let (a, b) = (a[i].exact().int(), b[i].exact().int());
        let quotient = (a * b.signum()).checked_div_euclid(b.abs());
        let both = quotient.map_or([0, 0], |quotient| [quotient, a - quotient * b]);
        both.map(|value| T::with_pattern(value as u64))
    };
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, a)?,
            Array::from_slice(&device, b)?,
        );
        let mut table = Table::new();
        table.exact("div_floor", x.div_floor(&y), |i| model(i)[0]);
        table.exact("rem_floor", x.rem_floor(&y), |i| model(i)[1]);
        table.check(&device, &|i| format!("{:?}", (a[i], b[i])))?;
    }
    Ok(())
}
for_types!(of_integers: u8 i8 i32 i64);

fn of_floats<T: Sample + Float>() -> Outcome {
    const INF: f64 = f64::INFINITY;
    const NAN: f64 = f64::NAN;
    // Two operands, and what NumPy's `divmod` gives.
    let rows = [
        [-9.0, 4.0, -3.0, 3.0],
        [9.0, -4.0, -3.0, -3.0],
        [-9.5, -4.0, 2.0, -1.5],
        [8.0, -4.0, -2.0, -0.0],
        [-8.0, 4.0, -2.0, 0.0],
        [-0.0, 4.0, -0.0, 0.0],
        [0.0, -4.0, -0.0, -0.0],
        [-1.0, -4.0, 0.0, -1.0],
        [1.0, INF, 0.0, 1.0],
        [-1.0, INF, -1.0, INF],
        [INF, 2.0, NAN, NAN],
        [1.0, -0.0, -INF, NAN],
        [0.0, 0.0, NAN, NAN],
        [1.0, NAN, NAN, NAN],
    ];
    let [a, b, quotients, remainders] =
        [0, 1, 2, 3].map(|column| rows.map(|row| T::of(row[column])));
    for device in devices() {
        let (x, y) = (
            Array::from_slice(&device, &a)?,
            Array::from_slice(&device, &b)?,
        );
        assert_bits(&x.div_floor(&y).eval()?.to_vec()?, &quotients, &device);
        assert_bits(&x.rem_floor(&y).eval()?.to_vec()?, &remainders, &device);
    }
    Ok(())
}
for_types!(of_floats: f16 f32 f64);

#[test]
fn a_quotient_is_not_rounded_up_to_an_integer() -> Outcome {
    for device in devices() {
        let one = Array::full(&device, [], 1.0f64)?;
        assert_eq!((&one / 0.1).floor().sum()?, 10.0);
        assert_eq!(one.div_floor(0.1).sum()?, 9.0);
    }
    Ok(())
}
