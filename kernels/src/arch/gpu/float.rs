//! Conversions and approximations of floats that the GPU has instructions for.

use core::arch::asm;

#[inline(always)]
pub(crate) fn widen_f16(bits: u16) -> Option<f32> {
    let wide;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.f32.f16 {}, {};", out(reg32) wide, in(reg16) bits, options(pure, nomem, nostack));
    }
    Some(wide)
}

#[inline(always)]
pub(crate) fn narrow_f16(x: f32) -> Option<u16> {
    let bits;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rn.f16.f32 {}, {};", out(reg16) bits, in(reg32) x, options(pure, nomem, nostack));
    }
    Some(bits)
}

/// `rounded`, which is `x` as a `bf16`. In a joined kernel for sm_80 or later, the host turns the
/// comment into an instruction, and the assembler drops the code that gave `rounded`.
#[inline(always)]
pub(crate) fn narrow_bf16(x: f32, rounded: u16) -> u16 {
    let mut pair = u32::from(rounded);
    // SAFETY: nothing, or a conversion between registers. That of a pair has the higher rate.
    unsafe {
        asm!("// @sm_80 cvt.rn.bf16x2.f32 {0}, {1}, {1};", inout(reg32) pair, in(reg32) x, options(pure, nomem, nostack));
    }
    pair as u16
}

/// `sum`, which is that of two `bf16`, or one instruction as for [`narrow_bf16`]. An `f32` has so
/// many more digits that rounding through it changes no sum.
#[inline(always)]
pub(crate) fn add_bf16(a: u16, b: u16, mut sum: u16) -> u16 {
    const ONE: u16 = 0x3f80;
    // SAFETY: nothing, or arithmetic in registers.
    unsafe {
        asm!("// @sm_80 fma.rn.bf16 {}, {}, {}, {};", inout(reg16) sum, in(reg16) a, in(reg16) ONE, in(reg16) b, options(pure, nomem, nostack));
    }
    sum
}

/// `1 / x`, correctly rounded if both are normal. It is the assembler's own sequence for sm_75 to
/// sm_120, less a branch for other numbers, which would keep a thread's elements from overlapping.
#[inline(always)]
pub(crate) fn recip_of_normal(x: f32) -> f32 {
    use crate::arch::Ieee;
    let near: f32;
    // SAFETY: arithmetic in registers.
    unsafe {
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) near, in(reg32) x, options(pure, nomem, nostack));
    }
    near.fma(-x.fma(near, -1.0), near)
}

/// `tanh(x)` of a `bf16`, near enough to round to the same `bf16` as ours, in a third of the
/// instructions. For every input, the errors that PTX allows these two approximations stay under
/// half of the distance to a tie.
#[inline(always)]
pub(crate) fn tanh_of_bf16(x: f32) -> Option<f32> {
    use crate::arch::Ieee;
    let (power, recip): (f32, f32);
    // SAFETY: arithmetic in registers.
    unsafe {
        let doubled = x.abs() * (2.0 * core::f32::consts::LOG2_E);
        asm!("ex2.approx.ftz.f32 {}, {};", out(reg32) power, in(reg32) doubled, options(pure, nomem, nostack));
        asm!("rcp.approx.ftz.f32 {}, {};", out(reg32) recip, in(reg32) power + 1.0, options(pure, nomem, nostack));
    }
    // Below this, the result rounds to `x`.
    let far = recip.fma(-2.0, 1.0).copysign(x);
    Some(core::hint::select_unpredictable(x.abs() < 0.09, x, far))
}

/// `x as u32` in one instruction and not fourteen, but with any result for NaN.
#[inline(always)]
pub(crate) fn whole_part(x: f64) -> u32 {
    let whole;
    // SAFETY: a conversion between registers.
    unsafe {
        asm!("cvt.rzi.u32.f64 {}, {};", out(reg32) whole, in(reg64) x, options(pure, nomem, nostack));
    }
    whole
}
