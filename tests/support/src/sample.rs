//! The element types, without the library's own conversions or arithmetic.

use ironwarp::{Element, bf16, f16};

use super::Bulk;
use super::Exact::{self, Float, Int};

pub trait Sample: Element + Bulk {
    const NAME: &'static str;

    /// Its bits.
    fn pattern(self) -> u64;
    /// The value with the low bits of `pattern`.
    fn with_pattern(pattern: u64) -> Self;
    fn exact(self) -> Exact;
    /// Rust's `as`.
    fn nearest(value: Exact) -> Self;

    fn of(value: f64) -> Self {
        Self::nearest(Float(value))
    }

    fn converted<U: Sample>(self) -> U {
        U::nearest(self.exact())
    }

    /// See [`Exact::binary`].
    fn binary(self, name: &str, other: Self) -> Self {
        Self::nearest(self.exact().binary(name, other.exact()))
    }

    /// See [`Exact::unary`].
    fn unary(self, name: &str) -> Self {
        Self::nearest(self.exact().unary(name))
    }

    /// `self * factor + addend`, rounded once.
    fn fused(self, factor: Self, addend: Self) -> Self {
        let (Float(a), Float(b), Float(c)) = (self.exact(), factor.exact(), addend.exact()) else {
            return self.binary("*", factor).binary("+", addend);
        };
        Self::of(match size_of::<Self>() {
            8 => a.mul_add(b, c),
            4 => (a as f32).mul_add(b as f32, c as f32).into(),
            // The product is exact. If the sum loses the smaller term, that can only break a tie.
            _ => {
                let (product, sum) = (a * b, a * b + c);
                let lost = if product.abs() > c.abs() {
                    c - (sum - product)
                } else {
                    product - (sum - c)
                };
                match sum.to_bits() % 2 {
                    0 if lost > 0.0 => sum.next_up(),
                    0 if lost < 0.0 => sum.next_down(),
                    _ => sum,
                }
            }
        })
    }

    /// Zeros, extremes, subnormals, infinities, NaNs and ties: whichever the type has.
    fn specials() -> Vec<Self> {
        let sign = 1u64 << (8 * size_of::<Self>() - 1);
        let top = Self::of(f64::INFINITY).pattern();
        let half = Self::of(0.5).pattern();
        let patterns = [0, 1, 2, sign - 1, top, top - 1, half.wrapping_sub(1)];
        let values = [
            0.5,
            1.0,
            1.5,
            2.5,
            3.0,
            7.0,
            8.0,
            33.0,
            64.0,
            100.1,
            1e-5,
            1e10,
            f64::NAN,
        ];
        let mut all: Vec<_> = (patterns
            .iter()
            .flat_map(|&bits| [bits, bits ^ sign])
            .map(Self::with_pattern))
        .chain(values.iter().flat_map(|&x| [x, -x]).map(Self::of))
        .collect();
        all.sort_by_key(|x| x.pattern());
        all.dedup_by_key(|x| x.pattern());
        all
    }
}

macro_rules! samples {
    ($($($element:ident)*: |$x:ident| $pattern:expr, $exact:expr, |$bits:ident| $with:expr, $nearest:expr;)*) => {$($(
        impl Sample for $element {
            const NAME: &'static str = stringify!($element);

            fn pattern(self) -> u64 {
                let $x = self;
                $pattern
            }
            fn with_pattern($bits: u64) -> Self {
                $with
            }
            fn exact(self) -> Exact {
                let $x = self;
                $exact
            }
            fn nearest(value: Exact) -> Self {
                $nearest(value)
            }
        }
    )*)*};
}

macro_rules! by_as {
    () => {
        |value| match value {
            Int(x) => x as Self,
            Float(x) => x as Self,
        }
    };
}

samples! {
    bool: |x| x.into(), Int(x.into()), |bits| bits % 2 == 1, |value: Exact| value.float() != 0.0;
    u8 u16 u32 u64 i8 i16 i32 i64:
        |x| i128::from(x) as u64 & u64::MAX >> (64 - Self::BITS), Int(x.into()),
        |bits| i128::from(bits) as Self, by_as!();
    f32: |x| x.to_bits().into(), Float(x.into()), |bits| Self::from_bits(bits as u32), by_as!();
    f64: |x| x.to_bits(), Float(x), |bits| Self::from_bits(bits), by_as!();
    f16 bf16: |x| x.to_bits().into(), Float(x.into()), |bits| Self::from_bits(bits as u16),
        |value: Exact| {
            let value_of = |bits| Self::from_bits(bits).into();
            Self::from_bits(value.nearest_half(Self::INFINITY.to_bits(), value_of))
        };
}
