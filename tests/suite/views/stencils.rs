//! Staged stencils: what they share, how deep they go, and their borders in large outputs.

use ironwarp::prelude::*;
use ironwarp::{Border, Result, s, update_all};
use ndarray::IxDyn;

use super::model::{BORDERS, assert_is, numbered, pad, roll};
use crate::product::counted::Counter;
use test_support::{Outcome, assert_bits, devices, gpus};

#[test]
fn storing_what_windows_repeat_changes_no_bit() -> Outcome {
    for device in devices() {
        let x = Expr::<f32>::uniform(&device, [30, 500], 1).eval()?;
        let returns = x.ln().diff(1);
        let [lazy, eager] = [
            returns.windows(1, 20)?.sum_axis(2)?,
            returns.eval()?.windows(1, 20)?.sum_axis(2)?,
        ];
        assert_bits(&lazy.to_vec()?, &eager.to_vec()?, &device);
    }
    Ok(())
}

#[test]
fn an_element_that_views_share_is_computed_once() -> Outcome {
    let (counter, x) = (Counter::new(), Array::full(&Device::cpu(), [6, 6], 1.0f32)?);
    let f = counter.of(&x);
    let calls_per_element = |formula: Expr<'_, f32>| -> Result<usize> {
        let len = formula.eval()?.len();
        Ok(counter.calls() / len)
    };
    let same = [
        f.t().flip(0)?.t().flip(1)?,
        f.reshape([4, 9])?.reshape([6, 6])?,
        f.roll(1, 2).roll(0, 1).roll(1, 4).roll(0, -1),
        f.pad(0, 1, 2, Border::Reflect).slice(s![1..-2])?,
    ];
    assert_eq!(
        calls_per_element(same.iter().fold(f.clone(), |sum, x| sum + x))?,
        1
    );
    assert_eq!(calls_per_element(f.diff(0).diff(0).diff(0).diff(0))?, 5);
    assert_eq!(calls_per_element(f.diff(0).diff(1) + f.diff(1).diff(0))?, 4);
    assert_eq!(
        calls_per_element(f.roll(0, 1).roll(1, 1) + f.roll(1, 1).roll(0, 1))?,
        1
    );
    Ok(())
}

#[test]
fn a_product_under_views_is_computed_once() -> Outcome {
    let (counter, a) = (Counter::new(), Array::full(&Device::cpu(), [4, 4], 1.0f32)?);
    let product = counter.of(a.matmul(&a));
    let sum = (product.t() + product.roll(0, 1) + &product).eval()?;
    assert_eq!((sum.to_vec()?, counter.calls()), (vec![12.0; 16], 16));
    Ok(())
}

/// Five points, with these borders, or else wrapped around.
fn smooth<'a>(x: &Expr<'a, i32>, border: Option<Border>) -> Result<Expr<'a, i32>> {
    let Some(border) = border else {
        return Ok(x.roll(0, 1) + x.roll(0, -1) * 3 + x.roll(1, 1) * 5 + x.roll(1, -1) - x);
    };
    let p = x.pad(0, 1, 1, border).pad(1, 1, 1, border);
    let down = p.slice(s![..-2, 1..-1])? + p.slice(s![2.., 1..-1])? * 3;
    Ok(down + p.slice(s![1..-1, ..-2])? * 5 + p.slice(s![1..-1, 2..])? - x)
}

#[test]
fn deep_stencils_equal_their_steps() -> Outcome {
    for device in devices() {
        let depth = if device.is_gpu() { 5 } else { 60 };
        let x = numbered(&device, &[7, 9], 1)?;
        for border in BORDERS.map(Some).into_iter().chain([None]) {
            let (mut lazy, mut stored) = (x.expr(), x.to_array()?);
            for _ in 0..depth {
                (lazy, stored) = (
                    smooth(&lazy, border)?,
                    smooth(&stored.expr(), border)?.eval()?,
                );
            }
            assert_is(
                &lazy.eval()?,
                &stored.to_ndarray::<IxDyn>()?,
                &format!("{border:?}"),
            )?;
        }
    }
    Ok(())
}

#[test]
fn long_chains_take_no_more_than_their_length() -> Outcome {
    let x = numbered(&Device::cpu(), &[500], 1)?;
    let (mut turned, mut differences, mut stored) = (&x + 0, x.square(), x.square().eval()?);
    for _ in 0..10_000 {
        turned = turned
            .roll(0, 1)
            .flip(0)?
            .reshape([20, 25])?
            .reshape([500])?
            .flip(0)?;
    }
    assert_eq!(turned.eval()?.to_vec()?, x.to_vec()?);
    for _ in 0..300 {
        (differences, stored) = (differences.diff(0) ^ 5, (stored.diff(0) ^ 5).eval()?);
    }
    assert_eq!(differences.eval()?.to_vec()?, stored.to_vec()?);
    Ok(())
}

/// Rolls of `x` added to it in place, so that an element which two regions had would get them twice.
fn with_rolls(x: &Array<i32>) -> Result<Array<i32>> {
    let mut y = x.to_array()?;
    let shifted = x.roll(0, 1) + x.roll(0, -3) + x.roll(1, 1) + x.roll(1, -2);
    y.flip_mut(1)?.update(|y| y + shifted)?;
    y.update(|y| y + x.roll(1, x.shape()[1] as isize / 2))?;
    Ok(y)
}

#[test]
fn the_regions_of_a_large_output_meet() -> Outcome {
    let x = numbered(&Device::cpu(), &[90, 101], 1)?;
    let model = x.to_ndarray::<IxDyn>()?;
    for border in BORDERS {
        let ours = x.pad(0, 2, 1, border).pad(1, 3, 50, border);
        let expected = pad(&pad(&model, 0, 2, 1, border), 1, 3, 50, border);
        assert_is(&ours.eval()?, &expected, &format!("{border:?}"))?;
    }
    let mut rolls =
        roll(&model, 0, 1) + roll(&model, 0, -3) + roll(&model, 1, 1) + roll(&model, 1, -2);
    rolls.invert_axis(ndarray::Axis(1));
    assert_is(
        &with_rolls(&x)?,
        &(rolls + &model + roll(&model, 1, 50)),
        "rolls",
    )
}

/// A GPU cuts only larger outputs. A comparison inside a reduction is never cut.
#[test]
fn regions_on_a_gpu_equal_the_uncut_formula() -> Outcome {
    for gpu in gpus() {
        let x = Expr::index(&gpu, [2900, 2903]).cast::<i32>().eval()?;
        for border in BORDERS {
            let padded = x.pad(0, 2, 1, border).pad(1, 3, 1500, border);
            assert!(padded.eval()?.eq(padded).all()?, "{border:?}");
        }
        let rolls = x.roll(0, 1) + x.roll(0, -3) + x.roll(1, 1) + x.roll(1, -2);
        assert!(
            with_rolls(&x)?
                .eq(rolls.flip(1)? + &x + x.roll(1, 1451))
                .all()?
        );
    }
    Ok(())
}

#[test]
fn a_constant_border_keeps_its_bits_and_hides_the_edge() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[f64::NAN, f64::INFINITY])?;
        let padded = x.pad(0, 1, 1, Border::Constant(-0.0)).eval()?;
        assert_bits(
            &padded.to_vec()?,
            &[-0.0, f64::NAN, f64::INFINITY, -0.0],
            &device,
        );
        let nothing = Array::<u8>::zeros(&device, [0])?;
        let filled = nothing.pad(0, 1, 2, Border::Constant(300.0)).eval()?;
        assert_eq!(filled.to_vec()?, [255; 3]);
    }
    Ok(())
}

#[test]
fn several_outputs_see_the_shifted_old_elements_of_each() -> Outcome {
    for device in devices() {
        let (mut a, mut b) = (
            numbered(&device, &[70, 80], 1)?,
            numbered(&device, &[70, 80], 9)?,
        );
        let (old_a, old_b) = (a.to_ndarray::<IxDyn>()?, b.to_ndarray::<IxDyn>()?);
        update_all((&mut a, &mut b), |(a, b)| {
            (b.roll(0, 1) + &a, a.roll(1, -1) * b)
        })?;
        assert_is(&a, &(roll(&old_b, 0, 1) + &old_a), "the first")?;
        assert_is(&b, &(roll(&old_a, 1, -1) * &old_b), "the second")?;
    }
    Ok(())
}

/// Rows this short keep their two loads, or are cut after the other axes if they have more.
#[test]
fn short_rows_on_a_gpu_equal_the_uncut_formula() -> Outcome {
    for gpu in gpus() {
        let x = Expr::index(&gpu, [200, 210, 204]).cast::<i32>().eval()?;
        for reach in [1, 3] {
            let shifts = (0..3).flat_map(|axis| (-reach..=reach).map(move |shift| (axis, shift)));
            let sum = shifts.fold(x.expr(), |sum, (axis, shift)| sum * 3 + x.roll(axis, shift));
            assert!(sum.eval()?.eq(sum).all()?, "{reach}");
        }
    }
    Ok(())
}
