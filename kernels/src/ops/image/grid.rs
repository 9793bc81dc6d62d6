//! How threads lie over a batch of images.

use crate::arch::wire::wired;
use crate::ops::{Divisor, block, thread};

/// A *team* of lanes takes a tile's quads in a *strip* of rows. The teams of a block take strips below each
/// other, and go on into the next image, so narrow images fill blocks too.
#[derive(Clone, Copy, Debug)]
pub struct Grid {
    /// Across an image.
    pub tiles: Divisor,
    /// Down an image.
    pub strips: Divisor,
    /// Of a team.
    pub lanes: Divisor,
    /// Of a block.
    pub teams: u32,
    /// The lanes at each end of a team that only help the others.
    pub halo: [u32; 2],
    /// Of a strip.
    pub rows: u32,
    /// The output's images, height and width.
    pub shape: [u32; 3],
}
wired!(Grid {
    tiles,
    strips,
    lanes,
    teams,
    halo,
    rows,
    shape
});

/// A thread's first quad of the output.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub(super) image: u32,
    pub(super) y: u32,
    pub(super) x: i32,
    pub(super) lane: u32,
    /// Whether its team has a strip. If not, it has that of the first image.
    pub(super) has_strip: bool,
    /// Those of the strip that exist.
    pub(super) rows: u32,
    /// The pixels that it stores of each, from 0 to 4.
    pub(super) count: u32,
}

impl Grid {
    #[inline(always)]
    pub(super) fn place(self) -> Place {
        let split = |divisor: Divisor, number: u32| {
            let (quotient, remainder) = divisor.split_short(number.into());
            (quotient as u32, remainder as u32)
        };
        let ((band, tile), (team, lane)) =
            (split(self.tiles, block()), split(self.lanes, thread()));
        let ((image, strip), [images, height, width]) =
            (split(self.strips, band * self.teams + team), self.shape);
        let (has_strip, y) = ((team < self.teams) & (image < images), strip * self.rows);
        let stored = self.lanes.value as u32 - self.halo[0] - self.halo[1];
        let own = lane.wrapping_sub(self.halo[0]);
        let x = (tile * stored).wrapping_add(own).wrapping_mul(4);
        Place {
            image: if has_strip { image } else { 0 },
            rows: self.rows.min(height - y),
            count: if has_strip & (own < stored) {
                width.saturating_sub(x).min(4)
            } else {
                0
            },
            x: x as i32,
            y,
            lane,
            has_strip,
        }
    }
}

impl Place {
    /// What a [`Store`](super::Store) needs to know of the quad in a row of the strip.
    #[inline(always)]
    pub(super) fn at(self, row: u32) -> [u32; 4] {
        [self.image, self.y + row, self.x as u32, self.count]
    }
}

/// What a filter's kernel is given, beside its grid.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// Down, and across.
    pub(super) taps: [u32; 2],
    /// Where the output's first pixel is in the source. Its column is a multiple of four.
    pub(super) origin: [i32; 2],
    pub(super) channels: u32,
    /// Those of a strip and of a block, as constants.
    pub(super) rows: u32,
    pub(super) threads: u32,
}
wired!(Form {
    taps,
    origin,
    channels,
    rows,
    threads
});
