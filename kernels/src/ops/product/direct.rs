//! Products of matrices too small to share through a block. Each thread loads its own terms, and
//! the L1 cache merges the loads of its neighbours.

use crate::arch::current::rolled;
use crate::ops::{block, thread};
use crate::thread::block_dim_x;

/// The most sums of a thread.
pub const SUMS: usize = 16;

/// Computes and stores the thread's one of `patches`.
///
/// `add` takes its number, the number of terms that are left, and the sums. It adds `turn`
/// terms, of which those before a sum's start are zeros. `depth` is a multiple of `turn`.
#[inline(always)]
pub(super) fn multiply<S: Copy + Default>(
    patches: u64,
    (depth, turn): (u32, u32),
    add: impl Fn((u64, u32, [S; SUMS])) -> [S; SUMS],
    store: impl Fn((u64, [S; SUMS])),
) {
    let patch = u64::from(block()) * block_dim_x() as u64 + u64::from(thread());
    if patch >= patches {
        return;
    }
    let (mut sums, mut left) = ([S::default(); SUMS], depth);
    loop {
        sums = add((patch, left, sums));
        left = rolled(left - turn);
        if left == 0 {
            break store((patch, sums));
        }
    }
}
