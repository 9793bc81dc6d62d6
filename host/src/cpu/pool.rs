//! Shares work among threads: those of the caller's rayon pool if it is in one, or else our own.

use std::any::Any;
use std::ops::{Range, RangeInclusive};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, OnceLock};
use std::thread;

use rayon::prelude::*;
use rayon::{ThreadPool, ThreadPoolBuilder};

use crate::sys::float_mode::in_default_mode;
use crate::sys::keep_loaded;
use crate::sys::per_process::PerProcess;

/// Work is counted in bytes of memory traffic. Below this, one thread is done about when a second
/// has woken.
const SHARED_FROM: usize = 1 << 20;
/// The work that is worth waking one more thread for.
const PER_THREAD: usize = 1 << 17;
/// The least and the most work that a thread takes at a time. Small claims end together, and large
/// ones keep the prefetcher running.
const CLAIM: RangeInclusive<usize> = 1 << 15..=1 << 20;
/// Between those, the work is cut into this many claims.
const CLAIMS: usize = 128;

/// Whether this much work is better left to the calling thread alone.
#[inline(always)]
pub(super) fn is_small(work: usize) -> bool {
    work < SHARED_FROM
}

/// Ranges of items that no other thread gets.
pub(super) struct Claims<'a> {
    next: &'a AtomicUsize,
    items: usize,
    step: usize,
}

impl Iterator for Claims<'_> {
    type Item = Range<usize>;

    fn next(&mut self) -> Option<Range<usize>> {
        let start = self.next.fetch_add(self.step, Relaxed);
        (start < self.items).then(|| start..self.items.min(start + self.step))
    }
}

/// Calls `worker` on one or more threads, which between them claim each of `0..items` once.
pub(super) fn share(items: usize, work_per_item: usize, worker: &(dyn Fn(Claims<'_>) + Sync)) {
    let work = items.saturating_mul(work_per_item);
    let step = if is_small(work) {
        items
    } else {
        ((work / CLAIMS).clamp(*CLAIM.start(), *CLAIM.end()) / work_per_item).max(1)
    };
    let next = AtomicUsize::new(0);
    let run = || {
        in_default_mode(|| {
            worker(Claims {
                next: &next,
                items,
                step,
            })
        })
    };
    if step >= items {
        return run();
    }
    let useful = items.div_ceil(step).min(work / PER_THREAD);
    if rayon::current_thread_index().is_some() {
        let threads = useful.min(rayon::current_num_threads());
        (0..threads)
            .into_par_iter()
            .with_max_len(1)
            .for_each(|_| run());
    } else if let Some(pool) = own_pool() {
        with_helpers(pool, useful.min(pool.current_num_threads()) - 1, &run);
    } else {
        run();
    }
}

/// Our pool, or `None` if the system refuses threads. A forked child has none of its parent's
/// threads, so it makes a new pool and leaves the old one untouched.
fn own_pool() -> Option<&'static ThreadPool> {
    static POOL: PerProcess<OnceLock<Option<ThreadPool>>> = PerProcess::new();

    // The threads outlive the call.
    keep_loaded::stay_loaded();
    let build = || {
        ThreadPoolBuilder::new()
            .thread_name(|i| format!("ironwarp-{i}"))
            .build()
            .ok()
    };
    POOL.get().get_or_init(build).as_ref()
}

/// Work that pool threads may join while it lasts.
struct Invitation {
    /// Twice the number of helpers at work, plus [`Self::CLOSED`].
    state: AtomicUsize,
    /// Valid until the state is closed with no helper at work.
    run: *const (dyn Fn() + Sync),
    panic: std::sync::Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `run` points to a `Sync` closure, and `state` guards its lifetime.
unsafe impl Send for Invitation {}
// SAFETY: helpers only call the `Sync` closure, and the other fields are atomic or locked.
unsafe impl Sync for Invitation {}

impl Invitation {
    const CLOSED: usize = 1;

    /// Joins the work, after inviting `others` more. Waking a thread takes a system call, so each
    /// helper wakes two and the caller only one.
    fn accept(self: Arc<Self>, others: usize) {
        let join = |state| (state & Self::CLOSED == 0).then_some(state + 2);
        if self.state.fetch_update(Acquire, Relaxed, join).is_err() {
            return;
        }
        for group in [others / 2, others - others / 2]
            .into_iter()
            .filter(|&group| group > 0)
        {
            let invitation = Arc::clone(&self);
            rayon::spawn(move || invitation.accept(group - 1));
        }
        // SAFETY: we are counted in `state`, so the caller is still waiting.
        self.attempt(unsafe { &*self.run });
        self.state.fetch_sub(2, Release);
    }

    fn attempt(&self, run: &dyn Fn()) {
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(run))
            && let Ok(mut slot) = self.panic.lock()
        {
            *slot = Some(payload);
        }
    }
}

/// Runs `run` here and on up to `helpers` threads of `pool`.
///
/// A rayon scope would put the caller to sleep until every helper had woken, even with no work
/// left. This waits only for those that took some, so it is never much slower than one thread.
fn with_helpers(pool: &ThreadPool, helpers: usize, run: &(dyn Fn() + Sync)) {
    let invitation = Arc::new(Invitation {
        state: AtomicUsize::new(0),
        // SAFETY: only the lifetime changes, and we outwait every use.
        run: unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(run) },
        panic: None.into(),
    });
    if helpers > 0 {
        let invitation = Arc::clone(&invitation);
        pool.spawn(move || invitation.accept(helpers - 1));
    }
    invitation.attempt(run);
    invitation.state.fetch_or(Invitation::CLOSED, AcqRel);
    let mut spins = 0u32;
    while invitation.state.load(Acquire) != Invitation::CLOSED {
        spins = spins.saturating_add(1);
        if spins < 256 {
            std::hint::spin_loop()
        } else {
            thread::yield_now()
        }
    }
    if let Some(payload) = invitation
        .panic
        .lock()
        .ok()
        .and_then(|mut slot| slot.take())
    {
        panic::resume_unwind(payload);
    }
}
