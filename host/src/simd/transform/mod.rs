//! Butterflies of vectors, whose lanes are neighbours in planes of real and of imaginary parts.

#[cfg(target_arch = "x86_64")]
mod x86;

use ironwarp_kernels::ops::repeat;
use ironwarp_kernels::ops::transform::{Lanes, butterfly, times};
use ironwarp_kernels::scalar::{DType, Scalar};
use ironwarp_kernels::with_radices;

use super::prefetch;

/// The most elements of a vector.
pub(crate) const MOST_LANES: usize = 16;

/// Some butterflies that lie side by side. Distances are in bytes.
///
/// With fewer than a vector's, a whole vector is read and written all the same.
#[derive(Clone, Copy)]
pub(crate) struct Butterflies {
    pub(crate) count: usize,
    /// The first real part, and the distance to a butterfly's next point.
    pub(crate) from: (*const u8, usize),
    pub(crate) to: (*mut u8, usize),
    /// From a real part to its imaginary part.
    pub(crate) plane: usize,
    /// The first real part in the first table of twiddle factors, and the distance to its next row.
    pub(crate) fine: Option<(*const u8, usize)>,
    /// The column of the second table.
    pub(crate) coarse: Option<*const u8>,
    /// Whether each butterfly has a column of its own in the first table.
    pub(crate) has_own_columns: bool,
    /// Memory that is needed soon, and need not be valid. As many bytes as the butterflies have start to load.
    pub(crate) ahead: *const u8,
}

/// Its memory is valid, and it reads nothing that it writes.
pub(crate) type Kernel = unsafe fn(&Butterflies);

pub(crate) type Square = unsafe fn((*const u8, usize), (*mut u8, usize));

/// The kernels for one instruction set and one precision.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    pub(crate) lanes: usize,
    pub(crate) of_radix: fn(usize) -> Kernel,
    /// Transposes a square of `lanes`, if these instructions do that better than the build's own. Each side
    /// comes with the bytes between its rows.
    pub(crate) square: Option<Square>,
}

impl Kernels {
    fn of<V: Vector>() -> Self {
        macro_rules! by_radix {
            ($($radix:literal)*) => {
                |radix| match radix {
                    $($radix if const { $radix < 32 || size_of::<V>() == 4 * V::LANES } => V::run::<$radix>,)*
                    _ => unreachable!("there is no butterfly of {radix} points"),
                }
            };
        }
        Self {
            lanes: V::LANES,
            of_radix: with_radices!(by_radix),
            square: None,
        }
    }

    /// Those that this processor can run for parts of type `T`, from the best.
    pub(crate) fn available<T: Scalar>() -> impl Iterator<Item = Self> {
        #[cfg(not(target_arch = "x86_64"))]
        let vectors = [None; 0];
        #[cfg(target_arch = "x86_64")]
        let vectors = x86::available::<T>();
        let portable = if const { matches!(T::DTYPE, DType::F32) } {
            Self::of::<f32>()
        } else {
            Self::of::<f64>()
        };
        vectors.into_iter().flatten().chain([portable])
    }
}

/// Every function needs a processor that has its instructions, and valid memory.
trait Vector: Lanes {
    const LANES: usize;

    /// One element, in every lane.
    unsafe fn splat(from: *const u8) -> Self;
    /// [`run`], compiled with these instructions.
    unsafe fn run<const R: usize>(butterflies: &Butterflies);
}

macro_rules! portable {
    ($($float:ty),*) => {$(
        impl Vector for $float {
            const LANES: usize = 1;

            #[inline(always)]
            unsafe fn splat(from: *const u8) -> Self {
                // SAFETY: the element is valid.
                unsafe { *from.cast() }
            }

            unsafe fn run<const R: usize>(butterflies: &Butterflies) {
                // SAFETY: the memory is valid, and these instructions are the build's own.
                unsafe { run::<Self, R>(butterflies) }
            }
        }
    )*};
}
portable!(f32, f64);

/// # Safety
/// As for a [`Kernel`], on a processor that has the instructions of `V`.
#[inline(always)]
unsafe fn run<V: Vector, const R: usize>(all: &Butterflies) {
    let Butterflies {
        count,
        from,
        to,
        plane,
        fine,
        coarse,
        has_own_columns,
        ahead,
    } = *all;
    let (mut next, size) = (0, size_of::<V>() / V::LANES);
    while next < count {
        // The last vector overlaps the one before it.
        let offset = next.min(count.saturating_sub(V::LANES)) * size;
        next += V::LANES;
        let mut x = [[V::constant(0.0); 2]; R];
        // SAFETY: each address is that of a vector of the butterflies, or of their tables.
        unsafe {
            repeat::<R>(
                #[inline(always)]
                |k| {
                    let re = from.0.add(offset + k * from.1);
                    for line in 0..size_of::<V>() / 32 {
                        prefetch(
                            ahead.wrapping_add(2 * (offset * R + k * size_of::<V>()) + 64 * line),
                        );
                    }
                    x[k] = [
                        re.cast::<V>().read_unaligned(),
                        re.add(plane).cast::<V>().read_unaligned(),
                    ];
                },
            );
            butterfly(&mut x);
            repeat::<R>(
                #[inline(always)]
                |k| {
                    let mut point = x[k];
                    if let (1.., Some((first, row))) = (k, fine) {
                        let (re, im) = (first.add((k - 1) * row), first.add((R + k - 2) * row));
                        let mut twiddle = match has_own_columns {
                            true => [
                                re.add(offset).cast::<V>().read_unaligned(),
                                im.add(offset).cast::<V>().read_unaligned(),
                            ],
                            false => [V::splat(re), V::splat(im)],
                        };
                        if let Some(coarse) = coarse {
                            let (re, im) = (
                                coarse.add((2 * k - 2) * size),
                                coarse.add((2 * k - 1) * size),
                            );
                            twiddle = times(twiddle, [V::splat(re), V::splat(im)]);
                        }
                        point = times(point, twiddle);
                    }
                    let re = to.0.add(offset + k * to.1);
                    re.cast::<V>().write_unaligned(point[0]);
                    re.add(plane).cast::<V>().write_unaligned(point[1]);
                },
            );
        }
    }
}
