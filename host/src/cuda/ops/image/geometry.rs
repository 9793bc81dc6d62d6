//! How the blocks of each kernel lie over the output.

use ironwarp_kernels::ops::axis::WARP;
use ironwarp_kernels::ops::image::{
    MOST_ROWS, Profile, SUMMED_AT_ONCE, Scaling, Tile, words_of_sums,
};
use ironwarp_kernels::ops::{Divisor, THREADS};
use ironwarp_kernels::scalar::DType;

use crate::Result;
use crate::cuda::codegen::floor_power_of_two;
use crate::cuda::driver::{Multiprocessors, Target};
use crate::error::fail;
use crate::plan::image::{Fold, ImagePlan, Positions, Work};

/// What every GPU gives a block, and so several of them at once on a recent one.
const SHARED_BYTES: usize = 48 << 10;

#[derive(Clone, Copy)]
pub(super) enum Lay {
    /// As in the kernels' `Grid`. A thread holds `at_once` of a strip's rows.
    Teams {
        lanes: usize,
        teams: usize,
        halo: [usize; 2],
        rows: usize,
        at_once: usize,
    },
    Tiles(Tile),
}

#[derive(Clone, Copy)]
pub(super) struct Geometry {
    pub(super) lay: Lay,
    /// Across an image, and down it.
    pub(super) counts: [usize; 2],
    /// The most of a block, and the blocks that a multiprocessor must have registers for.
    pub(super) threads: usize,
    pub(super) resident: usize,
    pub(super) shared_bytes: usize,
}

/// Whether a median has a kernel with no loops.
pub(super) fn has_network(plan: &ImagePlan) -> bool {
    matches!(
        plan.method.work,
        Work::Filter {
            fold: Fold::Median(..=32),
            taps: [3, 3] | [5, 5],
            ..
        }
    )
}

impl Geometry {
    pub(super) fn new(plan: &ImagePlan, gpu: Multiprocessors) -> Result<Self> {
        let ([images, height, width, channels], threads) = (plan.shape(), THREADS as usize);
        let (quads, size) = (
            images * height * width.div_ceil(4),
            plan.method.working.size().max(4),
        );
        // Up to `most` rows for a thread, while there are threads to fill the GPU.
        let rows_for = |most: usize| floor_power_of_two(quads / (gpu.count * 1536)).min(most);
        // The blocks of a multiprocessor were chosen on an H200, for one channel and for three of 32 bits.
        let resident = |[one, three]: [usize; 2]| {
            if size * channels == 4 {
                one
            } else {
                (three * 12 / (size * channels).max(12)).max(1)
            }
        };
        let plain = |lanes: usize, rows: [usize; 2], blocks: [usize; 2]| Self {
            resident: resident(blocks),
            ..Self::of_teams(plan, [threads, lanes], [0; 2], rows)
        };
        let geometry = match plan.method.work {
            Work::Filter {
                fold: Fold::Separable,
                taps: [_, across],
                ..
            } => {
                let halo = [across / 2, (across - 1) / 2].map(|pixels| pixels.div_ceil(4));
                let (threads, quad) = (
                    if halo[0] <= 4 { threads / 2 } else { threads },
                    4 * channels * size,
                );
                let rows = floor_power_of_two((192 / quad).min(SHARED_BYTES / (threads * quad)))
                    .min(MOST_ROWS);
                Self {
                    shared_bytes: rows * threads * quad,
                    ..Self::of_teams(plan, [threads; 2], halo, [rows; 2])
                }
            }
            Work::Filter {
                fold: Fold::Sums,
                taps,
                ..
            } => Self::of_sums(plan, taps, gpu),
            Work::Filter {
                taps: [side, _], ..
            } if has_network(plan) => {
                let rows = if plan.method.working == DType::U8 && gpu.target > Target::Sm70 {
                    2
                } else {
                    1
                };
                plain(32, [rows; 2], if side == 3 { [4, 2] } else { [3, 1] })
            }
            Work::Filter { .. } => plain(32, [rows_for(4), 1], [1; 2]),
            Work::Resize(Profile::Nearest | Profile::Bilinear) => {
                let is_enlarging = (plan.planes[0].size[0] as usize) < height;
                plain(32, [rows_for(if is_enlarging { 64 } else { 2 }), 1], [4, 3])
            }
            Work::Resize(profile) => Self::of_tiles(plan, profile, gpu),
            // A warp's pixels lie in few rows at any angle, and its stores still fill sectors.
            // The simplest need few registers, and more blocks hide the wait for their loads.
            Work::Warp(Profile::Nearest | Profile::Bilinear, Positions::Affine(_)) => {
                plain(8, [1; 2], [6, 1])
            }
            Work::Warp(..) => plain(8, [1; 2], [4, 1]),
        };
        if images * geometry.counts[1] + threads >= Divisor::SHORT_LIMIT as usize {
            fail!(
                TooLarge,
                "{images} images of {height} rows are past the GPU's limit of 2^31 strips"
            );
        }
        Ok(geometry)
    }

    /// With up to so many `threads` and `lanes`, which a narrow image shares out evenly.
    fn of_teams(
        plan: &ImagePlan,
        [threads, lanes]: [usize; 2],
        halo: [usize; 2],
        [rows, at_once]: [usize; 2],
    ) -> Self {
        let ([_, height, width, _], helpers) = (plan.shape(), halo[0] + halo[1]);
        let tiles = width.div_ceil(4).div_ceil(lanes - helpers);
        let lanes = if tiles > 4 {
            lanes
        } else {
            width.div_ceil(4).div_ceil(tiles) + helpers
        };
        Self {
            lay: Lay::Teams {
                lanes,
                teams: threads / lanes,
                halo,
                rows,
                at_once,
            },
            counts: [tiles, height.div_ceil(rows)],
            threads,
            resident: 1,
            shared_bytes: 0,
        }
    }

    /// A strip starts with a whole window of rows, so the strips are only as many as the GPU runs at once.
    fn of_sums(plan: &ImagePlan, [_, across]: [usize; 2], gpu: Multiprocessors) -> Self {
        const RESIDENT_THREADS: usize = 768;
        let ([images, height, width, channels], threads) = (
            plan.shape(),
            (2 * across).next_power_of_two().clamp(128, 512),
        );
        // Few sizes, as each is another kernel.
        let (halo, at_once) = (
            (across / 2 + 1).next_power_of_two().div_ceil(4),
            floor_power_of_two(SUMMED_AT_ONCE / channels),
        );
        let (tiles, resident) = (
            width.div_ceil(4 * (threads - 2 * halo)),
            RESIDENT_THREADS.div_ceil(threads),
        );
        let rows = height
            .div_ceil((resident * gpu.count / (images * tiles)).max(1))
            .next_multiple_of(8);
        let lanes = (width.div_ceil(4 * tiles) + 2 * halo).next_multiple_of(WARP as usize);
        Self {
            lay: Lay::Teams {
                lanes,
                teams: 1,
                halo: [halo; 2],
                rows,
                at_once,
            },
            counts: [tiles, height.div_ceil(rows)],
            threads,
            resident,
            shared_bytes: 4 * at_once * channels * words_of_sums(threads as u32) as usize,
        }
    }

    /// The widest tile whose source is one chunk, or else the narrowest.
    fn of_tiles(plan: &ImagePlan, profile: Profile, gpu: Multiprocessors) -> Self {
        let ([images, height, width, channels], working) =
            (plan.shape(), plan.method.working.size() as u32);
        let largest = |axis: usize| {
            plan.planes
                .iter()
                .fold(1, |most, plane| plane.size[axis].max(most))
        };
        let across = Scaling {
            profile,
            from: largest(1),
            to: width as u32,
        };
        // A column's weights start at a quad, and so does a chunk.
        let taps = (across.most_taps() + 3).next_multiple_of(4);
        let bytes = |tile: Tile| tile.ends(working, plan.planes[0].pixel)[5] as usize;
        let mut tile = Tile {
            size: [WARP, WARP.min(width.next_power_of_two() as u32).max(4)],
            chunk: 0,
            taps,
            channels: channels as u32,
        };
        loop {
            let span = (u64::from(tile.size[1] - 1) * u64::from(across.from))
                .div_ceil(width as u64)
                + u64::from(taps);
            tile.chunk = (span.min(SHARED_BYTES as u64) as u32).next_multiple_of(4);
            tile.taps = taps.min(tile.chunk);
            if bytes(tile) <= SHARED_BYTES || tile.size[1] == 4 {
                break;
            }
            tile.size[1] /= 2;
        }
        while bytes(tile) > SHARED_BYTES {
            tile.chunk = (tile.chunk / 2).next_multiple_of(4);
            tile.taps = taps.min(tile.chunk);
        }
        let counts = |tile: Tile| {
            [
                width.div_ceil(tile.size[1] as usize),
                height.div_ceil(tile.size[0] as usize),
            ]
        };
        let has_rows_to_spare = |tile: Tile| {
            tile.size[0] > 1
                && tile.size[0] as usize * largest(0) as usize > 2 * WARP as usize * height
        };
        while images * counts(tile)[0] * counts(tile)[1] < 8 * gpu.count && has_rows_to_spare(tile)
        {
            tile.size[0] /= 2;
        }
        Self {
            lay: Lay::Tiles(tile),
            counts: counts(tile),
            threads: THREADS as usize,
            resident: if working == 4 { 4 } else { 2 },
            shared_bytes: bytes(tile),
        }
    }

    pub(super) fn lanes(&self) -> usize {
        match self.lay {
            Lay::Teams { lanes, .. } => lanes,
            Lay::Tiles(_) => self.threads,
        }
    }

    /// The blocks for a batch, and the threads of each.
    pub(super) fn blocks(&self, images: usize) -> (usize, usize) {
        let teams = if let Lay::Teams { teams, .. } = self.lay {
            teams
        } else {
            1
        };
        (
            self.counts[0] * (images * self.counts[1]).div_ceil(teams),
            (teams * self.lanes()).next_multiple_of(WARP as usize),
        )
    }
}
