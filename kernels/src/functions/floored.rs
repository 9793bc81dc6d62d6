//! Division that rounds down, as NumPy's `//` and `%` do.

use super::{Function, functions};
use crate::arch::Ieee;
use crate::scalar::{Arithmetic, DType, Real, cast};

/// Whether a quotient that was rounded towards zero, and left `remainder`, was rounded up.
#[inline(always)]
fn was_rounded_up<T: Arithmetic>(remainder: T, divisor: T) -> bool {
    let zero = cast(0u8);
    !T::is_equal(remainder, zero) & (T::is_less(remainder, zero) != T::is_less(divisor, zero))
}

/// The quotient and the remainder.
#[inline(always)]
fn of_integers<T: Arithmetic>(a: T, b: T) -> (T, T) {
    let (quotient, remainder) = (T::quotient_of(a, b), T::remainder_of(a, b));
    match was_rounded_up(remainder, b) {
        true => (
            T::difference_of(quotient, cast(1u8)),
            T::sum_of(remainder, b),
        ),
        false => (quotient, remainder),
    }
}

/// The same in the precision of `F`. The quotient comes from the exact remainder, as `a / b` may
/// round up to an integer: 1 holds 0.1 only nine times.
#[inline(always)]
fn of_floats<T: Arithmetic, F: Real + Ieee>(a: T, b: T) -> (T, T) {
    let [a, b]: [F; 2] = [cast(a), cast(b)];
    let [zero, half, one]: [F; 3] = [cast(0f32), cast(0.5f32), cast(1f32)];
    let or_zero_like = |x: F, sign: F| match F::is_equal(x, zero) {
        true => F::from_register(sign.to_register() & F::SIGN_BIT),
        false => x,
    };
    let mut remainder = F::remainder_of(a, b);
    let is_by_zero = F::is_equal(b, zero);
    let multiple = if is_by_zero {
        a
    } else {
        F::difference_of(a, remainder)
    };
    let mut near = F::quotient_of(multiple, b);
    if was_rounded_up(remainder, b) {
        (near, remainder) = (F::difference_of(near, one), F::sum_of(remainder, b));
    }
    let below = near.round_down();
    let is_above = F::is_less(half, F::difference_of(near, below));
    let quotient = if is_above {
        F::sum_of(below, one)
    } else {
        below
    };
    let sign = F::from_register(a.to_register() ^ b.to_register());
    (
        cast(or_zero_like(quotient, sign)),
        cast(or_zero_like(remainder, b)),
    )
}

#[inline(always)]
fn floored<T: Arithmetic>(a: T, b: T) -> (T, T) {
    match T::DTYPE {
        DType::F64 => of_floats::<T, f64>(a, b),
        DType::F16 | DType::Bf16 | DType::F32 => of_floats::<T, f32>(a, b),
        _ => of_integers(a, b),
    }
}

functions! { Arithmetic:
    /// `a / b`, rounded down.
    DivFloor[60](a: T, b: T) -> T { floored(a, b).0 }
    /// The remainder of that, which has the sign of `b`.
    RemFloor[45](a: T, b: T) -> T { floored(a, b).1 }
}
