//! Filters that visit each tap of a window of any size. The cache serves what neighbours share.

use super::fold::{Fold, along};
use super::grid::{Form, Place};
use super::source::Source;
use super::{Pixel, Quad, Store, quad_of, rolled};

/// Calls `visit` with each tap's number, row by row, and the quad under it.
#[inline(always)]
fn for_taps<V: Fold>(
    (place, row): (Place, u32),
    Form {
        taps: [down, across],
        origin,
        ..
    }: Form,
    source: &Source<V, impl Fn((u64, u32)) -> Quad<V>, impl Fn((u64, bool)) -> Pixel<V>>,
    mut visit: impl FnMut(u32, Quad<V>),
) {
    let (top, x) = (
        origin[0] + (place.y + row) as i32 - (down / 2) as i32,
        origin[1] + place.x,
    );
    rolled(
        0,
        down,
        1,
        inlined!(|row| along(
            across,
            inlined!(|further| source.quads([top + row as i32], x + 4 * further)[0]),
            inlined!(|tap, under| visit(row * across + tap, under)),
        )),
    );
}

#[inline(always)]
pub(super) fn fold<V: Fold>(
    place: Place,
    form: Form,
    source: Source<V, impl Fn((u64, u32)) -> Quad<V>, impl Fn((u64, bool)) -> Pixel<V>>,
    weight: impl Fn(u32) -> V,
    store: impl Store<V>,
) {
    rolled(
        0,
        if place.count > 0 { place.rows } else { 0 },
        1,
        inlined!(|row| {
            let mut sums = [[V::START; 4]; 4];
            for_taps(
                (place, row),
                form,
                &source,
                inlined!(|tap, under: Quad<V>| {
                    let weight = weight(tap);
                    sums =
                        quad_of(inlined!(|pixel, channel| sums[pixel][channel]
                            .with(weight, under[pixel][channel])));
                }),
            );
            store((place.at(row), sums));
        }),
    );
}

/// Finds the median a bit at a time, from the top, by counting the keys below a guess. They have `bits`.
#[inline(always)]
pub(super) fn median<V: Fold + Ord>(
    place: Place,
    form: Form,
    source: Source<V, impl Fn((u64, u32)) -> Quad<V>, impl Fn((u64, bool)) -> Pixel<V>>,
    bits: u32,
    store: impl Store<V>,
) {
    rolled(
        0,
        if place.count > 0 { place.rows } else { 0 },
        1,
        inlined!(|row| {
            let mut found = [[V::START; 4]; 4];
            rolled(
                0,
                bits,
                1,
                inlined!(|nth| {
                    let guess = quad_of(inlined!(|pixel, channel| V::from_register(
                        found[pixel][channel].to_register() | 1 << (bits - 1 - nth)
                    )));
                    let mut below = [[0u32; 4]; 4];
                    for_taps(
                        (place, row),
                        form,
                        &source,
                        inlined!(|_, under: Quad<V>| {
                            below = quad_of(inlined!(|pixel, channel| below[pixel][channel]
                                + u32::from(under[pixel][channel] < guess[pixel][channel])));
                        }),
                    );
                    let rank = form.taps[0] * form.taps[1] / 2;
                    found = quad_of(inlined!(|pixel, channel| {
                        core::hint::select_unpredictable(
                            below[pixel][channel] <= rank,
                            guess[pixel][channel],
                            found[pixel][channel],
                        )
                    }));
                }),
            );
            store((place.at(row), found));
        }),
    );
}
