//! The sums of windows of whole numbers, in a time that does not depend on their size.
//!
//! A thread keeps the sums of its columns as it goes down. A window is the difference of two running sums of those.

use super::grid::{Form, Place};
use super::source::Source;
use super::{Pixel, Quad, Store, filled, for_channels, quad_of, rolled};
use crate::arch::gpu::{self, shared};
use crate::ops::axis::WARP;
use crate::ops::{repeat, thread};
use crate::warp;

/// The most rows between barriers.
pub const SUMMED_AT_ONCE: usize = 4;
const MOST_WARPS: usize = 16;

/// The shared memory of one channel of one row: a total for each warp, and a quad for each thread.
#[inline(always)]
pub fn words_of_sums(threads: u32) -> u32 {
    MOST_WARPS as u32 + 4 * threads
}

/// The form's rows are those between barriers.
///
/// # Safety
/// It is the whole kernel, and a team is the block. The halo covers the taps, and one more pixel on the left.
#[inline(always)]
pub(super) unsafe fn run(
    place: Place,
    Form {
        taps: [down, across],
        origin,
        channels,
        rows,
        threads,
    }: Form,
    source: Source<u32, impl Fn((u64, u32)) -> Quad<u32>, impl Fn((u64, bool)) -> Pixel<u32>>,
    store: impl Store<u32>,
) {
    let (top, own_warp, lane) = (
        origin[0] + place.y as i32 - (down / 2) as i32,
        thread() / WARP,
        thread() % WARP,
    );
    // Lanes that no window reaches take the quick way.
    let x = Some(origin[1] + place.x)
        .filter(|&x| x < (source.plane.size[1] + across / 2) as i32)
        .unwrap_or(0);
    let line = |row: usize, channel: usize| {
        (row as u32 * channels + channel as u32) * words_of_sums(threads)
    };
    let cell = |pixel: i32| {
        (MOST_WARPS as u32 + (pixel & 3) as u32 * threads + thread())
            .wrapping_add_signed(pixel >> 2)
    };
    let mut columns = [[0u32; 4]; 4];
    rolled(
        0,
        down - 1,
        2 * rows,
        inlined!(|first| {
            let quads: [_; 2 * SUMMED_AT_ONCE] =
                source.quads(filled(inlined!(|row| top + first as i32 + row as i32)), x);
            repeat::<{ 2 * SUMMED_AT_ONCE }>(inlined!(|row| if ((row as u32) < 2 * rows)
                & (first + (row as u32) < down - 1)
            {
                columns = quad_of(inlined!(
                    |pixel, channel| columns[pixel][channel] + quads[row][pixel][channel]
                ));
            }));
        }),
    );
    // SAFETY: a thread writes its own cells, and a warp's last lane its total. Barriers lie between those and the reads.
    rolled(
        0,
        place.rows,
        rows,
        inlined!(|first| unsafe {
            // Each row that enters, and the one that then leaves.
            let quads: [_; 2 * SUMMED_AT_ONCE] = source.quads(
                filled(inlined!(|nth| top
                    + (first + nth as u32 / 2 + (1 - nth as u32 % 2) * (down - 1))
                        as i32)),
                x,
            );
            let mut running = [[[0u32; 4]; 4]; SUMMED_AT_ONCE];
            repeat::<SUMMED_AT_ONCE>(inlined!(|row| if (row as u32) < rows {
                for_channels(
                    channels,
                    inlined!(|channel| {
                        let mut own = 0;
                        repeat::<4>(inlined!(|pixel| {
                            let column = columns[pixel][channel] + quads[2 * row][pixel][channel];
                            (own, columns[pixel][channel]) =
                                (own + column, column - quads[2 * row + 1][pixel][channel]);
                            running[row][pixel][channel] = own;
                        }));
                        let mut total = own;
                        repeat::<5>(inlined!(|bit| {
                            let earlier = warp::shuffle_up(total, 1 << bit);
                            total += if lane >= 1 << bit { earlier } else { 0 };
                        }));
                        repeat::<4>(inlined!(|pixel| running[row][pixel][channel] += total - own));
                        if lane == WARP - 1 {
                            shared::store(line(row, channel) + own_warp, total);
                        }
                    }),
                );
            }));
            gpu::barrier();
            repeat::<SUMMED_AT_ONCE>(inlined!(|row| if (row as u32) < rows {
                for_channels(
                    channels,
                    inlined!(|channel| {
                        let mut earlier = 0;
                        repeat::<{ MOST_WARPS / 4 }>(inlined!(|four| if 4 * four as u32 * WARP
                            < threads
                        {
                            let totals: [u32; 4] =
                                shared::read(shared::address(line(row, channel) + 4 * four as u32));
                            repeat::<4>(inlined!(|nth| earlier +=
                                if ((4 * four + nth) as u32) < own_warp {
                                    totals[nth]
                                } else {
                                    0
                                }));
                        }));
                        repeat::<4>(inlined!(|pixel| {
                            shared::store(
                                line(row, channel) + cell(pixel as i32),
                                running[row][pixel][channel] + earlier,
                            );
                        }));
                    }),
                );
            }));
            gpu::barrier();
            repeat::<SUMMED_AT_ONCE>(inlined!(|row| if ((row as u32) < rows)
                & (first + (row as u32) < place.rows)
                & (place.count > 0)
            {
                let mut sums = [[0; 4]; 4];
                for_channels(
                    channels,
                    inlined!(|channel| repeat::<4>(inlined!(|pixel| {
                        let end = pixel as i32 + (across as i32 - 1) / 2;
                        let [start, end] = [cell(end - across as i32), cell(end)];
                        sums[pixel][channel] = shared::load(line(row, channel) + end)
                            - shared::load(line(row, channel) + start);
                    }))),
                );
                store((place.at(first + row as u32), sums));
            }));
        }),
    );
}
