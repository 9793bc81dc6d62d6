//! The steps by which the threads that hold a row fold it. The host joins them, between the steps of
//! a formula.
//!
//! All the threads of a row, which may be a cluster of blocks, take one turn before the next. So the
//! tree goes up through a warp's lanes, the warps, the blocks, and last the turns. Every reducer here
//! commutes.

use core::array::from_fn;

use super::grid::WARP;
use super::partial::{Partial, Tree};
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
use crate::arch::cluster;
use crate::arch::gpu::{self, shared};
use crate::ops::{THREADS, thread};
use crate::warp;

/// The most blocks of a cluster that every GPU with clusters can run.
pub const CLUSTER: usize = 8;

#[inline(always)]
fn of_other_lane<P: Partial>(bit: u32, own: P) -> P {
    own.map_words(true, &mut |word| warp::shuffle_xor(word, 1 << bit))
}

/// Joins the lanes whose numbers differ only in the bits from `first` up to `end`.
#[inline(always)]
pub(super) fn join_lanes<P: Partial>(first: u32, end: u32, mut own: P) -> P {
    for bit in 0..WARP.ilog2() {
        if (first..end).contains(&bit) {
            own = own.join(of_other_lane(bit, own));
        }
    }
    own
}

/// Joins the lanes whose numbers differ in `bit`, for two turns at the price of one. From then on,
/// that bit says which of the turns a lane has.
#[inline(always)]
pub(super) fn join_lanes_of_two<P: Partial>(bit: u32, even: P, odd: P) -> P {
    let (kept, sent) = match thread() >> bit & 1 {
        0 => (even, odd),
        _ => (odd, even),
    };
    kept.join(of_other_lane(bit, sent))
}

/// The tree over `count` states, of which `read` gives each word.
#[inline(always)]
fn join_eight<P: Partial>(identity: P, count: u32, read: impl Fn(u32, u32) -> u32) -> P {
    let states: [P; 8] = from_fn(|nth| {
        let mut words = 0..;
        match nth as u32 {
            nth if nth < count => {
                identity.map_words(true, &mut |_| read(nth, words.next().unwrap_or(0)))
            }
            _ => identity,
        }
    });
    Tree::over(states).total()
}

const _: () = assert!(THREADS / WARP == 8 && CLUSTER == 8);

/// Joins each lane over the warps of a row, which has `2^along_bits` threads in the block.
///
/// # Safety
/// Every thread of the block makes this call. For each word of a state, [`THREADS`] words from `slot`
/// on are this call's alone.
#[inline(always)]
pub(super) unsafe fn join_warps<P: Partial>(along_bits: u32, slot: u32, own: P) -> P {
    let threads = 1 << along_bits;
    if threads <= WARP {
        return own;
    }
    let (mut index, first) = (slot + thread(), slot + (thread() & !(threads - WARP)));
    // SAFETY: each thread writes words of its own before the barrier, which all take or none.
    unsafe {
        own.map_words(true, &mut |word| {
            shared::store(index, word);
            index += THREADS;
            word
        });
        gpu::barrier();
        join_eight(own.identity(), threads / WARP, |warp, word| {
            shared::load(first + warp * WARP + word * THREADS)
        })
    }
}

/// Sets up a cluster for `joins` calls of [`join_blocks`].
///
/// # Safety
/// Every thread of the cluster makes this call once. The first `2 * joins` words of shared memory are
/// for those calls.
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
#[inline(always)]
pub(super) unsafe fn open_cluster(joins: u32) {
    // SAFETY: each counter has one thread.
    unsafe { cluster::open(thread() < joins, 2 * thread()) }
}

/// Joins each lane over the `blocks` of a cluster. All warps of a block have the same states.
///
/// # Safety
/// As for [`join_warps`], for every thread of the cluster. It is the `nth` such call since
/// [`open_cluster`].
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
#[inline(always)]
pub(super) unsafe fn join_blocks<P: Partial>(blocks: u32, nth: u32, slot: u32, own: P) -> P {
    let (warp, first) = (thread() / WARP, slot + thread() % WARP);
    let (index, mut words) = (first + (crate::ops::block() & (blocks - 1)) * WARP, 0);
    // SAFETY: each block gets the words of each block once, from the warp that has its number, and
    // waits for them all.
    unsafe {
        if nth == 0 {
            cluster::wait_until_open();
        }
        own.map_words(true, &mut |word| {
            if warp < blocks {
                cluster::send(warp, 2 * nth, index + words * THREADS, word);
            }
            words += 1;
            word
        });
        cluster::receive(thread() == 0, 2 * nth, 4 * words * blocks * WARP);
        join_eight(own.identity(), blocks, |block, word| {
            shared::load(first + block * WARP + word * THREADS)
        })
    }
}
