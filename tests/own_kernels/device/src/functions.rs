//! Steps for expressions.

use core::sync::atomic::{AtomicU32, Ordering};

use ironwarp_kernels::math::{double, single};
use ironwarp_kernels::prelude::*;

/// Seven operations, as in the benchmarks of built-in ones.
#[elementwise]
pub fn bell(a: f32, x: f32, y: f32) -> f32 {
    let t = a * x + y;
    single::exp(-(t * t)) * x + y
}

#[elementwise]
pub fn gelu(x: f32) -> f32 {
    0.5 * x * (1.0 + single::tanh(0.797_884_6 * (x + 0.044_715 * x * x * x)))
}

#[elementwise]
pub fn softplus(x: f32) -> f32 {
    if x > 20.0 {
        x
    } else {
        single::ln_1p(single::exp(x))
    }
}

/// Computes both sides, as `Expr::select` does.
#[elementwise]
pub fn softplus_by_choice(x: f32) -> f32 {
    core::hint::select_unpredictable(x > 20.0, x, single::ln_1p(single::exp(x)))
}

/// Never ends for 0, which a GPU loads where an element does not exist.
#[elementwise]
pub fn collatz_steps(mut n: u64) -> u16 {
    let mut steps = 0u16;
    while n != 1 {
        n = if n.is_multiple_of(2) {
            n / 2
        } else {
            3 * n + 1
        };
        steps = steps.wrapping_add(1);
    }
    steps
}

static PRIMES: [u8; 8] = [2, 3, 5, 7, 11, 13, 17, 19];

pub const NTH_PRIME_LINE: u32 = line!() + 3;
#[inline(never)]
fn nth_prime(n: usize) -> u8 {
    PRIMES[n - 1]
}

/// A table, and a helper that stays a function and may panic, as it would at 0.
#[elementwise]
pub fn prime_times(n: u8, factor: i64) -> i64 {
    i64::from(nth_prime(n.into())) * factor
}

#[elementwise]
pub fn checked_root(x: f32) -> f32 {
    assert!(x > 0.0, "{x} has no root that we like");
    single::sqrt(x)
}

#[elementwise]
pub fn negate_positive(x: f32) -> f32 {
    assert!(x > 0.0, "{x} was never an input");
    -x
}

/// A `match` with many arms, and the rare path of a sine.
#[elementwise]
pub fn by_opcode(code: i8, x: f64, negate: bool) -> f64 {
    let value = match code {
        0 => x + 1.0,
        1 => x * x,
        2 => double::sin(x),
        3 => 1.0 / x,
        4 => double::sqrt(x),
        5 => double::floor(x),
        _ => return 0.5,
    };
    if negate { -value } else { value }
}

/// No function of its argument: it is false for its first hundred calls, and then true.
#[elementwise]
pub fn fickle(_: u32) -> bool {
    static CALLS: AtomicU32 = AtomicU32::new(0);
    CALLS.fetch_add(1, Ordering::Relaxed) >= 100
}

pub mod other {
    /// The name of another function, with another body.
    #[ironwarp_kernels::elementwise]
    pub fn softplus(x: f32) -> f32 {
        x + 1000.0
    }
}
