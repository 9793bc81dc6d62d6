//! The kernel that counts the elements of one line by bin.

use super::grid::{ByEdge, Cursor, Grid};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::{self, THREADS};

/// The longest run of a thread: the bytes of the widest load.
pub const RUN: usize = 16;

/// Where the counts go.
#[derive(Clone, Copy)]
pub(super) struct Table {
    /// That of a `u64` for each bin.
    address: u64,
    bins: u32,
    /// Whether a block counts in shared memory first, which spares most atomics on global memory.
    privatized: bool,
}
wired!(Table {
    address,
    bins,
    privatized
});

/// `load` gives the bins of a run. Those past the last are not counted.
///
/// # Safety
/// Every thread of the block makes this call. The table can be written, and if it is privatized,
/// shared memory has a word for each bin.
#[inline(always)]
pub(super) unsafe fn histogram(
    grid: Grid,
    table: Table,
    load: ByEdge<impl Fn(Cursor) -> [u32; RUN], impl Fn(Cursor) -> [u32; RUN]>,
) {
    let thread = grid.thread();
    let add = |bin: u32, count: u32| {
        // SAFETY: it is called only for bins of the table.
        unsafe { gpu::fetch_add(table.address + 8 * u64::from(bin), count.into()) };
    };
    if table.privatized {
        // SAFETY: each bin has a word, which one thread clears before the barrier.
        unsafe {
            for_own_bins(table, |bin| shared::store(bin, 0));
            gpu::barrier();
        }
    }

    let mut turn = 0;
    while turn < grid.turns {
        let bins = load.call(thread, thread.cursor(turn * grid.shape.turn_step()));
        for (nth, &bin) in bins.iter().enumerate() {
            if (nth as u32) < grid.shape.run && bin < table.bins {
                match table.privatized {
                    // SAFETY: the bin has a word, and between the barriers all updates are atomic.
                    true => unsafe { shared::increment(bin) },
                    false => add(bin, 1),
                }
            }
        }
        turn = gpu::opaque(turn + 1);
    }

    if table.privatized {
        // SAFETY: each bin has a word, which nothing writes after the barrier.
        unsafe {
            gpu::barrier();
            for_own_bins(table, |bin| match shared::load(bin) {
                0 => {}
                count => add(bin, count),
            });
        }
    }
}

/// Deals the bins out to the block's threads.
#[inline(always)]
fn for_own_bins(table: Table, visit: impl Fn(u32)) {
    let mut bin = ops::thread();
    while bin < table.bins {
        visit(bin);
        bin = gpu::opaque(bin + THREADS);
    }
}
