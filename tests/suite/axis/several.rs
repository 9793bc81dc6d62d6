//! Several reductions in one pass.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Graph, reduce, reduce_all_into};
use test_support::{Outcome, Random, Sample, assert_bits, assert_fails, devices, host_devices};

fn numbers<T: Sample>(device: &Device, shape: &[usize], seed: u64) -> ironwarp::Result<Array<T>> {
    let values = Random::new(seed).between(-99.0, 99.0, shape.iter().product());
    Array::from_slice(device, &values)?.into_shape(shape)
}

/// Runs reductions together, and checks each against its method.
macro_rules! check {
    ($device:expr, $axes:expr; $($out:ident: $name:ident $alone:ident $x:expr),*) => {
        $(let mut $out = Expr::clone(&$x).$alone($axes)?;)*
        let expected = [$(Vec::from_iter($out.to_vec()?.into_iter().map(Sample::pattern))),*];
        $($out.fill(Sample::of(7.0))?;)*
        reduce_all_into(($(reduce::$name(&$x)),*), $axes, ($(&mut $out),*))?;
        let found = [$(Vec::from_iter($out.to_vec()?.into_iter().map(Sample::pattern))),*];
        for (nth, (found, expected)) in found.iter().zip(expected).enumerate() {
            assert_bits(found, &expected, format_args!("output {nth} along {:?} on {}", $axes, $device));
        }
    };
}

#[test]
fn the_three_sums_of_bodies_have_the_bits_that_each_has_alone() -> Outcome {
    for device in devices().into_iter().chain(host_devices()) {
        let at = numbers::<f32>(&device, &[3, 301], 1)?;
        let gap = |axis| {
            Ok::<_, ironwarp::Error>(
                at.index_axis(0, axis)? - at.index_axis(0, axis)?.insert_axis(1)?,
            )
        };
        let (dx, dy, dz) = (gap(0)?, gap(1)?, gap(2)?);
        let square = &dx * &dx + &dy * &dy + &dz * &dz + 0.01;
        let pull = (square.clone().sqrt() * square).recip();
        let (fx, fy, fz) = (dx * &pull, dy * &pull, dz * &pull);
        check!(device, 1; x: sum sum_axis fx, y: sum sum_axis fy, z: sum sum_axis fz);
    }
    Ok(())
}

#[test]
fn reducers_of_any_kinds_share_a_pass_along_any_axes() -> Outcome {
    let cases: [(&[usize], &[usize]); 5] = [
        (&[300_001], &[0]),
        (&[4000, 256], &[0]),
        (&[5000, 3], &[1]),
        (&[7, 5, 33], &[0, 2]),
        (&[0, 4], &[1]),
    ];
    for device in devices() {
        for (shape, axes) in cases {
            let x = numbers::<f32>(&device, shape, 2)?;
            let bytes = x.cast::<i8>();
            check!(device, axes; a: mean mean_axis x.expr(), b: argmax argmax_axis bytes, c: std std_axis x.expr());
            check!(device, axes; a: min min_axis x.expr(), b: sum sum_axis x.expr());
        }
    }
    Ok(())
}

#[test]
fn formulas_may_be_views_of_one_formula() -> Outcome {
    for device in devices() {
        let x = numbers::<f32>(&device, &[9, 70], 4)?;
        let square = x.square();
        check!(device, 1; a: sum sum_axis square.roll(0, 1), b: argmax argmax_axis square.flip(1)?);
    }
    Ok(())
}

#[test]
fn formulas_may_share_a_gather() -> Outcome {
    for device in devices() {
        let table = numbers::<f32>(&device, &[9, 64], 5)?;
        let ids = Array::from_slice(&device, &[8u32, 0, 8])?;
        let rows = table.gather(0, &ids);
        check!(device, 1; a: log_sum_exp log_sum_exp_axis rows, b: sum sum_axis rows);
    }
    Ok(())
}

#[test]
fn a_line_that_threads_share_is_counted_once() -> Outcome {
    for device in devices() {
        let x = Array::arange(&device, 0i64, 1_000_001, 1)?;
        let (mut sum, mut at) = (Array::zeros(&device, [])?, Array::zeros(&device, [])?);
        reduce_all_into(
            (reduce::sum(&x), reduce::argmax(&x % 777_777)),
            0,
            (&mut sum, &mut at),
        )?;
        assert_eq!((sum.get([])?, at.get([])?), (500_000_500_000, 777_776));
        assert_eq!(x.sum_axis(0)?.get([])?, 500_000_500_000);
    }
    Ok(())
}

#[test]
fn more_states_than_a_pass_holds_take_further_passes() -> Outcome {
    for device in devices() {
        let stored = numbers::<f64>(&device, &[40, 5], 3)?;
        let x = stored.matmul(stored.t());
        let is_large = x.clone().gt(9e3);
        check!(device, 1;
            a: var var_axis x, b: sample_std sample_std_axis x, c: argmin argmin_axis x,
            d: product product_axis x, e: max max_axis x, f: any any_axis is_large,
            g: all all_axis is_large, h: count count_axis is_large);
    }
    Ok(())
}

#[test]
fn a_graph_replays_them_into_views_with_no_races() -> Outcome {
    for device in devices() {
        let arrays = (
            Array::arange(&device, 0i64, 19200, 1)?,
            Array::zeros(&device, [2])?,
        );
        let mut graph = Graph::new(&device, arrays);
        graph.capture(|(x, out)| {
            x.update(|x| x + 1)?;
            reduce_all_into(
                (reduce::sum(&*x), reduce::min(&*x)),
                0,
                out.split_at_mut(0, 1)?,
            )
        })?;
        (0..2).try_for_each(|_| graph.replay())?;
        assert_eq!(graph.arrays().1.to_vec()?, [(2..19202).sum(), 2]);
    }
    Ok(())
}

#[test]
fn nothing_is_written_if_any_argument_is_refused() -> Outcome {
    for device in devices() {
        let ones = |shape: &[usize]| Array::full(&device, shape, 1.0f32);
        let (x, row, empty) = (ones(&[2, 3])?, ones(&[3])?, ones(&[2, 0])?);
        let (mut a, mut b, mut long) = (ones(&[2])?, ones(&[2, 1])?, ones(&[3])?);
        let mut refused = |axis, (x, y), out, kind, quote| {
            let result = reduce_all_into((reduce::sum(x), reduce::max(y)), axis, (&mut a, out));
            assert_fails(result, kind, &["reduce_all_into", quote]);
        };
        let (mut c, mut d) = (ones(&[2])?, ones(&[2])?);
        refused(1, (&x, &row), &mut b, ErrorKind::Shape, "formula 1 has [3]");
        refused(
            1,
            (&x, &x),
            &mut long,
            ErrorKind::Shape,
            "the output has [3]",
        );
        refused(2, (&x, &x), &mut c, ErrorKind::OutOfBounds, "axis 2");
        refused(1, (&empty, &empty), &mut d, ErrorKind::Shape, "no elements");
        assert_eq!(
            [a.to_vec()?, b.to_vec()?, long.to_vec()?].concat(),
            [1.0; 7]
        );

        reduce_all_into(
            (reduce::sum(&empty), reduce::mean(&empty)),
            1,
            (&mut a, &mut b),
        )?;
        assert_bits(&[a.get([1])?, b.get([1, 0])?], &[0.0, f32::NAN], &device);
    }
    Ok(())
}
