//! The index arithmetic of separable filters, and their rows in shared memory.

use crate::arch::gpu::{self, shared};
use crate::arch::ports::template;
use crate::ops::separable::{self, Extension, SeparableGrid};
use crate::ops::{Divisor, block, thread};

template!(
    "locate_in_filter",
    |across: Divisor, origin: i64, halo: [u32; 2], rows: u32| {
        SeparableGrid {
            across,
            origin,
            halo,
            rows,
        }
        .locate(block(), thread())
    }
);
template!("extend", |extension: u32,
                     sample: i64,
                     channels: u32,
                     len: u64,
                     period: Divisor| {
    Extension::from_number(extension).locate_sample(sample, channels, len, period)
});
template!("all_inside", |first: i64,
                         count: u32,
                         len: u64,
                         also: bool| {
    separable::all_inside(first, count, len, also)
});

// Each thread has `stride` words, and these take four at `start` from its own.
template!("share_four", |start: u32, stride: u32, words: [u32; 4]| {
    // SAFETY: the host reserves the words, and puts a barrier before they are read.
    unsafe { shared::write(shared::address(start + stride * thread()), words) }
});
template!("shared_four", |start: u32, stride: u32| {
    // SAFETY: the host reserves the words, and puts a barrier after they are written.
    unsafe { shared::read::<u32, 4>(shared::address(start + stride * thread())) }
});
template!("barrier", || {
    // SAFETY: the host joins it outside any branch, so every thread of the block comes here.
    unsafe { gpu::barrier() }
});
