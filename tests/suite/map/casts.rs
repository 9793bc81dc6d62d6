//! Conversions between every pair of types.

use ironwarp::prelude::*;
use ironwarp::{bf16, f16};

use test_support::{Exact, Outcome, Random, Sample, Table, assert_bits, devices, for_types};

const LEN: usize = 3000;

/// Special values, those around the limits and ties of every other type, and random ones.
fn edges<T: Sample>() -> Vec<T> {
    let mut values = T::specials();
    for power in 0..=64 {
        // Halfway to the next value with the digits of bf16, f16, f32 or f64.
        let ties = [8, 11, 24, 53].map(|digits| (1 << power) + (1i128 << power >> digits));
        for edge in ties.into_iter().flat_map(|tie| [tie, -tie]) {
            let pattern = T::nearest(Exact::Int(edge)).pattern();
            values.extend([-1, 0, 1].map(|by| T::with_pattern(pattern.wrapping_add_signed(by))));
        }
    }
    for limit in [
        127.5,
        128.5,
        254.5,
        255.5,
        32_767.5,
        65_519.0,
        65_520.0,
        65_535.5,
        2_147_483_647.5,
    ] {
        values.extend([limit, -limit].map(T::of));
    }
    values.extend(Random::new(4).values::<T>(LEN - values.len()));
    values
}

fn saturated<U: Sample>(value: Exact) -> U {
    let is_integer = matches!(U::default().exact(), Exact::Int(_)) && U::NAME != "bool";
    let [lowest, highest] = [f64::MIN, f64::MAX].map(|x| U::of(x).exact().int());
    match value {
        Exact::Int(x) if is_integer => U::nearest(Exact::Int(x.clamp(lowest, highest))),
        Exact::Float(x) if is_integer => U::of(x.round_ties_even()),
        _ => U::nearest(value),
    }
}

fn add_rows<'a, T: Sample, U: Sample>(table: &mut Table<'a, U>, source: &'a Array<T>) {
    let models: [fn(Exact) -> U; 2] = [U::nearest, saturated];
    let formulas = [
        ("cast", source.cast()),
        ("saturating_cast", source.saturating_cast()),
    ];
    for ((name, formula), model) in formulas.into_iter().zip(models) {
        judge(
            table,
            &format!("{name} from {}", T::NAME),
            formula,
            exact_edges::<T>(),
            model,
        );
    }
}

fn exact_edges<T: Sample>() -> Vec<Exact> {
    edges().into_iter().map(T::exact).collect()
}

fn judge<'a, U: Sample>(
    table: &mut Table<'a, U>,
    name: &str,
    formula: Expr<'a, U>,
    inputs: Vec<Exact>,
    model: fn(Exact) -> U,
) {
    table.judged(name, formula, move |i, actual| {
        let (input, expected) = (inputs[i], model(inputs[i]));
        (!test_support::same_bits(actual, expected))
            .then(|| format!("{input:?} should give {expected:?}"))
    });
}

fn from_every_type_to<U: Sample>() -> Outcome {
    for device in devices() {
        macro_rules! check {
            ($($source:ident)*) => {
                $(let $source = Array::from_vec(&device, edges::<$source>())?;)*
                let mut table = Table::<U>::new();
                $(add_rows(&mut table, &$source);)*
                table.check(&device, &|i| format!("element {i}"))?;
            };
        }
        check!(bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
    }
    Ok(())
}
for_types!(from_every_type_to: all);

fn widening_every_value<T: Sample>() -> Outcome {
    let values: Vec<T> = (0..1 << 16).map(T::with_pattern).collect();
    let expected: Vec<f32> = values.iter().map(|x| x.converted()).collect();
    for device in devices() {
        let wide = Array::from_slice(&device, &values)?.cast::<f32>().eval()?;
        assert_bits(&wide.to_vec()?, &expected, &device);
        assert_bits(&wide.cast::<T>().eval()?.to_vec()?, &values, &device);
    }
    Ok(())
}
for_types!(widening_every_value: f16 bf16);

/// An `f64` just off a tie would land on it as an `f32`, and then go the wrong way.
fn narrowing_rounds_once_at_every_tie<T: Sample>() -> Outcome {
    let largest = T::of(f64::INFINITY).pattern() - 1;
    let (mut doubles, mut singles, mut expected) = (Vec::new(), Vec::new(), Vec::new());
    for low in 0..largest {
        let [below, above] = [low, low + 1].map(|bits| T::with_pattern(bits).converted::<f64>());
        let tie = below.midpoint(above);
        doubles.extend([tie.next_down(), tie, tie.next_up()]);
        singles.extend([(tie as f32).next_down(), tie as f32, (tie as f32).next_up()]);
        expected.extend([low, low + low % 2, low + 1].map(T::with_pattern));
    }
    for device in devices() {
        let narrowed = Array::from_slice(&device, &doubles)?.cast::<T>().eval()?;
        assert_bits(
            &narrowed.to_vec()?,
            &expected,
            format!("from f64 on {device}"),
        );
        let narrowed = Array::from_slice(&device, &singles)?.cast::<T>().eval()?;
        assert_bits(
            &narrowed.to_vec()?,
            &expected,
            format!("from f32 on {device}"),
        );
    }
    Ok(())
}
for_types!(narrowing_rounds_once_at_every_tie: f16 bf16);
