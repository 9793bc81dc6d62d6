//! The variants of these kernels that the host can choose from, by name.

use super::*;
use crate::arch::gpu::shared;
use crate::arch::ports::template;
use crate::ops::{block, thread};

/// The teams of a launch, their lanes, the teams of a block, and the words of a board.
type Teams = [u32; 4];

/// # Safety
/// It is the whole kernel, and the host sizes its block and checks its matrices.
#[inline(always)]
unsafe fn run<K: Kernel, F: Field, const N: usize>(
    task: Task,
    [count, lanes, per_block, words]: Teams,
) {
    let own = thread() >> lanes.trailing_zeros();
    let board = shared::address(RESERVED_BYTES as u32 / 4 + own * words) as usize;
    let team = block() * per_block + own;
    if team < count {
        // SAFETY: the board is the team's, and no phase waits for threads that have ended.
        unsafe { K::run::<F, N>(&task.of_team(team), Seat { lanes, board }) }
    }
}

macro_rules! kernels {
    ($($name:literal $kernel:ident $fields:tt $sizes:tt;)*) => { $(kernels!(@fields $name $kernel $fields $sizes);)* };
    (@fields $name:literal $kernel:ident real $sizes:tt) => {
        kernels!(@sizes $name $kernel "_f32_" f32, $sizes);
        kernels!(@sizes $name $kernel "_f64_" f64, $sizes);
    };
    (@fields $name:literal $kernel:ident all $sizes:tt) => {
        kernels!(@fields $name $kernel real $sizes);
        kernels!(@sizes $name $kernel "_f32x2_" [f32; 2], $sizes);
        kernels!(@sizes $name $kernel "_f64x2_" [f64; 2], $sizes);
    };
    (@sizes $name:literal $kernel:ident $type_name:literal $field:ty, [$($size:literal)*]) => {$(
        template!(concat!("linalg_", $name, $type_name, $size), |a: Matrix, b: Matrix, c: Matrix, d: Matrix, options: [u32; 3], parts: u32, teams: Teams| {
            // SAFETY: the host joins it as a whole kernel.
            unsafe { run::<$kernel, $field, $size>(Task { matrices: [a, b, c, d], options, part: 0, parts }, teams) }
        });
    )*};
}

kernels! {
    "cholesky" Cholesky all [4 8 16 32];
    "determinant" Determinant all [4];
    "eliminate" Eliminate all [4 8 16 32];
    "exchange" Exchange all [8];
    "householder" Householder real [4 8 16 32];
    "jacobi" Jacobi real [4 16];
    "project" Project real [4];
    "reflect" Reflect real [4];
    "secular" Secular real [4];
    "substitute" Substitute all [4 8 16 32];
    "sweep" Sweep all [4];
    "sweep" Sweep real [16];
}
