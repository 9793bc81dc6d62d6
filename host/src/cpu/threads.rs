//! The CPU's threads, for work that divides itself.

use std::num::NonZero;
use std::sync::atomic::{AtomicUsize, Ordering};

/// How many threads can run at once. Asking doesn't start any.
pub(crate) fn threads() -> usize {
    // Not a `OnceLock`, which a fork could leave locked.
    static THREADS: AtomicUsize = AtomicUsize::new(0);
    if THREADS.load(Ordering::Relaxed) == 0 {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get);
        THREADS.store(threads, Ordering::Relaxed);
    }
    THREADS.load(Ordering::Relaxed)
}

/// Calls `worker` on at least one thread, and on up to `most` at once.
pub(crate) fn on_threads(most: usize, worker: &(dyn Fn() + Sync)) {
    /// Enough for an item to be worth a thread.
    const WORK: usize = 1 << 20;
    super::pool::share(most, WORK, &|_| worker());
}
