//! A panic is an error with its message and its place, and the device goes on working.

use std::panic;

use ironwarp::ErrorKind::Panic;
use ironwarp::Grid;
use ironwarp::prelude::*;

use super::refused;
use crate::kernels::faults::*;
use crate::{KERNELS, on_each_device};

#[test]
fn an_index_out_of_range_comes_back_with_its_line() {
    on_each_device(|device| {
        let (x, mut out) = (
            Array::full(device, [16], 3.0f32)?,
            Array::<f32>::zeros(device, [16])?,
        );
        let mut run = |shift| {
            KERNELS.launch::<out_of_range>(device, Grid::new(2, 8), (&x, shift, &mut out))?;
            out.to_vec()
        };
        let place = format!("faults.rs:{OUT_OF_RANGE_LINE}:");
        let message = "index out of bounds: the len is 16 but the index is 16";
        for _ in 0..2 {
            refused(
                run(1),
                Panic,
                &["thread (7, 0, 0) of block (1, 0, 0)", &place, message],
            );
            assert_eq!(run(0)?, [3.0; 16]);
        }
        Ok(())
    });
}

#[test]
fn a_million_panics_are_one_error() {
    on_each_device(|device| {
        let (x, mut out) = (
            Array::<f32>::zeros(device, [0])?,
            Array::<f32>::zeros(device, [1 << 20])?,
        );
        let launched =
            KERNELS.launch::<out_of_range>(device, Grid::covering([1 << 20]), (&x, 0, &mut out));
        refused(
            launched.and_then(|()| device.synchronize()),
            Panic,
            &["the len is 0"],
        );
        device.synchronize()
    });
}

#[test]
fn messages_are_those_of_plain_rust() {
    let numbers = [1.25f32, -2.0, 3.0];
    on_each_device(|device| {
        let x = Array::from_slice(device, &numbers)?;
        for which in 0..10 {
            let payload = panic::catch_unwind(|| fail(which, &numbers)).unwrap_err();
            let expected = payload.downcast_ref::<String>().map(String::as_str);
            let expected = expected
                .or(payload.downcast_ref::<&str>().copied())
                .unwrap();
            let launched = KERNELS.launch::<panics>(device, Grid::new(1, 1), (which, &x));
            refused(
                launched.and_then(|()| device.synchronize()),
                Panic,
                &["faults.rs:", &format!(": {expected}")],
            );
        }
        Ok(())
    });
}

#[test]
fn views_and_shared_arrays_blame_their_caller() {
    on_each_device(|device| {
        let (x, mut out) = (
            Array::<f32>::zeros(device, [2, 3])?,
            Array::<f32>::zeros(device, [1])?,
        );
        let launched = KERNELS.launch::<outside_view>(device, Grid::new(1, 1), (&x, 2, &mut out));
        let message = "the shape is [2, 3] but the index is [2, 1]";
        refused(
            launched.and_then(|()| device.synchronize()),
            Panic,
            &["faults.rs:", message],
        );

        let launched = KERNELS.launch::<outside_shared>(device, Grid::new(1, 1), (8,));
        let message = "the len is 8 but the index is 8";
        refused(
            launched.and_then(|()| device.synchronize()),
            Panic,
            &["faults.rs:", message],
        );
        Ok(())
    });
}
