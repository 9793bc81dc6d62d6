//! The tests that watch or limit a GPU's pool. They have a process of their own, and take turns.

mod pool;
mod soak;

use std::sync::{Mutex, MutexGuard, PoisonError};

fn take_turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}
