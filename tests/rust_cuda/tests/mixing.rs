//! `cuda_std` kernels on ironwarp's arrays, and ironwarp on `cust`'s buffers.

use cust::launch;
use ironwarp::cust::Borrowed;
use ironwarp::kernel::RawArgument as Raw;
use ironwarp::prelude::*;
use ironwarp::{ErrorKind, Grid, Module};

use crate::{devices, on_gpu, upload};

static KERNELS: Module = ironwarp::include_kernels!("cuda_std_kernels");

#[test]
fn a_slice_is_two_arguments_and_must_be_contiguous() -> ironwarp::Result<()> {
    let cpu = Device::cpu();
    let (x, mut y) = (
        Array::full(&cpu, [2, 3], 1f32)?,
        Array::full(&cpu, [6], 1f32)?,
    );
    let mut refusal = |x: &ArrayView<f32>| {
        let arguments = [Raw::value(&2f32), Raw::slice(x), Raw::pointer_mut(&mut y)];
        let launched =
            unsafe { KERNELS.launch_by_name("saxpy", &cpu, Grid::new(1, 6), &arguments) };
        launched.unwrap_err().to_string()
    };
    assert!(refusal(&x.view()).contains("the PTX of saxpy needs a GPU"));
    assert!(refusal(&x.t()).contains("argument 1 of the kernel saxpy: it must be contiguous"));
    Ok(())
}

// One test, as any wait for a GPU may be the one that reports a panic on it.
#[test]
fn the_two_libraries_share_kernels_and_memory() -> ironwarp::Result<()> {
    for gpu in devices::gpus() {
        a_kernel_takes_an_image(&gpu)?;
        a_panic_leaves_the_device_usable(&gpu)?;
    }
    on_gpu(|module, stream| {
        let (gpu, len) = (Device::cuda(0)?, 1usize << 24);
        let (x, mut y) = (upload(&vec![1f32; len]), upload(&vec![0f32; len]));
        // Neither side waits for the other, but for the loan.
        for _ in 0..20 {
            unsafe {
                launch!(module.saxpy<<<len as u32 / 256, 256, 0, stream>>>(1f32, x.as_device_ptr(), len, y.as_device_ptr()))?;
            }
        }
        {
            let (x, mut y) = (Borrowed::new(&gpu, &x)?, Borrowed::new_mut(&gpu, &mut y)?);
            assert_eq!(y.view().min()?, Some(20.0));
            (0..20).try_for_each(|_| blas::axpy(2.0, &x.view(), &mut y.view_mut()))?;
        }
        assert!(y.as_host_vec()?.iter().all(|&y| y == 60.0));

        assert_eq!(Borrowed::new(&gpu, &upload::<u8>(&[]))?.view().len(), 0);
        let refusal = Borrowed::new(&Device::cpu(), &x).map(drop).unwrap_err();
        assert_eq!(refusal.kind(), ErrorKind::DeviceMismatch);
        Ok(())
    });
    Ok(())
}

fn a_kernel_takes_an_image(gpu: &Device) -> ironwarp::Result<()> {
    let (width, height) = (37u32, 5u32);
    let samples: Vec<u8> = (0..185).collect();
    let size = Size {
        width: 37,
        height: 5,
    };
    let mut image = Image::from_slice(gpu, &samples, size, 1)?;
    let pitch = image.pitch_bytes();
    let arguments = [
        Raw::pointer_mut(&mut image),
        Raw::value(&pitch),
        Raw::value(&width),
        Raw::value(&height),
    ];
    unsafe { KERNELS.launch_by_name("invert", gpu, Grid::covering([5, 37]), &arguments)? };
    assert_eq!(image.to_vec()?, (71..=255).rev().collect::<Vec<u8>>());
    Ok(())
}

fn a_panic_leaves_the_device_usable(gpu: &Device) -> ironwarp::Result<()> {
    let (x, mut out) = (Array::full(gpu, [3], 2f32)?, Array::full(gpu, [1], 0f32)?);
    let arguments = [
        Raw::value(&1u32),
        Raw::slice(&x),
        Raw::pointer_mut(&mut out),
    ];
    unsafe { KERNELS.launch_by_name("fail", gpu, Grid::new(1, 4), &arguments)? };
    let error = gpu.synchronize().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Panic);
    assert!(error.to_string().contains("2 is -25% of true"), "{error}");
    assert_eq!(x.sum()?, 6.0);
    Ok(())
}
