//! The stacks of coroutines, each with a guard page. They are reused, and their number is limited.

use std::cell::Cell;
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::sync::{Condvar, Mutex, PoisonError};
use std::{io, process, ptr};

use corosensei::stack::DefaultStack;

use crate::sys::keep_loaded;

/// The most local memory that a GPU gives a thread. Only the pages that a thread touches take memory.
const STACK_BYTES: usize = 512 << 10;
/// The most stacks in a process. Each takes two memory mappings, of which Linux allows 65,530 by
/// default. Blocks of 1,024 threads on each of 32 cores would use them all.
const MOST_STACKS: usize = 8192;

thread_local! {
    /// The stacks that this OS thread has reserved.
    static RESERVED_HERE: Cell<usize> = const { Cell::new(0) };
}

/// One executor's share of the process's stacks.
#[derive(Default)]
pub(super) struct Stacks {
    free: Vec<DefaultStack>,
    /// The pool that they come from, and how many it counts as ours.
    reserved: Option<(&'static Pool, usize)>,
}

impl Stacks {
    /// Makes `count` stacks free, which is the same number at every call. The first call waits while
    /// other executors hold too many.
    pub(super) fn reserve(&mut self, count: usize) -> io::Result<()> {
        if self.reserved.is_none() {
            let pool = Pool::of_this_process();
            // A launch from inside a kernel must not wait for the stacks of the launch around it.
            let is_nested = RESERVED_HERE.replace(RESERVED_HERE.get() + count) > 0;
            self.free = pool.take(count, !is_nested);
            self.reserved = Some((pool, count));
        }
        while self.free.len() < count {
            self.free.push(DefaultStack::new(STACK_BYTES)?);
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
        if let Some((pool, count)) = self.reserved {
            RESERVED_HERE.set(RESERVED_HERE.get() - count);
            pool.give_back(count, &mut self.free);
        }
    }
}

#[derive(Default)]
struct Pool {
    process: u32,
    stock: Mutex<Stock>,
    returned: Condvar,
}

#[derive(Default)]
struct Stock {
    idle: Vec<DefaultStack>,
    reserved: usize,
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

    /// Reserves `count` stacks, and returns as many of them as exist already.
    fn take(&self, count: usize, may_wait: bool) -> Vec<DefaultStack> {
        let stock = self.stock.lock().unwrap_or_else(PoisonError::into_inner);
        let is_short = |stock: &mut Stock| may_wait && stock.reserved + count > MOST_STACKS;
        let stock = self.returned.wait_while(stock, is_short);
        let mut stock = stock.unwrap_or_else(PoisonError::into_inner);
        stock.reserved += count;
        let kept = stock.idle.len().saturating_sub(count);
        stock.idle.split_off(kept)
    }

    fn give_back(&self, count: usize, stacks: &mut Vec<DefaultStack>) {
        let mut stock = self.stock.lock().unwrap_or_else(PoisonError::into_inner);
        stock.reserved -= count;
        stock.idle.append(stacks);
        self.returned.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;
    use std::time::Duration;

    use corosensei::stack::Stack;

    use super::*;

    #[test]
    fn a_full_pool_makes_the_next_executor_wait_and_then_gives_it_the_same_stack() {
        let pool = Pool::default();
        assert!(pool.take(MOST_STACKS, true).is_empty());
        assert!(pool.take(1, false).is_empty());
        let stack = DefaultStack::new(STACK_BYTES).unwrap();
        let base = stack.base();
        thread::scope(|scope| {
            let next = scope.spawn(|| pool.take(1, true));
            thread::sleep(Duration::from_millis(20));
            assert!(!next.is_finished());
            pool.give_back(MOST_STACKS, &mut vec![stack]);
            assert_eq!(next.join().unwrap()[0].base(), base);
        });
    }
}
