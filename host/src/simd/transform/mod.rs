//! Butterflies of vectors, whose lanes are neighbours in planes of real and of imaginary parts.

mod pairs;
#[cfg(target_arch = "x86_64")]
mod x86;

use ironwarp_kernels::ops::repeat;
use ironwarp_kernels::ops::transform::{Lanes, butterfly, times};
use ironwarp_kernels::scalar::{DType, Scalar};
use ironwarp_kernels::with_radices;

use super::prefetch_far;
pub(crate) use pairs::{join, split};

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
    /// What starts to load meanwhile.
    pub(crate) ahead: [Ahead; 2],
}

/// Memory that is needed soon, and need not be valid.
#[derive(Clone, Copy)]
pub(crate) struct Ahead {
    pub(crate) start: usize,
    /// The bytes that go with [`MOST_LANES`] points.
    pub(crate) rate: usize,
}

impl Ahead {
    /// What is left after so many points.
    #[inline(always)]
    pub(crate) fn after(self, points: usize) -> Self {
        let start = self.start.wrapping_add(points * self.rate / MOST_LANES);
        Self { start, ..self }
    }
}

/// Its memory is valid, and it reads nothing that it writes.
pub(crate) type Kernel = unsafe fn(&Butterflies);

/// Rows that come in twos, which need not be evenly spaced.
#[derive(Clone, Copy)]
#[cfg_attr(
    not(target_arch = "x86_64"),
    expect(dead_code, reason = "only AVX-512 reads them")
)]
pub(crate) struct Rows {
    pub(crate) start: *mut u8,
    /// The bytes to the second row, and to the third.
    pub(crate) steps: [usize; 2],
}

impl Rows {
    pub(crate) fn even(start: *mut u8, pitch: usize) -> Self {
        Self {
            start,
            steps: [pitch, 2 * pitch],
        }
    }
}

/// Makes the first side's rows the second's columns. Both are valid and share nothing, and have at least a
/// vector of rows and of columns. Where rows are not evenly spaced, their number is even.
pub(crate) type Transpose = unsafe fn(Rows, Rows, [usize; 2]);

/// The kernels for one instruction set and one precision.
#[derive(Clone, Copy)]
pub(crate) struct Kernels {
    pub(crate) lanes: usize,
    pub(crate) of_radix: fn(usize) -> Kernel,
    /// If these instructions do that better than the build's own.
    pub(crate) transpose: Option<Transpose>,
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
            transpose: None,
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
        mut ahead,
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
                    if V::LANES > 1 {
                        for own in &mut ahead {
                            prefetch_far(own.start as *const u8);
                            *own = own.after(V::LANES);
                        }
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
