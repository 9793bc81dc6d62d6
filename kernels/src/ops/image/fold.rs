//! The taps of a filter.

use super::{Quad, rolled};
use crate::arch::Ieee;
use crate::ops::repeat;
use crate::scalar::Scalar;

/// What a filter folds. Floats are weighted and added. Of keys, the largest is kept, and a weight is a mask.
pub trait Fold: Scalar {
    /// The first tap leaves no trace of it.
    const START: Self;

    /// With one more tap.
    fn with(self, weight: Self, value: Self) -> Self;
}

macro_rules! folds {
    ($($($kind:ty),*: $start:literal, |$so_far:ident, $weight:ident, $value:ident| $with:expr;)*) => {$($(
        impl Fold for $kind {
            const START: Self = $start;

            #[inline(always)]
            fn with(self, $weight: Self, $value: Self) -> Self {
                let $so_far = self;
                $with
            }
        }
    )*)*};
}
folds! {
    f32, f64: -0.0, |sum, weight, value| weight.fma(value, sum);
    u8, u32, u64: 0, |largest, mask, key| largest.max(key & mask);
}

/// Goes through `taps` along a row in order, for all pixels of a quad. `quad` gives the one that lies so many
/// further, and `visit` gets a tap's number and the quad under it.
#[inline(always)]
pub(super) fn along<V: Copy>(
    taps: u32,
    quad: impl Fn(i32) -> Quad<V>,
    mut visit: impl FnMut(u32, Quad<V>),
) {
    // Taps are counted from the start of a quad, and go in fours.
    let before = (taps / 2).div_ceil(4);
    let (start, mut own) = (4 * before - taps / 2, quad(-(before as i32)));
    let (end, last) = (start + taps, (start + taps - 1) & !3);
    macro_rules! four {
        ($first:expr, $wanted:expr) => {{
            let (first, wanted): (u32, core::ops::Range<u32>) = ($first, $wanted);
            let next = if wanted.end > 1 {
                quad((first / 4 + 1) as i32 - before as i32)
            } else {
                own
            };
            repeat::<4>(inlined!(|nth| if wanted.contains(&(nth as u32)) {
                let under = super::filled(inlined!(
                    |pixel| [own, next][(pixel + nth) / 4][(pixel + nth) % 4]
                ));
                visit(first + nth as u32 - start, under);
            }));
            own = next;
        }};
    }
    four!(0, start..end);
    rolled(4, last, 4, inlined!(|first| four!(first, 0..4)));
    if last > 0 {
        four!(last, 0..end - last);
    }
    let _ = own;
}
