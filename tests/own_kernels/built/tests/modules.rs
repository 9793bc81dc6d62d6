//! Handles with the wrong module, other devices and streams, and what the driver says.

use ironwarp::ErrorKind::{DeviceMismatch, Driver, InvalidArgument, Panic, Unavailable};
use ironwarp::kernel::RawArgument;
use ironwarp::prelude::*;
use ironwarp::{Grid, Module};

use crate::cases::refused;
use crate::kernels::arguments::saxpy;
use crate::kernels::faults::out_of_range;
use crate::kernels::functions::{gelu, prime_times};
use crate::kernels::variant::{dynamic_call, is_zero, set_to_one};
use crate::ptxas::{assemble, registers};
use crate::{KERNELS, PTX, on_each_device, on_each_gpu};

/// The same crate, with a feature that the host's build of it lacks.
static WIDE: Module = ironwarp::include_kernels!("wide");

mod strangers {
    use ironwarp_kernels::{Output, elementwise, kernel};

    #[kernel]
    pub fn saxpy(_a: f32, _x: &[f32], mut y: Output<f32>) {
        y.set(0.0);
    }

    #[kernel]
    pub fn absent() {}

    #[elementwise]
    pub fn gelu(x: f32) -> f32 {
        x
    }
}

#[test]
fn a_handle_runs_only_its_own_code() {
    on_each_device(|device| {
        let (grid, mut bytes) = (Grid::new(1, 4), Array::<u8>::zeros(device, [4])?);
        let launched = WIDE.launch::<set_to_one>(device, grid, (&mut bytes,));
        refused(launched, InvalidArgument, &["set_to_one is not this one"]);
        KERNELS.launch::<set_to_one>(device, grid, (&mut bytes,))?;
        assert_eq!(bytes.to_vec()?, [1; 4]);
        refused(
            WIDE.apply::<is_zero>(0).eval(),
            InvalidArgument,
            &["function is_zero"],
        );
        assert!(KERNELS.apply::<is_zero>(0).eval()?.get([])?);

        let (x, mut y) = (
            Array::<f32>::zeros(device, [4])?,
            Array::<f32>::zeros(device, [4])?,
        );
        let launched = KERNELS.launch::<strangers::saxpy>(device, grid, (1.0, &x, &mut y));
        refused(launched, InvalidArgument, &["saxpy is not this one"]);
        let launched = KERNELS.launch::<strangers::absent>(device, grid, ());
        refused(launched, InvalidArgument, &["no kernel named \"absent\""]);
        let applied = KERNELS.apply::<strangers::gelu>(&x).eval();
        refused(
            applied,
            InvalidArgument,
            &["does not have this function gelu"],
        );
        Ok(())
    });
}

#[test]
fn functions_of_two_modules_join_in_one_kernel() {
    on_each_device(|device| {
        let n = Array::from_slice(device, &[1u8, 2, 3])?;
        let squares = KERNELS.apply::<prime_times>((&n, WIDE.apply::<prime_times>((&n, 1))));
        assert_eq!(squares.eval()?.to_vec()?, [4, 9, 25]);
        Ok(())
    });
}

#[test]
fn a_kernel_calls_through_pointers_and_still_reports_values() {
    on_each_device(|device| {
        let mut out = Array::<u32>::zeros(device, [3])?;
        let mut run = |which| {
            WIDE.launch::<dynamic_call>(device, Grid::new(1, 3), (which, &mut out))?;
            out.to_vec()
        };
        assert_eq!((run(0)?, run(1)?), (vec![10, 11, 12], vec![0, 10, 20]));
        refused(run(5), Panic, &["the len is 2 but the index is 5"]);
        Ok(())
    });
}

#[test]
fn a_gpu_needs_ptx_and_its_own_arrays() {
    static CPU_ONLY: Module = Module::cpu_only();
    on_each_gpu(|gpu| {
        let grid = Grid::new(1, 4);
        let (x, mut y) = (
            Array::<f32>::zeros(gpu, [4])?,
            Array::<f32>::zeros(gpu, [4])?,
        );
        refused(
            CPU_ONLY.launch::<saxpy>(gpu, grid, (1.0, &x, &mut y)),
            Unavailable,
            &["no PTX"],
        );
        refused(
            CPU_ONLY.apply::<gelu>(&x).eval(),
            Unavailable,
            &["gelu has no PTX"],
        );

        let on_host = Array::<f32>::zeros(&Device::cpu(), [4])?;
        let launched = KERNELS.launch::<saxpy>(gpu, grid, (1.0, &on_host, &mut y));
        refused(launched, DeviceMismatch, &["argument 1", "cpu and cuda:"]);
        Ok(())
    });
}

#[test]
fn launches_on_two_streams_are_ordered_by_their_arrays() {
    on_each_gpu(|gpu| {
        let (other, len) = (gpu.new_stream()?, 1 << 24);
        let (mut x, mut y) = (
            Array::full(gpu, [len], 1.0f32)?,
            Array::full(gpu, [len], 1.0f32)?,
        );
        for _ in 0..10 {
            KERNELS.launch::<saxpy>(gpu, Grid::covering([len]), (1.0, &x, &mut y))?;
            KERNELS.launch::<saxpy>(&other, Grid::covering([len]), (1.0, &y, &mut x))?;
        }
        // The 22nd Fibonacci number.
        assert_eq!((x.min()?, x.max()?), (Some(17_711.0), Some(17_711.0)));
        Ok(())
    });
}

#[test]
fn another_stream_or_streamed_host_data_does_not_use_up_a_panic() {
    on_each_gpu(|gpu| {
        let (x, mut out) = (
            Array::<f32>::zeros(gpu, [4])?,
            Array::<f32>::zeros(gpu, [4])?,
        );
        let (other, streamed) = (gpu.new_stream()?, gpu.for_host_data());
        let mut on_host = Array::full(&streamed, [1 << 20], 1.0f32)?;
        KERNELS.launch::<out_of_range>(gpu, Grid::new(1, 4), (&x, 1, &mut out))?;
        other.wait_for(&gpu.record()?)?;

        on_host.update(|x| x + 1.0)?;
        assert_eq!((on_host.min()?, on_host.max()?), (Some(2.0), Some(2.0)));
        refused(other.synchronize(), Panic, &["the index is 4"]);
        refused(out.to_vec(), Panic, &["the index is 4"]);
        other.synchronize()
    });
}

#[test]
fn our_ptx_can_be_launched_by_name() {
    on_each_gpu(|gpu| {
        let (x, mut y) = (
            Array::full(gpu, [3], 2.0f32)?,
            Array::full(gpu, [3], 1.0f32)?,
        );
        let (x_at, y_at) = (RawArgument::pointer(&x), RawArgument::pointer_mut(&mut y));
        let arguments = [
            RawArgument::value(&4.0f32),
            x_at,
            y_at,
            RawArgument::value(&3usize),
        ];
        // SAFETY: both have three elements.
        unsafe {
            Module::from_ptx(PTX)?.launch_by_name("raw_saxpy", gpu, Grid::new(1, 32), &arguments)?
        };
        assert_eq!(y.to_vec()?, [9.0; 3]);
        Ok(())
    });
}

#[test]
fn a_jit_failure_carries_the_log() {
    on_each_gpu(|gpu| {
        let ptx =
            ".version 7.0\n.target sm_70\n.address_size 64\n.entry k() { mov.b32 %nowhere, 1; }";
        refused(
            Module::from_ptx(ptx)?.load(gpu),
            Driver,
            &["did not load", "%nowhere"],
        );
        Ok(())
    });
}

#[test]
fn ptxas_takes_the_module_and_a_bounds_check_costs_few_registers() {
    for report in ["sm_75", "sm_90"]
        .map(|target| assemble(PTX, target))
        .iter()
        .flatten()
    {
        // With more, an H100 would hold fewer than its 2,048 threads on each multiprocessor.
        assert!(registers(report, "saxpy") <= 32, "{report}");
    }
}
