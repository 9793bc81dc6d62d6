//! The tensor cores' instructions for one warp. They need sm_80, unless they name a later target.
//!
//! Of a 16 x 8 tile of sums, the lane `4 * g + q` holds the columns `2 * q` and `2 * q + 1` of the
//! row `g`, and then those of the row `g + 8`.

use core::arch::asm;

use half::{bf16, f16};

/// An element of one or two bytes that tensor cores multiply.
pub trait Narrow {
    /// What its products are added in.
    type Sum: crate::scalar::Stored + Default;

    /// Adds the product of 16 rows and 8 columns, each 32 bytes deep, to `sums`. The fragments are
    /// as [`load_matrices`] gives them: the left one's go down first, and the right one's deeper.
    ///
    /// # Safety
    /// All threads of the warp make this same call.
    unsafe fn mma(sums: [Self::Sum; 4], left: [u32; 4], right: [u32; 2]) -> [Self::Sum; 4];
}

macro_rules! narrow {
    ($($element:ty => $sum:ty: $form:literal;)*) => {$(
        impl Narrow for $element {
            type Sum = $sum;

            #[inline(always)]
            unsafe fn mma(mut sums: [$sum; 4], left: [u32; 4], right: [u32; 2]) -> [$sum; 4] {
                // SAFETY: it uses only registers, and the whole warp runs it.
                unsafe {
                    asm!(
                        concat!("mma.sync.aligned.", $form, " {{{0}, {1}, {2}, {3}}}, {{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}, {{{0}, {1}, {2}, {3}}};"),
                        inout(reg32) sums[0], inout(reg32) sums[1], inout(reg32) sums[2], inout(reg32) sums[3],
                        in(reg32) left[0], in(reg32) left[1], in(reg32) left[2], in(reg32) left[3],
                        in(reg32) right[0], in(reg32) right[1], options(nomem, nostack),
                    );
                }
                sums
            }
        }
    )*};
}
narrow! {
    f16 => f32: "m16n8k16.row.col.f32.f16.f16.f32";
    bf16 => f32: "m16n8k16.row.col.f32.bf16.bf16.f32";
    i8 => i32: "m16n8k32.row.col.s32.s8.s8.s32";
}

/// Adds the product of 8 rows and 8 columns, each 4 deep, to `sums`, as a chain of fused
/// multiply-adds. The lane `4 * g + q` gives the term `q` of the row `g`, and of the column `g`.
///
/// # Safety
/// All threads of the warp make this same call.
#[inline(always)]
pub unsafe fn mma_f64_8(mut sums: [f64; 2], left: f64, right: f64) -> [f64; 2] {
    // SAFETY: it uses only registers, and the whole warp runs it.
    unsafe {
        asm!(
            "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {{{0}, {1}}}, {{{2}}}, {{{3}}}, {{{0}, {1}}};",
            inout(reg64) sums[0], inout(reg64) sums[1], in(reg64) left, in(reg64) right,
            options(nomem, nostack),
        );
    }
    sums
}

/// [`mma_f64_8`] of 16 rows, for one or two `FOURS` of terms. It needs sm_90, and has its full rate.
///
/// # Safety
/// All threads of the warp make this same call.
#[inline(always)]
pub unsafe fn mma_f64_16<const FOURS: usize>(
    mut sums: [f64; 4],
    left: [[f64; 2]; FOURS],
    right: [f64; FOURS],
) -> [f64; 4] {
    macro_rules! mma {
        ($depth:literal, $factors:literal, $($operand:expr),*) => {
            // SAFETY: it uses only registers, and the whole warp runs it.
            unsafe {
                asm!(
                    concat!("mma.sync.aligned.m16n8k", $depth, ".row.col.f64.f64.f64.f64 {{{0}, {1}, {2}, {3}}}, ", $factors, ", {{{0}, {1}, {2}, {3}}};"),
                    inout(reg64) sums[0], inout(reg64) sums[1], inout(reg64) sums[2], inout(reg64) sums[3],
                    $(in(reg64) $operand,)* options(nomem, nostack),
                )
            }
        };
    }
    match (left.as_flattened(), &right[..]) {
        (&[a, b], &[x]) => mma!(4, "{{{4}, {5}}}, {{{6}}}", a, b, x),
        (&[a, b, c, d], &[x, y]) => {
            mma!(8, "{{{4}, {5}, {6}, {7}}}, {{{8}, {9}}}", a, b, c, d, x, y)
        }
        _ => super::gpu::trap(),
    }
    sums
}

/// Loads four matrices of 8 x 8 16-bit elements from shared memory. The lane `8 * m + r` gives the
/// address of the row `r` of the matrix `m`. The lane `4 * g + q` gets the word `q` of each one's
/// row `g`, or if `transposed`, of its column `g`.
///
/// # Safety
/// All threads of the warp make this same call. The rows are aligned, and no write races with it.
#[inline(always)]
pub unsafe fn load_matrices(address: u32, transposed: bool) -> [u32; 4] {
    let (a, b, c, d);
    macro_rules! load {
        ($form:literal) => {
            // SAFETY: the whole warp runs it, over aligned rows that nothing is writing.
            unsafe {
                asm!(
                    concat!("ldmatrix.sync.aligned.m8n8.x4", $form, ".shared.b16 {{{}, {}, {}, {}}}, [{}];"),
                    out(reg32) a, out(reg32) b, out(reg32) c, out(reg32) d, in(reg32) address,
                    options(readonly, nostack),
                )
            }
        };
    }
    match transposed {
        true => load!(".trans"),
        false => load!(""),
    }
    [a, b, c, d]
}

/// The reverse of [`load_matrices`], not transposed. It needs sm_90.
///
/// # Safety
/// All threads of the warp make this same call. The rows are aligned, and no access races with it.
#[inline(always)]
pub unsafe fn store_matrices(address: u32, [a, b, c, d]: [u32; 4]) {
    // SAFETY: the whole warp runs it, over aligned rows that nothing else is using.
    unsafe {
        asm!(
            "stmatrix.sync.aligned.m8n8.x4.shared.b16 [{}], {{{}, {}, {}, {}}};",
            in(reg32) address, in(reg32) a, in(reg32) b, in(reg32) c, in(reg32) d, options(nostack),
        );
    }
}
