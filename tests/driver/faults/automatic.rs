//! Failures while `Device::auto` measures the GPU. That is slow, and repeats the calls of streaming,
//! so each function fails at its first call only.

use std::io::{self, Read, Write};
use std::sync::Mutex;

use ironwarp::offload::{Decision, Reason};
use ironwarp::prelude::*;

use super::sweep::{CODES, in_a_copy, left_over, on_one_thread};
use crate::child::{self, Driver};
use crate::control::{self, KINDS, Reach};

struct Warnings(Mutex<String>);

impl log::Log for Warnings {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        *self.0.lock().unwrap() += &record.args().to_string();
    }

    fn flush(&self) {}
}

static WARNINGS: Warnings = Warnings(Mutex::new(String::new()));

fn heavy(x: Expr<'_, f32>) -> Expr<'_, f32> {
    (0..10).fold(x, |x, _| x.sin())
}

/// Hours of work, so that the GPU is worth measuring. It is decided on, and never run.
fn decide() -> Decision {
    Decision::for_sum(heavy(Expr::uniform(&Device::auto(), [1 << 44], 1))).unwrap()
}

fn trial(number: usize, call: &str, code: u32, before: [i32; 10]) {
    control::arm(number, code, Reach::None);
    let decision = decide();
    control::disarm();
    assert_eq!(control::traced(number), Some(call));
    let late = Device::cuda(0).unwrap().synchronize();
    let mut told = WARNINGS.0.lock().unwrap().clone();
    told.extend(late.err().map(|error| error.to_string()));
    let is_told = told.contains(&format!("{call} failed with error {code}"));
    if decision.reason == Reason::NoGpu {
        assert!(is_told, "{told}");
        let x = Array::<f32>::zeros(&Device::auto(), [1 << 16]).unwrap();
        assert_eq!(heavy(x.expr()).cos().sum().unwrap(), 65_536.0);
    } else {
        let is_retried = code == 2 && call.starts_with("cuModule");
        assert!(is_told || is_retried || call == "cuPointerGetAttributes");
    }
    for (name, count) in KINDS.into_iter().zip(left_over(0, before)) {
        let leaked = name == "host allocations" && call == "cuMemFreeHost";
        assert!(
            name == "modules" || count == leaked.into(),
            "{count} {name}"
        );
    }
}

#[test]
fn host_data_stays_on_the_cpu_and_the_log_says_why() {
    child::run(Driver::Mock("devices=2"), None, || {
        log::set_logger(&WARNINGS).unwrap();
        log::set_max_level(log::LevelFilter::Warn);
        assert!(Device::cuda(0).is_ok() && Device::cuda(1).is_ok());
        let before = control::live();
        on_one_thread(|| {
            // A process measures once, so even the run with no fault needs its own.
            let ((mut reader, mut writer), mut trace) = (io::pipe().unwrap(), String::new());
            let rehearse = move || {
                let calls = control::trace(|| assert_ne!(decide().reason, Reason::NoGpu));
                // Little enough for the pipe to hold.
                let is_first = |&(number, call): &(usize, &&str)| !calls[..number].contains(call);
                for (number, call) in calls.iter().enumerate().filter(is_first) {
                    writeln!(writer, "{number} {call}").unwrap();
                }
            };
            assert_eq!(in_a_copy(rehearse), 0);
            reader.read_to_string(&mut trace).unwrap();
            assert!(trace.contains("cuLaunchKernel"), "{trace}");
            let calls = trace.lines().filter_map(|line| line.split_once(' '));
            // Opening and contexts have their own scenarios.
            let calls = calls.filter(|(_, call)| {
                !["cuInit", "cuDriver", "cuDevice", "cuCtx"]
                    .iter()
                    .any(|of| call.starts_with(of))
            });
            for ((number, call), &code) in calls.zip(CODES.iter().cycle()) {
                let status = in_a_copy(|| trial(number.parse().unwrap(), call, code, before));
                assert_eq!(status, 0, "{call} with {code}");
            }
        });
    });
}

#[test]
fn after_a_failed_run_later_ones_stay_on_the_cpu() {
    child::run(Driver::Mock(""), None, || {
        on_one_thread(|| {
            assert!(decide().uses_gpu);
            let long = || heavy(Expr::uniform(&Device::auto(), [1 << 32], 1)).sum();
            long().unwrap();
            let calls = control::trace(|| drop(long()));
            let launch = calls.iter().position(|&call| call == "cuLaunchKernelEx");
            control::arm(launch.unwrap(), 719, Reach::None);
            let error = long().unwrap_err().to_string();
            control::disarm();
            assert!(error.contains("failed with error 719"), "{error}");
            assert_eq!(decide().reason, Reason::NoGpu);
        });
    });
}
