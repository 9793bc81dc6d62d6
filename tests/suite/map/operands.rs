//! Owned arrays as operands, `try_update` and `Keep`.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, IntoExpr, Keep};
use test_support::{Outcome, assert_fails, devices};

#[test]
#[expect(
    clippy::op_ref,
    reason = "a reference to a view is an operand of its own"
)]
fn an_owned_array_stands_on_either_side_of_any_operand() -> Outcome {
    for device in devices() {
        let owned = || Array::from_slice(&device, &[10, 20]);
        let mut x = Array::from_slice(&device, &[1, 2])?;
        let (view, formula) = (x.view(), x.expr());
        let on_left = [
            owned()? - &x,
            owned()? - view,
            owned()? - &view,
            owned()? - &formula,
            owned()? - formula.clone(),
            owned()? - x.to_array()?,
        ];
        for difference in on_left {
            assert_eq!(difference.eval()?.to_vec()?, [9, 18]);
        }
        for difference in [&x - owned()?, view - owned()?, formula - owned()?] {
            assert_eq!(difference.eval()?.to_vec()?, [-9, -18]);
        }
        assert_eq!((owned()? - 3).eval()?.to_vec()?, [7, 17]);
        assert_eq!((3i32 - owned()?).eval()?.to_vec()?, [-7, -17]);
        assert_eq!((-owned()? ^ !owned()?).eval()?.to_vec()?, [3, 7]);
        assert_eq!((owned()? - &x.view_mut()).eval()?.to_vec()?, [9, 18]);
        x.assign(owned()?)?;
        assert_eq!(x.to_vec()?, [10, 20]);
    }
    Ok(())
}

#[test]
fn a_formula_keeps_its_own_arrays_alive_in_generic_code() -> Outcome {
    fn doubled<T: Float>(device: &Device) -> ironwarp::Result<Expr<'static, T>> {
        Ok(T::from_f64(2.0) * Array::full(device, [3], T::from_f64(1.5))?)
    }
    for device in devices() {
        let formula = doubled::<f32>(&device)?;
        let _in_freed_memory = Array::full(&device, [3], 7.0f32)?;
        assert_eq!(formula.eval()?.to_vec()?, [3.0; 3]);
    }
    Ok(())
}

#[test]
fn into_expr_borrows_an_array_and_generic_operands_pass_on() -> Outcome {
    fn added<'a>(x: &'a Array<i32>, other: impl IntoExpr<'a, i32>) -> Expr<'a, i32> {
        x + other
    }
    let x = Array::from_slice(&Device::cpu(), &[1, 2])?;
    let formula = x.into_expr();
    assert_eq!(added(&x, formula).eval()?.to_vec()?, [2, 4]);
    Ok(())
}

#[test]
fn try_update_writes_nothing_if_its_closure_fails() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[1, 2, 3])?;
        let mut y = Array::full(&device, [2], 10)?;
        let failed = y.try_update(|y| Ok(y - x.reshape([2])?));
        assert_fails(failed, ErrorKind::Shape, &["reshape"]);
        assert_fails(
            y.try_update(|y| Ok(y - &x)),
            ErrorKind::Shape,
            &["try_update"],
        );
        y.try_update(|y| Ok(y - x.slice(1..)?))?;
        assert_eq!(y.to_vec()?, [8, 7]);
    }
    Ok(())
}

#[test]
fn kept_axes_have_extent_one() -> Outcome {
    for device in devices() {
        let x = Array::arange(&device, 0.0f32, 12.0, 1.0)?.into_shape([2, 3, 2])?;
        let sums = x.sum_axis(Keep([2, 0]))?;
        assert_eq!(sums.shape(), [1, 3, 1]);
        assert_eq!(sums.to_vec()?, [14.0, 22.0, 30.0]);
        let centred = (&x - x.mean_axis(Keep(2))?).eval()?;
        assert_eq!(centred.to_vec()?, [-0.5, 0.5].repeat(6));
        assert_eq!(x.slice(..0)?.sum_axis(Keep(0))?.shape(), [1, 3, 2]);
        assert_fails(x.sum_axis(Keep(3)), ErrorKind::OutOfBounds, &["axis 3"]);
    }
    Ok(())
}
