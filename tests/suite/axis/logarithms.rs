//! `log_sum_exp` and `log_softmax`.

use ironwarp::f16;
use ironwarp::prelude::*;

use test_support::{Outcome, Random, Sample, assert_bits, devices};

const INF: f32 = f32::INFINITY;

fn model(values: &[f64]) -> f64 {
    let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    highest + values.iter().map(|x| (x - highest).exp()).sum::<f64>().ln()
}

fn accurate<T: Sample + Float>(shape: [usize; 2], within: f64) -> Outcome {
    let values = Random::new(1).between::<T>(980.0, 1000.0, shape[0] * shape[1]);
    let run = |device: &Device| -> ironwarp::Result<[Vec<T>; 3]> {
        let x = Array::from_slice(device, &values)?.into_shape(shape)?;
        let across = x.t().to_array()?.log_sum_exp_axis(0)?;
        Ok([
            x.log_sum_exp_axis(1)?.to_vec()?,
            across.to_vec()?,
            x.log_softmax()?.to_vec()?,
        ])
    };
    let on_cpu = run(&Device::cpu())?;
    let [totals, across, shares] = &on_cpu;
    assert_bits(across, totals, "across");
    for ((row, total), shares) in values
        .chunks(shape[1])
        .zip(totals)
        .zip(shares.chunks(shape[1]))
    {
        let below: Vec<f64> = row.iter().map(|&x| Float::to_f64(x) - 1000.0).collect();
        let expected = model(&below);
        assert!(
            (Float::to_f64(*total) - 1000.0 - expected).abs() <= within * 1000.0,
            "{total}"
        );
        for (x, &share) in below.iter().zip(shares) {
            assert!(
                (Float::to_f64(share) - (x - expected)).abs() <= within * 30.0,
                "{share}"
            );
        }
    }
    for device in devices() {
        for (found, expected) in run(&device)?.iter().zip(&on_cpu) {
            assert_bits(found, expected, format!("{shape:?} on {device}"));
        }
    }
    Ok(())
}

#[test]
fn large_elements_do_not_overflow() -> Outcome {
    accurate::<f32>([256, 37], 2e-7)?;
    accurate::<f32>([3, 20_001], 2e-7)
}

#[test]
fn other_floats_are_as_accurate_as_they_can_be() -> Outcome {
    accurate::<f64>([256, 100], 4e-16)?;
    accurate::<f16>([256, 100], 1e-3)
}

#[test]
fn infinities_and_tiny_terms_count() -> Outcome {
    let (nan, tiny) = (f32::NAN, (-40f32).exp());
    let cases = [
        ([-INF, -INF, -INF], -INF, [nan; 3]),
        ([-INF, 2.0, -INF], 2.0, [-INF, 0.0, -INF]),
        ([INF, 1.0, INF], INF, [nan; 3]),
        ([-INF, INF, 0.0], INF, [nan; 3]),
        ([INF, 1.0, nan], nan, [nan; 3]),
        ([nan, -INF, -INF], nan, [nan; 3]),
        ([-0.0, -INF, -INF], 0.0, [0.0, -INF, -INF]),
        ([f32::MAX, f32::MIN, 0.0], f32::MAX, [0.0, -INF, f32::MIN]),
    ];
    for device in devices() {
        for (row, total, shares) in cases {
            let x = Array::from_slice(&device, &row)?;
            assert_bits(
                &[x.log_sum_exp()?],
                &[total],
                format!("{row:?} on {device}"),
            );
            assert_bits(
                &x.log_softmax()?.to_vec()?,
                &shares,
                format!("{row:?} on {device}"),
            );
        }
        let x = Array::from_slice(&device, &[0.0f32, -40.0, -INF])?;
        assert!((x.log_sum_exp()? / tiny - 1.0).abs() < 1e-6);
        assert_eq!(x.slice(..0)?.log_sum_exp()?, -INF);
    }
    Ok(())
}
