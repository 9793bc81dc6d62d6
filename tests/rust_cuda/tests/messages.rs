//! The heap, printing and panics. The driver prints, and a trap ends a context, so most of these
//! run in a child process.

use std::env;
use std::process::Command;

use anyhow::Result;
use cust::prelude::*;

use crate::{PTX, WITH_OTHER_OPTIONS, devices, download, on_gpu, upload, with_module};

const IN_CHILD: &str = "IRONWARP_TEST_CHILD";

/// Runs the calling test again in a child, where this runs `case`. The parent looks for each of
/// `expected` in what the child has printed.
fn prints(ptx: &str, case: impl FnOnce(&Module, &Stream) -> Result<()>, expected: &[&str]) {
    if env::var_os(IN_CHILD).is_some() || devices::gpus().is_empty() {
        return with_module(ptx, case);
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([
        "--exact",
        "--nocapture",
        std::thread::current().name().unwrap(),
    ]);
    let output = child.env(IN_CHILD, "1").output().unwrap();
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}\n{errors}");
    for text in expected {
        assert_eq!(out.matches(text).count(), 1, "{text} in {out}");
    }
}

#[test]
fn threads_allocate_and_call_through_dyn() {
    on_gpu(|module, stream| {
        let out = upload(&[0u32; 512]);
        unsafe { launch!(module.allocate<<<2, 256, 0, stream>>>(out.as_device_ptr()))? };
        let total = |own: u32| (0..=own % 8).map(|side| 2 * side * side + 6).sum();
        assert_eq!(download(&out), (0..512).map(total).collect::<Vec<u32>>());
        Ok(())
    });
}

#[test]
fn the_largest_block_prints_with_the_default_stack() {
    let case = |module: &Module, stream: &Stream| {
        let out = upload(&[0u32; 1024]);
        unsafe { launch!(module.report<<<1, 1024, 0, stream>>>(12.345f32, out.as_device_ptr()))? };
        let len = "1.2345e1".len() as u32;
        assert_eq!(download(&out), (len..len + 1024).collect::<Vec<_>>());
        Ok(())
    };
    let long = format!("> {}", "long ".repeat(1000));
    let expected = [
        "> 0   12.35 0x0 100%s %d\n",
        "> 512   12.35 0x200 100%s %d\n",
        "> Report { name: \"r\", nested: Some([(12.345, Some(1e300))]) }\n",
        &long,
    ];
    prints(PTX, case, &expected);
}

fn panics(how: u32, message: Option<&str>) {
    let case = |module: &Module, stream: &Stream| {
        let x = upload(&[0.5f32, 1.5, 2.5]);
        unsafe {
            launch!(module.fail<<<1, 4, 0, stream>>>(how, x.as_device_ptr(), 3usize, x.as_device_ptr()))?;
        }
        assert!(stream.synchronize().is_err());
        Ok(())
    };
    let place = "thread (3, 0, 0) of block (0, 0, 0) panicked at kernels/src/heap.rs:";
    prints(PTX, case, &message.map_or(vec![], |text| vec![place, text]));
}

#[test]
fn an_index_out_of_bounds_traps() {
    panics(0, None);
}

#[test]
fn a_panic_with_values_traps() {
    panics(1, Some(":\n1.5 is -25% of true\n"));
}

#[test]
fn a_failed_assertion_traps() {
    panics(2, Some("`left == right` failed\n  left: 3\n right: 4\n"));
}

#[test]
fn an_overflow_traps_without_release() {
    let case = |module: &Module, stream: &Stream| {
        let out = upload(&[0u32]);
        unsafe {
            launch!(module.overflows<<<100, 256, 0, stream>>>(u32::MAX, out.as_device_ptr()))?
        };
        assert!(stream.synchronize().is_err());
        Ok(())
    };
    prints(WITH_OTHER_OPTIONS, case, &["attempt to add with overflow"]);
}

#[test]
fn an_index_traps_with_a_message_without_release() {
    let case = |module: &Module, stream: &Stream| {
        let x = upload(&[0f32; 4]);
        unsafe {
            launch!(module.arithmetic<<<1, 1, 0, stream>>>(x.as_device_ptr(), 4usize, x.as_device_ptr()))?;
        }
        assert!(stream.synchronize().is_err());
        Ok(())
    };
    prints(
        WITH_OTHER_OPTIONS,
        case,
        &["the len is 4 but the index is 4"],
    );
}
