//! Samples an image at any positions. Those are a row and a column in fixed point, with 32 bits after it, and
//! pixels' centres are whole.

use super::grid::Place;
use super::resize::{fraction, lerp};
use super::source::Source;
use super::{Pixel, Plane, Profile, Quad, Store, Working, filled, rolled, shifted};
use crate::arch::Ieee;
use crate::ops::repeat;
use crate::scalar::cast;

/// A coordinate in fixed point. NaN is far outside, and nothing is more than 2^30 from 0.
#[inline(always)]
pub fn fixed(coordinate: f64) -> i64 {
    const FAR: f64 = (1 << 30) as f64;
    let held = if coordinate > -FAR { coordinate } else { -FAR };
    ((if held < FAR { held } else { FAR }) * (1u64 << 32) as f64).round_to_even() as i64
}

/// The position for the output's pixel in row `y` and column `x`. For its row and then its column, `matrix` has
/// the factors of `x`, `y` and 1.
#[inline(always)]
pub fn affine(matrix: [[i64; 3]; 2], y: u32, x: u32) -> [i64; 2] {
    filled(inlined!(|axis| matrix[axis][0] * i64::from(x)
        + matrix[axis][1] * i64::from(y)
        + matrix[axis][2]))
}

/// [`affine`], divided by a third such sum.
#[inline(always)]
pub fn perspective(matrix: [[f64; 3]; 3], y: u32, x: u32) -> [i64; 2] {
    let [row, column, divisor] = filled(inlined!(
        |nth| matrix[nth][0].fma(x.into(), matrix[nth][1].fma(y.into(), matrix[nth][2]))
    ));
    [fixed(row / divisor), fixed(column / divisor)]
}

/// The first tap's row and column, and the taps along each axis.
#[inline(always)]
fn window(profile: Profile, position: [i64; 2]) -> ([i32; 2], u32) {
    match profile {
        Profile::Nearest => (
            filled(inlined!(|axis| ((position[axis] + (1 << 31)) >> 32) as i32)),
            1,
        ),
        _ => (
            filled(inlined!(
                |axis| (position[axis] >> 32) as i32 + 1 - profile.radius() as i32
            )),
            2 * profile.radius(),
        ),
    }
}

/// Whether all taps at a position lie in an image of this size.
#[inline(always)]
pub fn is_inside(profile: Profile, position: [i64; 2], size: [u32; 2]) -> bool {
    let (first, taps) = window(profile, position);
    ((first[0] as u32) < size[0].saturating_sub(taps - 1))
        & ((first[1] as u32) < size[1].saturating_sub(taps - 1))
}

/// As in [`lerp`], a weight of 0 hides what is not finite.
#[inline(always)]
fn added<W: Working>(sum: W, weight: W, value: W, integers: bool) -> W {
    core::hint::select_unpredictable(
        !integers & (weight == W::constant(0.0)),
        sum,
        sum.with(weight, value),
    )
}

/// The value at a position, from the `pixel` in each row and column. No filter widens.
#[inline(always)]
pub fn sample<W: Working>(
    profile: Profile,
    position: [i64; 2],
    integers: bool,
    pixel: impl Fn(i32, i32) -> Pixel<W>,
) -> Pixel<W> {
    let ([y, x], taps) = window(profile, position);
    let [down, across]: [W; 2] = filled(inlined!(|axis| fraction(position[axis] as u32)));
    if taps == 1 {
        return pixel(y, x);
    } else if taps == 2 {
        let [upper, lower]: [Pixel<W>; 2] = filled(inlined!(|row| {
            let (left, right) = (pixel(y + row as i32, x), pixel(y + row as i32, x + 1));
            filled(inlined!(|channel| lerp(
                left[channel],
                right[channel],
                across,
                integers
            )))
        }));
        return filled(inlined!(|channel| lerp(
            upper[channel],
            lower[channel],
            down,
            integers
        )));
    }
    let distance = |tap: u32, share: W| {
        (cast::<i32, W>(tap as i32 + 1 - profile.radius() as i32) - share).extent()
    };
    let (mut weights, mut totals, mut sum) = ([W::START; 6], [W::START; 2], [W::START; 4]);
    repeat::<6>(inlined!(|tap| if (tap as u32) < taps {
        weights[tap] = profile.weight(distance(tap as u32, across));
        totals[1] = totals[1] + weights[tap];
    }));
    rolled(
        0,
        taps,
        1,
        inlined!(|row| {
            let (weight, mut line) = (profile.weight(distance(row, down)), [W::START; 4]);
            repeat::<6>(inlined!(|tap| if (tap as u32) < taps {
                let own = pixel(y + row as i32, x + tap as i32);
                line = filled(inlined!(|channel| added(
                    line[channel],
                    weights[tap],
                    own[channel],
                    integers
                )));
            }));
            (totals[0], sum) = (
                totals[0] + weight,
                filled(inlined!(|channel| added(
                    sum[channel],
                    weight,
                    line[channel],
                    integers
                ))),
            );
        }),
    );
    filled(inlined!(|channel| sum[channel] / (totals[0] * totals[1])))
}

/// `positions` gives those of a quad, as a store would know it.
#[inline(always)]
pub(super) fn run<W: Working>(
    place: Place,
    (profile, integers): (Profile, bool),
    source: Source<W, impl Fn((u64, u32)) -> Quad<W>, impl Fn((u64, bool)) -> Pixel<W>>,
    positions: impl Fn([u32; 4]) -> [[i64; 2]; 4],
    store: impl Store<W>,
) {
    rolled(
        0,
        if place.count > 0 { place.rows } else { 0 },
        1,
        inlined!(|row| {
            let (mut positions, mut quad) = (positions(place.at(row)), [[W::START; 4]; 4]);
            let mut is_plain = profile.radius() == 1;
            repeat::<4>(inlined!(
                |nth| is_plain &= is_inside(profile, positions[nth], source.plane.size)
            ));
            if is_plain {
                let short = if profile == Profile::Nearest {
                    profile
                } else {
                    Profile::Bilinear
                };
                quad = filled(inlined!(|nth| {
                    let [top, left] = window(short, positions[nth]).0;
                    let (corner, plane) = (source.plane.at(top as u32, left as u32), source.plane);
                    sample(
                        short,
                        positions[nth],
                        integers,
                        inlined!(|y, x| {
                            (source.pixel)((
                                Plane {
                                    address: corner,
                                    ..plane
                                }
                                .at((y - top) as u32, (x - left) as u32),
                                true,
                            ))
                        }),
                    )
                }));
            } else {
                rolled(
                    0,
                    4,
                    1,
                    inlined!(|_| {
                        quad = shifted(
                            quad,
                            sample(
                                profile,
                                positions[0],
                                integers & !source.edge.is_constant,
                                inlined!(|y, x| source.pixel(y, x)),
                            ),
                        );
                        positions = shifted(positions, positions[0]);
                    }),
                );
            }
            store((place.at(row), quad));
        }),
    );
}
