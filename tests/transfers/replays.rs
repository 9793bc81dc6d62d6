//! Each kind of operation replays to the bits of a direct call, whose own tests have the values.

use ironwarp::prelude::*;
use ironwarp::{Border, ColorRange, ColorStandard, Graph, Interpolation, Result, Turn};

use test_support::{Outcome, Random, assert_bits, devices};

const SIDE: usize = 150;
const SIZE: Size = Size {
    width: SIDE,
    height: SIDE,
};

/// Two square matrices, and two images of three channels.
type Data = (Array<f32>, Array<f32>, Image<u8>, Image<u8>);
type Operation = fn(&mut Data) -> Result<()>;

fn data(device: &Device) -> Result<Data> {
    let matrix = |seed| {
        let values = Random::new(seed).between(0.0, 1.0, SIDE * SIDE);
        Array::from_vec(device, values)?.into_shape([SIDE, SIDE])
    };
    let image = |seed| {
        let samples = Random::new(seed).between(0.0, 255.0, SIDE * SIDE * 3);
        Image::from_slice(device, &samples, SIZE, 3)
    };
    Ok((matrix(1)?, matrix(2)?, image(3)?, image(4)?))
}

fn contents((x, y, a, b): &Data) -> Result<Vec<f32>> {
    let samples = [a.to_vec()?, b.to_vec()?].concat();
    let samples = samples.into_iter().map(f32::from).collect();
    Ok([x.to_vec()?, y.to_vec()?, samples].concat())
}

const OPERATIONS: [Operation; 20] = [
    |(x, y, ..)| blas::swap(x, y),
    |(x, y, ..)| blas::rot(x, y, 0.6, 0.8),
    |(x, y, ..)| {
        let (v, out) = (x.slice(..1)?, y.slice_mut(..1)?);
        blas::gemv(
            2.0,
            &x.t(),
            &v.reshape([SIDE])?,
            0.5,
            &mut out.reshape_mut([SIDE])?,
        )
    },
    |(x, y, ..)| x.softmax_into(y),
    |(x, y, ..)| x.layer_norm_into(2.0, 1.0, 1e-5, y),
    |(x, y, ..)| y.assign(&x.var_axis(0)? + &x.argmax_axis(1)?.cast::<f32>().eval()?),
    |(x, y, ..)| x.cumsum_axis_into(0, y),
    |(x, y, ..)| y.copy_from(&Array::concatenate(0, &[x.slice(7..)?, x.t().slice(..7)?])?),
    |(x, y, ..)| y.assign(&*x + &Array::linspace(x.device(), 0.0, 1.0, SIDE)?),
    |(x, y, ..)| y.assign(&*x + Expr::uniform(x.device(), [SIDE], 9)),
    |(.., a, b)| a.scale_bias_channels_into(b, &[0.5, 1.0, 2.0], &[1.0, 2.0, 3.0]),
    |(.., a, b)| a.select_channels_into(b, &[2, 0, 1]),
    |(.., b)| b.fill_channels(&[1, 2, 3]),
    |(.., a, b)| a.rotate_into(b, Turn::Clockwise),
    |(.., a, b)| a.sobel_y_into(b, Border::Replicate),
    |(.., a, b)| {
        let window = Size {
            width: 31,
            height: 31,
        };
        a.box_blur_into(b, window, Border::Replicate)
    },
    |(.., a, b)| {
        let table = (Expr::index(a.device(), [256]) * 7).cast::<u8>().eval()?;
        a.look_up_into(b, &table)
    },
    |(.., a, b)| b.copy_from(&a.to_device(a.device())?),
    |(.., a, b)| {
        let half = Size {
            width: SIDE / 2,
            height: SIDE / 2,
        };
        let mut luma = Image::<u8>::zeros(a.device(), SIZE, 1)?;
        a.gray_into(&mut luma, ColorStandard::Bt601)?;
        let chroma = Image::zeros(a.device(), half, 2)?;
        luma.nv12_to_rgb_into(b, &chroma, ColorStandard::Bt709, ColorRange::Full)
    },
    |(_, y, a, _)| {
        let mut planes = y.reshape_mut([3, SIDE / 3, SIDE])?;
        a.resize_normalize_planar_into(&mut planes, Interpolation::Bilinear, &[0.5; 3], &[2.0; 3])
    },
];

#[test]
fn every_kind_of_operation_replays_to_the_bits_of_a_direct_call() -> Outcome {
    for device in devices() {
        for (number, operation) in OPERATIONS.into_iter().enumerate() {
            let (mut direct, mut graph) = (data(&device)?, Graph::new(&device, data(&device)?));
            let (start, context) = (contents(&direct)?, format!("{number} on {device}"));
            graph.capture(operation)?;
            assert_bits(&contents(graph.arrays())?, &start, &context);
            for _ in 0..3 {
                // It takes any memory that the capture let go of too early.
                let _litter = Array::full(&device, [SIDE, SIDE], f32::NAN)?;
                operation(&mut direct)?;
                graph.replay()?;
                assert_bits(&contents(graph.arrays())?, &contents(&direct)?, &context);
            }
            assert!(device.is_gpu() || contents(&direct)? != start, "{context}");
        }
    }
    Ok(())
}
