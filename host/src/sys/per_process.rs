//! A value that a forked child does not inherit.

use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::{AcqRel, Acquire};
use std::{process, ptr};

/// Made on first use in each process, and never dropped. A child leaves its parent's untouched, as
/// threads that the child lacks may have been using it.
pub(crate) struct PerProcess<T>(AtomicPtr<(u32, T)>);

impl<T: Default + Sync> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self(AtomicPtr::new(ptr::null_mut()))
    }

    pub(crate) fn get(&'static self) -> &'static T {
        let process = process::id();
        loop {
            let seen = self.0.load(Acquire);
            // SAFETY: the pointer is null or that of a box, and what is stored is never freed.
            if let Some((owner, value)) = unsafe { seen.as_ref() }
                && *owner == process
            {
                return value;
            }
            let fresh = Box::into_raw(Box::new((process, T::default())));
            if (self.0.compare_exchange(seen, fresh, AcqRel, Acquire)).is_err() {
                // SAFETY: another thread was first, so this box was never shared.
                drop(unsafe { Box::from_raw(fresh) });
            }
        }
    }
}
