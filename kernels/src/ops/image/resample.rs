//! Resizing by a filter of any width: along the rows, and then down the columns.
//!
//! A block makes a tile of the output. It goes down the source in *groups* of rows, which it copies to shared
//! memory in *chunks* of columns. A warp filters an output's column with a lane for each row, so that all have
//! the same taps. Each thread then adds the group's rows to its quad.

use super::cells::{read_four, read_quad};
use super::{Plane, Profile, Quad, Scaling, Store, Working, filled, for_channels, quad_of, rolled};
use crate::arch::gpu::{self, shared};
use crate::arch::wire::wired;
use crate::ops::axis::WARP;
use crate::ops::{Divisor, THREADS, block, repeat, thread};

const WARPS: u32 = THREADS / WARP;

/// A block's part of the output, and its shared memory.
#[derive(Clone, Copy, Debug)]
pub struct Tile {
    /// Its rows and columns, up to 32. The latter are a power of two, from 4.
    pub size: [u32; 2],
    /// The pixels of a chunk, and the most of those that a column has weights for. Both are multiples of four.
    pub chunk: u32,
    /// See `chunk`.
    pub taps: u32,
    /// Of a pixel.
    pub channels: u32,
}
wired!(Tile {
    size,
    chunk,
    taps,
    channels
});

impl Tile {
    /// In bytes, where each part of shared memory ends: the taps of its rows and columns, their totals, the weights
    /// across, the filtered rows, the weights down, and the chunk.
    #[inline(always)]
    pub fn ends(self, working: u32, pixel: u32) -> [u32; 6] {
        let totals = 2 * WARP * (8 + working);
        let across = totals + self.size[1] * self.taps * working;
        let filtered = across + WARP * self.filtered_pitch() * working;
        let down = filtered + self.size[0] * (WARP + 1) * working;
        [
            2 * WARP * 8,
            totals,
            across,
            filtered,
            down,
            down + WARP * self.chunk_pitch(pixel),
        ]
    }

    /// An odd number of quads, so that rows start in different banks.
    #[inline(always)]
    fn filtered_pitch(self) -> u32 {
        (self.channels * self.size[1]) | 4
    }

    /// An odd number of words, likewise.
    #[inline(always)]
    fn chunk_pitch(self, pixel: u32) -> u32 {
        (self.chunk * pixel) | 4
    }
}

/// What all blocks are given.
#[derive(Clone, Copy)]
pub(super) struct Resample {
    pub(super) tile: Tile,
    /// Down and across an image.
    pub(super) tiles: [Divisor; 2],
    /// Of the output.
    pub(super) size: [u32; 2],
    pub(super) profile: u32,
    pub(super) integers: bool,
    /// Whether staged samples are bytes that are only widened with zeros. As `f32`, they are then 2^149 times too small.
    pub(super) are_subnormal: bool,
}
wired!(Resample {
    tile,
    tiles,
    size,
    profile,
    integers,
    are_subnormal
});

/// Copies `bytes` of each of `rows` from `first` on.
///
/// # Safety
/// All threads call it, and have the chunk's room to themselves.
#[inline(always)]
unsafe fn copy_chunk(
    [first, pitch]: [u64; 2],
    [rows, bytes]: [u32; 2],
    [to, to_pitch]: [u32; 2],
    word: impl Fn((u64, u32)) -> u32,
) {
    const ROWS: usize = (WARP / WARPS) as usize;
    rolled(
        4 * (thread() % WARP),
        bytes,
        8 * WARP,
        inlined!(|start| {
            let place = |nth: usize| {
                (
                    thread() / WARP + (nth % ROWS) as u32 * WARPS,
                    4 * WARP * (nth / ROWS) as u32,
                )
            };
            let words: [u32; 2 * ROWS] = filled(inlined!(|nth| {
                let (row, further) = place(nth);
                let address = first
                    .wrapping_add(pitch.wrapping_mul(row.into()))
                    .wrapping_add(start.into());
                word((
                    address.wrapping_add(further.into()),
                    if row < rows {
                        (bytes - start).saturating_sub(further)
                    } else {
                        0
                    },
                ))
            }));
            repeat::<{ 2 * ROWS }>(inlined!(|nth| {
                let (row, further) = place(nth);
                if start + further < bytes {
                    // SAFETY: the word lies in the chunk, and is this thread's.
                    unsafe { shared::write(to + row * to_pitch + start + further, [words[nth]]) };
                }
            }));
        }),
    );
}

impl Resample {
    /// `word` reads the source at an address where so many bytes are left, and `staged` a quad of the chunk. After
    /// each pass, samples are held within `range`.
    ///
    /// # Safety
    /// It is the whole kernel, and the tile's taps suffice for every source.
    #[inline(always)]
    pub(super) unsafe fn run<W: Working>(
        self,
        range: [W; 2],
        plane: impl Fn(u32) -> Plane,
        word: impl Fn((u64, u32)) -> u32,
        staged: impl Fn(u32) -> Quad<W>,
        store: impl Store<W>,
    ) {
        let (Self { tile, size, .. }, working, zero) =
            (self, size_of::<W>() as u32, W::constant(0.0));
        let (rest, across) = self.tiles[1].split_short(block().into());
        let (image, down) = self.tiles[0].split_short(rest);
        let (plane, corner) = (
            plane(image as u32),
            [down as u32 * tile.size[0], across as u32 * tile.size[1]],
        );
        // Powers of two make up for that, and change no bit.
        let [raised, rest] = match self.are_subnormal {
            true => [
                W::constant((1u128 << 120) as f64),
                W::constant((1 << 29) as f64),
            ],
            false => [W::constant(1.0); 2],
        };
        let (own_warp, lane) = (thread() / WARP, thread() % WARP);
        let [totals, weights_across, filtered, weights_down, chunk, _]: [u32; 6] = filled(
            inlined!(|nth| shared::address(0) + tile.ends(working, plane.pixel)[nth]),
        );
        // An output of the tile along an axis. Those past the end stand for the last.
        let output = |axis: u32, nth: u32| {
            let pick = |[down, across]: [u32; 2]| if axis == 0 { down } else { across };
            let scaling = Scaling {
                profile: Profile::from_number(self.profile),
                from: pick(plane.size),
                to: pick(size),
            };
            (scaling, (pick(corner) + nth).min(scaling.to - 1))
        };
        let (own_row, own_column) = (
            thread() >> (tile.size[1] / 4).trailing_zeros(),
            (4 * thread()) & (tile.size[1] - 1),
        );
        let cell = |row: u32, channel: usize, column: u32| {
            filtered
                + (row * tile.filtered_pitch() + channel as u32 * tile.size[1] + column) * working
        };
        // SAFETY: the tile sizes each part. Chunks and the weights across are written before the first barrier of a turn, and
        // the filtered rows and the weights down between the two. Each cell has one writer.
        unsafe {
            if own_warp < 2 {
                let (scaling, output) = output(own_warp, lane);
                let taps = scaling.taps(output);
                shared::write(shared::address(2 * thread()), taps);
                shared::write(
                    totals + thread() * working,
                    [scaling.total::<W>(output, taps)],
                );
            }
            gpu::barrier();
            let taps = |axis: u32, nth: u32| {
                shared::read::<u32, 2>(shared::address(2 * (axis * WARP + nth)))
            };
            macro_rules! weight {
                ($axis:literal, $nth:expr, $tap:expr) => {{
                    let ((scaling, output), [first, end], tap) =
                        (output($axis, $nth), taps($axis, $nth), $tap);
                    match (first..end).contains(&tap) {
                        true => {
                            scaling.weight::<W>(output, tap)
                                / shared::read::<W, 1>(totals + ($axis * WARP + $nth) * working)[0]
                        }
                        false => zero,
                    }
                }};
            }
            let [top, bottom, left, right] = [
                taps(0, 0)[0],
                taps(0, tile.size[0] - 1)[1],
                taps(1, 0)[0] & !3,
                taps(1, tile.size[1] - 1)[1],
            ];
            let mut sums = [[W::START; 4]; 4];
            rolled(
                top,
                bottom,
                WARP,
                inlined!(|group| {
                    rolled(
                        left,
                        right,
                        tile.chunk,
                        inlined!(|start| {
                            let (end, pitch) =
                                (right.min(start + tile.chunk), tile.chunk_pitch(plane.pixel));
                            copy_chunk(
                                [plane.at(group, start), plane.pitch],
                                [bottom - group, (end - start) * plane.pixel],
                                [chunk, pitch],
                                &word,
                            );
                            if (group == top) | (right - left > tile.chunk) {
                                rolled(
                                    own_warp,
                                    tile.size[1],
                                    WARPS,
                                    inlined!(|column| rolled(
                                        lane,
                                        tile.taps,
                                        WARP,
                                        inlined!(|nth| {
                                            let weight = weight!(
                                                1,
                                                column,
                                                start.max(taps(1, column)[0] & !3) + nth
                                            );
                                            shared::write(
                                                weights_across
                                                    + (column * tile.taps + nth) * working,
                                                [weight * raised],
                                            );
                                        })
                                    )),
                                );
                            }
                            gpu::barrier();
                            rolled(
                                own_warp,
                                tile.size[1],
                                WARPS,
                                inlined!(|column| {
                                    let ([first, last], mut sum) = (taps(1, column), [zero; 4]);
                                    if start > left {
                                        for_channels(
                                            tile.channels,
                                            inlined!(|channel| [sum[channel]] =
                                                shared::read(cell(lane, channel, column))),
                                        );
                                    }
                                    let from = start.max(first & !3);
                                    let (mut pixels, mut weights) = (
                                        chunk + lane * pitch + (from - start) * plane.pixel,
                                        weights_across + column * tile.taps * working,
                                    );
                                    rolled(
                                        from,
                                        last.min(end),
                                        4,
                                        inlined!(|tap| {
                                            let (quad, four) =
                                                (staged(pixels), read_four::<W>(weights));
                                            (pixels, weights) =
                                                (pixels + 4 * plane.pixel, weights + 4 * working);
                                            // A weight of 0 hides any integer, but not every float.
                                            repeat::<4>(inlined!(|nth| if self.integers
                                                | (first..last).contains(&(tap + nth as u32))
                                            {
                                                sum = filled(inlined!(|channel| sum[channel]
                                                    .with(four[nth], quad[nth][channel])));
                                            }));
                                        }),
                                    );
                                    for_channels(
                                        tile.channels,
                                        inlined!(|channel| {
                                            let value = if end == right {
                                                held(sum[channel] * rest, range)
                                            } else {
                                                sum[channel]
                                            };
                                            shared::write(cell(lane, channel, column), [value]);
                                        }),
                                    );
                                }),
                            );
                            if end == right {
                                rolled(
                                    own_warp,
                                    tile.size[0],
                                    WARPS,
                                    inlined!(|row| {
                                        shared::write(
                                            weights_down + (row * (WARP + 1) + lane) * working,
                                            [weight!(0, row, group + lane)],
                                        );
                                    }),
                                );
                            }
                            gpu::barrier();
                        }),
                    );
                    if own_row < tile.size[0] {
                        let [first, end] = taps(0, own_row);
                        rolled(
                            first.saturating_sub(group),
                            end.saturating_sub(group).min(WARP),
                            1,
                            inlined!(|row| {
                                let [weight]: [W; 1] = shared::read(
                                    weights_down + (own_row * (WARP + 1) + row) * working,
                                );
                                let quad = read_quad(
                                    tile.channels,
                                    inlined!(|channel| cell(row, channel, own_column)),
                                );
                                sums = quad_of(inlined!(|pixel, channel| sums[pixel][channel]
                                    .with(weight, quad[pixel][channel])));
                            }),
                        );
                    }
                }),
            );
            let (y, x) = (corner[0] + own_row, corner[1] + own_column);
            if (own_row < tile.size[0]) & (y < size[0]) & (x < size[1]) {
                let sums = quad_of(inlined!(|pixel, channel| held(sums[pixel][channel], range)));
                store(([image as u32, y, x, (size[1] - x).min(4)], sums));
            }
        }
    }
}

/// `value` within a range. NaN stays.
#[inline(always)]
pub fn held<W: Working>(value: W, [low, high]: [W; 2]) -> W {
    let value = if value < low { low } else { value };
    if value > high { high } else { value }
}
