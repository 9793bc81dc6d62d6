//! The grid of a separable filter, and what lies beyond an image's edge.
//!
//! A block takes a few rows of a span of samples. It filters them down the columns into shared
//! memory, and then along the rows. The ends of the span are a halo, which only the first pass
//! writes.

#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
mod templates;

use super::{Divisor, THREADS};

/// Neighbouring samples that a thread takes.
pub const LANES: u32 = 4;
/// The samples of a block's row, the halo included.
pub const SPAN: u32 = LANES * THREADS;

/// How an index outside an axis is brought back.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extension {
    /// To the nearest end.
    Clamp,
    /// `c b a | a b c`.
    Reflect,
    /// `c b | a b c`.
    Mirror,
}

impl Extension {
    /// The reverse of `as u32`.
    #[inline(always)]
    pub fn from_number(number: u32) -> Self {
        match number {
            0 => Self::Clamp,
            1 => Self::Reflect,
            _ => Self::Mirror,
        }
    }

    /// After how many indices a reflected axis of `len` repeats.
    pub fn period(self, len: u64) -> Divisor {
        Divisor::new(2 * (len - u64::from(self == Self::Mirror)), true)
    }

    /// The index that stands for `index`, and whether that is itself.
    #[inline(always)]
    pub fn locate(self, index: i64, len: u64, period: Divisor) -> (u64, bool) {
        let mapped = if self == Self::Clamp {
            (index.max(0) as u64).min(len - 1)
        } else {
            // Both reflections are symmetric about the start, so no negative number is divided.
            let repeats_end = u64::from(self == Self::Reflect);
            let distance = if index < 0 {
                index.unsigned_abs() - repeats_end
            } else {
                index as u64
            };
            let (_, phase) = period.split_long(distance);
            phase.min(period.value - repeats_end - phase)
        };
        (mapped, (index as u64) < len)
    }

    /// [`Self::locate`] for a sample of a row of `width` pixels.
    #[inline(always)]
    pub fn locate_sample(
        self,
        sample: i64,
        channels: u32,
        width: u64,
        period: Divisor,
    ) -> (u64, bool) {
        let whole = |channels: i64| {
            (
                sample.div_euclid(channels),
                sample.rem_euclid(channels) as u64,
            )
        };
        // Constant divisors, as the GPU has no divider.
        let (pixel, channel) = match channels {
            1 => whole(1),
            2 => whole(2),
            3 => whole(3),
            _ => whole(4),
        };
        let (pixel, inside) = self.locate(pixel, width, period);
        (pixel * u64::from(channels) + channel, inside)
    }
}

/// How blocks lie over an image.
#[derive(Clone, Copy, Debug)]
pub struct SeparableGrid {
    /// Blocks across the image.
    pub across: Divisor,
    /// The sample of the first block's first thread: negative by the halo, and more to align stores.
    pub origin: i64,
    /// The samples of halo on the left and on the right, in whole [`LANES`].
    pub halo: [u32; 2],
    /// Rows of a block.
    pub rows: u32,
}

impl SeparableGrid {
    /// The samples of a row that a block stores.
    #[inline(always)]
    pub fn stored(halo: [u32; 2]) -> u32 {
        SPAN - halo[0] - halo[1]
    }

    /// A thread's first row and first sample, and whether it is outside the halo.
    #[inline(always)]
    pub fn locate(self, block: u32, thread: u32) -> (u64, i64, bool) {
        let (down, across) = self.across.split_short(block.into());
        let (offset, stored) = (thread * LANES, Self::stored(self.halo));
        let sample = self.origin + (across * u64::from(stored)) as i64 + i64::from(offset);
        (
            down * u64::from(self.rows),
            sample,
            offset.wrapping_sub(self.halo[0]) < stored,
        )
    }
}

/// Whether all `count` indices from `first` lie in an axis of `len`, and `also`.
#[inline(always)]
pub fn all_inside(first: i64, count: u32, len: u64, also: bool) -> bool {
    also & (first >= 0) & (first + i64::from(count) <= len as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn extensions_repeat_as_drawn() {
        let drawn = |extension: Extension, len: u64| {
            core::array::from_fn::<_, 13, _>(|i| {
                extension.locate(i as i64 - 5, len, extension.period(len)).0
            })
        };
        assert_eq!(
            drawn(Extension::Clamp, 3),
            [0, 0, 0, 0, 0, 0, 1, 2, 2, 2, 2, 2, 2]
        );
        assert_eq!(
            drawn(Extension::Reflect, 3),
            [1, 2, 2, 1, 0, 0, 1, 2, 2, 1, 0, 0, 1]
        );
        assert_eq!(
            drawn(Extension::Mirror, 3),
            [1, 0, 1, 2, 1, 0, 1, 2, 1, 0, 1, 2, 1]
        );
        assert_eq!(drawn(Extension::Reflect, 1), [0; 13]);
        assert_eq!(drawn(Extension::Mirror, 1), [0; 13]);
    }
}
