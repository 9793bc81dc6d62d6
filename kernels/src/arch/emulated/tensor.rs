//! The tensor cores' instructions for one warp, made of shuffles, for tests on the CPU's executor.
//! Sums of 16-bit floats are rounded as a chain, and not as on any GPU.

use core::array::from_fn;

use half::{bf16, f16};

use super::gpu::shared;
use crate::scalar::{Arithmetic, Scalar, cast};
use crate::warp::{lane_id, shuffle};

/// An element of one or two bytes that tensor cores multiply.
pub trait Narrow: Scalar {
    /// What its products are added in.
    type Sum: Arithmetic + Default;

    /// Adds the product of 16 rows and 8 columns, each 32 bytes deep, to `sums`.
    #[inline]
    unsafe fn mma(mut sums: [Self::Sum; 4], left: [u32; 4], right: [u32; 2]) -> [Self::Sum; 4] {
        let (group, pair) = (lane_id() / 4, lane_id() % 4 * 2);
        for (half, word) in (0..8).map(|word| (word / 4, word % 4)) {
            let rows = [0, 1].map(|row| shuffle(left[2 * half + row], 4 * group + word));
            let columns = [0, 1].map(|column| shuffle(right[half], 4 * (pair + column) + word));
            for bit in (0..32).step_by(8 * size_of::<Self>()) {
                let term = |word: u32| cast(Self::from_register((word >> bit).into()));
                sums = from_fn(|i| {
                    Arithmetic::mul_add_of(term(rows[i / 2]), term(columns[i % 2]), sums[i])
                });
            }
        }
        sums
    }
}

impl Narrow for f16 {
    type Sum = f32;
}
impl Narrow for bf16 {
    type Sum = f32;
}
impl Narrow for i8 {
    type Sum = i32;
}

/// Adds the product of 8 rows and 8 columns, each 4 deep, to `sums`.
#[inline]
pub unsafe fn mma_f64_8(sums: [f64; 2], left: f64, right: f64) -> [f64; 2] {
    let (group, pair) = (lane_id() / 4, lane_id() % 4 * 2);
    (0..4).fold(sums, |sums, term| {
        let left = shuffle(left, 4 * group + term);
        from_fn(|i| left.mul_add(shuffle(right, 4 * (pair + i) + term), sums[i]))
    })
}

/// Loads four matrices of 8 x 8 16-bit elements from shared memory.
#[inline]
pub unsafe fn load_matrices(address: u32, transposed: bool) -> [u32; 4] {
    assert!(address.is_multiple_of(16), "a misaligned row");
    let (group, pair) = (lane_id() / 4, lane_id() % 4 * 2);
    from_fn(|matrix| {
        let [low, high] = [pair, pair + 1].map(|other| {
            let (row, column) = if transposed {
                (other, group)
            } else {
                (group, other)
            };
            let start = shuffle(address, 8 * matrix + row);
            // SAFETY: the executor checks the address.
            unsafe { shared::read::<u16, 1>(start + 2 * column as u32)[0] }
        });
        u32::from(high) << 16 | u32::from(low)
    })
}
