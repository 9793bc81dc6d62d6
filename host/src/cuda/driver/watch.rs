//! One thread that wakes the tasks whose events are done. It exists only while there are some.
//!
//! It polls. The driver's host callbacks would stall their stream, are never called after a fault,
//! and may not call the driver, which a waker is free to do.

use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::task::Waker;
use std::thread;
use std::time::{Duration, Instant};

use super::event::Event;
use crate::error::{Result, fail};

/// Between these, the pause is a sixteenth of the shortest wait so far.
const PAUSE: [Duration; 2] = [Duration::from_micros(10), Duration::from_millis(1)];
/// The thread ends after this long with nothing to watch.
const LINGER: Duration = Duration::from_millis(100);

struct Waiter {
    /// Weak, so that a future that is dropped is no longer watched.
    event: Weak<Event>,
    waker: Waker,
    since: Instant,
}

struct Inbox {
    arrived: Vec<Waiter>,
    is_watched: bool,
}

static INBOX: Mutex<Inbox> = Mutex::new(Inbox {
    arrived: Vec::new(),
    is_watched: false,
});
static ARRIVAL: Condvar = Condvar::new();

fn inbox() -> MutexGuard<'static, Inbox> {
    INBOX.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Wakes `waker` once `event` is done or has failed.
pub(crate) fn wake_at(event: &Arc<Event>, waker: &Waker) -> Result<()> {
    let waiter = Waiter {
        event: Arc::downgrade(event),
        waker: waker.clone(),
        since: Instant::now(),
    };
    let mut inbox = inbox();
    if !inbox.is_watched {
        let builder = thread::Builder::new().name("ironwarp-events".into());
        if let Err(error) = builder.spawn(watch) {
            fail!(OutOfMemory, "no thread could be started to wait: {error}");
        }
        inbox.is_watched = true;
    }
    inbox.arrived.push(waiter);
    ARRIVAL.notify_one();
    Ok(())
}

fn watch() {
    let mut waiters = Vec::<Waiter>::new();
    loop {
        let pauses = waiters.iter().map(|waiter| waiter.since.elapsed() / 16);
        let pause = (pauses.min()).map_or(LINGER, |pause| pause.clamp(PAUSE[0], PAUSE[1]));
        let waited = ARRIVAL.wait_timeout_while(inbox(), pause, |inbox| inbox.arrived.is_empty());
        let (mut inbox, _) = waited.unwrap_or_else(PoisonError::into_inner);
        let arrived = std::mem::take(&mut inbox.arrived);
        if arrived.is_empty() && waiters.is_empty() {
            inbox.is_watched = false;
            return;
        }
        drop(inbox);
        for new in arrived {
            let is_same =
                |old: &Waiter| old.event.ptr_eq(&new.event) && old.waker.will_wake(&new.waker);
            if !waiters.iter().any(is_same) {
                waiters.push(new);
            }
        }
        let is_over =
            |waiter: &mut Waiter| waiter.event.upgrade().is_none_or(|end| end.has_ended());
        for waiter in waiters.extract_if(.., is_over) {
            // One executor's panic must not strand the tasks of the others.
            let _ = panic::catch_unwind(AssertUnwindSafe(|| waiter.waker.wake()));
        }
    }
}
