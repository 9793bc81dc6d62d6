//! The weights of resampling filters.

use core::f64::consts::PI;

use super::Fold;
use crate::ops::linalg::Part;
use crate::ops::repeat;
use crate::scalar::cast;

/// `f32` or `f64`.
pub trait Working: Part + Fold {}

impl<W: Part + Fold> Working for W {}

/// A filter, by its weight at each distance from its centre.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(missing_docs)]
pub enum Profile {
    Nearest,
    Bilinear,
    Triangle,
    CatmullRom,
    Lanczos3,
    Area,
}

/// `sin(π x) / π`, which is exactly 0 at whole numbers.
#[inline(always)]
fn wave<W: Working>(x: W) -> W {
    let whole = x.round_to_even();
    let (rest, one) = (x - whole, W::constant(1.0));
    // Taylor's series, from its last term.
    let (terms, mut series) = (if size_of::<W>() == 4 { 6 } else { 10 }, one);
    repeat::<10>(inlined!(|nth| if nth < terms {
        let power = 2.0 * (terms - nth) as f64;
        series = (rest * rest * W::constant(-PI * PI / (power * (power + 1.0)))).fma(series, one);
    }));
    let half = whole * W::constant(0.5);
    if half == half.round_down() {
        rest * series
    } else {
        -rest * series
    }
}

impl Profile {
    /// The reverse of `as u32`.
    #[inline(always)]
    pub(super) fn from_number(number: u32) -> Self {
        match number {
            0 => Self::Nearest,
            1 => Self::Bilinear,
            2 => Self::Triangle,
            3 => Self::CatmullRom,
            4 => Self::Lanczos3,
            _ => Self::Area,
        }
    }

    /// From this distance on, its weight is 0.
    #[inline(always)]
    pub fn radius(self) -> u32 {
        match self {
            Self::CatmullRom => 2,
            Self::Lanczos3 => 3,
            _ => 1,
        }
    }

    /// At a distance from 0 up to the radius.
    #[inline(always)]
    pub(super) fn weight<W: Working>(self, distance: W) -> W {
        let number = W::constant;
        match self {
            Self::CatmullRom if distance < number(1.0) => {
                (distance.fma(number(1.5), number(-2.5)) * distance).fma(distance, number(1.0))
            }
            Self::CatmullRom => (distance
                .fma(number(-0.5), number(2.5))
                .fma(distance, number(-4.0)))
            .fma(distance, number(2.0)),
            Self::Lanczos3 if distance == number(0.0) => number(1.0),
            Self::Lanczos3 => {
                wave(distance) * wave(distance * number(1.0 / 3.0)) * number(3.0)
                    / (distance * distance)
            }
            _ => number(1.0) - distance,
        }
    }
}

/// One axis of a resize whose filter widens when it shrinks. Distances are exact: they count `2 * to`-ths of a pixel.
#[derive(Clone, Copy)]
pub struct Scaling {
    /// The filter.
    pub profile: Profile,
    /// The source's pixels, from 1 to [`Edge::LONGEST`](super::Edge::LONGEST).
    pub from: u32,
    /// The output's, likewise.
    pub to: u32,
}

impl Scaling {
    #[inline(always)]
    fn reach(self) -> u64 {
        match self.profile {
            Profile::Area => u64::from(self.from + self.to),
            other => u64::from(2 * other.radius()) * u64::from(self.from.max(self.to)),
        }
    }

    /// No output has more taps.
    pub fn most_taps(self) -> u32 {
        self.reach().div_ceil(self.to.into()).min(self.from.into()) as u32
    }

    /// The first pixel that `output` reads, and the one after its last.
    #[inline(always)]
    pub fn taps(self, output: u32) -> [u32; 2] {
        let (centre, to) = (
            u64::from(2 * output + 1) * u64::from(self.from),
            u64::from(self.to.max(1)),
        );
        let first = (centre + to).saturating_sub(self.reach()) / (2 * to);
        [
            first as u32,
            ((centre + self.reach() + to - 1) / (2 * to)).min(self.from.into()) as u32,
        ]
    }

    /// That of one of its taps, before they are scaled to add up to 1.
    #[inline(always)]
    pub fn weight<W: Working>(self, output: u32, tap: u32) -> W {
        let distance = (u64::from(2 * tap + 1) * u64::from(self.to))
            .abs_diff(u64::from(2 * output + 1) * u64::from(self.from));
        match self.profile {
            Profile::Area => {
                cast((self.reach() - distance).min(u64::from(2 * self.from.min(self.to))))
            }
            other => other.weight(cast::<u64, W>(distance) / cast(2 * self.from.max(self.to))),
        }
    }

    /// What the weights of `output` are divided by.
    #[inline(always)]
    pub fn total<W: Working>(self, output: u32, [first, end]: [u32; 2]) -> W {
        let mut total = W::constant(0.0);
        super::rolled(
            first,
            end,
            1,
            inlined!(|tap| total = total + self.weight(output, tap)),
        );
        total
    }
}
