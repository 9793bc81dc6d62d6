//! Nearest and bilinear resizing. Positions are in fixed point, with 32 bits after it.

use core::hint::select_unpredictable;

use super::grid::Place;
use super::{Pixel, Plane, Quad, Store, Working, filled, quad_of, rolled};
use crate::arch::wire::wired;
use crate::ops::Divisor;
use crate::scalar::cast;

/// `from / (2 * to)` with 64 bits after its point, rounded up.
///
/// So a centre is over by less than `2 * to / 2^64`. The next whole number is at least `1 / (2 * to)` away,
/// which is more where sides are below 2^31. So the whole part is exact, and below `from`.
#[derive(Clone, Copy)]
pub struct Ratio {
    /// All but the lowest 32 bits.
    pub high: u64,
    /// Those.
    pub low: u32,
}
wired!(Ratio { high, low });

impl Ratio {
    /// `to` is a long divisor, and `unit` is what it makes of 2^63.
    #[inline(always)]
    pub(super) fn with(from: u32, to: Divisor, unit: [u64; 2]) -> Self {
        let rest = to.split_long(u64::from(from) * unit[1] + to.value - 1).0;
        let ratio = u128::from(from) * u128::from(unit[0]) + u128::from(rest);
        Self {
            high: (ratio >> 32) as u64,
            low: ratio as u32,
        }
    }

    /// Of an axis.
    pub fn new(from: u32, to: u32) -> Self {
        let to = u64::from(to);
        Self::with(
            from,
            Divisor::new(to, true),
            [(1 << 63) / to, (1 << 63) % to],
        )
    }

    #[inline(always)]
    fn centre(self, output: u32) -> u64 {
        let odd = u64::from(output << 1 | 1);
        odd.wrapping_mul(self.high)
            .wrapping_add((odd * u64::from(self.low)) >> 32)
    }

    /// The pixel that holds an output's centre.
    #[inline(always)]
    pub fn nearest(self, output: u32) -> u32 {
        (self.centre(output) >> 32) as u32
    }

    /// The two pixels around an output's centre, of an axis of `from`, and the share of the second.
    #[inline(always)]
    pub fn neighbours<W: Working>(self, output: u32, from: u32) -> ([u32; 2], W) {
        let position = self.centre(output).wrapping_sub(1 << 31);
        let whole = (position >> 32) as i32;
        let (first, rest) = if whole < 0 {
            (0, 0)
        } else {
            (whole as u32, position as u32)
        };
        ([first, (first + 1).min(from - 1)], fraction(rest))
    }
}

#[inline(always)]
pub(super) fn fraction<W: Working>(bits: u32) -> W {
    let whole: W = if size_of::<W>() == 4 {
        cast(bits as f32)
    } else {
        cast(f64::from(bits))
    };
    whole * W::constant(1.0 / (1u64 << 32) as f64)
}

/// `a + (b - a) * t`, with one rounding for the product and the sum. Where `t` is 0 it is `a`, whatever `b` is.
/// That takes no care if they come from `integers`.
#[inline(always)]
pub fn lerp<W: Working>(a: W, b: W, t: W, integers: bool) -> W {
    select_unpredictable(!integers & (t == W::constant(0.0)), a, (b - a).fma(t, a))
}

/// The pixels only pass through, so they may be any bits.
#[inline(always)]
pub(super) fn nearest<W: Working>(
    place: Place,
    plane: Plane,
    ratios: [Ratio; 2],
    pixel: impl Fn((u64, bool)) -> Pixel<W>,
    store: impl Store<W>,
) {
    let columns: [u32; 4] = filled(inlined!(|nth| ratios[1]
        .nearest(place.x as u32 + nth as u32)
        .min(plane.size[1] - 1)));
    rolled(
        0,
        if place.count > 0 { place.rows } else { 0 },
        1,
        inlined!(|row| {
            let y = ratios[0].nearest(place.y + row);
            store((
                place.at(row),
                filled(inlined!(|nth| pixel((plane.at(y, columns[nth]), true)))),
            ));
        }),
    );
}

/// A thread keeps the two rows that it last blended, as the next output often lies between them too.
/// The two holes are the same, but for their names, as they start two branches.
#[inline(always)]
pub(super) fn bilinear<W: Working>(
    place: Place,
    (plane, integers): (Plane, bool),
    ratios: [Ratio; 2],
    (pixel, next_pixel): (
        impl Fn((u64, bool)) -> Pixel<W>,
        impl Fn((u64, bool)) -> Pixel<W>,
    ),
    store: impl Store<W>,
) {
    if place.count == 0 {
        return;
    }
    let columns: [([u32; 2], W); 4] = filled(inlined!(|nth| ratios[1].neighbours(
        place.x as u32 + (nth as u32).min(place.count - 1),
        plane.size[1]
    )));
    macro_rules! blended {
        ($pixel:ident, $y:expr) => {
            filled(inlined!(|nth| {
                // The second pixel needs no address of its own. Past the edge it has no effect.
                let ([left, right], share) = columns[nth];
                let (address, has_second) = (plane.at($y, left), right > left);
                let a = $pixel((address, true));
                let b = $pixel((address + u64::from(plane.pixel), has_second));
                let share = if integers & !has_second {
                    W::constant(0.0)
                } else {
                    share
                };
                filled(inlined!(|channel| {
                    let b = select_unpredictable(integers | has_second, b[channel], a[channel]);
                    lerp(a[channel], b, share, integers)
                }))
            }))
        };
    }
    let (mut held, mut rows): (_, [Quad<W>; 2]) = ([u32::MAX; 2], [[[W::START; 4]; 4]; 2]);
    rolled(
        0,
        place.rows,
        1,
        inlined!(|row| {
            let (wanted, share) = ratios[0].neighbours(place.y + row, plane.size[0]);
            if wanted[0] != held[0] {
                rows = match wanted[0] == held[1] {
                    true => [rows[1], blended!(next_pixel, wanted[1])],
                    false => [blended!(pixel, wanted[0]), blended!(pixel, wanted[1])],
                };
                held = wanted;
            }
            store((
                place.at(row),
                quad_of(inlined!(|pixel, channel| lerp(
                    rows[0][pixel][channel],
                    rows[1][pixel][channel],
                    share,
                    integers
                ))),
            ));
        }),
    );
}
