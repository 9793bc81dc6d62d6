//! Page-locked memory, whose copies are still running when their calls return.

use std::mem;
use std::panic::{self, AssertUnwindSafe};

use ironwarp::prelude::*;

use crate::raw::stall;
use test_support::{Outcome, devices, gpus};

const LEN: usize = 1 << 18;

type Use<R> = fn(&mut Array<u32>) -> ironwarp::Result<R>;

#[test]
fn every_read_on_the_host_waits_for_a_download() -> Outcome {
    let reads: [Use<u32>; 8] = [
        |host| Ok(host.as_slice().unwrap()[0]),
        |host| Ok(host.as_mut_slice().unwrap()[0]),
        |host| host.get([LEN - 1]),
        |host| Ok(host.to_vec()?[0]),
        |host| Ok(host.max()?.unwrap()),
        |host| Ok(ndarray::ArrayView1::try_from(host.view())?[0]),
        // SAFETY: the array has an element.
        |host| Ok(unsafe { host.as_ptr().read() }),
        |host| host.to_device(&Device::best().new_stream()?)?.get([0]),
    ];
    for device in devices() {
        let (side, mut host) = (device.new_stream()?, Array::pinned(&device, [LEN])?);
        assert_eq!((host.device(), host.max()?), (&Device::cpu(), Some(0)));
        for (value, read) in (1..).zip(reads) {
            let source = Array::full(&side, [LEN], value)?;
            stall(&side);
            host.copy_from(&source)?;
            assert_eq!(read(&mut host)?, value, "{device}");
        }
    }
    Ok(())
}

#[test]
fn every_write_on_the_host_waits_for_an_upload() -> Outcome {
    let writes: [Use<()>; 6] = [
        |host| host.fill(0),
        |host| host.update(|host| host.minimum(0)),
        |host| host.copy_from_slice(&vec![0; LEN]),
        |host| host.copy_from(&Array::zeros(&Device::best().new_stream()?, [LEN])?),
        |host| {
            host.as_mut_slice().unwrap().fill(0);
            Ok(())
        },
        |host| Array::pinned(&Device::best(), [LEN]).map(|other| *host = other),
    ];
    for device in devices() {
        let side = device.new_stream()?;
        let (mut host, mut there) = (Array::pinned(&device, [LEN])?, Array::zeros(&side, [LEN])?);
        for (value, write) in (1..).zip(writes) {
            host.fill(value)?;
            stall(&side);
            there.copy_from(&host)?;
            write(&mut host)?;
            assert_eq!(
                (there.min()?, host.max()?),
                (Some(value), Some(0)),
                "{device}"
            );
        }
    }
    Ok(())
}

#[test]
fn a_copy_returns_before_it_has_run_at_full_speed() -> Outcome {
    for gpu in gpus() {
        let side = gpu.new_stream()?;
        let (mut host, there) = (
            Array::pinned(&gpu, [LEN])?,
            Array::full(&side, [LEN], 5u32)?,
        );
        // Another test's call may wait for the whole GPU, and hold ours up meanwhile.
        let mut was_pending = false;
        for _ in 0..20 {
            stall(&side);
            host.copy_from(&there)?;
            was_pending = !host.ready()?.is_done()?;
            if was_pending {
                break;
            }
        }
        assert!(was_pending);
        host.ready()?.wait()?;
        assert!(host.ready()?.is_done()?);
        assert_eq!(host.min()?, Some(5));
    }
    Ok(())
}

#[test]
fn forgetting_a_pending_copy_frees_nothing_under_it() -> Outcome {
    for device in devices() {
        let side = device.new_stream()?;
        let (mut host, there) = (
            Array::pinned(&device, [LEN])?,
            Array::full(&side, [LEN], 5u32)?,
        );
        stall(&side);
        let mut view = host.view_mut();
        view.copy_from(&there)?;
        #[allow(
            clippy::forget_non_drop,
            reason = "only with the `cuda` feature has it a drop"
        )]
        mem::forget(view.ready()?);
        #[expect(
            clippy::forget_non_drop,
            reason = "the view must not be what protects the memory"
        )]
        mem::forget(view);
        drop(host);
        let reused = [(); 4].map(|()| Array::<u32>::pinned(&device, [LEN]).unwrap());
        side.synchronize()?;
        assert!(
            reused.iter().all(|array| array.max().unwrap() == Some(0)),
            "{device}"
        );

        let (mut host, mut there) = (Array::pinned(&device, [LEN])?, there);
        host.fill(6)?;
        stall(&side);
        there.copy_from(&host)?;
        mem::forget(host);
        let _reused = Array::<u32>::pinned(&device, [LEN])?;
        assert_eq!(there.min()?, Some(6), "{device}");
    }
    Ok(())
}

#[test]
fn calls_over_a_locked_slice_finish_before_they_return() -> Outcome {
    for device in devices() {
        let side = device.new_stream()?;
        let (mut values, mut there) = (vec![1u32; LEN + 3], Array::zeros(&side, [LEN])?);
        device.with_pinned(&mut values[3..], |values| {
            stall(&side);
            there.copy_from_slice(values)?;
            values.fill(2);
            there.update(|there| there + 10)?;
            stall(&side);
            device.with_pinned(values, |values| there.copy_to_slice(values))?;
            assert!(values.iter().all(|&value| value == 11), "{device}");
            Ok(())
        })?;
        assert_eq!(values[2..4], [1, 11]);
    }
    Ok(())
}

#[test]
fn a_locked_slice_leaves_its_neighbours_usable_and_a_panic_unlocks_it() -> Outcome {
    for device in devices() {
        let mut values: Vec<u32> = (0..3 * LEN as u32 + 5).collect();
        let (before, rest) = values.split_at_mut(LEN + 1);
        let (middle, after) = rest.split_at_mut(LEN + 1);
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| {
            device.with_pinned(middle, |_| -> Outcome {
                for neighbour in [
                    &before[..],
                    &before[LEN - 9..],
                    &after[..9],
                    &after[..5000],
                    &after[..],
                ] {
                    assert!(Array::from_slice(&device, neighbour)?.to_vec()? == neighbour);
                }
                device.with_pinned(after, |after| Array::from_slice(&device, after).map(drop))?;
                panic::resume_unwind(Box::new(()))
            })
        }));
        assert!(
            outcome.as_ref().is_err_and(|payload| payload.is::<()>()),
            "{outcome:?}"
        );
        let sum = device.with_pinned(&mut values, |all| Array::from_slice(&device, all)?.sum())?;
        assert_eq!(sum, (0..3 * LEN as u64 + 5).sum());
        device.with_pinned::<u8, _>(&mut [], |_| Ok(()))?;
    }
    Ok(())
}
