//! Each reduction in each of its forms, beside its model.

use std::cmp::Ordering::{Greater, Less};

use ironwarp::prelude::*;
use ironwarp::{Number, Result};

use crate::axis::model::{self, Lines, Term, assert_near, epsilon};
use crate::axis::report::Report;
use test_support::{Operand, Outcome, Random, Sample, assert_bits};

/// An expression, and its elements in row-major order.
pub struct Input<'a, T> {
    pub name: String,
    pub device: &'a Device,
    pub expr: Expr<'a, T>,
    pub shape: Vec<usize>,
    pub values: &'a [T],
}

impl<'a, T: Sample> Input<'a, T> {
    pub fn new(view: ArrayView<'a, T>, values: &'a [T]) -> Self {
        let (shape, strides) = (view.shape().to_vec(), view.strides());
        let past = view.as_ptr().addr() % 16;
        Self {
            name: format!("{} {shape:?}, strides {strides:?}, at 16n+{past}", T::NAME),
            device: view.device(),
            expr: view.expr(),
            shape,
            values,
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub enum Form<'a> {
    Whole,
    Into,
    Axis(&'a [usize]),
    /// Into a random view from this seed. With an odd one, the output keeps the axes.
    AxisInto(&'a [usize], u64),
}

struct Forms<T, U> {
    name: &'static str,
    whole: fn(Expr<'_, T>) -> Result<U>,
    into: fn(Expr<'_, T>, &mut ArrayViewMut<'_, U>) -> Outcome,
    axis: fn(Expr<'_, T>, &[usize]) -> Result<Array<U>>,
    axis_into: fn(Expr<'_, T>, &[usize], &mut ArrayViewMut<'_, U>) -> Outcome,
    model: fn(&[T]) -> U,
}

/// An operation that can be compared with its model.
pub trait Check<T> {
    fn check(&self, report: &Report, input: &Input<'_, T>, form: Form<'_>);
}
pub type Kind<T> = Box<dyn Check<T>>;

impl<T: Sample, U: Sample> Check<T> for Forms<T, U> {
    fn check(&self, report: &Report, input: &Input<'_, T>, form: Form<'_>) {
        let all: Vec<_> = (0..input.shape.len()).collect();
        let (axes, seed) = match form {
            Form::Whole | Form::Into => (&all[..], 0),
            Form::Axis(axes) => (axes, 0),
            Form::AxisInto(axes, seed) => (axes, seed),
        };
        let extent = |&axis: &usize| match axes.contains(&axis) {
            true => (seed % 2 == 1).then_some(1),
            false => Some(input.shape[axis]),
        };
        let shape: Vec<_> = all.iter().filter_map(extent).collect();
        let name = format!("{} {form:?} of {}", self.name, input.name);
        report.case(name, &mut || {
            let (x, lines) = (input.expr.clone(), Lines::new(&input.shape, axes));
            let expected = lines.of(input.values).map(|line| (self.model)(&line));
            let expected: Vec<_> = expected.collect();
            match form {
                Form::Whole => assert_bits(&[(self.whole)(x)?], &expected, "the result"),
                Form::Axis(_) => {
                    let result = (self.axis)(x, axes)?;
                    assert_eq!(result.shape(), shape);
                    assert_bits(&result.to_vec()?, &expected, "the result");
                }
                Form::Into | Form::AxisInto(..) => {
                    let mut out = Operand::output(input.device, &mut Random::new(seed), &shape)?;
                    match form {
                        Form::Into => (self.into)(x, &mut out.view_mut())?,
                        _ => (self.axis_into)(x, axes, &mut out.view_mut())?,
                    }
                    out.assert_written(&expected, "stored");
                }
            }
            Ok(())
        });
    }
}

/// Running sums, along the first of the axes.
struct Scan;

impl<T: Term> Check<T> for Scan {
    fn check(&self, report: &Report, input: &Input<'_, T>, form: Form<'_>) {
        let (Form::Axis(&[axis, ..]) | Form::AxisInto(&[axis, ..], _)) = form else {
            return;
        };
        report.case(format!("cumsum {form:?} of {}", input.name), &mut || {
            let (x, shape) = (input.expr.clone(), &input.shape);
            let expected = model::cumsum_axis(input.values, shape, axis);
            if let Form::AxisInto(_, seed) = form {
                let mut out = Operand::output(input.device, &mut Random::new(seed), shape)?;
                x.cumsum_axis_into(axis, &mut out.view_mut())?;
                out.assert_written(&expected, "stored");
            } else {
                let result = x.cumsum_axis(axis)?;
                assert_eq!(result.shape(), shape);
                assert_bits(&result.to_vec()?, &expected, "the result");
            }
            Ok(())
        });
    }
}

pub fn cumsum<T: Term>() -> Kind<T> {
    Box::new(Scan)
}

/// The order of a variance's operations is not public. So the expected bits are those of a packed
/// line on the CPU, once they are seen to be near a wider reference.
fn spread<T: Term + Float>(line: &[T], less: usize, root: bool) -> T {
    let packed = ArrayView::from_parts(line, 0, [line.len()], [1]).unwrap();
    let result = match (less, root) {
        (0, false) => packed.var(),
        (0, true) => packed.std(),
        (_, false) => packed.sample_var(),
        (_, true) => packed.sample_std(),
    };
    let (result, variance) = (result.unwrap(), model::variance(line, less));
    let expected = if root { variance.sqrt() } else { variance };
    // Each mean on the way is rounded, at the size of the elements.
    let working = epsilon::<T>().min(f32::EPSILON.into());
    let size = line[0].to_f64().abs() + variance.sqrt();
    let scale = if root { size } else { size * variance.sqrt() };
    let underflow = T::with_pattern(1).to_f64();
    let tolerance = 8.0 * working * scale + epsilon::<T>() * expected + underflow;
    assert_near(result, expected, tolerance);
    result
}

macro_rules! kinds {
    ($([$($generics:tt)*] $element:ty => $result:ty,
        [$name:ident $into:ident $axis:ident $axis_into:ident], $whole:expr, $model:expr;)*) => {$(
        pub fn $name<$($generics)*>() -> Kind<$element> {
            Box::new(Forms::<$element, $result> {
                name: stringify!($name),
                whole: |x| x.$name().map($whole),
                into: |x, out| x.$into(out),
                axis: |x, axes| x.$axis(axes),
                axis_into: |x, axes, out| x.$axis_into(axes, out),
                model: $model,
            })
        }
    )*};
}
kinds! {
    [T: Term] T => T::Sum, [sum sum_into sum_axis sum_axis_into], |x| x, model::sum;
    [T: Term + Number] T => T::Sum, [product product_into product_axis product_axis_into],
        |x| x, model::product;
    [T: Term] T => T, [min min_into min_axis min_axis_into],
        Option::unwrap, |line| line[model::extreme(line, Less)];
    [T: Term] T => T, [max max_into max_axis max_axis_into],
        Option::unwrap, |line| line[model::extreme(line, Greater)];
    [T: Term] T => u64, [argmin argmin_into argmin_axis argmin_axis_into],
        |at| at.unwrap() as u64, |line| model::extreme(line, Less) as u64;
    [T: Term] T => u64, [argmax argmax_into argmax_axis argmax_axis_into],
        |at| at.unwrap() as u64, |line| model::extreme(line, Greater) as u64;
    [T: Term + Float] T => T, [mean mean_into mean_axis mean_axis_into], |x| x, model::mean;
    [T: Term + Float] T => T, [var var_into var_axis var_axis_into],
        |x| x, |line| spread(line, 0, false);
    [T: Term + Float] T => T, [std std_into std_axis std_axis_into],
        |x| x, |line| spread(line, 0, true);
    [T: Term + Float] T => T, [sample_var sample_var_into sample_var_axis sample_var_axis_into],
        |x| x, |line| spread(line, 1, false);
    [T: Term + Float] T => T, [sample_std sample_std_into sample_std_axis sample_std_axis_into],
        |x| x, |line| spread(line, 1, true);
    [] bool => bool, [any any_into any_axis any_axis_into], |x| x, |line| line.contains(&true);
    [] bool => bool, [all all_into all_axis all_axis_into], |x| x, |line| !line.contains(&false);
    [] bool => u64, [count count_into count_axis count_axis_into],
        |count| count as u64, |line| line.iter().filter(|&&set| set).count() as u64;
}

pub fn of_elements<T: Term>() -> Vec<Kind<T>> {
    vec![sum(), min(), max(), argmin(), argmax(), cumsum()]
}

pub fn of_numbers<T: Term + Number>() -> Vec<Kind<T>> {
    of_elements().into_iter().chain([product()]).collect()
}

pub fn moments<T: Term + Float>() -> Vec<Kind<T>> {
    vec![mean(), var(), std(), sample_var(), sample_std()]
}

pub fn of_floats<T: Term + Float>() -> Vec<Kind<T>> {
    of_numbers().into_iter().chain(moments()).collect()
}

/// One for each size of state, and the scan.
pub fn by_state<T: Term + Float>() -> Vec<Kind<T>> {
    vec![sum(), argmax(), var(), cumsum()]
}

/// Checks each kind in each form.
pub fn check<T>(report: &Report, kinds: &[Kind<T>], input: &Input<'_, T>, forms: &[Form<'_>]) {
    for kind in kinds {
        for &form in forms {
            kind.check(report, input, form);
        }
    }
}

/// An array of this shape.
pub fn array<T: Element>(device: &Device, values: &[T], shape: &[usize]) -> Result<Array<T>> {
    Array::from_slice(device, values)?.into_shape(shape)
}

/// Checks each kind on a packed array of [`model::terms`].
pub fn check_packed<T: Term>(
    (device, report): (&Device, &Report),
    kinds: &[Kind<T>],
    shape: &[usize],
    forms: &[Form<'_>],
) -> Outcome {
    let len = shape.iter().product();
    let values = model::terms(&mut Random::new(len as u64), len);
    let x = array(device, &values, shape)?;
    check(report, kinds, &Input::new(x.view(), &values), forms);
    Ok(())
}
