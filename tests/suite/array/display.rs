//! Printing, against ndarray's own output.

use ironwarp::prelude::*;
use ndarray::ArrayD;

use test_support::{Outcome, devices};

#[test]
fn arrays_print_as_in_ndarray() -> Outcome {
    let shapes: [&[usize]; _] = [
        &[],
        &[0],
        &[2, 0],
        &[1],
        &[5],
        &[2, 3],
        &[2, 1, 3],
        &[2, 2, 2, 2],
        &[499],
        &[500],
        &[11, 50],
        &[12, 50],
        &[50, 11],
        &[6, 10, 10],
        &[7, 6, 12],
        &[7, 7, 4, 3],
    ];
    for device in devices() {
        for shape in shapes {
            let values: Vec<_> = (0..shape.iter().product())
                .map(|i: usize| i as f32 * 0.25 - 3.0)
                .collect();
            let ours = Array::from_slice(&device, &values)?.into_shape(shape)?;
            let theirs = ArrayD::from_shape_vec(shape, values).unwrap();
            let case = format!("{shape:?} on {device}");
            assert_eq!(format!("{ours}"), format!("{theirs}"), "{case}");
            assert_eq!(format!("{ours:+8.1}"), format!("{theirs:+8.1}"), "{case}");
            assert_eq!(format!("{ours:#}"), format!("{theirs:#}"), "{case}");
            if shape.len() == 2 {
                assert_eq!(
                    format!("{}", ours.t()),
                    format!("{}", theirs.t()),
                    "transposed {case}"
                );
            }
        }
    }
    Ok(())
}

#[test]
fn debug_adds_the_layout_and_the_device() -> Outcome {
    let array = Array::from_slice(&Device::cpu(), &[1.0f32, 2.0])?;
    assert_eq!(
        format!("{:?}", array.flip(0)?),
        "[2.0, 1.0], shape=[2], strides=[-1], device=cpu"
    );
    Ok(())
}

#[test]
fn an_enormous_view_prints_only_its_corners() -> Outcome {
    for device in devices() {
        let text = Array::full(&device, [], true)?
            .broadcast([1 << 30, 1 << 30])?
            .to_string();
        assert_eq!(text.matches("true").count(), 100, "{device}: {text}");
    }
    Ok(())
}
