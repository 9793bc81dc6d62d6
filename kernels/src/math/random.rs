//! Random numbers as pure functions of a seed and an index, so that no thread holds any state.
//!
//! The construction is part of the API. A value comes from one block `w` of [`philox4x32`], with
//!
//! ```text
//! key     = [low half of seed,   high half of seed]
//! counter = [low half of number, high half of number, stream, 0]
//! ```
//!
//! | Function | `stream` | `number` |
//! |---|---|---|
//! | [`uniform_bits`], [`uniform_f64`] | 0 | `index` |
//! | [`normal_f64`] | 1 | `index` |
//! | [`uniform_word`], [`uniform_f32`] | 2 | `index / 4` |
//! | [`normal_f32`] | 3 | `index / 4` |
//! | [`integer`] | 4 | `index` |
//!
//! So the five are independent of each other. None of this is fit for cryptography.

use core::{f32, f64};

use super::real::Real;
use super::{double, single};
use crate::arch::Ieee;

const UNIFORM: u32 = 0;
const NORMAL: u32 = 1;
const NARROW_UNIFORM: u32 = 2;
const NARROW_NORMAL: u32 = 3;
const INTEGER: u32 = 4;

/// One block of Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw.
#[inline(always)]
pub fn philox4x32(counter: [u32; 4], key: [u32; 2]) -> [u32; 4] {
    let [mut a, mut b, mut c, mut d] = counter;
    let [mut key_low, mut key_high] = key;
    for _ in 0..10 {
        let first = u64::from(a) * 0xd251_1f53;
        let second = u64::from(c) * 0xcd9e_8d57;
        (a, b) = (high(second) ^ b ^ key_low, second as u32);
        (c, d) = (high(first) ^ d ^ key_high, first as u32);
        key_low = key_low.wrapping_add(0x9e37_79b9);
        key_high = key_high.wrapping_add(0xbb67_ae85);
    }
    [a, b, c, d]
}

#[inline(always)]
fn high(x: u64) -> u32 {
    (x >> 32) as u32
}

#[inline(always)]
fn join(low: u32, high: u32) -> u64 {
    u64::from(low) | (u64::from(high) << 32)
}

#[inline(always)]
fn block(seed: u64, index: u64, stream: u32) -> [u32; 4] {
    philox4x32(
        [index as u32, high(index), stream, 0],
        [seed as u32, high(seed)],
    )
}

/// 64 uniform bits: `w[0] + 2^32 w[1]`.
#[inline(always)]
pub fn uniform_bits(seed: u64, index: u64) -> u64 {
    let w = block(seed, index, UNIFORM);
    join(w[0], w[1])
}

/// Words `2p` and `2p + 1`, where `p` is `index / 2 % 2`. Indexing would put the block in memory.
#[inline(always)]
fn pair(w: [u32; 4], index: u64) -> (u32, u32) {
    if index & 2 == 0 {
        (w[0], w[1])
    } else {
        (w[2], w[3])
    }
}

/// 32 uniform bits: `w[index % 4]`.
#[inline(always)]
pub fn uniform_word(seed: u64, index: u64) -> u32 {
    uniform_word_among(seed, index, index)
}

/// `mate` is any index with the same block. A GPU thread passes one for all four, and the compiler
/// then computes the block once.
#[inline(always)]
pub(crate) fn uniform_word_among(seed: u64, mate: u64, index: u64) -> u32 {
    let (even, odd) = pair(block(seed, mate / 4, NARROW_UNIFORM), index);
    if index & 1 == 0 { even } else { odd }
}

/// Uniform in [0, 1): the top 24 bits of [`uniform_word`], times 2^-24.
#[inline(always)]
pub fn uniform_f32(seed: u64, index: u64) -> f32 {
    (uniform_word(seed, index) >> 8) as f32 * f32::two_to(-24)
}

/// Uniform in [0, 1): the top 53 of [`uniform_bits`], times 2^-53.
#[inline(always)]
pub fn uniform_f64(seed: u64, index: u64) -> f64 {
    (uniform_bits(seed, index) >> 11) as f64 * f64::two_to(-53)
}

/// Uniform from 0 to `last`: the whole part of `r * (last + 1) / 2^128`, where `r` is the block, with
/// `w[0]` lowest. Each value's probability is off by less than 2^-128.
#[inline(always)]
pub fn integer(seed: u64, index: u64, last: u64) -> u64 {
    let w = block(seed, index, INTEGER);
    let times_count = |half: u64| u128::from(half) * u128::from(last) + u128::from(half);
    let carry = times_count(join(w[0], w[1])) >> 64;
    ((times_count(join(w[2], w[3])) + carry) >> 64) as u64
}

/// Standard normal, by the Box-Muller transform. The magnitude is below 6.77.
///
/// Two neighbours share words `a` and `b`, as a sine and a cosine. With `p = index / 2 % 2`, every
/// operation on floats in `f32`, and the functions of [`single`]:
///
/// ```text
/// a = w[2p],  b = w[2p + 1] + 2^30 * (index % 2)       wrapping
/// k = b as i32 >> 7                                    a turn is 2^25
/// j = k, or 2^24 - 1 - k, or -2^24 - 1 - k             whichever is in -2^23..2^23
/// u = (a as f32 + 0.5) * 2^-32                         in (0, 1]
/// t = (j as f32 + 0.5) * (π * 2^-24)                   in [-π/2, π/2]
/// sqrt(-2 * ln(u)) * sin(t)
/// ```
#[inline(always)]
pub fn normal_f32(seed: u64, index: u64) -> f32 {
    normal_f32_of(normal_words_among(seed, index, index), index)
}

/// `w[2p] + 2^32 w[2p + 1]` for [`normal_f32`], with `mate` as for [`uniform_word_among`].
#[inline(always)]
pub(crate) fn normal_words_among(seed: u64, mate: u64, index: u64) -> u64 {
    let (a, b) = pair(block(seed, mate / 4, NARROW_NORMAL), index);
    join(a, b)
}

#[inline(always)]
pub(crate) fn normal_f32_of(words: u64, index: u64) -> f32 {
    let (a, b) = (words as u32, high(words));
    let b = b.wrapping_add((index as u32 & 1) << 30);
    // The sine is the same on both sides of a quarter turn.
    let is_past_a_quarter = ((b ^ b << 1) as i32) < 0;
    let j = (if is_past_a_quarter {
        b ^ 0x7fff_ffff
    } else {
        b
    }) as i32
        >> 7;
    let u = (a as f32 + 0.5) * f32::two_to(-32);
    let t = (j as f32 + 0.5) * (f32::consts::PI * f32::two_to(-24));
    (-2.0 * single::ln(u)).root() * single::sin_common(t)
}

/// Standard normal, by the Box-Muller transform. The magnitude is below 9.5.
///
/// With `a = w[0] + 2^32 w[1]`, `b = w[2] + 2^32 w[3]`, and the functions of [`double`]:
///
/// ```text
/// u = (a as f64 + 0.5) * 2^-64                       in (0, 1]
/// t = ((b as i64 >> 11) as f64 + 0.5) * (π * 2^-53)  in [-π/2, π/2]
/// sqrt(-2 * ln(u)) * sin(t)
/// ```
#[inline(always)]
pub fn normal_f64(seed: u64, index: u64) -> f64 {
    let w = block(seed, index, NORMAL);
    let (a, b) = (join(w[0], w[1]), join(w[2], w[3]));
    let u = (a as f64 + 0.5) * f64::two_to(-64);
    let t = ((b as i64 >> 11) as f64 + 0.5) * (f64::consts::PI * f64::two_to(-53));
    (-2.0 * double::ln(u)).root() * double::sin_common(t)
}
