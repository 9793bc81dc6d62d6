//! Users' kernels on every device, with modules from a build script.

#[path = "../../cases/mod.rs"]
mod cases;
mod modules;
mod processes;
mod ptxas;
mod targets;

use std::sync::{Mutex, PoisonError};

use ironwarp::{Device, Module, Result};
use test_kernels as kernels;
use test_support::devices;

static KERNELS: Module = ironwarp::include_kernels!("test_kernels");
const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/test_kernels.ptx"));

/// One case at a time, as any thread's wait may be the one that reports a GPU's panic.
fn on_each_device(case: impl Fn(&Device) -> Result<()>) {
    static ALONE: Mutex<()> = Mutex::new(());
    let _alone = ALONE.lock().unwrap_or_else(PoisonError::into_inner);
    for device in devices::devices() {
        // What a failed case left behind is not this one's.
        let _ = device.synchronize();
        println!("on {device}");
        case(&device).and_then(|()| device.synchronize()).unwrap();
    }
}

fn on_each_gpu(case: impl Fn(&Device) -> Result<()>) {
    on_each_device(|device| {
        if device.is_gpu() {
            case(device)
        } else {
            Ok(())
        }
    });
}
