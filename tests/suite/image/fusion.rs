//! Filters in formulas, beside the same steps one by one.

use ironwarp::ErrorKind::{InvalidArgument, Shape};
use ironwarp::prelude::*;
use ironwarp::{Border, Complex, Filter, ImageView, ImageViewMut, Result};
use test_support::{Outcome, Random, assert_bits, assert_fails, devices};

use super::harness::size;

fn eagerly(x: Expr<'_, f32>, filter: Filter<'_>) -> Result<Array<f32>> {
    let (x, mut out) = (x.clone().eval()?, x.eval()?);
    ImageView::from_array(x.view())?.filter_into(
        &mut ImageViewMut::from_array(out.view_mut())?,
        filter,
        Border::Constant(3.0),
    )?;
    Ok(out)
}

#[test]
fn formulas_on_either_side_change_no_bit() -> Outcome {
    let cases: [(&[usize], Filter<'_>); 5] = [
        (&[2, 9, 37, 3], Filter::Gaussian(size(5, 3), 1.0)),
        (&[11, 40], Filter::Median(size(3, 3))),
        (&[6, 8, 2], Filter::Weights(size(2, 1), &[1.0, -0.5])),
        (&[6, 9], Filter::Box(size(70, 2))),
        (&[3, 9, 1], Filter::Gaussian(size(601, 3), 90.0)),
    ];
    for (device, (shape, filter)) in devices()
        .iter()
        .flat_map(|device| cases.map(|case| (device, case)))
    {
        let bytes = Array::from_vec(
            device,
            Random::new(1).patterns::<u8>(shape.iter().product()),
        )?
        .into_shape(shape)?;
        let last = Expr::<f32>::uniform(device, &shape[shape.len() - 1..], 2).eval()?;
        assert_bits(
            &bytes
                .filter_image::<f32>(filter, Border::Constant(3.0))
                .eval()?
                .to_vec()?,
            &eagerly(bytes.cast(), filter)?.to_vec()?,
            format!("{filter:?} of bytes, on {device}"),
        );
        let operands = [
            bytes.cast::<f32>() * 0.5 + 1.0,
            bytes.cast::<f32>() * &last,
            bytes.flip(1)?.cast::<f32>(),
        ];
        for (nth, operand) in operands.into_iter().enumerate() {
            let (lazy, eager) = (
                operand
                    .clone()
                    .filter_image::<f32>(filter, Border::Constant(3.0)),
                eagerly(operand, filter)?,
            );
            let [found, expected] = [lazy, eager.expr()]
                .map(|x| (bytes.cast::<f32>() * 1.5 - x * &last).saturating_cast::<u8>());
            assert_bits(
                &found.eval()?.to_vec()?,
                &expected.eval()?.to_vec()?,
                format!("{filter:?}, operand {nth}, on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn any_consumer_takes_a_filter() -> Outcome {
    let filter = Filter::Box(size(3, 3));
    for device in devices() {
        let mut x = Expr::<f32>::uniform(&device, [13, 21], 1).eval()?;
        let (lazy, once) = (
            x.filter_image::<f32>(filter, Border::Constant(3.0)),
            eagerly(x.expr(), filter)?,
        );
        assert_eq!(
            (lazy.clone().sum()?, lazy.shape()?),
            (once.sum()?, vec![13, 21])
        );
        assert_eq!(
            Expr::complex(&lazy, &x).eval()?.get([2, 3])?,
            Complex::new(once.get([2, 3])?, x.get([2, 3])?)
        );
        let mut turned = Array::zeros(&device, [1, 21, 13])?;
        turned.permute_mut([0, 2, 1])?.assign(&lazy)?;
        assert_bits(&turned.to_vec()?, &once.t().to_vec()?, "transposed");
        assert_bits(
            &lazy
                .filter_image::<f32>(filter, Border::Constant(3.0))
                .eval()?
                .to_vec()?,
            &eagerly(once.expr(), filter)?.to_vec()?,
            "twice",
        );
        let expected = (&x - &once).eval()?;
        x.update(|x| x.clone() - x.filter_image(filter, Border::Constant(3.0)))?;
        assert_bits(&x.to_vec()?, &expected.to_vec()?, "in place");
    }
    Ok(())
}

#[test]
fn evaluation_reports_a_bad_shape_or_window() -> Outcome {
    let filtered = |shape: &[usize], side| {
        Array::<u8>::zeros(&Device::cpu(), shape)?
            .filter_image::<u8>(Filter::Median(size(side, 1)), Border::Reflect)
            .eval()
    };
    assert_fails(filtered(&[4], 3), Shape, &["filter_image", "[4]"]);
    assert_fails(filtered(&[4, 4, 5], 3), InvalidArgument, &["channels", "5"]);
    assert_fails(filtered(&[4, 4], 2), InvalidArgument, &["odd"]);
    assert_eq!(filtered(&[0, 4, 4, 3], 3)?.shape(), [0, 4, 4, 3]);
    Ok(())
}
