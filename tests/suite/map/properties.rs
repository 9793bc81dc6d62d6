//! Random formulas over random shapes, strides and types.
//!
//! Every device must give the bits of one scalar model, and so the bits of every other device.

use ironwarp::prelude::*;
use ironwarp::{Number, Result};

use test_support::{Exact, Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

/// Each case costs a GPU one compilation, so it runs only the first few.
const CPU_CASES: u64 = 150;
const GPU_CASES: u64 = 14;

/// A formula, its text and its elements.
#[derive(Clone)]
struct Term<'a, T> {
    formula: Expr<'a, T>,
    text: String,
    values: Vec<T>,
}

impl<'a, T: Sample + Number> Term<'a, T> {
    fn new(formula: Expr<'a, T>, text: String, values: impl Iterator<Item = T>) -> Self {
        Self {
            formula,
            text,
            values: values.collect(),
        }
    }

    fn cast_from<U: Sample>(name: &str, operand: &'a Operand<U>) -> Self {
        let values = operand.values.iter().map(|x| x.converted());
        Self::new(operand.view().cast(), name.into(), values)
    }

    /// An operation on some of `terms`.
    fn combine(random: &mut Random, terms: &[Self]) -> Self {
        let (a, b, c) = (
            &terms[terms.len() - 1],
            random.pick(terms),
            random.pick(terms),
        );
        let (x, y, z) = (a.formula.clone(), b.formula, c.formula);
        let triples = (0..a.values.len()).map(|i| (a.values[i], b.values[i], c.values[i]));
        let unary = [
            ("neg", -&x),
            ("abs", x.clone().abs()),
            ("square", x.clone().square()),
        ];
        let binary = [
            ("+", &x + &y),
            ("-", &x - &y),
            ("*", &x * &y),
            ("/", &x / &y),
            ("%", &x % &y),
            ("minimum", x.clone().minimum(&y)),
            ("maximum", x.clone().maximum(&y)),
        ];
        match random.below(8) {
            0 => {
                let (name, formula) = random.pick(&unary);
                Self::new(
                    formula,
                    format!("{name}({})", a.text),
                    triples.map(|(a, ..)| a.unary(name)),
                )
            }
            1 => Self::new(
                x.mul_add(y, z),
                format!("mul_add({}, {}, {})", a.text, b.text, c.text),
                triples.map(|(a, b, c)| a.fused(b, c)),
            ),
            2 => Self::new(
                Expr::select(y.clone().lt(z), x, y),
                format!("select({1} < {2}, {0}, {1})", a.text, b.text, c.text),
                triples.map(|(a, b, c)| if b < c { a } else { b }),
            ),
            _ => {
                let (name, formula) = random.pick(&binary);
                let text = format!("({} {name} {})", a.text, b.text);
                Self::new(formula, text, triples.map(|(a, b, _)| a.binary(name, b)))
            }
        }
    }
}

fn one_case<T: Sample + Number>(device: &Device, seed: u64) -> Outcome {
    let random = &mut Random::new(seed);
    let shape = random.shape();
    let len = shape.iter().product();
    let a = Operand::<T>::input(device, random, &shape)?;
    let b = Operand::<T>::input(device, random, &shape)?;
    let bytes = Operand::<u8>::input(device, random, &shape)?;
    let doubles = Operand::<f64>::input(device, random, &shape)?;
    let mut out = Operand::<T>::output(device, random, &shape)?;
    let scalar = random.values::<T>(1)[0];
    let indices = (0..len).map(|i| T::nearest(Exact::Int(i as i128)));
    let mut terms = vec![
        Term::new(
            ironwarp::IntoExpr::into_expr(scalar),
            format!("{scalar:?}"),
            (0..len).map(|_| scalar),
        ),
        Term::new(Expr::index(device, &shape).cast(), "index".into(), indices),
        Term::cast_from("bytes", &bytes),
        Term::cast_from("doubles", &doubles),
        Term::new(b.view().expr(), "b".into(), b.values.iter().copied()),
        Term::new(a.view().expr(), "a".into(), a.values.iter().copied()),
    ];
    for _ in 0..random.below(6) {
        terms.push(Term::combine(random, &terms));
    }
    let Term {
        formula,
        text,
        values,
    } = terms.pop().unwrap();
    let case =
        format!("seed {seed}: {text} with a = {a}, b = {b}, bytes = {bytes}, doubles = {doubles}");
    let fail = |error| panic!("{case}: {error}");
    match random.below(3) {
        0 => {
            let result = formula
                .eval()
                .unwrap_or_else(|error| panic!("{case}: {error}"));
            assert_eq!(result.shape(), shape, "{case}");
            assert_bits(&result.to_vec()?, &values, format!("eval, {case}"));
        }
        1 => {
            out.view_mut().assign(formula).unwrap_or_else(fail);
            out.assert_written(&values, format!("assign, {case}"));
        }
        _ => {
            out.view_mut()
                .update(|old| old - formula)
                .unwrap_or_else(fail);
            let expected: Vec<_> = (0..len)
                .map(|i| out.values[i].binary("-", values[i]))
                .collect();
            out.assert_written(&expected, format!("update, {case}"));
        }
    }
    Ok(())
}

/// Runs `case` for each device and seed, and goes on after a failure so as to report them all.
fn for_seeds<T: Sample>(case: fn(&Device, u64) -> Outcome) -> Outcome {
    let first = T::NAME
        .bytes()
        .fold(0, |seed, byte| seed * 1000 + u64::from(byte))
        * 1000;
    let mut failed = Vec::new();
    for device in devices() {
        let count = if device.is_gpu() {
            GPU_CASES
        } else {
            CPU_CASES
        };
        for seed in first..first + count {
            let run = std::panic::AssertUnwindSafe(|| case(&device, seed).unwrap());
            if std::panic::catch_unwind(run).is_err() && failed.len() < 100 {
                failed.push((device.clone(), seed));
            }
        }
    }
    assert!(
        failed.is_empty(),
        "these failed, as printed above: {failed:?}"
    );
    Ok(())
}

fn formulas_match_a_scalar_loop<T: Sample + Number>() -> Outcome {
    for_seeds::<T>(one_case::<T>)
}
for_types!(formulas_match_a_scalar_loop: numbers);

/// Plain copies have layouts to themselves, such as tiled transposes.
fn copies_match_a_scalar_loop<T: Sample>() -> Outcome {
    for_seeds::<T>(|device, seed| {
        let random = &mut Random::new(!seed);
        let shape = random.shape();
        let input = Operand::<T>::input(device, random, &shape)?;
        let mut out = Operand::<T>::output(device, random, &shape)?;
        out.view_mut().assign(input.view())?;
        out.assert_written(&input.values, format!("seed {seed}: a copy of {input}"));
        Ok(())
    })
}
for_types!(copies_match_a_scalar_loop: bool u16 f32 i64);

/// The model here is one function at a time, over slices on the CPU.
fn fusing_functions_changes_no_bits<T: Sample + Float>() -> Outcome {
    fn apply<'a, T: Float>(function: usize, x: Expr<'a, T>, y: Expr<'a, T>) -> Expr<'a, T> {
        match function {
            0 => x.sin() + y,
            1 => x.exp() - y,
            2 => x.abs().ln() * y,
            3 => x.tanh() / y,
            4 => x.atan2(y),
            5 => x.abs().powf(y),
            6 => x.hypot(y).cos(),
            _ => x.erf() * y.sigmoid(),
        }
    }
    for_seeds::<T>(|device, seed| {
        let random = &mut Random::new(seed + 500);
        let shape = random.shape();
        let x = Operand::<T>::input(device, random, &shape)?;
        let y = Operand::<T>::input(device, random, &shape)?;
        let functions = [random.below(8), random.below(8)];
        let step = |values: Vec<T>, function| -> Result<_> {
            let [x, y] = [&values, &y.values].map(|values| ArrayView::from(&values[..]).expr());
            apply(function, x, y).eval()?.to_vec()
        };
        let expected = functions.into_iter().try_fold(x.values.clone(), step)?;
        let fused = functions
            .iter()
            .fold(x.view().expr(), |x, &f| apply(f, x, y.view().expr()));
        let case = format!("seed {seed}: functions {functions:?} of {x} and {y}");
        assert_bits(&fused.eval()?.to_vec()?, &expected, case);
        Ok(())
    })
}
for_types!(fusing_functions_changes_no_bits: f32 f64);
