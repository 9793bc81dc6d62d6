//! The stacks of coroutines, each with a guard page. They are reused.

use std::sync::{Mutex, MutexGuard, PoisonError};

use corosensei::stack::DefaultStack;
pub(super) use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::MOST_STACKS;
use crate::sys::keep_loaded;
use crate::sys::per_process::PerProcess;

/// The most local memory that a GPU gives a thread. Only the pages that a thread touches take memory.
const STACK_BYTES: usize = 512 << 10;

/// One executor's share of the process's stacks.
#[derive(Default)]
pub(super) struct Stacks {
    free: Vec<DefaultStack>,
}

impl Stacks {
    /// Makes `count` stacks free. It never waits for others' stacks: their blocks may be waiting for
    /// this one, which has begun.
    pub(super) fn reserve(&mut self, count: usize) -> Result<(), String> {
        if self.free.len() < count {
            let mut idle = idle();
            let kept = idle.len().saturating_sub(count - self.free.len());
            self.free.extend(idle.drain(kept..));
        }
        while self.free.len() < count {
            let stack = DefaultStack::new(STACK_BYTES).map_err(|error| {
                format!("the system has no memory for the stacks of {count} threads: {error}")
            })?;
            self.free.push(stack);
        }
        Ok(())
    }

    pub(super) fn pop(&mut self) -> DefaultStack {
        self.free.pop().expect("each thread's stack is reserved")
    }

    pub(super) fn push(&mut self, stack: DefaultStack) {
        self.free.push(stack);
    }
}

impl Drop for Stacks {
    fn drop(&mut self) {
        if !self.free.is_empty() {
            let mut idle = idle();
            idle.append(&mut self.free);
            idle.truncate(MOST_STACKS);
        }
    }
}

/// The process's stacks that are not in use.
fn idle() -> MutexGuard<'static, Vec<DefaultStack>> {
    static IDLE: PerProcess<Mutex<Vec<DefaultStack>>> = PerProcess::new();

    // Unloading this library would leak them.
    keep_loaded::stay_loaded();
    IDLE.get().lock().unwrap_or_else(PoisonError::into_inner)
}
