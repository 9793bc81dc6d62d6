//! Interleaved pixels: as vectors of their channels, and moved whole.

use std::mem::MaybeUninit;

use ironwarp_kernels::ops::image::{Pixel, Plane};
use ironwarp_kernels::scalar::{Exact, Scalar, cast};

/// One row of an image of `T`.
#[derive(Clone, Copy)]
pub(crate) struct Samples<T> {
    first: *const T,
    len: usize,
    pub(crate) channels: usize,
}

impl<T: Scalar> Samples<T> {
    #[inline(always)]
    pub(crate) fn new(plane: Plane, y: u32, channels: usize) -> Self {
        Self {
            first: plane.at(y, 0) as *const T,
            len: plane.size[1] as usize * channels,
            channels,
        }
    }

    /// # Safety
    /// Four samples exist from `start` on.
    #[inline(always)]
    pub(crate) unsafe fn four<W: Scalar>(self, start: usize) -> Pixel<W> {
        // SAFETY: they exist.
        let [a, b, c, d] = unsafe { *self.first.add(start).cast::<[T; 4]>() };
        [widen(a), widen(b), widen(c), widen(d)]
    }

    /// The channels that it lacks are garbage.
    ///
    /// # Safety
    /// The row and the pixel exist.
    #[inline(always)]
    pub(crate) unsafe fn pixel<W: Scalar>(self, x: u32) -> Pixel<W> {
        let start = x as usize * self.channels;
        let (mut first, mut copy) = (
            self.first.wrapping_add(start),
            MaybeUninit::<[T; 4]>::uninit(),
        );
        // SAFETY: only samples of the row are read, and the copy is filled before it is.
        unsafe {
            if start + 4 > self.len {
                first = pad_pixel(first, self.channels, &mut copy);
            }
            Self { first, ..self }.four(0)
        }
    }
}

/// A copy with four channels.
///
/// # Safety
/// The pixel has `channels`.
#[cold]
#[inline(never)]
unsafe fn pad_pixel<T: Copy>(
    first: *const T,
    channels: usize,
    copy: &mut MaybeUninit<[T; 4]>,
) -> *const T {
    // SAFETY: those exist.
    copy.write(std::array::from_fn(|channel| unsafe {
        *first.add(channel.min(channels - 1))
    }))
    .as_ptr()
}

/// `cast`, in a form that becomes one instruction for four bytes.
#[inline(always)]
fn widen<T: Scalar, W: Scalar>(sample: T) -> W {
    match sample.to_exact() {
        Exact::Small(whole) => cast(whole),
        _ => cast(sample),
    }
}

/// Writes all four channels. The next pixel overwrites those that don't exist.
///
/// # Safety
/// There is room for them.
#[inline(always)]
pub(crate) unsafe fn put_pixel<W>(to: *mut W, channel: impl Fn(usize) -> W) {
    // SAFETY: there is room.
    unsafe {
        to.cast::<[W; 4]>()
            .write([channel(0), channel(1), channel(2), channel(3)])
    }
}

/// Calls a function that is generic over the bytes of a pixel.
macro_rules! by_pixel {
    ($bytes:expr, $function:ident $arguments:tt) => {
        by_pixel!($bytes, $function $arguments, 1 2 3 4 6 8 12 16 24)
    };
    ($bytes:expr, $function:ident $arguments:tt, $($known:literal)*) => {
        match $bytes {
            $($known => $function::<$known> $arguments,)*
            32 => $function::<32> $arguments,
            other => unreachable!("no pixel has {other} bytes"),
        }
    };
}

/// Packs the pixels at some offsets.
///
/// # Safety
/// They exist, and `to` has room for them elsewhere.
pub(crate) unsafe fn pick_pixels(bytes: usize, from: *const u8, offsets: &[usize], to: *mut u8) {
    unsafe fn pick<const BYTES: usize>(from: *const u8, offsets: &[usize], to: *mut u8) {
        for (nth, &offset) in offsets.iter().enumerate() {
            // SAFETY: both pixels exist.
            unsafe {
                to.add(nth * BYTES)
                    .copy_from_nonoverlapping(from.wrapping_add(offset), BYTES)
            };
        }
    }
    // SAFETY: the two functions have the same requirements.
    unsafe { by_pixel!(bytes, pick(from, offsets, to)) }
}

/// How a packed row is made of the bytes of another's pixels.
#[cfg_attr(
    not(target_arch = "x86_64"),
    expect(dead_code, reason = "none is made")
)]
pub(crate) struct Shuffle {
    /// Where each byte of a pixel comes from, and the step to the next pixel there.
    offsets: Vec<isize>,
    step: isize,
    /// The pixels that one vector holds on both sides, and the first byte that they read.
    at_once: usize,
    lowest: isize,
    pattern: [u8; 16],
}

impl Shuffle {
    /// `None` unless a vector holds a pixel, and this processor can rearrange its bytes.
    pub(crate) fn new(offsets: Vec<isize>, step: isize) -> Option<Self> {
        #[cfg(target_arch = "x86_64")]
        let is_able = is_x86_feature_detected!("ssse3");
        #[cfg(not(target_arch = "x86_64"))]
        let is_able = false;
        let (low, high) = (*offsets.iter().min()?, *offsets.iter().max()?);
        let spare = 15usize.checked_sub(high.abs_diff(low))?;
        let at_once = (16 / offsets.len()).min(1 + spare.checked_div(step.unsigned_abs())?);
        let lowest = low + (step * (at_once as isize - 1)).min(0);
        let from = |byte: usize| {
            (offsets[byte % offsets.len()] + (byte / offsets.len()) as isize * step - lowest) as u8
        };
        let pattern = std::array::from_fn(from);
        (is_able && at_once > 1).then_some(Self {
            offsets,
            step,
            at_once,
            lowest,
            pattern,
        })
    }

    /// Reads only between the first and the last byte that it needs.
    ///
    /// # Safety
    /// Both rows have `count` pixels, and are apart.
    pub(crate) unsafe fn run(&self, from: *const u8, to: *mut u8, count: usize) {
        // Within so many pixels of an end, a vector could leave a row.
        let (bytes, margin) = (
            self.offsets.len(),
            16usize.div_ceil(self.offsets.len().min(self.step.unsigned_abs())),
        );
        let start = if self.step < 0 { margin.min(count) } else { 0 };
        let vectors = count.saturating_sub(start + margin) / self.at_once;
        // SAFETY: the vectors lie within both rows, and the last bytes of each are overwritten in turn.
        unsafe {
            let one_by_one = |pixels: std::ops::Range<usize>| {
                for pixel in pixels {
                    for (byte, &offset) in self.offsets.iter().enumerate() {
                        *to.add(pixel * bytes + byte) =
                            *from.offset(pixel as isize * self.step + offset);
                    }
                }
            };
            one_by_one(0..start);
            #[cfg(target_arch = "x86_64")]
            self.vectors(
                from.wrapping_offset(start as isize * self.step + self.lowest),
                to.add(start * bytes),
                vectors,
            );
            one_by_one(start + vectors * self.at_once..count);
        }
    }

    /// # Safety
    /// So many vectors lie within both rows.
    #[cfg(target_arch = "x86_64")]
    #[target_feature(enable = "ssse3")]
    unsafe fn vectors(&self, from: *const u8, to: *mut u8, count: usize) {
        use std::arch::x86_64::{_mm_loadu_si128, _mm_shuffle_epi8, _mm_storeu_si128};
        let (read, written) = (
            self.at_once as isize * self.step,
            self.at_once * self.offsets.len(),
        );
        // SAFETY: each vector lies within its row.
        unsafe {
            let pattern = _mm_loadu_si128(self.pattern.as_ptr().cast());
            for nth in 0..count {
                let bytes = _mm_loadu_si128(from.offset(nth as isize * read).cast());
                _mm_storeu_si128(
                    to.add(nth * written).cast(),
                    _mm_shuffle_epi8(bytes, pattern),
                );
            }
        }
    }
}
