//! Kernels in `cuda_std`, launched through `cust` and through `ironwarp::Module`.

mod assembly;
mod blocks;
mod floats;
mod messages;
mod mixing;
mod parameters;

use std::sync::LazyLock;

use anyhow::Result;
use cust::context::CurrentContext;
use cust::memory::DeviceCopy;
use cust::prelude::*;
use test_support::devices;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/cuda_std_kernels.ptx"));
const WITH_OTHER_OPTIONS: &str = include_str!(concat!(env!("OUT_DIR"), "/other_options.ptx"));

/// Runs `case` with the module of `ptx`, if there is a GPU.
fn with_module(ptx: &str, case: impl FnOnce(&Module, &Stream) -> Result<()>) {
    static CONTEXT: LazyLock<Context> = LazyLock::new(|| cust::quick_init().unwrap());
    if devices::gpus().is_empty() {
        return;
    }
    CurrentContext::set_current(&*CONTEXT).unwrap();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    case(&Module::from_ptx(ptx, &[]).unwrap(), &stream).unwrap();
}

fn on_gpu(case: impl FnOnce(&Module, &Stream) -> Result<()>) {
    with_module(PTX, case);
}

fn upload<T: DeviceCopy>(values: &[T]) -> DeviceBuffer<T> {
    DeviceBuffer::from_slice(values).unwrap()
}

fn download<T: DeviceCopy + Default>(buffer: &DeviceBuffer<T>) -> Vec<T> {
    CurrentContext::synchronize().unwrap();
    buffer.as_host_vec().unwrap()
}
