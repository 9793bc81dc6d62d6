//! The lines, the threads and the shared memory of a block.

use ironwarp_kernels::ops::THREADS;
use ironwarp_kernels::ops::axis::WARP;

use crate::cuda::codegen::floor_power_of_two;

/// The bytes of points that a block aims for.
const BYTES: usize = 32 << 10;
/// The bytes of each row that it aims for, if its lines lie side by side.
const ROW: usize = 64;
/// The bytes that shared memory serves at once.
const BANKS: usize = 128;

#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct Block {
    pub(super) lines: usize,
    pub(super) threads: usize,
    /// In points: between the results of a first butterfly, and between lines.
    pub(super) first_pitch: usize,
    pub(super) line_pitch: usize,
}

impl Block {
    /// For lines that are the product of `radices`, with `room` bytes for points of `point` bytes.
    pub(super) fn new(radices: &[usize], (point, room): (usize, usize), is_strided: bool) -> Self {
        let len: usize = radices.iter().product();
        let wanted = match (is_strided, BYTES / point / len) {
            (true, most) => most.max(ROW / point),
            // As measured on an H200: a thread for each task, and few threads if those are large.
            (false, most) if radices[0] >= 16 => most.min(THREADS as usize / 2 * radices[0] / len),
            (false, most) => most.min((THREADS as usize * radices[0] / len).max(4)),
        };
        let lines = floor_power_of_two(wanted.min(room / point / len).min(THREADS as usize));
        // Later steps have the first one's results in neighbouring threads, which an odd pitch spreads
        // over the banks. Neighbouring lines go between those.
        let first_pitch = (len / radices[0]) | 1;
        let (mut line_pitch, banks) = (radices[0] * first_pitch, BANKS / point);
        if is_strided {
            line_pitch = match banks / lines {
                0 | 1 => line_pitch | 1,
                apart => line_pitch.next_multiple_of(apart) | apart,
            };
        }
        let tasks = lines * len / radices[0];
        let rounds = tasks.div_ceil(THREADS as usize);
        Self {
            threads: tasks.div_ceil(rounds).next_multiple_of(WARP as usize),
            lines,
            first_pitch,
            line_pitch,
        }
    }
}
