//! Binary searches of one sorted table.
//!
//! A block keeps the first levels of the search tree in shared memory, level after level, so that
//! neighbouring nodes are on different banks.

use core::array::from_fn;

use super::arrays::{Load, Store};
use super::key::{Order, Word};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::{block, deal_out, thread};
use crate::warp;

/// The threads of a block, which may have all the shared memory of a multiprocessor.
pub const THREADS: u32 = 1024;
/// The searches that a thread has in flight.
pub const AT_ONCE: usize = 4;
/// The threads that take the last levels of each other's searches together.
const GROUP: u32 = 8;

/// The table and the queries.
#[derive(Clone, Copy)]
pub(super) struct Search {
    /// At least 1.
    len: u64,
    /// Those of a tree with at least `len - 1` nodes. The last element is compared on its own.
    levels: u32,
    cached_levels: u32,
    queries: u64,
    queries_per_block: u64,
    /// Whether a query goes after its equals.
    is_right: bool,
}
wired!(Search {
    len,
    levels,
    cached_levels,
    queries,
    queries_per_block,
    is_right
});

/// How many of the [`GROUP`] elements from `first` on precede the thread's query. Its neighbours each
/// load one, which the L1 cache serves as one access. All threads of the warp make this call.
#[inline(always)]
fn count_in_groups<W: Word>(first: u64, query: W, precedes: impl Fn(u64, W) -> bool) -> u64 {
    let (group, member) = (thread() % WARP / GROUP * GROUP, thread() % GROUP);
    let votes: [bool; GROUP as usize] = from_fn(
        #[inline(always)]
        |turn| {
            let lane = group as usize + turn;
            precedes(
                warp::shuffle(first, lane) + u64::from(member),
                warp::shuffle(query, lane),
            )
        },
    );
    let mut own = 0;
    for (turn, &vote) in votes.iter().enumerate() {
        let all = warp::ballot(vote);
        own = if member == turn as u32 { all } else { own };
    }
    ((own >> group) % (1 << GROUP)).count_ones().into()
}

/// Stores for each of the block's queries how many elements of the table come before it.
///
/// # Safety
/// Every thread of the block makes this call, and shared memory has `2^cached_levels` words of `W`.
#[inline(always)]
pub(super) unsafe fn search<W: Word>(
    (order, search): (Order<W>, Search),
    (table, queries): (impl Load, impl Load),
    places: impl Store,
) {
    let Search {
        len,
        levels,
        cached_levels,
        ..
    } = search;
    // The last element stands in for those past it.
    let key_at = |index: u64| order.key_of(table.get(index.min(len - 1)));
    let precedes = |key: W, query: W| {
        if search.is_right {
            key <= query
        } else {
            key < query
        }
    };
    let address = |node: u32| shared::address(0) + node * size_of::<W>() as u32;
    // SAFETY: each node has one writer before the barrier.
    unsafe {
        deal_out(
            (1 << cached_levels) - 1,
            THREADS,
            #[inline(always)]
            |number| {
                let (node, level) = (number + 1, (number + 1).ilog2());
                let odd = u64::from(2 * (node - (1 << level)) + 1);
                shared::write(address(node), [key_at((odd << (levels - 1 - level)) - 1)]);
            },
        );
        gpu::barrier();
    }

    let (last_key, start) = (key_at(len), u64::from(block()) * search.queries_per_block);
    let (mut first, end) = (start, search.queries.min(start + search.queries_per_block));
    while first < end {
        let (own, offset) = (first + u64::from(thread()), |nth: usize| {
            nth as u32 * THREADS
        });
        let is_live =
            |nth: usize| thread() + offset(nth) < (end - first).min(offset(AT_ONCE).into()) as u32;
        let sought: [W; AT_ONCE] = from_fn(
            #[inline(always)]
            |nth| order.key_of(queries.at(is_live(nth), own, offset(nth))),
        );
        let (mut nodes, mut level) = ([1u32; AT_ONCE], 0);
        while level < cached_levels {
            nodes = from_fn(
                #[inline(always)]
                |nth| {
                    // SAFETY: the node is on a cached level, which nothing writes any more.
                    let [key] = unsafe { shared::read(address(nodes[nth])) };
                    2 * nodes[nth] + u32::from(precedes(key, sought[nth]))
                },
            );
            level = gpu::opaque(level + 1);
        }
        let mut before =
            nodes.map(|node| u64::from(node - (1 << cached_levels)) << (levels - cached_levels));
        while level + GROUP.ilog2() < levels {
            let step = 1 << (levels - 1 - level);
            let keys: [W; AT_ONCE] = from_fn(
                #[inline(always)]
                |nth| key_at(before[nth] + step - 1),
            );
            before = from_fn(|nth| {
                before[nth]
                    + if precedes(keys[nth], sought[nth]) {
                        step
                    } else {
                        0
                    }
            });
            level = gpu::opaque(level + 1);
        }
        for nth in 0..AT_ONCE {
            if level < levels {
                before[nth] += count_in_groups(
                    before[nth],
                    sought[nth],
                    #[inline(always)]
                    |index, query| precedes(key_at(index), query),
                );
            }
            let place = if precedes(last_key, sought[nth]) {
                len
            } else {
                before[nth].min(len)
            };
            places.put(is_live(nth), own, offset(nth), place);
        }
        first += u64::from(offset(AT_ONCE));
    }
}
