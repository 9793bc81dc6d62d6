//! What needs a process of its own: standard output, and a trap.

use std::env;
use std::process::Command;

use ironwarp::ErrorKind::Driver;
use ironwarp::Grid;
use ironwarp::prelude::*;

use crate::cases::refused;
use crate::kernels::faults::*;
use crate::{KERNELS, on_each_device, on_each_gpu};

const IN_CHILD: &str = "IRONWARP_TEST_CHILD";

/// Runs the calling test again in a child that has `device`, where this calls `body`. In the
/// parent, it gives `check` the child's standard output and standard error.
fn in_child(
    device: &Device,
    body: fn(&Device) -> ironwarp::Result<()>,
    check: impl Fn(&str, &str),
) -> ironwarp::Result<()> {
    let label = device.to_string();
    match env::var(IN_CHILD) {
        Ok(wanted) if wanted == label => {
            // The harness has begun a line.
            println!();
            body(device)?;
            // A trap would fail whatever came next.
            std::process::exit(0)
        }
        Ok(_) => return Ok(()),
        Err(_) => {}
    }
    let mut child = Command::new(env::current_exe().unwrap());
    child.args([
        "--exact",
        "--nocapture",
        std::thread::current().name().unwrap(),
    ]);
    let output = child.env(IN_CHILD, label).output().unwrap();
    let [out, errors] =
        [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{out}\n{errors}");
    check(&out, &errors);
    Ok(())
}

fn sorted_lines<'t>(text: &'t str, mark: &str) -> Vec<&'t str> {
    let mut lines: Vec<&str> = text
        .lines()
        .filter_map(|line| line.strip_prefix(mark))
        .collect();
    lines.sort_unstable();
    lines
}

#[test]
fn each_thread_prints_its_place_and_its_values() {
    let body = |device: &Device| {
        let x = (Expr::index(device, [16]).cast::<f32>() / 4.0).eval()?;
        KERNELS.launch::<greet>(device, Grid::new(2, 8), (&x,))?;
        device.synchronize()
    };
    on_each_device(|device| {
        let (place, opaque) = match device.is_gpu() {
            true => ("gpu", "<test_kernels::faults::Opaque>"),
            false => ("cpu", "Opaque(0.25)"),
        };
        let line = |i: u8| {
            format!(
                "{i:02} in block {} on the {place}: {:>6.2}",
                i / 8,
                f32::from(i) / 4.0
            )
        };
        let mut expected: Vec<String> = (0..16).map(line).collect();
        expected.push(format!("[0.0, 0.25, 0.5] {opaque}"));
        in_child(device, body, |out, _| {
            assert_eq!(sorted_lines(out, "> "), expected)
        })
    });
}

#[test]
fn a_full_ring_drops_lines_says_so_and_recovers() {
    let body = |gpu: &Device| {
        for (first, blocks) in [(100_000, 30), (200_000, 500), (300_000, 40)] {
            KERNELS.launch::<count_aloud>(gpu, Grid::new(blocks, 100), (first,))?;
            gpu.synchronize()?;
        }
        Ok(())
    };
    on_each_gpu(|gpu| {
        in_child(gpu, body, |out, errors| {
            let mut numbers: Vec<usize> = sorted_lines(out, "# ")
                .iter()
                .map(|n| n.parse().unwrap())
                .collect();
            numbers.dedup();
            assert_eq!(numbers.len(), 3000 + 4096 + 4000);
            assert!(numbers[..3000].iter().copied().eq(100_000..103_000));
            assert!(numbers[3000 + 4096..].iter().copied().eq(300_000..304_000));
            assert_eq!(
                errors.matches("any more were dropped").count(),
                1,
                "{errors}"
            );
        })
    });
}

#[test]
fn after_a_trap_every_call_says_what_happened() {
    let body = |gpu: &Device| {
        // SAFETY: nothing is mapped there, and this process is about to end.
        unsafe { KERNELS.launch_unsafe::<wild_write>(gpu, Grid::new(1, 1), (64,))? };
        let parts = [
            "hardware trap",
            "destroyed this GPU's context",
            "was wild_write",
        ];
        refused(gpu.synchronize(), Driver, &parts);
        refused(
            Array::full(gpu, [4], 1u8).and_then(|x| x.to_vec()),
            Driver,
            &parts,
        );
        Ok(())
    };
    on_each_gpu(|gpu| {
        in_child(gpu, body, |out, _| {
            assert_eq!(sorted_lines(out, "> "), ["about to write at 0x40"])
        })
    });
}
