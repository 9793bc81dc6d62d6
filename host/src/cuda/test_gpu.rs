//! The GPU of unit tests. Without one they say so, or fail if `IRONWARP_REQUIRE_GPU=1`.

use std::io::{self, Write};
use std::sync::{PoisonError, RwLock};
use std::{env, thread};

use super::driver::Gpu;

static TURN: RwLock<()> = RwLock::new(());

/// Runs `test` while no other does, since one test's waits could hide another's races.
pub(super) fn on_gpu(test: impl FnOnce(&'static Gpu)) {
    let _turn = TURN.write().unwrap_or_else(PoisonError::into_inner);
    if let Some(gpu) = open() {
        test(gpu);
    }
}

/// Runs `test` beside others of its kind.
pub(super) fn on_shared_gpu(test: impl FnOnce(&'static Gpu)) {
    let _turn = TURN.read().unwrap_or_else(PoisonError::into_inner);
    if let Some(gpu) = open() {
        test(gpu);
    }
}

fn open() -> Option<&'static Gpu> {
    let skip = |error: &crate::Error| {
        let required = env::var_os("IRONWARP_REQUIRE_GPU").is_some_and(|value| value == "1");
        assert!(!required, "a GPU is required: {error}");
        let thread = thread::current();
        let name = thread.name().unwrap_or("a test");
        // Not `eprintln!`, whose output the harness hides.
        writeln!(io::stderr(), "skipped {name}: {error}").unwrap();
    };
    Gpu::open(0).inspect_err(skip).ok()
}
