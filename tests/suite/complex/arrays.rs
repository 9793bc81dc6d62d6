//! Arrays and views of complex numbers, and their ways in and out.

use ironwarp::dlpack::{self, Export, Tensor};
use ironwarp::prelude::*;
use ironwarp::{Border, Complex, ErrorKind, npy, s, update_all};
use test_support::{Outcome, Random, Selection, assert_fails, devices, for_types};

use super::{Part, assert_parts, filled, points};

fn any_views_are_read_and_written<P: Part>() -> Outcome {
    let mut random = Random::new(7);
    for device in devices() {
        for round in 0..12 {
            let shape = if round == 0 {
                vec![2; 8]
            } else {
                random.shape()
            };
            let (from, to) = (
                Selection::any(&mut random, &shape),
                Selection::distinct(&mut random, &shape),
            );
            let source = filled::<P>(&device, 1, &from.parent_shape)?;
            let mut target = filled::<P>(&device, 2, &to.parent_shape)?;
            let (all, mut expected) = (points::<P>(1, source.len()), points(2, target.len()));
            let picked = Vec::from_iter(from.positions().iter().map(|&nth| all[nth]));
            let view = from.view(&source)?;
            assert_parts(
                &view.to_vec()?,
                &picked,
                format_args!("{shape:?} on {device}"),
            );

            to.view_mut(&mut target)?.update(|old| old * view)?;
            (to.positions().iter().zip(&picked))
                .for_each(|(&nth, &z)| expected[nth] = expected[nth] * z);
            assert_parts(
                &target.to_vec()?,
                &expected,
                format_args!("{shape:?} on {device}"),
            );
        }
    }
    Ok(())
}
for_types!(any_views_are_read_and_written: f32 f64);

#[test]
fn parts_are_views_and_need_only_their_own_alignment() -> Outcome {
    for device in devices() {
        let mut parts = Array::arange(&device, 0.0f32, 7.0, 1.0)?;
        let first = parts.as_mut_ptr().wrapping_add(1);
        // SAFETY: these are six of the seven parts, which are used in no other way meanwhile.
        let mut z = unsafe {
            ArrayViewMut::<Complex<f32>>::from_raw_parts(&device, first.cast(), [3], [1])?
        };
        assert_eq!(
            z.split_complex().1.as_ptr(),
            first.wrapping_add(1).cast_const()
        );
        z.update(|z| z * Complex::I)?;
        assert_eq!(z.to_array()?.get([2])?, Complex::new(-6.0, 5.0));
        assert_eq!(parts.to_vec()?, [0.0, -2.0, 1.0, -4.0, 3.0, -6.0, 5.0]);
    }
    Ok(())
}

fn indexing_moves_both_parts<P: Part>() -> Outcome {
    for device in devices() {
        let (z, all) = (filled::<P>(&device, 1, &[5000])?, points::<P>(1, 5000));
        let indices = Array::from_slice(&device, &[4999u32, 0, 4999])?;
        let picked = [all[4999], all[0], all[4999]];
        assert_parts(&z.take(0, &indices)?.to_vec()?, &picked, "take");
        assert_parts(&z.gather(0, &indices).eval()?.to_vec()?, &picked, "gather");
        assert_parts(
            &(-&z).gather(0, &indices).eval()?.to_vec()?,
            &picked.map(|z| -z),
            "of a formula",
        );
        assert_fails(
            z.slice(1..)?.take(0, &indices),
            ErrorKind::OutOfBounds,
            &["4999"],
        );

        let padded = z
            .roll(0, 1)
            .pad(0, 1, 0, Border::Constant(2.0))
            .eval()?
            .to_vec()?;
        let border = Complex::new(P::from_f64(2.0), P::default());
        assert_parts(
            &padded,
            &[&[border, all[4999]], &all[..4999]].concat(),
            "pad",
        );
        let joined = Array::concatenate(0, &[z.slice(s![2..3])?, z.slice(s![..4;2])?])?;
        assert_parts(&joined.to_vec()?, &[all[2], all[0], all[2]], "concatenate");

        let mut sums = Array::<Complex<P>>::zeros(&device, [5000])?;
        sums.scatter_add(0, &indices, z.slice(..3)?)?;
        assert_parts(
            &[sums.get([4999])?, sums.get([0])?],
            &[all[0] + all[2], all[1]],
            "scatter_add",
        );
        sums.scatter(0, &indices, border)?;
        assert_fails(
            sums.scatter(0, &indices + 1, all[0]),
            ErrorKind::OutOfBounds,
            &["5000"],
        );
        assert_eq!(sums.sum()?, border + border);
    }
    Ok(())
}
for_types!(indexing_moves_both_parts: f32 f64);

#[test]
fn casts_add_an_imaginary_part_but_never_drop_one() -> Outcome {
    for device in devices() {
        let x = Array::from_slice(&device, &[3u8])?;
        let mut z = (x.cast::<Complex<f32>>() + Complex::I)
            .cast::<Complex<f64>>()
            .eval()?;
        assert_eq!(z.to_string(), "[3+1i]");
        assert_fails(
            z.cast::<f64>().eval(),
            ErrorKind::Type,
            &["Complex<f64> to f64", "`re`"],
        );

        let mut norms = Array::<f64>::zeros(&device, [1])?;
        update_all((&mut z, &mut norms), |(z, _)| {
            (z.clone().square(), z.norm_sqr())
        })?;
        assert_eq!(
            (z.get([0])?, norms.get([0])?),
            (Complex::new(8.0, 6.0), 10.0)
        );
        let identity = Array::<Complex<f64>>::eye(&device, [2, 2])?;
        assert_eq!(identity.sum()?, Complex::new(2.0, 0.0));
    }
    Ok(())
}

#[test]
fn a_big_endian_npy_file_swaps_each_part() -> Outcome {
    let header = b"{'descr': '>c8', 'fortran_order': False, 'shape': (1,), }\n";
    let parts = [1.5f32, -2.0].map(f32::to_be_bytes).concat();
    let file = [
        &b"\x93NUMPY\x01\x00"[..],
        &[header.len() as u8, 0],
        header,
        &parts,
    ]
    .concat();
    let z = npy::read::<Complex<f32>>(&Device::cpu(), &file[..])?;
    assert_eq!(z.to_vec()?, [Complex::new(1.5, -2.0)]);
    assert_fails(
        npy::read::<f64>(&Device::cpu(), &file[..]),
        ErrorKind::Type,
        &["complex64"],
    );
    Ok(())
}

fn npy_dlpack_and_ndarray_carry_them<P: Part>() -> Outcome {
    for device in devices() {
        let z = filled::<P>(&device, 1, &[3, 5])?;
        let (expected, mut file) = (z.t().to_vec()?, Vec::new());
        npy::write(&mut file, &z.t())?;
        assert_parts(&npy::read(&device, &file[..])?.to_vec()?, &expected, "npy");

        let on_host = z.to_device(&Device::cpu())?;
        let theirs = ndarray::ArrayView2::try_from(on_host.t())?;
        assert_parts(
            &Vec::from_iter(theirs.iter().copied()),
            &expected,
            "to ndarray",
        );
        assert_parts(
            &ArrayView::try_from(theirs)?.to_vec()?,
            &expected,
            "from ndarray",
        );

        let stream = dlpack::stream_number(&device).unwrap_or(dlpack::NO_STREAM);
        // SAFETY: the stream is live, and the tensor has one consumer.
        let tensor = unsafe { Tensor::from_raw(Export::new(z).into_raw(stream)?, Some(&device))? };
        assert!(!tensor.holds::<f64>());
        assert_parts(&tensor.view()?.t().to_vec()?, &expected, "DLPack");
    }
    Ok(())
}
for_types!(npy_dlpack_and_ndarray_carry_them: f32 f64);
