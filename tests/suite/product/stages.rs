//! Formulas with products in them have the bits of their steps, taken one at a time.

use ironwarp::Result;
use ironwarp::prelude::*;

use super::counted::Counter;
use super::model::dense;
use test_support::{Outcome, Random, assert_bits, devices};

#[track_caller]
fn assert_same(actual: Array<f32>, expected: Array<f32>) -> Outcome {
    assert_eq!(actual.shape(), expected.shape());
    assert_bits(&actual.to_vec()?, &expected.to_vec()?, actual.device());
    Ok(())
}

fn step<'a>(kind: usize, x: Expr<'a, f32>, y: Expr<'a, f32>) -> Expr<'a, f32> {
    match kind {
        0 | 1 => x.matmul(y),
        2 => x + y,
        3 => x * y,
        _ => x.tanh(),
    }
}

#[test]
fn random_graphs_match_their_steps() -> Outcome {
    for device in devices() {
        let random = &mut Random::new(4);
        for _ in 0..if device.is_gpu() { 20 } else { 400 } {
            let shapes: [&[usize]; 5] = [&[2, 3, 3], &[3, 3], &[3, 3], &[1, 3, 3], &[3]];
            let leaves =
                shapes.map(|shape| dense(&device, random.below(999) as u64, shape).unwrap());
            let mut values: Vec<_> = leaves.iter().map(|leaf| leaf.to_array().unwrap()).collect();
            let mut steps = Vec::new();
            while steps.len() < 9 {
                let (kind, len) = (random.below(5), values.len());
                let (x, y) = (len - 1 - random.below(3), random.below(len));
                let [x, y] = random.pick(&[[x, y], [y, x]]);
                if let Ok(value) = step(kind, values[x].expr(), values[y].expr()).eval() {
                    values.push(value);
                    steps.push((kind, x, y));
                }
            }
            let last = |first| {
                let mut formulas: Vec<_> = leaves.iter().map(Array::expr).collect();
                formulas[0] = first;
                for &(kind, x, y) in &steps {
                    formulas.push(step(kind, formulas[x].clone(), formulas[y].clone()));
                }
                formulas.pop().unwrap()
            };
            let (formula, expected) = (last(leaves[0].expr()), values.pop().unwrap());
            let case = format!("{steps:?} on {device}");
            assert_bits(&formula.eval()?.to_vec()?, &expected.to_vec()?, &case);
            assert_bits(&[formula.sum()?], &[expected.sum()?], &case);
            if let Ok(expected) = expected.broadcast(shapes[0]) {
                let mut out = leaves[0].to_array()?;
                out.update(last)?;
                assert_bits(&out.to_vec()?, &expected.to_vec()?, &case);
            }
        }
    }
    Ok(())
}

#[test]
fn a_formula_may_read_any_source_and_change_the_type() -> Outcome {
    fn around<'a>(p: Expr<'a, f32>, device: &Device, column: &'a Array<f32>) -> Expr<'a, f32> {
        let noise = Expr::<f32>::uniform(device, [2, 37, 41], 5);
        Expr::select(p.clone().gt(noise), p.cast::<i8>().cast::<f32>(), column)
    }
    for device in devices() {
        let (a, b) = (
            dense(&device, 1, &[2, 37, 50])?,
            dense(&device, 2, &[50, 41])?,
        );
        let (column, stored) = (dense(&device, 3, &[37, 1])?, a.matmul(&b).eval()?);
        let fused = around(a.matmul(&b), &device, &column).eval()?;
        assert_same(fused, around(stored.expr(), &device, &column).eval()?)?;
        let signs = a.matmul(&b).gt(0.0).eval()?;
        assert_eq!(signs.to_vec()?, stored.gt(0.0).eval()?.to_vec()?);

        let index = Expr::index(&device, [2, 2]);
        assert_eq!(index.clone().matmul(index).eval()?.to_vec()?, [2, 3, 6, 11]);
        let empty = a.slice_axis(2, ..0)?.matmul(b.slice(..0)?) + &column;
        assert_same(empty.eval()?, column.broadcast([2, 37, 41])?.to_array()?)?;
    }
    Ok(())
}

#[test]
fn an_update_may_multiply_its_old_elements() -> Outcome {
    for device in devices() {
        let (old, w) = (
            dense(&device, 1, &[150, 150])?,
            dense(&device, 2, &[150, 150])?,
        );
        let mut x = old.to_array()?;
        x.update(|x| x.matmul(&w))?;
        assert_same(x, old.matmul(&w).eval()?)?;
        let mut x = old.to_array()?;
        x.t_mut().update(|x| x.clone().matmul(&x) + x)?;
        assert_same(
            x.t().to_array()?,
            (old.t().matmul(old.t()) + old.t()).eval()?,
        )?;
    }
    Ok(())
}

type Consumer = fn(Expr<'_, f32>) -> Result<Array<f32>>;

const CONSUMERS: [Consumer; 10] = [
    |p| (&p * p.clone().tanh()).eval(),
    |p| (p.clone().matmul(&p) + p).eval(),
    |p| (p - 0.5).square().mean_axis(0),
    |p| p.argmax_axis(1)?.cast().eval(),
    |p| p.cumsum_axis(1),
    |p| p.softmax(),
    |p| p.clone().layer_norm(&p, &p * 2.0, 1e-5),
    |p| p.clone().filter(p.gt(0.0)),
    |p| p.histogram(5, -1.0..=1.0)?.cast().eval(),
    |p| Array::full(&Device::cpu(), [], p.max()?.unwrap()),
];

#[test]
fn every_consumer_takes_a_product() -> Outcome {
    for device in devices() {
        let (a, b) = (dense(&device, 1, &[6, 9])?, dense(&device, 2, &[9, 6])?);
        let stored = a.matmul(&b).eval()?;
        for consumer in CONSUMERS {
            assert_same(consumer(a.matmul(&b))?, consumer(stored.expr())?)?;
        }
        let mut outs = [(); 3].map(|()| stored.to_array().unwrap());
        a.matmul(&b).cumsum_axis_into(0, &mut outs[0])?;
        a.matmul(&b).softmax_into(&mut outs[1])?;
        a.matmul(&b).layer_norm_into(2.0, 1.0, 0.1, &mut outs[2])?;
        let expected = [
            stored.cumsum_axis(0)?,
            stored.softmax()?,
            stored.layer_norm(2.0, 1.0, 0.1)?,
        ];
        (outs.into_iter().zip(expected))
            .try_for_each(|(out, expected)| assert_same(out, expected))?;
        let mut total = Array::zeros(&device, [])?;
        a.matmul(&b).sum_into(&mut total)?;
        assert_eq!(total.get([])?, stored.sum()?);
        let mut repeated = Array::zeros(&device, [3, 6, 6])?;
        repeated.assign(a.matmul(&b) + 1.0)?;
        assert_same(repeated, (stored.broadcast([3, 6, 6])? + 1.0).eval()?)?;
    }
    Ok(())
}

#[test]
fn a_product_is_computed_once_however_it_is_used() -> Outcome {
    let cpu = Device::cpu();
    let (a, b) = (dense(&cpu, 1, &[6, 9])?, dense(&cpu, 2, &[9, 6])?);
    let counter = Counter::new();
    for (number, consumer) in CONSUMERS.into_iter().enumerate() {
        consumer(counter.of(&a).matmul(&b))?;
        assert_eq!(counter.calls(), a.len(), "consumer {number}");
    }
    // So is a user's function around one, with or without runs.
    for depth in [9, 9000] {
        let (a, b) = (dense(&cpu, 1, &[6, depth])?, dense(&cpu, 2, &[depth, 6])?);
        assert_same(counter.of(a.matmul(&b)).eval()?, a.matmul(&b).eval()?)?;
        assert_eq!(counter.calls(), 36);
    }
    Ok(())
}

#[test]
fn long_chains_meet_no_limit_and_need_no_deep_stack() -> Outcome {
    const STEPS: i32 = 20_000;
    let cpu = Device::cpu();
    let shear = Array::from_slice(&cpu, &[1, 1, 0, 1])?.into_shape([2, 2])?;
    let corner = Array::from_slice(&cpu, &[0, 1, 0, 0])?.into_shape([2, 2])?;
    type Step = for<'a> fn(Expr<'a, i32>, &'a Array<i32>, &'a Array<i32>) -> Expr<'a, i32>;
    let steps: [Step; 5] = [
        |x, shear, _| x.matmul(shear),
        |x, _, corner| &x + x.clone().matmul(corner),
        |x, _, corner| &x + (&x * 1).matmul(corner),
        |x, shear, corner| x + shear.matmul(corner),
        |x, shear, corner| (shear * 1).matmul(corner) + x,
    ];
    for step in steps {
        let chain = (0..STEPS).fold(shear.expr(), |x, _| step(x, &shear, &corner));
        assert_eq!(chain.eval()?.to_vec()?, [1, 1 + STEPS, 0, 1]);
    }
    Ok(())
}
