//! A matrix with contiguous rows times a vector, for elements of 32 bits.
//!
//! A chain can't be shared among lanes, so an ordinary tile would use one lane of each vector. Here
//! each lane has a row, and A is transposed in registers. Wider elements are as fast as memory without
//! this.

use std::arch::x86_64::*;
use std::mem::{transmute, transmute_copy};

use super::vector::Vector;
use super::{COLUMN_ROWS, Tiles};

const LANES: usize = 8;
/// The terms in a cache line.
const LINE: usize = 16;
/// The second vector's rows are this many terms behind the first's. Rows often lie a multiple of 4 KiB
/// apart, and no set of the L1 cache holds sixteen lines.
const LAG: usize = 4 * LINE;

/// For tiles of [`COLUMN_ROWS`] rows and one column.
///
/// # Safety
/// As for a [`Microkernel`](super::Microkernel). `V` is eight elements of 32 bits, and A's terms are
/// contiguous.
#[target_feature(enable = "avx2,fma")]
pub(super) unsafe fn multiply<V: Vector>(tiles: &Tiles) {
    let Tiles {
        a, b, sums, depth, ..
    } = *tiles;
    // SAFETY: each access is to a row and a term of a valid tile, and the vectors hold their type.
    unsafe {
        for turn in 0..tiles.count as isize {
            let a_row = |row: usize| a.start.offset(turn * a.tile + row as isize * a.row);
            let sum_at = |row: usize| {
                sums.start
                    .offset(turn * sums.tile + row as isize * sums.row)
            };
            let add_term = |sum: &mut V, column: __m256, term: usize| {
                let element = V::splat(b.start.offset(turn * b.tile + term as isize * b.term));
                *sum = V::mul_add(transmute_copy(&column), element, *sum);
            };
            let mut tile = [V::zero(); COLUMN_ROWS / LANES];
            for (i, sum) in tile.iter_mut().enumerate().filter(|_| tiles.resumes) {
                *sum = transmute_copy(&column(sum_at(i * LANES), sums.row));
            }
            let whole = depth - depth % LINE;
            for lead in (0..whole + LAG).step_by(LINE) {
                for (i, sum) in tile.iter_mut().enumerate() {
                    let line = lead.wrapping_sub(i * LAG);
                    if line >= whole {
                        continue;
                    }
                    for first in [line, line + 4, line + 8, line + 12] {
                        let columns = four_columns(a_row(i * LANES).add(4 * first), a.row);
                        for (j, &column) in columns.iter().enumerate() {
                            add_term(sum, column, first + j);
                        }
                    }
                }
            }
            for (i, mut sum) in tile.into_iter().enumerate() {
                for term in whole..depth {
                    add_term(
                        &mut sum,
                        column(a_row(i * LANES).add(4 * term), a.row),
                        term,
                    );
                }
                let lanes: [u32; LANES] = transmute_copy(&sum);
                for (j, lane) in lanes.into_iter().enumerate() {
                    sum_at(i * LANES + j).cast_mut().cast::<u32>().write(lane);
                }
            }
        }
    }
}

/// # Safety
/// There are eight elements from `start`, which lie `pitch` bytes apart.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn column(start: *const u8, pitch: isize) -> __m256 {
    // SAFETY: each element is one of those, and any bits are a vector.
    unsafe {
        let element = |i: usize| start.offset(i as isize * pitch).cast::<u32>().read();
        transmute::<[u32; LANES], _>(std::array::from_fn(element))
    }
}

/// # Safety
/// There are eight rows of four elements from `start`, which lie `pitch` bytes apart.
#[inline]
#[target_feature(enable = "avx2")]
unsafe fn four_columns(start: *const u8, pitch: isize) -> [__m256; 4] {
    // SAFETY: each half is one of those rows.
    let rows = |i: isize| unsafe {
        _mm256_loadu2_m128(
            start.offset((i + 4) * pitch).cast(),
            start.offset(i * pitch).cast(),
        )
    };
    let (a, b, c, d) = (rows(0), rows(1), rows(2), rows(3));
    let (ab_low, cd_low) = (_mm256_unpacklo_ps(a, b), _mm256_unpacklo_ps(c, d));
    let (ab_high, cd_high) = (_mm256_unpackhi_ps(a, b), _mm256_unpackhi_ps(c, d));
    [
        _mm256_shuffle_ps::<0x44>(ab_low, cd_low),
        _mm256_shuffle_ps::<0xee>(ab_low, cd_low),
        _mm256_shuffle_ps::<0x44>(ab_high, cd_high),
        _mm256_shuffle_ps::<0xee>(ab_high, cd_high),
    ]
}
