//! BLAS level 1 and `gemv`, over every kind of increment.

use std::cmp::Ordering::Greater;

use ironwarp::prelude::*;
use ironwarp::{Result, f16};

use crate::axis::kinds::array;
use crate::axis::model::{self, Term, Total, assert_near, epsilon, widened};
use crate::axis::report::{everywhere, tests};
use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

/// Vectors of [`model::terms`] with an increment. The gaps hold 7, and must keep it.
struct Vector<T> {
    parent: Array<T>,
    step: isize,
    values: Vec<T>,
}

impl<T: Sample> Vector<T> {
    fn spaced(values: &[T], step: isize) -> Vec<T> {
        let gap = step.unsigned_abs();
        let mut spaced = vec![T::of(7.0); values.len() * gap];
        for (i, &value) in values.iter().enumerate() {
            spaced[gap * if step < 0 { values.len() - 1 - i } else { i }] = value;
        }
        spaced
    }

    fn new(device: &Device, seed: u64, len: usize, step: isize) -> Result<Self> {
        let values = model::terms(&mut Random::new(seed), len);
        let parent = Array::from_slice(device, &Self::spaced(&values, step))?;
        Ok(Self {
            parent,
            step,
            values,
        })
    }

    fn view(&mut self) -> Result<ArrayViewMut<'_, T>> {
        let view = self.parent.step_axis_mut(0, self.step.unsigned_abs())?;
        if self.step < 0 {
            view.flip_mut(0)
        } else {
            Ok(view)
        }
    }

    #[track_caller]
    fn assert_holds(&self, expected: &[T]) -> Outcome {
        let expected = Self::spaced(expected, self.step);
        assert_bits(&self.parent.to_vec()?, &expected, "with its gaps");
        Ok(())
    }
}

/// A case for each of some lengths and pairs of increments.
fn on_vectors<T: Sample>(test: fn(&mut Vector<T>, &mut Vector<T>) -> Outcome) -> Outcome {
    everywhere(|device, report| {
        for steps in [[1, 1], [-1, 1], [2, -3]] {
            for len in [0, 1, 17, 4096, 70_001] {
                report.case(format!("{len} elements, increments {steps:?}"), &mut || {
                    let x = &mut Vector::new(device, 1, len, steps[0])?;
                    test(x, &mut Vector::new(device, 2, len, steps[1])?)
                });
            }
        }
        Ok(())
    })
}

fn zip<T: Copy, U>(x: &[T], y: &[T], each: impl Fn(T, T) -> U) -> Vec<U> {
    x.iter().zip(y).map(|(&x, &y)| each(x, y)).collect()
}

fn axpby_and_scal<T: Term + Float>() -> Outcome {
    on_vectors::<T>(|x, y| {
        let (a, b) = (T::of(1.7), T::of(-0.3));
        blas::axpby(a, &x.view()?, b, &mut y.view()?)?;
        y.assert_holds(&zip(&x.values, &y.values, |x, y| a.fused(x, b * y)))?;
        blas::scal(a, &mut x.view()?)?;
        x.assert_holds(&x.values.iter().map(|&x| a * x).collect::<Vec<_>>())
    })
}
for_types!(axpby_and_scal: f32 f64);

fn swap_and_copy<T: Term>() -> Outcome {
    on_vectors::<T>(|x, y| {
        blas::swap(&mut x.view()?, &mut y.view()?)?;
        x.assert_holds(&y.values)?;
        y.assert_holds(&x.values)?;
        blas::copy(&x.view()?, &mut y.view()?)?;
        y.assert_holds(&y.values)
    })
}
for_types!(swap_and_copy: f32 f64);

fn rot<T: Term + Float>() -> Outcome {
    on_vectors::<T>(|x, y| {
        let (c, s) = (T::of(0.6), T::of(0.8));
        blas::rot(&mut x.view()?, &mut y.view()?, c, s)?;
        x.assert_holds(&zip(&x.values, &y.values, |x, y| c * x + s * y))?;
        y.assert_holds(&zip(&x.values, &y.values, |x, y| c * y - s * x))
    })
}
for_types!(rot: f32 f64);

/// The dot product in the working precision.
fn products<T: Term>(x: &[T], y: &[T]) -> T::Total {
    match zip::<T::Total, _>(&widened(x), &widened(y), Total::times) {
        none if none.is_empty() => T::Total::default(),
        products => model::tree(&products, Total::plus),
    }
}

fn dot<T: Term + Float>() -> Outcome {
    on_vectors::<T>(|x, y| {
        let expected = products(&x.values, &y.values).converted();
        assert_bits(&[blas::dot(&x.view()?, &y.view()?)?], &[expected], "dot");
        let mut out = Array::zeros(x.view()?.device(), [])?;
        blas::dot_into(&x.view()?, &y.view()?, &mut out)?;
        assert_bits(&out.to_vec()?, &[expected], "dot_into");
        Ok(())
    })
}
for_types!(dot: f16 f32 f64);

fn norms<T: Term + Float>() -> Outcome {
    on_vectors::<T>(|x, _| {
        let sizes: Vec<_> = x.values.iter().map(|x| x.unary("abs")).collect();
        let asum = products(&sizes, &vec![T::of(1.0); sizes.len()]).converted();
        let nrm2 = T::of(products::<f64>(&widened(&sizes), &widened(&sizes)).sqrt());
        let x = x.view()?;
        let actual = [blas::asum(&x)?, blas::nrm2(&x)?];
        assert_bits(&actual, &[asum, nrm2], "asum and nrm2");
        let largest = (!sizes.is_empty()).then(|| model::extreme(&sizes, Greater));
        assert_eq!(blas::iamax(&x)?, largest, "iamax");
        Ok(())
    })
}
for_types!(norms: f32 f64);

#[test]
fn nrm2_neither_overflows_nor_underflows() -> Outcome {
    let (inf, nan, least) = (f64::INFINITY, f64::NAN, f64::from_bits(1));
    let mut cases = vec![
        ([3.0 * least, 4.0 * least], 5.0 * least),
        ([f64::MAX, 0.0], f64::MAX),
        ([f64::MAX, f64::MAX], inf),
        ([1e300, 1e-300], 1e300),
        ([1e-300, -1.0], 1.0),
        ([0.0, -0.0], 0.0),
        ([-inf, 1.0], inf),
        ([1e-300, inf], inf),
    ];
    cases.extend([1e-300, 1.0, 1e300, inf].map(|x| ([x, nan], nan)));
    // Some of these pairs lie either side of where the scale changes.
    let scales = [
        1e-300,
        1e-160,
        2f64.powi(-511) / 3.5,
        2f64.powi(480) / 3.5,
        1e160,
        1e300,
    ];
    cases.extend(scales.map(|scale| ([3.0 * scale, -4.0 * scale], 5.0 * scale)));
    everywhere(|device, report| {
        for &(pair, expected) in &cases {
            for len in [2, 70_001] {
                let mut values = vec![0.0; len];
                [values[0], values[len - 1]] = pair;
                report.case(format!("{pair:?} among {len}"), &mut || {
                    let actual = blas::nrm2(&Array::from_slice(device, &values)?)?;
                    assert_near(actual, expected, 2.0 * f64::EPSILON * expected);
                    let on_cpu = blas::nrm2(&Array::from_slice(&Device::cpu(), &pair)?)?;
                    assert_bits(&[actual], &[on_cpu], "against the CPU");
                    Ok(())
                });
            }
        }
        for (pair, expected) in [([3e20f32, 4e20], 5e20), ([3e-30, 4e-30], 5e-30)] {
            report.value(format!("f32 {pair:?}"), expected, || {
                blas::nrm2(&Array::from_slice(device, &pair)?)
            });
        }
        Ok(())
    })
}

fn zero_factors<T: Term + Float>() -> Outcome {
    let [zero, one, two, nan, inf] = [0.0, 1.0, 2.0, f64::NAN, f64::INFINITY].map(T::of);
    everywhere(|device, report| {
        let case = |name, y: &[T], expected: &[T], call: &dyn Fn(&mut Array<T>) -> Outcome| {
            report.bits(name, expected, || {
                let mut y = Array::from_slice(device, y)?;
                call(&mut y)?;
                y.to_vec()
            });
        };
        let (nans, ones) = (
            Array::full(device, [1], nan)?,
            Array::full(device, [1], one)?,
        );
        case("axpy", &[two], &[two], &|y| blas::axpy(zero, &nans, y));
        case("scal", &[nan, inf, one], &[nan, nan, zero], &|y| {
            blas::scal(zero, y)
        });
        case("axpby, a = 0", &[one], &[two], &|y| {
            blas::axpby(zero, &nans, two, y)
        });
        case("axpby, b = 0", &[nan], &[two], &|y| {
            blas::axpby(two, &ones, -zero, y)
        });
        case("axpby, both", &[nan], &[zero], &|y| {
            blas::axpby(zero, &nans, zero, y)
        });
        let (unit, bad) = (ones.reshape([1, 1])?, nans.reshape([1, 1])?);
        case("gemv, beta = 0", &[nan], &[two], &|y| {
            blas::gemv(two, &unit, &ones, zero, y)
        });
        case("gemv, alpha = 0", &[one], &[two], &|y| {
            blas::gemv(zero, &bad, &nans, two, y)
        });
        case("gemv, both", &[nan], &[zero], &|y| {
            blas::gemv(zero, &bad, &nans, zero, y)
        });
        let (flat, none) = (bad.slice_axis(1, ..0)?, nans.slice(..0)?);
        case("gemv, no columns", &[one], &[two], &|y| {
            blas::gemv(one, &flat, &none, two, y)
        });
        report.case("iamax", &mut || {
            let x = Array::from_slice(device, &[one, -two, two, inf, nan, nan])?;
            assert_eq!(blas::iamax(&x.slice(..3)?)?, Some(1));
            assert_eq!(blas::iamax(&x)?, Some(4));
            Ok(())
        });
        Ok(())
    })
}
for_types!(zero_factors: f32 f64);

/// The bits of `gemv`, once they are seen to be near those of `f64`.
fn gemv_model<T: Term + Float>(alpha: T, a: &[T], x: &[T], beta: T, y: &[T]) -> Vec<T> {
    let element = |(row, &y): (&[T], &T)| {
        let kept = beta.converted::<T::Total>().times(y.converted());
        let result: T = products(row, x).fused(alpha.converted(), kept).converted();
        let dot = products::<f64>(&widened(row), &widened(x));
        let exact = alpha.to_f64() * dot + beta.to_f64() * y.to_f64();
        assert_near(result, exact, 8.0 * epsilon::<T>() * x.len() as f64);
        result
    };
    a.chunks(x.len()).zip(y).map(element).collect()
}

fn gemv<T: Term + Float>(shapes: &[[usize; 2]]) -> Outcome {
    everywhere(|device, report| {
        for &shape @ [m, n] in shapes {
            let values = model::terms::<T>(&mut Random::new(3), m * n);
            let by_rows = array(device, &values, &shape)?;
            let by_columns = by_rows.t().to_array()?;
            for (beta, steps) in [(0.0, [1, 1]), (-0.3, [1, 1]), (0.7, [-1, -2])] {
                for a in [by_rows.view(), by_columns.t()] {
                    let strides = a.strides();
                    let name = format!("{shape:?} by {strides:?}, beta {beta}, steps {steps:?}");
                    report.case(name, &mut || {
                        let (alpha, beta) = (T::of(1.7), T::of(beta));
                        let mut x = Vector::new(device, 1, n, steps[0])?;
                        let mut y = Vector::new(device, 2, m, steps[1])?;
                        if beta == T::default() {
                            y.view()?.fill(T::of(f64::NAN))?;
                        }
                        blas::gemv(alpha, &a, &x.view()?, beta, &mut y.view()?)?;
                        y.assert_holds(&gemv_model(alpha, &values, &x.values, beta, &y.values))
                    });
                }
            }
        }
        Ok(())
    })
}

tests! {
    gemv_small: gemv::<f32>(&[[1, 1], [5, 7]]);
    gemv_square: gemv::<f32>(&[[512, 512]]);
    gemv_odd: gemv::<f32>(&[[301, 299]]);
    gemv_wide: gemv::<f32>(&[[3, 40_001]]);
    gemv_tall: gemv::<f32>(&[[40_001, 3]]);
    gemv_f64: gemv::<f64>(&[[66, 1030]]);
    gemv_odd_f64: gemv::<f64>(&[[301, 299]]);
    gemv_f16: gemv::<f16>(&[[40, 520]]);
}

#[test]
fn level_1_takes_views_of_any_rank() -> Outcome {
    everywhere(|device, report| {
        for seed in 0..if device.is_gpu() { 6 } else { 40 } {
            let random = &mut Random::new(seed);
            let shape = random.shape();
            let mut x = Operand::<f32>::output(device, random, &shape)?;
            let mut y = Operand::<f32>::output(device, random, &shape)?;
            report.case(format!("{x} and {y}"), &mut || {
                let dot = blas::dot(&x.view(), &y.view())?;
                assert_bits(&[dot], &[products(&x.values, &y.values)], "dot");
                blas::swap(&mut x.view_mut(), &mut y.view_mut())?;
                x.assert_written(&y.values, "swap");
                y.assert_written(&x.values, "swap");
                Ok(())
            });
        }
        Ok(())
    })
}

#[test]
fn a_dot_that_was_meant_as_a_matrix_product_says_what_to_write() -> Outcome {
    for device in devices() {
        let m = Array::full(&device, [2, 3], 1.0f32)?;
        let mut out = m.to_array()?;
        for error in [
            blas::dot(&m, &m.t()).err(),
            blas::dot_into(&m, &m, &mut out).err(),
        ] {
            assert!(error.is_some_and(|error| error.to_string().contains("a.matmul(&b)")));
        }
    }
    Ok(())
}
