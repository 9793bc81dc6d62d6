//! A separable filter. Each thread filters its columns into shared memory, and then its rows from there.

use super::cells::{read_quad, write_four};
use super::fold::{Fold, along};
use super::grid::{Form, Place};
use super::source::Source;
use super::{Pixel, Quad, Store, filled, for_channels, quad_of, rolled};
use crate::arch::gpu::{self, shared};
use crate::ops::{repeat, thread};

/// Of a strip.
pub const MOST_ROWS: usize = 8;
/// Down a column, this many taps share their loads.
const TAPS_AT_ONCE: usize = 8;

/// `weight` has the taps down, and then those across. `outside` is what the first make of the border's constant.
///
/// # Safety
/// It is the whole kernel. The halo covers the taps, and shared memory has a quad of each row for each thread.
#[inline(always)]
pub(super) unsafe fn run<V: Fold>(
    place: Place,
    Form {
        taps: [down, across],
        origin,
        channels,
        rows,
        threads,
    }: Form,
    source: Source<V, impl Fn((u64, u32)) -> Quad<V>, impl Fn((u64, bool)) -> Pixel<V>>,
    (weight, outside): (impl Fn(u32) -> V, V),
    store: impl Store<V>,
) {
    let (x, width, size) = (
        place.x + origin[1],
        source.plane.size[1],
        size_of::<V>() as u32,
    );
    let cell = |row: u32, channel: usize, pixel: i32| {
        let line = (row * channels + channel as u32) * threads + thread();
        (shared::address(0) + 4 * line * size).wrapping_add_signed(pixel * size as i32)
    };
    let (top, column) = (
        origin[0] + place.y as i32 - (down / 2) as i32,
        (x.max(0) as u32).min((width - 1) & !3),
    );
    let mut sums = [[[V::START; 4]; 4]; MOST_ROWS];
    macro_rules! filter_down {
        ($first:expr, $count:expr) => {{
            let under: [Quad<V>; MOST_ROWS + TAPS_AT_ONCE - 1] = filled(inlined!(|row| {
                source.quad_inside(
                    top + $first as i32 + row as i32,
                    column,
                    (width - column).min(4),
                )
            }));
            repeat::<TAPS_AT_ONCE>(inlined!(|tap| if (tap as u32) < $count {
                let weight = weight($first + tap as u32);
                sums = filled(inlined!(|row| {
                    quad_of(inlined!(|pixel, channel| sums[row][pixel][channel]
                        .with(weight, under[row + tap][pixel][channel])))
                }));
            }));
        }};
    }
    let (at_once, last) = (TAPS_AT_ONCE as u32, (down - 1) & !(TAPS_AT_ONCE as u32 - 1));
    rolled(
        0,
        last,
        at_once,
        inlined!(|first| filter_down!(first, at_once)),
    );
    filter_down!(last, down - last);
    // SAFETY: a thread writes its own cells. Those of pixels outside are written in the second phase, which reads only
    // those of pixels inside. What the border maps to is as near as the taps reach, and so is in the team.
    unsafe {
        repeat::<MOST_ROWS>(inlined!(|row| if (row as u32) < rows {
            for_channels(
                channels,
                inlined!(|channel| {
                    write_four(
                        cell(row as u32, channel, 0),
                        filled(inlined!(|pixel| sums[row][pixel][channel])),
                    );
                }),
            );
        }));
        gpu::barrier();
        if place.has_strip & (x as u32 >= width & !3) {
            rolled(
                0,
                4,
                1,
                inlined!(|pixel| {
                    let at = x + pixel as i32;
                    let is_reached =
                        (at >= -((across / 2) as i32)) & (at < (width + (across - 1) / 2) as i32);
                    if (at as u32 >= width) & is_reached {
                        let from =
                            (source.edge.locate(at, width) as i32 - x).max(-4 * place.lane as i32);
                        rolled(
                            0,
                            rows,
                            1,
                            inlined!(|row| for_channels(
                                channels,
                                inlined!(|channel| {
                                    let value = match source.edge.is_constant {
                                        true => [outside],
                                        false => shared::read(cell(row, channel, from)),
                                    };
                                    shared::write(cell(row, channel, pixel as i32), value);
                                })
                            )),
                        );
                    }
                }),
            );
        }
        gpu::barrier();
        rolled(
            0,
            if place.count > 0 { place.rows } else { 0 },
            1,
            inlined!(|row| {
                let mut sums = [[V::START; 4]; 4];
                along(
                    across,
                    inlined!(|further| read_quad(
                        channels,
                        inlined!(|channel| cell(row, channel, 4 * further))
                    )),
                    inlined!(|tap, under: Quad<V>| {
                        let weight = weight(down + tap);
                        sums = quad_of(inlined!(|pixel, channel| sums[pixel][channel]
                            .with(weight, under[pixel][channel])));
                    }),
                );
                store((place.at(row), sums));
            }),
        );
    }
}
