//! Several streams of one device, and events.

use std::sync::Arc;
use std::sync::mpsc::{self, SyncSender};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use ironwarp::ErrorKind;
use ironwarp::prelude::*;

use crate::raw::stall;
use test_support::{Outcome, assert_fails, devices, gpus};

const LEN: usize = 1 << 16;

#[test]
fn a_slow_reader_outlives_its_input_and_its_stream() -> Outcome {
    for device in devices() {
        let (owner, reader) = (device.new_stream()?, device.new_stream()?);
        let mut out = Array::zeros(&device, [LEN])?;
        // Compiling may wait for the GPU, so it is done first.
        out.assign(&Array::full(&owner, [LEN], 1u32)? * 3)?;
        let input = Array::full(&owner, [LEN], 7u32)?;
        stall(&reader);
        out.on_mut(&reader)?.assign(&input * 3)?;
        drop(reader);
        drop(input);
        let reused = [(); 8].map(|()| Array::full(&owner, [LEN], 9u32).unwrap());
        assert_eq!((out.min()?, out.max()?), (Some(21), Some(21)), "{device}");
        assert_eq!(reused[0].min()?, Some(9));
    }
    Ok(())
}

#[test]
fn reads_and_writes_on_different_streams_keep_their_order() -> Outcome {
    for device in devices() {
        let streams = [
            device.new_stream()?,
            device.new_stream()?,
            device.new_stream()?,
        ];
        let (mut x, mut copies) = (Array::zeros(&device, [LEN])?, Vec::new());
        for turn in 0..6 {
            let (writer, reader) = (&streams[turn % 3], &streams[(turn + 1) % 3]);
            stall([writer, reader][turn % 2]);
            x.on_mut(writer)?.update(|x| x * 2u32 + 1)?;
            copies.push(x.on(reader)?.to_array()?);
            assert_eq!(copies[turn].device().cuda_stream(), reader.cuda_stream());
        }
        let found: Vec<_> = copies
            .iter()
            .map(|copy| copy.get([LEN - 1]).unwrap())
            .collect();
        assert_eq!(found, [1, 3, 7, 15, 31, 63], "{device}");
    }
    Ok(())
}

#[test]
fn a_view_stays_in_the_memory_that_it_is_in() -> Outcome {
    for gpu in gpus() {
        let (here, mut there) = (
            Array::<u8>::zeros(&Device::cpu(), [1])?,
            Array::<u8>::zeros(&gpu, [1])?,
        );
        assert_fails(
            here.on(&gpu),
            ErrorKind::DeviceMismatch,
            &["on:", "cpu", "cuda:"],
        );
        assert_fails(
            there.on_mut(&gpu.for_host_data()),
            ErrorKind::DeviceMismatch,
            &["on_mut:"],
        );
        assert_ne!(gpu.new_stream()?.cuda_stream(), gpu.cuda_stream());
        assert_eq!(gpu.new_stream()?, gpu);
    }
    Ok(())
}

#[test]
#[cfg(feature = "cuda")]
fn arrays_outlive_a_stream_that_its_owner_destroys() -> Outcome {
    for gpu in gpus() {
        let (input, mut out) = (Array::full(&gpu, [LEN], 7u32)?, Array::zeros(&gpu, [LEN])?);
        crate::raw::with_own_stream(&gpu, |stream| {
            // SAFETY: the device and its arrays are dropped before the stream is destroyed.
            let guest = unsafe { gpu.with_cuda_stream(stream) }?;
            assert_eq!(guest.cuda_stream(), Some(stream));
            assert_eq!(input.on(&guest)?.sum()?, 7 * LEN as u64);
            stall(&guest);
            out.on_mut(&guest)?.copy_from(&input)
        })?;
        drop(input);
        let _reused = Array::full(&gpu, [LEN], 9u32)?;
        assert_eq!(out.sum()?, 7 * LEN as u64);

        // SAFETY: the legacy default stream always exists.
        let legacy = unsafe { gpu.with_cuda_stream(std::ptr::null_mut()) }?;
        assert_eq!((out.on(&legacy)? + 1).eval()?.sum()?, 8 * LEN as u64);
        // SAFETY: that is the handle of the per-thread default stream.
        let per_thread = unsafe { gpu.with_cuda_stream(std::ptr::without_provenance_mut(2)) };
        assert_fails(per_thread, ErrorKind::InvalidArgument, &["per-thread"]);
    }
    // SAFETY: null names the legacy default stream, which always exists.
    let on_cpu = unsafe { Device::cpu().with_cuda_stream(std::ptr::null_mut()) };
    assert_fails(
        on_cpu,
        ErrorKind::InvalidArgument,
        &["with_cuda_stream", "cpu"],
    );
    Ok(())
}

#[test]
fn an_event_orders_foreign_memory_and_times_work() -> Outcome {
    for device in devices() {
        let (first, second) = (device.new_stream()?, device.new_stream()?);
        let mut memory = Array::full(&device, [LEN], 1u32)?;
        assert_eq!(memory.min()?, Some(1));
        let (start, address) = (first.record()?, memory.as_mut_ptr());
        stall(&first);
        // SAFETY: the array is not used otherwise, and the event orders the two views' work.
        let (end, least) = unsafe {
            ArrayViewMut::from_raw_parts(&first, address, [LEN], [1])?.fill(2)?;
            let end = first.record()?;
            second.wait_for(&end)?;
            (
                end,
                ArrayView::from_raw_parts(&second, address, [LEN], [1])?.min()?,
            )
        };
        assert_eq!((least, end.is_done()?), (Some(2), true), "{device}");
        let stalled = Duration::from_millis(if device.is_gpu() { 100 } else { 0 });
        assert!(end.since(&start)? > stalled);
        assert_eq!(start.since(&end)?, Duration::ZERO);
        if device.is_gpu() {
            assert_fails(
                end.since(&Device::cpu().record()?),
                ErrorKind::DeviceMismatch,
                &["cpu", "cuda:"],
            );
        }
    }
    Ok(())
}

/// An executor that polls only when it is woken.
fn block_on<R>(future: impl Future<Output = R>) -> R {
    struct Bell(SyncSender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.try_send(());
        }
    }
    let (sender, rung) = mpsc::sync_channel(1);
    let (waker, mut future) = (Waker::from(Arc::new(Bell(sender))), std::pin::pin!(future));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(result) => return result,
            Poll::Pending => rung
                .recv_timeout(Duration::from_secs(120))
                .expect("the task is woken"),
        }
    }
}

#[test]
fn results_can_be_awaited() -> Outcome {
    for device in devices() {
        let side = device.new_stream()?;
        let (mut x, mut host) = (Array::zeros(&side, [LEN])?, Array::pinned(&device, [LEN])?);
        // The pause lets the watching thread end, so that the next turn starts another.
        for value in [3u32, 4] {
            stall(&side);
            x.fill(value)?;
            let mut abandoned = x.ready()?;
            let _ =
                std::pin::Pin::new(&mut abandoned).poll(&mut Context::from_waker(Waker::noop()));
            drop(abandoned);
            let least = block_on(async {
                host.copy_from(&x)?;
                host.ready()?.await?;
                assert!(host.ready()?.is_done()?);
                host.min()
            })?;
            assert_eq!(least, Some(value), "{device}");
            std::thread::sleep(Duration::from_millis(if device.is_gpu() { 200 } else { 0 }));
        }
    }
    Ok(())
}
