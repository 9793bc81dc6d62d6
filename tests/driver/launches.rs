//! How many kernels a formula takes.

use ironwarp::prelude::*;
use ironwarp::{Border, Result, s};

use crate::child::{self, Driver};
use crate::control;

fn launches(formula: &Expr<'_, f32>) -> usize {
    let calls = control::trace(|| drop(formula.eval().unwrap()));
    (calls.iter().filter(|call| call.starts_with("cuLaunch"))).count()
}

fn laplacian<'a>(x: &Expr<'a, f32>) -> Result<Expr<'a, f32>> {
    let down = x.slice(s![..-2, 1..-1])? + x.slice(s![2.., 1..-1])?;
    let across = x.slice(s![1..-1, ..-2])? + x.slice(s![1..-1, 2..])?;
    Ok(down + across - 4.0 * x.slice(s![1..-1, 1..-1])?)
}

#[test]
fn a_staged_stencil_is_one_kernel() {
    child::run(Driver::Mock(""), None, || {
        let gpu = Device::cuda(0).unwrap();
        let [small, large] = [100, 3000].map(|side| Array::zeros(&gpu, [side; 2]).unwrap());
        let twice = |x| laplacian(&laplacian(&x).unwrap()).unwrap();
        assert_eq!(launches(&twice(large.exp()).diff(0)), 1);
        let square = small.matmul(&small).reshape([100, 10, 10]).unwrap();
        let turned = square.permute([1, 0, 2]).unwrap();
        // The second product reads the first through its views.
        assert_eq!(
            launches(&turned.clone().matmul(turned.permute([0, 2, 1]).unwrap())),
            2
        );
        let padded = |x: Expr<'_, f32>| {
            let rows = x.pad(0, 2, 2, Border::Reflect);
            let both = rows.pad(1, 2, 2, Border::Constant(0.0));
            launches(&laplacian(&laplacian(&both).unwrap()).unwrap())
        };
        assert_eq!(padded(small.expr()), 1);
        // The interior, and the two ends of each axis.
        assert_eq!(padded(large.expr()), 3);
    });
}

#[test]
fn a_costly_value_that_windows_repeat_is_stored() {
    child::run(Driver::Mock(""), None, || {
        let x = Array::<f32>::zeros(&Device::cuda(0).unwrap(), [1 << 14]).unwrap();
        let windows = |x: Expr<'_, f32>, size, step| {
            launches(&x.windows(0, size).unwrap().step_axis(0, step).unwrap())
        };
        assert_eq!(windows(x.ln() + 1.0, 20, 1), 2);
        assert_eq!(windows(&x + 1.0, 20, 1), 1);
        assert_eq!(windows(x.ln(), 3, 1), 1);
        assert_eq!(windows(x.ln(), 20, 10), 1);
    });
}

#[test]
fn an_embedding_lookup_with_a_sum_is_one_launch_and_no_wait() {
    child::run(Driver::Mock(""), None, || {
        let gpu = Device::cuda(0).unwrap();
        let table = Array::<f32>::zeros(&gpu, [100, 128]).unwrap();
        let ids = Array::<i64>::zeros(&gpu, [512, 32]).unwrap();
        let mut sums = Array::<f32>::zeros(&gpu, [512, 128]).unwrap();
        let mut look_up = || table.gather(0, &ids).sum_axis_into(1, &mut sums).unwrap();
        look_up();
        let mut calls = control::trace(look_up);
        calls.retain(|call| !call.starts_with("cuCtx"));
        assert_eq!(calls, ["cuLaunchKernelEx"]);
    });
}

#[test]
fn host_data_with_a_border_is_refused_before_any_launch() {
    child::run(Driver::Mock(""), None, || {
        let streamed = Device::cuda(0).unwrap().for_host_data();
        let x = Array::from_vec(&streamed, vec![1.0f32; 10_000]).unwrap();
        let mut y = Array::from_vec(&streamed, vec![2.0f32; 10_000]).unwrap();
        let formula = x.roll(0, 5000) + x.roll(0, -1);
        let calls = control::trace(|| assert!(y.assign(formula).is_err()));
        assert!(!calls.iter().any(|call| call.starts_with("cuLaunch")));
    });
}

#[test]
fn a_product_of_host_data_loads_nothing_from_the_host() {
    child::run(Driver::Mock(""), None, || {
        let streamed = Device::cuda(0).unwrap().for_host_data();
        let square = |values| Array::from_vec(&streamed, values)?.into_shape([8, 8]);
        let a = square(vec![1.0f32; 64]).unwrap();
        let ids = Array::from_vec(&streamed, vec![1u8; 8]).unwrap();
        // The gather gets a pass of its own, which brings its table to the card.
        let plain = launches(&(a.matmul(&a) + &a));
        assert!(launches(&(a.matmul(&a) + a.gather(0, &ids))) > plain);
        let error = (a.matmul(&a) + a.roll(0, 1)).eval().unwrap_err();
        assert!(error.to_string().contains("can't be streamed"), "{error}");
    });
}

#[test]
fn a_filter_with_its_formulas_and_a_list_of_crops_are_one_kernel_each() {
    use ironwarp::{Border, Filter, ImageView, Interpolation};
    child::run(Driver::Mock(""), None, || {
        let frames = Array::<u8>::zeros(&Device::cuda(0).unwrap(), [4, 300, 300, 3]).unwrap();
        let filter = Filter::Gaussian(
            Size {
                width: 73,
                height: 73,
            },
            12.0,
        );
        let blurred =
            (frames.cast::<f32>() * 0.5 + 1.0).filter_image::<f32>(filter, Border::Reflect);
        assert_eq!(launches(&(frames.cast::<f32>() - blurred * 2.0)), 1);
        let frame = ImageView::from_array(frames.index_axis(0, 0).unwrap()).unwrap();
        let crops = Vec::from_iter((0..128).map(|x| {
            frame
                .roi(Rect {
                    x,
                    y: 0,
                    width: 1 + x,
                    height: 9,
                })
                .unwrap()
        }));
        let mut batch = Array::<f32>::zeros(frames.device(), [128, 3, 8, 8]).unwrap();
        let calls = control::trace(|| {
            ironwarp::resize_normalize_planar_all_into(
                &crops,
                &mut batch,
                Interpolation::Triangle,
                &[0.0; 3],
                &[1.0; 3],
            )
            .unwrap()
        });
        assert_eq!(
            calls
                .iter()
                .filter(|call| call.starts_with("cuLaunch"))
                .count(),
            1
        );
    });
}
