//! The devices to test on.

use std::io::{self, Write};
use std::sync::LazyLock;
use std::{env, iter};

use ironwarp::Device;

/// Says that something was not tested. Unlike `eprintln!`, this gets past the harness's capture.
pub fn skip(what: &str) {
    let notice = format!("skipped: {what}\n");
    io::stderr().write_all(notice.as_bytes()).unwrap();
}

/// Every GPU. Having none is a failure with `IRONWARP_REQUIRE_GPU=1`, and otherwise a notice.
pub fn gpus() -> Vec<Device> {
    static FOUND: LazyLock<ironwarp::Result<Vec<Device>>> = LazyLock::new(|| {
        let first = Device::cuda(0).inspect_err(|why| skip(&format!("all GPU cases ({why})")))?;
        let others = (1..).map_while(|ordinal| Device::cuda(ordinal).ok());
        Ok(iter::once(first).chain(others).collect())
    });
    FOUND.clone().unwrap_or_else(|why| {
        let required = env::var_os("IRONWARP_REQUIRE_GPU").is_some_and(|value| value == "1");
        assert!(!required, "IRONWARP_REQUIRE_GPU=1, but {why}");
        Vec::new()
    })
}

/// The CPU, then every GPU.
pub fn devices() -> Vec<Device> {
    iter::once(Device::cpu()).chain(gpus()).collect()
}

/// Those that may send work on host data through a GPU.
pub fn host_devices() -> Vec<Device> {
    let through_gpus = gpus().into_iter().map(|gpu| gpu.for_host_data());
    iter::once(Device::auto()).chain(through_gpus).collect()
}
