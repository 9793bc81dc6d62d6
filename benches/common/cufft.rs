//! cuFFT over ironwarp's arrays, on its stream. Calls need the GPU's context to be current.

use std::ffi::{c_int, c_void};
use std::ptr::null;

use anyhow::{Result, bail, ensure};
use ironwarp::{Array, Complex, Component, Storable};

use super::driver::{Gpu, Handle};
use super::library::{Loaded, functions};

const VERSIONS: &[u32] = &[12, 11, 10];
const FORWARD: c_int = -1;

functions! {
    struct Functions {
        fn cufftPlanMany(
            plan: *mut c_int, rank: c_int, lens: *const c_int,
            in_lens: *const c_int, in_step: c_int, in_distance: c_int,
            out_lens: *const c_int, out_step: c_int, out_distance: c_int, kind: c_int, batch: c_int
        );
        fn cufftSetStream(plan: c_int, stream: Handle);
        fn cufftXtExec(plan: c_int, input: *const c_void, output: *mut c_void, direction: c_int);
        fn cufftDestroy(plan: c_int);
    }
}

/// The forward transform of one array, along all of its axes but the first.
pub struct Plan<'a, T> {
    gpu: &'a Gpu,
    functions: Functions,
    handle: c_int,
    input: &'a Array<T>,
}

impl<'a, T: Storable<Part: Component>> Plan<'a, T> {
    pub fn new(gpu: &'a Gpu, input: &'a Array<T>) -> Result<Self> {
        let functions = Functions::find(Loaded::open("cufft", VERSIONS)?)?;
        // `CUFFT_R2C`, `CUFFT_C2C` and `CUFFT_Z2Z`.
        let kind = match (size_of::<T>(), size_of::<T::Part>()) {
            (4, 4) => 0x2a,
            (8, 4) => 0x29,
            (16, 8) => 0x69,
            _ => bail!("no row needs this type"),
        };
        let lens = input.shape().iter().map(|&len| len.try_into());
        let (lens, mut handle) = (lens.collect::<Result<Vec<c_int>, _>>()?, 0);
        // SAFETY: `handle` is a place for the answer, the lengths are there, and the stream is alive.
        gpu.in_context(|| unsafe {
            let (rank, own) = (lens.len() as c_int - 1, lens[1..].as_ptr());
            functions.cufftPlanMany(
                &raw mut handle,
                rank,
                own,
                null(),
                1,
                0,
                null(),
                1,
                0,
                kind,
                lens[0],
            )?;
            functions.cufftSetStream(handle, gpu.stream)
        })?;
        Ok(Self {
            gpu,
            functions,
            handle,
            input,
        })
    }

    pub fn run(&self, out: &mut Array<Complex<T::Part>>) -> Result<()> {
        let mut shape = self.input.shape().to_vec();
        if let (Some(last), true) = (shape.last_mut(), size_of::<T>() == size_of::<T::Part>()) {
            *last = *last / 2 + 1;
        }
        ensure!(out.shape() == shape, "the shapes don't match");
        let (input, out) = (self.input.as_ptr().cast(), out.as_mut_ptr().cast());
        // SAFETY: both have the plan's shapes, and are freed in the stream's order.
        unsafe { self.functions.cufftXtExec(self.handle, input, out, FORWARD) }
    }
}

impl<T> Drop for Plan<'_, T> {
    fn drop(&mut self) {
        // SAFETY: the plan is ours, and nothing uses it any more.
        drop(
            self.gpu
                .in_context(|| unsafe { self.functions.cufftDestroy(self.handle) }),
        );
    }
}
