//! What a scatter makes of the values that go to one destination. It is the same in any order and
//! grouping, so threads may add them as they come.
//!
//! Floats are added as integers. Their binary places are cut into bins of 32, at fixed places. A tally
//! has a limb for the highest bin that any of its values reaches, and for two or three below. A value's
//! bits in a bin depend on no other value, so a limb is exact whenever it joined.

use core::array::from_fn;

use super::key::{Format, Order, Word};
use crate::arch::wire::{Registers, Wire};

/// What a destination does with its values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Update {
    Replace,
    Min,
    Max,
    Add,
}

/// An update of elements of one format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct Rule {
    pub update: Update,
    pub format: Format,
}

impl Wire for Rule {
    #[inline(always)]
    fn read(registers: &mut impl Registers) -> Self {
        let update = match registers.read_word() {
            0 => Update::Replace,
            1 => Update::Min,
            2 => Update::Max,
            _ => Update::Add,
        };
        let format = Wire::read(registers);
        Self { update, format }
    }

    fn write(self, _: &mut impl Registers) {
        unreachable!("a rule is only an input")
    }
}

/// The number of the binary place of 1. One bin then holds 2^-28 to 2^3, and so all bits of most `f32`
/// near 1. It is high enough that every float's bin is above the marks of zeros.
const PLACE_OF_ONE: i32 = 28 + 32 * 36;
/// The mark of infinities and NaN. Two limbs then count those that are not -∞, and not +∞.
const NOT_FINITE: u64 = 1 << 10;

/// A finite float is `digits` at the place `lowest`.
struct Parts {
    is_negative: bool,
    is_finite: bool,
    digits: u64,
    lowest: i32,
}

impl Rule {
    /// The most values that may be added to one float, below which no limb overflows.
    pub const MOST_TERMS: u64 = (1 << 31) - 2;

    /// The limbs of its [`Tally`].
    #[inline(always)]
    pub const fn limbs(self) -> usize {
        match (self.update, self.format.fraction) {
            (Update::Add, 0) => 1,
            (Update::Add, ..32) => 3,
            (Update::Add, _) => 4,
            _ => 0,
        }
    }

    #[inline(always)]
    fn infinity(self) -> u64 {
        u64::MAX >> (65 - self.format.bits) >> self.format.fraction << self.format.fraction
    }

    #[inline(always)]
    fn nan(self) -> u64 {
        u64::MAX >> (65 - self.format.bits)
    }

    /// The place of the lowest bit of a subnormal.
    #[inline(always)]
    fn finest_place(self) -> i32 {
        let Format { bits, fraction, .. } = self.format;
        PLACE_OF_ONE + 2 - (1 << (bits - fraction - 2)) - fraction as i32
    }

    #[inline(always)]
    fn parts(self, bits: u64) -> Parts {
        let magnitude = bits & self.nan();
        let scale = ((magnitude >> self.format.fraction) as u32).max(1) - 1;
        Parts {
            is_negative: magnitude != bits,
            is_finite: magnitude < self.infinity(),
            digits: magnitude - (u64::from(scale) << self.format.fraction),
            lowest: self.finest_place() + scale as i32,
        }
    }

    /// The float that is nearest to `total` at the place `lowest`.
    #[inline(always)]
    fn nearest(self, total: i128, lowest: i32) -> u64 {
        let Format { bits, fraction, .. } = self.format;
        let magnitude = total.unsigned_abs();
        let Some(highest) = magnitude.checked_ilog2() else {
            return 0;
        };
        let last = (lowest + highest as i32 - fraction as i32).max(self.finest_place());
        let digits = match last - lowest {
            dropped @ 1.. => {
                let is_odd = magnitude >> dropped & 1;
                ((magnitude + (1 << (dropped - 1)) - 1 + is_odd) >> dropped) as u64
            }
            dropped => (magnitude as u64) << -dropped,
        };
        let rounded = (((last - self.finest_place()) as u64) << fraction) + digits;
        rounded.min(self.infinity()) | u64::from(total < 0) << (bits - 1)
    }

    /// The mark of a minimum or a maximum, of which the highest wins. That is NaN's.
    #[inline(always)]
    fn extreme_mark(self, bits: u64) -> u64 {
        let order = Order::<u64>::new(self.format, false);
        let key = order.rough_key(order.code(bits));
        key ^ if order.is_nan(key) {
            0
        } else {
            self.reversal()
        }
    }

    /// An element with this [`Self::extreme_mark`].
    #[inline(always)]
    fn extreme(self, mark: u64) -> u64 {
        let order = Order::<u64>::new(self.format, false);
        match order.is_nan(mark) {
            true => self.nan(),
            false => order.bits(order.code_with(mark ^ self.reversal())),
        }
    }

    #[inline(always)]
    fn reversal(self) -> u64 {
        if self.update == Update::Min {
            2 * self.nan() + 1
        } else {
            0
        }
    }
}

/// Some values of one destination, under a rule with this many limbs.
#[derive(Clone, Copy)]
pub struct Tally<const LIMBS: usize> {
    /// The highest of the values' marks. For a sum of floats, that is a bin.
    pub mark: u64,
    /// Sums that wrap, from the highest bin down.
    pub limbs: [u64; LIMBS],
}

impl<const LIMBS: usize> Tally<LIMBS> {
    /// That of no values.
    pub const EMPTY: Self = Self {
        mark: 0,
        limbs: [0; LIMBS],
    };

    /// The value's bits. With 3 limbs, the compiler then knows that 32 hold them.
    #[inline(always)]
    fn narrowed(bits: u64) -> u64 {
        if LIMBS == 3 {
            (bits as u32).into()
        } else {
            bits
        }
    }

    /// The mark of the value at this `position` among all.
    #[inline(always)]
    pub fn mark_of(rule: Rule, bits: u64, position: u64) -> u64 {
        match LIMBS {
            0 if rule.update == Update::Replace => position + 1,
            0 => rule.extreme_mark(bits),
            1 => 0,
            _ => match rule.parts(Self::narrowed(bits)) {
                Parts {
                    is_finite: false, ..
                } => NOT_FINITE,
                Parts {
                    digits: 0,
                    is_negative,
                    ..
                } => (!is_negative).into(),
                Parts { lowest, .. } => ((lowest as u32 + rule.format.fraction) / 32).into(),
            },
        }
    }

    /// What a value adds to the limbs of a tally whose `mark` is at least its own.
    #[inline(always)]
    pub fn limbs_of(rule: Rule, bits: u64, mark: u64) -> [u64; LIMBS] {
        if LIMBS <= 1 {
            return [bits; LIMBS];
        }
        let (bits, parts) = (Self::narrowed(bits), rule.parts(Self::narrowed(bits)));
        if !parts.is_finite {
            let is_nan = bits & rule.nan() > rule.infinity();
            return from_fn(|nth| (nth < 2 && (is_nan || parts.is_negative == (nth == 1))).into());
        }
        from_fn(
            #[inline(always)]
            |nth| {
                let start = 32 * (mark as i32 - nth as i32) - parts.lowest;
                let window = u64::from(match LIMBS {
                    3 => (parts.digits as u32).window(start),
                    _ => parts.digits.window(start),
                });
                if parts.is_negative {
                    window.wrapping_neg()
                } else {
                    window
                }
            },
        )
    }

    /// The same under a mark of at least `mark`.
    #[inline(always)]
    fn raised(mut self, mark: u64) -> Self {
        if mark > self.mark {
            for step in 0..LIMBS as u64 {
                if step < mark - self.mark {
                    self.limbs =
                        from_fn(|nth| nth.checked_sub(1).map_or(0, |above| self.limbs[above]));
                }
            }
            self.mark = mark;
        }
        self
    }

    #[inline(always)]
    fn plus(self, limbs: [u64; LIMBS]) -> Self {
        let limbs = from_fn(|nth| self.limbs[nth].wrapping_add(limbs[nth]));
        Self { limbs, ..self }
    }

    /// With one more value.
    #[inline(always)]
    pub fn with(self, rule: Rule, bits: u64, position: u64) -> Self {
        let raised = self.raised(Self::mark_of(rule, bits, position));
        raised.plus(Self::limbs_of(rule, bits, raised.mark))
    }

    /// With the values of `other`.
    #[inline(always)]
    pub fn joined(self, other: Self) -> Self {
        self.raised(other.mark).plus(other.raised(self.mark).limbs)
    }

    /// Whether it leaves any destination as it is.
    #[inline(always)]
    pub fn is_empty(self) -> bool {
        self.mark == 0 && (LIMBS != 1 || self.limbs[0] == 0)
    }

    /// What a destination of `old` becomes. `value` gives the value at a position.
    #[inline(always)]
    pub fn applied(self, rule: Rule, old: u64, value: impl FnOnce(u64) -> u64) -> u64 {
        if self.is_empty() {
            return old;
        }
        if LIMBS == 0 && rule.update == Update::Replace {
            return value(self.mark - 1);
        }
        let all = self.with(rule, old, 0);
        let limb = |nth: usize| i128::from(all.limbs[nth % LIMBS.max(1)] as i64);
        match (LIMBS, all.mark) {
            (0, mark) if mark == Self::mark_of(rule, old, 0) => old,
            (0, mark) => rule.extreme(mark),
            (1, _) => limb(0) as u64,
            (_, NOT_FINITE) if limb(0) > 0 && limb(1) > 0 => rule.nan(),
            (_, NOT_FINITE) => rule.infinity() | u64::from(limb(1) > 0) << (rule.format.bits - 1),
            (_, mark) => {
                let mut total = (limb(0) << 64) + (limb(1) << 32) + limb(2);
                let mut lowest = 32 * (mark as i32 - 2);
                if LIMBS == 4 {
                    total += limb(3) >> 32;
                    let rest = i128::from(limb(3) as u32);
                    // Where the rest doesn't fit, it only matters that it is not 0.
                    (total, lowest) = match total.unsigned_abs() >> 94 {
                        0 => (total << 32 | rest, lowest - 32),
                        _ => (total | i128::from(rest != 0), lowest),
                    };
                }
                rule.nearest(total, lowest)
            }
        }
    }
}
