//! The documented results, in plain Rust.

use std::cmp::Ordering;

use ironwarp::{Element, Float, bf16, f16};

use test_support::{Exact, Random, Sample};

/// A type that sums and products are kept in.
pub trait Total: Sample {
    fn plus(self, other: Self) -> Self;
    fn times(self, other: Self) -> Self;
}

macro_rules! totals {
    ($($($total:ty),*: $plus:expr, $times:expr;)*) => {$($(
        impl Total for $total {
            fn plus(self, other: Self) -> Self {
                $plus(self, other)
            }
            fn times(self, other: Self) -> Self {
                $times(self, other)
            }
        }
    )*)*};
}
totals! {
    u64, i64: Self::wrapping_add, Self::wrapping_mul;
    f32, f64: |a, b| a + b, |a, b| a * b;
}

/// An element, and the type in which it is added.
pub trait Term: Sample + Element<Sum: Sample> {
    type Total: Total;
}

macro_rules! terms {
    ($($($term:ty),* => $total:ty;)*) => {$($(
        impl Term for $term {
            type Total = $total;
        }
    )*)*};
}
terms! {
    bool, u8, u16, u32, u64 => u64;
    i8, i16, i32, i64 => i64;
    f16, bf16, f32 => f32;
    f64 => f64;
}

/// The gap above 1.
pub fn epsilon<T: Sample + Float>() -> f64 {
    T::with_pattern(T::of(1.0).pattern() + 1).exact().float() - 1.0
}

/// Values whose sums and products depend on the order, and neither overflow nor vanish.
pub fn terms<T: Sample>(random: &mut Random, len: usize) -> Vec<T> {
    if let Exact::Int(_) = T::default().exact() {
        let odd = |x: T| T::with_pattern(x.pattern() | u64::from(T::NAME != "bool"));
        return random.patterns(len).into_iter().map(odd).collect();
    }
    let near_one = |x: f64| T::of((1.0 + x + x * x / 2.0).copysign(x + 0.01));
    let exponents = random.between(-0.03, 0.03, len);
    exponents.into_iter().map(near_one).collect()
}

pub fn widened<T: Sample, U: Sample>(values: &[T]) -> Vec<U> {
    values.iter().map(|x| x.converted()).collect()
}

/// Joins the first `2^k` items with the rest, where that is the largest power of two below all.
pub fn tree<T: Copy>(items: &[T], join: impl Fn(T, T) -> T + Copy) -> T {
    if let [only] = *items {
        return only;
    }
    let (left, right) = items.split_at(items.len().next_power_of_two() / 2);
    join(tree(left, join), tree(right, join))
}

/// The sum before it is rounded to the result's type.
pub fn total<T: Term>(line: &[T]) -> T::Total {
    tree(&widened(line), Total::plus)
}

pub fn sum<T: Term>(line: &[T]) -> T::Sum {
    total(line).converted()
}

pub fn product<T: Term>(line: &[T]) -> T::Sum {
    tree(&widened(line), T::Total::times).converted()
}

pub fn mean<T: Term>(line: &[T]) -> T {
    T::of(total(line).exact().float() / line.len() as f64)
}

/// By two passes in `f64`, with `less` than the count as divisor.
pub fn variance<T: Sample>(line: &[T], less: usize) -> f64 {
    let first = line[0].exact().float();
    let shifted: Vec<_> = line.iter().map(|x| x.exact().float() - first).collect();
    let mean = mean(&shifted);
    let squares: Vec<_> = shifted.iter().map(|x| (x - mean) * (x - mean)).collect();
    sum(&squares) / (line.len() - less) as f64
}

/// The position of the first NaN, or else of the first element that no other is `beyond`.
pub fn extreme<T: Sample>(line: &[T], beyond: Ordering) -> usize {
    let mut best = 0;
    for (i, x) in line.iter().enumerate() {
        let order = match (x.exact(), line[best].exact()) {
            (x, _) if x.is_nan() => return i,
            (Exact::Float(x), Exact::Float(best)) => x.total_cmp(&best),
            (x, best) => x.int().cmp(&best.int()),
        };
        if order == beyond {
            best = i;
        }
    }
    best
}

/// Element `i` is added to -0 and the aligned blocks that the binary digits of `i` stand for.
pub fn cumsum<T: Term>(line: &[T]) -> Vec<T::Sum> {
    let mut blocks: Vec<Vec<T::Total>> = vec![widened(line)];
    while let Some(level) = blocks.last().filter(|level| level.len() > 1) {
        let pairs = level.chunks_exact(2).map(|pair| pair[0].plus(pair[1]));
        blocks.push(pairs.collect());
    }
    let nothing = T::Total::of(-0.0);
    let running = |i: usize| {
        let (mut before, mut digits) = (nothing, i);
        while let Some(digit) = digits.checked_ilog2() {
            before = before.plus(blocks[digit as usize][(i >> digit) - 1]);
            digits -= 1 << digit;
        }
        before.plus(blocks[0][i]).converted()
    };
    (0..line.len()).map(running).collect()
}

/// The row-major positions of the elements of some lines.
pub struct Lines {
    /// The first of each line.
    pub starts: Vec<usize>,
    /// From there to each of its elements.
    pub offsets: Vec<usize>,
}

impl Lines {
    pub fn new(shape: &[usize], axes: &[usize]) -> Self {
        let positions = |along: bool| {
            let mut all = vec![0];
            for axis in (0..shape.len()).filter(|axis| axes.contains(axis) == along) {
                let stride: usize = shape[axis + 1..].iter().product();
                let spread = |&at: &usize| (0..shape[axis]).map(move |i| at + i * stride);
                all = all.iter().flat_map(spread).collect();
            }
            all
        };
        Self {
            starts: positions(false),
            offsets: positions(true),
        }
    }

    pub fn of<T: Copy>(&self, values: &[T]) -> impl Iterator<Item = Vec<T>> {
        let line = |start| self.offsets.iter().map(|at| values[start + at]).collect();
        self.starts.iter().map(line)
    }
}

pub fn cumsum_axis<T: Term>(values: &[T], shape: &[usize], axis: usize) -> Vec<T::Sum> {
    let lines = Lines::new(shape, &[axis]);
    let mut sums = vec![T::Sum::default(); values.len()];
    for (start, line) in lines.starts.iter().zip(lines.of(values)) {
        for (at, sum) in lines.offsets.iter().zip(cumsum(&line)) {
            sums[start + at] = sum;
        }
    }
    sums
}

/// Asserts that `actual` is within `tolerance` of `expected`, or is the same infinity or NaN.
#[track_caller]
pub fn assert_near<T: Sample>(actual: T, expected: f64, tolerance: f64) {
    let actual = actual.exact().float();
    let same = actual == expected || (actual.is_nan() && expected.is_nan());
    assert!(
        same || (expected.is_finite() && (actual - expected).abs() <= tolerance),
        "{actual:e} is not within {tolerance:e} of {expected:e}"
    );
}

#[test]
fn the_models_add_in_the_documented_order() {
    let big = 16_777_216.0f32;
    // From the left, each 1 would be lost.
    let line = [big, 1.0, 1.0, 1.0, 1.0, 1.0];
    assert_eq!(sum(&line), big + 4.0);
    let above: Vec<_> = cumsum(&line).iter().map(|sum| sum - big).collect();
    assert_eq!(above, [0.0, 0.0, 0.0, 0.0, 4.0, 4.0]);
}
