//! Filters, resizes and warps. A thread makes *quads*: four neighbouring pixels of a row.
//!
//! Every pixel has four channels here. The holes that load and store know how many exist, and the assembler
//! drops the work on the others. The CPU has loops of its own, around the arithmetic that is public here.

#![cfg_attr(
    all(target_arch = "nvptx64", not(feature = "entry-points")),
    allow(dead_code, reason = "only the entry points use the kernels")
)]

mod cells;
mod edge;
mod fold;
mod grid;
mod median;
mod profile;
mod resample;
mod resize;
mod separable;
mod source;
mod sums;
#[cfg(any(not(target_arch = "nvptx64"), feature = "entry-points"))]
pub mod templates;
mod warp;
mod window;

pub use edge::{Edge, Extension};
pub use fold::Fold;
pub use grid::Grid;
pub use median::{Ordered, medians_of_columns};
pub use profile::{Profile, Scaling, Working};
pub use resample::{Tile, held};
pub use resize::{Ratio, lerp};
pub use separable::MOST_ROWS;
pub use source::Plane;
pub use sums::{SUMMED_AT_ONCE, words_of_sums};
pub use warp::{affine, fixed, is_inside, perspective, sample};

use super::repeat;

/// The channels of a pixel.
pub type Pixel<V> = [V; 4];
type Quad<V> = [Pixel<V>; 4];

/// A hole that stores a quad, given its image, row and column, and how many of its pixels exist.
trait Store<V>: Fn(([u32; 4], Quad<V>)) {}

impl<V, F: Fn(([u32; 4], Quad<V>))> Store<V> for F {}

/// An array of `element` of each position, in straight code.
#[inline(always)]
fn filled<V: Copy, const N: usize>(mut element: impl FnMut(usize) -> V) -> [V; N] {
    let mut all = [element(0); N];
    repeat::<N>(inlined!(|nth| if nth > 0 {
        all[nth] = element(nth);
    }));
    all
}

/// The quad of `sample` of each pixel and channel.
#[inline(always)]
fn quad_of<V: Copy>(mut sample: impl FnMut(usize, usize) -> V) -> Quad<V> {
    filled(inlined!(|pixel| filled(inlined!(|channel| sample(
        pixel, channel
    )))))
}

/// Calls `visit` with each of the first `channels`.
#[inline(always)]
fn for_channels(channels: u32, mut visit: impl FnMut(usize)) {
    repeat::<4>(inlined!(|channel| if (channel as u32) < channels {
        visit(channel);
    }));
}

/// `quad` without its first pixel, and with `last`. So a rolled loop can fill a quad in registers.
#[inline(always)]
fn shifted<V: Copy>([_, b, c, d]: [V; 4], last: V) -> [V; 4] {
    [b, c, d, last]
}

/// Calls `visit` with `first`, and each `step` further below `end`, in a loop that stays rolled.
#[inline(always)]
fn rolled(mut first: u32, end: u32, step: u32, mut visit: impl FnMut(u32)) {
    while first < end {
        visit(first);
        first = crate::arch::gpu::opaque(first + step);
    }
}
