//! The tensor cores' instructions for a warpgroup, which is four aligned warps. They need sm_90a.
//!
//! Each warp holds 16 rows of the sums, in tiles of 8 columns as in [`super::tensor`].

use core::arch::asm;

use half::{bf16, f16};

use super::tensor::Narrow;

/// The threads of a warpgroup.
pub const THREADS: u32 = 128;
/// The bytes of a [`Boxes`]' box.
pub const BOX_BYTES: u32 = 64 * 128;

/// A factor in shared memory: boxes of 64 lines of 128 bytes, swizzled as the copy engine does it,
/// each with 64 of its rows or columns. The lines run along the depth if `IS_DEEP`, and otherwise
/// across it.
#[derive(Clone, Copy)]
pub struct Boxes<const IS_DEEP: bool>(u64);

impl<const IS_DEEP: bool> Boxes<IS_DEEP> {
    /// Those from `address`, a multiple of 1,024.
    #[inline(always)]
    pub fn at(address: u32) -> Self {
        const SWIZZLE_128: u64 = 1 << 62;
        let [start, next_box, next_eight_lines] =
            [address & 0x3ffff, BOX_BYTES, 8 * 128].map(|bytes| u64::from(bytes >> 4));
        Self(start | next_box << 16 | next_eight_lines << 32 | SWIZZLE_128)
    }

    /// The part for one of the four multiplications that go through a box.
    #[inline(always)]
    pub fn step(self, step: u64) -> Self {
        Self(self.0 + step * (if IS_DEEP { 32 } else { 16 * 128 } >> 4))
    }
}

/// An element that a warpgroup multiplies, into 64 rows of `2 * N` sums.
pub trait Wgmma<const N: usize>: Narrow {
    /// Starts to set `sums` to a product that is 32 bytes deep, or if `adds`, to add it to them.
    ///
    /// # Safety
    /// The whole warpgroup makes this same call, after [`fence`]. Nothing writes the factors, and
    /// only such calls use `sums`, until it has been waited for. Factors of bytes are deep.
    unsafe fn wgmma<const LEFT: bool, const RIGHT: bool>(
        sums: &mut [Self::Sum; N],
        factors: (Boxes<LEFT>, Boxes<RIGHT>),
        adds: bool,
    );

    /// Waits for all committed work, after which `sums` can be read.
    ///
    /// # Safety
    /// The whole warpgroup makes this same call.
    unsafe fn wait_for(sums: &mut [Self::Sum; N]);
}

macro_rules! forms {
    ($count:literal, $columns:literal: $($rest:literal)*) => {
        forms!(f16, $count, concat!($columns, "k16.f32.f16.f16"), ", 1, 1, {across}, {down};", $($rest)*);
        forms!(bf16, $count, concat!($columns, "k16.f32.bf16.bf16"), ", 1, 1, {across}, {down};", $($rest)*);
        forms!(i8, $count, concat!($columns, "k32.s32.s8.s8"), "; /* {across} {down} */", $($rest)*);
    };
    ($element:ty, $count:literal, $form:expr, $options:literal, $($rest:literal)*) => {
        impl Wgmma<$count> for $element {
            #[inline(always)]
            unsafe fn wgmma<const LEFT: bool, const RIGHT: bool>(
                sums: &mut [Self::Sum; $count],
                (left, right): (Boxes<LEFT>, Boxes<RIGHT>),
                adds: bool,
            ) {
                // SAFETY: the whole warpgroup runs it, and leaves its operands alone meanwhile.
                unsafe {
                    asm!(
                        concat!(
                            "{{ .reg .pred %adds; setp.ne.b32 %adds, {adds}, 0; wgmma.mma_async.sync.aligned.m64n", $form,
                            " {{{0}", $(", {", $rest, "}",)* "}}, {left}, {right}, %adds", $options, " }}",
                        ),
                        inout(reg32) sums[0], $(inout(reg32) sums[$rest],)*
                        left = in(reg64) left.0, right = in(reg64) right.0, adds = in(reg32) u32::from(adds),
                        across = const !LEFT as u32, down = const !RIGHT as u32, options(nostack),
                    );
                }
            }

            #[inline(always)]
            unsafe fn wait_for(sums: &mut [Self::Sum; $count]) {
                // SAFETY: the whole warpgroup runs it. As operands, the sums can't be read earlier.
                unsafe {
                    asm!(
                        concat!("wgmma.wait_group.sync.aligned 0; // {0}", $(" {", $rest, "}",)*),
                        inout(reg32) sums[0], $(inout(reg32) sums[$rest],)* options(nostack),
                    );
                }
            }
        }
    };
}
forms!(32, 64:
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31);
forms!(64, 128:
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34
    35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63);
forms!(128, 256:
    1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34
    35 36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63 64 65
    66 67 68 69 70 71 72 73 74 75 76 77 78 79 80 81 82 83 84 85 86 87 88 89 90 91 92 93 94 95 96
    97 98 99 100 101 102 103 104 105 106 107 108 109 110 111 112 113 114 115 116 117 118 119 120
    121 122 123 124 125 126 127);

/// Orders the thread's earlier uses of its sums before the next [`Wgmma::wgmma`].
///
/// # Safety
/// The whole warpgroup makes this same call.
#[inline(always)]
pub unsafe fn fence() {
    // SAFETY: the whole warpgroup runs it.
    unsafe { asm!("wgmma.fence.sync.aligned;", options(nostack)) }
}

/// Makes a group of the multiplications that have been started, and waits for all earlier groups.
///
/// # Safety
/// The whole warpgroup makes this same call.
#[inline(always)]
pub unsafe fn commit() {
    // SAFETY: the whole warpgroup runs it.
    unsafe {
        asm!(
            "wgmma.commit_group.sync.aligned;",
            "wgmma.wait_group.sync.aligned 1;",
            options(nostack)
        )
    }
}

/// An element whose sums can be rounded to it two at a time.
pub trait RoundPair: Narrow {
    /// The word that holds both, or `None` if the sums are not floats.
    fn round_pair(low: Self::Sum, high: Self::Sum) -> Option<u32>;
}

macro_rules! round_pairs {
    ($($element:ident),*) => {$(
        impl RoundPair for $element {
            #[inline(always)]
            fn round_pair(low: f32, high: f32) -> Option<u32> {
                let word;
                // SAFETY: a conversion between registers.
                unsafe {
                    asm!(
                        concat!("cvt.rn.", stringify!($element), "x2.f32 {}, {}, {};"),
                        out(reg32) word, in(reg32) high, in(reg32) low, options(pure, nomem, nostack),
                    );
                }
                Some(word)
            }
        }
    )*};
}
round_pairs!(f16, bf16);

impl RoundPair for i8 {
    #[inline(always)]
    fn round_pair(_: i32, _: i32) -> Option<u32> {
        None
    }
}
