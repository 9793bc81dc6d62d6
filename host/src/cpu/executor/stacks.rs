//! The stacks of coroutines, each with a guard page. They are reused.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::{process, ptr};

use corosensei::stack::DefaultStack;
pub(super) use corosensei::{Coroutine, CoroutineResult, Yielder};

use super::MOST_STACKS;
use crate::sys::keep_loaded;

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
            let mut idle = Pool::of_this_process().idle();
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
            let mut idle = Pool::of_this_process().idle();
            idle.append(&mut self.free);
            idle.truncate(MOST_STACKS);
        }
    }
}

#[derive(Default)]
struct Pool {
    process: u32,
    idle: Mutex<Vec<DefaultStack>>,
}

impl Pool {
    /// A forked child makes a new pool, as threads that it lacks may hold the old one's lock or stacks.
    fn of_this_process() -> &'static Self {
        static CURRENT: AtomicPtr<Pool> = AtomicPtr::new(ptr::null_mut());
        let process = process::id();
        loop {
            let seen = CURRENT.load(Acquire);
            // SAFETY: the pointer is null or comes from `Box::leak`, and no pool is ever freed.
            if let Some(pool) = unsafe { seen.as_ref() }.filter(|pool| pool.process == process) {
                return pool;
            }
            // Unloading this library would leak the idle stacks.
            keep_loaded::stay_loaded();
            let fresh = Box::leak(Box::new(Self {
                process,
                ..Self::default()
            }));
            // If another thread was first, its pool is used and this empty one stays unused.
            let _ = CURRENT.compare_exchange(seen, fresh, AcqRel, Acquire);
        }
    }

    fn idle(&self) -> MutexGuard<'_, Vec<DefaultStack>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
