//! Alignment, strides, broadcasts and fused formulas never show in the bits.

use ironwarp::prelude::*;
use ironwarp_kernels::math::single;

use crate::axis::kinds::{self, Form, Input, Kind, array, by_state, check};
use crate::axis::model::{self, Term};
use crate::axis::report::{everywhere, tests};
use test_support::{Operand, Outcome, Random, assert_bits, gpus};

fn offsets<T: Term>(kinds: &[Kind<T>]) -> Outcome {
    const LEN: usize = 20_011;
    let values = model::terms::<T>(&mut Random::new(1), LEN);
    let backwards: Vec<_> = values.iter().copied().rev().collect();
    let doubled: Vec<_> = values.iter().flat_map(|&x| [x, T::default()]).collect();
    everywhere(|device, report| {
        let check = |view: ArrayView<'_, T>| {
            let input = Input::new(view, &values);
            check(report, kinds, &input, &[Form::Axis(&[0])]);
        };
        for offset in [0, 1, 2, 3, 5] {
            let padded = |values| Array::from_slice(device, &[&doubled[..offset], values].concat());
            check(padded(&values)?.slice(offset..)?);
            check(padded(&backwards)?.slice(offset..)?.flip(0)?);
        }
        check(Array::from_slice(device, &doubled)?.step_axis(0, 2)?);
        Ok(())
    })
}

tests! {
    offsets_f32: offsets::<f32>(&[kinds::sum(), kinds::cumsum()]);
    offsets_of_large_states: offsets::<f32>(&[kinds::var(), kinds::argmin()]);
    offsets_f64: offsets::<f64>(&[kinds::sum(), kinds::cumsum()]);
    offsets_u8: offsets::<u8>(&[kinds::sum(), kinds::argmax()]);
    offsets_i16: offsets::<i16>(&[kinds::min(), kinds::cumsum()]);
}

/// One matrix, stored by columns, with padded rows, and backwards.
fn layouts(form: Form<'_>, [rows, columns]: [usize; 2]) -> Outcome {
    let values = model::terms::<f32>(&mut Random::new(2), rows * columns);
    everywhere(|device, report| {
        let packed = array(device, &values, &[rows, columns])?;
        let by_columns = packed.t().to_array()?;
        let backwards = packed.flip(0)?.flip(1)?.to_array()?;
        let mut padded = Array::full(device, [rows, columns + 4], f32::NAN)?;
        padded.slice_axis_mut(1, 4..)?.assign(&packed)?;
        let backwards = backwards.flip(0)?.flip(1)?;
        for view in [by_columns.t(), padded.slice_axis(1, 4..)?, backwards] {
            check(report, &by_state(), &Input::new(view, &values), &[form]);
        }
        Ok(())
    })
}

tests! {
    layouts_whole: layouts(Form::Whole, [132, 260]);
    layouts_whole_and_odd: layouts(Form::Whole, [131, 259]);
    layouts_down: layouts(Form::Axis(&[0]), [600, 36]);
    layouts_along: layouts(Form::Axis(&[1]), [36, 600]);
}

fn random_views<T: Term>(kinds: &[Kind<T>], first_seed: u64) -> Outcome {
    everywhere(|device, report| {
        // Each case compiles kernels on a GPU.
        for seed in (first_seed..).take(if device.is_gpu() { 12 } else { 60 }) {
            let random = &mut Random::new(seed);
            let shape: Vec<_> = random.shape().iter().map(|&extent| extent.max(1)).collect();
            let selection = Operand::<T>::input(device, random, &shape)?.selection;
            let values = model::terms(random, selection.parent_len());
            let x = Operand::new(device, selection, values)?;
            let mut axes: Vec<_> = (0..shape.len()).collect();
            random.shuffle(&mut axes);
            axes.truncate(1 + random.below(shape.len().max(1)));
            let stored = Form::AxisInto(&axes, seed);
            let form = random.pick(&[Form::Axis(&axes), stored]);
            let kind = &kinds[seed as usize % kinds.len()];
            kind.check(report, &Input::new(x.view(), &x.values), form);
        }
        Ok(())
    })
}

tests! {
    random_sums: random_views::<f32>(&[kinds::sum()], 0);
    random_products: random_views::<f64>(&[kinds::sum(), kinds::product()], 100);
    random_moments: random_views::<f32>(&kinds::moments(), 200);
    random_positions: random_views::<f32>(&[kinds::argmin(), kinds::argmax()], 300);
    random_scans: random_views::<f32>(&[kinds::cumsum()], 400);
    random_scans_f64: random_views::<f64>(&[kinds::cumsum()], 500);
    random_bytes: random_views::<u8>(&kinds::of_numbers(), 600);
    random_shorts: random_views::<i16>(&kinds::of_numbers(), 700);
    random_halves: random_views::<ironwarp::f16>(&kinds::of_floats(), 800);
    random_masks: random_views(&[kinds::any(), kinds::all(), kinds::count()], 900);
}

/// Formulas of several inputs, some of them broadcast, and of none that is in memory.
fn formulas(form: Form<'_>) -> Outcome {
    let shape @ [rows, columns] = [70, 300];
    let random = &mut Random::new(3);
    let [a, row, column] = [rows * columns, columns, rows].map(|n| model::terms::<f32>(random, n));
    let bytes = random.patterns::<u8>(rows * columns);
    everywhere(|device, report| {
        let check = |name: &str, expr: Expr<'_, f32>, element: &dyn Fn(usize) -> f32| {
            let values: Vec<_> = (0..rows * columns).map(element).collect();
            let input = Input {
                name: name.into(),
                device,
                expr,
                shape: shape.to_vec(),
                values: &values,
            };
            let kinds = [kinds::sum(), kinds::argmax(), kinds::cumsum()];
            check(report, &kinds, &input, &[form]);
        };
        let (x, b) = (array(device, &a, &shape)?, array(device, &bytes, &shape)?);
        let r = array(device, &row, &[columns])?;
        let c = array(device, &column, &[rows, 1])?;
        let mixed = (&x - &r).square() * &c + b.cast::<f32>();
        check("mixed inputs", mixed, &|i| {
            let gap = a[i] - row[i % columns];
            gap * gap * column[i / columns] + f32::from(bytes[i])
        });
        check("an outer product", &c * &r, &|i| {
            column[i / columns] * row[i % columns]
        });
        let repeated = r.slice(..1)?.broadcast(shape)?;
        check("one element", repeated.expr(), &|_| row[0]);
        let index = Expr::index(device, shape).cast::<f32>();
        check("an index", index * 0.1, &|i| i as f32 * 0.1);
        Ok(())
    })
}

tests! {
    formulas_whole: formulas(Form::Whole);
    formulas_down: formulas(Form::Axis(&[0]));
    formulas_along: formulas(Form::Axis(&[1]));
}

/// A long formula gets shorter runs and smaller tiles.
#[test]
fn a_long_formula() -> Outcome {
    let start = model::terms::<f32>(&mut Random::new(4), 36 * 600);
    let end = |&x: &f32| (0..60).fold(x, |y, _| y * 0.5 + x);
    let values: Vec<_> = start.iter().map(end).collect();
    everywhere(|device, report| {
        let x = array(device, &start, &[36, 600])?;
        let input = Input {
            expr: (0..60).fold(x.expr(), |y, _| y * 0.5 + &x),
            ..Input::new(x.view(), &values)
        };
        let forms = [Form::Whole, Form::Axis(&[0]), Form::Axis(&[1])];
        check(report, &[kinds::sum(), kinds::cumsum()], &input, &forms);
        Ok(())
    })
}

/// A costly formula of two inputs gets runs of one load, and its scan fewer registers.
fn costly_formula(shape: [usize; 2], forms: &[Form<'_>]) -> Outcome {
    let random = &mut Random::new(5);
    let [a, b] = [(); 2].map(|()| model::terms::<f32>(random, shape[0] * shape[1]));
    let term = |(&a, &b): (&f32, &f32)| single::exp(-(a - b) * (a - b)) * a + b;
    let values: Vec<_> = a.iter().zip(&b).map(term).collect();
    everywhere(|device, report| {
        let (x, y) = (array(device, &a, &shape)?, array(device, &b, &shape)?);
        let gap = &x - &y;
        let input = Input {
            expr: (-&gap * &gap).exp() * &x + &y,
            ..Input::new(x.view(), &values)
        };
        let kinds = [kinds::sum(), kinds::argmax(), kinds::cumsum()];
        check(report, &kinds, &input, forms);
        Ok(())
    })
}

tests! {
    costly_formula_of_long_lines: costly_formula([3, 70_004], &[Form::Whole, Form::Axis(&[1])]);
    costly_formula_of_an_odd_length: costly_formula([1, 100_003], &[Form::Whole]);
    costly_formula_of_short_lines: costly_formula([300, 64], &[Form::Axis(&[1])]);
}

/// A thread takes several whole lines. Past eight elements, each is more than one piece.
#[test]
fn short_lines_that_lie_side_by_side_in_only_one_input() -> Outcome {
    for gpu in gpus() {
        for len in [3, 8, 9, 15] {
            let a = Expr::<f32>::normal(&gpu, [len, 1 << 16], 1).eval()?;
            let b = Expr::<f32>::normal(&gpu, [1 << 16, len], 2).eval()?;
            let product = a.t() * &b;
            let expected = product.eval()?.sum_axis(1)?.to_vec()?;
            assert_bits(&product.sum_axis(1)?.to_vec()?, &expected, len);
        }
    }
    Ok(())
}
