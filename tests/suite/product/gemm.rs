//! `blas::gemm`.

use ironwarp::prelude::*;

use super::model::{factor, matmul};
use test_support::{Operand, Outcome, Random, Sample, assert_bits, devices, for_types};

fn check<T: Sample + Float, W: Sample>() -> Outcome {
    let shapes: [[&[usize]; 2]; 5] = [
        [&[5, 19], &[19, 7]],
        [&[2, 3, 4], &[4, 5]],
        [&[6, 40], &[40]],
        [&[2, 8200], &[8200, 2]],
        [&[0, 3], &[3, 2]],
    ];
    for device in devices() {
        let random = &mut Random::new(3);
        for [left, right] in shapes {
            let (a, b) = (
                factor(&device, random, left)?,
                factor(&device, random, right)?,
            );
            let (shape, sums) = matmul::<T, W>(&a, &b);
            for factors in [[1.0, 0.0], [0.3, -0.0], [1.0, 1.0], [-0.7, 0.1]] {
                let [alpha, beta] = factors.map(T::of);
                let mut c = Operand::<T>::output(&device, random, &shape)?;
                blas::gemm(alpha, &a.view(), &b.view(), beta, &mut c.view_mut())?;
                let [alpha, beta] = [alpha, beta].map(T::converted::<W>);
                let element = |(&sum, old): (&W, &T)| match factors[1] {
                    0.0 => alpha.binary("*", sum).converted(),
                    _ => (alpha.fused(sum, beta.binary("*", old.converted()))).converted(),
                };
                let expected: Vec<T> = sums.iter().zip(&c.values).map(element).collect();
                c.assert_written(&expected, format!("{factors:?} of {a} by {b}"));
            }
        }
    }
    Ok(())
}

fn rounds_once<T: Sample + Float>() -> Outcome {
    check::<T, f32>()
}
for_types!(rounds_once: f16 bf16 f32);

#[test]
fn rounds_once_in_f64() -> Outcome {
    check::<f64, f64>()
}

#[test]
fn an_operand_whose_factor_is_0_is_not_read() -> Outcome {
    for device in devices() {
        let full = |value: f32| Array::full(&device, [3, 3], value);
        let (twos, nans) = (full(2.0)?, full(f32::NAN)?);
        for (alpha, a, beta, old, expected) in [
            (1.0, &twos, 0.0, f32::NAN, 12.0),
            (0.5, &twos, 0.0, f32::NAN, 6.0),
            (0.0, &nans, 3.0, 5.0, 15.0),
            (-0.0, &nans, 0.0, f32::NAN, 0.0),
        ] {
            let mut c = full(old)?;
            blas::gemm(alpha, a, a, beta, &mut c)?;
            assert_bits(&c.to_vec()?, &[expected; 9], format!("{alpha} and {beta}"));
        }
        let (none, mut c) = (nans.slice(..0)?, full(5.0)?);
        blas::gemm(f32::NAN, &none.t(), &none, 3.0, &mut c)?;
        assert_bits(&c.to_vec()?, &[15.0; 9], "an inner size of 0");
    }
    Ok(())
}
