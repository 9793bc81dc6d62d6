//! `axpy` and `fill`, at every length and alignment where a loop changes its way.

use ironwarp::prelude::*;

use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

/// Either side of each power of two, which covers vectors, tiles and blocks, and either side of
/// the 1.5 MiB from which threads share the work.
fn lengths<T>() -> impl Iterator<Item = usize> {
    let shared = [3 << 18, 3 << 19].map(|bytes| bytes / size_of::<T>());
    let edges = (0..=14).map(|power| 1 << power).chain(shared);
    edges.flat_map(|edge| [edge - 1, edge, edge + 1])
}

fn every_length<T: Sample + Float>() -> Outcome {
    // A prime period, which no tile size shares.
    const PERIOD: usize = 1009;
    let mut random = Random::new(5);
    let (a, xs, ys) = (
        T::of(1.23),
        random.values::<T>(PERIOD),
        random.values::<T>(PERIOD),
    );
    let sums: Vec<_> = (0..PERIOD).map(|i| a.fused(xs[i], ys[i])).collect();
    for device in devices() {
        for len in lengths::<T>() {
            let repeated =
                |values: &[T]| values.iter().copied().cycle().take(len).collect::<Vec<_>>();
            let guarded = |values: &[T]| [repeated(values), vec![a; 17]].concat();
            let x = Array::from_vec(&device, repeated(&xs))?;
            let mut y = Array::from_vec(&device, guarded(&ys))?;
            let case = |name| format!("{name} of {len} on {device}");
            blas::axpy(a, &x, &mut y.slice_mut(..len)?)?;
            assert_bits(&y.to_vec()?, &guarded(&sums), case("axpy"));
            y.slice_mut(..len)?.fill(T::of(-7.0))?;
            assert_bits(&y.to_vec()?, &guarded(&[T::of(-7.0)]), case("fill"));
            y.slice_mut(..len)?
                .assign(x.mul_add(a, &Array::from_vec(&device, repeated(&ys))?))?;
            assert_bits(&y.to_vec()?, &guarded(&sums), case("mul_add"));
        }
    }
    Ok(())
}
for_types!(every_length: f16 f32 f64);

fn offset_slices_leave_their_neighbours<T: Sample + Float>() -> Outcome {
    let mut random = Random::new(6);
    let (a, xs, ys) = (
        T::of(-0.3),
        random.values::<T>(1040),
        random.values::<T>(1040),
    );
    for device in devices() {
        let x = Array::from_slice(&device, &xs)?;
        for (from, to) in [(1, 2), (1, 1), (0, 3), (3, 0), (4, 8), (7, 7)] {
            for len in [1, 2, 1024, 1027] {
                let mut y = Array::from_slice(&device, &ys)?;
                blas::axpy(
                    a,
                    &x.slice(from..from + len)?,
                    &mut y.slice_mut(to..to + len)?,
                )?;
                let mut expected = ys.clone();
                (0..len).for_each(|i| expected[to + i] = a.fused(xs[from + i], ys[to + i]));
                assert_bits(
                    &y.to_vec()?,
                    &expected,
                    format!("{len} from {from} to {to} on {device}"),
                );
            }
        }
    }
    Ok(())
}
for_types!(offset_slices_leave_their_neighbours: bf16 f32 f64);

fn fill_at_every_alignment<T: Sample>() -> Outcome {
    let value = T::with_pattern(0x0123_4567_89ab_cdef);
    for device in devices() {
        for (start, len) in
            (0..17).flat_map(|start| [0, 1, 15, 16, 33, 4099].map(|len| (start, len)))
        {
            let mut array = Array::<T>::zeros(&device, [4200])?;
            array.slice_mut(start..start + len)?.fill(value)?;
            let mut expected = vec![T::default(); 4200];
            expected[start..start + len].fill(value);
            assert_bits(
                &array.to_vec()?,
                &expected,
                format!("{len} from {start} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(fill_at_every_alignment: bool u8 i16 f32 u64);

#[test]
fn strided_operands() -> Outcome {
    for device in devices() {
        for seed in 0..if device.is_gpu() { 10 } else { 100 } {
            let random = &mut Random::new(seed);
            let shape = random.shape();
            let x = Operand::<f32>::input(&device, random, &shape)?;
            let mut y = Operand::<f32>::output(&device, random, &shape)?;
            blas::axpy(0.7, &x.view(), &mut y.view_mut())?;
            let sums: Vec<_> = x
                .values
                .iter()
                .zip(&y.values)
                .map(|(x, &y)| x.mul_add(0.7, y))
                .collect();
            y.assert_written(&sums, format!("seed {seed}: axpy of {x}"));
            y.view_mut().fill(2.5)?;
            y.assert_written(&vec![2.5; sums.len()], format!("seed {seed}: fill"));
        }
    }
    Ok(())
}

#[test]
fn a_factor_of_zero_leaves_y_alone() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[f32::NAN, f32::INFINITY, 1.0])?;
        for zero in [0.0, -0.0] {
            let mut y = Array::from_slice(&device, &[1.0, 2.0, -0.0])?;
            blas::axpy(zero, &x, &mut y)?;
            assert_bits(&y.to_vec()?, &[1.0, 2.0, -0.0], &device);
        }
    }
    Ok(())
}
