//! The formulas that docs/names.md gives in place of a method. Each is run, and looked up in the page.

use ironwarp::prelude::*;
use ironwarp::{Keep, update_all};
use test_support::{Outcome, assert_bits, devices};

/// The value of a formula that the page has, whatever its spacing.
macro_rules! quoted {
    ($formula:expr) => {{
        let bare = |text: &str| text.replace([' ', '\n', '\\'], "").replace(",)", ")");
        let (page, formula) = (include_str!("../../docs/names.md"), stringify!($formula));
        assert!(
            bare(page).contains(&format!("`{}`", bare(formula))),
            "the page lacks {formula}"
        );
        $formula
    }};
}

#[test]
fn elementwise_formulas_give_what_numpy_does() -> Outcome {
    const NAN: f32 = f32::NAN;
    for device in devices() {
        let x = Array::from_slice(&device, &[-9.0f32, 9.0, 0.0, -0.0, NAN, 1.0])?;
        let y = Array::from_slice(&device, &[4.0, -4.0, -0.0, 0.0, 1.0, NAN])?;
        let check = |formula: Expr<'_, f32>, expected: [f32; 6]| {
            (formula.eval()?.to_vec()).map(|found| assert_bits(&found, &expected, &device))
        };
        check(
            quoted!(Expr::select(x.eq(0.0), 0.0, x.signum())),
            [-1.0, 1.0, 0.0, 0.0, NAN, 1.0],
        )?;
        check(quoted!(x.div_floor(&y)), [-3.0, -3.0, NAN, NAN, NAN, NAN])?;
        let next = quoted!(Expr::select(
            x.lt(&y),
            x.next_up(),
            Expr::select(x.gt(&y), x.next_down(), y.maximum(&x).copysign(&y))
        ));
        check(
            next,
            [-9f32.next_down(), 9f32.next_down(), -0.0, 0.0, NAN, NAN],
        )?;
        let is_in = quoted!(x.is_in(&y))?.eval()?;
        assert_eq!(is_in.to_vec()?, [false, false, true, true, false, true]);
    }
    Ok(())
}

#[test]
fn formulas_of_shapes_give_what_numpy_does() -> Outcome {
    for device in devices() {
        let mut x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
        let m = Array::arange(&device, 0.0f32, 6.0, 1.0)?.into_shape([2, 3])?;
        let y = quoted!((&m * &x).sum_axis(1))?;
        assert_eq!(y.to_vec()?, [8.0, 26.0]);
        let across = quoted!(x.broadcast([y.len(), x.len()]))?;
        let down = quoted!(y.insert_axis(1)?.broadcast([y.len(), x.len()]))?;
        assert_eq!(across.to_vec()?, [1.0, 2.0, 3.0].repeat(2));
        assert_eq!(down.to_vec()?, [[8.0; 3], [26.0; 3]].concat());
        assert_eq!(quoted!(x.broadcast((&x + &m).shape()?))?.shape(), [2, 3]);
        assert_eq!(
            quoted!(m.insert_axis(0)?.permute([0, 2, 1]))?.shape(),
            [1, 3, 2]
        );
        assert_eq!(quoted!(m.sum_axis(Keep(0)))?.shape(), [1, 3]);
        let mut rows = quoted!((0..m.shape()[0]).map(|i| m.index_axis(0, i)));
        assert_eq!(rows.nth(1).unwrap()?.to_vec()?, [3.0, 4.0, 5.0]);

        let mut y = quoted!(Array::full(x.device(), x.shape(), 1.0))?;
        quoted!(update_all((&mut x, &mut y), |(x, y)| (y.clone(), x + y)))?;
        assert_eq!([x.to_vec()?, y.to_vec()?], [[1.0; 3], [2.0, 3.0, 4.0]]);
    }
    Ok(())
}
