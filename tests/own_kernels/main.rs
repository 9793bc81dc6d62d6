//! Users' kernels on the CPU, with no PTX and so with no need of `rust-src`.
//!
//! `built/` runs the same cases on every device, with modules from a build script.

mod cases;

#[allow(dead_code, reason = "some kernels are for a GPU alone")]
#[path = "device/src"]
mod kernels {
    pub mod arguments;
    pub mod cooperation;
    pub mod faults;
    pub mod functions;
    pub mod resources;
}

use ironwarp::{Device, Module};

static KERNELS: Module = Module::cpu_only();

fn on_each_device(case: impl Fn(&Device) -> ironwarp::Result<()>) {
    case(&Device::cpu()).unwrap();
}
