//! The bits on each device, alone or in a batch, in any layout and in a graph.

use ironwarp::Graph;
use test_support::{Outcome, devices};

use super::*;

type Call<T, R> = fn(ArrayView<'_, T>, ArrayView<'_, T>) -> Result<R>;

/// Compares a batch on each device, in an awkward layout, with one of its matrices alone on the CPU.
fn same_bits<T: Field>(calls: Call<T, Vec<Array<T>>>, shapes: &[[usize; 3]]) -> Outcome {
    for &[count, rows, columns] in shapes {
        let [a, b] = [(columns, 1), (2, 2)]
            .map(|(columns, seed)| random::<T>(&Device::cpu(), &[count, rows, columns], seed));
        let (last, on_cpu) = (count - 1, calls(a.view(), b.view())?);
        let alone = calls(a.index_axis(0, last)?, b.index_axis(0, last)?)?;
        for device in devices() {
            let (stored, b) = (
                a.permute([2, 0, 1])?.flip(2)?.to_device(&device)?,
                b.to_device(&device)?,
            );
            for (nth, found) in calls(stored.flip(2)?.permute([1, 2, 0])?, b.view())?
                .iter()
                .enumerate()
            {
                let case = format!("result {nth} of {:?} on {device}", a.shape());
                assert!(bits(found) == bits(&on_cpu[nth]), "{case}");
                assert!(
                    bits(&found.index_axis(0, last)?.to_array()?) == bits(&alone[nth]),
                    "{case}, alone"
                );
            }
        }
    }
    Ok(())
}

const SQUARES: &[[usize; 3]] = &[[37, 3, 3], [9, 7, 7], [3, 13, 13], [5, 32, 32], [2, 67, 67]];
const RECTANGLES: &[[usize; 3]] = &[[3, 5, 12], [2, 300, 34]];

#[test]
fn solves_of_f32() -> Outcome {
    same_bits::<f32>(solves, SQUARES)
}

#[test]
fn solves_of_f64() -> Outcome {
    same_bits::<f64>(solves, &[SQUARES, &[[1, 290, 290]]].concat())
}

/// A GPU has kernels that are fitted to these.
#[test]
fn many_small_matrices() -> Outcome {
    same_bits::<f32>(solves, &[[2100, 3, 3], [2100, 17, 17]])?;
    same_bits::<f32>(decompositions, &[[2100, 5, 5]])
}

/// Zeros of both signs, and pivots that tie.
#[test]
fn factors_of_whole_numbers() -> Outcome {
    let whole: Call<f32, Vec<Array<f32>>> = |a, _| {
        let mut status = Array::zeros(a.device(), &a.shape()[..a.rank() - 2])?;
        let factors = linalg::queued::lu(&(a * 0.9).round().eval()?, &mut status)?;
        Ok(vec![factors.lower()?, factors.upper()?])
    };
    same_bits(whole, &[[3, 20, 20], [2, 300, 45]])
}

#[test]
fn solves_of_complex_numbers() -> Outcome {
    same_bits::<Complex<f32>>(solves, SQUARES)?;
    same_bits::<Complex<f64>>(solves, SQUARES)
}

#[test]
fn decompositions_of_f32() -> Outcome {
    same_bits::<f32>(decompositions, &[SQUARES, RECTANGLES].concat())
}

#[test]
fn decompositions_of_f64() -> Outcome {
    same_bits::<f64>(
        decompositions,
        &[SQUARES, RECTANGLES, &[[1, 131, 131]]].concat(),
    )
}

/// Teams within a warp, of a warp, and of a block, at sizes that a race detector can take.
#[test]
fn without_races() -> Outcome {
    same_bits::<f32>(solves, &[[9, 3, 3], [1, 66, 66]])?;
    same_bits::<f32>(decompositions, &[[3, 3, 3], [1, 70, 18], [1, 33, 33]])
}

#[test]
fn batches_broadcast_and_a_vector_is_one_column() -> Outcome {
    for device in devices() {
        let (a, b) = (
            random::<f64>(&device, &[2, 1, 4, 4], 1),
            random::<f64>(&device, &[3, 4, 5], 2),
        );
        let (one, side) = (
            a.index_axis(0, 1)?.index_axis(0, 0)?,
            b.index_axis(0, 2)?.index_axis(1, 4)?,
        );
        let calls: [Call<f64, Array<f64>>; 3] = [
            |a, b| linalg::solve(&a, &b),
            |a, b| linalg::lstsq(&a, &b),
            |a, b| linalg::cholesky_solve(&a, &b),
        ];
        for call in calls {
            let (all, vectors, alone) = (
                call(a.view(), b.view())?,
                call(a.view(), side)?,
                call(one, side)?,
            );
            assert_eq!(
                [all.shape(), vectors.shape(), alone.shape()],
                [&[2, 3, 4, 5][..], &[2, 1, 4], &[4]]
            );
            assert_eq!(
                all.slice(ironwarp::s![1, 2, .., 4])?.to_vec()?,
                alone.to_vec()?
            );
            assert_eq!(vectors.index_axis(0, 1)?.to_vec()?, alone.to_vec()?);
        }
    }
    Ok(())
}

#[test]
fn empty_matrices_and_batches_give_numpys_shapes() -> Outcome {
    for device in devices() {
        let zeros = |shape: &[usize]| Array::<f64>::zeros(&device, shape);
        for [count, rows, columns] in [[0, 3, 3], [0, 40, 40], [2, 0, 0], [2, 0, 3], [2, 3, 0]] {
            let (a, b, len) = (
                zeros(&[count, rows, columns])?,
                zeros(&[count, rows, 2])?,
                rows.min(columns),
            );
            let found = decompositions(a.view(), b.view())?;
            let (left, right) = ([count, rows, len], [count, len, columns]);
            let expected: [&[usize]; 6] = [
                &left,
                &right,
                &left,
                &[count, len],
                &right,
                &[count, columns, 2],
            ];
            assert_eq!(
                Vec::from_iter(found[..6].iter().map(Array::shape)),
                expected
            );
            assert_eq!(found[5].to_vec()?, vec![0.0; count * columns * 2]);
            assert_eq!(linalg::pinv(&a)?.shape(), [count, columns, rows]);
            assert_eq!(linalg::matrix_rank(&a)?.to_vec()?, vec![0; count]);
            assert_eq!(linalg::lu(&a)?.order()?.shape(), [count, rows]);
            if rows == columns {
                let found = solves(a.view(), b.view())?;
                assert_eq!(
                    (found[0].shape(), found[4].to_vec()?),
                    (b.shape(), vec![1.0; count])
                );
            }
        }
        assert_eq!(
            linalg::solve(&random::<f64>(&device, &[40, 40], 1), &zeros(&[40, 0])?)?.shape(),
            [40, 0]
        );
    }
    Ok(())
}

#[test]
fn a_graph_replays_on_new_matrices() -> Outcome {
    for (device, len) in devices()
        .iter()
        .flat_map(|device| [3, 40].map(|len| (device, len)))
    {
        let zeros = |shape: &[usize]| Array::<f64>::zeros(device, shape);
        let mut graph = Graph::new(
            device,
            (
                zeros(&[2, len, len])?,
                zeros(&[2, len, len])?,
                zeros(&[2, len])?,
                Array::<i32>::zeros(device, [2])?,
            ),
        );
        graph.capture(|(a, inverse, values, status)| {
            values
                .assign(linalg::queued::svd(a, status)?.1 + linalg::queued::eigh(a, status)?.0)?;
            inverse.copy_from(&linalg::queued::inv(a, status)?)
        })?;
        graph.replay()?;
        assert_eq!(graph.arrays().3.to_vec()?, [1, 1]);
        for seed in [1, 2] {
            let a = random::<f64>(device, &[2, len, len], seed);
            graph.arrays_mut().0.copy_from(&a)?;
            graph.replay()?;
            let (_, inverse, values, status) = graph.arrays();
            assert_eq!(
                (status.to_vec()?, bits(inverse)),
                (vec![0, 0], bits(&linalg::inv(&a)?))
            );
            assert_eq!(
                bits(values),
                bits(&(linalg::svdvals(&a)? + linalg::eigvalsh(&a)?).eval()?)
            );
        }
    }
    Ok(())
}
