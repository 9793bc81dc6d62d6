//! A radix sort of long rows, which reads and writes each key once for each of its bytes.
//!
//! One launch counts the digits of all passes. In a pass, a block ranks a tile in shared memory, and
//! learns where its digits go from the counts that earlier tiles post (Adinets and Merrill, 2022).

use core::array::from_fn;
use core::hint::select_unpredictable;

use super::arrays::{Chunks, Load, SUM_WORDS, SUMMING, Store, divided, sum_before};
use super::key::{Order, Word};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::axis::look_back::ticket;
use crate::ops::{block, deal_out, thread};
use crate::scalar::Stored;
use crate::warp;

/// The values of a digit. A thread looks after each.
pub const DIGITS: u32 = SUMMING;
/// The threads of a block that counts.
pub const COUNTING_THREADS: u32 = 512;
/// The earlier tiles whose counts a thread loads at once.
const LOOK_AHEAD: usize = 4;
/// A posted count has its pass and its kind from this bit on, so all passes can share one table.
const TAG_SHIFT: u32 = 56;
/// The bits that hold any count within a tile.
const TILE_BITS: u32 = 16;

// The words of a pass's shared memory. The warps' counters follow, and then the tile.
const SUMS: u32 = 0;
const TICKET: u32 = SUMS + SUM_WORDS;
const STARTS: u32 = TICKET + 2;
const COUNTERS: u32 = STARTS + 2 * DIGITS;

/// The keys of a thread, by the bytes of one with its payload.
pub const fn keys_per_thread(item_bytes: usize) -> usize {
    match item_bytes {
        ..=4 => 18,
        5..=8 => 16,
        9..=12 => 11,
        _ => 8,
    }
}

/// The bytes of a pass's shared memory.
pub const fn shared_bytes(threads: usize, item_bytes: usize) -> usize {
    let counters = threads / WARP as usize * DIGITS as usize;
    4 * (COUNTERS as usize + counters) + threads * keys_per_thread(item_bytes) * item_bytes
}

#[inline(always)]
fn digit<W: Word>(key: W, pass: u32) -> u32 {
    match size_of::<W>() {
        4 => gpu::byte_of(key.into() as u32, pass),
        _ => (key >> (8 * pass)).into() as u32 % DIGITS,
    }
}

/// Adds the block's chunk to `counts`, which has a `u64` for each row, pass and digit. Lanes spread
/// over `copies` of each counter, a power of two, so that fewer share a bank.
///
/// # Safety
/// Every thread of the block makes this call. `counts` can be written, and shared memory has a word
/// for each pass, digit and copy.
#[inline(always)]
pub(super) unsafe fn count<W: Word>(
    (order, chunks): (Order<W>, Chunks),
    (passes, copies, counts): (u32, u32, u64),
    keys: impl Load,
) {
    let (chunk @ (row, _), own_copy) = (chunks.nth(block()), thread() & (copies - 1));
    // SAFETY: each counter has a word, which one thread clears before the first barrier. Between
    // the barriers all updates are atomic, and nothing writes after the second.
    unsafe {
        let clear = |word| shared::store(word, 0);
        deal_out(passes * DIGITS * copies, COUNTING_THREADS, clear);
        gpu::barrier();
        chunks.for_each(
            chunk,
            COUNTING_THREADS,
            &keys,
            #[inline(always)]
            |_, bits| {
                let key = order.key_of(bits);
                for pass in 0..size_of::<W>() as u32 {
                    if pass < passes {
                        let counter = pass * DIGITS + digit(key, pass);
                        shared::increment_at(shared::address(counter * copies + own_copy));
                    }
                }
            },
        );
        gpu::barrier();
        deal_out(passes * DIGITS, COUNTING_THREADS, |counter| {
            let copy = |nth| shared::load(counter * copies + (nth ^ own_copy));
            let count: u32 = (0..copies).map(copy).sum();
            if count > 0 {
                let entry = row * u64::from(passes * DIGITS) + u64::from(counter);
                gpu::fetch_add(counts + 8 * entry, count.into());
            }
        });
    }
}

/// One pass over all rows.
#[derive(Clone, Copy)]
pub(super) struct Pass {
    number: u32,
    threads: u32,
    len: u64,
    /// Those of a row.
    tiles: u32,
    /// How many of a row's first elements are stored.
    keep: u64,
    /// Whether that is less than all.
    is_cut: bool,
    /// The first pass loads elements and the last stores them. Between those they are codes.
    is_first: bool,
    is_last: bool,
    /// Whether a key's position in its row is its payload.
    numbers: bool,
    /// Whether between passes that is the high half of the key's element. One store then takes both.
    is_joined: bool,
}
wired!(Pass {
    number,
    threads,
    len,
    tiles,
    keep,
    is_cut,
    is_first,
    is_last,
    numbers,
    is_joined
});

/// What the blocks of all passes share. It starts as zeros.
#[derive(Clone, Copy)]
pub(super) struct Tables {
    /// A `u64` for each pass.
    tickets: u64,
    /// A `u64` for each tile and digit.
    posts: u64,
}
wired!(Tables { tickets, posts });

/// The thread's digit in the table of posts, during one pass.
#[derive(Clone, Copy)]
struct Posts {
    first: u64,
    /// That of a tile's own count. The next marks the end of its keys in the sorted row.
    own_tag: u64,
}

impl Posts {
    #[inline(always)]
    fn address(self, tile: u32) -> u64 {
        self.first + u64::from(tile) * u64::from(8 * DIGITS)
    }

    /// # Safety
    /// The tile exists, and is the block's own.
    #[inline(always)]
    unsafe fn post(self, tile: u32, is_end: bool, count: u64) {
        let tag = self.own_tag + u64::from(is_end);
        // SAFETY: the entry exists.
        unsafe { gpu::store_relaxed(self.address(tile), tag << TAG_SHIFT | count) }
    }

    /// Where the keys of the tiles before `tile` end.
    ///
    /// # Safety
    /// Those have started, and the first of the row, which is one of them, posts an end.
    #[inline(always)]
    unsafe fn end_before(self, mut tile: u32) -> u64 {
        let (mut sum, least) = (0, self.own_tag << TAG_SHIFT);
        loop {
            let address = |nth: usize| self.address(tile.saturating_sub(1 + nth as u32));
            // SAFETY: the entries exist.
            let posts: [u64; LOOK_AHEAD] =
                from_fn(|nth| unsafe { gpu::load_relaxed(address(nth)) });
            for (nth, &first_seen) in posts.iter().enumerate() {
                let mut post = first_seen;
                if post < least {
                    // SAFETY: the entry exists, and its tile will post it.
                    post = unsafe { gpu::wait_for_at_least(address(nth), least) };
                }
                sum += post % (1 << TAG_SHIFT);
                if post >> TAG_SHIFT > self.own_tag {
                    return sum;
                }
            }
            tile = gpu::opaque(tile - LOOK_AHEAD as u32);
        }
    }
}

/// A bit for each lane of the warp that has the same digit. `match.any` takes longer the more
/// digits differ.
#[inline(always)]
fn lanes_with(digit: u32) -> u32 {
    (0..DIGITS.ilog2() / 2).fold(u32::MAX, |lanes, pair| {
        gpu::lanes_alike(lanes, [1, 2].map(|bit| digit & bit << (2 * pair)))
    })
}

/// Moves a tile's keys and payloads to their places by one digit. `counts` is what [`count`] gave
/// for this pass, with a stride of `passes * DIGITS`.
///
/// # Safety
/// Every thread of the block makes this call, and it has [`shared_bytes`]. The tables can be written.
#[inline(always)]
pub(super) unsafe fn pass<W: Word, P: Stored, const KEYS: usize>(
    (order, pass, tables, passes): (Order<W>, Pass, Tables, u32),
    (keys, payloads, counts): (impl Load, impl Load, impl Load),
    (sorted_keys, sorted_payloads): (impl Store, impl Store),
) {
    const MOST_WARPS: u32 = 16;
    let (own_warp, lane, warps) = (thread() / WARP, thread() % WARP, pass.threads / WARP);
    let (tile_len, has_payload) = (pass.threads * KEYS as u32, size_of::<P>() > 0);
    let counter = |warp: u32, digit: u32| COUNTERS + warp * DIGITS + digit;
    let key_at = |place: u32| shared::address(counter(warps, 0)) + place * size_of::<W>() as u32;
    let payload_at = |place: u32| key_at(tile_len) + place * size_of::<P>() as u32;
    let digit_of = |code: W| match pass.is_first {
        true => digit(order.key(code), 0),
        false => digit(order.rough_key(code), pass.number),
    };
    let posts = Posts {
        first: tables.posts + 8 * u64::from(thread()),
        own_tag: 2 * u64::from(pass.number) + 1,
    };

    // SAFETY: barriers separate the phases. A warp alone uses its counters while it counts and ranks,
    // and a thread alone its digit's in between. Ranks are distinct places in the tile. Tickets
    // start the tiles in order, so a tile waits only for those that run.
    unsafe {
        for nth in 0..DIGITS / WARP {
            shared::store(counter(own_warp, nth * WARP + lane), 0);
        }
        let tile = ticket(tables.tickets + 8 * u64::from(pass.number), TICKET);
        let (row, in_row) = divided(tile, pass.tiles);
        let (row, start) = (u64::from(row), u64::from(in_row) * u64::from(tile_len));
        let (valid, opens_row) = ((pass.len - start).min(tile_len.into()) as u32, start == 0);

        // A warp takes neighbours, so ranks rise with the warp, then the turn, then the lane.
        let own = own_warp * WARP * KEYS as u32 + lane;
        let (position, offset) = (start + u64::from(own), |nth: usize| nth as u32 * WARP);
        let is_live = |nth: usize| (offset(nth) as i32) < valid as i32 - own as i32;
        let items: [(W, P); KEYS] = from_fn(
            #[inline(always)]
            |nth| {
                let (live, first) = (is_live(nth), row * pass.len + position);
                let bits = keys.at(live, first, offset(nth));
                let code = if pass.is_first {
                    order.code(bits)
                } else {
                    W::from_register(bits)
                };
                let payload = match has_payload.then(
                    #[inline(always)]
                    || payloads.at(live, first, offset(nth)),
                ) {
                    _ if pass.numbers && pass.is_first => position + u64::from(offset(nth)),
                    Some(loaded) if !pass.is_joined => loaded,
                    _ => bits >> 32,
                };
                (
                    select_unpredictable(live, code, order.last_code()),
                    P::from_register(payload),
                )
            },
        );
        for &(code, _) in &items {
            shared::increment_at(shared::address(counter(own_warp, digit_of(code))));
        }
        gpu::barrier();

        // Padding counts too, but it comes last in its row.
        let (has_digit, mut count) = (thread() < DIGITS, 0);
        if has_digit {
            for warp in 0..MOST_WARPS {
                count += if warp < warps {
                    shared::load(counter(warp, thread()))
                } else {
                    0
                };
            }
            if !opens_row {
                posts.post(tile, false, count.into());
            }
        }
        let first_count = (row * u64::from(passes) + u64::from(pass.number)) * u64::from(DIGITS);
        let in_row = counts.at(has_digit & opens_row, first_count, thread());
        let sums = sum_before(in_row << TILE_BITS | u64::from(count), SUMS);
        let (mut before, first_place) = (sums >> TILE_BITS, sums as u32 % (1 << TILE_BITS));
        if has_digit {
            if opens_row {
                posts.post(tile, true, before + u64::from(count));
            }
            let mut place = first_place;
            for warp in 0..MOST_WARPS {
                if warp < warps {
                    let of_warp = shared::load(counter(warp, thread()));
                    shared::store(counter(warp, thread()), place);
                    place += of_warp;
                }
            }
        }
        gpu::barrier();

        for &(code, payload) in &items {
            let digit = digit_of(code);
            let (equals, next) = (lanes_with(digit), counter(own_warp, digit));
            let place = shared::load(next) + (equals & ((1 << lane) - 1)).count_ones();
            warp::sync_warp();
            if equals >> lane == 1 {
                shared::store(next, place + 1);
            }
            warp::sync_warp();
            shared::write(key_at(place), [code]);
            if has_payload {
                shared::write(payload_at(place), [payload]);
            }
        }
        if has_digit {
            if !opens_row {
                before = posts.end_before(tile);
                posts.post(tile, true, before + u64::from(count));
            }
            let shift = (row * pass.keep + before).wrapping_sub(first_place.into());
            shared::write(shared::address(STARTS + 2 * thread()), [shift]);
        }
        gpu::barrier();

        for nth in 0..KEYS as u32 {
            let place = nth * pass.threads + thread();
            let [code]: [W; 1] = shared::read(key_at(place));
            let [shift]: [u64; 1] = shared::read(shared::address(STARTS + 2 * digit_of(code)));
            let is_kept = shift.wrapping_add(place.into()) < (row + 1) * pass.keep;
            let live = (place < valid) & (!pass.is_cut | is_kept);
            let mut key = if pass.is_last {
                order.bits(code)
            } else {
                code.into()
            };
            if has_payload {
                let [payload]: [P; 1] = shared::read(payload_at(place));
                sorted_payloads.put(live, shift, place, payload.to_register());
                key |= if pass.is_joined {
                    payload.to_register() << 32
                } else {
                    0
                };
            }
            sorted_keys.put(live, shift, place, key);
        }
    }
}
