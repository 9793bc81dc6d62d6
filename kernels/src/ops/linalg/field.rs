//! The arithmetic of real and complex elements.

use core::ops::Div;

use crate::arch::Ieee;
use crate::ops::transform::Lanes;
use crate::scalar::Scalar;

/// `f32` or `f64`.
pub trait Part:
    Field<Real = Self> + Scalar + Lanes + Ieee + Div<Output = Self> + PartialOrd
{
    /// The distance from 1 to the next number.
    const SPACING: Self;
    /// Squares from this on have lost nothing that matters to underflow.
    const LEAST_SQUARE: Self;
}

/// A [`Part`], or two as a complex number.
pub trait Field: Copy + 'static {
    /// The type of its parts.
    type Real: Part;
    /// 0.
    const NOTHING: Self;

    /// A real number has only the first.
    fn of_parts(parts: [Self::Real; 2]) -> Self;
    /// The second of a real number is 0.
    fn to_parts(self) -> [Self::Real; 2];
    /// `self - a * b`, by fused multiply-adds.
    fn less_product(self, a: Self, b: Self) -> Self;
    /// `self / divisor`.
    fn over(self, divisor: Self) -> Self;
    /// The sum of its parts' magnitudes.
    fn extent(self) -> Self::Real;

    /// A real number.
    #[inline(always)]
    fn of_real(re: Self::Real) -> Self {
        Self::of_parts([re, Self::Real::NOTHING])
    }

    /// The conjugate.
    #[inline(always)]
    fn mirrored(self) -> Self {
        let [re, im] = self.to_parts();
        Self::of_parts([re, -im])
    }

    /// Both parts times `factor`.
    #[inline(always)]
    fn scaled(self, factor: Self::Real) -> Self {
        let [re, im] = self.to_parts();
        Self::of_parts([re * factor, im * factor])
    }

    /// [`Self::over`] a pivot, or 0 if that is 0. So the factors of a singular matrix stay finite.
    #[inline(always)]
    fn over_pivot(self, pivot: Self) -> Self {
        if pivot.extent() == Self::Real::NOTHING {
            Self::NOTHING
        } else {
            self.over(pivot)
        }
    }
}

macro_rules! parts {
    ($($float:ident: $least_square:literal),*) => {$(
        impl Part for $float {
            const SPACING: Self = $float::EPSILON;
            const LEAST_SQUARE: Self = $least_square;
        }

        impl Field for $float {
            type Real = Self;
            const NOTHING: Self = 0.0;

            #[inline(always)]
            fn of_parts([re, _]: [Self; 2]) -> Self {
                re
            }
            #[inline(always)]
            fn to_parts(self) -> [Self; 2] {
                [self, 0.0]
            }
            #[inline(always)]
            fn less_product(self, a: Self, b: Self) -> Self {
                (-a).fma(b, self)
            }
            #[inline(always)]
            fn over(self, divisor: Self) -> Self {
                self / divisor
            }
            #[inline(always)]
            fn extent(self) -> Self {
                self.abs()
            }
        }
    )*};
}
parts!(f32: 1e-30, f64: 1e-270);

impl<P: Part> Field for [P; 2] {
    type Real = P;
    const NOTHING: Self = [P::NOTHING; 2];

    #[inline(always)]
    fn of_parts(parts: [P; 2]) -> Self {
        parts
    }

    #[inline(always)]
    fn to_parts(self) -> [P; 2] {
        self
    }

    #[inline(always)]
    fn less_product(self, [a, b]: Self, [c, d]: Self) -> Self {
        [
            self[0].less_product(a, c).less_product(-b, d),
            self[1].less_product(a, d).less_product(b, c),
        ]
    }

    /// By Smith's method. A number over itself is exactly 1, so that equal rows cancel.
    #[inline(always)]
    fn over(self, divisor: Self) -> Self {
        let is_steep = divisor[0].extent() < divisor[1].extent();
        let ([a, b], [c, d]) = match is_steep {
            true => ([self[1], -self[0]], [divisor[1], -divisor[0]]),
            false => (self, divisor),
        };
        let is_huge = self.extent() + divisor.extent() == P::constant(f64::INFINITY);
        let shrink = P::constant(if is_huge { 0.25 } else { 1.0 });
        let ([a, b], [c, d]) = ([a, b].scaled(shrink), [c, d].scaled(shrink));
        let slope = d / c;
        let size = d.fma(slope, c);
        let im = if (a == c) & (b == d) {
            P::NOTHING
        } else {
            b.less_product(a, slope)
        };
        [b.fma(slope, a) / size, im / size]
    }

    #[inline(always)]
    fn extent(self) -> P {
        self[0].extent() + self[1].extent()
    }
}

/// A pivot that is ready to divide by, with no branch: a factor, the pivot times that, and minus the reciprocal.
#[derive(Clone, Copy)]
pub(super) struct Pivot<F>(pub(super) [F; 3]);

impl<F: Field> Pivot<F> {
    /// As with [`Field::over_pivot`], quotients by 0 are 0.
    #[inline(always)]
    pub(super) fn new(pivot: F) -> Self {
        let one = F::Real::constant(1.0);
        // Or the reciprocal could overflow.
        let boost = match pivot.extent() < F::Real::LEAST_SQUARE {
            true => one / F::Real::SPACING,
            false => one,
        };
        let boosted = pivot.scaled(boost);
        Self([
            F::of_real(boost),
            boosted,
            F::of_real(-one).over_pivot(boosted),
        ])
    }

    /// The correction makes exact quotients exact.
    #[inline(always)]
    pub(super) fn divide(self, number: F) -> F {
        let [boost, pivot, minus_reciprocal] = self.0;
        let number = number.scaled(boost.to_parts()[0]);
        let rough = F::NOTHING.less_product(number, minus_reciprocal);
        rough.less_product(number.less_product(rough, pivot), minus_reciprocal)
    }
}

/// The reciprocal of a pivot that is known early, in two parts. A quotient then waits for only two multiplications.
#[derive(Clone, Copy)]
pub(super) struct Reciprocal<F>(pub(super) [F; 3]);

impl<F: Field> Reciprocal<F> {
    /// A complex product rounds twice, so its second part would be noise. It stays a [`Pivot`].
    const IS_SPLIT: bool = size_of::<F>() == size_of::<F::Real>();

    #[inline(always)]
    pub(super) fn of(Pivot(whole @ [boost, pivot, minus_high]): Pivot<F>) -> Self {
        if !Self::IS_SPLIT {
            return Self(whole);
        }
        let excess = F::of_real(F::Real::constant(-1.0)).less_product(pivot, minus_high);
        let minus_low = F::NOTHING.less_product(excess.scaled(boost.to_parts()[0]), minus_high);
        Self([boost, minus_high, minus_low])
    }

    #[inline(always)]
    pub(super) fn times(self, number: F) -> F {
        if !Self::IS_SPLIT {
            return Pivot(self.0).divide(number);
        }
        let [boost, minus_high, minus_low] = self.0;
        let low = F::NOTHING.less_product(number, minus_low);
        low.less_product(number.scaled(boost.to_parts()[0]), minus_high)
    }
}
