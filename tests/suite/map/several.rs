//! Several outputs in one pass.

use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Graph, assign_all, update_all};
use test_support::{Outcome, Random, assert_bits, assert_fails, devices, host_devices};

/// Also those that work on host data.
fn every_device() -> Vec<Device> {
    [devices(), host_devices()].concat()
}

fn floats(device: &Device, shape: [usize; 2], seed: u64) -> ironwarp::Result<Array<f32>> {
    let values = Random::new(seed).between(-9.0, 9.0, shape[0] * shape[1]);
    Array::from_slice(device, &values)?.into_shape(shape)
}

#[test]
fn outputs_of_any_types_and_layouts_have_the_bits_that_each_has_alone() -> Outcome {
    for device in every_device() {
        for [rows, columns] in [[0, 3], [1, 1], [64, 256], [301, 67]] {
            let (x, row) = (
                floats(&device, [rows, columns], 1)?,
                floats(&device, [1, columns], 2)?,
            );
            let shared = &x * 3.0 + &row;
            let (a, b, c) = (
                shared.clone(),
                shared.clone().gt(0.0),
                shared.cast::<f64>().sqrt(),
            );
            let mut plain = Array::zeros(&device, [rows, columns])?;
            let mut turned = Array::zeros(&device, [columns, rows])?;
            let mut framed = Array::full(&device, [rows, columns + 1], 7.0)?;
            let inner = framed.slice_axis_mut(1, 1..)?;
            assign_all((&mut plain, turned.t_mut(), inner), (&a, &b, &c))?;
            assert_bits(&plain.to_vec()?, &a.eval()?.to_vec()?, &device);
            assert_bits(&turned.t().to_vec()?, &b.eval()?.to_vec()?, &device);
            assert_bits(
                &framed.slice_axis(1, 1..)?.to_vec()?,
                &c.eval()?.to_vec()?,
                &device,
            );
            assert_eq!(framed.index_axis(1, 0)?.to_vec()?, vec![7.0; rows]);
        }
    }
    Ok(())
}

#[test]
fn eight_outputs_take_scalars_inputs_and_the_same_value_twice() -> Outcome {
    for device in every_device() {
        let x = Array::arange(&device, 0, 5003, 1)?;
        let new = || x.to_array();
        let (mut a, mut b, mut c, mut d, mut e) = (new()?, new()?, new()?, new()?, new()?);
        let (mut f, mut g, mut h) = (x.cast::<u8>().eval()?, x.cast::<i64>().eval()?, new()?);
        let twice = &x * 2;
        assign_all(
            (
                &mut a, &mut b, &mut c, &mut d, &mut e, &mut f, &mut g, &mut h,
            ),
            (
                7,
                x.flip(0)?,
                &twice,
                &twice,
                x.slice(3..4)?,
                9,
                (-&x).cast(),
                &twice + 1,
            ),
        )?;
        let expect = |of: fn(i32) -> i32| (0..5003).map(of).collect::<Vec<_>>();
        assert_eq!(a.to_vec()?, expect(|_| 7));
        assert_eq!(b.to_vec()?, expect(|i| 5002 - i));
        assert_eq!(
            [c.to_vec()?, d.to_vec()?],
            [expect(|i| 2 * i), expect(|i| 2 * i)]
        );
        assert_eq!(e.to_vec()?, expect(|_| 3));
        assert_eq!(f.to_vec()?, [9; 5003]);
        assert_eq!(g.to_vec()?, (0..5003).map(|i| -i).collect::<Vec<i64>>());
        assert_eq!(h.to_vec()?, expect(|i| 2 * i + 1));
    }
    Ok(())
}

#[test]
fn every_formula_sees_the_old_elements_of_every_output() -> Outcome {
    for device in every_device() {
        let (mut a, mut b) = (floats(&device, [67, 67], 3)?, floats(&device, [67, 67], 4)?);
        let mut steps = Array::<u8>::full(&device, [67, 67], 1)?;
        let (old_a, sums) = (a.to_vec()?, (&a + b.t()).eval()?.to_vec()?);
        update_all((&mut steps, &mut a, b.t_mut()), |(steps, a, b)| {
            (steps + 1, &a + b, a)
        })?;
        assert_bits(&a.to_vec()?, &sums, &device);
        assert_bits(&b.t().to_vec()?, &old_a, &device);
        assert_eq!(steps.to_vec()?, [2; 67 * 67]);
    }
    Ok(())
}

#[test]
fn the_halves_of_one_array_can_be_exchanged() -> Outcome {
    for device in every_device() {
        let mut x = Array::arange(&device, 0, 2002, 1)?;
        update_all(x.split_at_mut(0, 1001)?, |(low, high)| (high, low))?;
        assert_eq!(x.to_vec()?, (1001..2002).chain(0..1001).collect::<Vec<_>>());
    }
    Ok(())
}

#[test]
fn a_product_of_the_outputs_is_computed_before_any_is_written() -> Outcome {
    for device in every_device() {
        let (mut a, mut b) = (floats(&device, [33, 33], 5)?, floats(&device, [33, 33], 6)?);
        let product = a.matmul(&b).eval()?;
        let rest = (&product - &a).eval()?;
        update_all((&mut a, &mut b), |(a, b)| {
            let product = a.clone().matmul(b);
            (product.clone(), product - a)
        })?;
        assert_bits(&a.to_vec()?, &product.to_vec()?, &device);
        assert_bits(&b.to_vec()?, &rest.to_vec()?, &device);
    }
    Ok(())
}

#[test]
fn an_output_may_be_gathered_by_another() -> Outcome {
    for device in devices() {
        let mut x = Array::arange(&device, 0, 5000, 1)?;
        let mut at = (4999i32 - &x).cast::<u32>().eval()?;
        update_all((&mut x, &mut at), |(x, at)| (x.gather(0, &at), at / 5000))?;
        assert!(x.to_vec()?.into_iter().eq((0..5000).rev()));
        assert_eq!(at.to_vec()?, [0; 5000]);
    }
    Ok(())
}

#[test]
fn a_graph_replays_all_outputs() -> Outcome {
    for device in every_device() {
        let arrays = (
            Array::full(&device, [100], 0)?,
            Array::full(&device, [100], 1)?,
        );
        let mut graph = Graph::new(&device, arrays);
        graph.capture(|(a, b)| update_all((a, b), |(a, b)| (b.clone(), a + b)))?;
        (0..10).try_for_each(|_| graph.replay())?;
        let (a, b) = graph.into_arrays();
        assert_eq!([a.to_vec()?, b.to_vec()?], [[55; 100], [89; 100]]);
    }
    Ok(())
}

#[test]
fn nothing_is_written_if_any_argument_is_refused() -> Outcome {
    for device in devices() {
        let ones = |shape: &[usize]| Array::full(&device, shape, 1.0f32);
        let (mut a, mut b, mut short, m) = (ones(&[3])?, ones(&[3])?, ones(&[1])?, ones(&[2, 2])?);
        let unequal = assign_all((&mut a, &mut short), (2.0, 2.0));
        assert_fails(
            unequal,
            ErrorKind::Shape,
            &["assign_all", "[3]", "output 1 has [1]"],
        );
        for misfit in [m.expr(), m.matmul(&m), m.matmul(ones(&[3])?)] {
            assert_fails(
                assign_all((&mut a, &mut b), (2.0, misfit)),
                ErrorKind::Shape,
                &["[2, 2]"],
            );
        }
        let mut stray = None;
        b.update(|b| stray.insert(b).clone())?;
        let strayed = update_all((&mut a, &mut b), |(a, _)| (a + 1.0, stray.unwrap()));
        assert_fails(
            strayed,
            ErrorKind::InvalidArgument,
            &["update_all", "placeholder"],
        );
        if device.is_gpu() {
            let mut on_host = a.to_device(&Device::cpu())?;
            assert_fails(
                assign_all((&mut a, &mut on_host), (2.0, 2.0)),
                ErrorKind::DeviceMismatch,
                &[],
            );
        }
        assert_eq!(
            [a.to_vec()?, b.to_vec()?, short.to_vec()?].concat(),
            [1.0; 7]
        );
    }
    Ok(())
}
