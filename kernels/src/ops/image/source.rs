//! The image that a thread reads, and its border.

use super::{Edge, Pixel, Quad, filled, quad_of, rolled, shifted};
use crate::arch::wire::wired;
use crate::scalar::Stored;

/// The rows of one image, whose pixels are packed.
#[derive(Clone, Copy, Debug)]
pub struct Plane {
    /// That of the first pixel.
    pub address: u64,
    /// The bytes from one row to the next, which may wrap.
    pub pitch: u64,
    /// Its rows and columns.
    pub size: [u32; 2],
    /// The bytes of a pixel.
    pub pixel: u32,
}
wired!(Plane {
    address,
    pitch,
    size,
    pixel
});

impl Plane {
    /// The address of a pixel.
    #[inline(always)]
    pub fn at(self, y: u32, x: u32) -> u64 {
        (self
            .address
            .wrapping_add(u64::from(x) * u64::from(self.pixel)))
        .wrapping_add(self.pitch.wrapping_mul(y.into()))
    }
}

/// A plane, extended without end.
#[derive(Clone, Copy)]
pub(super) struct Source<V, Q, P> {
    pub(super) plane: Plane,
    pub(super) edge: Edge,
    pub(super) constant: V,
    /// The holes: the quad at an address, of which so many pixels exist, and the pixel at one, if that exists.
    pub(super) quad: Q,
    pub(super) pixel: P,
}

impl<V: Stored, Q: Fn((u64, u32)) -> Quad<V>, P: Fn((u64, bool)) -> Pixel<V>> Source<V, Q, P> {
    #[inline(always)]
    pub(super) fn pixel(&self, y: i32, x: i32) -> Pixel<V> {
        let (edge, [height, width]) = (self.edge, self.plane.size);
        let pixel = (self.pixel)((
            self.plane.at(edge.locate(y, height), edge.locate(x, width)),
            true,
        ));
        let is_replaced = edge.replaces(y, height) | edge.replaces(x, width);
        filled(inlined!(|channel| core::hint::select_unpredictable(
            is_replaced,
            self.constant,
            pixel[channel]
        )))
    }

    /// In any row, the quad from `x` on, of which `count` pixels are inside. The others are garbage.
    #[inline(always)]
    pub(super) fn quad_inside(&self, y: i32, x: u32, count: u32) -> Quad<V> {
        let height = self.plane.size[0];
        let quad = (self.quad)((self.plane.at(self.edge.locate(y, height), x), count));
        let is_replaced = self.edge.replaces(y, height);
        quad_of(inlined!(|pixel, channel| core::hint::select_unpredictable(
            is_replaced,
            self.constant,
            quad[pixel][channel]
        )))
    }

    /// The quads of any rows, from any multiple of four on.
    #[inline(always)]
    pub(super) fn quads<const N: usize>(&self, rows: [i32; N], x: i32) -> [Quad<V>; N] {
        if (x as u32) < self.plane.size[1] & !3 {
            return filled(inlined!(|nth| self.quad_inside(rows[nth], x as u32, 4)));
        }
        self.extended(rows, x)
    }

    /// [`Self::quads`], a pixel at a time.
    #[inline(always)]
    pub(super) fn extended<const N: usize>(&self, rows: [i32; N], x: i32) -> [Quad<V>; N] {
        let mut quads = [[[self.constant; 4]; 4]; N];
        rolled(
            0,
            4,
            1,
            inlined!(|pixel| {
                quads = filled(inlined!(|nth| shifted(
                    quads[nth],
                    self.pixel(rows[nth], x + pixel as i32)
                )));
            }),
        );
        quads
    }
}
