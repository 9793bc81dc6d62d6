//! Chains of views have ndarray's elements, whatever they view and whatever takes them.

use ironwarp::prelude::*;
use ironwarp::{Border, Graph, Result, s};

use super::model::{Model, Pair, assert_is, numbered};
use test_support::{Outcome, Random, assert_bits, devices};

/// Some random steps from `ours`, whose elements are `model`.
fn chain<'a>(ours: Expr<'a, i32>, model: Model, seed: u64) -> Result<Pair<'a>> {
    let random = &mut Random::new(seed);
    let steps = format!("seed {seed}: {:?}", model.shape());
    let first = Pair { ours, model, steps };
    (0..2 + random.below(9)).try_fold(first, |pair, _| pair.step(random))
}

fn check(source: Expr<'_, i32>, seed: u64) -> Outcome {
    let model = source.eval()?.to_ndarray()?;
    let Pair { ours, model, steps } = chain(source, model, seed)?;
    assert_eq!(ours.shape()?, model.shape(), "{steps}");
    assert_is(&ours.eval()?, &model, &steps)?;
    if seed.is_multiple_of(3) {
        let total: i64 = model.iter().map(|&x| i64::from(x)).sum();
        assert_eq!(ours.cast::<i64>().sum()?, total, "{steps}");
    }
    Ok(())
}

/// Runs `case` with a seed and a shape. A GPU compiles each formula, and so gets fewer.
fn each_case(count: u64, case: impl Fn(&Device, u64, &[usize]) -> Outcome) -> Outcome {
    for device in devices() {
        for seed in 0..if device.is_gpu() { count / 25 } else { count } {
            let random = &mut Random::new(seed + count);
            let shape = match random.below(10) {
                // Large enough for the CPU to cut it into regions.
                0 => vec![60 + random.below(9), 70 + random.below(9)],
                1 => (0..random.below(4)).map(|_| random.below(3)).collect(),
                _ => (0..1 + random.below(3))
                    .map(|_| 1 + random.below(9))
                    .collect(),
            };
            case(&device, seed, &shape)?;
        }
    }
    Ok(())
}

#[test]
fn of_arrays() -> Outcome {
    each_case(600, |device, seed, shape| {
        let x = numbered(device, shape, 1)?;
        let row = numbered(device, &shape[shape.len().min(1)..], 50)?;
        let turned = x.t().to_array()?;
        match seed % 4 {
            0 => check(x.expr(), seed),
            1 => check(&x * 5 + row, seed),
            2 => check(&x * turned.t(), seed),
            _ => check(x.to_array()? + &x * 0, seed),
        }
    })
}

#[test]
fn of_indices_and_random_numbers() -> Outcome {
    each_case(250, |device, seed, shape| {
        let noise = (Expr::<f32>::uniform(device, shape, seed) * 1e6).cast::<i32>();
        check(noise + Expr::index(device, shape).cast::<i32>(), seed)
    })
}

#[test]
fn of_gathers() -> Outcome {
    each_case(200, |device, seed, shape| {
        let table = numbered(device, &[&[5], &shape[shape.len().min(1)..]].concat(), 1)?;
        let ids = Expr::index(device, &shape[..shape.len().min(1)]) * 3 % 5;
        match seed % 3 {
            0 => check(table.roll(0, 2).gather(0, ids), seed),
            _ => check((&table * 3).gather(0, ids), seed),
        }
    })
}

#[test]
fn of_products() -> Outcome {
    each_case(150, |device, seed, shape| {
        let width = shape.last().copied().unwrap_or(2);
        let (a, b) = (
            numbered(device, &[5, 3], 1)?,
            numbered(device, &[3, width], 2)?,
        );
        let product = (&a + 1).flip(0)?.matmul(b.roll(1, 1));
        check((&product * 2).roll(0, 1) + product + b.slice(s![-1])?, seed)
    })
}

#[test]
fn between_products() -> Outcome {
    for device in devices() {
        let mut a = numbered(&device, &[6, 6], 1)?;
        let heads = |x: Expr<'_, i32>| {
            let heads = x.reshape([6, 2, 3])?.permute([1, 0, 2])?;
            let scores = heads.clone().matmul(heads.flip(0)?.permute([0, 2, 1])?);
            scores.slice(s![1])?.eval()?.to_ndarray()
        };
        let expected: Model = heads(a.matmul(&a).eval()?.expr())?;
        assert_eq!(heads(a.matmul(&a))?, expected);
        let expected = a.flip(0)?.matmul(a.t()).eval()?.to_ndarray()?;
        a.try_update(|a| Ok(a.flip(0)?.matmul(a.t())))?;
        assert_is(&a, &expected, "a product of views of the output")?;
    }
    Ok(())
}

#[test]
fn around_a_product_in_its_own_pass() -> Outcome {
    for device in devices() {
        let (a, bias) = (numbered(&device, &[9, 9], 1)?, numbered(&device, &[7], 3)?);
        let padded = bias.pad(0, 1, 1, Border::Reflect);
        let fused = (a.matmul(&a) + &padded).tril(1).eval()?;
        let steps = (a.matmul(&a).eval()? + padded.eval()?)
            .eval()?
            .tril(1)
            .eval()?;
        assert_is(&fused, &steps.to_ndarray()?, "a masked product")?;
    }
    Ok(())
}

#[test]
fn of_the_old_elements_in_an_update() -> Outcome {
    each_case(200, |device, seed, shape| {
        let mut y = numbered(device, shape, 1)?;
        let (old, mut expected, mut steps) = (
            y.to_ndarray::<ndarray::IxDyn>()?,
            Model::default(&[][..]),
            String::new(),
        );
        y.try_update(|y| {
            let pair = chain(y.clone(), old.clone(), seed)?;
            // Whatever its shape, its first elements go to the output, repeated if they are too few.
            let flat = pair
                .ours
                .reshape([pair.model.len()])?
                .pad(0, 0, 1, Border::Constant(9.0));
            let mut values = pair.model.iter().copied().chain([9]).cycle();
            let first = old.iter().map(|x| x ^ values.next().unwrap()).collect();
            (expected, steps) = (Model::from_shape_vec(shape, first).unwrap(), pair.steps);
            let tiled = flat.tile([old.len().div_ceil(pair.model.len() + 1)]);
            Ok(tiled.slice(..old.len())?.reshape(shape)? ^ y)
        })?;
        assert_is(&y, &expected, &steps)
    })
}

#[test]
fn a_view_of_scalars_has_its_shape() -> Outcome {
    let seven = ironwarp::IntoExpr::into_expr(7).broadcast([2, 3])?;
    assert_eq!(seven.eval()?.shape(), [2, 3]);
    assert_eq!(seven.clone().sum()?, 42);
    for device in devices() {
        let mut out = numbered(&device, &[2, 4], 0)?;
        out.assign(seven.pad(1, 1, 0, Border::Constant(1.0)))?;
        assert_eq!(out.to_vec()?, [1, 7, 7, 7, 1, 7, 7, 7]);
    }
    Ok(())
}

#[test]
fn sources_of_any_size_stay_lazy() -> Outcome {
    for device in devices() {
        let (rows, columns) = (3 << 20, 5 << 20);
        let flat = Expr::index(&device, [rows, columns])
            .t()
            .reshape([rows * columns])?;
        let last = (rows * columns - 1) as u64;
        let ends = flat.roll(0, 2).slice(..4)?.eval()?;
        assert_eq!(
            ends.to_vec()?,
            [last - columns as u64, last, 0, columns as u64]
        );
    }
    Ok(())
}

#[test]
fn every_consumer_takes_them() -> Outcome {
    for device in devices() {
        let x = Expr::<f32>::normal(&device, [5, 40], 1).eval()?;
        let lazy = (&x * 2.0).pad(1, 3, 2, Border::Reflect101).roll(0, 2).t();
        let stored = lazy.eval()?;
        let results = |x: Expr<'_, f32>| -> Result<Vec<f32>> {
            let arrays = [
                x.clone().sum_axis(0)?,
                x.clone().cumsum_axis(1)?,
                x.clone().softmax()?,
                x.clone().filter(x.clone().gt(0.0))?,
                x.histogram(4, -2.0..=2.0)?.cast().eval()?,
            ];
            Ok(arrays.iter().flat_map(|x| x.to_vec().unwrap()).collect())
        };
        assert_bits(&results(lazy)?, &results(stored.expr())?, &device);
    }
    Ok(())
}

#[test]
fn a_graph_replays_a_shifted_update() -> Outcome {
    for device in devices() {
        let mut graph = Graph::new(&device, numbered(&device, &[4], 1)?);
        graph.capture(|x| x.update(|x| x.roll(0, 1) * 2))?;
        graph.replay()?;
        graph.replay()?;
        assert_eq!(graph.arrays().to_vec()?, [12, 16, 4, 8]);
    }
    Ok(())
}

#[test]
fn repeated_shuffles_wrap_their_factors_around() -> Outcome {
    for device in devices() {
        let x = numbered(&device, &[5000], 0)?;
        let (mut shuffled, mut expected) = (x.expr(), x.to_vec()?);
        for count in 1..=24 {
            shuffled = shuffled.reshape([50, 100])?.t().reshape([5000])?;
            expected = (0..5000).map(|i| expected[i % 50 * 100 + i / 50]).collect();
            if count % 6 == 0 {
                let case = format!("{count} shuffles on {device}");
                assert_bits(&shuffled.eval()?.to_vec()?, &expected, &case);
                let row = shuffled.slice(s![..;7])?.cummax_axis(0)?;
                let highest = expected.iter().step_by(7).max().copied();
                assert_eq!(row.get([row.len() - 1]).ok(), highest, "{case}");
            }
        }
    }
    Ok(())
}
