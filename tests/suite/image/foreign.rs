//! Views of memory that something else owns.

use std::ptr;

use ironwarp::ErrorKind::{InvalidArgument, TooLarge};
use ironwarp::prelude::*;
use ironwarp::{ImageView, ImageViewMut};

use crate::image::harness::size;
use test_support::{Outcome, assert_bits, assert_fails, devices};

#[test]
fn our_own_pointers_come_back_as_views() -> Outcome {
    for device in devices() {
        let mut image = Image::from_slice(&device, &[1.0f32; 30], size(5, 2), 3)?;
        let (first, pitch) = (image.as_mut_ptr(), image.pitch_bytes());
        // SAFETY: these are the image's pixels, and it is not used meanwhile.
        unsafe { ImageViewMut::from_raw_parts(&device, first, size(5, 2), 3, pitch)? }
            .scale_bias(5.0, 1.0)?;
        assert_bits(&image.to_vec()?, &[6.0; 30], &device);

        let array = Array::from_slice(&device, &[1i32, 2, 3, 4, 5])?;
        // SAFETY: these are elements of the array.
        let backwards = unsafe {
            ArrayView::from_raw_parts(&device, array.as_ptr().wrapping_add(4), [3], [-2])?
        };
        assert_bits(
            &(backwards + array.slice(..3)?).eval()?.to_vec()?,
            &[6, 5, 4],
            &device,
        );
    }
    Ok(())
}

#[test]
fn bad_pointers_and_strides() -> Outcome {
    for device in devices() {
        let mut array = Array::<f32>::zeros(&device, [64])?;
        let first = array.as_mut_ptr();
        // SAFETY: each is refused or empty.
        unsafe {
            let view = |first: *const f32, len, stride| {
                ArrayView::from_raw_parts(&device, first, [len], [stride])
            };
            assert_fails(
                view(ptr::null(), 4, 1),
                InvalidArgument,
                &["from_raw_parts", "null"],
            );
            assert_fails(
                view(first.wrapping_byte_add(2), 4, 1),
                InvalidArgument,
                &["not aligned", "f32"],
            );
            assert_fails(view(first, 4, isize::MAX), TooLarge, &["address space"]);
            assert!(view(ptr::null(), 0, 1)?.to_vec()?.is_empty());
            assert_fails(
                ArrayViewMut::from_raw_parts(&device, first, [4], [0]),
                InvalidArgument,
                &["overlaps"],
            );
            assert_fails(
                ImageView::from_raw_parts(&device, first, size(4, 2), 1, 18),
                InvalidArgument,
                &["18"],
            );
        }
    }
    Ok(())
}

/// One test for each way to allocate, as the driver describes each in its own way.
#[cfg(feature = "cuda")]
mod driver {
    use cust::sys::{self, CUresult, CUstream};
    use ironwarp::ErrorKind::OutOfBounds;

    use super::*;
    use test_support::gpus;

    const BYTES: usize = 64 * 1024;

    #[track_caller]
    fn succeed(result: CUresult) {
        assert_eq!(result as u32, 0);
    }

    /// Runs `test` on the first GPU, with its context current.
    fn on_a_gpu(test: impl FnOnce(&Device, CUstream) -> Outcome) -> Outcome {
        let Some(gpu) = gpus().into_iter().next() else {
            return Ok(());
        };
        let (stream, mut context) = (gpu.cuda_stream().unwrap().cast(), ptr::null_mut());
        // SAFETY: the stream is live, and the context is popped below.
        unsafe {
            succeed(sys::cuStreamGetCtx(stream, &raw mut context));
            succeed(sys::cuCtxPushCurrent_v2(context));
        }
        let outcome = test(&gpu, stream);
        // SAFETY: this undoes the push.
        succeed(unsafe { sys::cuCtxPopCurrent_v2(&raw mut context) });
        outcome
    }

    /// Works on all of an allocation through a view, and checks that no view can leave it.
    ///
    /// # Safety
    /// The allocation is the caller's, and `bytes` is a multiple of 1024.
    unsafe fn exercise(gpu: &Device, stream: CUstream, address: u64, bytes: usize) -> Outcome {
        let (first, rows) = (address as *mut f32, bytes / 1024);
        let mut memory = vec![0.0f32; bytes / 4];
        // SAFETY: nothing else uses these `bytes`, as this function requires, and one stream orders
        // all work on them.
        unsafe {
            succeed(sys::cuMemsetD32Async(
                address,
                1.0f32.to_bits(),
                bytes / 4,
                stream,
            ));
            // It ends with the allocation, and is dropped before that is read.
            ImageViewMut::from_raw_parts(gpu, first.wrapping_add(1), size(255, rows), 1, 1024)?
                .scale_bias(5.0, 1.0)?;
            gpu.synchronize()?;
            succeed(sys::cuMemcpyDtoH_v2(
                memory.as_mut_ptr().cast(),
                address,
                bytes,
            ));
            assert_bits(
                &memory,
                &[&[1.0][..], &[6.0; 255]].concat().repeat(rows),
                gpu,
            );

            let view =
                |width, height| ImageView::from_raw_parts(gpu, first, size(width, height), 1, 1024);
            assert_bits(&view(256, rows)?.to_vec()?, &memory, gpu);
            assert_fails(
                view(256, 1 << 30),
                OutOfBounds,
                &["from_raw_parts", "allocation"],
            );
            assert_fails(view(1, rows + 1), OutOfBounds, &[]);
            assert_fails(
                ArrayView::from_raw_parts(gpu, first, [2], [-1]),
                OutOfBounds,
                &["-4"],
            );
        }
        Ok(())
    }

    #[test]
    fn plain_memory() -> Outcome {
        // SAFETY: the memory is ours from its allocation until it is freed.
        on_a_gpu(|gpu, stream| unsafe {
            let mut address = 0;
            succeed(sys::cuMemAlloc_v2(&raw mut address, BYTES));
            exercise(gpu, stream, address, BYTES)?;
            succeed(sys::cuMemFree_v2(address));
            Ok(())
        })
    }

    #[test]
    fn managed_memory() -> Outcome {
        // SAFETY: only this test uses the memory, from its allocation until it is freed.
        on_a_gpu(|gpu, stream| unsafe {
            let (mut address, global) = (0, 1);
            succeed(sys::cuMemAllocManaged(&raw mut address, BYTES, global));
            exercise(gpu, stream, address, BYTES)?;
            succeed(sys::cuMemFree_v2(address));
            Ok(())
        })
    }

    #[test]
    fn pool_memory() -> Outcome {
        // SAFETY: only this test uses the memory, from its allocation until it is freed.
        on_a_gpu(|gpu, stream| unsafe {
            let mut address = 0;
            succeed(sys::cuMemAllocAsync(&raw mut address, BYTES, stream));
            exercise(gpu, stream, address, BYTES)?;
            succeed(sys::cuMemFreeAsync(address, stream));
            Ok(())
        })
    }

    /// Two pieces, mapped side by side at the start of a longer range of addresses.
    #[test]
    fn mapped_memory() -> Outcome {
        // SAFETY: only this test uses the memory while it is mapped. Zeros are valid for the
        // properties that are not set.
        on_a_gpu(|gpu, stream| unsafe {
            let location = sys::CUmemLocation {
                type_: sys::CUmemLocationType::CU_MEM_LOCATION_TYPE_DEVICE,
                id: 0,
            };
            let properties = sys::CUmemAllocationProp {
                type_: sys::CUmemAllocationType::CU_MEM_ALLOCATION_TYPE_PINNED,
                location,
                ..std::mem::zeroed()
            };
            let (mut piece, mut address) = (0, 0);
            let minimum = sys::CUmemAllocationGranularity_flags::CU_MEM_ALLOC_GRANULARITY_MINIMUM;
            succeed(sys::cuMemGetAllocationGranularity(
                &raw mut piece,
                &properties,
                minimum,
            ));
            succeed(sys::cuMemAddressReserve(
                &raw mut address,
                4 * piece,
                0,
                0,
                0,
            ));
            let starts = [address, address + piece as u64];
            for start in starts {
                let mut handle = 0;
                succeed(sys::cuMemCreate(&raw mut handle, piece, &properties, 0));
                succeed(sys::cuMemMap(start, piece, 0, handle, 0));
                succeed(sys::cuMemRelease(handle));
            }
            let access = sys::CUmemAccessDesc {
                location,
                flags: sys::CUmemAccess_flags::CU_MEM_ACCESS_FLAGS_PROT_READWRITE,
            };
            succeed(sys::cuMemSetAccess(address, 2 * piece, &access, 1));
            exercise(gpu, stream, address, 2 * piece)?;
            starts
                .into_iter()
                .for_each(|start| succeed(sys::cuMemUnmap(start, piece)));
            succeed(sys::cuMemAddressFree(address, 4 * piece));
            Ok(())
        })
    }

    #[test]
    fn host_memory_is_refused() -> Outcome {
        // SAFETY: both views are refused, and the pinned memory is ours.
        on_a_gpu(|gpu, _| unsafe {
            let (pageable, mut pinned) = ([0u8; 16], ptr::null_mut());
            succeed(sys::cuMemAllocHost_v2(&raw mut pinned, 16));
            for first in [pageable.as_ptr(), pinned.cast_const().cast()] {
                assert_fails(
                    ArrayView::from_raw_parts(gpu, first, [16], [1]),
                    InvalidArgument,
                    &["not device or managed", "cuda:0"],
                );
            }
            succeed(sys::cuMemFreeHost(pinned));
            Ok(())
        })
    }
}
