//! NVIDIA's assembler, which checks PTX with no GPU.

use std::process::Command;
use std::{env, fs};

use test_support::devices;

/// What it reports of `ptx`, which it must take, or nothing if it is not installed.
pub fn assemble(ptx: &str, target: &str) -> Option<String> {
    let name = format!("ironwarp-kernels-{}-{target}.ptx", std::process::id());
    let path = env::temp_dir().join(name);
    fs::write(&path, ptx).unwrap();
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["--verbose", "--output-file=/dev/null", "--gpu-name", target]);
    let output = ptxas.arg(&path).output();
    fs::remove_file(path).unwrap();
    let Ok(output) = output else {
        assert!(
            env::var_os("IRONWARP_REQUIRE_PTXAS").is_none(),
            "ptxas is not on PATH"
        );
        devices::skip("assembling (ptxas is not on PATH)");
        return None;
    };
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    assert!(output.status.success(), "{report}");
    Some(report)
}

/// Those of each thread of `kernel`, from a report.
pub fn registers(report: &str, kernel: &str) -> u32 {
    let (_, rest) = (report.split_once(&format!("entry function '{kernel}'"))).unwrap();
    let (_, used) = rest.split_once("Used ").unwrap();
    used.split(' ').next().unwrap().parse().unwrap()
}
