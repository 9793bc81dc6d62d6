//! Finds a gather's indices that are out of range. The pass goes on with 0 in their place, as on a GPU,
//! and the thread keeps the first for its caller.

use std::cell::Cell;
use std::slice;

use ironwarp_kernels::functions::InRange;
use ironwarp_kernels::mailbox::Stray;

use crate::simd::{self, Run};

thread_local! {
    static FIRST: Cell<Option<Stray>> = const { Cell::new(None) };
}

/// The one with the lowest position that this thread has met since the last call.
#[inline(always)]
pub(super) fn take() -> Option<Stray> {
    FIRST.take()
}

pub(super) fn earlier(a: Option<Stray>, b: Option<Stray>) -> Option<Stray> {
    a.into_iter().chain(b).min_by_key(|stray| stray.position)
}

pub(super) fn note(stray: Option<Stray>) {
    FIRST.set(earlier(take(), stray));
}

/// The loop of [`InRange`], for indices that were `SIGNED` or not.
///
/// # Safety
/// As for [`simd::apply`], and the extent is a scalar.
pub(crate) unsafe fn check<const SIGNED: bool>(runs: &[Run; 3], out: *mut u8, len: usize) {
    // SAFETY: each run holds `len` of `u64`, or repeats. They are not used once `out` is written.
    let [positions, indices, extents] = runs.map(|run| unsafe {
        slice::from_raw_parts(run.start.cast::<u64>(), if run.repeats { 1 } else { len })
    });
    let extent = extents[0];
    // An extent is below 2^63, and this vectorises on processors that can't compare 64 bits.
    let signs = |index: u64| index | (extent - 1).wrapping_sub(index);
    if indices.iter().fold(0, |all, &index| all | signs(index)) >> 63 != 0 {
        let nth = |i: usize| Stray {
            position: positions[i % positions.len()],
            index: indices[i % indices.len()],
            extent,
            is_signed: SIGNED.into(),
        };
        let strays = (0..len).map(nth).filter(|stray| stray.index >= extent);
        note(strays.min_by_key(|stray| stray.position));
    }
    // SAFETY: the two functions have the same requirements.
    unsafe { simd::apply::<InRange<u64>>(runs, out, len) }
}
