//! A shortcut for the sum of a few floats of like size. `f64` additions are then exact, and so give the
//! bits of a [`Tally`](super::Tally) in a quarter of the instructions.

use super::key::Format;

const FRACTION: u32 = f64::MANTISSA_DIGITS - 1;

/// Some floats of one format. Each counts as the `f64` with the same exponent field and fraction, which
/// scales all of them alike, subnormals too.
#[derive(Clone, Copy)]
pub struct ShortSum {
    sum: f64,
    /// What the additions of `f64` terms have rounded away.
    error: f64,
    /// The high words of the largest term, and of the float below the smallest that is not 0.
    largest: u32,
    smallest: u32,
}

impl ShortSum {
    /// The most terms, other than a destination's own.
    pub const MOST_TERMS: u64 = (1 << Self::CARRY_BITS) - 1;
    const CARRY_BITS: u32 = 6;

    /// That of no terms.
    pub const EMPTY: Self = Self {
        sum: -0.0,
        error: 0.0,
        largest: 0,
        smallest: u32::MAX,
    };

    /// With one more term. Adding -0 changes nothing.
    #[inline(always)]
    pub fn with(self, format: Format, bits: u64) -> Self {
        let (term, high, below);
        if format.is_long() {
            let magnitude = bits & u64::MAX >> 1;
            [high, below] = [magnitude, magnitude.wrapping_sub(1)].map(|long| (long >> 32) as u32);
            term = f64::from_bits(bits);
        } else {
            let sign = (bits as u32) << (32 - format.bits) & 1 << 31;
            let magnitude = bits as u32 & u32::MAX >> (33 - format.bits);
            [high, below] = [magnitude, magnitude.wrapping_sub(1)];
            term = f64::from_bits(
                u64::from(sign) << 32 | u64::from(magnitude) << (FRACTION - format.fraction),
            );
        }
        let sum = self.sum + term;
        // Knuth's two-sum.
        let added = sum - self.sum;
        let lost = (self.sum - (sum - added)) + (term - added);
        Self {
            sum,
            error: if format.is_long() {
                self.error + lost
            } else {
                0.0
            },
            largest: self.largest.max(high),
            smallest: self.smallest.min(below),
        }
    }

    /// The rounded sum, unless the terms are too far apart in size, or not finite.
    #[inline(always)]
    pub fn rounded(self, format: Format) -> Option<u64> {
        let exponent = |word: u32| word >> (format.fraction % 32);
        let (highest, infinite) = (
            exponent(self.largest),
            (1 << (format.bits - 1 - format.fraction)) - 1,
        );
        let spread = highest.saturating_sub(exponent(self.smallest));
        if format.is_long() {
            // The errors must add up exactly too, and no partial sum may overflow.
            let is_exact = spread < FRACTION - 2 * Self::CARRY_BITS
                && highest + Self::CARRY_BITS + 1 < infinite;
            return is_exact.then(|| {
                if self.error == 0.0 {
                    self.sum
                } else {
                    self.sum + self.error
                }
                .to_bits()
            });
        }
        let (bits, dropped) = (self.sum.to_bits(), FRACTION - format.fraction);
        let magnitude = bits & u64::MAX >> 1;
        let nearest =
            (magnitude + (1 << (dropped - 1)) - 1 + (magnitude >> dropped & 1)) >> dropped;
        let nearest =
            nearest.min(u64::from(infinite) << format.fraction) | bits >> 63 << (format.bits - 1);
        (spread + Self::CARRY_BITS <= dropped && highest < infinite).then_some(nearest)
    }
}
