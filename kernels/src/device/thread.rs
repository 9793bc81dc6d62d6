//! A thread's place in its launch, and the barrier of its block.
//!
//! Indices are `usize`, which has 64 bits on the GPU, so products of them don't overflow. On the
//! CPU, outside a launch, they are those of a grid of one thread.

use crate::arch::current;

macro_rules! coordinates {
    ($($what:literal, $field:ident: $($name:ident $axis:literal $letter:literal),*;)*) => {$($(
        #[doc = concat!($what, ", along ", $letter, ".")]
        #[inline(always)]
        pub fn $name() -> usize {
            current::$field($axis) as usize
        }
    )*)*};
}

coordinates! {
    "The thread's place in its block", thread: thread_idx_x 0 "x", thread_idx_y 1 "y", thread_idx_z 2 "z";
    "The block's place in the grid", block: block_idx_x 0 "x", block_idx_y 1 "y", block_idx_z 2 "z";
    "The number of threads in a block", threads: block_dim_x 0 "x", block_dim_y 1 "y", block_dim_z 2 "z";
    "The number of blocks in the grid", blocks: grid_dim_x 0 "x", grid_dim_y 1 "y", grid_dim_z 2 "z";
}

/// The thread's place in the whole grid, along x.
#[inline(always)]
pub fn index_1d() -> usize {
    current::place().index(0)
}

/// The thread's place in the whole grid as `[y, x]`, which is an array's `[row, column]`.
#[inline(always)]
pub fn index_2d() -> [usize; 2] {
    let place = current::place();
    [place.index(1), place.index(0)]
}

/// The thread's place in the whole grid, as `[z, y, x]`.
#[inline(always)]
pub fn index_3d() -> [usize; 3] {
    let place = current::place();
    [place.index(2), place.index(1), place.index(0)]
}

/// The number of threads in the whole grid along x: the step of a loop over a longer array.
#[inline(always)]
pub fn num_threads_1d() -> usize {
    grid_dim_x() * block_dim_x()
}

/// Waits until every thread of the block has called this too, or has ended. Their earlier writes
/// are then visible.
///
/// The threads need not be at the same call, so a branch or a panic can't make this undefined.
/// It never returns if another lane of this warp waits in a [`warp`](crate::warp) operation. The
/// CPU reports that as a panic.
#[inline(always)]
#[track_caller]
pub fn sync_threads() {
    current::sync_threads();
}
