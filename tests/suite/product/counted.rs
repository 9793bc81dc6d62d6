//! A user's function on the CPU that counts its calls, and so shows which passes have run.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use ironwarp::{Expr, IntoExpr, Module};

static CALLS: AtomicUsize = AtomicUsize::new(0);

#[ironwarp_kernels::elementwise]
fn counted(x: f32) -> f32 {
    CALLS.fetch_add(1, Ordering::Relaxed);
    x
}

/// One test has it at a time.
pub struct Counter {
    _turn: MutexGuard<'static, ()>,
}

impl Counter {
    pub fn new() -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        CALLS.store(0, Ordering::Relaxed);
        Self { _turn }
    }

    /// The same values, each of which counts when it is computed.
    pub fn of<'a>(&self, x: impl IntoExpr<'a, f32>) -> Expr<'a, f32> {
        static KERNELS: Module = Module::cpu_only();
        KERNELS.apply::<counted>(x)
    }

    /// The calls since it was last asked.
    pub fn calls(&self) -> usize {
        CALLS.swap(0, Ordering::Relaxed)
    }
}
