//! The variants of these kernels that the host can choose from, by name, and what goes in their holes.

use half::{bf16, f16};

use super::direct;
use super::epilogue::Epilogue;
use super::fma::Fma;
use super::mma::{Mma, OfDouble, OfNarrow};
use super::pipeline::{self, Copies, Pipeline};
use super::vector::Vector;
use crate::arch::gpu::shared;
use crate::arch::ports::{Call, hole, template};
use crate::arch::tensor;

/// A kernel with the main loop of [`pipeline`], by the rows and columns of a warp and its steps.
macro_rules! pipelines {
    ($call:ident; $($name:expr, $steps:literal, $core:expr;)*) => {$(
        template!($call: concat!("product_", $name, "_", $steps), |block: Pipeline, epilogue: Epilogue| {
            let copies = Copies {
                first: hole!($call: "copy first"),
                next: hole!($call: "copy"),
                commit: hole!($call: "commit"),
                wait: hole!($call: "wait"),
                drain: hole!($call: "drain"),
            };
            // SAFETY: it is the whole kernel, and the host sizes its shared memory.
            unsafe {
                pipeline::multiply::<_, $steps>(
                    (hole!($call: "tiling")(()), block, epilogue), $core, hole!($call: "factors"), copies, hole!($call: "store"),
                )
            }
        });
    )*};
}

macro_rules! narrow_pipelines {
    ($call:ident; $($element:ident: $zero:expr),*) => {$(
        pipelines! { $call;
            concat!("mma_", stringify!($element), "_64x32"), 4, |place| Mma::<_, 4, 2>(OfNarrow($zero), place);
            concat!("mma_", stringify!($element), "_32x32"), 4, |place| Mma::<_, 2, 2>(OfNarrow($zero), place);
            concat!("mma_", stringify!($element), "_16x16"), 8, |place| Mma::<_, 1, 1>(OfNarrow($zero), place);
            concat!("mma_", stringify!($element), "_16x16"), 2, |place| Mma::<_, 1, 1>(OfNarrow($zero), place);
        }
    )*};
}

/// Accesses to shared memory, by the bytes of a value and their number.
macro_rules! accesses {
    ($call:ident; $($size:literal, $value:ty: $($count:literal)*;)*) => {$($(
        template!($call: concat!("product_read_", $size, "_", $count), |address: u32, offset: u32| {
            // SAFETY: the host passes an aligned place among the tile's sums.
            unsafe { shared::read::<$value, $count>(address + offset) }
        });
        template!($call: concat!("product_write_", $size, "_", $count), |address: u32, values: [$value; $count]| {
            // SAFETY: the host passes an aligned place of this thread's in a stage that is free.
            unsafe { shared::write(address, values) }
        });
    )*)*};
}

/// Each generation's instructions for `f64`, by their terms.
macro_rules! doubles {
    ($call:ident; $($depth:literal),*) => {$(
        template!($call: concat!("product_sm_80_mma_f64_", $depth), |sums: [[f64; 2]; 2], left: [[f64; 2]; $depth / 4], right: [f64; $depth / 4]| {
            [0, 1].map(|half| {
                // SAFETY: the host joins it where the whole warp runs it.
                let add = |sums, nth: usize| unsafe { tensor::mma_f64_8(sums, left[nth][half], right[nth]) };
                (0..$depth / 4).fold(sums[half], add)
            })
        });
        #[cfg(target_arch = "nvptx64")]
        template!(concat!("product_sm_90_mma_f64_", $depth), |sums: [f64; 4], left: [[f64; 2]; $depth / 4], right: [f64; $depth / 4]| {
            // SAFETY: the host joins it where the whole warp runs it.
            unsafe { tensor::mma_f64_16(sums, left, right) }
        });
    )*};
}

/// Exports the templates on the GPU. On the CPU, it runs the one that `call` names, if it is here.
///
/// # Safety
/// The call is part of a launch that the host planned, whose addresses can be used here.
#[inline]
pub unsafe fn run(call: &Call<'_>) {
    pipelines! { call;
        "fma_f32_32x64", 16, Fma::<f32, 4, 2, 2>::new;
        "fma_f32_32x64", 32, Fma::<f32, 4, 2, 2>::new;
        "fma_f32_16x32", 16, Fma::<f32, 4, 1, 1>::new;
        "fma_f32_8x16", 64, Fma::<f32, 2, 1, 1>::new;
        "fma_u32_32x64", 16, Fma::<u32, 4, 2, 2>::new;
        "fma_u32_16x32", 16, Fma::<u32, 4, 1, 1>::new;
        "fma_u32_8x16", 64, Fma::<u32, 2, 1, 1>::new;
        "fma_f64_16x32", 16, Fma::<f64, 2, 2, 2>::new;
        "fma_f64_8x16", 32, Fma::<f64, 2, 1, 1>::new;
        "fma_u64_16x32", 16, Fma::<u64, 2, 2, 2>::new;
        "fma_u64_8x16", 32, Fma::<u64, 2, 1, 1>::new;
        "vector_f32", 2, Vector::<f32, 4>::new;
        "vector_f32", 8, Vector::<f32, 4>::new;
        "vector_f64", 2, Vector::<f64, 2>::new;
        "vector_f64", 8, Vector::<f64, 2>::new;
        "mma_f64_64x32", 2, |place| Mma::<_, 4, 2>(OfDouble::<_, 2>(hole!(call: "multiply")), place);
        "mma_f64_32x32", 4, |place| Mma::<_, 2, 2>(OfDouble::<_, 1>(hole!(call: "multiply")), place);
        "mma_f64_16x16", 8, |place| Mma::<_, 1, 1>(OfDouble::<_, 1>(hole!(call: "multiply")), place);
    }
    narrow_pipelines!(call; f16: f16::ZERO, bf16: bf16::ZERO, i8: 0i8);

    template!(call: "product_direct_4", |patches: u64, depth: u32, turn: u32| {
        direct::multiply::<u32>(patches, (depth, turn), hole!(call: "add"), hole!(call: "store"))
    });
    template!(call: "product_direct_8", |patches: u64, depth: u32, turn: u32| {
        direct::multiply::<u64>(patches, (depth, turn), hole!(call: "add"), hole!(call: "store"))
    });

    accesses!(call; 2, u16: 1; 4, u32: 1 2 4; 8, u64: 1 2;);
    doubles!(call; 4, 8);
}

/// What only a GPU can run.
#[cfg(target_arch = "nvptx64")]
mod on_gpu {
    use super::*;
    use crate::arch::async_copy;
    use crate::ops::product::warpgroups;

    macro_rules! warpgroups {
        ($($element:ident),*) => {$(
            warpgroups!($element, 32, 64);
            warpgroups!($element, 64, 128);
            warpgroups!($element, 128, 256);
        )*};
        ($element:ident, $sums:literal, $width:literal) => {
            template!(
                concat!("product_wgmma_", stringify!($element), "_", $width),
                |tiles: u32, rings: [u32; 2], are_deep: [bool; 2], epilogue: Epilogue| {
                    let block = (hole!("tiling")(()), tiles, rings, are_deep, epilogue);
                    // SAFETY: it is the whole kernel, and the host provides its maps and shared memory.
                    unsafe { warpgroups::multiply::<$element, $sums>(block, hole!("ends"), hole!("store")) }
                }
            );
        };
    }
    warpgroups!(f16, bf16, i8);

    macro_rules! copies {
        (bytes: $($bytes:literal)*, pending: $($pending:literal)*) => {
            $(template!(concat!("product_copy_", $bytes), |live: bool, to: u32, from: u64| {
                // SAFETY: the host passes aligned places in a checked view, and in a stage that is free.
                unsafe { async_copy::copy::<$bytes>(live, to, from) }
            });)*
            $(template!(concat!("product_wait_", $pending), || async_copy::wait::<$pending>());)*
        };
    }
    copies!(bytes: 4 8 16, pending: 0 1 2 3 4 5 6);
    template!("product_commit", || async_copy::commit());
}
