//! A module for sm_90a, and what launch bounds do to the PTX.

use ironwarp::ErrorKind::{Driver, TooLarge};
use ironwarp::kernel::RawArgument;
use ironwarp::prelude::*;
use ironwarp::{Grid, Module};
use test_support::devices;

use crate::cases::refused;
use crate::kernels::functions::prime_times;
use crate::kernels::hopper::row_sums;
use crate::ptxas::{assemble, registers};
use crate::{PTX, on_each_device, on_each_gpu};

static HOPPER: Module = ironwarp::include_kernels!("hopper");
const HOPPER_PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/hopper.ptx"));

fn empty_module(version: &str, target: &str) -> ironwarp::Result<Module> {
    Module::from_ptx(format!(
        ".version {version}\n.target {target}\n.address_size 64\n.visible .entry k() {{ ret; }}"
    ))
}

#[test]
fn a_module_for_sm_90a_runs_its_kernels_and_functions() {
    on_each_device(|device| {
        if empty_module("8.0", "sm_90a")?.load(device).is_err() {
            refused(HOPPER.load(device), Driver, &["sm_90a"]);
            devices::skip("sm_90a (the GPU is no Hopper)");
            return Ok(());
        }
        let x = Expr::index(device, [64, 8]).cast::<f32>().eval()?;
        let mut out = Array::<f32>::zeros(device, [128, 2])?;
        HOPPER.launch::<row_sums>(device, Grid::new(1, 128), (&x, &mut out))?;
        let rows = (0..128).flat_map(|t| [0, 8].map(|down| 16 * (t / 32) + t % 32 / 4 + down));
        let expected: Vec<f32> = rows.map(|row| (64 * row + 28) as f32).collect();
        assert_eq!(out.to_vec()?, expected);

        let n = Array::from_slice(device, &[1u8, 2, 3])?;
        let primes = HOPPER.apply::<prime_times>((&n, 1));
        assert_eq!(primes.eval()?.to_vec()?, [2, 3, 5]);
        assert_eq!(primes.sum()?, 10);
        Ok(())
    });
}

#[test]
fn a_module_for_another_gpu_names_its_target_and_the_card() {
    on_each_gpu(|gpu| {
        // No card takes both.
        let (target, loaded) = match empty_module("8.0", "sm_90a")?.load(gpu) {
            Ok(()) => ("sm_100a", empty_module("8.6", "sm_100a")?.load(gpu)),
            failure => ("sm_90a", failure),
        };
        let shown = gpu.to_string();
        let card = shown.split(['(', ')']).nth(1).unwrap();
        refused(loaded, Driver, &[&format!("for {target}"), card]);
        Ok(())
    });
}

#[test]
fn a_launch_by_name_keeps_to_the_bounds_in_the_ptx() {
    let ptx = ".version 7.0\n.target sm_70\n.address_size 64\n\
        .visible .entry k(.param .u32 unused)\n.maxntid 8, 4, 1\n{ ret; }";
    on_each_device(|device| {
        let (module, arguments) = (Module::from_ptx(ptx)?, [RawArgument::value(&0u32)]);
        // SAFETY: the kernel does nothing.
        let launch = |grid| unsafe { module.launch_by_name("k", device, grid, &arguments) };
        refused(launch(Grid::new(1, 33)), TooLarge, &["at most 32 threads"]);
        if device.is_gpu() {
            launch(Grid::new(1, (2, 16)))?;
        }
        Ok(())
    });
}

#[test]
fn ptxas_takes_the_module_for_sm_90a_and_keeps_to_the_bounds() {
    assert!(HOPPER_PTX.contains(".target sm_90a") && HOPPER_PTX.contains("wgmma.mma_async"));
    assert!(PTX.contains(")\n.maxntid 96\n{") && PTX.contains(".maxntid 1024\n.minnctapersm 2\n"));
    if let Some(report) = assemble(HOPPER_PTX, "sm_90a") {
        // A multiprocessor has 65,536 registers.
        assert!(registers(&report, "crowded") <= 32, "{report}");
        assert!(registers(&report, "roomy") > 32, "{report}");
    }
}
