//! Quads in shared memory, where each channel has a line of its own.

use super::{Quad, for_channels, quad_of};
use crate::arch::gpu::shared;
use crate::scalar::Stored;

/// Four neighbours in shared memory.
///
/// # Safety
/// As for [`shared::read`].
#[inline(always)]
pub(super) unsafe fn read_four<V: Stored>(address: u32) -> [V; 4] {
    // SAFETY: the pieces are those of the four.
    unsafe {
        if size_of::<V>() == 4 {
            return shared::read(address);
        }
        let ([a, b], [c, d]) = (shared::read(address), shared::read(address + 16));
        [a, b, c, d]
    }
}

/// A quad whose `channels` each lie at their own address.
///
/// # Safety
/// As for [`read_four`].
#[inline(always)]
pub(super) unsafe fn read_quad<V: Stored>(
    channels: u32,
    address: impl Fn(usize) -> u32,
) -> Quad<V> {
    let mut planes = [[V::from_register(0); 4]; 4];
    for_channels(
        channels,
        // SAFETY: they are there.
        inlined!(|channel| planes[channel] = unsafe { read_four(address(channel)) }),
    );
    quad_of(inlined!(|pixel, channel| planes[channel][pixel]))
}

/// # Safety
/// As for [`shared::write`].
#[inline(always)]
pub(super) unsafe fn write_four<V: Stored>(address: u32, [a, b, c, d]: [V; 4]) {
    // SAFETY: the pieces are those of the four.
    unsafe {
        if size_of::<V>() == 4 {
            return shared::write(address, [a, b, c, d]);
        }
        shared::write(address, [a, b]);
        shared::write(address + 16, [c, d]);
    }
}
