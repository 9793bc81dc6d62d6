//! Nothing around a transform changes its bits: formulas, strides, other lines or the device.

use ironwarp::prelude::*;
use ironwarp::{Border, Complex, Result, assign_all};
use test_support::{Outcome, Random, Selection, assert_bits, devices, for_types, gpus};

use crate::complex::{Part, assert_parts, filled, points};

fn of_any_view_into_any_view<P: Part>() -> Outcome {
    let (mut random, cpu) = (Random::new(11), Device::cpu());
    for _ in 0..16 {
        let mut shape = random.shape();
        shape.truncate(7);
        shape.insert(random.below(shape.len() + 1), 2);
        let axis = random.below(shape.len());
        shape[axis] = shape[axis].max(1);
        let (from, to) = (
            Selection::any(&mut random, &shape),
            Selection::distinct(&mut random, &shape),
        );
        let packed = from
            .view(&filled::<P>(&cpu, 1, &from.parent_shape)?)?
            .to_array()?;
        let mut expected = points::<P>(2, to.parent_len());
        for (nth, z) in to
            .positions()
            .into_iter()
            .zip(packed.fft(axis).eval()?.to_vec()?)
        {
            expected[nth] = z;
        }
        for device in devices() {
            let (source, mut target) = (
                filled(&device, 1, &from.parent_shape)?,
                filled(&device, 2, &to.parent_shape)?,
            );
            to.view_mut(&mut target)?
                .assign(from.view(&source)?.fft(axis))?;
            assert_parts(
                &target.to_vec()?,
                &expected,
                format_args!("axis {axis} of {shape:?} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(of_any_view_into_any_view: f32 f64);

/// One step, two, three, Bluestein's, and two passes of a GPU.
const LENS: [usize; 5] = [12, 256, 1000, 101, 20_000];

fn alone_or_in_a_batch_without_races<P: Part>() -> Outcome {
    for len in LENS {
        let lines = if len > 1000 { 3 } else { 19 };
        let alone = filled::<P>(&Device::cpu(), 3, &[lines, len])?
            .index_axis(0, 2)?
            .fft(0)
            .eval()?
            .to_vec()?;
        for device in devices() {
            let mut rows = filled::<P>(&device, 3, &[lines, len])?;
            let mut columns = rows.t().to_array()?;
            rows.update(|z| z.fft(1))?;
            columns.update(|z| z.fft(0))?;
            assert_parts(
                &rows.index_axis(0, 2)?.to_vec()?,
                &alone,
                format_args!("rows of {len} on {device}"),
            );
            assert_parts(
                &columns.t().to_vec()?,
                &rows.to_vec()?,
                format_args!("columns of {len} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(alone_or_in_a_batch_without_races: f32 f64);

/// Formulas of all kinds around transforms. `cut` stores a value, or leaves it in the formula.
fn program<P: Part>(device: &Device, len: usize, is_cut: bool) -> Result<Vec<P>> {
    fn cut<T: ironwarp::Storable>(x: Expr<'_, T>, is_cut: bool) -> Result<Expr<'_, T>> {
        Ok(if is_cut {
            ironwarp::Operand::into_formula(x.eval()?)
        } else {
            x
        })
    }
    let (z, response) = (
        filled::<P>(device, 4, &[3, len])?,
        filled::<P>(device, 5, &[len / 2 + 1])?,
    );
    let window = (Expr::index(device, [len]).cast::<P>() * P::from_f64(0.01)).sin();
    let shifted = z.im().slice_axis(1, 1..)?.pad(1, 0, 1, Border::Reflect);
    let spectrum = cut(cut(shifted * window, is_cut)?.rfft(1), is_cut)?;
    let filtered = cut(cut(&spectrum * &response, is_cut)?.irfft(1, len), is_cut)?;
    let mixed = cut(z.re().matmul(z.im().t()), is_cut)?
        .fft(1)
        .norm_sqr()
        .sum_axis(0)?;
    let mut all = (filtered + z.re()).eval()?.to_vec()?;
    all.extend(spectrum.norm_sqr().eval()?.to_vec()?);
    all.extend(mixed.to_vec()?);
    Ok(all)
}

fn fused_or_not<P: Part>() -> Outcome {
    for len in LENS {
        let expected = program::<P>(&Device::cpu(), len, true)?;
        for device in devices() {
            assert_bits(
                &program(&device, len, false)?,
                &expected,
                format_args!("{len} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(fused_or_not: f32 f64);

#[test]
fn an_update_may_read_its_output_on_both_sides_and_through_views() -> Outcome {
    for device in devices() {
        for len in [64, 20_000] {
            let mut z = filled::<f32>(&device, 6, &[2, len])?;
            let expected = ((&z + z.flip(0)?).fft(1) * &z).eval()?.to_vec()?;
            z.try_update(|z| Ok((&z + z.flip(0)?).fft(1) * z))?;
            assert_parts(&z.to_vec()?, &expected, format_args!("{len} on {device}"));
        }
        let z = filled::<f32>(&device, 7, &[8])?;
        let (spectrum, shape) = (z.fft(0).eval()?, [3, 8]);
        let (mut wide, mut norms) = (Array::zeros(&device, shape)?, Array::zeros(&device, shape)?);
        assign_all((&mut wide, &mut norms), (z.fft(0), z.fft(0).norm()))?;
        assert_parts(
            &wide.to_vec()?,
            &spectrum.broadcast(shape)?.to_vec()?,
            "a broadcast result",
        );
        assert!(norms.eq(spectrum.norm()).all()?);
        wide.slice_mut(..1)?.assign(z.fft(0) * Complex::I)?;
        assert_eq!(wide.get([0, 3])?, spectrum.get([3])? * Complex::I);
    }
    Ok(())
}

#[test]
fn huge_batches_have_more_than_2_to_the_32_points() -> Outcome {
    const LINES: usize = (1 << 31) + 3;
    for gpu in gpus() {
        let x = (Expr::index(&gpu, [LINES, 2]) % 5).cast::<f32>();
        let sums = x.fft(1).re().cast::<i8>().eval()?;
        let [a, b] = [2 * LINES - 2, 2 * LINES - 1].map(|nth| (nth % 5) as i8);
        assert_eq!(sums.index_axis(0, LINES - 1)?.to_vec()?, [a + b, a - b]);
    }
    Ok(())
}
