//! Which kernels start before the one ahead of them is flushed. The mock checks that those wait.

use ironwarp::kernel::RawArgument;
use ironwarp::prelude::*;
use ironwarp::{Graph, Grid, Module};

use crate::child::{self, Driver};
use crate::control;
use crate::faults::scenarios::PTX;

fn assert_launched_by(gpu: &Device, launch: &str) {
    let mut x = Array::<f32>::zeros(gpu, [1000]).unwrap();
    let mut calls = control::trace(|| x.update(|x| x + 1.0).unwrap());
    calls.retain(|call| call.starts_with("cuLaunch"));
    assert_eq!(calls, [launch]);
}

/// A letter for each kernel, memset and programmatic edge of a graph that mixes their kinds.
fn mixed_graph(gpu: &Device) -> String {
    let module = Module::from_ptx(PTX).unwrap();
    let mut graph = Graph::new(gpu, Array::<f32>::zeros(gpu, [1000]).unwrap());
    let calls = control::trace(|| {
        let captured = graph.capture(|x| {
            x.update(|x| x + 1.0)?;
            x.update(|x| x + 1.0)?;
            let arguments = [RawArgument::pointer(x)];
            // SAFETY: the kernel does nothing.
            unsafe { module.launch_by_name("reads", gpu, Grid::new(1, 1), &arguments) }?;
            x.update(|x| x + 1.0)?;
            // A long scan clears its scratch first.
            Expr::index(gpu, [1 << 16]).cumsum_axis(0).map(drop)
        });
        captured.unwrap();
    });
    let letters = calls.iter().filter_map(|call| match &call[..] {
        "cuGraphAddKernelNode" => Some('K'),
        "cuGraphAddMemsetNode" => Some('M'),
        "cuGraphAddDependencies_v2" => Some('e'),
        _ => None,
    });
    letters.collect()
}

#[test]
fn joined_kernels_start_early_from_hopper_on() {
    for settings in ["", "major.0=12 version=12030"] {
        child::run(Driver::Mock(settings), None, || {
            let gpu = Device::cuda(0).unwrap();
            assert_launched_by(&gpu, "cuLaunchKernelEx");
            assert_eq!(mixed_graph(&gpu), "KKeKKeMK");
        });
    }
}

#[test]
fn older_gpus_and_drivers_get_plain_launches() {
    for settings in [
        "major.0=8 minor.0=9",
        "version=12020",
        "cuGetProcAddress=500",
    ] {
        child::run(Driver::Mock(settings), None, || {
            let gpu = Device::cuda(0).unwrap();
            assert_launched_by(&gpu, "cuLaunchKernel");
            assert_eq!(mixed_graph(&gpu), "KKKKMK");
        });
    }
}
