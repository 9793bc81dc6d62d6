//! Loops over many elements, implemented for each type so that this crate compiles them.

use ironwarp::{bf16, f16};
use rand::RngExt;

use super::{Random, Sample, same_bits};

pub trait Bulk: Sized {
    /// See [`Random::between`].
    fn between(random: &mut Random, low: f64, high: f64, len: usize) -> Vec<Self>;
    /// See [`Random::patterns`].
    fn patterns(random: &mut Random, len: usize) -> Vec<Self>;
    /// See [`Random::values`].
    fn values(random: &mut Random, len: usize) -> Vec<Self>;
    /// The indices at which [`same_bits`] fails.
    fn differences(actual: &[Self], expected: &[Self]) -> Vec<usize>;
}

fn values<T: Sample>(random: &mut Random, len: usize) -> Vec<T> {
    let specials = T::specials();
    let lowest = if T::of(-1.0) < T::default() {
        -20.0
    } else {
        0.0
    };
    let value = |_| match random.below(8) {
        0 => random.pick(&specials),
        1 | 2 => T::with_pattern(random.0.random()),
        _ => T::of(random.0.random_range(lowest..20.0)),
    };
    (0..len).map(value).collect()
}

macro_rules! bulk {
    ($($element:ident)*) => {$(
        impl Bulk for $element {
            fn between(random: &mut Random, low: f64, high: f64, len: usize) -> Vec<Self> {
                (0..len).map(|_| Self::of(random.0.random_range(low..high))).collect()
            }
            fn patterns(random: &mut Random, len: usize) -> Vec<Self> {
                (0..len).map(|_| Self::with_pattern(random.0.random())).collect()
            }
            fn values(random: &mut Random, len: usize) -> Vec<Self> {
                values(random, len)
            }
            fn differences(actual: &[Self], expected: &[Self]) -> Vec<usize> {
                (0..expected.len()).filter(|&i| !same_bits(actual[i], expected[i])).collect()
            }
        }
    )*};
}
bulk!(bool u8 u16 u32 u64 i8 i16 i32 i64 f16 bf16 f32 f64);
