//! Lazy gathers. `tests/wild.rs` has the indices that are out of range.

use ironwarp::prelude::*;
use ironwarp::{Border, ErrorKind, Graph, Integer, bf16, reduce, reduce_all_into, s, update_all};

use test_support::{Operand, Outcome, Random, Sample, assert_bits, assert_fails, devices};

/// `gather` of row-major `values`.
fn model<T: Copy>(values: &[T], shape: &[usize], axis: usize, ids: &[usize]) -> Vec<T> {
    let inside: usize = shape[axis + 1..].iter().product();
    let mut taken = Vec::new();
    for block in values.chunks((shape[axis] * inside).max(1)) {
        ids.iter()
            .for_each(|id| taken.extend(&block[id * inside..][..inside]));
    }
    taken
}

fn ids<I: Integer>(
    device: &Device,
    random: &mut Random,
    shape: &[usize],
    extent: usize,
) -> ironwarp::Result<(Array<I>, Vec<usize>)> {
    let values: Vec<usize> = (0..shape.iter().product())
        .map(|_| random.below(extent))
        .collect();
    let wide: Vec<u64> = values.iter().map(|&value| value as u64).collect();
    let array = ArrayView::from(&wide[..]).cast::<I>().eval()?;
    Ok((array.to_device(device)?.into_shape(shape)?, values))
}

fn any_views<T: Sample, I: Integer>(seed: u64, cases: usize) -> Outcome {
    for device in devices() {
        let mut random = Random::new(seed);
        for _ in 0..if device.is_gpu() { cases / 8 } else { cases } {
            let shape: Vec<usize> = (0..1 + random.below(3))
                .map(|_| random.pick(&[1, 3, 8, 20, 48]))
                .collect();
            let of_ids: Vec<usize> = (0..random.below(3))
                .map(|_| random.pick(&[0, 1, 2, 5, 5, 17]))
                .collect();
            let axis = random.below(shape.len());
            let table = Operand::<T>::input(&device, &mut random, &shape)?;
            let (ids, listed) = ids::<I>(&device, &mut random, &of_ids, shape[axis])?;
            let expected = model(&table.view().to_vec()?, &shape, axis, &listed);
            let gathered = table.view().gather(axis, &ids);
            let result = [&shape[..axis], &of_ids, &shape[axis + 1..]].concat();
            assert_eq!(gathered.shape()?, result);

            let mut out = Operand::<T>::output(&device, &mut random, &result)?;
            // The select keeps the CPU off its loops for plain copies.
            let kept = random.one_in(2);
            out.view_mut().assign(if kept {
                Expr::select(true, &gathered, T::default())
            } else {
                gathered
            })?;
            out.assert_written(
                &expected,
                format!("{table} along {axis} by {of_ids:?} on {device}"),
            );
        }
    }
    Ok(())
}

#[test]
fn any_view_of_floats_matches_a_loop() -> Outcome {
    any_views::<f32, i32>(1, 160)
}

#[test]
fn any_view_of_bytes_matches_a_loop() -> Outcome {
    any_views::<u8, u8>(2, 80)
}

/// Each kind of pass over rows gives the bits that it gives over a copy of them.
fn rows<T: Sample + Float>(width: usize, first: usize, bags: [usize; 2]) -> Outcome {
    for device in devices() {
        let mut random = Random::new(3);
        let values = random.between::<T>(-1.0, 1.0, 50 * width);
        let whole = Array::from_slice(&device, &values)?.into_shape([50, width])?;
        let table = whole.slice_axis(1, first..)?;
        let (ids, listed) = ids::<i64>(&device, &mut random, &bags, 50)?;
        let copy = model(&table.to_vec()?, table.shape(), 0, &listed);
        let copy =
            Array::from_vec(&Device::cpu(), copy)?.into_shape([bags[0], bags[1], width - first])?;
        let passes = |x: Expr<'_, T>| -> ironwarp::Result<Vec<Array<T>>> {
            Ok(vec![
                (&x + &x).eval()?,
                x.clone().sum_axis(1)?,
                x.clone().sum_axis(2)?,
                x.clone().max_axis([0, 1, 2])?,
                x.clone().cumsum_axis(1)?,
                x.clone().softmax()?,
                x.clone().filter(x.gt(T::default()))?,
            ])
        };
        for (nth, (found, expected)) in passes(table.gather(0, &ids))?
            .iter()
            .zip(passes(copy.expr())?)
            .enumerate()
        {
            let case = format!("pass {nth} over {first}..{width} in {bags:?} on {device}");
            assert_bits(&found.to_vec()?, &expected.to_vec()?, case);
        }
    }
    Ok(())
}

#[test]
fn aligned_rows_fuse_with_each_kind_of_pass() -> Outcome {
    rows::<f32>(128, 0, [37, 21])
}

#[test]
fn rows_of_halves_fuse_with_each_kind_of_pass() -> Outcome {
    rows::<bf16>(1048, 0, [5, 6])
}

#[test]
fn rows_that_start_anywhere_fuse_with_each_kind_of_pass() -> Outcome {
    rows::<f32>(34, 2, [9, 40])?;
    rows::<f32>(36, 1, [9, 40])
}

#[test]
fn many_bags_are_summed_as_their_copies_are() -> Outcome {
    for device in devices() {
        let table = Expr::<f32>::uniform(&device, [1000, 64], 1).eval()?;
        let ids = Expr::<i32>::integers(&device, [1100, 9], 0..1000, 2).eval()?;
        let expected = table.take(0, &ids)?.sum_axis(1)?.to_vec()?;
        assert_bits(
            &table.gather(0, &ids).sum_axis(1)?.to_vec()?,
            &expected,
            &device,
        );
    }
    Ok(())
}

#[test]
fn formulas_and_gathers_serve_as_tables_and_as_indices() -> Outcome {
    for device in devices() {
        let mut random = Random::new(4);
        let x = Expr::<f32>::uniform(&device, [6, 16], 5).eval()?;
        let row = Expr::<f32>::normal(&device, [16], 6);
        let formula = &x * row + Expr::axis_index(&device, [6, 16], 0).cast::<f32>();
        let (ids, _) = ids::<i16>(&device, &mut random, &[2, 3], 3)?;
        let doubled = (&ids * 2).eval()?;
        for axis in [0, 1] {
            let expected = formula.eval()?.take(axis, &doubled)?.to_vec()?;
            assert_bits(
                &formula.clone().gather(axis, &ids * 2).eval()?.to_vec()?,
                &expected,
                &device,
            );
        }
        let order = Array::from_slice(&device, &[5u32, 3, 1, 0, 2])?;
        let expected = x.take(0, &order)?.take(0, &doubled)?.to_vec()?;
        for twice in [
            x.gather(0, &order).gather(0, &doubled),
            x.gather(0, order.gather(0, &doubled)),
        ] {
            assert_bits(&twice.eval()?.to_vec()?, &expected, &device);
        }
        assert_eq!(
            x.gather(0, 4u8).eval()?.to_vec()?,
            x.index_axis(0, 4)?.to_vec()?
        );
    }
    Ok(())
}

#[test]
fn views_of_formulas_and_gathers_take_each_other() -> Outcome {
    type View = for<'a> fn(Expr<'a, f32>) -> ironwarp::Result<Expr<'a, f32>>;
    let views: [View; 7] = [
        |x| x.slice(s![1.., ..;-2, 4..-4]),
        |x| x.permute([2, 0, 1]),
        |x| x.t().reshape([40, 12]),
        |x| x.insert_axis(1)?.broadcast([3, 2, 5, 32]),
        |x| Ok(x.pad(1, 2, 3, Border::Reflect)),
        |x| Ok(x.pad(2, 1, 3, Border::Constant(7.0))),
        |x| Ok(x.roll(0, 1).roll(2, -5)),
    ];
    for device in devices() {
        let x = Expr::<f32>::uniform(&device, [9, 32], 8).eval()?;
        let (ids, _) = ids::<i32>(&device, &mut Random::new(9), &[3, 5], 9)?;
        let copy = x.take(0, &ids)?;
        for (nth, view) in views.iter().enumerate() {
            let expected = view(copy.expr())?.eval()?.to_vec()?;
            assert_bits(
                &view(x.gather(0, &ids))?.eval()?.to_vec()?,
                &expected,
                format!("view {nth} on {device}"),
            );
        }
        let found = x
            .expr()
            .flip(0)?
            .gather(0, (8 - &ids).t())
            .permute([1, 0, 2])?;
        assert_bits(&found.eval()?.to_vec()?, &copy.to_vec()?, &device);
    }
    Ok(())
}

#[test]
fn gather_along_broadcasts_both_ways() -> Outcome {
    for device in devices() {
        let mut random = Random::new(5);
        for (shape, of_ids, axis) in [
            ([5, 16], [5, 1], 1),
            ([5, 16], [7, 16], 0),
            ([5, 16], [1, 20], 1),
            ([1, 16], [3, 4], 1),
            ([5, 16], [3, 1], 0),
        ] {
            let x = Expr::index(&device, shape).eval()?;
            let (ids, listed) = ids::<u32>(&device, &mut random, &of_ids, shape[axis])?;
            let mut result = [0, 1].map(|nth| shape[nth].max(of_ids[nth]));
            result[axis] = of_ids[axis];
            let element = |number: usize| {
                let mut at = [number / result[1], number % result[1]];
                at[axis] = listed[at[0] % of_ids[0] * of_ids[1] + at[1] % of_ids[1]];
                (at[0] % shape[0] * shape[1] + at[1]) as u64
            };
            let found = x.gather_along(axis, &ids).eval()?;
            assert_eq!(found.shape(), result);
            assert_eq!(
                found.to_vec()?,
                (0..found.len()).map(element).collect::<Vec<_>>()
            );
        }
    }
    Ok(())
}

#[test]
fn an_update_gathers_from_the_old_elements() -> Outcome {
    const LEN: usize = 100_003;
    for device in devices() {
        let (mut next, old) = ids::<u32>(&device, &mut Random::new(6), &[LEN], LEN)?;
        next.update(|next| next.clone().gather(0, &next) + next)?;
        let expected: Vec<u32> = old.iter().map(|&id| (old[id] + id) as u32).collect();
        assert_eq!(next.to_vec()?, expected);
    }
    Ok(())
}

#[test]
fn several_outputs_share_a_gather() -> Outcome {
    for device in devices() {
        let table = Expr::<f32>::uniform(&device, [30, 64], 1).eval()?;
        let (ids, _) = ids::<u8>(&device, &mut Random::new(7), &[30, 6], 30)?;
        let (rows, copy) = (table.gather(0, &ids), table.take(0, &ids)?);
        let (mut sums, mut totals) = (table.to_array()?, table.to_array()?);
        reduce_all_into(
            (reduce::sum(&rows), reduce::log_sum_exp(&rows)),
            1,
            (&mut sums, &mut totals),
        )?;
        assert_bits(&sums.to_vec()?, &copy.sum_axis(1)?.to_vec()?, &device);
        assert_bits(
            &totals.to_vec()?,
            &copy.log_sum_exp_axis(1)?.to_vec()?,
            &device,
        );

        let order = ids.index_axis(1, 0)?;
        let expected = [
            totals.take(0, &order)?.to_vec()?,
            sums.take(0, &order)?.to_vec()?,
        ];
        update_all((&mut sums, &mut totals), |(a, b)| {
            (b.gather(0, order), a.gather(0, order))
        })?;
        assert_eq!([sums.to_vec()?, totals.to_vec()?], expected);
    }
    Ok(())
}

#[test]
fn products_and_gathers_take_each_other() -> Outcome {
    for device in devices() {
        let x = Expr::<f32>::uniform(&device, [16, 16], 7).eval()?;
        let ids = Array::from_slice(&device, &[9, 0, 9])?;
        let expected = x.matmul(&x).eval()?.take(0, &ids)?;
        for found in [x.matmul(&x).gather(0, &ids), x.gather(0, &ids).matmul(&x)] {
            assert_bits(&found.eval()?.to_vec()?, &expected.to_vec()?, &device);
        }
        let sum = (&expected + x.take(0, &ids)?.expr()).eval()?.to_vec()?;
        let around = x.gather(0, &ids).matmul(&x) + x.gather(0, &ids);
        assert_bits(&around.eval()?.to_vec()?, &sum, &device);
    }
    Ok(())
}

#[test]
fn a_replay_gathers_by_its_own_indices() -> Outcome {
    for device in devices() {
        let table = Array::from_slice(&device, &[10, 20, 30])?;
        let arrays = (
            table,
            Array::<u8>::zeros(&device, [2])?,
            Array::<i32>::zeros(&device, [2])?,
        );
        let mut graph = Graph::new(&device, arrays);
        graph.capture(|(table, ids, out)| out.assign(table.gather(0, &*ids)))?;
        for (ids, expected) in [([2, 0], [30, 10]), ([1, 1], [20, 20])] {
            graph.arrays_mut().1.copy_from_slice(&ids)?;
            graph.replay()?;
            assert_eq!(graph.arrays().2.to_vec()?, expected);
        }
    }
    Ok(())
}

#[test]
fn shapes_that_do_not_fit_are_refused() -> Outcome {
    for device in devices() {
        let (x, ids) = (
            Array::<f32>::zeros(&device, [3, 4])?,
            Array::<u8>::zeros(&device, [3])?,
        );
        assert_fails(
            x.gather(2, &ids).eval(),
            ErrorKind::OutOfBounds,
            &["axis 2", "[3, 4]"],
        );
        for ids in [ids.view(), ids.reshape([1, 3])?] {
            assert_fails(
                x.gather_along(0, ids).eval(),
                ErrorKind::Shape,
                &["gather_along", "[3, 4]"],
            );
        }
        let empty = x.slice(..0)?;
        assert_fails(
            empty.gather(0, &ids).eval(),
            ErrorKind::OutOfBounds,
            &["axis 0", "[0, 4]"],
        );
        assert_eq!(empty.gather(0, ids.slice(..0)?).eval()?.shape(), [0, 4]);
        assert_eq!(empty.gather(1, &ids).sum()?, 0.0);
    }
    Ok(())
}
