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

    /// A phase of one lane, which exists.
    #[inline(always)]
    pub(crate) fn only(&mut self, lane: u32, work: impl FnOnce(&mut S)) {
        // SAFETY: the state was written, and only this call reaches it.
        work(unsafe { &mut *self.states.add((lane & (self.lanes - 1)) as usize) });
    }

    /// Work of the lanes after `lane`, which is part of the next phase.
    #[inline(always)]
    pub(crate) fn after(&mut self, lane: u32, work: impl Fn(&mut S)) {
        for later in lane + 1..self.lanes {
            self.only(later, &work);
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

/// Four neighbouring floats of an array if `live`, and otherwise zeros.
///
/// # Safety
/// If `live`, they are there, and start at a multiple of 16 bytes.
#[inline(always)]
pub(crate) unsafe fn load_four<V: crate::scalar::Stored>(live: bool, address: u64) -> [V; 4] {
    if live {
        // SAFETY: they are there.
        unsafe { *(address as *const [V; 4]) }
    } else {
        [V::from_register(0); 4]
    }
}

/// # Safety
/// As for [`load_four`], and no other lane uses them in this phase.
#[inline(always)]
pub(crate) unsafe fn store_four<V: crate::scalar::Stored>(
    live: bool,
    address: u64,
    values: [V; 4],
) {
    if live {
        // SAFETY: there is room for them.
        unsafe { *(address as *mut [V; 4]) = values }
    }
}

/// The room of a team's states, as `len` copies of `value`.
///
/// # Safety
/// As for [`Team::new`], and the seat has no team meanwhile.
#[inline(always)]
pub(crate) unsafe fn room<'a, V: Copy>(seat: Seat, len: usize, value: V) -> &'a mut [V] {
    assert!(len * size_of::<V>() <= seat.lanes as usize * STATE_BYTES);
    // SAFETY: they fit, and are written before they are lent out.
    unsafe {
        (0..len).for_each(|nth| seat.states.cast::<V>().add(nth).write(value));
        core::slice::from_raw_parts_mut(seat.states.cast(), len)
    }
}
