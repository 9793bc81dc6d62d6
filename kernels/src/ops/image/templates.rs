//! The variants of these kernels that the host can choose from, and the pieces that it fills their holes with.

use super::grid::Form;
use super::resample::Resample;
use super::source::Source;
use super::{Edge, Grid, Profile, Ratio, filled, median, resize, separable, sums, warp, window};
use crate::arch::gpu::{self, shared};
use crate::arch::ports::{Call, hole, template};
use crate::ops::Divisor;

/// The source of a thread at `$place`.
macro_rules! source {
    ($call:ident, $place:ident, $edge:ident) => {
        Source {
            plane: hole!($call: "plane")($place.image),
            edge: $edge,
            constant: hole!($call: "constant")(()),
            quad: hole!($call: "quad"),
            pixel: hole!($call: "pixel"),
        }
    };
}

/// A filter's kernel, which is called with its place, form and source, `$more`, and its store.
macro_rules! filter {
    ($call:ident, $name:expr, $run:expr $(, $more:expr)?) => {
        template!($call: $name, |grid: Grid, form: Form, edge: Edge| {
            let place = grid.place();
            // SAFETY: the host joins it as a whole kernel, and sizes its grid and its shared memory.
            #[allow(unused_unsafe, reason = "some use no shared memory")]
            unsafe { $run(place, form, source!($call, place, edge), $($more,)? hole!($call: "store")) }
        });
    };
}

macro_rules! of_folds {
    ($call:ident $($kind:ident)*) => {$(
        filter!($call, concat!("image_separable_", stringify!($kind)), separable::run::<$kind>, (hole!($call: "weight"), hole!($call: "outside")(())));
        filter!($call, concat!("image_window_", stringify!($kind)), window::fold::<$kind>, hole!($call: "weight"));
    )*};
}

macro_rules! of_floats {
    ($call:ident $($float:ident)*) => {$(
        template!($call: concat!("image_nearest_", stringify!($float)), |grid: Grid| {
            let place = grid.place();
            let plane: super::Plane = hole!($call: "plane")(place.image);
            resize::nearest::<$float>(place, plane, hole!($call: "ratios")(plane.size), hole!($call: "pixel"), hole!($call: "store"));
        });
        template!($call: concat!("image_bilinear_", stringify!($float)), |grid: Grid, integers: bool| {
            let place = grid.place();
            let plane: super::Plane = hole!($call: "plane")(place.image);
            let ratios = hole!($call: "ratios")(plane.size);
            let pixels = (hole!($call: "pixel"), hole!($call: "next pixel"));
            resize::bilinear::<$float>(place, (plane, integers), ratios, pixels, hole!($call: "store"));
        });
        template!($call: concat!("image_resample_", stringify!($float)), |resample: Resample, range: [$float; 2]| {
            // SAFETY: the host joins it as a whole kernel, and sizes its tile.
            unsafe { resample.run(range, hole!($call: "plane"), hole!($call: "word"), hole!($call: "staged"), hole!($call: "store")) }
        });
        template!($call: concat!("image_warp_", stringify!($float)), |grid: Grid, edge: Edge, profile: u32, integers: bool| {
            let place = grid.place();
            let kind = (Profile::from_number(profile), integers);
            warp::run::<$float>(place, kind, source!($call, place, edge), hole!($call: "positions"), hole!($call: "store"));
        });
    )*};
}

/// Exports the templates on the GPU. On the CPU, it runs the one that `call` names, if it is here.
///
/// # Safety
/// The call is part of a launch that the host planned, whose addresses can be used here.
#[inline]
pub unsafe fn run(call: &Call<'_>) {
    of_folds!(call f32 f64 u32 u64);
    of_floats!(call f32 f64);
    filter!(
        call,
        "image_median_u32",
        window::median::<u32>,
        hole!(call: "bits")(())
    );
    filter!(
        call,
        "image_median_u64",
        window::median::<u64>,
        hole!(call: "bits")(())
    );
    filter!(call, "image_median_3_1", median::run::<3, 3>);
    filter!(call, "image_median_3_2", median::run::<3, 4>);
    filter!(call, "image_median_5_1", median::run::<5, 5>);
    filter!(call, "image_median_5_2", median::run::<5, 6>);
    filter!(call, "image_sums", sums::run);

    template!(call: "image_affine", |matrix: [[i64; 3]; 2], y: u32, x: u32| {
        let first = warp::affine(matrix, y, x);
        filled::<[i64; 2], 4>(inlined!(|nth| filled(inlined!(|axis| first[axis] + matrix[axis][0] * nth as i64))))
    });
    template!(call: "image_perspective", |matrix: [[f64; 3]; 3], y: u32, x: u32| {
        filled::<[i64; 2], 4>(inlined!(|nth| warp::perspective(matrix, y, x + nth as u32)))
    });
    template!(call: "image_fixed", |coordinate: f32| warp::fixed(coordinate.into()));
    template!(call: "image_ratio", |from: u32, to: Divisor, unit: [u64; 2]| Ratio::with(from, to, unit));
    template!(call: "image_advance", |base: u64, index: u32, step: u64| crate::ops::advance(base, index.into(), step));
    template!(call: "image_shared", |address: u32, offset: u32| {
        // SAFETY: the host joins it in a hole that is given the address of a staged quad.
        unsafe { shared::read::<u32, 1>(address + offset) }
    });
    // The aligned words that hold the wanted bytes at any address, whether each does, and then those bytes.
    template!(call: "image_straddle", |address: u64, wanted: u32| {
        let first = address & !3;
        ((first, wanted > 0), (first + 4, (wanted > 0) & (address as u32 % 4 + wanted > 4)))
    });
    template!(call: "image_funnel", |low: u32, high: u32, address: u64| {
        ((u64::from(high) << 32 | u64::from(low)) >> (8 * (address as u32 % 4))) as u32
    });
    // The bytes from `offset` on, of `count` items of a size.
    template!(call: "image_left", |count: u32, size: u32, offset: u32| (count * size).saturating_sub(offset));
    template!(call: "image_widen_bytes", |word: u32| filled::<f32, 4>(inlined!(|nth| gpu::float_of_byte(word, nth as u32))));
    template!(call: "image_split_bytes", |word: u32| filled::<u32, 4>(inlined!(|nth| gpu::byte_of(word, nth as u32))));
    template!(call: "image_widen_byte", |word: u32| word as f32);
    template!(call: "image_narrow_bytes", |values: [f32; 4]| gpu::bytes_of_floats(values));
    #[cfg(target_arch = "nvptx64")]
    template!(call: "image_argument", |nth: u32, size: u32, field: u32| {
        // SAFETY: the host gives the number of one of the kernel's parameters.
        unsafe { gpu::argument(nth * size + field) }
    });
    template!(call: "image_thread", |_none: ()| crate::ops::thread());
}
