//! The rows. Each file lists its own, above the functions that measure them.

mod cliffs;
pub mod compilations;
mod cpu;
#[cfg(feature = "faer")]
mod cpu_factorisations;
mod cpu_images;
#[cfg(feature = "faer")]
mod cpu_products;
mod elementwise;
mod factorisations;
mod filters;
mod first_call;
mod frames;
mod gathers;
mod host_data;
mod image_rates;
mod images;
pub mod lengths;
mod linear_algebra;
mod normalisation;
mod operations;
mod order;
mod products;
pub mod rates;
mod reductions;
mod regions;
mod resizes;
mod scatters;
mod several;
mod transforms;
mod views;

use crate::row::Row;

/// The length of the GPU's vectors, and the side of its matrices: 1 GiB of `f32`.
const LEN: usize = 1 << 28;
const SIDE: usize = 1 << 14;
const F32: usize = size_of::<f32>();
/// The matrices for work along rows: the end of the key, the size in words, and the shape.
const ROW_BATCHES: [(&str, &str, [usize; 2]); 2] = [
    ("short-rows", "10^6 x 64", [1_000_000, 64]),
    ("square", "16384²", [SIDE, SIDE]),
];

pub fn all() -> Vec<Row> {
    let files = [
        elementwise::rows,
        views::rows,
        images::rows,
        regions::rows,
        frames::rows,
        reductions::rows,
        linear_algebra::rows,
        normalisation::rows,
        gathers::rows,
        products::rows,
        order::rows,
        transforms::rows,
        factorisations::rows,
        resizes::rows,
        filters::rows,
        cliffs::rows,
        first_call::rows,
        compilations::rows,
        rates::rows,
        image_rates::rows,
        several::rows,
        lengths::rows,
        host_data::rows,
        cpu::rows,
        cpu_images::rows,
        #[cfg(feature = "faer")]
        cpu_products::rows,
        #[cfg(feature = "faer")]
        cpu_factorisations::rows,
    ];
    files.into_iter().flat_map(|rows| rows()).collect()
}
