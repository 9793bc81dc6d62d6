//! Medians of 3 x 3 and 5 x 5, by merging sorted columns. Neighbours share those, and most of the merges.

use super::grid::{Form, Place};
use super::source::Source;
use super::{Pixel, Quad, Store, filled, quad_of};
use crate::arch::gpu;
use crate::ops::repeat;

/// Keys that can be sorted with no branch.
pub trait Ordered: Copy {
    /// The lower of two.
    fn lower(self, other: Self) -> Self;
    /// The higher of two.
    fn higher(self, other: Self) -> Self;
}

impl<K: Ord + Copy> Ordered for K {
    #[inline(always)]
    fn lower(self, other: Self) -> Self {
        self.min(other)
    }
    #[inline(always)]
    fn higher(self, other: Self) -> Self {
        self.max(other)
    }
}

/// Two keys of a byte each, in the halves of a word. From sm_80 on, one instruction compares both.
#[derive(Clone, Copy)]
struct Twins(u32);

impl Ordered for Twins {
    #[inline(always)]
    fn lower(self, other: Self) -> Self {
        Self(gpu::pick_halves::<false>(self.0, other.0))
    }
    #[inline(always)]
    fn higher(self, other: Self) -> Self {
        Self(gpu::pick_halves::<true>(self.0, other.0))
    }
}

/// The key of this rank among two sorted lists: the lowest end of all ways to take one more than that from them.
#[inline(always)]
fn ranked<K: Ordered, const A: usize, const B: usize>(a: [K; A], b: [K; B], rank: usize) -> K {
    let mut lowest = if rank < A { Some(a[rank]) } else { None };
    repeat::<B>(inlined!(|last| {
        let end = match rank.checked_sub(last) {
            Some(0) => b[last],
            Some(taken) if taken <= A => a[taken - 1].higher(b[last]),
            _ => return,
        };
        lowest = Some(match lowest {
            Some(lowest) => lowest.lower(end),
            None => end,
        });
    }));
    lowest.unwrap_or(a[0])
}

/// Only the keys that are used get computed.
#[inline(always)]
fn merged<K: Ordered, const A: usize, const B: usize, const BOTH: usize>(
    a: [K; A],
    b: [K; B],
) -> [K; BOTH] {
    filled(inlined!(|rank| ranked(a, b, rank)))
}

/// The medians of two neighbouring windows of `SIDE`, 3 or 5, from the `key` in each column and row.
#[inline(always)]
pub fn medians_of_columns<K: Ordered, const SIDE: usize>(
    key: impl Fn(usize, usize) -> K,
) -> [K; 2] {
    if SIDE == 3 {
        let [a, b, c, d] = filled(inlined!(|column| sorted_three(filled(inlined!(
            |row| key(column, row)
        )))));
        let shared: [K; 6] = merged(b, c);
        return [ranked(shared, a, 4), ranked(shared, d, 4)];
    }
    let [a, b, c, d, e, f]: [[K; 5]; 6] = filled(inlined!(|column| {
        let rest: [K; 2] = merged([key(column, 3)], [key(column, 4)]);
        merged(sorted_three(filled(inlined!(|row| key(column, row)))), rest)
    }));
    let shared: [K; 20] = merged::<K, 10, 10, 20>(merged(b, c), merged(d, e));
    [ranked(shared, a, 12), ranked(shared, f, 12)]
}

#[inline(always)]
fn sorted_three<K: Ordered>([a, b, c]: [K; 3]) -> [K; 3] {
    merged::<K, 2, 1, 3>(merged([a], [b]), [c])
}

/// The medians of a quad, from the `key` in each row, column and channel. Column 4 is the quad's first.
#[inline(always)]
fn of_quad<K: Ordered, const SIDE: usize>(key: impl Fn(usize, usize, usize) -> K) -> Quad<K> {
    let pairs: [Pixel<[K; 2]>; 2] = filled(inlined!(|pair| filled(inlined!(|channel| {
        medians_of_columns::<K, SIDE>(inlined!(|column, row| key(
            row,
            4 - SIDE / 2 + 2 * pair + column,
            channel
        )))
    }))));
    quad_of(inlined!(
        |pixel, channel| pairs[pixel / 2][channel][pixel % 2]
    ))
}

/// A strip has one row. If `ROWS` is one more than `SIDE`, it has two, and keys are bytes.
#[inline(always)]
pub(super) fn run<const SIDE: usize, const ROWS: usize>(
    place: Place,
    Form { origin, .. }: Form,
    source: Source<u32, impl Fn((u64, u32)) -> Quad<u32>, impl Fn((u64, bool)) -> Pixel<u32>>,
    store: impl Store<u32>,
) {
    if place.count == 0 {
        return;
    }
    let rows: [i32; ROWS] = filled(inlined!(
        |row| origin[0] + place.y as i32 + row as i32 - SIDE as i32 / 2
    ));
    let left = origin[1] + place.x - 4;
    // With no branch between them, all loads are in flight at once.
    let quads: [[_; ROWS]; 3] = match (left as u32) < source.plane.size[1].saturating_sub(11) {
        true => filled(inlined!(|nth| filled(inlined!(|row| source.quad_inside(
            rows[row],
            left as u32 + 4 * nth as u32,
            4
        ))))),
        false => filled(inlined!(|nth| source.extended(rows, left + 4 * nth as i32))),
    };
    if ROWS == SIDE {
        return store((
            place.at(0),
            of_quad::<u32, SIDE>(inlined!(
                |row, column, channel| quads[column / 4][row][column % 4][channel]
            )),
        ));
    }
    let both = of_quad::<Twins, SIDE>(inlined!(|row, column, channel| {
        let rows = &quads[column / 4];
        Twins(rows[row][column % 4][channel] + (rows[(row + 1) % ROWS][column % 4][channel] << 16))
    }));
    repeat::<2>(inlined!(|row| if (row as u32) < place.rows {
        store((
            place.at(row as u32),
            quad_of(inlined!(
                |pixel, channel| both[pixel][channel].0 >> (16 * row)
            )),
        ));
    }));
}
