//! Ways to fold many elements into one. Both back ends apply them in the same tree.
//!
//! The tree over `n` elements joins that over the first `2^k` with that over the rest, where `2^k`
//! is the largest power of two below `n`. That is a perfect binary tree whose missing leaves are
//! [`Reducer::IDENTITY`], so every aligned run of `2^j` elements is a subtree.

use core::marker::PhantomData;

use crate::arch::Ieee;
use crate::functions::{ExpOfNegative, Function, Ln1p};
use crate::math::double;
use crate::scalar::{Arithmetic, Real, Scalar, Stored, Whole, cast};

/// What a reducer knows of a run of elements: up to three numbers, of 32 or 64 bits.
pub type State<R> = (<R as Reducer>::A, <R as Reducer>::B, <R as Reducer>::C);

/// An associative way to join runs of elements.
pub trait Reducer: Sized + 'static {
    /// With the item's type, the name of its PTX templates.
    const NAME: &'static str;
    /// Whether the result is the same in any order of the elements.
    const ANY_ORDER: bool;
    /// Whether the state's last number is the count of its elements.
    const COUNTS: bool = false;
    /// Whether the state's second number is the index of one of its elements.
    const INDEXES: bool = false;
    /// The state of no elements. Joining it on the right changes nothing.
    const IDENTITY: State<Self>;

    /// An element.
    type Item: Scalar;
    /// The first number of the state.
    type A: Stored;
    /// The second, or `()`.
    type B: Stored;
    /// The third, or `()`.
    type C: Stored;
    /// The result.
    type Output: Scalar;

    /// The state of one element.
    fn lift(item: Self::Item, index: u64) -> State<Self>;
    /// The state of two neighbouring runs.
    fn join(left: State<Self>, right: State<Self>) -> State<Self>;
    /// The result of a state.
    fn finish(state: State<Self>) -> Self::Output;
}

/// A type that sums and products are kept in. Signed integers wrap just as `u64` does.
pub trait Accumulator: Arithmetic {
    /// Adding it changes nothing. For floats that is -0, as -0 + +0 is +0.
    const NOTHING: Self;
    /// One.
    const UNIT: Self;
    /// Whether its arithmetic never rounds.
    const EXACT: bool;
    /// Nothing is below it.
    const LOWEST: Self;

    /// The higher of the two, or the one that is not NaN. Of two zeros it may be either.
    fn higher(self, other: Self) -> Self;
}

macro_rules! accumulators {
    ($($number:ty: $nothing:expr, $unit:expr, $exact:expr, $lowest:expr;)*) => {$(
        impl Accumulator for $number {
            const NOTHING: Self = $nothing;
            const UNIT: Self = $unit;
            const EXACT: bool = $exact;
            const LOWEST: Self = $lowest;

            #[inline(always)]
            fn higher(self, other: Self) -> Self {
                self.max(other)
            }
        }
    )*};
}
accumulators! {
    u64: 0, 1, true, 0;
    f32: -0.0, 1.0, false, f32::NEG_INFINITY;
    f64: -0.0, 1.0, false, f64::NEG_INFINITY;
}

/// Declares a reducer whose state is one element.
macro_rules! plain_reducer {
    ($(#[$doc:meta])* $name:ident<T: $class:ident>, $identity:expr, $any_order:expr, $join:expr) => {
        $(#[$doc])*
        pub struct $name<T>(PhantomData<T>);

        impl<T: $class> Reducer for $name<T> {
            const NAME: &'static str = stringify!($name);
            const ANY_ORDER: bool = $any_order;
            const IDENTITY: State<Self> = ($identity, (), ());
            type Item = T;
            type A = T;
            type B = ();
            type C = ();
            type Output = T;

            #[inline(always)]
            fn lift(item: T, _: u64) -> State<Self> {
                (item, (), ())
            }
            #[inline(always)]
            fn join(left: State<Self>, right: State<Self>) -> State<Self> {
                ($join(left.0, right.0), (), ())
            }
            #[inline(always)]
            fn finish(state: State<Self>) -> T {
                state.0
            }
        }
    };
}

plain_reducer! {
    /// The sum.
    Sum<T: Accumulator>, T::NOTHING, T::EXACT, T::sum_of
}
plain_reducer! {
    /// The product.
    Product<T: Accumulator>, T::UNIT, T::EXACT, T::product_of
}
plain_reducer! {
    /// The largest of some [`Scalar::Key`]s.
    Largest<T: Whole>, T::BOTTOM, true, |a, b| if T::is_less(a, b) { b } else { a }
}
plain_reducer! {
    /// The highest number, for formulas in which neither NaN nor the sign of its zero can show. It
    /// takes one instruction, where [`Largest`] and its keys take five.
    Highest<T: Accumulator>, T::LOWEST, true, T::higher
}

/// The index of the first of the largest [`Scalar::Key`]s.
pub struct FirstLargest<T>(PhantomData<T>);

impl<T: Whole> Reducer for FirstLargest<T> {
    const NAME: &'static str = "FirstLargest";
    const INDEXES: bool = true;
    const ANY_ORDER: bool = false;
    const IDENTITY: State<Self> = (T::BOTTOM, 0, ());
    type Item = T;
    type A = T;
    type B = u64;
    type C = ();
    type Output = u64;

    #[inline(always)]
    fn lift(key: T, index: u64) -> State<Self> {
        (key, index, ())
    }
    #[inline(always)]
    fn join(left: State<Self>, right: State<Self>) -> State<Self> {
        if T::is_less(left.0, right.0) {
            right
        } else {
            left
        }
    }
    #[inline(always)]
    fn finish((_, index, ()): State<Self>) -> u64 {
        index
    }
}

/// The sum of squared distances from the mean, by Chan, Golub and LeVeque's pairwise update, which
/// does not cancel. The state is the mean, that sum, and the count.
pub struct Deviation<T>(PhantomData<T>);

impl<T: Accumulator + Real + Ieee> Reducer for Deviation<T> {
    const NAME: &'static str = "Deviation";
    const COUNTS: bool = true;
    const ANY_ORDER: bool = false;
    const IDENTITY: State<Self> = (T::NOTHING, T::NOTHING, 0);
    type Item = T;
    type A = T;
    type B = T;
    type C = u64;
    type Output = T;

    #[inline(always)]
    fn lift(item: T, _: u64) -> State<Self> {
        // NaN unless the element is finite.
        (item, T::difference_of(item, item), 1)
    }
    #[inline(always)]
    fn join(left: State<Self>, right: State<Self>) -> State<Self> {
        if right.2 == 0 {
            return left;
        }
        let count = left.2.wrapping_add(right.2);
        // Nearly all joins are of equal halves, and need no division.
        let share: T = if left.2 == right.2 {
            cast(0.5f32)
        } else {
            T::quotient_of(cast(right.2), cast(count))
        };
        let gap = T::difference_of(right.0, left.0);
        let weighted = T::product_of(gap, T::product_of(cast(left.2), share));
        (
            gap.fma(share, left.0),
            gap.fma(weighted, T::sum_of(left.1, right.1)),
            count,
        )
    }
    #[inline(always)]
    fn finish((_, squares, _): State<Self>) -> T {
        squares
    }
}

/// The logarithm of the sum of exponentials. The state is the highest element, and the sum of the
/// others' exponentials over that element's. So nothing overflows, and tiny terms are not lost beside 1.
pub struct LogSumExp<T>(PhantomData<T>);

impl<T: Accumulator + Real + Ieee> Reducer for LogSumExp<T> {
    const NAME: &'static str = "LogSumExp";
    const ANY_ORDER: bool = false;
    // The second number of no elements would be -1. Beside any but -∞, either has no weight.
    const IDENTITY: State<Self> = (T::LOWEST, T::NOTHING, ());
    type Item = T;
    type A = T;
    type B = T;
    type C = ();
    type Output = T;

    #[inline(always)]
    fn lift(item: T, _: u64) -> State<Self> {
        (item, T::NOTHING, ())
    }
    #[inline(always)]
    fn join(left: State<Self>, right: State<Self>) -> State<Self> {
        let either = |test: bool, a: T, b: T| if test { a } else { b };
        let rises = T::is_less(left.0, right.0);
        let (of_higher, of_lower) = (
            either(rises, right.1, left.1),
            either(rises, left.1, right.1),
        );
        // Equal infinities have no difference.
        let gap = T::difference_of(left.0, right.0);
        let gap = either(T::is_equal(left.0, right.0), T::NOTHING, gap);
        let fall = T::from_register(gap.to_register() | T::SIGN_BIT);
        let weight = ExpOfNegative::<T>::call(fall, (), ());
        let others = T::sum_of(of_lower, T::UNIT).fma(weight, of_higher);
        (left.0.higher(right.0), others, ())
    }
    #[inline(always)]
    fn finish((highest, others, ()): State<Self>) -> T {
        // Adding +0 keeps the sign of a highest zero from showing.
        T::sum_of(highest, Ln1p::<T>::call(T::sum_of(others, cast(0)), (), ()))
    }
}

/// The Euclidean norm of `f64`s, by Blue's method: tiny, middling and huge elements have their own
/// sums of squares, scaled so that none overflows or underflows.
pub struct Norm;

const fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((1023 + exponent) as u64) << 52)
}

impl Norm {
    /// The squares of elements from here on are normal numbers.
    const TINY: f64 = power_of_two(-511);
    /// 2^63 squares of elements up to here have a finite sum.
    const HUGE: f64 = power_of_two(480);
    const UP: f64 = power_of_two(600);
    const DOWN: f64 = power_of_two(-600);
}

impl Reducer for Norm {
    const NAME: &'static str = "Norm";
    const ANY_ORDER: bool = false;
    const IDENTITY: State<Self> = (0.0, 0.0, 0.0);
    type Item = f64;
    type A = f64;
    type B = f64;
    type C = f64;
    type Output = f64;

    #[inline(always)]
    fn lift(item: f64, _: u64) -> State<Self> {
        let (tiny, huge) = (item.abs() < Self::TINY, item.abs() > Self::HUGE);
        let scaled = item
            * if tiny {
                Self::UP
            } else if huge {
                Self::DOWN
            } else {
                1.0
            };
        let only_if = |class: bool| if class { scaled * scaled } else { 0.0 };
        (only_if(tiny), only_if(!tiny & !huge), only_if(huge))
    }
    #[inline(always)]
    fn join(left: State<Self>, right: State<Self>) -> State<Self> {
        (left.0 + right.0, left.1 + right.1, left.2 + right.2)
    }
    #[inline(always)]
    fn finish((tiny, middling, huge): State<Self>) -> f64 {
        if huge > 0.0 {
            (huge + middling * Self::DOWN * Self::DOWN).root() * Self::UP
        } else if tiny > 0.0 {
            double::hypot(middling.root(), tiny.root() * Self::DOWN)
        } else {
            middling.root()
        }
    }
}
