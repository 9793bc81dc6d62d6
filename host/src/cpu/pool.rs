//! Shares work among threads: those of the caller's rayon pool if it is in one, or else our own.
//!
//! The caller never waits in rayon, as it would in `join` or a parallel iterator. A thread that waits
//! there runs the pool's other jobs, and one of those may need a lock that the caller holds.

use std::any::Any;
use std::ops::{Range, RangeInclusive};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::thread;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::strays;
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

/// Whether [`share`] gives this much work to no other thread.
pub(super) fn runs_alone(work: usize) -> bool {
    threads_for(work) == 1
}

/// The most threads among which [`share`] divides this much work.
pub(super) fn threads_for(work: usize) -> usize {
    if is_small(work) {
        return 1;
    }
    let threads = match rayon::current_thread_index() {
        Some(_) => rayon::current_num_threads(),
        None => own_pool().map_or(1, ThreadPool::current_num_threads),
    };
    threads.min(work / PER_THREAD)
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
    // Our jobs and threads outlive the call.
    keep_loaded::stay_loaded();
    if rayon::current_thread_index().is_some() {
        let threads = useful.min(rayon::current_num_threads());
        with_helpers(threads, &run, Invitation::send_to_callers_pool);
    } else if let Some(pool) = own_pool() {
        let threads = useful.min(pool.current_num_threads());
        with_helpers(threads, &run, |invitation| {
            pool.spawn(move || invitation.accept_first());
        });
    } else {
        run();
    }
}

/// Our pool, or `None` if the system refuses threads. A forked child has none of its parent's
/// threads, so it makes a new pool and leaves the old one untouched.
fn own_pool() -> Option<&'static ThreadPool> {
    static POOL: PerProcess<OnceLock<Option<ThreadPool>>> = PerProcess::new();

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
    /// The most helpers that are wanted.
    helpers: usize,
    /// Valid until the state is closed with no helper at work.
    run: *const (dyn Fn() + Sync),
    panic: Mutex<Option<Box<dyn Any + Send>>>,
}

// SAFETY: `run` points to a `Sync` closure, and `state` guards its lifetime.
unsafe impl Send for Invitation {}
// SAFETY: helpers only call the `Sync` closure, and the other fields are atomic or locked.
unsafe impl Sync for Invitation {}

impl Invitation {
    const CLOSED: usize = 1;

    /// Queues a job for it, from a thread of a rayon pool.
    ///
    /// While the pool is busy such jobs would pile up, one for each call. So a thread has one at a
    /// time, which takes the thread's latest invitation.
    fn send_to_callers_pool(self: Arc<Self>) {
        thread_local! {
            static UNANSWERED: Arc<Mutex<Option<Arc<Invitation>>>> = Arc::default();
        }
        let _ = UNANSWERED.try_with(|unanswered| {
            let mut latest = unanswered.lock().unwrap_or_else(PoisonError::into_inner);
            // An open one is that of an enclosing call, which has more work to share.
            if (latest.as_ref()).is_some_and(|outer| outer.state.load(Relaxed) & Self::CLOSED == 0)
            {
                return;
            }
            if latest.replace(self).is_none() {
                let unanswered = Arc::clone(unanswered);
                drop(latest);
                rayon::spawn(move || {
                    let latest = unanswered.lock().ok().and_then(|mut latest| latest.take());
                    latest.into_iter().for_each(Self::accept_first);
                });
            }
        });
    }

    fn accept_first(self: Arc<Self>) {
        let others = self.helpers - 1;
        self.accept(others);
    }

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
        if let Err(payload) = panic::catch_unwind(AssertUnwindSafe(run)) {
            // Or it would fail this thread's next pass.
            strays::take();
            if let Ok(mut slot) = self.panic.lock() {
                *slot = Some(payload);
            }
        }
    }
}

/// Runs `run` on up to `threads` threads: this one, and those of the pool that `invite` reaches.
///
/// A rayon scope would put the caller to sleep until every helper had woken, even with no work
/// left. This waits only for those that took some, so it is never much slower than one thread.
fn with_helpers(threads: usize, run: &(dyn Fn() + Sync), invite: impl FnOnce(Arc<Invitation>)) {
    if threads <= 1 {
        return run();
    }
    let stray = Mutex::new(None);
    let run: &(dyn Fn() + Sync) = &|| {
        run();
        if let Some(own) = strays::take()
            && let Ok(mut first) = stray.lock()
        {
            *first = strays::earlier(*first, Some(own));
        }
    };
    let invitation = Arc::new(Invitation {
        state: AtomicUsize::new(0),
        helpers: threads - 1,
        // SAFETY: only the lifetime changes, and we outwait every use.
        run: unsafe { std::mem::transmute::<&(dyn Fn() + Sync), &'static (dyn Fn() + Sync)>(run) },
        panic: None.into(),
    });
    invite(Arc::clone(&invitation));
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
    strays::note(stray.lock().map_or(None, |first| *first));
    if let Some(payload) = invitation
        .panic
        .lock()
        .ok()
        .and_then(|mut slot| slot.take())
    {
        panic::resume_unwind(payload);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Barrier;

    use super::*;

    fn pool_of(threads: usize) -> ThreadPool {
        let builder = ThreadPoolBuilder::new().num_threads(threads);
        builder.build().unwrap()
    }

    #[test]
    fn each_thread_of_the_callers_pool_helps_and_no_other() {
        for threads in [1, 2, 5] {
            let (pool, all, seen) = (pool_of(threads), Barrier::new(threads), Mutex::new(vec![]));
            pool.install(|| {
                share(64, SHARED_FROM, &|_| {
                    // A nested call must not take the place of this one's invitation.
                    share(64, SHARED_FROM, &|_| {});
                    all.wait();
                    seen.lock().unwrap().push(pool.current_thread_index());
                });
            });
            let mut seen = seen.into_inner().unwrap();
            seen.sort_unstable();
            assert_eq!(seen, (0..threads).map(Some).collect::<Vec<_>>());
        }
    }

    #[test]
    fn calls_in_a_busy_pool_leave_one_job_behind() {
        let turn = Barrier::new(2);
        let left = pool_of(2).broadcast(|thread| {
            let mut left = 0;
            turn.wait();
            if thread.index() == 0 {
                (0..100).for_each(|_| share(64, SHARED_FROM, &|_| {}));
                while rayon::yield_local() == Some(rayon::Yield::Executed) {
                    left += 1;
                }
            }
            turn.wait();
            left
        });
        assert_eq!(left, [1, 0]);
    }
}
