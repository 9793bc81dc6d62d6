//! Carries on after a failure, so that one run on a GPU names every case that is wrong.

use std::cell::RefCell;
use std::fmt::Display;
use std::panic::{AssertUnwindSafe, catch_unwind};

use ironwarp::{Device, Result};

use test_support::{Outcome, Sample, assert_bits, devices};

/// The failed cases of one test on one device.
#[derive(Default)]
pub struct Report(RefCell<Vec<String>>);

impl Report {
    /// Notes an error or a panic of `body`.
    pub fn case(&self, name: impl Display, body: &mut dyn FnMut() -> Outcome) {
        let why = match catch_unwind(AssertUnwindSafe(body)) {
            Ok(Ok(())) => return,
            Ok(Err(error)) => format!("{error:?}"),
            Err(panic) => (panic.downcast_ref::<String>().cloned())
                .or_else(|| panic.downcast_ref::<&str>().map(|text| text.to_string()))
                .unwrap_or_default(),
        };
        let summary: Vec<_> = why.lines().take(2).map(str::trim).collect();
        let line = format!("{name}: {}", summary.join("; "));
        self.0.borrow_mut().push(line);
    }

    /// A case in which `actual` gives the bits of `expected`.
    pub fn bits<T: Sample>(
        &self,
        name: impl Display,
        expected: &[T],
        mut actual: impl FnMut() -> Result<Vec<T>>,
    ) {
        self.case(name, &mut || {
            assert_bits(&actual()?, expected, "the result");
            Ok(())
        });
    }

    /// [`Self::bits`] of one value.
    pub fn value<T: Sample>(
        &self,
        name: impl Display,
        expected: T,
        mut actual: impl FnMut() -> Result<T>,
    ) {
        self.bits(name, &[expected], || Ok(vec![actual()?]));
    }
}

/// Runs `test` on each of `devices`, and then fails if any case did.
pub fn on(devices: &[Device], test: &dyn Fn(&Device, &Report) -> Outcome) -> Outcome {
    let mut failures = String::new();
    for device in devices {
        let report = Report::default();
        report.case("outside any case", &mut || test(device, &report));
        let place = if device.is_gpu() { "GPU" } else { "CPU" };
        for line in report.0.into_inner() {
            failures += &format!("\n  {place} case {line}");
        }
    }
    assert!(failures.is_empty(), "these cases failed:{failures}");
    Ok(())
}

/// [`on`] the CPU and every GPU.
pub fn everywhere(test: impl Fn(&Device, &Report) -> Outcome) -> Outcome {
    on(&devices(), &test)
}

/// Makes a test of each call, so that their kernels compile in parallel.
macro_rules! tests {
    ($($name:ident: $call:expr;)*) => {$(
        #[test]
        fn $name() -> test_support::Outcome {
            $call
        }
    )*};
}
pub(crate) use tests;
