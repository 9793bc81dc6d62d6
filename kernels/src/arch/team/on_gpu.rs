//! Lanes that work in phases, on the GPU: each is a thread. A team is a block, a warp, or a part of one.
//!
//! The items are those of `on_cpu.rs`, which has their contracts.

#![allow(dead_code, reason = "only the entry points use them")]

use core::mem::MaybeUninit;

use super::gpu::{self, shared};
use crate::ops::axis::WARP;
use crate::ops::{repeat, thread};
use crate::scalar::Stored;
use crate::warp;

/// Where a team works.
#[derive(Clone, Copy)]
pub struct Seat {
    pub(crate) lanes: u32,
    pub(crate) board: usize,
}

/// The teams of one warp go through the same phases.
pub(crate) struct Team<S> {
    lanes: u32,
    state: S,
}

impl<S: Copy> Team<S> {
    #[inline(always)]
    pub(crate) unsafe fn new(seat: Seat, state: S) -> Self {
        Self {
            lanes: seat.lanes,
            state,
        }
    }

    #[inline(always)]
    fn lane(&self) -> u32 {
        thread() & (self.lanes - 1)
    }

    #[inline(always)]
    fn end_phase(&self) {
        match self.lanes > WARP {
            // SAFETY: the team is the block, and all of it ends each phase.
            true => unsafe { gpu::barrier() },
            false => warp::sync_warp(),
        }
    }

    #[inline(always)]
    pub(crate) fn each(&mut self, mut work: impl FnMut(u32, &mut S)) {
        work(self.lane(), &mut self.state);
        self.end_phase();
    }

    #[inline(always)]
    pub(crate) fn only(&mut self, lane: u32, work: impl FnOnce(&mut S)) {
        if self.lane() == lane {
            work(&mut self.state);
        }
        self.end_phase();
    }

    #[inline(always)]
    pub(crate) fn after(&mut self, lane: u32, work: impl Fn(&mut S)) {
        if self.lane() > lane {
            work(&mut self.state);
        }
    }

    #[inline(always)]
    pub(crate) fn deal(&self, count: u32, work: impl Fn(u32)) {
        let mut number = self.lane();
        while number < count {
            work(number);
            number = gpu::opaque(number + self.lanes);
        }
        self.end_phase();
    }

    /// The warps of a block meet in its first cache line, which is no board's.
    #[inline(always)]
    pub(crate) fn highest(&mut self, key: impl Fn(u32, &S) -> u32) -> u32 {
        let mut highest = key(self.lane(), &self.state);
        repeat::<5>(
            #[inline(always)]
            |bit| {
                if 1 << bit < self.lanes {
                    highest = highest.max(warp::shuffle_xor(highest, 1 << bit));
                }
            },
        );
        if self.lanes > WARP {
            // SAFETY: each warp writes its own word, and barriers lie between that and the reads.
            unsafe {
                if thread().is_multiple_of(WARP) {
                    shared::write(shared::address(thread() / WARP), [highest]);
                }
                gpu::barrier();
                repeat::<8>(
                    #[inline(always)]
                    |nth| {
                        let word = nth as u32 & (self.lanes / WARP - 1);
                        highest = highest.max(shared::read::<u32, 1>(shared::address(word))[0]);
                    },
                );
                gpu::barrier();
            }
        }
        highest
    }
}

#[inline(always)]
pub(crate) unsafe fn read<V: Copy>(address: usize) -> V {
    let mut value = MaybeUninit::<V>::uninit();
    let words = value.as_mut_ptr().cast::<u32>();
    // SAFETY: the pieces fill the value, which has 4 or 8 bytes, or a multiple of 16.
    unsafe {
        match size_of::<V>() {
            4 => words.cast::<[u32; 1]>().write(shared::read(address as u32)),
            8 => words.cast::<[u32; 2]>().write(shared::read(address as u32)),
            size => repeat::<32>(
                #[inline(always)]
                |nth| {
                    if 16 * nth < size {
                        (words.cast::<[u32; 4]>().add(nth))
                            .write(shared::read(address as u32 + 16 * nth as u32));
                    }
                },
            ),
        }
        value.assume_init()
    }
}

#[inline(always)]
pub(crate) unsafe fn write<V: Copy>(address: usize, value: V) {
    let words = (&raw const value).cast::<u32>();
    // SAFETY: the pieces are those of the value, and the board has room for them.
    unsafe {
        match size_of::<V>() {
            4 => shared::write(address as u32, words.cast::<[u32; 1]>().read()),
            8 => shared::write(address as u32, words.cast::<[u32; 2]>().read()),
            size => repeat::<32>(
                #[inline(always)]
                |nth| {
                    if 16 * nth < size {
                        shared::write(
                            address as u32 + 16 * nth as u32,
                            words.cast::<[u32; 4]>().add(nth).read(),
                        );
                    }
                },
            ),
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn load<V: Stored>(live: bool, address: u64) -> V {
    // SAFETY: if `live`, the float is there.
    let [low, high, ..] = unsafe {
        if size_of::<V>() == 4 {
            gpu::load::<4>(live, address)
        } else {
            gpu::load::<8>(live, address)
        }
    };
    V::from_register(u64::from(high) << 32 | u64::from(low))
}

#[inline(always)]
pub(crate) unsafe fn store<V: Stored>(live: bool, address: u64, value: V) {
    let words = [
        value.to_register() as u32,
        (value.to_register() >> 32) as u32,
        0,
        0,
    ];
    // SAFETY: if `live`, there is room for the float.
    unsafe {
        if size_of::<V>() == 4 {
            gpu::store::<4>(live, address, words)
        } else {
            gpu::store::<8>(live, address, words)
        }
    }
}

#[inline(always)]
pub(crate) unsafe fn load_four<V: Stored>(live: bool, address: u64) -> [V; 4] {
    // SAFETY: if `live`, the floats are there. They are the first 16 bytes of the two loads, or all.
    unsafe {
        let mut words = [gpu::load::<16>(live, address); 2];
        if size_of::<V>() == 8 {
            words[1] = gpu::load::<16>(live, address + 16);
        }
        core::mem::transmute_copy(&words)
    }
}

#[inline(always)]
pub(crate) unsafe fn store_four<V: Stored>(live: bool, address: u64, values: [V; 4]) {
    let words = values.as_ptr().cast::<[u32; 4]>();
    // SAFETY: the pieces are those of the floats, and if `live`, there is room for them.
    unsafe {
        gpu::store::<16>(live, address, words.read());
        if size_of::<V>() == 8 {
            gpu::store::<16>(live, address + 16, words.add(1).read());
        }
    }
}
