//! Comparisons, arithmetic and bit operations.

use super::{Function, functions};
use crate::scalar::{Arithmetic, Bitwise, Scalar, Whole};

functions! { Scalar:
    /// `a == b`.
    Equal[1](a: T, b: T) -> bool { T::is_equal(a, b) }
    /// `a != b`.
    NotEqual[1](a: T, b: T) -> bool { !T::is_equal(a, b) }
    /// `a < b`.
    Less[1](a: T, b: T) -> bool { T::is_less(a, b) }
    /// `a <= b`.
    LessOrEqual[1](a: T, b: T) -> bool { T::is_less_or_equal(a, b) }
    /// `a > b`.
    Greater[1](a: T, b: T) -> bool { T::is_less(b, a) }
    /// `a >= b`.
    GreaterOrEqual[1](a: T, b: T) -> bool { T::is_less_or_equal(b, a) }
    /// `a` where `mask` is set, and `b` elsewhere.
    Select[1](mask: bool, a: T, b: T) -> T { if mask { a } else { b } }
    /// The lower one. NaN wins, and -0 is below +0.
    Minimum[4](a: T, b: T) -> T { if T::wins_minimum(b, a) { b } else { a } }
    /// The higher one. NaN wins, and -0 is below +0.
    Maximum[4](a: T, b: T) -> T { if T::wins_maximum(b, a) { b } else { a } }
}

functions! { Arithmetic:
    /// `a + b`.
    Add[1](a: T, b: T) -> T { T::sum_of(a, b) }
    /// `a - b`.
    Sub[1](a: T, b: T) -> T { T::difference_of(a, b) }
    /// `a * b`.
    Mul[1](a: T, b: T) -> T { T::product_of(a, b) }
    /// `a / b`.
    Div[12](a: T, b: T) -> T { T::quotient_of(a, b) }
    /// `a % b`.
    Rem[40](a: T, b: T) -> T { T::remainder_of(a, b) }
    /// `a * b + c`, rounded once.
    MulAdd[1](a: T, b: T, c: T) -> T { T::mul_add_of(a, b, c) }
    /// `-a`.
    Neg[1](a: T) -> T { T::negative_of(a) }
    /// `|a|`.
    Abs[1](a: T) -> T { T::magnitude_of(a) }
    /// Rust's `signum`.
    Signum[3](a: T) -> T { T::sign_of(a) }
}

functions! { Bitwise:
    /// `a & b`.
    BitAnd[1](a: T, b: T) -> T { a & b }
    /// `a | b`.
    BitOr[1](a: T, b: T) -> T { a | b }
    /// `a ^ b`.
    BitXor[1](a: T, b: T) -> T { a ^ b }
    /// `!a`.
    Not[1](a: T) -> T { !a }
}

functions! { Whole:
    /// `a << b`.
    Shl[2](a: T, b: T) -> T { T::shifted_left(a, b) }
    /// `a >> b`.
    Shr[2](a: T, b: T) -> T { T::shifted_right(a, b) }
    /// `a + b`, clamped.
    SaturatingAdd[3](a: T, b: T) -> T { T::clamped_sum(a, b) }
    /// `a - b`, clamped.
    SaturatingSub[3](a: T, b: T) -> T { T::clamped_difference(a, b) }
    /// `a * b`, clamped.
    SaturatingMul[6](a: T, b: T) -> T { T::clamped_product(a, b) }
}
