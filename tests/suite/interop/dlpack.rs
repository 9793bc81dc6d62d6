//! DLPack from Rust. The C library's tests cover malformed tensors, and real producers.

use std::ffi::c_void;
use std::ptr;
use std::sync::Arc;

use ironwarp::ErrorKind::{InvalidArgument, Type};
use ironwarp::dlpack::{self, Export, NO_STREAM, Tensor};
use ironwarp::prelude::*;

use test_support::{Outcome, assert_fails, devices, gpus};

fn counting(device: &Device) -> ironwarp::Result<Array<i32>> {
    Array::arange(device, 0, 6, 1)?.into_shape([2, 3])
}

fn round_trip(export: Export, consumer: &Device) -> ironwarp::Result<Tensor> {
    let stream = dlpack::stream_number(consumer).unwrap_or(NO_STREAM);
    // SAFETY: the stream is live, and the tensor has one consumer.
    unsafe { Tensor::from_raw(export.into_raw(stream)?, Some(consumer)) }
}

#[track_caller]
fn assert_refused<T>(result: ironwarp::Result<T>, words: &str) {
    let error = result.err().expect("it should fail");
    assert_eq!(error.kind(), InvalidArgument);
    assert!(error.to_string().contains(words), "{error}");
}

#[test]
fn a_strided_part_is_shared_and_not_copied() -> Outcome {
    for device in devices() {
        let array = counting(&device)?;
        let last_of_first_row = array.as_ptr().wrapping_add(2);
        let export = Export::part(array, |x| x.flip_mut(1)?.step_axis_mut(1, 2))?;
        let mut tensor = round_trip(export, &device)?;
        assert!(tensor.holds::<i32>() && !tensor.holds::<u32>() && !tensor.is_read_only());
        assert_eq!((tensor.shape(), tensor.device()), (&[2, 2][..], &device));
        tensor.view_mut::<i32>()?.update(|x| x * 10)?;
        let view = tensor.view::<i32>()?;
        assert_eq!(
            (view.as_ptr(), view.strides()),
            (last_of_first_row, &[3, -2][..])
        );
        assert_eq!(view.to_vec()?, [20, 0, 50, 30]);
        assert_fails(tensor.view::<f32>(), Type, &["holds i32, not f32"]);
    }
    Ok(())
}

#[test]
fn a_shared_array_is_read_only_and_is_held_until_the_deleter_runs() -> Outcome {
    for device in devices() {
        let array = Arc::new(counting(&device)?);
        let share = || Export::shared(&array, |x| Ok(x.t()));
        let mut tensor = round_trip(share()?, &device)?;
        assert_eq!(Arc::strong_count(&array), 2);
        assert_eq!(tensor.view::<i32>()?.to_vec()?, [0, 3, 1, 4, 2, 5]);
        assert_refused(tensor.view_mut::<i32>(), "read-only");
        drop(tensor);
        // SAFETY: neither number is that of a stream.
        unsafe {
            assert_refused(share()?.into_legacy_raw(NO_STREAM), "before 1.0");
            assert_refused(share()?.into_raw(-2), "-2");
        }
        assert_eq!(Arc::strong_count(&array), 1);
    }
    Ok(())
}

#[test]
fn an_export_outlives_the_device_that_its_view_borrowed() -> Outcome {
    for device in devices() {
        let array = Arc::new(counting(&device)?);
        let mut side = device.new_stream()?;
        // SAFETY: the clone keeps the array, and nothing writes it.
        let export = unsafe { Export::from_view(array.on(&side)?, Arc::clone(&array), true) };
        side = Device::cpu();
        let tensor = round_trip(export, &device)?;
        assert_eq!(tensor.view::<i32>()?.to_vec()?, [0, 1, 2, 3, 4, 5]);
        drop(std::hint::black_box(side));
    }
    Ok(())
}

#[test]
fn the_legacy_form_finds_its_own_device() -> Outcome {
    for device in devices() {
        // SAFETY: the tensor has one consumer, on the stream that made it.
        let tensor = unsafe {
            let raw = Export::new(counting(&device)?).into_legacy_raw(NO_STREAM)?;
            Tensor::from_legacy_raw(raw, None)?
        };
        assert_eq!(tensor.device(), &device);
        assert_eq!(tensor.view::<i32>()?.to_vec()?, [0, 1, 2, 3, 4, 5]);
    }
    // SAFETY: null is checked.
    assert_refused(
        unsafe { Tensor::from_raw(ptr::null_mut::<c_void>(), None) },
        "null",
    );
    Ok(())
}

#[test]
fn the_consumers_stream_waits_for_the_producers() -> Outcome {
    for gpu in gpus() {
        // SAFETY: the legacy default stream is always live.
        let legacy = unsafe { gpu.with_cuda_stream(ptr::null_mut())? };
        assert_eq!(dlpack::stream_number(&legacy), Some(1));
        for consumer in [gpu.new_stream()?, legacy] {
            // The first round loads the kernels, which could hide a missing wait.
            for passes in [1, 100] {
                let mut array = Array::<i32>::zeros(&gpu, [1 << 24])?;
                (0..passes).try_for_each(|_| array.update(|x| x + 1))?;
                let tensor = round_trip(Export::new(array), &consumer)?;
                assert_eq!(tensor.view::<i32>()?.min()?, Some(passes));
            }
        }
    }
    assert_eq!(dlpack::stream_number(&Device::auto()), None);
    Ok(())
}
