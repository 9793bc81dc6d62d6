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
}

use ironwarp::{Device, ErrorKind, Grid, Module};

static KERNELS: Module = Module::cpu_only();

fn on_each_device(case: impl Fn(&Device) -> ironwarp::Result<()>) {
    case(&Device::cpu()).unwrap();
}

#[test]
fn without_ptx_a_barrier_is_refused_where_it_is_reached() -> ironwarp::Result<()> {
    let cpu = Device::cpu();
    let x = ironwarp::Array::<f32>::zeros(&cpu, [2, 2])?;
    let (grid, mut out) = (Grid::new(1, (16, 16)), x.expr().eval()?);
    let launched = KERNELS.launch::<kernels::cooperation::transpose>(&cpu, grid, (&x, &mut out));
    cases::refused(
        launched,
        ErrorKind::Panic,
        &["cooperation.rs:", "a barrier needs a GPU"],
    );
    Ok(())
}
