//! Arithmetic in types wide enough that one more rounding gives the right element.

use std::cmp::Ordering;

/// The value of any element.
///
/// An `f64` has over twice the digits of the narrower floats, so rounding its sum, product,
/// quotient or root to one of them is as good as rounding once.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Exact {
    Int(i128),
    Float(f64),
}
use Exact::{Float, Int};

impl Exact {
    pub fn is_nan(self) -> bool {
        matches!(self, Float(x) if x.is_nan())
    }

    /// The nearest `f64`.
    pub fn float(self) -> f64 {
        match self {
            Int(x) => x as f64,
            Float(x) => x,
        }
    }

    pub fn int(self) -> i128 {
        match self {
            Int(x) => x,
            Float(x) => x as i128,
        }
    }

    /// The binary operator or method of this name, by the library's documented rules.
    pub fn binary(self, name: &str, other: Self) -> Self {
        match (self, other) {
            (Int(a), Int(b)) => Int(match name {
                "+" => a + b,
                "-" => a - b,
                "*" => a.wrapping_mul(b),
                "/" => a.checked_div(b).unwrap_or(0),
                "%" => a.checked_rem(b).unwrap_or(0),
                "minimum" => a.min(b),
                "maximum" => a.max(b),
                _ => panic!("no model of {name}"),
            }),
            (Float(a), Float(b)) => Float(match name {
                _ if a.is_nan() || b.is_nan() => f64::NAN,
                "+" => a + b,
                "-" => a - b,
                "*" => a * b,
                "/" => a / b,
                "%" => a % b,
                "minimum" => std::cmp::min_by(a, b, f64::total_cmp),
                "maximum" => std::cmp::max_by(a, b, f64::total_cmp),
                _ => panic!("no model of {name}"),
            }),
            _ => panic!("{self:?} and {other:?} are of different types"),
        }
    }

    /// The unary operator or method of this name.
    pub fn unary(self, name: &str) -> Self {
        match (name, self) {
            ("neg", Int(x)) => Int(-x),
            ("neg", Float(x)) => Float(-x),
            ("abs", Int(x)) => Int(x.abs()),
            ("abs", Float(x)) => Float(x.abs()),
            ("signum", Int(x)) => Int(x.signum()),
            ("signum", Float(x)) => Float(x.signum()),
            ("square", _) => self.binary("*", self),
            _ => panic!("no model of {name}"),
        }
    }

    /// The bits of the nearest 16-bit float, found by a search among all of them.
    pub(super) fn nearest_half(self, infinity: u16, value_of: fn(u16) -> f64) -> u16 {
        if self.is_nan() {
            return 0x7fff;
        }
        let against_midpoint_above = |bits: u16| {
            // Rounding treats infinity as one more step.
            let from = bits.min(infinity - 2);
            let midpoint = value_of(bits) + (value_of(from + 1) - value_of(from)) / 2.0;
            match self {
                Int(x) if x.abs() >> 53 != 0 => x.abs().cmp(&(midpoint as i128)),
                _ => self.float().abs().total_cmp(&midpoint),
            }
        };
        let (mut low, mut high) = (0, infinity);
        while low < high {
            let middle = low.midpoint(high);
            match against_midpoint_above(middle) {
                Ordering::Less => high = middle,
                Ordering::Equal if middle % 2 == 0 => high = middle,
                _ => low = middle + 1,
            }
        }
        low | u16::from(self.float().is_sign_negative()) << 15
    }
}
