//! A plain library. It knows nothing of GPUs, and both the kernels and the program call it.

#![no_std]

/// The steps of `z * z + c` that it takes for `z` to leave the circle of radius 2, up to `limit`.
pub fn escape_time(c: [f32; 2], limit: u32) -> u32 {
    let [mut x, mut y] = [0.0f32; 2];
    let mut steps = 0;
    while steps < limit && x * x + y * y <= 4.0 {
        [x, y] = [x * x - y * y + c[0], 2.0 * x * y + c[1]];
        steps += 1;
    }
    steps
}
