//! Copies between rows of complex numbers and the planes of their parts, which have no gaps.

use std::array::from_fn;

use super::MOST_LANES;
use crate::simd::{Panel, prefetch, vectorized};

/// The processor does not foresee short rows, so each is asked for this many ahead.
const AHEAD: usize = 8;

/// Calls `vector` with the pairs and the parts of each vector of a row, or `one` with each of a shorter row's.
#[inline(always)]
fn for_each<T>(
    pairs: Panel,
    parts: [*mut u8; 2],
    [rows, columns]: [usize; 2],
    vector: impl Fn(*mut [[T; 2]; MOST_LANES], [*mut [T; MOST_LANES]; 2]),
    one: impl Fn(*mut [T; 2], [*mut T; 2]),
) {
    for row in 0..rows {
        let pair =
            |row: usize, column: usize| pairs.row::<[T; 2]>(row).wrapping_add(column).cast_mut();
        let part =
            |nth: usize, column: usize| parts[nth].cast::<T>().wrapping_add(row * columns + column);
        let Some(last) = columns.checked_sub(MOST_LANES) else {
            (0..columns)
                .for_each(|column| one(pair(row, column), [part(0, column), part(1, column)]));
            continue;
        };
        // The last vector overlaps the one before it.
        for column in (0..columns.div_ceil(MOST_LANES)).map(|nth| last.min(nth * MOST_LANES)) {
            if row + AHEAD < rows {
                for line in 0..2 * size_of::<[T; MOST_LANES]>() / 64 {
                    prefetch(
                        pair(row + AHEAD, column)
                            .cast::<u8>()
                            .wrapping_add(64 * line),
                    );
                }
            }
            vector(
                pair(row, column).cast(),
                [part(0, column).cast(), part(1, column).cast()],
            );
        }
    }
}

vectorized! {
    /// # Safety
    /// Both sides hold `shape`, and share nothing.
    pub(crate) unsafe fn split<T: Copy>(pairs: Panel, parts: [*mut u8; 2], shape: [usize; 2]) {
        // SAFETY: each pointer leads to elements of `shape`.
        unsafe {
            for_each::<T>(pairs, parts, shape, #[inline(always)] |pairs, [re, im]| {
                let pairs = *pairs;
                (*re, *im) = (from_fn(|i| pairs[i][0]), from_fn(|i| pairs[i][1]));
            }, #[inline(always)] |pair, [re, im]| [*re, *im] = *pair);
        }
    }
}

vectorized! {
    /// # Safety
    /// As for [`split`], and no other thread uses the pairs.
    pub(crate) unsafe fn join<T: Copy>(pairs: Panel, parts: [*mut u8; 2], shape: [usize; 2]) {
        // SAFETY: each pointer leads to elements of `shape`.
        unsafe {
            for_each::<T>(pairs, parts, shape, #[inline(always)] |pairs, [re, im]| {
                let (re, im) = (*re, *im);
                *pairs = from_fn(|i| [re[i], im[i]]);
            }, #[inline(always)] |pair, [re, im]| *pair = [*re, *im]);
        }
    }
}
