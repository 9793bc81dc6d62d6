//! Times kernels in `cuda_std` beside the same in CUDA C. It needs a GPU and nvcc.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use cust::error::CudaResult;
use cust::prelude::*;
use ironwarp as _;

const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/cuda_std_kernels.ptx"));
const TARGET: f32 = 0.95;
const TURNS: usize = 21;

fn main() -> Result<()> {
    let _context = cust::quick_init()?;
    println!(
        "On {}. A ratio is the time in CUDA C over ours.",
        Device::get_device(0)?.name()?
    );
    let modules = [Module::from_ptx(PTX, &[])?, peer()?];
    let stream = &Stream::new(StreamFlags::DEFAULT, None)?;

    let len = 1usize << 28;
    let x = random(len)?;
    compare("SAXPY, 2^28", &modules, stream, len, |module, y| unsafe {
        launch!(module.saxpy<<<(len / 256) as u32, 256, 0, stream>>>(1.23f32, x.as_device_ptr(), len, y.as_device_ptr()))
    })?;
    for name in ["tiled_product", "checked_product"] {
        for n in [1000usize, 4096] {
            let (b, blocks) = (random(n * n)?, n.div_ceil(16) as u32);
            let launch = |module: &Module, c: &DeviceBuffer<f32>| unsafe {
                let kernel = module.get_function(name)?;
                launch!(kernel<<<(blocks, blocks), (16, 16), 0, stream>>>(
                    x.as_device_ptr(), n * n, b.as_device_ptr(), n * n, c.as_device_ptr(), n
                ))
            };
            compare(&format!("{name}, {n}²"), &modules, stream, n * n, launch)?;
        }
    }
    Ok(())
}

fn peer() -> Result<Module> {
    let folder = tempfile::tempdir()?;
    fs::write(folder.path().join("peer.cu"), include_str!("peer.cu"))?;
    let mut nvcc = Command::new("nvcc");
    nvcc.args(["-O3", "-arch=native", "-cubin", "peer.cu"]);
    ensure!(nvcc.current_dir(&folder).status()?.success(), "nvcc failed");
    Ok(Module::from_file(folder.path().join("peer.cubin"))?)
}

fn random(len: usize) -> Result<DeviceBuffer<f32>> {
    let value = |i: usize| (i.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 40) as f32 / 8e6 - 1.0;
    Ok(DeviceBuffer::from_slice(
        &(0..len).map(value).collect::<Vec<_>>(),
    )?)
}

/// Checks that both modules give the same `len` results, and prints the medians of their times.
fn compare(
    name: &str,
    modules: &[Module; 2],
    stream: &Stream,
    len: usize,
    launch: impl Fn(&Module, &DeviceBuffer<f32>) -> CudaResult<()>,
) -> Result<()> {
    let outputs = [random(len)?, random(len)?];
    for (module, output) in modules.iter().zip(&outputs) {
        launch(module, output)?;
    }
    stream.synchronize()?;
    let is_same = outputs[0].as_host_vec()? == outputs[1].as_host_vec()?;
    ensure!(is_same, "{name}: the results differ");

    let mut times = [Vec::new(), Vec::new()];
    let (start, end) = (
        Event::new(EventFlags::DEFAULT)?,
        Event::new(EventFlags::DEFAULT)?,
    );
    for side in (0..2 * TURNS).map(|turn| turn % 2) {
        start.record(stream)?;
        (0..4).try_for_each(|_| launch(&modules[side], &outputs[0]))?;
        end.record(stream)?;
        end.synchronize()?;
        times[side].push(end.elapsed_time_f32(&start)? * 250.0);
    }
    let [ours, peer] =
        times.map(|mut times| *times.select_nth_unstable_by(TURNS / 2, f32::total_cmp).1);
    let verdict = if peer / ours >= TARGET {
        "met"
    } else {
        "MISSED"
    };
    println!(
        "{name}: {ours:.0} µs, CUDA C {peer:.0} µs, ratio {:.3}, target {TARGET} {verdict}",
        peer / ours
    );
    Ok(())
}
