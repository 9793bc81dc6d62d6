//! Scalar functions over runs of elements, compiled once per instruction set and chosen at run time.

pub(crate) mod copy;
pub(crate) mod extremes;
pub(crate) mod fold;
pub(crate) mod mask;
pub(crate) mod pixels;
pub(crate) mod product;
pub(crate) mod row_sums;
#[cfg(target_arch = "x86_64")]
mod rows_avx2;
mod scan;
pub(crate) mod sum;
pub(crate) mod taps;
pub(crate) mod transform;
mod transpose;
mod tree;

use ironwarp_kernels::functions::Function;
use ironwarp_kernels::scalar::Stored;

/// Elements per turn of a loop: two AVX-512 registers of `f32`, or one AVX2 register of bytes.
pub(crate) const CHUNK: usize = 32;

/// Compiles a function for AVX-512, for AVX2 and for the build's own target.
macro_rules! vectorized {
    (@without_avx512 $function:item) => {
        #[multiversion::multiversion(targets("x86_64+avx2+fma"))]
        $function
    };
    ($function:item) => {
        #[multiversion::multiversion(targets(
            "x86_64+avx2+fma+avx512f+avx512bw+avx512dq+avx512vl",
            "x86_64+avx2+fma"
        ))]
        $function
    };
}
pub(crate) use vectorized;

/// The values of one argument.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub(crate) start: *const u8,
    /// Whether it is one [`CHUNK`] of equal values, which stands for any number of them.
    pub(crate) repeats: bool,
}

impl Run {
    pub(crate) fn at(start: *const u8) -> Self {
        Self {
            start,
            repeats: false,
        }
    }

    /// Its first element, and the elements from one chunk to the next.
    #[inline(always)]
    fn cursor<T: Stored>(self) -> (*const T::Raw, usize) {
        (self.start.cast(), if self.repeats { 0 } else { CHUNK })
    }
}

/// Rows of contiguous elements, which are evenly spaced.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Panel {
    pub(crate) start: *const u8,
    /// The bytes from one row to the next.
    pub(crate) pitch: isize,
}

impl Panel {
    /// One row.
    pub(crate) fn row_at(start: *const u8) -> Self {
        Self { start, pitch: 0 }
    }

    /// Rows of `bytes`, with no gaps.
    pub(crate) fn packed(start: *const u8, bytes: usize) -> Self {
        let pitch = bytes as isize;
        Self { start, pitch }
    }

    #[inline(always)]
    pub(crate) fn row<T>(self, row: usize) -> *const T {
        self.start.wrapping_offset(row as isize * self.pitch).cast()
    }

    /// Starts to load `rows` rows that lie some kilobytes on, if they are narrow. The processor
    /// foresees wide rows, but not narrow ones that are read side by side.
    #[inline]
    pub(crate) fn prefetch_after(self, rows: usize, row_bytes: usize) {
        if row_bytes < 2048 {
            let first = rows.max(4096 >> row_bytes.ilog2());
            for row in first..first + rows {
                for line in 0..row_bytes.div_ceil(64) {
                    prefetch(self.row::<u8>(row).wrapping_add(64 * line));
                }
            }
        }
    }

    /// The rows from this one on.
    #[inline(always)]
    pub(crate) fn skip(self, rows: usize) -> Self {
        let start = self.row(rows);
        Self { start, ..self }
    }
}

/// Starts to load a cache line. The address need not be valid.
#[inline(always)]
pub(crate) fn prefetch(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, which never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T0>(address.cast());
    }
    let _ = address;
}

/// The same, only as far as the L2 cache. More of these can be under way, and they displace nothing from the L1.
#[inline(always)]
pub(crate) fn prefetch_far(address: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 processor has the instruction, which never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(address.cast());
    }
    let _ = address;
}

/// [`apply`] for some function.
pub(crate) type Apply = unsafe fn(&[Run; 3], *mut u8, usize);

vectorized! {
    /// Writes `F` of the first `len` elements of the runs to `out`.
    ///
    /// Each chunk is read before it is written. So `out` may be one of the runs, which would send a
    /// plain loop down its scalar path.
    ///
    /// # Safety
    /// The runs and `out` hold `len` aligned elements of `F`'s types.
    pub(crate) unsafe fn apply<F: Function>(runs: &[Run; 3], out: *mut u8, len: usize) {
        let (mut a, a_step) = runs[0].cursor::<F::A>();
        let (mut b, b_step) = runs[1].cursor::<F::B>();
        let (mut c, c_step) = runs[2].cursor::<F::C>();
        let (mut out, mut left) = (out.cast::<<F::Output as Stored>::Raw>(), len);
        while left > 0 {
            // SAFETY: only elements below `len` are touched.
            unsafe {
                if left < CHUNK || !apply_to_chunk::<F>(a.cast(), b.cast(), c.cast(), out.cast()) {
                    apply_to_each::<F>(a, b, c, out, left.min(CHUNK));
                }
            }
            (a, b, c) = (a.wrapping_add(a_step), b.wrapping_add(b_step), c.wrapping_add(c_step));
            (out, left) = (out.wrapping_add(CHUNK), left.saturating_sub(CHUNK));
        }
    }
}

type Chunk<T> = [<T as Stored>::Raw; CHUNK];

/// Does nothing and returns `false` if an element needs `F`'s rare branch.
///
/// # Safety
/// The pointers are valid.
#[inline(always)]
unsafe fn apply_to_chunk<F: Function>(
    a: *const Chunk<F::A>,
    b: *const Chunk<F::B>,
    c: *const Chunk<F::C>,
    out: *mut Chunk<F::Output>,
) -> bool {
    // SAFETY: each pointer leads to a chunk, and the references end before `out` is written.
    let (a, b, c) = unsafe { (&*a, &*b, &*c) };
    let mut common = true;
    for &a in a {
        common &= F::is_common(Stored::from_raw(a));
    }
    if common {
        let mut results = [Default::default(); CHUNK];
        for i in 0..CHUNK {
            let (a, b, c) = (
                Stored::from_raw(a[i]),
                Stored::from_raw(b[i]),
                Stored::from_raw(c[i]),
            );
            results[i] = F::call_common(a, b, c).to_raw();
        }
        // SAFETY: `out` has room for a chunk.
        unsafe { out.write(results) };
    }
    common
}

/// # Safety
/// The pointers are valid for `len` elements.
#[inline(always)]
unsafe fn apply_to_each<F: Function>(
    a: *const <F::A as Stored>::Raw,
    b: *const <F::B as Stored>::Raw,
    c: *const <F::C as Stored>::Raw,
    out: *mut <F::Output as Stored>::Raw,
    len: usize,
) {
    for i in 0..len {
        // SAFETY: each pointer is valid for `len` elements, and `i` is below that.
        unsafe {
            let (a, b, c) = (a.add(i).read(), b.add(i).read(), c.add(i).read());
            let result = F::call(
                Stored::from_raw(a),
                Stored::from_raw(b),
                Stored::from_raw(c),
            );
            // Volatile, so that this short loop is not vectorised a second time.
            out.add(i).write_volatile(result.to_raw());
        }
    }
}
