//! The taps of filters, over rows. Each tap is a pointer to the values under it.
//!
//! Every function requires that its rows can be read up to the end of the output's last whole [`BLOCK`], and that
//! the output has that length.

use ironwarp_kernels::ops::image::{Fold, medians_of_columns};
use ironwarp_kernels::ops::repeat;

use super::{prefetch_far, vectorized};

/// Values that stay in registers through all taps.
pub(crate) const BLOCK: usize = 64;

/// # Safety
/// As the module states.
#[inline(always)]
unsafe fn block<'r, V>(row: *const V, nth: usize) -> &'r [V; BLOCK] {
    // SAFETY: the row holds it.
    unsafe { &*row.add(nth * BLOCK).cast() }
}

/// Memory that is needed soon, and need not be valid: its start, and the bytes that go with a value of the output.
pub(crate) type Ahead = (*const u8, usize);

vectorized! {
    /// # Safety
    /// As the module states.
    pub(crate) unsafe fn fold_taps<V: Fold>(taps: &[(*const V, V)], out: &mut [V], ahead: Ahead) {
        // SAFETY: the taps are the same. With a constant number, their rows and weights stay in registers.
        unsafe {
            match *taps {
                [a, b, c] => fold_blocks(&[a, b, c], out, ahead),
                [a, b, c, d, e] => fold_blocks(&[a, b, c, d, e], out, ahead),
                [a, b, c, d, e, f, g] => fold_blocks(&[a, b, c, d, e, f, g], out, ahead),
                _ => fold_blocks(taps, out, ahead),
            }
        }
    }
}

/// # Safety
/// As the module states.
#[inline(always)]
unsafe fn fold_blocks<V: Fold>(taps: &[(*const V, V)], out: &mut [V], (ahead, size): Ahead) {
    for (nth, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
        for byte in (0..size).map(|line| 64 * line) {
            prefetch_far(ahead.wrapping_add(nth * BLOCK * size + byte));
        }
        let mut sums = [V::START; BLOCK];
        for &(row, weight) in taps {
            // SAFETY: the row holds the block.
            let values = unsafe { block(row, nth) };
            // As a loop, it would keep the sums in memory.
            repeat::<2>(
                #[inline(always)]
                |half| {
                    repeat::<{ BLOCK / 2 }>(
                        #[inline(always)]
                        |i| {
                            let i = half * BLOCK / 2 + i;
                            sums[i] = sums[i].with(weight, values[i]);
                        },
                    )
                },
            );
        }
        *out = sums;
    }
}

vectorized! {
    /// The median of a square of `SIDE`, whose taps are listed row by row.
    ///
    /// # Safety
    /// As the module states.
    pub(crate) unsafe fn median_of_square<V: Fold + Ord, const SIDE: usize>(taps: &[(*const V, V)], out: &mut [V]) {
        let rows: [[*const V; SIDE]; SIDE] = std::array::from_fn(|row| std::array::from_fn(|column| taps[row * SIDE + column].0));
        for (nth, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
            let mut medians = [V::START; BLOCK];
            for (i, median) in medians.iter_mut().enumerate() {
                // SAFETY: the rows hold the block. The second window is not used.
                [*median, _] = medians_of_columns::<V, SIDE>(#[inline(always)] |column, row| unsafe { block(rows[row][column % SIDE], nth)[i] });
            }
            *out = medians;
        }
    }
}

vectorized! {
    /// Finds the median a bit at a time, from the top, by counting the keys below a guess.
    ///
    /// # Safety
    /// As the module states.
    pub(crate) unsafe fn median_by_bits<V: Fold + Ord>(taps: &[(*const V, V)], bits: u32, out: &mut [V]) {
        for (nth, out) in out.as_chunks_mut::<BLOCK>().0.iter_mut().enumerate() {
            *out = [V::START; BLOCK];
            for bit in (0..bits).rev() {
                let (mut guess, mut below) = (*out, [0u32; BLOCK]);
                for key in &mut guess {
                    *key = V::from_register(key.to_register() | 1 << bit);
                }
                for &(row, _) in taps {
                    // SAFETY: the row holds the block.
                    let keys = unsafe { block(row, nth) };
                    for i in 0..BLOCK {
                        below[i] += u32::from(keys[i] < guess[i]);
                    }
                }
                for i in 0..BLOCK {
                    out[i] = if below[i] <= taps.len() as u32 / 2 { guess[i] } else { out[i] };
                }
            }
        }
    }
}
