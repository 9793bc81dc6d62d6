//! Everything that depends on the compiler's back end.

#[cfg(target_arch = "nvptx64")]
pub mod async_copy;
#[cfg(target_arch = "nvptx64")]
mod builtins;
#[cfg(all(target_arch = "nvptx64", feature = "entry-points"))]
pub(crate) mod cluster;
#[cfg_attr(target_arch = "nvptx64", path = "on_gpu.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "on_cpu.rs")]
pub mod current;
pub mod format;
#[cfg_attr(not(target_arch = "nvptx64"), path = "emulated/gpu.rs")]
pub mod gpu;
mod ieee;
#[cfg(target_arch = "nvptx64")]
pub mod mbarrier;
#[cfg_attr(not(target_arch = "nvptx64"), path = "emulated/ports.rs")]
#[cfg_attr(
    not(feature = "entry-points"),
    allow(unused, reason = "users' templates need only a part")
)]
pub mod ports;
#[cfg(target_arch = "nvptx64")]
pub mod post;
#[cfg_attr(target_arch = "nvptx64", path = "team/on_gpu.rs")]
#[cfg_attr(not(target_arch = "nvptx64"), path = "team/on_cpu.rs")]
pub mod team;
#[cfg_attr(not(target_arch = "nvptx64"), path = "emulated/tensor.rs")]
pub mod tensor;
#[cfg(target_arch = "nvptx64")]
pub mod warpgroup;
pub(crate) mod wire;

#[cfg(target_arch = "nvptx64")]
pub(crate) use gpu::float::{
    add_bf16, narrow_bf16, narrow_f16, recip_of_normal, tanh_of_bf16, whole_part, widen_f16,
};
pub use ieee::Ieee;

/// Whether a product that underflows takes far longer than others. Many CPUs finish it in microcode.
pub(crate) const UNDERFLOW_IS_SLOW: bool = cfg!(not(target_arch = "nvptx64"));

/// What an atomic update does with its operand. Floats have only [`Self::Add`].
#[derive(Clone, Copy)]
pub(crate) enum Update {
    Swap,
    Add,
    Min,
    Max,
    And,
    Or,
    Xor,
}

/// How a shuffle picks the lane that it reads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    /// The operand is the lane.
    Lane,
    /// The operand is subtracted from the thread's lane.
    Up,
    /// The operand is added to the thread's lane.
    Down,
    /// The operand's bits are flipped in the thread's lane.
    Xor,
}

/// The conversion from `f16`, where every device of the target has an instruction for it.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn widen_f16(_: u16) -> Option<f32> {
    None
}

/// The conversion to `f16`, where every device of the target has an instruction for it.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn narrow_f16(_: f32) -> Option<u16> {
    None
}

/// `rounded`, which is `x` as a `bf16`.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn narrow_bf16(_: f32, rounded: u16) -> u16 {
    rounded
}

/// `sum`, which is that of two `bf16`.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn add_bf16(_: u16, _: u16, sum: u16) -> u16 {
    sum
}

/// `1 / x`, where both are normal.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn recip_of_normal(x: f32) -> f32 {
    1.0 / x
}

/// A shorter `tanh`, where the device has instructions for one.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn tanh_of_bf16(_: f32) -> Option<f32> {
    None
}

/// `x as u32`, but with any result for NaN.
#[cfg(not(target_arch = "nvptx64"))]
#[inline(always)]
pub(crate) fn whole_part(x: f64) -> u32 {
    x as u32
}
