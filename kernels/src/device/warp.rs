//! What the 32 threads of a warp do together.
//!
//! Each operation waits until every thread of the warp has made the same one, or has ended. A
//! thread that has ended, or that the block is too small to have, gives an unspecified value and
//! casts no vote. There is no mask: lanes that skip the call and wait at a barrier never let it end.
//! A GPU then hangs, and the CPU reports the two threads and their lines as a panic.

use crate::arch::{Shuffle, current};
use crate::shared::Number;

/// The number of threads in a warp.
pub const WARP_SIZE: usize = 32;

/// The thread's place in its warp.
#[inline(always)]
pub fn lane_id() -> usize {
    let place = current::place();
    let ([x, y, z], [width, height, _]) = (place.thread, place.threads);
    (x + width * (y + height * z)) as usize % WARP_SIZE
}

#[inline(always)]
#[track_caller]
fn exchange<T: Number>(how: Shuffle, value: T, operand: usize) -> T {
    let (bits, operand) = (value.to_register(), operand as u32);
    let low = u64::from(current::shuffle(how, bits as u32, operand));
    T::from_register(if size_of::<T>() == 8 {
        u64::from(current::shuffle(how, (bits >> 32) as u32, operand)) << 32 | low
    } else {
        low
    })
}

macro_rules! shuffles {
    ($($(#[$doc:meta])* $name:ident($operand:ident) = $how:ident;)*) => {$(
        $(#[$doc])*
        #[doc = concat!("\n\n`", stringify!($operand), "` is taken modulo 32.")]
        #[inline(always)]
        #[track_caller]
        pub fn $name<T: Number>(value: T, $operand: usize) -> T {
            exchange(Shuffle::$how, value, $operand)
        }
    )*};
}

shuffles! {
    /// The `value` of the thread in `lane`.
    shuffle(lane) = Lane;
    /// The `value` of the thread `distance` lanes below, or this one's own if there is no such lane.
    shuffle_up(distance) = Up;
    /// The `value` of the thread `distance` lanes above, or this one's own if there is no such lane.
    shuffle_down(distance) = Down;
    /// The `value` of the thread whose lane differs from this one's in the bits of `mask`.
    shuffle_xor(mask) = Xor;
}

/// A bit for each lane, set where that thread's `vote` is.
#[inline(always)]
#[track_caller]
pub fn ballot(vote: bool) -> u32 {
    current::ballot(vote)
}

/// Whether any thread's `vote` is set.
#[inline(always)]
#[track_caller]
pub fn any(vote: bool) -> bool {
    ballot(vote) != 0
}

/// Whether every thread's `vote` is set.
#[inline(always)]
#[track_caller]
pub fn all(vote: bool) -> bool {
    !any(!vote)
}

/// Waits for the warp's threads. Their earlier writes are then visible.
#[inline(always)]
#[track_caller]
pub fn sync_warp() {
    current::sync_warp();
}
