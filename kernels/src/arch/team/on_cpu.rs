//! Lanes that work in phases, on the CPU: one thread takes each lane in turn.

/// The most bytes of a lane's state.
pub const STATE_BYTES: usize = 576;

/// Where a team works.
#[derive(Clone, Copy)]
pub struct Seat {
    /// How many lanes it has: a power of two, up to 256.
    pub lanes: u32,
    /// The address of the memory that they share.
    pub board: usize,
    /// Room for their states.
    pub states: *mut u8,
}

/// Lanes with a state each. What one writes in a phase, the others may read in later ones.
pub(crate) struct Team<S> {
    lanes: u32,
    states: *mut S,
}

impl<S: Copy> Team<S> {
    /// # Safety
    /// The seat is the team's own, and its room is aligned to a cache line.
    #[inline(always)]
    pub(crate) unsafe fn new(seat: Seat, first: S) -> Self {
        assert!(size_of::<S>() <= STATE_BYTES);
        let states = seat.states.cast::<S>();
        for lane in 0..seat.lanes as usize {
            // SAFETY: there is room for each lane.
            unsafe { states.add(lane).write(first) };
        }
        Self {
            lanes: seat.lanes,
            states,
        }
    }

    /// A phase.
    #[inline(always)]
    pub(crate) fn each(&mut self, mut work: impl FnMut(u32, &mut S)) {
        for lane in 0..self.lanes {
            // SAFETY: the state was written, and only this call reaches it.
            work(lane, unsafe { &mut *self.states.add(lane as usize) });
        }
    }

    /// A phase in which the lanes share out the numbers below `count`.
    #[inline(always)]
    pub(crate) fn deal(&self, count: u32, work: impl Fn(u32)) {
        for number in 0..count {
            work(number);
        }
    }

    /// A phase that gives every lane the highest of their keys.
    #[inline(always)]
    pub(crate) fn highest(&mut self, key: impl Fn(u32, &S) -> u32) -> u32 {
        let mut highest = 0;
        self.each(
            #[inline(always)]
            |lane, state| highest = highest.max(key(lane, state)),
        );
        highest
    }
}

/// # Safety
/// The value is on a board, and is aligned.
#[inline(always)]
pub(crate) unsafe fn read<V: Copy>(address: usize) -> V {
    // SAFETY: it is there.
    unsafe { *(address as *const V) }
}

/// # Safety
/// As for [`read`], and no other lane uses it in this phase.
#[inline(always)]
pub(crate) unsafe fn write<V: Copy>(address: usize, value: V) {
    // SAFETY: there is room for it.
    unsafe { *(address as *mut V) = value }
}

/// A float of an array if `live`, and otherwise 0.
///
/// # Safety
/// If `live`, it is there.
#[inline(always)]
pub(crate) unsafe fn load<V: crate::scalar::Stored>(live: bool, address: u64) -> V {
    if live {
        // SAFETY: it is there.
        unsafe { *(address as *const V) }
    } else {
        V::from_register(0)
    }
}

/// # Safety
/// As for [`load`], and no other lane uses it in this phase.
#[inline(always)]
pub(crate) unsafe fn store<V: crate::scalar::Stored>(live: bool, address: u64, value: V) {
    if live {
        // SAFETY: there is room for it.
        unsafe { *(address as *mut V) = value }
    }
}

/// Stores an `f32` of 1, as other teams may at the same time.
///
/// # Safety
/// As for [`load`], and none reads it meanwhile.
#[inline(always)]
pub(crate) unsafe fn raise(live: bool, address: u64) {
    use core::sync::atomic::{AtomicU32, Ordering};
    if live {
        // SAFETY: it is there, and all who use it now do so atomically.
        unsafe { AtomicU32::from_ptr(address as *mut u32) }
            .store(1f32.to_bits(), Ordering::Relaxed);
    }
}
